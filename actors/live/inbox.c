#include "live/inbox.h"

static void read_letter(void *context, const cue_letter_t *letter) {
    cue_inbox_t *inbox = context;
    cue_cursor_t cursor = cue_cursor(letter->frame, &inbox->decoded);
    cue_event_t event;
    event.from = letter->from;
    while (cursor.at < cursor.end && cue_unpack_event(&cursor, &event)) {
        inbox->handle(inbox->context, &event);
        cue_arena_reset(&inbox->decoded);
    }
    if (cursor.fault != NULL && letter->to != CUE_CALLER)
        cue_exchange_fail(inbox->exchange,
                          cursor.fault == cue_fault_no_memory ? CUE_ENOMEM : CUE_EFAILED,
                          "an event could not be read: %s", cursor.fault);
}

int cue_inbox_open(cue_inbox_t *inbox, cue_exchange_t *exchange, cue_address_t address,
                   void (*handle)(void *context, const cue_event_t *event), void *context,
                   cue_error_t *error) {
    *inbox = (cue_inbox_t){
        .handle = handle, .context = context, .exchange = exchange, .decoded.heap = &inbox->heap};
    int code = cue_loop_open(&inbox->loop, NULL, NULL, error);
    if (code == 0) cue_exchange_deliver(exchange, address, &inbox->loop, read_letter, inbox);
    return code;
}

void cue_inbox_close(cue_inbox_t *inbox) {
    cue_loop_close(&inbox->loop);
    cue_heap_clear(&inbox->heap);
}
