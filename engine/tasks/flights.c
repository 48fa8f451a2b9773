/* Attempts in flight, and the slots that they hold. An executor starts its queued tasks in order as
 * cores come free, so the same is done here as it reports ends, with no word about starts. */
#include "tasks/tasks.h"

cue_flight_t *cue_flight_find(const cue_tasks_t *self, uint32_t executor, uint64_t task) {
    cue_flight_t *flight = cue_ring_find(&self->flights, task);
    return flight != NULL && flight->executor->number == executor ? flight : NULL;
}

cue_attempt_t cue_flight_attempt(const cue_flight_t *flight) {
    const cue_taskset_t *set = flight->set;
    return (cue_attempt_t){.set = set->id,
                           .stage = set->stage,
                           .stage_attempt = set->stage_attempt,
                           .partition = cue_taskset_partition(set, flight->index),
                           .number = flight->number,
                           .executor = flight->executor->number};
}

/* The report is NULL for a start. */
static void tell(cue_tasks_t *self, const cue_flight_t *flight, const cue_report_t *report) {
    if (!cue_is_heard(self->settings, CUE_TASK_STARTED)) return;
    const cue_taskset_t *set = flight->set;
    cue_report_t end = report != NULL ? *report : (cue_report_t){0};
    cue_failure_t failure = end.failure.count > 0 ? end.failure.items[0] : (cue_failure_t){0};
    if (end.outcome != CUE_SUCCEEDED && failure.code == 0) {
        bool stopped =
            end.outcome == CUE_KILLED || end.outcome == CUE_DENIED || end.outcome == CUE_RETURNED;
        failure.code = cue_code_to_wire(stopped ? CUE_ECANCELLED : CUE_EFAILED);
    }
    cue_traffic_t traffic = end.traffic.count > 0 ? end.traffic.items[0] : (cue_traffic_t){0};
    uint64_t written_bytes = 0;
    CUE_EACH(block, &traffic.written)
        if (block->id.kind == CUE_BLOCK_SHUFFLE) written_bytes += block->size;
    CUE_TELL(self, report != NULL ? CUE_TASK_ENDED : CUE_TASK_STARTED, .duration_us = end.run_us,
             .code = failure.code, .message = failure.message, .outcome = end.outcome,
             .name = set->name, .pool = set->pool->share.name, .host = flight->executor->host->name,
             .job = set->job, .stage = set->stage, .stage_attempt = set->stage_attempt,
             .task = flight->task, .attempt = flight->number,
             .partition = cue_taskset_partition(set, flight->index),
             .executor = flight->executor->number, .locality = flight->locality,
             .speculative = flight->speculative, .is_map = set->is_map,
             .since_us = flight->in_slot ? flight->since_us : self->now_us,
             .shuffle_read_bytes = traffic.shuffle_read_bytes,
             .shuffle_written_bytes = written_bytes, .spilled_bytes = traffic.spilled_bytes);
}

static void note_hunger(cue_tasks_t *self, cue_executor_view_t *executor) {
    if (executor->hungry || executor->brief == 0) return;
    executor->hungry = true;
    CUE_PUSH(self->heap, &self->hungry, executor);
}

static void take_slot(cue_tasks_t *self, cue_flight_t *flight) {
    cue_taskset_t *set = flight->set;
    cue_executor_view_t *executor = flight->executor;
    flight->in_slot = true;
    flight->since_us = self->now_us;
    cue_needs_take(&set->needs, executor);
    executor->brief += flight->brief;
    cue_usage_take_slot(self, flight);
    cue_order_touch(self, set);
    note_hunger(self, executor);
    if (self->settings->speculation) {
        cue_task_state_t *task = &set->tasks[flight->index];
        CUE_PUSH(self->heap, &set->stays, (cue_stay_t){executor->host, task->last_stay});
        task->last_stay = (uint32_t)set->stays.count;
    }
    tell(self, flight, NULL);
}

static void leave_slot(const cue_tasks_t *self, const cue_flight_t *flight, uint64_t run_us) {
    cue_needs_give_back(&flight->set->needs, flight->executor);
    flight->executor->brief -= flight->brief;
    cue_usage_leave_slot(self, flight, run_us);
}

static void join_queue(cue_flight_t *flight) {
    cue_executor_view_t *executor = flight->executor;
    if (executor->queued++ == 0) executor->oldest = flight;
    executor->queued_ns += flight->load_ns;
}

static void leave_queue(const cue_flight_t *flight) {
    cue_executor_view_t *executor = flight->executor;
    if (executor->oldest == flight)
        executor->oldest = CUE_OWNER(flight->executor_link.next, cue_flight_t, executor_link);
    executor->queued--;
    executor->queued_ns -= flight->load_ns;
}

