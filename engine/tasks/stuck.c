/* Sets that exclusion leaves nowhere to run. As in Spark, the deadline here is dropped when any set
 * launches; dag is told, and keeps one that is not. */
#include "tasks/tasks.h"

static bool is_stuck(const cue_tasks_t *self, const cue_taskset_t *set, uint32_t index) {
    bool excluded_somewhere = false;
    CUE_EACH_LINKED(cue_executor_view_t, executor, &self->known, link) {
        /* Spark counts an executor that has too few cores as a place to run, and so can hang. */
        if (!self->by_hand && (executor->draining || !cue_needs_fit_ever(&set->needs, executor)))
            continue;
        if (!cue_exclusion_rules_out(self, set, executor, index)) return false;
        excluded_somewhere = true;
    }
    return excluded_somewhere;
}

bool cue_stuck_now(const cue_tasks_t *self, cue_taskset_t *set) {
    return set->ready > 0 && (set->executor_faults.count > 0 || self->bans.count > 0) &&
           is_stuck(self, set, cue_stacks_peek(set));
}

char *cue_stuck_explain(cue_tasks_t *self, const cue_taskset_t *set, uint32_t index) {
    const char *error = cue_map_get(&set->last_errors, index);
    char *task = cue_taskset_name_task(self, set, index);
    char *message =
        cue_format(self->heap,
                   "%s can run nowhere, since it is excluded from every executor "
                   "(spark.excludeOnFailure)%s%s",
                   task, error != NULL ? "; its last error was: " : "", error != NULL ? error : "");
    cue_free(task);
    return message;
}

/* dag learns of a task that is given up from the end of an attempt, so one is made up. */
static void give_up(cue_tasks_t *self, cue_taskset_t *set, uint32_t index, const char *message) {
    cue_failure_t failure = {.code = cue_code_to_wire(CUE_EFAILED), .message = message};
    CUE_SEND(self->outbox, CUE_DAG, task_finished,
             .attempt = {set->id, set->stage, set->stage_attempt, cue_taskset_partition(set, index),
                         set->tasks[index].attempts},
             .report = {.task = ++self->launches, .outcome = CUE_RAISED, .failure = {&failure, 1}},
             .given_up = message);
    cue_outcome_give_up(self, set, index);
    cue_taskset_settle(self, set);
    self->wants_full_round = true;
}

static void despair_of(cue_tasks_t *self, cue_taskset_t *set, uint32_t index) {
    char *message = cue_stuck_explain(self, set, index);
    if (set->keep_going)
        give_up(self, set, index, message);
    else
        cue_taskset_abort(self, set, CUE_ABORTED_AS_UNSCHEDULABLE, CUE_EFAILED, message, CUE_EMPTY);
    cue_free(message);
}

static bool any_executor_idle(const cue_tasks_t *self) {
    CUE_EACH_LINKED(cue_executor_view_t, executor, &self->known, link)
        if (executor->flights.count == 0) return true;
    return false;
}

/* dag's deadline would fail the whole job, so a set that keeps going holds on to its own. */
static bool has_deadline(const cue_tasks_t *self, const cue_taskset_t *set) {
    return set->stuck_deadline_us != CUE_NEVER &&
           (set->keep_going ? set->stuck : set->stuck_at_launch == self->launches);
}

static void announce(cue_tasks_t *self, cue_taskset_t *set, uint32_t index) {
    set->stuck = true;
    set->stuck_index = index;
    char *message = cue_stuck_explain(self, set, index);
    if (!set->keep_going) CUE_SEND(self->outbox, CUE_DAG, set_stuck, set->id, set->stage, message);
    cue_tasks_warn(self, message);
}

/* Spark reads the setting in whole seconds. */
static uint64_t timeout_us(const cue_tasks_t *self) {
    return self->settings->unschedulable_timeout_us / 1000000 * 1000000;
}

void cue_stuck_check(cue_tasks_t *self, cue_taskset_t *set) {
    if (!cue_stuck_now(self, set)) return;
    uint32_t index = cue_stacks_peek(set);
    if (set->out_of_patience || !any_executor_idle(self)) {
        despair_of(self, set, index);
        return;
    }
    if (!has_deadline(self, set)) {
        set->stuck_deadline_us = cue_tasks_after(self, timeout_us(self));
        set->stuck_at_launch = self->launches;
        cue_wake_at(self->outbox, set->stuck_deadline_us);
        CUE_DECIDE(self, CUE_FOUND_UNSCHEDULABLE, .set = set->id);
    }
    if (!set->stuck) announce(self, set, index);
}

void cue_stuck_clear(cue_tasks_t *self, cue_taskset_t *set) {
    set->stuck = false;
    if (!set->keep_going) CUE_SEND(self->outbox, CUE_DAG, set_unstuck, set->id, set->stage);
}

void cue_stuck_tick(cue_tasks_t *self, cue_taskset_t *set) {
    /* A task that only waits for its turn on a new or readmitted executor must not fail. */
    if (set->stuck && !self->by_hand && !is_stuck(self, set, set->stuck_index)) {
        cue_stuck_clear(self, set);
        set->stuck_deadline_us = CUE_NEVER;
    }
    if (!has_deadline(self, set)) return;
    if (set->stuck_deadline_us > self->now_us) {
        cue_wake_at(self->outbox, set->stuck_deadline_us);
        return;
    }
    set->stuck_deadline_us = CUE_NEVER;
    set->out_of_patience = true;
    despair_of(self, set, set->stuck_index);
}
