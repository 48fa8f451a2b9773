/* What history is told of jobs and stages. */
#include "dag/dag.h"
#include "history/notify.h"

static cue_ev_notice_t about_job(const cue_dag_t *self, const cue_dag_job_t *job,
                                 cue_notice_kind_t kind) {
    const char *description = cue_property_value(job->order.properties, "spark.job.description");
    return (cue_ev_notice_t){.kind = kind,
                             .time_us = self->now_us,
                             .name = description != NULL ? description
                                                         : cue_dag_dataset_name(job->dataset),
                             .pool = cue_dag_pool(job),
                             .job = job->order.job,
                             .count = job->size};
}

static cue_ev_notice_t about_stage(cue_dag_t *self, const cue_dag_job_t *job,
                                   const cue_dag_stage_t *stage, cue_notice_kind_t kind) {
    cue_ev_notice_t notice = about_job(self, job, kind);
    notice.stage = stage->id;
    notice.name = cue_dag_stage_name(stage);
    notice.count = stage->size;
    notice.dataset = (stage->shuffle != NULL ? stage->shuffle : stage->dataset)->recipe.id;
    uint64_t *parents = CUE_ARENA_ARRAY(&self->scratch, uint64_t, stage->parents.count);
    for (size_t i = 0; i < stage->parents.count; i++)
        parents[i] = stage->parents.items[i].parent->id;
    notice.parents = (cue_u64_list_t){parents, stage->parents.count};
    return notice;
}

static void tell(cue_dag_t *self, cue_ev_notice_t notice) {
    cue_forward(self->outbox, CUE_HISTORY, &(cue_event_t){.type = CUE_EV_NOTICE, .notice = notice});
}

void cue_dag_notify_job_started(cue_dag_t *self, const cue_dag_job_t *job) {
    if (!cue_is_heard(self->settings, CUE_JOB_STARTED)) return;
    uint64_t *stages = CUE_ARENA_ARRAY(&self->scratch, uint64_t, job->uses.count);
    for (size_t i = 0; i < job->uses.count; i++) stages[i] = job->uses.items[i].stage->id;
    cue_ev_notice_t notice = about_job(self, job, CUE_JOB_STARTED);
    notice.parents = (cue_u64_list_t){stages, job->uses.count};
    notice.properties = job->order.properties;
    tell(self, notice);
    CUE_EACH(use, &job->uses) tell(self, about_stage(self, job, use->stage, CUE_STAGE_PLANNED));
}

void cue_dag_notify_job_ended(cue_dag_t *self, const cue_dag_job_t *job, cue_code_t code,
                              const char *message) {
    if (!cue_is_heard(self->settings, CUE_JOB_ENDED)) return;
    cue_ev_notice_t notice = about_job(self, job, CUE_JOB_ENDED);
    notice.duration_us = self->now_us - job->started_us;
    notice.code = cue_code_to_wire(code);
    notice.message = message;
    tell(self, notice);
}

void cue_dag_notify_stage(cue_dag_t *self, const cue_dag_stage_t *stage, cue_notice_kind_t kind,
                          cue_code_t code, const char *message) {
    if (!cue_is_heard(self->settings, kind)) return;
    cue_ev_notice_t notice = about_stage(self, cue_dag_oldest_job(stage), stage, kind);
    notice.stage_attempt = stage->next_attempt - 1;
    notice.count = stage->attempt_size;
    notice.duration_us = self->now_us - stage->started_us;
    notice.code = cue_code_to_wire(code);
    notice.message = message;
    tell(self, notice);
}
