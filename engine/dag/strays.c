/* The caller releases the result blocks of a job, but only if it was offered one, and only once.
 * Those of tasks that end too late, or lose, would stay on their executors for good. */
#include "dag/dag.h"

static void release(cue_dag_t *self, uint64_t job) {
    CUE_SEND(self->outbox, CUE_TASKS, blocks_release, CUE_BLOCK_RESULT, job);
}

void cue_dag_note_result_blocks(cue_dag_t *self, const cue_dag_set_t *set,
                                cue_block_list_t written) {
    CUE_EACH(block, &written) {
        if (block->id.kind != CUE_BLOCK_RESULT || set->held != set->dataset) continue;
        if (set->stage != NULL)
            set->stage->job->has_blocks = true;
        else if (!set->caller_will_release)
            release(self, set->job);
    }
}

void cue_dag_caller_released(cue_dag_t *self, const cue_ev_blocks_release_t *order) {
    CUE_SEND(self->outbox, CUE_TASKS, blocks_release, order->kind, order->owner);
    if (order->kind != CUE_BLOCK_RESULT) return;
    cue_dag_job_t *job = cue_map_get(&self->jobs, order->owner);
    if (job != NULL) job->has_blocks = job->caller_will_release = false;
    CUE_EACH_VALUE(cue_dag_set_t, set, &self->sets)
        if (set->job == order->owner) set->caller_will_release = false;
}

void cue_dag_release_strays(cue_dag_t *self, const cue_dag_job_t *job) {
    if (job->has_blocks && !job->caller_will_release) release(self, job->order.job);
    if (job->stage == NULL) return;
    CUE_EACH_LINKED(cue_dag_set_t, set, &job->stage->sets, link)
        set->caller_will_release = job->caller_will_release;
}
