/* Which attempt's file is a partition's. The right goes to the first that asks, across all the
 * attempts of the stage, and comes free only if that task fails. */
#include "dag/dag.h"

static bool grant(cue_dag_t *self, const cue_ev_commit_claim_t *claim) {
    const cue_dag_set_t *set = cue_map_get(&self->sets, claim->attempt.set);
    cue_dag_job_t *job = set != NULL && set->stage != NULL ? set->stage->job : NULL;
    uint32_t output;
    if (job == NULL || set->is_void || !cue_dag_find_output(job, claim->attempt.partition, &output))
        return false;
    cue_dag_commits_t *commits = &job->commits;
    if (commits->holders == NULL) commits->holders = CUE_NEW_ARRAY(self->heap, uint64_t, job->size);
    if (commits->holders[output] != 0 || cue_map_get(&commits->failed, claim->task) != NULL)
        return false;
    commits->holders[output] = claim->task + 1;
    return true;
}

void cue_dag_commit_claimed(cue_dag_t *self, const cue_ev_commit_claim_t *claim) {
    bool granted = grant(self, claim);
    CUE_SEND(self->outbox, CUE_TASKS, commit_answer, claim->attempt.executor, claim->task, granted);
}

void cue_dag_committer_failed(cue_dag_t *self, cue_dag_job_t *job, uint32_t partition,
                              uint64_t task) {
    cue_dag_commits_t *commits = &job->commits;
    uint32_t output;
    if (job->order.sink != CUE_SINK_FILES || !cue_dag_find_output(job, partition, &output)) return;
    cue_map_put(self->heap, &commits->failed, task, commits);
    if (commits->holders != NULL && commits->holders[output] == task + 1)
        commits->holders[output] = 0;
}

void cue_dag_reset_commits(cue_dag_commits_t *commits) {
    cue_free(commits->holders);
    commits->holders = NULL;
    cue_map_free(&commits->failed);
}
