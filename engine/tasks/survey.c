/* Dealings with the speculation checker: it gets one survey of each set for each check, and what it
 * proposes is checked again here, since the task may have ended meanwhile. */
#include "tasks/tasks.h"

void cue_survey_note_success(cue_tasks_t *self, const cue_flight_t *flight,
                             const cue_report_t *report) {
    cue_taskset_t *set = flight->set;
    /* Only the executor knows when a queued task started. */
    CUE_PUSH(self->heap, &set->durations_us,
             flight->booked ? self->now_us - flight->since_us : report->run_us);
    set->records_read += report->records_read;
    set->run_us += report->run_us;
}

void cue_survey_note_progress(cue_tasks_t *self, const cue_ev_heartbeat_t *heartbeat) {
    CUE_EACH(progress, &heartbeat->running) {
        cue_flight_t *flight = cue_flight_find(self, heartbeat->executor, progress->task);
        if (flight == NULL || progress->records_read == 0 || progress->run_us == 0) continue;
        flight->records_read = progress->records_read;
        flight->run_us = progress->run_us;
    }
}

static bool may_be_copied(const cue_flight_t *flight) {
    const cue_taskset_t *set = flight->set;
    const cue_task_state_t *task = &set->tasks[flight->index];
    return flight->in_slot && !set->zombie && !set->needs.side_effects && !task->done &&
           !task->marked && task->copies == 1;
}

static void survey(cue_tasks_t *self, cue_taskset_t *set) {
    CUE_VECTOR(cue_contender_t) contenders = {0};
    CUE_EACH_LINKED(cue_flight_t, flight, &set->flights, set_link)
        if (may_be_copied(flight))
            CUE_PUSH(self->heap, &contenders,
                     (cue_contender_t){flight->task, self->now_us - flight->since_us,
                                       flight->records_read, flight->run_us});
    if (contenders.count == 0) return;
    CUE_SEND(self->outbox, CUE_SPECULATION, survey, set->id, set->count, set->needs.cpus,
             CUE_AS_LIST(&set->durations_us), set->records_read, set->run_us,
             CUE_AS_LIST(&contenders));
    set->durations_us.count = set->records_read = set->run_us = 0;
    CUE_VECTOR_FREE(&contenders);
}

void cue_survey_send(cue_tasks_t *self) {
    if (!self->settings->speculation) return;
    CUE_EACH_LINKED(cue_taskset_t, set, &self->sets, link) survey(self, set);
}

void cue_survey_mark(cue_tasks_t *self, uint64_t task) {
    const cue_flight_t *flight = cue_ring_find(&self->flights, task);
    if (flight == NULL || !may_be_copied(flight)) return;
    cue_taskset_t *set = flight->set;
    set->tasks[flight->index].marked = true;
    set->marked++;
    cue_stacks_push(self, set, &set->speculative, flight->index);
    CUE_DECIDE(self, CUE_MARKED, .set = set->id, .subject = flight->index);
}
