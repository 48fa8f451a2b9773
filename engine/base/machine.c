#include "base/machine.h"

typedef struct {
    cue_machine_t *machine;
    const cue_settings_t *settings;
    const cue_event_t *event;
    cue_address_t from;
    cue_cursor_t cursor;
    uint64_t now_us;
} work_t;

static int run(void (*action)(void *), work_t *work) {
    cue_machine_t *machine = work->machine;
    if (!machine->exhausted && cue_guard(&machine->heap, action, work)) return 0;
    machine->exhausted = true;
    machine->outbox.addressed.count = 0; /* Half a step must not be seen. */
    machine->outbox.wake_at_us = CUE_NEVER;
    return CUE_ENOMEM;
}

static void apply(work_t *work, const cue_event_t *event) {
    cue_machine_t *machine = work->machine;
    machine->class->step(machine->state, event, work->now_us, &machine->outbox);
}

static void create(void *context) {
    work_t *work = context;
    work->machine->state = work->machine->class->create(&work->machine->heap, work->settings);
}

int cue_machine_start(cue_machine_t *machine, const cue_machine_class_t *class,
                      const cue_settings_t *settings) {
    *machine = (cue_machine_t){.class = class,
                               .decoded.heap = &machine->heap,
                               .outbox = {.heap = &machine->heap, .wake_at_us = CUE_NEVER}};
    return run(create, &(work_t){.machine = machine, .settings = settings});
}

static void step(void *context) { apply(context, ((work_t *)context)->event); }

int cue_machine_step(cue_machine_t *machine, const cue_event_t *event, uint64_t now_us) {
    return run(step, &(work_t){.machine = machine, .event = event, .now_us = now_us});
}

static void feed(void *context) {
    work_t *work = context;
    cue_event_t event;
    event.from = work->from;
    while (work->cursor.at < work->cursor.end && cue_unpack_event(&work->cursor, &event)) {
        apply(work, &event);
        cue_arena_reset(&work->machine->decoded);
    }
    if (work->cursor.fault == cue_fault_no_memory) cue_heap_exhausted(&work->machine->heap);
}

int cue_machine_feed(cue_machine_t *machine, cue_address_t from, cue_bytes_t frame, uint64_t now_us,
                     const char **fault) {
    work_t work = {.machine = machine,
                   .from = from,
                   .cursor = cue_cursor(frame, &machine->decoded),
                   .now_us = now_us};
    int code = run(feed, &work);
    *fault = work.cursor.fault;
    if (code != 0 || *fault == NULL) return code;
    cue_arena_reset(&machine->decoded);
    return CUE_EINPUT;
}

static void rest(void *context) {
    static const cue_event_t TICK = {.type = CUE_EV_TICK, .from = CUE_RUNTIME};
    static const cue_event_t REST = {.type = CUE_EV_REST, .from = CUE_RUNTIME};
    work_t *work = context;
    if (work->machine->outbox.wake_at_us <= work->now_us) {
        work->machine->outbox.wake_at_us = CUE_NEVER;
        apply(work, &TICK);
    }
    apply(work, &REST);
}

int cue_machine_rest(cue_machine_t *machine, uint64_t now_us) {
    return run(rest, &(work_t){.machine = machine, .now_us = now_us});
}

void cue_machine_stop(cue_machine_t *machine) { cue_heap_clear(&machine->heap); }
