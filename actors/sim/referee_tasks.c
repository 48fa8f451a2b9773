/* The rules of the task scheduler, judged by what it has heard so far. */
#include "sim/books.h"

#include <inttypes.h>

static void end_task(cue_referee_t *self, cue_books_task_t *task) {
    if (task == NULL || task->ended) return;
    task->ended = true;
    task->set->partitions[task->partition].running--;
    cue_books_executor_t *executor = CUE_BOOKED(self, executor, task->executor);
    executor->booked -= task->booked ? task->set->needs.cpus : 0;
    executor->tasks--;
    executor->idle_since_us = self->now_us;
}

static void touch(cue_books_set_t *set, uint32_t partition) {
    set->untouched -= !set->partitions[partition].touched && set->untouched > 0;
    set->partitions[partition].touched = true;
}

/* From the next step on: what one step sends to different actors is seen in no fixed order. */
static void close_set(const cue_referee_t *self, cue_books_set_t *set) {
    if (set->closed_in_step == 0) set->closed_in_step = self->steps;
}

static void hear_end(cue_referee_t *self, const cue_report_t *report) {
    cue_books_task_t *task = cue_map_get(&self->tasks, report->task);
    if (task != NULL && !task->ended && report->outcome == CUE_RETURNED) {
        CUE_REACHED(self, TASK_RETURNED, 1);
        task->set->unfinished--;
    }
    end_task(self, task);
}

static void hear_loss(cue_referee_t *self, const cue_ev_executor_lost_t *lost) {
    cue_books_executor_t *executor = CUE_BOOKED(self, executor, lost->executor);
    CUE_REACHED(self, EXECUTOR_LOST, 1);
    CUE_RULE(self, executor->struck, "executor %" PRIu32 " was lost with no fault to cause it: %s",
             lost->executor, lost->reason);
    executor->serves = false;
    CUE_EACH_VALUE(cue_books_task_t, task, &self->tasks) {
        if (task->executor != lost->executor || task->ended) continue;
        end_task(self, task);
        /* If it never started it was no attempt, and dag need not hear of it. */
        task->may_be_dropped = true;
        task->set->unfinished--;
    }
}

static void hear_join(cue_referee_t *self, const cue_ev_executor_joined_t *joined) {
    cue_books_executor_t *executor = CUE_BOOKED(self, executor, joined->peer.executor);
    executor->serves = true;
    executor->number = joined->peer.executor;
    executor->cores = joined->cores;
    executor->host = cue_books_host(self, joined->peer.host);
    executor->idle_since_us = self->now_us;
}

static void hear_exclusion(cue_referee_t *self, const cue_ev_exclude_t *exclude) {
    uint64_t until_us = self->now_us + exclude->for_us;
    CUE_REACHED(self, EXECUTOR_EXCLUDED, 1);
    CUE_RULE(self, self->failures + self->coverage.paths[CUE_PATH_FETCH_FAILED] > 0,
             "%s was excluded with no failure to cause it", exclude->host);
    if (exclude->executor != 0)
        CUE_BOOKED(self, executor, exclude->executor)->excluded_until_us = until_us;
    else
        cue_books_host(self, exclude->host)->excluded_until_us = until_us;
}

static void hear_set(cue_referee_t *self, cue_books_set_t *set) {
    set->stage->live_set = set->id;
    set->touched_us = self->now_us;
}

static void hear_partition_done(cue_referee_t *self, const cue_ev_partition_done_t *done) {
    uint64_t live_set = CUE_BOOKED(self, stage, done->stage)->live_set;
    if (live_set != 0) touch(CUE_BOOKED(self, set, live_set), done->partition);
}

