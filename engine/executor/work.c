/* The life of a task on its executor. */
#include "executor/executor.h"

#include <inttypes.h>

/* Reports of short tasks wait this long for company: a frame costs a thread wake-up at each hop. */
enum { REPORT_DELAY_US = 4000 };
enum { SHALLOW_PER_SLOT = 32 };

void cue_work_open_set(cue_executor_t *self, const cue_ev_set_open_t *open) {
    if (cue_map_get(&self->sets, open->set) != NULL) return;
    cue_open_set_t *set = CUE_NEW(self->heap, cue_open_set_t);
    *set = (cue_open_set_t){.id = open->set, .memory.heap = self->heap, .commits = open->commits};
    CUE_KEEP(&set->memory, needs, &open->needs, &set->needs);
    set->needs.cpus = CUE_MIN(CUE_MAX(set->needs.cpus, 1), self->cores);
    set->plan = cue_bytes(cue_copy(self->heap, open->plan.data, open->plan.size), open->plan.size);
    set->loaded = CUE_NEW_ARRAY(self->heap, bool, self->cores);
    cue_map_put(self->heap, &self->sets, set->id, set);
}

static void free_if_unused(cue_executor_t *self, cue_open_set_t *set) {
    if (!set->closed || set->tasks > 0) return;
    for (uint32_t slot = 0; slot < self->cores; slot++)
        if (set->loaded[slot]) CUE_SEND(self->outbox, CUE_SLOTS, slot_forget, slot, set->id);
    cue_map_remove(&self->sets, set->id);
    cue_arena_free(&set->memory);
    cue_free(set->plan.data);
    cue_free(set->loaded);
    cue_free(set);
}

void cue_work_close_set(cue_executor_t *self, uint64_t id) {
    cue_open_set_t *set = cue_map_get(&self->sets, id);
    if (set == NULL) return;
    set->closed = true;
    free_if_unused(self, set);
}

static cue_chain_t *line_of(cue_executor_t *self, const cue_work_t *work) {
    return work->queued ? &self->queued : &self->booked;
}

static void set_deadline(cue_executor_t *self, cue_work_t *work, uint64_t after_us) {
    if (__builtin_add_overflow(self->now_us, after_us, &work->deadline_us))
        work->deadline_us = CUE_NEVER;
    cue_wake_at(self->outbox, work->deadline_us);
}

static void start(cue_executor_t *self, cue_work_t *work) {
    const cue_settings_t *settings = self->settings;
    cue_open_set_t *set = work->set;
    cue_chain_remove(line_of(self, work), &work->link);
    work->state = CUE_RUNNING;
    work->started_us = self->now_us;
    work->slot = CUE_POP(&self->idle_slots);
    cue_slot_t *slot = &self->slots[work->slot];
    slot->work = work;
    self->free_cores -= set->needs.cpus;
    set_deadline(self, work, set->needs.time_limit_us > 0 ? set->needs.time_limit_us : CUE_NEVER);
    if (!work->announced) cue_executor_report_by(self, REPORT_DELAY_US);

    if (!set->loaded[work->slot])
        CUE_SEND(self->outbox, CUE_SLOTS, slot_load, work->slot, set->id, set->plan);
    set->loaded[work->slot] = true;
    /* A process's memory goes with it, so its blocks belong on disk. */
    uint64_t keep_bytes = settings->slot_kind == CUE_PROCESS_SLOTS
                              ? 0
                              : settings->storage_memory_bytes / CUE_MIN(self->cores, 4);
    CUE_SEND(self->outbox, CUE_SLOTS, slot_run, .slot = work->slot, .executor = self->number,
             .set = set->id, .task = work->task, .partition = work->partition,
             .number = work->number,
             .resources = cue_units_grant(&self->units, set->needs.resources, slot, &slot->memory),
             .sort_bytes = settings->shuffle_memory_bytes / self->cores * set->needs.cpus,
             .keep_bytes = keep_bytes);
}

static void start_what_fits(cue_executor_t *self) {
    while (self->free_cores > 0) {
        cue_chain_t *line = self->booked.count > 0 ? &self->booked : &self->queued;
        cue_work_t *next = CUE_OWNER(line->first, cue_work_t, link);
        if (next == NULL || next->set->needs.cpus > self->free_cores) return;
        if (!cue_units_suffice(&self->units, next->set->needs.resources)) return;
        start(self, next);
    }
}

