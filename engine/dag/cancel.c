/* Which jobs a cancellation hits, and what they are told. */
#include "dag/dag.h"

/* A group whose future jobs are cancelled too. */
typedef struct {
    cue_link_t link;
    char *name, *cause;
} closed_group_t;

static const char GROUP_KEY[] = "spark.jobGroup.id";
static const char SHUTDOWN_CAUSE[] = " because the engine was shut down";

static bool has_tag(const char *tags, const char *tag) {
    size_t length = strlen(tag);
    while (tags != NULL && length > 0) {
        size_t next = strcspn(tags, ",");
        if (next == length && memcmp(tags, tag, length) == 0) return true;
        tags = tags[next] == ',' ? tags + next + 1 : NULL;
    }
    return false;
}

static bool hits(const cue_ev_cancel_t *cancel, const cue_dag_job_t *job) {
    const char *group = cue_property_value(job->order.properties, GROUP_KEY);
    switch (cancel->scope) {
    case CUE_CANCEL_JOB: return job->order.job == cancel->id;
    case CUE_CANCEL_STAGE:
        CUE_EACH(use, &job->uses)
            if (use->stage->id == cancel->id) return true;
        return false;
    case CUE_CANCEL_GROUP:
    case CUE_CANCEL_GROUP_AND_FUTURE: return group != NULL && strcmp(group, cancel->name) == 0;
    case CUE_CANCEL_TAG:
        return has_tag(cue_property_value(job->order.properties, "spark.job.tags"), cancel->name);
    case CUE_CANCEL_SHUTDOWN:
    case CUE_CANCEL_ALL: break;
    }
    return true;
}

static char *describe_scope(cue_heap_t *heap, const cue_ev_cancel_t *cancel) {
    switch (cancel->scope) {
    case CUE_CANCEL_STAGE:
        return cue_format(heap, " because Stage %" PRIu64 " was cancelled", cancel->id);
    case CUE_CANCEL_GROUP:
    case CUE_CANCEL_GROUP_AND_FUTURE:
        return cue_format(heap, " as part of cancelled job group %s", cancel->name);
    case CUE_CANCEL_TAG: return cue_format(heap, " as part of cancelled job tags %s", cancel->name);
    case CUE_CANCEL_SHUTDOWN: return cue_copy_text(heap, SHUTDOWN_CAUSE);
    case CUE_CANCEL_ALL: return cue_copy_text(heap, " as part of cancellation of all jobs");
    case CUE_CANCEL_JOB: break;
    }
    return cue_copy_text(heap, "");
}

/* What follows "Job N cancelled". */
static char *describe(cue_heap_t *heap, const cue_ev_cancel_t *cancel) {
    char *scope = describe_scope(heap, cancel);
    if (cancel->reason == NULL || cancel->reason[0] == '\0') return scope;
    char *cause = cue_format(heap, "%s: %s", scope, cancel->reason);
    cue_free(scope);
    return cause;
}

static char *message_for(cue_dag_t *self, uint64_t job, const char *cause) {
    return cue_format(self->heap, "Job %" PRIu64 " cancelled%s", job, cause);
}

static void reopen_group(cue_dag_t *self, closed_group_t *group) {
    cue_map_remove_named(&self->closed_groups, group->name);
    cue_chain_remove(&self->closed_group_order, &group->link);
    cue_free(group->name);
    cue_free(group->cause);
    cue_free(group);
}

static void close_group(cue_dag_t *self, const char *name, const char *cause) {
    closed_group_t *group = cue_map_get_named(&self->closed_groups, name);
    if (group != NULL) reopen_group(self, group);
    group = CUE_NEW(self->heap, closed_group_t);
    group->name = cue_copy_text(self->heap, name);
    group->cause = cue_copy_text(self->heap, cause);
    cue_map_put_named(self->heap, &self->closed_groups, group->name, group);
    cue_chain_append(&self->closed_group_order, &group->link);
    if (self->closed_groups.count > (size_t)self->settings->cancelled_groups_tracked)
        reopen_group(self, CUE_OWNER(self->closed_group_order.first, closed_group_t, link));
}

static void cancel_job(cue_dag_t *self, cue_dag_job_t *job, const char *cause) {
    char *message = message_for(self, job->order.job, cause);
    cue_dag_end_job(self, job, CUE_ECANCELLED, message);
    cue_free(message);
}

void cue_dag_cancel(cue_dag_t *self, const cue_ev_cancel_t *cancel) {
    char *cause = describe(self->heap, cancel);
    if (cancel->scope == CUE_CANCEL_GROUP_AND_FUTURE) close_group(self, cancel->name, cause);
    if (cancel->scope == CUE_CANCEL_SHUTDOWN) self->shut_down = true;
    if (cancel->scope == CUE_CANCEL_JOB) { /* The common case needs no search. */
        cue_dag_job_t *job = cue_map_get(&self->jobs, cancel->id);
        if (job != NULL) cancel_job(self, job, cause);
    } else {
        CUE_EACH_LINKED(cue_dag_job_t, job, &self->job_order, link)
            if (hits(cancel, job)) cancel_job(self, job, cause);
    }
    cue_free(cause);
}

bool cue_dag_turn_away(cue_dag_t *self, const cue_ev_job_submit_t *order) {
    const char *name = cue_property_value(order->properties, GROUP_KEY);
    const closed_group_t *group =
        name != NULL ? cue_map_get_named(&self->closed_groups, name) : NULL;
    if (group == NULL && !self->shut_down) return false;
    char *message = message_for(self, order->job, group != NULL ? group->cause : SHUTDOWN_CAUSE);
    CUE_SEND(self->outbox, CUE_CALLER, job_ended, order->job, cue_code_to_wire(CUE_ECANCELLED),
             message);
    cue_free(message);
    return true;
}
