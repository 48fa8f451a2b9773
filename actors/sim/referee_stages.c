/* The rules of the stage scheduler, judged by what it has heard so far. */
#include "sim/books.h"

#include <inttypes.h>

static void hear_finish(cue_referee_t *self, const cue_report_t *report) {
    cue_books_task_t *task = CUE_BOOKED(self, task, report->task);
    cue_books_stage_t *stage = task->set->stage;
    self->cause_set = task->set;
    task->succeeded = report->outcome == CUE_SUCCEEDED;
    CUE_REACHED(self, LATE_SUCCESS, task->succeeded && task->set->id != stage->latest_set);
    if (!task->succeeded && cue_map_get(&stage->holders, task->partition) == task) {
        cue_map_remove(&stage->holders, task->partition);
        CUE_REACHED(self, COMMIT_REGRANTED, 1);
    }
    if (report->outcome == CUE_FETCH_FAILED) self->failed_holder = report->failure.items[0].holder;
}

void cue_referee_dag_heard(cue_referee_t *self, const cue_event_t *event) {
    self->cause = event->type;
    self->cause_set = NULL;
    self->failed_holder = 0;
    if (event->type == CUE_EV_TASK_FINISHED && event->task_finished.attempt.executor != 0)
        hear_finish(self, &event->task_finished.report);
    if (event->type == CUE_EV_SET_ABORTED)
        self->cause_set = CUE_BOOKED(self, set, event->set_aborted.set);
    if (event->type == CUE_EV_EXECUTOR_LOST)
        CUE_BOOKED(self, executor, event->executor_lost.executor)->lost = true;
    if (event->type == CUE_EV_RESULT_TAKEN && !event->result_taken.taken) {
        CUE_REACHED(self, RESULT_LOST, 1);
        CUE_RULE(self, self->faults > 0, "a result was lost with no fault to cause it");
        cue_map_remove(&CUE_BOOKED(self, job, event->result_taken.job)->delivered,
                       event->result_taken.partition);
    }
}

/* ---- Sets ---- */

static void check_input(cue_referee_t *self, const cue_plan_t *plan, const cue_map_outputs_t *input,
                        uint32_t map) {
    uint32_t number = input->executors.items[map];
    if (number == 0) {
        CUE_RULE(self, plan->cached.count > 0,
                 "stage %" PRIu64 " began before map %" PRIu32 " of shuffle %" PRIu64 " was done",
                 plan->stage, map, input->shuffle);
        return;
    }
    const cue_books_task_t *task = cue_map_get(&self->tasks, input->tasks.items[map]);
    const cue_books_executor_t *executor = CUE_BOOKED(self, executor, number);
    if (task == NULL || !task->succeeded || task->set->shuffle != input->shuffle ||
        task->partition != map || task->executor != number)
        cue_referee_object(
            self, "stage %" PRIu64 " is to read output that task %" PRIu64 " did not write",
            plan->stage, input->tasks.items[map]);
    else if ((executor->lost && !self->settings->shuffle_service) ||
             task->set->id <= executor->wiped_up_to_set)
        cue_referee_object(self,
                           "stage %" PRIu64 " is to read the output of task %" PRIu64
                           ", which is known to be lost",
                           plan->stage, task->id);
}

static void check_submission(cue_referee_t *self, const cue_ev_set_submit_t *submit) {
    cue_arena_t memory = {.heap = self->heap};
    cue_cursor_t cursor = cue_cursor(submit->plan, &memory);
    cue_plan_t plan;
    if (!cue_unpack_plan(&cursor, &plan)) cue_heap_exhausted(self->heap);
    CUE_EACH(input, &plan.inputs) {
        for (uint32_t map = 0; map < input->executors.count; map++)
            check_input(self, &plan, input, map);
    }
    cue_books_stage_t *stage = CUE_BOOKED(self, stage, submit->stage);
    CUE_REACHED(self, STAGE_RETRIED, stage->latest_set != 0);
    stage->latest_set = submit->set;
    self->met_indeterminate = self->met_indeterminate || plan.indeterminate;
    *CUE_BOOKED(self, set, submit->set) =
        (cue_books_set_t){.id = submit->set,
                          .shuffle = plan.shuffle.count > 0 ? plan.shuffle.items[0].id : 0,
                          .stage = stage,
                          .commits = submit->commits,
                          .keeps_going = submit->keep_going,
                          .has_places = submit->preferences.count > 0,
                          .untouched = submit->count,
                          .partitions = CUE_NEW_ARRAY(self->heap, cue_books_partition_t,
                                                      CUE_LAST(&plan.recipes).partitions)};
    cue_arena_free(&memory);
}

static void check_commit(cue_referee_t *self, const cue_ev_commit_answer_t *answer) {
    CUE_REACHED(self, COMMIT_DENIED, !answer->granted);
    if (!answer->granted) return;
    cue_books_task_t *task = CUE_BOOKED(self, task, answer->task);
    const cue_books_task_t *holder = cue_map_get(&task->set->stage->holders, task->partition);
    CUE_RULE(self, holder == NULL,
             "tasks %" PRIu64 " and %" PRIu64 " may both commit one partition", holder->id,
             task->id);
    cue_map_put(self->heap, &task->set->stage->holders, task->partition, task);
    task->may_commit = true;
}