static void note_blocks(cue_executor_t *self, const cue_report_t *report) {
    CUE_EACH(traffic, &report->traffic)
        cue_ledger_note(&self->ledger, traffic, report->outcome == CUE_SUCCEEDED, self->outbox);
    cue_block_id_t id;
    for (bool dropped; cue_ledger_evict(&self->ledger, &id, &dropped, self->outbox);)
        if (dropped) CUE_REPORT(self, block_dropped, .id = id);
}

static void vacate(cue_executor_t *self, const cue_work_t *work) {
    cue_slot_t *slot = &self->slots[work->slot];
    slot->work = NULL;
    cue_arena_reset(&slot->memory);
    cue_units_take_back(&self->units, slot);
    self->free_cores += work->set->needs.cpus;
    /* The slot that has just ended is taken first, and so its thread need not sleep. */
    CUE_PUSH(self->heap, &self->idle_slots, work->slot);
}

/* Whether the slots would have work until the driver had answered. That takes a quarter of a
 * shallow queue's time, and half of a deep one's, whose many reports keep the driver busy. */
static bool queue_will_last(const cue_executor_t *self) {
    size_t parts = self->deepest_queue <= (size_t)SHALLOW_PER_SLOT * self->cores ? 4 : 2;
    return parts * self->queued.count > self->deepest_queue;
}

static void finish(cue_executor_t *self, cue_work_t *work, cue_report_t report) {
    report.task = work->task;
    CUE_REPORT(self, task_ended, .report = report);
    note_blocks(self, &report);
    if (work->state == CUE_WAITING)
        cue_chain_remove(line_of(self, work), &work->link);
    else
        vacate(self, work);
    bool can_wait = report.outcome == CUE_SUCCEEDED && queue_will_last(self);
    cue_executor_report_by(self, can_wait ? REPORT_DELAY_US : 0);

    cue_map_remove(&self->work, work->task);
    work->set->tasks--;
    free_if_unused(self, work->set);
    cue_chain_append(&self->spare, &work->link);
}

void cue_work_launch(cue_executor_t *self, const cue_ev_launch_t *launch) {
    cue_open_set_t *set = cue_map_get(&self->sets, launch->set);
    if (set == NULL || cue_map_get(&self->work, launch->task) != NULL) return;
    cue_work_t *work = CUE_OWNER(self->spare.last, cue_work_t, link);
    if (work != NULL)
        cue_chain_remove(&self->spare, &work->link);
    else
        work = CUE_NEW(self->heap, cue_work_t);
    *work = (cue_work_t){.task = launch->task,
                         .set = set,
                         .partition = launch->partition,
                         .number = launch->number,
                         .queued = launch->start_within_us > 0,
                         .announced = launch->start_within_us == 0};
    set->tasks++;
    cue_map_put(self->heap, &self->work, work->task, work);
    cue_chain_append(line_of(self, work), &work->link);
    if (self->state == CUE_DRAINING) {
        finish(self, work, (cue_report_t){.outcome = CUE_RETURNED});
        return;
    }
    start_what_fits(self);
    if (work->state == CUE_WAITING && work->queued)
        set_deadline(self, work, launch->start_within_us);
    self->deepest_queue = CUE_MAX(self->deepest_queue, self->queued.count);
}

void cue_work_return_all(cue_executor_t *self, cue_chain_t *waiting) {
    CUE_EACH_LINKED(cue_work_t, work, waiting, link)
        finish(self, work, (cue_report_t){.outcome = CUE_RETURNED});
}

/* Whatever the body made of it, the attempt ends as the outcome says. Its blocks are still told. */
static void finish_as(cue_executor_t *self, cue_work_t *work, const cue_report_t *report,
                      cue_outcome_t outcome) {
    char message[96];
    cue_failure_t failure = {.code = cue_code_to_wire(CUE_EFAILED), .message = message};
    if (outcome == CUE_RAISED)
        snprintf(message, sizeof message, "it ran past its time limit of %" PRIu64 " ms",
                 work->set->needs.time_limit_us / 1000);
    finish(self, work,
           (cue_report_t){.outcome = outcome,
                          .run_us = report->run_us,
                          .records_read = report->records_read,
                          .failure = {&failure, outcome == CUE_RAISED},
                          .traffic = report->traffic});
}