void cue_referee_tasks_heard(cue_referee_t *self, const cue_event_t *event) {
    switch (event->type) {
    case CUE_EV_TASK_ENDED: hear_end(self, &event->task_ended.report); break;
    case CUE_EV_EXECUTOR_JOINED: hear_join(self, &event->executor_joined); break;
    case CUE_EV_EXECUTOR_LOST: hear_loss(self, &event->executor_lost); break;
    case CUE_EV_EXCLUDE: hear_exclusion(self, &event->exclude); break;
    case CUE_EV_NO_EXECUTORS: self->out_of_executors = true; break;
    case CUE_EV_SET_SUBMIT: hear_set(self, CUE_BOOKED(self, set, event->set_submit.set)); break;
    case CUE_EV_PARTITION_DONE: hear_partition_done(self, &event->partition_done); break;
    case CUE_EV_STAGE_CANCEL:
        CUE_BOOKED(self, stage, event->stage_cancel.stage)->live_set = 0;
        break;
    case CUE_EV_EXECUTOR_DRAINING:
        CUE_BOOKED(self, executor, event->executor_draining.executor)->draining = true;
        break;
    case CUE_EV_REST: /* What the rest before this one left undone is judged now. */
        cue_referee_check_idleness(self);
        self->rested_us = self->now_us;
        break;
    default: break;
    }
}

static void check_launch(cue_referee_t *self, const cue_ev_launch_t *launch) {
    cue_books_set_t *set = CUE_BOOKED(self, set, launch->set);
    cue_books_executor_t *executor = CUE_BOOKED(self, executor, launch->executor);
    cue_books_partition_t *partition = &set->partitions[launch->partition];
    bool booked = launch->start_within_us == 0;
    self->coverage.tasks++;
    CUE_REACHED(self, TASK_QUEUED, !booked);
    CUE_REACHED(self, TASK_COPIED, partition->running > 0);
    CUE_REACHED(self, TASK_RETRIED, partition->running == 0 && launch->number > 0);

    CUE_RULE(self, cue_books_is_live(self, set),
             "task %" PRIu64 " is of set %" PRIu64 ", which is not its stage's live set",
             launch->task, set->id);
    CUE_RULE(self, executor->serves, "task %" PRIu64 " went to the lost executor %" PRIu32,
             launch->task, launch->executor);
    CUE_RULE(self, !executor->serves || cue_books_excluded_until_us(executor) <= self->now_us,
             "task %" PRIu64 " went to executor %" PRIu32 ", which is excluded", launch->task,
             launch->executor);
    CUE_RULE(self, !booked || executor->booked + set->needs.cpus <= executor->cores,
             "task %" PRIu64 " booked a slot of executor %" PRIu32 " that was taken", launch->task,
             launch->executor);
    CUE_RULE(self, !set->needs.side_effects || (booked && partition->running == 0),
             "task %" PRIu64 " has side effects, but was queued or copied", launch->task);
    CUE_RULE(self, cue_map_get(&self->tasks, launch->task) == NULL,
             "task %" PRIu64 " was launched twice", launch->task);

    *CUE_BOOKED(self, task, launch->task) =
        (cue_books_task_t){launch->task, set, launch->partition, launch->executor, booked};
    executor->booked += booked ? set->needs.cpus : 0;
    partition->running++;
    executor->tasks++;
    set->unfinished++;
    set->touched_us = self->now_us;
    touch(set, launch->partition);
}

static void count_failure(cue_referee_t *self, const cue_books_task_t *task) {
    cue_books_set_t *set = task->set;
    cue_books_host_t *host = CUE_BOOKED(self, executor, task->executor)->host;
    self->failures++;
    cue_map_put(self->heap, &set->failed_hosts, host->id, host);
    if (++set->partitions[task->partition].failures >= set->needs.max_attempts)
        set->has_cause_to_abort = true;
}

static void check_fetch_failure(cue_referee_t *self, const cue_books_task_t *task,
                                const cue_failure_t *failure) {
    CUE_REACHED(self, FETCH_FAILED, 1);
    CUE_RULE(self,
             failure->holder == 0 || CUE_BOOKED(self, executor, failure->holder)->struck ||
                 CUE_BOOKED(self, executor, task->executor)->struck,
             "task %" PRIu64 " could not fetch, with no fault to cause it: %s", task->id,
             failure->message);
    close_set(self, task->set);
}

