#include "base/outbox.h"

cue_buffer_t *cue_outbox_frame(cue_outbox_t *outbox, cue_address_t to) {
    while (outbox->frames.count <= to) CUE_PUSH(outbox->heap, &outbox->frames, (cue_buffer_t){0});
    cue_buffer_t *frame = &outbox->frames.items[to];
    if (frame->count > 0) return frame;
    CUE_PUSH(outbox->heap, &outbox->addressed, to);
    if (to == CUE_HISTORY) {
        cue_address_t *order = outbox->addressed.items;
        memmove(order + 1, order, (outbox->addressed.count - 1) * sizeof *order);
        order[0] = to;
    }
    return frame;
}

void cue_forward(cue_outbox_t *outbox, cue_address_t to, const cue_event_t *event) {
    cue_buffer_t *frame = cue_outbox_frame(outbox, to);
    /* Every member of the union starts where `tick` does. */
    if (!(event->encoded.size > 0
              ? cue_try_append(outbox->heap, frame, event->encoded)
              : cue_try_pack_event(outbox->heap, frame, event->type, &event->tick)))
        cue_heap_exhausted(outbox->heap);
}

void cue_outbox_drain(cue_outbox_t *outbox, cue_carrier_fn *carry, void *context) {
    CUE_EACH(to, &outbox->addressed) {
        cue_buffer_t *frame = &outbox->frames.items[*to];
        carry(context, *to, cue_buffer_bytes(frame));
        cue_buffer_reset(frame);
    }
    outbox->addressed.count = 0;
}
