/* When a stage runs, which partitions an attempt takes, and when it is over. */
#include "dag/dag.h"

void cue_dag_submit(cue_dag_t *self, cue_dag_stage_t *stage) {
    if (stage->state == CUE_STAGE_WAITING) stage->state = CUE_STAGE_IDLE;
    CUE_PUSH(self->heap, &self->to_submit, stage->id);
}

void cue_dag_wake_children(cue_dag_t *self, const cue_dag_stage_t *stage) {
    for (cue_link_t *link = stage->children.last; link != NULL; link = link->previous) {
        cue_dag_stage_t *child = CUE_OWNER(link, cue_dag_edge_t, link)->child;
        if (child->state == CUE_STAGE_WAITING) cue_dag_submit(self, child);
    }
}

/* Submits the parents that lack output, unless a cache stands in for it. Says if there are any. */
static bool submit_missing_parents(cue_dag_t *self, const cue_dag_stage_t *stage) {
    if (stage->parents.count == 0) return false;
    cue_dag_walk(self, stage->dataset, CUE_WALK_UNCACHED);
    CUE_EACH(dataset, &self->walked)
        if (cue_dag_is_shuffle(*dataset)) (*dataset)->outputs.stage->mark = self->mark;
    bool any = false;
    for (size_t i = stage->parents.count; i-- > 0;) {
        cue_dag_stage_t *parent = stage->parents.items[i].parent;
        if (parent->mark != self->mark) continue;
        if (cue_dag_is_available(parent)) {
            /* As in Spark, being skipped uses up attempt 0. */
            parent->next_attempt = CUE_MAX(parent->next_attempt, 1);
            continue;
        }
        any = true;
        if (parent->state == CUE_STAGE_IDLE) cue_dag_submit(self, parent);
    }
    return any;
}

static bool is_missing(const cue_dag_stage_t *stage, uint32_t output) {
    return stage->job != NULL ? stage->job->results[output] == CUE_RESULT_MISSING
                              : stage->shuffle->outputs.executors[output] == 0;
}

static cue_u32_list_t take_missing_partitions(cue_dag_t *self, cue_dag_stage_t *stage) {
    if (stage->pending == NULL) stage->pending = CUE_NEW_ARRAY(self->heap, bool, stage->size);
    if (stage->shuffle != NULL) cue_dag_open_outputs(self, stage->shuffle);
    const cue_ev_job_submit_t *order = stage->job != NULL ? &stage->job->order : NULL;
    uint32_t *partitions = CUE_ARENA_ARRAY(&self->scratch, uint32_t, stage->size);
    uint32_t count = 0;
    for (uint32_t output = 0; output < stage->size; output++) {
        stage->pending[output] = is_missing(stage, output);
        if (stage->pending[output])
            partitions[count++] =
                order != NULL && order->only_listed ? order->partitions.items[output] : output;
    }
    stage->pending_count = stage->attempt_size = count;
    return (cue_u32_list_t){partitions, count};
}

static void launch(cue_dag_t *self, cue_dag_stage_t *stage) {
    cue_u32_list_t partitions = take_missing_partitions(self, stage);
    stage->state = CUE_STAGE_RUNNING;
    stage->next_attempt++;
    stage->latest_failed = false;
    stage->started_us = self->now_us;
    cue_dag_notify_stage(self, stage, CUE_STAGE_STARTED, CUE_OK, NULL);
    if (partitions.count > 0)
        cue_dag_send_set(self, stage, partitions);
    else
        cue_dag_settle(self, stage);
    cue_arena_reset(&self->scratch);
}

/* False if the stage has to wait, or is gone. */
static bool prepare(cue_dag_t *self, cue_dag_stage_t *stage) {
    int most =
        CUE_MAX(self->settings->max_stage_attempts, self->settings->max_consecutive_attempts);
    if (stage->next_attempt >= (uint32_t)most + self->spare_attempts) {
        cue_dag_abort(self, stage, CUE_EFAILED,
                      "stage %" PRIu64 " (%s) has used all %d attempts of spark.stage.maxAttempts",
                      stage->id, cue_dag_stage_name(stage), most);
        return false;
    }
    if (submit_missing_parents(self, stage)) {
        stage->state = CUE_STAGE_WAITING;
        return false;
    }
    if (stage->shuffle == NULL || !stage->shuffle->outputs.indeterminate) return true;
    uint64_t id = stage->id;
    cue_dag_roll_back(self, stage);
    return cue_map_get(&self->stages, id) != NULL;
}

void cue_dag_run_submissions(cue_dag_t *self) {
    while (self->to_submit.count > 0) {
        cue_dag_stage_t *stage = cue_map_get(&self->stages, CUE_POP(&self->to_submit));
        if (stage == NULL || stage->state != CUE_STAGE_IDLE || stage->paused) continue;
        /* Late successes may have left it nothing to compute, and so no need of its parents. */
        bool complete = stage->job != NULL ? stage->job->missing == 0 : cue_dag_is_available(stage);
        if (complete || prepare(self, stage)) launch(self, stage);
    }
}

void cue_dag_end_attempt(cue_dag_t *self, cue_dag_stage_t *stage, cue_code_t code,
                         const char *message) {
    if (stage->state != CUE_STAGE_RUNNING) return;
    stage->state = CUE_STAGE_IDLE;
    stage->set = NULL;
    if (code == CUE_OK) stage->failed_attempts = 0;
    cue_dag_notify_stage(self, stage, CUE_STAGE_ENDED, code, message);
}

void cue_dag_settle(cue_dag_t *self, cue_dag_stage_t *stage) {
    if (stage->state != CUE_STAGE_RUNNING || (stage->pending_count > 0 && stage->set != NULL))
        return;
    if (stage->job != NULL) { /* It ends well only with its job. */
        const char *loss = stage->job->last_loss;
        if (stage->job->missing > 0 &&
            cue_dag_fail_attempt(self, stage, loss != NULL ? loss : CUE_RESULT_LOST))
            cue_dag_submit(self, stage);
        return;
    }
    cue_dag_end_attempt(self, stage, CUE_OK, NULL);
    self->epoch++;
    if (cue_dag_is_available(stage))
        cue_dag_wake_children(self, stage);
    else
        cue_dag_submit(self, stage);
}

void cue_dag_output_reported(cue_dag_t *self, const cue_dag_set_t *set, uint32_t output,
                             uint32_t partition) {
    cue_dag_stage_t *stage = set->stage;
    if (stage->state != CUE_STAGE_RUNNING || !stage->pending[output]) return;
    if (set != stage->set) CUE_SEND(self->outbox, CUE_TASKS, partition_done, stage->id, partition);
    stage->pending[output] = false;
    if (--stage->pending_count == 0) cue_dag_settle(self, stage);
}

void cue_dag_task_resubmitted(cue_dag_t *self, const cue_ev_task_resubmitted_t *again) {
    const cue_dag_set_t *set = cue_map_get(&self->sets, again->set);
    cue_dag_stage_t *stage = set != NULL ? set->stage : NULL;
    if (stage == NULL || stage->set != set || stage->shuffle == NULL) return;
    if (again->partition >= stage->size || stage->pending[again->partition]) return;
    stage->pending[again->partition] = true;
    stage->pending_count++;
}
