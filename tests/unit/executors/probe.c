#include "probe.h"

#include <stdlib.h>

static cue_heap_t heap;
static cue_settings_t settings;
static cue_machine_t machine;
static uint64_t now_us;
static FILE *log_file;
static char *log_text;
static size_t log_size;

static void forget(void) {
    if (log_file != NULL) fclose(log_file);
    free(log_text);
    log_file = open_memstream(&log_text, &log_size);
}

void probe_start(const cue_machine_class_t *class, const char *const *pairs) {
    CUE_VECTOR(cue_property_t) given = {0};
    for (; *pairs != NULL; pairs += 2)
        CUE_PUSH(&heap, &given, (cue_property_t){pairs[0], pairs[1]});
    cue_error_t error;
    cr_assert_eq(cue_settings_resolve(&settings, &heap, (cue_property_list_t)CUE_AS_LIST(&given),
                                      NULL, &error),
                 0, "%s", error.message);
    settings.listening = true;
    cr_assert_eq(cue_machine_start(&machine, class, &settings), 0);
    forget();
}

void probe_stop(void) {
    cue_machine_stop(&machine);
    cue_heap_clear(&heap);
    fclose(log_file);
    free(log_text);
}

static void write_down(void *context, cue_address_t to, cue_bytes_t frame) {
    static const char *const NAMES[CUE_EXECUTOR_BASE] = {
        [CUE_TASKS] = "tasks",       [CUE_BACKEND] = "backend", [CUE_HISTORY] = "history",
        [CUE_LAUNCHER] = "launcher", [CUE_SLOTS] = "slots",     [CUE_STORE] = "store",
        [CUE_RUNTIME] = "runtime"};
    cue_cursor_t cursor = cue_cursor(frame, context);
    for (cue_event_t event; cursor.at < cursor.end;) {
        cr_assert(cue_unpack_event(&cursor, &event));
        if (to < CUE_EXECUTOR_BASE)
            fprintf(log_file, "%s ", NAMES[to]);
        else
            fprintf(log_file, "executor%u ", to - CUE_EXECUTOR_BASE);
        cue_print_event(log_file, &event);
        fputc('\n', log_file);
    }
}

static void rest(void) {
    cr_assert_eq(cue_machine_rest(&machine, now_us), 0);
    cue_outbox_drain(&machine.outbox, write_down, &(cue_arena_t){.heap = &heap});
}

void tell(cue_address_t from, cue_event_t *event) {
    forget();
    event->from = from;
    cr_assert_eq(cue_machine_step(&machine, event, now_us), 0);
    rest();
}

void pass_ms(uint64_t ms) {
    forget();
    uint64_t end_us = now_us + ms * 1000;
    while (machine.outbox.wake_at_us <= end_us) {
        now_us = CUE_MAX(now_us, machine.outbox.wake_at_us);
        rest();
    }
    now_us = end_us;
}

const char *sent(void) {
    fflush(log_file);
    return log_text;
}

const char *leftover(void) { return machine.class->leftover(machine.state); }
