/* The stage scheduler: cuts jobs into stages, runs each once its input is there, and runs again
 * what is lost. docs/stages.md gives the rules.
 *
 * A stage:   IDLE -> WAITING -> IDLE     some parent lacks output; a parent has finished
 *            IDLE -> RUNNING -> IDLE     an attempt, with one task set
 * Apart from that, a fetch failure pauses it: it is not submitted until the next resubmission.
 *
 * 1. A stage lives while a job uses it, and a job uses all the ancestors of its stages. A shuffle
 *    has at most one live stage.
 * 2. Between steps, a job's last stage is waiting, running or paused, and so is a parent of each
 *    waiting stage. So no job hangs while tasks answers.
 * 3. A set is remembered until it retires, and keeps its datasets: their blocks are released only
 *    when no task can write more.
 * 4. Every executor that the output and cache tables name is known.
 * 5. The caller gets each result, and each partition's accumulator updates, once.
 * 6. No job mixes two runs of an indeterminate stage. */
#include "dag/dag.h"

static void *create(cue_heap_t *heap, const cue_settings_t *settings) {
    cue_dag_t *self = CUE_NEW(heap, cue_dag_t);
    *self = (cue_dag_t){
        .heap = heap, .settings = settings, .next_set = 1, .epoch = 1, .scratch.heap = heap};
    return self;
}

static void task_finished(cue_dag_t *self, const cue_ev_task_finished_t *end) {
    cue_dag_set_t *set = cue_map_get(&self->sets, end->attempt.set);
    if (set == NULL) return;
    /* However it ended, later tasks may read what it cached, and will not add to accumulators. */
    CUE_EACH(traffic, &end->report.traffic) {
        cue_dag_note_caching(self, set, end->attempt.executor, traffic);
        cue_dag_accumulate(self, traffic->updates);
        cue_dag_note_result_blocks(self, set, traffic->written);
    }
    if (set->stage == NULL || set->is_void) return;

    cue_dag_job_t *job = set->stage->job;
    if (end->report.outcome == CUE_SUCCEEDED) {
        (job != NULL ? cue_dag_result_succeeded : cue_dag_map_succeeded)(self, set, end);
        return;
    }
    if (job != NULL) cue_dag_committer_failed(self, job, end->attempt.partition, end->report.task);
    if (end->report.outcome == CUE_FETCH_FAILED)
        cue_dag_fetch_failed(self, set, &end->report);
    else if (job != NULL && end->given_up != NULL && end->given_up[0] != '\0')
        cue_dag_result_given_up(self, set, end);
}

static void dispatch(cue_dag_t *self, const cue_event_t *event) {
    switch (event->type) {
    case CUE_EV_DATASET_DEFINE: cue_dag_define(self, &event->dataset_define); break;
    case CUE_EV_DATASET_RELEASE: cue_dag_release(self, event->dataset_release.dataset); break;
    case CUE_EV_JOB_SUBMIT: cue_dag_start_job(self, &event->job_submit); break;
    case CUE_EV_CANCEL: cue_dag_cancel(self, &event->cancel); break;
    case CUE_EV_RESULT_TAKEN: cue_dag_result_taken(self, &event->result_taken); break;
    case CUE_EV_WHY_ASK: cue_dag_why_asked(self, &event->why_ask); break;
    case CUE_EV_BLOCKS_RELEASE: cue_dag_caller_released(self, &event->blocks_release); break;

    case CUE_EV_TASK_FINISHED: task_finished(self, &event->task_finished); break;
    case CUE_EV_TASK_RESUBMITTED: cue_dag_task_resubmitted(self, &event->task_resubmitted); break;
    case CUE_EV_COMMIT_CLAIM: cue_dag_commit_claimed(self, &event->commit_claim); break;
    case CUE_EV_SET_STUCK: cue_dag_set_stuck(self, &event->set_stuck); break;
    case CUE_EV_SET_UNSTUCK: cue_dag_set_unstuck(self, event->set_unstuck.set); break;
    case CUE_EV_SET_ABORTED: cue_dag_set_aborted(self, &event->set_aborted); break;
    case CUE_EV_SET_RETIRED: cue_dag_set_retired(self, event->set_retired.set); break;
    case CUE_EV_EXECUTOR_JOINED: cue_dag_executor_joined(self, &event->executor_joined); break;
    case CUE_EV_EXECUTOR_LOST: cue_dag_executor_lost(self, event->executor_lost.executor); break;
    case CUE_EV_BLOCK_DROPPED: cue_dag_block_dropped(self, &event->block_dropped); break;
    case CUE_EV_SPARE_ATTEMPT:
        self->spare_attempts++;
        cue_dag_executor_failed_fetch(self, event->spare_attempt.executor, self->epoch);
        break;
    case CUE_EV_WHY_ANSWER: cue_dag_why_answered(self, &event->why_answer); break;

    case CUE_EV_TICK:
        cue_dag_check_stuck_sets(self);
        cue_dag_resubmit_if_due(self);
        break;
    case CUE_EV_REST: cue_dag_kill_stragglers(self); break;
    default: break;
    }
}

static void step(void *state, const cue_event_t *event, uint64_t now_us, cue_outbox_t *outbox) {
    cue_dag_t *self = state;
    self->now_us = now_us;
    self->outbox = outbox;
    dispatch(self, event);
    if (self->to_submit.count > 0) cue_dag_run_submissions(self);
    if (self->scratch.used > 0) cue_arena_reset(&self->scratch);
}

static const char *leftover(const void *state) {
    const cue_dag_t *self = state;
    if (self->jobs.count > 0) return "a job";
    if (self->stages.count > 0 || self->paused.count > 0) return "a stage";
    if (self->sets.count > 0 || self->stuck.count > 0 || self->void_sets > 0) return "a task set";
    if (self->caches_suspended) return "a suspended cache";
    return self->questions.count > 0 ? "a question to tasks" : NULL;
}

const cue_machine_class_t cue_dag_class = {"dag", create, step, leftover};
