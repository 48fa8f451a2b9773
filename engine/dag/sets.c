/* The task sets that tasks has yet to retire. */
#include "dag/dag.h"
#include "history/notify.h"

#include <stdlib.h>

enum { LARGE_PLAN_KIB = 1000 };

static int by_id(const void *a, const void *b) {
    uint64_t first = (*(cue_dag_dataset_t *const *)a)->recipe.id;
    uint64_t second = (*(cue_dag_dataset_t *const *)b)->recipe.id;
    return CUE_ORDER(first, second);
}

static cue_dag_set_t *add(cue_dag_t *self, cue_dag_stage_t *stage) {
    cue_dag_set_t *set = CUE_NEW(self->heap, cue_dag_set_t);
    *set = (cue_dag_set_t){.id = self->next_set++,
                           .stage_id = stage->id,
                           .epoch = self->epoch,
                           .attempt = stage->next_attempt - 1,
                           .stage = stage,
                           .job = cue_dag_oldest_job(stage)->order.job,
                           .dataset = stage->dataset,
                           .held = stage->shuffle != NULL ? stage->shuffle : stage->dataset};
    set->held->holds++;
    cue_chain_append(&stage->sets, &set->link);
    cue_map_put(self->heap, &self->sets, set->id, set);
    return set;
}

static bool check_plan_size(cue_dag_t *self, cue_dag_stage_t *stage, size_t bytes) {
    if (bytes <= (size_t)LARGE_PLAN_KIB << 10) return true;
    char *message = cue_format(self->heap,
                               "the description of stage %" PRIu64 " (%s) takes %zu KiB; pass "
                               "large values as broadcasts and not as arguments",
                               stage->id, cue_dag_stage_name(stage), bytes >> 10);
    bool fits = bytes >> 20 < (size_t)self->settings->max_message_mib;
    if (fits)
        CUE_NOTIFY(self->outbox, self->settings, CUE_WARNING, .time_us = self->now_us,
                   .message = message);
    else
        cue_dag_abort(self, stage, CUE_EUSAGE, "%s, or raise spark.rpc.message.maxSize", message);
    cue_free(message);
    return fits;
}

static bool are_own_indexes(cue_u32_list_t partitions) {
    for (size_t i = 0; i < partitions.count; i++)
        if (partitions.items[i] != i) return false;
    return true;
}

void cue_dag_send_set(cue_dag_t *self, cue_dag_stage_t *stage, cue_u32_list_t partitions) {
    cue_dag_walk(self, stage->dataset, CUE_WALK_ALL);
    qsort(self->walked.items, self->walked.count, sizeof *self->walked.items, by_id);
    cue_bytes_t plan = cue_dag_plan(self, stage);
    if (!check_plan_size(self, stage, plan.size)) return;

    const cue_dag_job_t *job = cue_dag_oldest_job(stage);
    const char *pool = cue_dag_pool(job);
    bool is_map = stage->shuffle != NULL;
    stage->set = add(self, stage);
    CUE_SEND(self->outbox, CUE_TASKS, set_submit, .set = stage->set->id, .stage = stage->id,
             .stage_attempt = stage->set->attempt, .job = job->order.job,
             .name = cue_dag_stage_name(stage), .names_pool = pool != NULL, .pool = pool,
             .is_map = is_map, .count = (uint32_t)partitions.count,
             .partitions = are_own_indexes(partitions) ? (cue_u32_list_t){0} : partitions,
             .preferences = cue_dag_preferences(self, partitions), .needs = cue_dag_needs(self),
             .signature = cue_dag_signature(self, stage),
             .keep_going = !is_map && job->order.keep_going,
             .commits = !is_map && job->order.sink == CUE_SINK_FILES, .plan = plan);
}

void cue_dag_kill_sets(cue_dag_t *self, const cue_dag_stage_t *stage) {
    if (stage->sets.count > 0) CUE_SEND(self->outbox, CUE_TASKS, stage_cancel, stage->id);
}

