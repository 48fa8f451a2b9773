/* The task scheduler as a machine: what each event sets off, and when rounds start. */
#include "tasks/tasks.h"

enum { WARNING_PERIOD_US = 15 * 1000 * 1000, CLOSING_DELAY_US = 5000 };

static void *create(cue_heap_t *heap, const cue_settings_t *settings) {
    cue_tasks_t *self = CUE_NEW(heap, cue_tasks_t);
    *self = (cue_tasks_t){.heap = heap,
                          .settings = settings,
                          .random = {settings->seed},
                          .fewest_cpus = UINT32_MAX,
                          .revive_at_us = CUE_NEVER,
                          .survey_at_us = CUE_NEVER,
                          .warn_at_us = CUE_NEVER,
                          .close_at_us = CUE_NEVER};
    cue_roster_start(self);
    cue_order_start(self);
    cue_lookahead_start(self);
    return self;
}

void cue_tasks_warn(cue_tasks_t *self, const char *sentence) {
    CUE_TELL(self, CUE_WARNING, .message = sentence);
    cue_free(sentence);
}

static void join(cue_tasks_t *self, const cue_event_t *event) {
    cue_executor_view_t *executor = cue_roster_join(self, &event->executor_joined);
    if (executor == NULL) return;
    cue_forward(self->outbox, CUE_DAG, event);
    CUE_TELL(self, CUE_EXECUTOR_JOINED, .executor = executor->number, .host = executor->host->name,
             .count = executor->cores);
    cue_free(self->no_executors);
    self->no_executors = NULL;
    self->wants_needs_review = true;
    if (!self->by_hand) cue_round_over_one(self, executor);
}

static void lose(cue_tasks_t *self, const cue_event_t *event) {
    const cue_ev_executor_lost_t *lost = &event->executor_lost;
    cue_executor_view_t *executor = cue_map_get(&self->executors, lost->executor);
    if (executor == NULL || executor->lost) return;
    executor->lost = true;
    if (executor->known) {
        cue_roster_forget(self, executor);
        cue_outcome_executor_lost(self, executor, lost);
    }
    cue_forward(self->outbox, CUE_DAG, event);
    if (self->settings->app_exclusion) cue_forward(self->outbox, CUE_HEALTH, event);
    CUE_TELL(self, CUE_EXECUTOR_LOST, .executor = executor->number, .host = executor->host->name,
             .count = executor->cores, .message = lost->reason);
    self->wants_full_round = true;
}

static void drain(cue_tasks_t *self, uint32_t number) {
    cue_executor_view_t *executor = cue_map_get(&self->executors, number);
    if (executor != NULL) executor->draining = true;
    self->wants_needs_review = true;
}

static void abort_if_no_executors(cue_tasks_t *self) {
    if (self->no_executors == NULL) return;
    CUE_EACH_LINKED(cue_taskset_t, set, &self->sets, link)
        if (!set->zombie)
            cue_taskset_abort(self, set, CUE_ABORTED_FOR_NEEDS, CUE_EFAILED, self->no_executors,
                              CUE_EMPTY);
}

static void despair(cue_tasks_t *self, const char *reason) {
    cue_free(self->no_executors);
    self->no_executors = cue_format(self->heap, "no executor is left: %s", reason);
    abort_if_no_executors(self);
}

static void end_task(cue_tasks_t *self, const cue_ev_task_ended_t *ended) {
    cue_flight_t *flight = cue_flight_find(self, ended->executor, ended->report.task);
    if (flight == NULL) return;
    cue_executor_view_t *executor = flight->executor;
    cue_outcome_report(self, flight, &ended->report);
    if (self->by_hand || executor->free_cores == 0) return;
    /* A task that must run again is better placed by the full round that it has asked for. */
    if (ended->report.outcome == CUE_SUCCEEDED || !self->wants_full_round)
        cue_round_over_one(self, executor);
}

static void note_start(cue_tasks_t *self, const cue_ev_task_started_t *started) {
    cue_flight_t *flight = cue_flight_find(self, started->executor, started->task);
    if (flight != NULL) flight->started = true;
}

static void claim_commit(cue_tasks_t *self, const cue_ev_commit_ask_t *ask) {
    const cue_flight_t *flight = cue_flight_find(self, ask->executor, ask->task);
    if (flight != NULL)
        CUE_SEND(self->outbox, CUE_DAG, commit_claim, cue_flight_attempt(flight), ask->task);
    else
        CUE_SEND(self->outbox, CUE_BACKEND, commit_answer, ask->executor, ask->task, false);
}

static void kill_task(cue_tasks_t *self, uint64_t task) {
    const cue_flight_t *flight = cue_ring_find(&self->flights, task);
    if (flight != NULL) cue_flight_kill(self, flight, CUE_KILLED_ON_REQUEST);
}

/* A round that is about to run would make the answer stale. */
static void ask_why(cue_tasks_t *self, const cue_ev_why_ask_t *ask) {
    if (self->wants_full_round && !self->by_hand)
        CUE_PUSH(self->heap, &self->questions, *ask);
    else
        cue_why_answer(self, ask);
}

/* Clears a timer that has run out. */
static bool is_due(const cue_tasks_t *self, uint64_t *timer_us) {
    if (*timer_us > self->now_us) return false;
    *timer_us = CUE_NEVER;
    return true;
}

/* A timer runs only while it is wanted, so that an idle engine sleeps. */
static void keep_timer(cue_tasks_t *self, uint64_t *timer_us, bool wanted, uint64_t period_us) {
    if (!wanted)
        *timer_us = CUE_NEVER;
    else if (*timer_us == CUE_NEVER)
        *timer_us = cue_tasks_after(self, period_us);
    cue_wake_at(self->outbox, *timer_us);
}

