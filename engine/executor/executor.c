/* The executor's dealings with its driver: joining, reporting, heartbeats and leaving. */
#include "executor/executor.h"

static void *create(cue_heap_t *heap, const cue_settings_t *settings) {
    cue_executor_t *self = CUE_NEW(heap, cue_executor_t);
    *self =
        (cue_executor_t){.heap = heap,
                         .settings = settings,
                         .beat_at_us = CUE_NEVER,
                         .report_by_us = CUE_NEVER,
                         .ledger = {.heap = heap, .budget_bytes = settings->storage_memory_bytes}};
    return self;
}

void cue_executor_report_by(cue_executor_t *self, uint64_t delay_us) {
    self->report_by_us = CUE_MIN(self->report_by_us, self->now_us + delay_us);
}

/* If the executor dies now, the driver knows that these may be the cause. */
static void announce_starts(cue_executor_t *self) {
    for (uint32_t slot = 0; slot < self->cores; slot++) {
        cue_work_t *work = self->slots[slot].work;
        if (work == NULL || work->announced) continue;
        work->announced = true;
        CUE_REPORT(self, task_started, .task = work->task);
    }
}

static void send_reports(cue_executor_t *self) {
    announce_starts(self);
    if (self->reports.count > 0)
        cue_append(self->heap, cue_outbox_frame(self->outbox, CUE_BACKEND),
                   cue_buffer_bytes(&self->reports));
    cue_buffer_reset(&self->reports);
    self->report_by_us = CUE_NEVER;
    self->deepest_queue = self->queued.count;
}

void cue_executor_leave(cue_executor_t *self, cue_leaving_t why, const char *reason) {
    send_reports(self);
    CUE_SEND(self->outbox, CUE_BACKEND, goodbye, .reason = reason);
    CUE_SEND(self->outbox, CUE_RUNTIME, leave, why, reason);
    self->state = CUE_GONE;
}

static void enrol(cue_executor_t *self, const cue_event_t *event) {
    if (self->slots != NULL) return;
    self->cores = self->free_cores = event->enrol.cores;
    self->slots = CUE_NEW_ARRAY(self->heap, cue_slot_t, self->cores);
    for (uint32_t slot = self->cores; slot-- > 0;) {
        self->slots[slot].memory.heap = self->heap;
        CUE_PUSH(self->heap, &self->idle_slots, slot);
    }
    cue_units_declare(&self->units, self->heap, event->enrol.resources);
    cue_forward(self->outbox, CUE_BACKEND, event);
    if (self->settings->master.kind == CUE_MASTER_LOCAL) return; /* They live and die together. */
    self->heard_us = self->now_us;
    self->beat_at_us = self->now_us + self->settings->heartbeat_interval_us;
    cue_wake_at(self->outbox, self->beat_at_us);
}

static void drain(cue_executor_t *self) {
    if (self->state == CUE_SERVING) CUE_REPORT(self, executor_draining, .unused = 0);
    self->state = CUE_DRAINING;
    cue_executor_report_by(self, 0);
    cue_work_return_all(self, &self->booked);
    cue_work_return_all(self, &self->queued);
}

static void note_progress(cue_executor_t *self, const cue_ev_slot_progress_t *progress) {
    cue_work_t *work = progress->slot < self->cores ? self->slots[progress->slot].work : NULL;
    if (work == NULL) return;
    cue_progress_t running = {work->task, progress->records_read, self->now_us - work->started_us};
    CUE_REPORT(self, heartbeat, .running = {&running, 1});
    cue_executor_report_by(self, 0);
}

static void beat(cue_executor_t *self) {
    if (self->now_us - self->heard_us > self->settings->network_timeout_us) {
        cue_executor_leave(self, CUE_LEAVE_CUT_OFF,
                           "the driver was silent for longer than spark.network.timeout");
        return;
    }
    self->beat_at_us = self->now_us + self->settings->heartbeat_interval_us;
    CUE_REPORT(self, heartbeat, .running = {0});
    cue_executor_report_by(self, 0);
    for (uint32_t slot = 0; slot < self->cores && self->settings->speculation; slot++)
        if (self->slots[slot].work != NULL) CUE_SEND(self->outbox, CUE_SLOTS, slot_poll, slot);
}

static void tick(cue_executor_t *self) {
    if (self->beat_at_us <= self->now_us) beat(self);
    if (self->state == CUE_GONE) return;
    cue_wake_at(self->outbox, self->beat_at_us);
    cue_work_check_deadlines(self);
}

static void rest(cue_executor_t *self) {
    if (self->state == CUE_DRAINING && self->work.count == 0)
        cue_executor_leave(self, CUE_LEAVE_DONE, "it was asked to stop, and finished its tasks");
    else if (self->report_by_us <= self->now_us)
        send_reports(self);
    else
        cue_wake_at(self->outbox, self->report_by_us);
}

static void hear_driver(cue_executor_t *self, const cue_event_t *event) {
    self->heard_us = self->now_us;
    switch (event->type) {
    case CUE_EV_WELCOME:
        self->number = event->welcome.executor;
        if (self->state == CUE_JOINING) self->state = CUE_SERVING;
        break;
    case CUE_EV_SET_OPEN: cue_work_open_set(self, &event->set_open); break;
    case CUE_EV_SET_CLOSE: cue_work_close_set(self, event->set_close.set); break;
    case CUE_EV_LAUNCH: cue_work_launch(self, &event->launch); break;
    case CUE_EV_TASK_KILL: cue_work_kill(self, event->task_kill.task); break;
    case CUE_EV_COMMIT_ANSWER: cue_work_commit_answered(self, &event->commit_answer); break;
    case CUE_EV_BLOCKS_RELEASE:
        cue_ledger_release(&self->ledger, event->blocks_release.kind, event->blocks_release.owner,
                           self->outbox);
        break;
    case CUE_EV_BLOCKS_WIPE: cue_ledger_wipe(&self->ledger, self->outbox); break;
    case CUE_EV_GOODBYE:
        cue_executor_leave(self, event->goodbye.final ? CUE_LEAVE_DONE : CUE_LEAVE_CUT_OFF,
                           event->goodbye.reason);
        break;
    default: break;
    }
}

static void step(void *state, const cue_event_t *event, uint64_t now_us, cue_outbox_t *outbox) {
    cue_executor_t *self = state;
    if (self->state == CUE_GONE) return;
    self->now_us = now_us;
    self->outbox = outbox;
    if (event->from == CUE_BACKEND) {
        hear_driver(self, event);
        return;
    }
    switch (event->type) {
    case CUE_EV_SLOT_ENDED: cue_work_body_ended(self, &event->slot_ended); break;
    case CUE_EV_SLOT_PROGRESS: note_progress(self, &event->slot_progress); break;
    case CUE_EV_REST: rest(self); break;
    case CUE_EV_TICK: tick(self); break;
    case CUE_EV_REGISTER: enrol(self, event); break;
    case CUE_EV_DRAIN: drain(self); break;
    case CUE_EV_LINK_LOST:
        cue_executor_leave(self, CUE_LEAVE_CUT_OFF, event->link_lost.reason);
        break;
    default: break;
    }
}

static const char *leftover(const void *state) {
    const cue_executor_t *self = state;
    if (self->state == CUE_GONE) return NULL;
    if (self->work.count > 0) return "a task";
    return self->sets.count > 0 ? "a task set" : NULL;
}

const cue_machine_class_t cue_executor_class = {"executor", create, step, leftover};
