/* What a job is waiting for. We say which stage holds it up; if that is running, tasks says why
 * its tasks are not done. */
#include "dag/dag.h"

static bool is_busy(const cue_dag_stage_t *stage) {
    return stage->state != CUE_STAGE_IDLE || stage->paused;
}

/* The stage itself, or the ancestor that it waits for in the end; the lowest id at each fork. */
static const cue_dag_stage_t *find_blocker(const cue_dag_stage_t *stage) {
    for (size_t i = 0; stage->state == CUE_STAGE_WAITING && i < stage->parents.count;) {
        const cue_dag_stage_t *parent = stage->parents.items[i++].parent;
        if (!is_busy(parent)) continue;
        stage = parent;
        i = 0;
    }
    return stage;
}

static void answer(cue_dag_t *self, uint64_t request, const char *start, const char *cause) {
    char *sentence = cue_format(self->heap, "%s%s", start != NULL ? start : "", cause);
    CUE_SEND(self->outbox, CUE_CALLER, why_answer, request, sentence);
    cue_free(sentence);
}

void cue_dag_why_asked(cue_dag_t *self, const cue_ev_why_ask_t *question) {
    const cue_dag_job_t *job = cue_map_get(&self->jobs, question->job);
    if (job == NULL) {
        answer(self, question->request, NULL, "the job has ended");
        return;
    }
    const cue_dag_stage_t *blocker = find_blocker(job->stage);
    char *start =
        blocker == job->stage
            ? NULL
            : cue_format(self->heap, "it waits for parent stage %" PRIu64 " (%s): ", blocker->id,
                         cue_dag_stage_name(blocker));
    if (blocker->set != NULL && blocker->pending_count > 0) {
        CUE_SEND(self->outbox, CUE_TASKS, why_ask, question->request, question->job,
                 blocker->set->id);
        cue_free(cue_map_remove(&self->questions, question->request));
        if (start != NULL) cue_map_put(self->heap, &self->questions, question->request, start);
        return;
    }
    answer(self, question->request, start,
           blocker->paused ? "shuffle output was lost, and is about to be computed again"
                           : "its tasks have finished, and the driver is fetching their results");
    cue_free(start);
}

void cue_dag_why_answered(cue_dag_t *self, const cue_ev_why_answer_t *reply) {
    char *start = cue_map_remove(&self->questions, reply->request);
    answer(self, reply->request, start, reply->sentence);
    cue_free(start);
}
