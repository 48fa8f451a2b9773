/* The wire decoder, and the backend behind it. The input is a byte that picks the sender, then a
 * frame. Whatever decodes must encode again to the same event, and whatever one executor sends,
 * the backend must keep another and let nothing be said in its name. */
#include "fuzz.h"

enum { BYSTANDER = 1, JOINED, GREETED, STRANGER };

static cue_heap_t heap;
static cue_arena_t arena = {.heap = &heap};

static cue_bytes_t encode(const cue_event_t *event) {
    size_t size = cue_pack_event(event->type, &event->hello, NULL, 0);
    void *bytes = cue_arena_try_alloc(&arena, size);
    cue_pack_event(event->type, &event->hello, bytes, size);
    return cue_bytes(bytes, size);
}

static void check_round_trips(cue_bytes_t frame) {
    static FILE *nowhere;
    if (nowhere == NULL) nowhere = fopen("/dev/null", "w");
    cue_cursor_t cursor = cue_cursor(frame, &arena);
    cue_event_t event, again;
    while (cursor.at < cursor.end && cue_unpack_event(&cursor, &event)) {
        cue_print_event(nowhere, &event);
        cue_bytes_t encoded = encode(&event);
        cue_cursor_t second = cue_cursor(encoded, &arena);
        bool decoded = cue_unpack_event(&second, &again);
        assert(decoded && second.at == second.end && equal(encoded, encode(&again)));
    }
}

/* Who an event for tasks is about; the backend tells it nothing else. */
static uint32_t subject_of(const cue_event_t *event) {
    switch (event->type) {
    case CUE_EV_EXECUTOR_JOINED: return event->executor_joined.peer.executor;
    case CUE_EV_EXECUTOR_LOST: return event->executor_lost.executor;
    case CUE_EV_EXECUTOR_DRAINING: return event->executor_draining.executor;
    case CUE_EV_TASK_STARTED: return event->task_started.executor;
    case CUE_EV_TASK_ENDED: return event->task_ended.executor;
    case CUE_EV_COMMIT_ASK: return event->commit_ask.executor;
    case CUE_EV_BLOCK_DROPPED: return event->block_dropped.executor;
    case CUE_EV_HEARTBEAT: return event->heartbeat.executor;
    default: return 0;
    }
}

static void check_sent(void *context, cue_address_t to, cue_bytes_t frame) {
    const uint32_t *sender = context;
    if (sender == NULL) return;
    assert(to == CUE_TASKS || to == CUE_HISTORY || to == CUE_EXECUTOR_BASE + *sender);
    for (cue_cursor_t cursor = cue_cursor(frame, &arena); cursor.at < cursor.end;) {
        cue_event_t event;
        bool decoded = cue_unpack_event(&cursor, &event);
        assert(decoded && (to != CUE_TASKS || subject_of(&event) == *sender));
    }
}

static void tell(cue_machine_t *backend, cue_address_t from, cue_event_t *event) {
    event->from = from;
    cue_machine_step(backend, event, 0);
}

static void open_backend(cue_machine_t *backend) {
    cue_machine_start(backend, &cue_backend_class, driver_settings());
    tell(backend, CUE_RUNTIME, CUE_EVENT(backend_open, .unused = 0));
    for (uint32_t executor = BYSTANDER; executor <= GREETED; executor++) {
        tell(backend, CUE_EXECUTOR_BASE + executor, CUE_EVENT(hello, protocol()));
        if (executor != GREETED)
            tell(backend, CUE_EXECUTOR_BASE + executor, CUE_EVENT(enrol, .cores = 1));
    }
    cue_outbox_drain(&backend->outbox, check_sent, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    cue_bytes_t frame = cue_bytes(data, size);
    uint32_t sender = JOINED + take_byte(&frame) % (STRANGER - JOINED + 1);
    check_round_trips(frame);

    cue_machine_t backend;
    open_backend(&backend);
    const char *fault;
    int code = cue_machine_feed(&backend, CUE_EXECUTOR_BASE + sender, frame, 1, &fault);
    assert(code == 0 || (code == CUE_EINPUT && fault != NULL));
    cue_machine_rest(&backend, 1);
    cue_outbox_drain(&backend.outbox, check_sent, &sender);
    cue_machine_stop(&backend);
    cue_arena_reset(&arena);
    return 0;
}