static void check_finish(cue_referee_t *self, const cue_ev_task_finished_t *end) {
    const cue_report_t *report = &end->report;
    cue_books_task_t *task = cue_map_get(&self->tasks, report->task);
    if (task == NULL || !task->ended || task->finished) {
        cue_referee_object(self, "task %" PRIu64 " finished twice, or before it ended",
                           report->task);
        return;
    }
    cue_books_set_t *set = task->set;
    task->finished = true;
    set->unfinished -= !task->may_be_dropped;
    bool timed_out = set->needs.time_limit_us > 0 && report->run_us >= set->needs.time_limit_us;
    CUE_REACHED(self, TASK_TIMED_OUT, timed_out && report->outcome == CUE_RAISED);
    CUE_REACHED(self, TASK_KILLED, report->outcome == CUE_KILLED);
    CUE_REACHED(self, TASK_LOST, task->may_be_dropped);
    CUE_RULE(self, report->outcome != CUE_RAISED || task->harmed || timed_out,
             "task %" PRIu64 " was held to have failed, with no fault to cause it", task->id);
    CUE_RULE(self, report->outcome != CUE_SUCCEEDED || !set->commits || task->may_commit,
             "task %" PRIu64 " committed without the right to", task->id);
    if (report->outcome == CUE_RAISED || report->outcome == CUE_LOST_BLAMED)
        count_failure(self, task);
    if (report->outcome == CUE_UNRETRYABLE) set->has_cause_to_abort = true;
    if (report->outcome == CUE_FETCH_FAILED) check_fetch_failure(self, task, report->failure.items);
}

/* A set that keeps going says nothing when it is stuck, and an exclusion may end while it waits. */
static void check_abort(cue_referee_t *self, cue_books_set_t *set, const char *message) {
    bool may_have_been_stuck =
        set->was_stuck ||
        (set->keeps_going &&
         self->coverage.paths[CUE_PATH_EXECUTOR_EXCLUDED] + set->failed_hosts.count > 0 &&
         strstr(message, "can run nowhere") != NULL);
    CUE_RULE(self,
             set->has_cause_to_abort || self->out_of_executors || may_have_been_stuck ||
                 cue_books_is_excluded_everywhere(self, set),
             "set %" PRIu64 " gave up with too few failures to cause it: %s", set->id, message);
}

/* A task that can run nowhere is given up by an attempt that is made up, on no executor. */
static void check_finish_or_surrender(cue_referee_t *self, const cue_ev_task_finished_t *end) {
    cue_books_set_t *set = CUE_BOOKED(self, set, end->attempt.set);
    if (end->attempt.executor != 0) check_finish(self, end);
    if (end->given_up[0] == '\0') return;
    check_abort(self, set, end->given_up);
    touch(set, end->attempt.partition);
}

static void check_stuck(cue_referee_t *self, cue_books_set_t *set) {
    CUE_REACHED(self, SET_STUCK, 1);
    CUE_RULE(self, cue_books_is_excluded_everywhere(self, set),
             "set %" PRIu64 " is held to be stuck, but has an executor to run on", set->id);
    set->was_stuck = true;
}

static void check_retirement(cue_referee_t *self, cue_books_set_t *set) {
    CUE_RULE(self, !set->retired && set->unfinished == 0,
             "set %" PRIu64 " retired twice, or with a task still out", set->id);
    set->retired = true;
    close_set(self, set);
}

void cue_referee_tasks_said(cue_referee_t *self, const cue_event_t *event) {
    switch (event->type) {
    case CUE_EV_SET_OPEN:
        CUE_BOOKED(self, set, event->set_open.set)->needs = event->set_open.needs;
        break;
    case CUE_EV_LAUNCH: check_launch(self, &event->launch); break;
    case CUE_EV_TASK_FINISHED: check_finish_or_surrender(self, &event->task_finished); break;
    case CUE_EV_SET_ABORTED:
        check_abort(self, CUE_BOOKED(self, set, event->set_aborted.set),
                    event->set_aborted.message);
        close_set(self, CUE_BOOKED(self, set, event->set_aborted.set));
        break;
    case CUE_EV_SET_STUCK: check_stuck(self, CUE_BOOKED(self, set, event->set_stuck.set)); break;
    case CUE_EV_SET_RETIRED:
        check_retirement(self, CUE_BOOKED(self, set, event->set_retired.set));
        break;
    case CUE_EV_TASK_RESUBMITTED: CUE_REACHED(self, TASK_RESUBMITTED, 1); break;
    case CUE_EV_BLOCK_DROPPED: CUE_REACHED(self, CACHE_EVICTED, 1); break;
    default: break;
    }
}
