/* The graph of datasets, and how long each lives. */
#include "dag/dag.h"

static cue_dag_dataset_t *find(const cue_dag_t *self, uint64_t id) {
    return cue_map_get(&self->datasets, id);
}

static bool is_well_formed(const cue_dag_t *self, const cue_recipe_t *recipe) {
    CUE_EACH(parent, &recipe->parents)
        if (parent->dataset >= recipe->id || find(self, parent->dataset) == NULL) return false;
    return recipe->op != CUE_OP_SHUFFLE || recipe->parents.count == 1;
}

static cue_dag_dataset_t *add(cue_dag_t *self, const cue_recipe_t *recipe) {
    cue_dag_dataset_t *dataset = CUE_NEW(self->heap, cue_dag_dataset_t);
    dataset->holds = 1;
    dataset->parents = CUE_NEW_ARRAY(self->heap, cue_dag_dataset_t *, recipe->parents.count);
    for (size_t i = 0; i < recipe->parents.count; i++) {
        cue_dag_dataset_t *parent = find(self, recipe->parents.items[i].dataset);
        parent->holds++;
        parent->readers++;
        dataset->parents[i] = parent;
    }
    cue_map_put(self->heap, &self->datasets, recipe->id, dataset);
    cue_chain_append(&self->dataset_order, &dataset->link);
    return dataset;
}

/* The tables of a dataset are sized by its shape, so that cannot change. */
static bool has_same_shape(const cue_recipe_t *old, const cue_recipe_t *fresh) {
    if (old->op != fresh->op || old->partitions != fresh->partitions) return false;
    if (old->parents.count != fresh->parents.count) return false;
    for (size_t i = 0; i < old->parents.count; i++)
        if (old->parents.items[i].dataset != fresh->parents.items[i].dataset) return false;
    return true;
}

static void keep(cue_dag_t *self, cue_dag_dataset_t *dataset,
                 const cue_ev_dataset_define_t *definition) {
    cue_arena_t *memory = &dataset->memory;
    cue_arena_free(memory);
    *memory = (cue_arena_t){.heap = self->heap};
    CUE_KEEP(memory, recipe, &definition->recipe, &dataset->recipe);
    CUE_KEEP(memory, needs, &definition->needs, &dataset->needs);
    size_t count = definition->preferences.count;
    cue_preference_t *preferences = CUE_ARENA_ARRAY(memory, cue_preference_t, count);
    for (size_t i = 0; i < count; i++)
        CUE_KEEP(memory, preference, &definition->preferences.items[i], &preferences[i]);
    dataset->preferences = (cue_preference_list_t){preferences, count};
}

/* A definition that makes no sense is left out, and a job on it is then refused. */
void cue_dag_define(cue_dag_t *self, const cue_ev_dataset_define_t *definition) {
    const cue_recipe_t *recipe = &definition->recipe;
    cue_dag_dataset_t *dataset = find(self, recipe->id);
    if (dataset != NULL ? !has_same_shape(&dataset->recipe, recipe) : !is_well_formed(self, recipe))
        return;
    if (dataset == NULL) dataset = add(self, recipe);
    if (dataset->recipe.cache != CUE_CACHE_NONE && recipe->cache == CUE_CACHE_NONE)
        cue_dag_drop_cache(self, dataset);
    keep(self, dataset, definition);
    cue_dag_judge_determinism(dataset, definition->determinism);
}

void cue_dag_release(cue_dag_t *self, uint64_t id) {
    cue_dag_dataset_t *dataset = find(self, id);
    if (dataset == NULL || dataset->released) return;
    dataset->released = true;
    cue_dag_let_go(self, dataset);
}

static void destroy(cue_dag_t *self, cue_dag_dataset_t *dataset) {
    uint64_t id = dataset->recipe.id;
    if (dataset->outputs.executors != NULL)
        CUE_SEND(self->outbox, CUE_TASKS, blocks_release, CUE_BLOCK_SHUFFLE, id);
    if (dataset->recipe.table_on_driver)
        CUE_SEND(self->outbox, CUE_TASKS, blocks_release, CUE_BLOCK_TABLE, id);
    cue_dag_drop_cache(self, dataset);
    cue_map_remove(&self->datasets, id);
    cue_arena_free(&dataset->memory);
    cue_free(dataset->outputs.executors);
    cue_free(dataset->outputs.tasks);
    cue_free(dataset->outputs.bytes);
    cue_free(dataset->accumulated);
    cue_free(dataset->parents);
    cue_free(dataset);
}

static void drop_hold(cue_dag_t *self, cue_dag_dataset_t *dataset, cue_chain_t *unheld) {
    if (--dataset->holds > 0) return;
    cue_chain_remove(&self->dataset_order, &dataset->link);
    cue_chain_append(unheld, &dataset->link);
}

void cue_dag_let_go(cue_dag_t *self, cue_dag_dataset_t *dataset) {
    cue_chain_t unheld = {0};
    drop_hold(self, dataset, &unheld);
    while ((dataset = CUE_OWNER(unheld.first, cue_dag_dataset_t, link)) != NULL) {
        cue_chain_remove(&unheld, &dataset->link);
        for (size_t i = 0; i < dataset->recipe.parents.count; i++) {
            dataset->parents[i]->readers--;
            drop_hold(self, dataset->parents[i], &unheld);
        }
        destroy(self, dataset);
    }
}

static void visit(cue_dag_t *self, cue_dag_dataset_t *dataset, cue_dag_walk_t how) {
    if (dataset->mark == self->mark) return;
    dataset->mark = self->mark;
    if (how == CUE_WALK_UNCACHED && dataset->cache.count == dataset->recipe.partitions) return;
    CUE_PUSH(self->heap, &self->walked, dataset);
}

void cue_dag_walk(cue_dag_t *self, cue_dag_dataset_t *last, cue_dag_walk_t how) {
    self->mark++;
    self->walked.count = 0;
    visit(self, last, how);
    for (size_t next = 0; next < self->walked.count; next++) {
        const cue_dag_dataset_t *dataset = self->walked.items[next];
        for (size_t i = 0; i < cue_dag_narrow_parents(dataset); i++)
            visit(self, dataset->parents[i], how);
    }
}

const char *cue_dag_dataset_name(const cue_dag_dataset_t *dataset) {
    static const char *const OPERATORS[] = {
        [CUE_OP_RANGE] = "range",   [CUE_OP_RECORDS] = "records",     [CUE_OP_TEXT] = "text",
        [CUE_OP_MAP] = "map",       [CUE_OP_PARTITION] = "partition", [CUE_OP_GROUP] = "group",
        [CUE_OP_CONCAT] = "concat", [CUE_OP_SORT] = "sort",           [CUE_OP_SHUFFLE] = "shuffle"};
    const cue_recipe_t *recipe = &dataset->recipe;
    if (recipe->name[0] != '\0') return recipe->name;
    return recipe->call.function[0] != '\0' ? recipe->call.function : OPERATORS[recipe->op];
}
