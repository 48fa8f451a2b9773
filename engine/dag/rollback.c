/* Output that a second run may not repeat.
 *
 * Such a map stage runs whole or not at all. When it runs again, all that came of its last run
 * goes: later map output, cached partitions, and the sets that are still at work, which become
 * void. Only a result that the caller has cannot be taken back, and so its job fails. */
#include "dag/dag.h"

static cue_determinism_t apply(cue_determinism_t own, cue_determinism_t input) {
    if (own != CUE_ORDER_SENSITIVE) return CUE_MAX(own, input);
    return input == CUE_DETERMINATE ? CUE_DETERMINATE : CUE_INDETERMINATE;
}

void cue_dag_judge_determinism(cue_dag_dataset_t *dataset, cue_determinism_t own) {
    const cue_recipe_t *recipe = &dataset->recipe;
    cue_determinism_t input = CUE_DETERMINATE;
    for (size_t i = 0; i < recipe->parents.count; i++)
        input = CUE_MAX(input, dataset->parents[i]->level);
    dataset->level = apply(own, input);
    /* Totals come in an order that depends on how they were spilled. */
    if (recipe->op == CUE_OP_SORT && recipe->shuffle.compare[0] == '\0')
        dataset->level = CUE_MAX(dataset->level, CUE_UNORDERED);
    if (!cue_dag_is_shuffle(dataset)) return;

    if (recipe->shuffle.partitioning == CUE_BY_POSITION)
        dataset->level = CUE_MAX(dataset->level, apply(CUE_ORDER_SENSITIVE, input));
    dataset->outputs.indeterminate = dataset->level == CUE_INDETERMINATE;
    if (dataset->outputs.indeterminate) return;
    bool one_order =
        recipe->shuffle.combine.function[0] != '\0' && recipe->shuffle.compare[0] != '\0';
    dataset->level = one_order ? CUE_DETERMINATE : CUE_UNORDERED;
}

/* Gives the shuffle, and every dataset built on it, the current mark. */
static void mark_descendants(cue_dag_t *self, cue_dag_dataset_t *shuffle) {
    shuffle->mark = ++self->mark;
    for (cue_link_t *link = shuffle->link.next; link != NULL; link = link->next) {
        cue_dag_dataset_t *dataset = CUE_OWNER(link, cue_dag_dataset_t, link);
        for (size_t i = 0; i < dataset->recipe.parents.count; i++)
            if (dataset->parents[i]->mark == self->mark) dataset->mark = self->mark;
    }
}

void cue_dag_fail_what_cannot_roll_back(cue_dag_t *self, const cue_dag_stage_t *stage) {
    if (!stage->shuffle->outputs.exposed) return;
    /* The stage goes with its last job. */
    char *writer =
        cue_format(self->heap, "stage %" PRIu64 " (%s)", stage->id, cue_dag_stage_name(stage));
    cue_dag_stages_t doomed = {0};
    CUE_EACH_LINKED(cue_dag_use_t, use, &stage->uses, link)
        if (use->job->missing < use->job->size) CUE_PUSH(self->heap, &doomed, use->job->stage);
    CUE_EACH(result, &doomed)
        cue_dag_abort(self, *result, CUE_EFAILED,
                      "output of %s was lost, and a second run of it may give other records. "
                      "stagecue cannot rollback the ResultStage %" PRIu64 ", which has delivered "
                      "part of the first. Make that stage repeatable, or save its output first",
                      writer, (*result)->id);
    CUE_VECTOR_FREE(&doomed);
    cue_free(writer);
}

static void make_void(cue_dag_t *self, cue_dag_set_t *set) {
    self->void_sets += !set->is_void;
    set->is_void = true;
}

static void restart(cue_dag_t *self, cue_dag_stage_t *stage) {
    cue_dag_kill_sets(self, stage);
    if (stage->job != NULL) cue_dag_reset_commits(&stage->job->commits);
    if (stage->state != CUE_STAGE_RUNNING) return;
    cue_dag_end_attempt(self, stage, CUE_EFAILED, "its input is being computed afresh");
    cue_dag_submit(self, stage);
}

static void restart_marked_stages(cue_dag_t *self) {
    self->found.count = 0;
    CUE_EACH_VALUE(cue_dag_stage_t, stage, &self->stages)
        if (stage->dataset->mark == self->mark) CUE_PUSH(self->heap, &self->found, stage);
    cue_dag_sort_stages(&self->found);
    while (self->found.count > 0) restart(self, CUE_POP(&self->found));
}

static void discard_descendants(cue_dag_t *self, cue_dag_dataset_t *shuffle) {
    mark_descendants(self, shuffle);
    CUE_EACH_VALUE(cue_dag_set_t, set, &self->sets)
        if (set->dataset->mark == self->mark) make_void(self, set);
    restart_marked_stages(self);
    CUE_EACH_LINKED(cue_dag_dataset_t, dataset, &self->dataset_order, link) {
        if (dataset->mark != self->mark) continue;
        cue_dag_forget_outputs(dataset);
        cue_dag_drop_cache(self, dataset);
        /* A block does not say which run it is from, and a void task may yet write one. */
        if (dataset->cache.used && self->void_sets > 0)
            dataset->cache.suspended = self->caches_suspended = true;
    }
}

void cue_dag_roll_back(cue_dag_t *self, cue_dag_stage_t *stage) {
    uint64_t id = stage->id;
    cue_dag_fail_what_cannot_roll_back(self, stage);
    if (cue_map_get(&self->stages, id) == NULL) return;
    if (stage->shuffle->outputs.exposed) discard_descendants(self, stage->shuffle);
    cue_dag_forget_outputs(stage->shuffle);
    CUE_EACH_LINKED(cue_dag_set_t, set, &stage->sets, link) make_void(self, set);
    cue_dag_kill_sets(self, stage);
}

void cue_dag_void_set_retired(cue_dag_t *self) {
    if (--self->void_sets > 0 || !self->caches_suspended) return;
    self->caches_suspended = false;
    CUE_EACH_LINKED(cue_dag_dataset_t, dataset, &self->dataset_order, link) {
        if (dataset->cache.suspended) cue_dag_drop_cache(self, dataset);
        dataset->cache.suspended = false;
    }
}