/* A set usually retires in the frame that ends its job. Waiting for the end of that frame spares
 * tasks a wake-up for each job. */
void cue_dag_orphan_sets(cue_dag_t *self, cue_dag_stage_t *stage, bool succeeded) {
    if (!succeeded) cue_dag_kill_sets(self, stage);
    CUE_EACH_LINKED(cue_dag_set_t, set, &stage->sets, link) {
        set->stage = NULL;
        if (succeeded) CUE_PUSH(self->heap, &self->finishing, set->id);
    }
}

void cue_dag_kill_stragglers(cue_dag_t *self) {
    const cue_dag_set_t *killed = NULL;
    CUE_EACH(id, &self->finishing) {
        const cue_dag_set_t *set = cue_map_get(&self->sets, *id);
        if (set == NULL || (killed != NULL && killed->stage_id == set->stage_id)) continue;
        CUE_SEND(self->outbox, CUE_TASKS, stage_cancel, set->stage_id);
        killed = set;
    }
    self->finishing.count = 0;
}

static void clear_deadline(cue_dag_t *self, cue_dag_set_t *set) {
    if (set->stuck_message == NULL) return;
    cue_chain_remove(&self->stuck, &set->stuck_link);
    cue_free(set->stuck_message);
    set->stuck_message = NULL;
}

void cue_dag_set_retired(cue_dag_t *self, uint64_t id) {
    cue_dag_set_t *set = cue_map_remove(&self->sets, id);
    if (set == NULL) return;
    clear_deadline(self, set);
    if (set->is_void) cue_dag_void_set_retired(self);
    cue_dag_stage_t *stage = set->stage;
    if (stage != NULL) cue_chain_remove(&stage->sets, &set->link);
    if (stage != NULL && stage->set == set) {
        /* Events cross on the way, so tasks may hold a partition done that we hold pending. */
        stage->set = NULL;
        cue_dag_settle(self, stage);
    }
    cue_dag_let_go(self, set->held);
    cue_free(set);
}

void cue_dag_set_aborted(cue_dag_t *self, const cue_ev_set_aborted_t *aborted) {
    const cue_dag_set_t *set = cue_map_get(&self->sets, aborted->set);
    if (set == NULL || set->stage == NULL || set->is_void) return;
    cue_code_t code = cue_code_from_wire(aborted->code);
    self->attachment = aborted->attachment;
    cue_dag_abort(self, set->stage, code != CUE_OK ? code : CUE_EFAILED, "%s", aborted->message);
    self->attachment = CUE_EMPTY;
}

void cue_dag_set_stuck(cue_dag_t *self, const cue_ev_set_stuck_t *stuck) {
    cue_dag_set_t *set = cue_map_get(&self->sets, stuck->set);
    if (set == NULL || set->stuck_message != NULL) return;
    set->stuck_message = cue_copy_text(self->heap, stuck->message);
    set->stuck_until_us = self->now_us + self->settings->unschedulable_timeout_us;
    cue_chain_append(&self->stuck, &set->stuck_link);
    cue_wake_at(self->outbox, set->stuck_until_us);
}

void cue_dag_set_unstuck(cue_dag_t *self, uint64_t id) {
    cue_dag_set_t *set = cue_map_get(&self->sets, id);
    if (set != NULL) clear_deadline(self, set);
}

void cue_dag_check_stuck_sets(cue_dag_t *self) {
    CUE_EACH_LINKED(cue_dag_set_t, set, &self->stuck, stuck_link) {
        if (set->stuck_until_us > self->now_us) {
            cue_wake_at(self->outbox, set->stuck_until_us);
            return; /* The rest came later. */
        }
        if (set->stage != NULL && set->stage->set == set)
            cue_dag_abort(self, set->stage, CUE_EFAILED, "%s", set->stuck_message);
        clear_deadline(self, set);
    }
}