static cue_outcome_t outcome_of_stop(const cue_work_t *work) {
    return work->out_of_time ? CUE_RAISED : CUE_KILLED;
}

void cue_work_body_ended(cue_executor_t *self, const cue_ev_slot_ended_t *ended) {
    cue_slot_t *slot = ended->slot < self->cores ? &self->slots[ended->slot] : NULL;
    cue_work_t *work = slot != NULL ? slot->work : NULL;
    if (work == NULL || work->state == CUE_COMMITTING) return;
    cue_report_t report = ended->report;
    report.run_us = self->now_us - work->started_us;
    if (work->state == CUE_STOPPING) {
        finish_as(self, work, &report, outcome_of_stop(work));
    } else if (report.outcome == CUE_SUCCEEDED && work->set->commits) {
        work->state = CUE_COMMITTING;
        work->deadline_us = CUE_NEVER;
        CUE_KEEP(&slot->memory, report, &report, &slot->report);
        CUE_REPORT(self, commit_ask, .task = work->task);
        cue_executor_report_by(self, 0);
    } else {
        finish(self, work, report);
    }
    start_what_fits(self);
}

void cue_work_commit_answered(cue_executor_t *self, const cue_ev_commit_answer_t *answer) {
    cue_work_t *work = cue_map_get(&self->work, answer->task);
    if (work == NULL || work->state != CUE_COMMITTING) return;
    const cue_report_t *report = &self->slots[work->slot].report;
    if (answer->granted)
        finish(self, work, *report);
    else
        finish_as(self, work, report, CUE_DENIED);
    start_what_fits(self);
}

static void ask_to_stop(cue_executor_t *self, cue_work_t *work) {
    work->state = CUE_STOPPING;
    set_deadline(self, work, self->settings->kill_grace_us);
    CUE_SEND(self->outbox, CUE_SLOTS, slot_stop, .slot = work->slot);
}

void cue_work_kill(cue_executor_t *self, uint64_t task) {
    cue_work_t *work = cue_map_get(&self->work, task);
    if (work == NULL) return;
    switch (work->state) {
    case CUE_WAITING: finish(self, work, (cue_report_t){.outcome = CUE_KILLED}); break;
    case CUE_RUNNING: ask_to_stop(self, work); break;
    case CUE_COMMITTING: finish_as(self, work, &self->slots[work->slot].report, CUE_KILLED); break;
    case CUE_STOPPING: break;
    }
    start_what_fits(self);
}

/* A thread cannot be ended alone, and the driver's own process cannot be ended at all. */
static void force_to_stop(cue_executor_t *self, cue_work_t *work) {
    work->deadline_us = CUE_NEVER;
    if (self->settings->slot_kind == CUE_PROCESS_SLOTS) {
        CUE_SEND(self->outbox, CUE_SLOTS, slot_stop, .slot = work->slot, .force = true);
    } else if (self->settings->master.kind != CUE_MASTER_LOCAL) {
        char reason[96];
        snprintf(reason, sizeof reason, "it ended itself, since task %" PRIu64 " would not stop",
                 work->task);
        finish_as(self, work, &(cue_report_t){.run_us = self->now_us - work->started_us},
                  outcome_of_stop(work));
        cue_executor_leave(self, CUE_LEAVE_STUCK, reason);
    }
}

void cue_work_check_deadlines(cue_executor_t *self) {
    const cue_work_t *oldest = CUE_OWNER(self->queued.first, cue_work_t, link);
    if (oldest != NULL && oldest->deadline_us <= self->now_us)
        cue_work_return_all(self, &self->queued);
    else if (oldest != NULL)
        cue_wake_at(self->outbox, oldest->deadline_us);

    for (uint32_t slot = 0; slot < self->cores && self->state != CUE_GONE; slot++) {
        cue_work_t *work = self->slots[slot].work;
        if (work == NULL) continue;
        if (work->deadline_us > self->now_us) {
            cue_wake_at(self->outbox, work->deadline_us);
        } else if (work->state == CUE_RUNNING) {
            work->out_of_time = true;
            ask_to_stop(self, work);
        } else {
            force_to_stop(self, work);
        }
    }
}