static void tick(cue_tasks_t *self) {
    CUE_EACH_LINKED(cue_taskset_t, set, &self->sets, link) {
        cue_outcome_tick(self, set);
        cue_stuck_tick(self, set);
    }
    self->wants_needs_review = true;
    if (is_due(self, &self->revive_at_us)) self->wants_full_round = true;
    if (is_due(self, &self->survey_at_us)) cue_survey_send(self);
    if (is_due(self, &self->warn_at_us) && self->known.count == 0)
        CUE_TELL(self, CUE_WARNING, .message = "tasks are waiting, but no executor is connected");
}

/* News of the last set's end waits a moment for the next set, so that its own wake-ups are not in
 * the way of the job's result. */
static void close_sets(cue_tasks_t *self) {
    if (self->sets.count > 0 || is_due(self, &self->close_at_us)) {
        CUE_EACH(closing, &self->closings)
            CUE_SEND(self->outbox, CUE_BACKEND, set_close, closing->executor, closing->set);
        self->closings.count = 0;
    }
    keep_timer(self, &self->close_at_us, self->closings.count > 0, CLOSING_DELAY_US);
}

static void rest(cue_tasks_t *self) {
    close_sets(self);
    if (self->by_hand) return;
    if (self->wants_needs_review || self->wants_full_round) cue_needs_review(self);
    self->wants_needs_review = false;
    while (self->wants_full_round) {
        self->wants_full_round = false;
        cue_round_over_all(self);
    }
    cue_lookahead_top_up(self);
    CUE_EACH(ask, &self->questions) cue_why_answer(self, ask);
    self->questions.count = 0;

    cue_order_refresh(self);
    const cue_settings_t *settings = self->settings;
    bool waiting = cue_order_first(self, CUE_FOR_SLOTS) != NULL;
    keep_timer(self, &self->revive_at_us, waiting, settings->revive_interval_us);
    keep_timer(self, &self->warn_at_us, waiting && self->known.count == 0, WARNING_PERIOD_US);
    keep_timer(self, &self->survey_at_us, settings->speculation && self->flights.count > 0,
               settings->speculation_interval_us);
}

static void dispatch(cue_tasks_t *self, const cue_event_t *event) {
    switch (event->type) {
    case CUE_EV_TASK_ENDED: end_task(self, &event->task_ended); break;
    case CUE_EV_TASK_STARTED: note_start(self, &event->task_started); break;
    case CUE_EV_HEARTBEAT: cue_survey_note_progress(self, &event->heartbeat); break;
    case CUE_EV_COMMIT_ASK: claim_commit(self, &event->commit_ask); break;
    case CUE_EV_SPARE_ATTEMPT:
    case CUE_EV_BLOCK_DROPPED: cue_forward(self->outbox, CUE_DAG, event); break;
    case CUE_EV_EXECUTOR_JOINED: join(self, event); break;
    case CUE_EV_EXECUTOR_LOST: lose(self, event); break;
    case CUE_EV_EXECUTOR_DRAINING: drain(self, event->executor_draining.executor); break;
    case CUE_EV_NO_EXECUTORS: despair(self, event->no_executors.reason); break;

    case CUE_EV_SET_SUBMIT:
        cue_taskset_submit(self, &event->set_submit);
        abort_if_no_executors(self);
        break;
    case CUE_EV_STAGE_CANCEL: cue_taskset_cancel_stage(self, event->stage_cancel.stage); break;
    case CUE_EV_PARTITION_DONE: cue_taskset_partition_done(self, &event->partition_done); break;
    case CUE_EV_TASK_KILL: kill_task(self, event->task_kill.task); break;
    case CUE_EV_WHY_ASK: ask_why(self, &event->why_ask); break;
    case CUE_EV_COMMIT_ANSWER:
    case CUE_EV_BLOCKS_RELEASE: cue_forward(self->outbox, CUE_BACKEND, event); break;

    case CUE_EV_EXCLUDE: cue_exclusion_ban(self, &event->exclude); break;
    case CUE_EV_TASK_SLOW: cue_survey_mark(self, event->task_slow.task); break;

    case CUE_EV_TICK: tick(self); break;
    case CUE_EV_REST: rest(self); break;
    case CUE_EV_BY_HAND:
        self->by_hand = true;
        self->acks = event->by_hand.acks;
        break;
    case CUE_EV_OFFER: cue_round_by_hand(self, &event->offer); break;
    case CUE_EV_SPECULATE: cue_survey_send(self); break;
    default: break;
    }
}

static void step(void *state, const cue_event_t *event, uint64_t now_us, cue_outbox_t *outbox) {
    cue_tasks_t *self = state;
    self->now_us = now_us;
    self->outbox = outbox;
    dispatch(self, event);
    if (self->retired.count > 0) cue_taskset_free_retired(self);
}

static const char *leftover(const void *state) {
    const cue_tasks_t *self = state;
    if (self->flights.count > 0) return "an attempt";
    if (self->sets.count > 0 || self->stages.count > 0 || self->demanding.count > 0)
        return "a task set";
    if (self->closings.count > 0) return "a set to close";
    if (self->sets_with_faults > 0) return "a record of failures";
    CUE_EACH(pool, &self->pools)
        if ((*pool)->share.running > 0 || (*pool)->share.load_ns > 0) return "a pool's share";
    CUE_EACH_LINKED(cue_executor_view_t, executor, &self->known, link) {
        if (executor->free_cores != executor->cores || executor->brief > 0) return "a slot";
        if (executor->queued > 0 || executor->queued_ns > 0) return "a queued task";
        CUE_EACH(stock, &executor->resources)
            if (stock->free != stock->amount) return "a resource";
    }
    return NULL;
}

const cue_machine_class_t cue_tasks_class = {"tasks", create, step, leftover};
