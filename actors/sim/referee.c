#include "sim/books.h"

#include <inttypes.h>

const char *cue_recovery_path_name(cue_recovery_path_t path) {
    static const char *const NAMES[] = {
#define X(name, words) words,
        CUE_PATHS(X)
#undef X
    };
    return NAMES[path];
}

cue_referee_t *cue_referee_new(cue_heap_t *heap, const cue_settings_t *settings) {
    cue_referee_t *self = CUE_NEW(heap, cue_referee_t);
    *self = (cue_referee_t){.heap = heap, .settings = settings};
    return self;
}

void *cue_books_entry(cue_referee_t *self, cue_map_t *map, uint64_t number, size_t size) {
    void *entry = cue_map_get(map, number);
    if (entry == NULL) cue_map_put(self->heap, map, number, entry = cue_alloc(self->heap, size));
    return entry;
}

void cue_referee_object(cue_referee_t *self, const char *format, ...) {
    if (self->objection[0] != '\0') return;
    va_list arguments;
    va_start(arguments, format);
    int length = snprintf(self->objection, sizeof self->objection, "at %.6f s, ",
                          (double)self->now_us / 1e6);
    vsnprintf(self->objection + length, sizeof self->objection - (size_t)length, format, arguments);
    va_end(arguments);
}

const char *cue_referee_objection(const cue_referee_t *self) {
    return self->objection[0] != '\0' ? self->objection : NULL;
}

bool cue_referee_saw_fail(cue_referee_t *self, uint64_t job) {
    return CUE_BOOKED(self, job, job)->failed;
}

const cue_coverage_t *cue_referee_coverage(const cue_referee_t *self) { return &self->coverage; }

size_t cue_referee_executors(const cue_referee_t *self) {
    size_t count = 0;
    CUE_EACH_VALUE(cue_books_executor_t, executor, &self->executors) count += executor->serves;
    return count;
}

size_t cue_referee_idle_executors(const cue_referee_t *self) {
    size_t count = 0;
    CUE_EACH_VALUE(cue_books_executor_t, executor, &self->executors)
        count += executor->serves &&
                 executor->cores - executor->booked >= (uint32_t)self->settings->task_cpus;
    return count;
}

static void note_fault(cue_referee_t *self, uint32_t executor) {
    self->faults++;
    if (executor != 0) CUE_BOOKED(self, executor, executor)->struck = true;
}

static void struck(void *context, cue_hazard_t hazard, uint32_t executor) {
    cue_referee_t *self = context;
    self->coverage.hazards[hazard]++;
    self->hazards++;
    note_fault(self, executor);
}

static void heard(void *context, cue_address_t by, const cue_event_t *event, uint64_t now_us) {
    cue_referee_t *self = context;
    self->now_us = now_us;
    self->steps++;
    if (cue_referee_objection(self) != NULL) return;
    if (by == CUE_TASKS) cue_referee_tasks_heard(self, event);
    if (by == CUE_DAG) cue_referee_dag_heard(self, event);
}

static void said(void *context, cue_address_t to, const cue_event_t *event) {
    cue_referee_t *self = context;
    if (cue_referee_objection(self) != NULL) return;
    if (event->from == CUE_TASKS && (to == CUE_DAG || to == CUE_BACKEND))
        cue_referee_tasks_said(self, event);
    if (event->from == CUE_DAG) cue_referee_dag_said(self, event);
    CUE_REACHED(self, TASK_FORCED, event->type == CUE_EV_SLOT_STOP && event->slot_stop.force);
    if (event->type != CUE_EV_NOTICE || event->notice.kind != CUE_FAULT_INJECTED) return;
    CUE_REACHED(self, PLANNED_FAULT, 1);
    note_fault(self, event->notice.executor);
}

static void ran(void *context, const cue_report_t *report, bool harmed) {
    cue_referee_t *self = context;
    cue_books_task_t *task = cue_map_get(&self->tasks, report->task);
    if (task != NULL) task->harmed = harmed;
    bool is_error = report->outcome == CUE_RAISED || report->outcome == CUE_UNRETRYABLE;
    CUE_RULE(self, harmed || !is_error, "task %" PRIu64 " failed with no fault to cause it: %s",
             report->task, report->failure.items[0].message);
    CUE_EACH(traffic, &report->traffic) {
        CUE_REACHED(self, CACHE_VANISHED, traffic->vanished.count);
        CUE_REACHED(self, SPILLED, traffic->spilled_bytes > 0);
    }
}

cue_observer_t cue_referee_observer(cue_referee_t *self) {
    return (cue_observer_t){self, heard, said, ran, struck};
}