/* ---- Jobs ---- */

static void check_result(cue_referee_t *self, uint64_t id, uint32_t partition) {
    cue_books_job_t *job = CUE_BOOKED(self, job, id);
    CUE_RULE(self, !job->ended && cue_map_get(&job->delivered, partition) == NULL,
             "partition %" PRIu32 " of job %" PRIu64 " was delivered twice, or after its end",
             partition, id);
    cue_map_put(self->heap, &job->delivered, partition, job);
}

/* The path by which the job may have failed; CUE_PATH_KINDS if there is none. What tasks gives up
 * has been judged where it said so. The faults of a plan are to fail no stage. */
static cue_recovery_path_t explain(const cue_referee_t *self, const cue_books_job_t *job,
                                   const char *message) {
    if (strstr(message, "partitions failed") != NULL) return CUE_PATH_JOB_GAVE_UP;
    if (strstr(message, "cannot rollback") != NULL && self->met_indeterminate && self->hazards > 0)
        return CUE_PATH_JOB_NOT_ROLLED_BACK;
    if (self->cause == CUE_EV_REST && self->coverage.paths[CUE_PATH_SET_STUCK] > 0)
        return CUE_PATH_JOB_ABORTED;
    CUE_EACH(stage, &job->stages) {
        if (self->cause == CUE_EV_SET_ABORTED && self->cause_set->stage == *stage)
            return CUE_PATH_JOB_ABORTED;
        if (strstr(message, "maximum allowable") != NULL && self->hazards > 0 &&
            (*stage)->setbacks >= (uint32_t)self->settings->max_consecutive_attempts)
            return CUE_PATH_JOB_OUT_OF_ATTEMPTS;
    }
    return CUE_PATH_KINDS;
}

static void check_end(cue_referee_t *self, const cue_ev_job_ended_t *end) {
    cue_books_job_t *job = CUE_BOOKED(self, job, end->job);
    CUE_RULE(self, !job->ended, "job %" PRIu64 " ended twice", end->job);
    job->ended = true;
    CUE_REACHED(self, JOB_SUCCEEDED, end->code == 0);
    CUE_REACHED(self, JOB_CANCELLED, end->code == cue_code_to_wire(CUE_ECANCELLED));
}

/* By its notice, which is sure to follow those of its stages. */
static void check_failure(cue_referee_t *self, const cue_ev_notice_t *notice) {
    cue_books_job_t *job = CUE_BOOKED(self, job, notice->job);
    cue_recovery_path_t path = explain(self, job, notice->message);
    job->failed = true;
    if (path == CUE_PATH_KINDS)
        cue_referee_object(self, "the faults do not justify the failure of job %" PRIu64 ": %s",
                           notice->job, notice->message);
    else
        self->coverage.paths[path]++;
}

static void note(cue_referee_t *self, const cue_ev_notice_t *notice) {
    if (notice->kind == CUE_STAGE_PLANNED) {
        cue_books_job_t *job = CUE_BOOKED(self, job, notice->job);
        cue_books_stage_t *stage = CUE_BOOKED(self, stage, notice->stage);
        CUE_PUSH(self->heap, &job->stages, stage);
    }
    if (notice->code == 0 || notice->code == cue_code_to_wire(CUE_ECANCELLED)) return;
    if (notice->kind == CUE_JOB_ENDED) check_failure(self, notice);
    if (notice->kind != CUE_STAGE_ENDED) return;
    cue_books_stage_t *stage = CUE_BOOKED(self, stage, notice->stage);
    stage->setbacks++;
    if (self->failed_holder == 0 || stage != self->cause_set->stage) return;
    cue_books_executor_t *holder = CUE_BOOKED(self, executor, self->failed_holder);
    holder->wiped_up_to_set = CUE_MAX(holder->wiped_up_to_set, self->cause_set->id);
}

void cue_referee_dag_said(cue_referee_t *self, const cue_event_t *event) {
    switch (event->type) {
    case CUE_EV_SET_SUBMIT: check_submission(self, &event->set_submit); break;
    case CUE_EV_COMMIT_ANSWER: check_commit(self, &event->commit_answer); break;
    case CUE_EV_JOB_ENDED: check_end(self, &event->job_ended); break;
    case CUE_EV_NOTICE: note(self, &event->notice); break;
    case CUE_EV_JOB_RESULT:
        check_result(self, event->job_result.job, event->job_result.partition);
        break;
    case CUE_EV_PARTITION_FAILED:
        check_result(self, event->partition_failed.job, event->partition_failed.partition);
        break;
    case CUE_EV_STAGE_CANCEL: /* Its sets are void, and with them their rights. */
        cue_map_free(&CUE_BOOKED(self, stage, event->stage_cancel.stage)->holders);
        break;
    default: break;
    }
}