static cue_visit_t *open_set(cue_tasks_t *self, cue_taskset_t *set, cue_executor_view_t *executor) {
    if (executor->last_set == set->id && executor->last_visit != NULL) return executor->last_visit;
    cue_visit_t *visit = cue_map_get(&set->visits, executor->number);
    if (visit == NULL) {
        visit = CUE_NEW(self->heap, cue_visit_t);
        visit->executor = executor;
        cue_map_put(self->heap, &set->visits, executor->number, visit);
        CUE_SEND(self->outbox, CUE_BACKEND, set_open, executor->number, set->id, set->needs,
                 set->commits, set->plan);
    }
    executor->last_set = set->id;
    return executor->last_visit = visit;
}

static cue_flight_t *new_flight(cue_tasks_t *self) {
    cue_flight_t *flight = self->spare_flights;
    if (flight == NULL) return CUE_NEW(self->heap, cue_flight_t);
    self->spare_flights = flight->sibling;
    return flight;
}

void cue_flight_launch(cue_tasks_t *self, cue_taskset_t *set, cue_executor_view_t *executor,
                       cue_find_t find, bool booked) {
    cue_task_state_t *task = &set->tasks[find.index];
    cue_flight_t *flight = new_flight(self);
    *flight = (cue_flight_t){.task = ++self->launches,
                             .set = set,
                             .executor = executor,
                             .visit = open_set(self, set, executor),
                             .sibling = task->flights,
                             .index = find.index,
                             .number = task->attempts++,
                             .locality = find.label,
                             .speculative = find.speculative,
                             .booked = booked,
                             .started = booked && !self->acks};
    cue_ring_add(self->heap, &self->flights, flight->task, flight);
    cue_chain_append(&set->flights, &flight->set_link);
    cue_chain_append(&executor->flights, &flight->executor_link);
    cue_lookahead_estimate(self, flight);
    if (!booked) cue_usage_mark(self, set);
    set->share.load_ns += flight->load_ns;
    set->pool->share.load_ns += flight->load_ns;

    task->flights = flight;
    task->copies++;
    cue_taskset_recount(self, set, task);
    if (find.speculative && task->marked) {
        task->marked = false;
        set->marked--;
    }
    if (set->stuck && set->stuck_index == find.index) cue_stuck_clear(self, set);

    CUE_SEND(self->outbox, CUE_BACKEND, launch, executor->number, set->id, flight->task,
             cue_taskset_partition(set, find.index), flight->number,
             booked ? 0 : cue_lookahead_patience_us(self));
    if (booked)
        take_slot(self, flight);
    else
        join_queue(flight);
}

void cue_flight_kill(cue_tasks_t *self, const cue_flight_t *flight, cue_decision_t why) {
    CUE_SEND(self->outbox, CUE_BACKEND, task_kill, flight->executor->number, flight->task);
    CUE_DECIDE(self, why, .set = flight->set->id, .subject = flight->task);
}

static void unlink_flight(cue_tasks_t *self, cue_flight_t *flight) {
    cue_taskset_t *set = flight->set;
    cue_flight_t **link = &set->tasks[flight->index].flights;
    while (*link != flight) link = &(*link)->sibling;
    *link = flight->sibling;
    cue_ring_remove(&self->flights, flight->task);
    cue_chain_remove(&set->flights, &flight->set_link);
    cue_chain_remove(&flight->executor->flights, &flight->executor_link);
    set->share.load_ns -= flight->load_ns;
    set->pool->share.load_ns -= flight->load_ns;
    cue_order_touch(self, set);
    flight->sibling = self->spare_flights;
    self->spare_flights = flight;
}

static void pass_cores_on(cue_tasks_t *self, cue_executor_view_t *executor) {
    while (executor->free_cores > 0 && executor->queued > 0) {
        cue_flight_t *next = executor->oldest;
        leave_queue(next);
        take_slot(self, next);
    }
    if (executor->free_cores > 0) cue_roster_list_idle(self, executor);
    note_hunger(self, executor);
}

/* Tasks of like length end in about the order of their launch, and in a large cluster the next
 * one's executor has long left the cache. */
static void expect_next_end(const cue_flight_t *flight) {
    const cue_flight_t *next = CUE_OWNER(flight->set_link.next, cue_flight_t, set_link);
    if (next == NULL) return;
    __builtin_prefetch(next->executor);
    __builtin_prefetch(&next->executor->last_visit);
}

void cue_flight_land(cue_tasks_t *self, cue_flight_t *flight, const cue_report_t *report) {
    cue_executor_view_t *executor = flight->executor;
    bool returned = report->outcome == CUE_RETURNED;
    expect_next_end(flight);
    if (flight->in_slot)
        leave_slot(self, flight, report->body_us > 0 ? report->body_us : report->run_us);
    else
        leave_queue(flight);
    /* A listener hears of both the start and the end of an attempt, or of neither. */
    if (!flight->in_slot && !returned) tell(self, flight, NULL);
    if (flight->in_slot || !returned) tell(self, flight, report);
    unlink_flight(self, flight);
    if (returned || flight->in_slot) executor->paused = returned;
    if (!executor->lost) pass_cores_on(self, executor);
}
