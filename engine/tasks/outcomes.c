/* What follows when an attempt ends, or its executor is lost. */
#include "tasks/tasks.h"

#include <stdlib.h>

static bool loses_output_with_executor(const cue_tasks_t *self, const cue_taskset_t *set) {
    return set->is_map && !set->zombie && !self->settings->shuffle_service;
}

static void finish(cue_tasks_t *self, const cue_flight_t *flight, const cue_report_t *report,
                   const char *given_up) {
    CUE_SEND(self->outbox, CUE_DAG, task_finished, cue_flight_attempt(flight), *report, given_up);
    if (loses_output_with_executor(self, flight->set) && !flight->loser)
        CUE_PUSH(self->heap, &flight->visit->ended, (cue_trace_t){flight->task, flight->index});
}

static void end_race(cue_tasks_t *self, cue_taskset_t *set, uint32_t index) {
    for (cue_flight_t *other = set->tasks[index].flights; other != NULL; other = other->sibling) {
        other->loser = true;
        cue_flight_kill(self, other, CUE_KILLED_AS_LOSER);
    }
    cue_taskset_complete(self, set, index);
}

void cue_outcome_give_up(cue_tasks_t *self, cue_taskset_t *set, uint32_t index) {
    set->gave_up = set->tasks[index].given_up = true;
    end_race(self, set, index);
}

static void succeed(cue_tasks_t *self, const cue_flight_t *flight, const cue_report_t *report) {
    cue_taskset_t *set = flight->set;
    finish(self, flight, report, NULL);
    if (set->pace != NULL) cue_lookahead_measure(self, set->pace, report->run_us);
    if (self->settings->speculation) cue_survey_note_success(self, flight, report);
    end_race(self, set, flight->index);
}

static void drop_copy(cue_tasks_t *self, cue_taskset_t *set, uint32_t index) {
    cue_task_state_t *task = &set->tasks[index];
    if (task->copies > 0) task->copies--;
    cue_taskset_recount(self, set, task);
    if (!task->done && !task->resting) cue_stacks_push(self, set, &set->main, index);
}

static cue_failure_t failure_in(const cue_report_t *report) {
    cue_failure_t failure =
        report->failure.count > 0 ? report->failure.items[0] : (cue_failure_t){0};
    if (failure.code == 0) failure.code = cue_code_to_wire(CUE_EFAILED);
    if (failure.message == NULL || failure.message[0] == '\0')
        failure.message = "no cause was given";
    return failure;
}

static char *explain_failure(cue_tasks_t *self, const cue_flight_t *flight,
                             const cue_report_t *report) {
    uint32_t failures = flight->set->tasks[flight->index].failures;
    char times[48] = "";
    if (report->outcome != CUE_UNRETRYABLE && failures > 1)
        snprintf(times, sizeof times, " %" PRIu32 " times, the last", failures);
    char *task = cue_taskset_name_task(self, flight->set, flight->index);
    char *message = cue_format(self->heap, "%s failed%s on executor %" PRIu32 " (%s): %s", task,
                               times, flight->executor->number, flight->executor->host->name,
                               failure_in(report).message);
    cue_free(task);
    return message;
}

static void fail_for_good(cue_tasks_t *self, const cue_flight_t *flight,
                          const cue_report_t *report) {
    cue_taskset_t *set = flight->set;
    char *message = explain_failure(self, flight, report);
    bool gives_up = set->keep_going && !set->tasks[flight->index].done;
    finish(self, flight, report, gives_up ? message : NULL);
    if (gives_up)
        cue_outcome_give_up(self, set, flight->index);
    else if (!set->keep_going)
        cue_taskset_abort(self, set,
                          report->outcome == CUE_UNRETRYABLE ? CUE_ABORTED_AS_UNRETRYABLE
                                                             : CUE_ABORTED_FOR_FAILURES,
                          cue_code_from_wire(failure_in(report).code), message,
                          failure_in(report).attachment);
    cue_free(message);
}

static void start_rest(cue_tasks_t *self, cue_taskset_t *set, uint32_t index) {
    cue_rest_t rest = {cue_tasks_after(self, set->needs.retry_delay_us), index};
    set->tasks[index].resting = true;
    CUE_PUSH(self->heap, &set->rests, rest);
    cue_wake_at(self->outbox, rest.until_us);
}

/* Returns whether that was the task's last attempt. */
static bool count_failure(cue_tasks_t *self, const cue_flight_t *flight,
                          const cue_report_t *report) {
    cue_taskset_t *set = flight->set;
    cue_task_state_t *task = &set->tasks[flight->index];
    cue_exclusion_record(self, flight, failure_in(report).message);
    uint32_t spared = failure_in(report).crashed ? (uint32_t)self->settings->crash_retries : 0;
    if (++task->failures >= CUE_MAX(set->needs.max_attempts, spared + 1)) return true;
    if (set->needs.retry_delay_us > 0 && !task->done && !task->resting)
        start_rest(self, set, flight->index);
    return false;
}

