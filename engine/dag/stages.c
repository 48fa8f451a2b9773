/* Cutting a job into stages at its shuffles. Jobs that need the same shuffle share its stage. */
#include "dag/dag.h"

#include <stdlib.h>

static int by_id(const void *a, const void *b) {
    return CUE_ORDER((*(cue_dag_stage_t *const *)a)->id, (*(cue_dag_stage_t *const *)b)->id);
}

static int by_parent(const void *a, const void *b) {
    return CUE_ORDER(((const cue_dag_edge_t *)a)->parent->id,
                     ((const cue_dag_edge_t *)b)->parent->id);
}

void cue_dag_sort_stages(cue_dag_stages_t *stages) {
    if (stages->count > 1) qsort(stages->items, stages->count, sizeof *stages->items, by_id);
}

/* Until it is numbered, its id is its rank among the new stages. */
static cue_dag_stage_t *add(cue_dag_t *self, cue_dag_dataset_t *last, uint32_t size,
                            uint64_t rank) {
    cue_dag_stage_t *stage = CUE_NEW(self->heap, cue_dag_stage_t);
    stage->id = rank;
    stage->dataset = last;
    stage->size = size;
    CUE_PUSH(self->heap, &self->found, stage);
    return stage;
}

/* A dataset's id is above its parents', so the ids of shuffles rank their stages parents first. */
static cue_dag_stage_t *stage_of(cue_dag_t *self, cue_dag_dataset_t *shuffle) {
    if (shuffle->outputs.stage == NULL) {
        shuffle->outputs.stage =
            add(self, shuffle->parents[0], cue_dag_maps(shuffle), shuffle->recipe.id);
        shuffle->outputs.stage->shuffle = shuffle;
    }
    return shuffle->outputs.stage;
}

static void find_parents(cue_dag_t *self, cue_dag_stage_t *stage) {
    cue_dag_walk(self, stage->dataset, CUE_WALK_ALL);
    size_t count = 0;
    CUE_EACH(dataset, &self->walked) count += cue_dag_is_shuffle(*dataset);
    if (count == 0) return;
    stage->parents.items = CUE_NEW_ARRAY(self->heap, cue_dag_edge_t, count);
    CUE_EACH(dataset, &self->walked)
        if (cue_dag_is_shuffle(*dataset))
            stage->parents.items[stage->parents.count++] =
                (cue_dag_edge_t){.parent = stage_of(self, *dataset), .child = stage};
}

/* Its parents have been numbered. */
static void number(cue_dag_t *self, cue_dag_stage_t *stage) {
    stage->id = self->next_stage++;
    cue_map_put(self->heap, &self->stages, stage->id, stage);
    if (stage->parents.count > 1)
        qsort(stage->parents.items, stage->parents.count, sizeof(cue_dag_edge_t), by_parent);
    CUE_EACH(edge, &stage->parents) cue_chain_append(&edge->parent->children, &edge->link);
}

static void join_ancestry(cue_dag_t *self, cue_dag_job_t *job) {
    cue_dag_stages_t *found = &self->found;
    found->count = 0;
    CUE_PUSH(self->heap, found, job->stage);
    self->mark++;
    for (size_t next = 0; next < found->count; next++) {
        const cue_dag_stage_t *stage = found->items[next];
        CUE_EACH(edge, &stage->parents) {
            if (edge->parent->mark != self->mark) CUE_PUSH(self->heap, found, edge->parent);
            edge->parent->mark = self->mark;
        }
    }
    cue_dag_sort_stages(found);
    job->uses.items = CUE_ARENA_ARRAY(&job->memory, cue_dag_use_t, found->count);
    CUE_EACH(stage, found) {
        cue_dag_use_t *use = &job->uses.items[job->uses.count++];
        *use = (cue_dag_use_t){.job = job, .stage = *stage};
        cue_chain_append(&use->stage->uses, &use->link);
    }
}

void cue_dag_make_stages(cue_dag_t *self, cue_dag_job_t *job) {
    self->found.count = 0;
    job->stage = add(self, job->dataset, job->size, UINT64_MAX);
    job->stage->job = job;
    for (size_t next = 0; next < self->found.count; next++)
        find_parents(self, self->found.items[next]);
    cue_dag_sort_stages(&self->found);
    CUE_EACH(stage, &self->found) number(self, *stage);
    join_ancestry(self, job);
}

static void stop(cue_dag_t *self, cue_dag_stage_t *stage, cue_code_t code, const char *message) {
    bool succeeded = stage->job != NULL && code == CUE_OK;
    if (succeeded || code != CUE_OK)
        cue_dag_end_attempt(self, stage, code, message);
    else
        cue_dag_end_attempt(self, stage, CUE_ECANCELLED, "its job has finished without it");
    cue_dag_unpause(self, stage);
    cue_dag_orphan_sets(self, stage, succeeded);
}

static void destroy(cue_dag_t *self, cue_dag_stage_t *stage) {
    CUE_EACH(edge, &stage->parents) cue_chain_remove(&edge->parent->children, &edge->link);
    if (stage->shuffle != NULL) stage->shuffle->outputs.stage = NULL;
    cue_map_remove(&self->stages, stage->id);
    cue_free(stage->parents.items);
    cue_free(stage->pending);
    cue_free(stage);
}

void cue_dag_leave_stages(cue_dag_t *self, cue_dag_job_t *job, cue_code_t code,
                          const char *message) {
    for (size_t i = job->uses.count; i-- > 0;) {
        cue_dag_use_t *use = &job->uses.items[i];
        if (use->stage->uses.count > 1) {
            cue_chain_remove(&use->stage->uses, &use->link);
            continue;
        }
        stop(self, use->stage, code, message);
        destroy(self, use->stage);
    }
}

const char *cue_dag_stage_name(const cue_dag_stage_t *stage) {
    return cue_dag_dataset_name(stage->dataset);
}