static void fail(cue_tasks_t *self, const cue_flight_t *flight, const cue_report_t *report) {
    cue_taskset_t *set = flight->set;
    cue_outcome_t outcome = report->outcome;
    bool counts = (outcome == CUE_RAISED || outcome == CUE_LOST_BLAMED) && !set->zombie;
    if (outcome == CUE_UNRETRYABLE || (counts && count_failure(self, flight, report)))
        fail_for_good(self, flight, report);
    else
        finish(self, flight, report, NULL);
    if (outcome == CUE_FETCH_FAILED) {
        cue_taskset_complete(self, set, flight->index);
        cue_taskset_stop(self, set);
        cue_exclusion_blame_source(self, failure_in(report).holder);
    }
    drop_copy(self, set, flight->index);
}

static void take_back(cue_tasks_t *self, const cue_flight_t *flight) {
    cue_task_state_t *task = &flight->set->tasks[flight->index];
    if (task->attempts == flight->number + 1) task->attempts--;
    drop_copy(self, flight->set, flight->index);
}

void cue_outcome_report(cue_tasks_t *self, cue_flight_t *flight, const cue_report_t *report) {
    cue_taskset_t *set = flight->set;
    cue_report_t amended;
    if (report->outcome == CUE_SUCCEEDED && flight->loser && set->tasks[flight->index].done) {
        CUE_DECIDE(self, CUE_DISCARDED, .set = set->id, .subject = flight->task);
        amended = *report;
        amended.outcome = CUE_KILLED;
        amended.result = CUE_EMPTY;
        report = &amended;
    } else if (report->outcome == CUE_FETCH_FAILED && report->failure.count == 0) {
        amended = *report; /* It names no block, so no stage could be run again for it. */
        amended.outcome = CUE_RAISED;
        report = &amended;
    }
    cue_flight_land(self, flight, report);
    if (report->outcome == CUE_SUCCEEDED)
        succeed(self, flight, report);
    else if (report->outcome == CUE_RETURNED)
        take_back(self, flight);
    else
        fail(self, flight, report);
    cue_taskset_settle(self, set);
}

void cue_outcome_tick(cue_tasks_t *self, cue_taskset_t *set) {
    for (; set->rests_over < set->rests.count; set->rests_over++) {
        cue_rest_t rest = set->rests.items[set->rests_over];
        if (rest.until_us > self->now_us) {
            cue_wake_at(self->outbox, rest.until_us);
            return;
        }
        cue_task_state_t *task = &set->tasks[rest.index];
        task->resting = false;
        cue_taskset_recount(self, set, task);
        if (!task->done) cue_stacks_push(self, set, &set->main, rest.index);
    }
    set->rests.count = set->rests_over = 0;
}

static int by_launch(const void *a, const void *b) {
    uint64_t first = ((const cue_trace_t *)a)->task, second = ((const cue_trace_t *)b)->task;
    return CUE_ORDER(first, second);
}

/* As in Spark, this takes in a task that only failed there, and succeeded elsewhere. */
static void resubmit_finished(cue_tasks_t *self, cue_taskset_t *set, cue_visit_t *visit) {
    if (!loses_output_with_executor(self, set) || visit->ended.count == 0) return;
    qsort(visit->ended.items, visit->ended.count, sizeof *visit->ended.items, by_launch);
    CUE_EACH(trace, &visit->ended) {
        cue_task_state_t *task = &set->tasks[trace->index];
        if (!task->done || task->given_up) continue;
        task->done = false;
        set->done--;
        CUE_SEND(self->outbox, CUE_DAG, task_resubmitted, set->id, set->stage,
                 cue_taskset_partition(set, trace->index));
        /* The copy that is counted is a running one, which must stay alone. */
        if (set->needs.side_effects && task->flights != NULL) continue;
        drop_copy(self, set, trace->index);
    }
}

static void lose_flights(cue_tasks_t *self, const cue_taskset_t *set, cue_executor_view_t *executor,
                         bool blames_app, const char *message) {
    cue_failure_t failure = {.code = cue_code_to_wire(CUE_EFAILED), .message = message};
    CUE_EACH_LINKED(cue_flight_t, flight, &executor->flights, executor_link) {
        if (flight->set != set) continue;
        cue_task_state_t *task = &set->tasks[flight->index];
        if (!flight->started && !task->ready) task->suspect = true;
        cue_report_t report = {.task = flight->task,
                               .outcome =
                                   blames_app && flight->started ? CUE_LOST_BLAMED : CUE_LOST,
                               .run_us = flight->in_slot ? self->now_us - flight->since_us : 0,
                               .failure = {&failure, 1}};
        cue_outcome_report(self, flight, &report);
    }
}

void cue_outcome_executor_lost(cue_tasks_t *self, cue_executor_view_t *executor,
                               const cue_ev_executor_lost_t *lost) {
    char *message = cue_format(self->heap, "the executor was lost: %s", lost->reason);
    CUE_EACH(pool, &self->pools) {
        CUE_EACH_LINKED(cue_taskset_t, set, &(*pool)->sets, pool_link) {
            cue_visit_t *visit = cue_map_get(&set->visits, executor->number);
            if (visit != NULL) {
                resubmit_finished(self, set, visit);
                lose_flights(self, set, executor, lost->blames_app, message);
            }
            cue_levels_recompute(self, set);
        }
    }
    cue_free(message);
}
