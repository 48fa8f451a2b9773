/* The life of a dataset: made, defined to dag, and released. */
#include "dataset.h"

#include <stdlib.h>

/* Releases that free nothing on executors wait for the next frame, up to this much. */
enum { MOST_POSTED_BYTES = 16 << 10 };

int cue_check_partitions(cue_engine_t *engine, int partitions) {
    if (partitions == 0) partitions = cue_engine_parallelism(engine);
    if (partitions > 0 && partitions <= CUE_MOST_PARTITIONS) return partitions;
    return cue_refuse("a dataset cannot have %d partitions; the limit is %d", partitions,
                      CUE_MOST_PARTITIONS);
}

int cue_check_call(const cue_engine_t *engine, cue_call_t call, cue_function_kind_t kind) {
    if (cue_functions_find(&engine->functions, call.function, kind, cue_last_error()) == NULL)
        return cue_error_code();
    if (call.argument.data != NULL || call.argument.size == 0) return 0;
    return cue_refuse("the argument for '%s' is NULL", call.function);
}

/* ---- Making ---- */

uint64_t cue_dataset_take_id(cue_engine_t *engine) {
    cue_engine_lock(engine);
    uint64_t id = engine->next_dataset++;
    cue_engine_unlock(engine);
    return id;
}

static void dataset_free(cue_dataset_t *self) {
    CUE_VECTOR_FREE(&self->resources);
    CUE_VECTOR_FREE(&self->wishes);
    cue_arena_free(&self->arena);
    cue_free(self);
}

static void keep_recipe(void *context) {
    cue_dataset_t *self = context;
    const cue_recipe_t borrowed = self->recipe;
    CUE_KEEP(&self->arena, recipe, &borrowed, &self->recipe);
}

void cue_dataset_use(cue_dataset_t *dataset) {
    dataset->users++;
    dataset->is_built_on = true;
}

static cue_dataset_t *make(cue_engine_t *engine, const cue_recipe_t *recipe,
                           cue_dataset_t *const *parents) {
    const size_t count = recipe->parents.count;
    cue_dataset_t *self =
        cue_try_alloc(&engine->heap, sizeof *self + count * sizeof(cue_dataset_t *));
    if (self == NULL) return cue_no_memory(), NULL;
    *self = (cue_dataset_t){engine, .arena.heap = &engine->heap, .recipe = *recipe, .users = 1};
    if (!cue_guard(&engine->heap, keep_recipe, self)) {
        dataset_free(self);
        return cue_no_memory(), NULL;
    }
    if (self->recipe.id == 0) self->recipe.id = engine->next_dataset++;
    cue_dependency_t *dependencies = (cue_dependency_t *)self->recipe.parents.items;
    for (size_t i = 0; i < count; i++) {
        self->parents[i] = parents[i];
        dependencies[i].dataset = parents[i]->recipe.id;
        cue_dataset_use(parents[i]);
    }
    self->is_hashed = cue_dataset_arranges(self) && recipe->shuffle.partitioning == CUE_BY_HASH;
    return self;
}

cue_dataset_t *cue_dataset_new(cue_engine_t *engine, const cue_recipe_t *recipe,
                               cue_dataset_t *const *parents) {
    cue_engine_lock(engine);
    cue_dataset_t *self = cue_engine_check(engine) == 0 ? make(engine, recipe, parents) : NULL;
    cue_engine_unlock(engine);
    return self;
}

int cue_dataset_partitions(const cue_dataset_t *dataset) {
    return dataset != NULL ? (int)dataset->recipe.partitions : cue_missing("dataset");
}

/* ---- Defining ---- */

static int compare_wishes(const void *left, const void *right) {
    const cue_wish_t *a = left, *b = right;
    if (a->partition != b->partition) return a->partition < b->partition ? -1 : 1;
    return CUE_ORDER(a->turn, b->turn);
}

/* Groups the wishes by partition. `places` and `preferences` have room for one item a wish. */
static size_t list_preferences(cue_dataset_t *self, cue_place_t *places,
                               cue_preference_t *preferences) {
    qsort(self->wishes.items, self->wishes.count, sizeof(cue_wish_t), compare_wishes);
    size_t count = 0;
    CUE_EACH(wish, &self->wishes) {
        if (count == 0 || preferences[count - 1].index != wish->partition)
            preferences[count++] = (cue_preference_t){wish->partition, {places, 0}};
        *places++ = wish->place;
        preferences[count - 1].places.count++;
    }
    return count;
}

static void mark_unchanged(cue_dataset_t *self) {
    if (self->is_changed) cue_chain_remove(&self->engine->changed, &self->link);
    self->is_changed = false;
}

static bool post_definition(cue_dataset_t *self) {
    cue_engine_t *engine = self->engine;
    const size_t wishes = self->wishes.count;
    cue_preference_t *preferences = NULL;
    size_t count = 0;
    if (wishes > 0) {
        preferences =
            cue_try_alloc(&engine->heap, wishes * (sizeof *preferences + sizeof(cue_place_t)));
        if (preferences == NULL) return false;
        count = list_preferences(self, (cue_place_t *)(preferences + wishes), preferences);
    }
    self->needs.resources = (cue_resource_list_t)CUE_AS_LIST(&self->resources);
    bool posted = CUE_POST(engine, dataset_define, self->recipe, self->determinism,
                           {preferences, count}, self->needs);
    cue_free(preferences);
    if (!posted) return false;
    self->is_defined = true;
    mark_unchanged(self);
    return true;
}

static cue_dataset_t *push(cue_dataset_t *stack, cue_dataset_t *dataset) {
    dataset->below = stack;
    dataset->next_parent = 0;
    return dataset;
}

bool cue_dataset_define(cue_dataset_t *dataset) {
    CUE_EACH_LINKED(cue_dataset_t, changed, &dataset->engine->changed, link)
        if (!post_definition(changed)) return false;
    for (cue_dataset_t *top = dataset->is_defined ? NULL : push(NULL, dataset); top != NULL;) {
        if (top->next_parent < top->recipe.parents.count) {
            cue_dataset_t *parent = top->parents[top->next_parent++];
            if (!parent->is_defined) top = push(top, parent);
            continue;
        }
        if (!post_definition(top)) return false;
        top = top->below;
    }
    return true;
}

void cue_dataset_mark_changed(cue_dataset_t *dataset) {
    if (!dataset->is_defined || dataset->is_changed) return;
    dataset->is_changed = true;
    cue_chain_append(&dataset->engine->changed, &dataset->link);
}

/* ---- Releasing ---- */

static bool has_blocks(const cue_dataset_t *self) {
    return self->was_cached || self->recipe.op == CUE_OP_SHUFFLE || self->recipe.table_on_driver;
}

void cue_dataset_drop(cue_dataset_t *dataset) {
    cue_engine_t *engine = dataset->engine;
    bool frees_blocks = false;
    for (cue_dataset_t *unused = --dataset->users == 0 ? push(NULL, dataset) : NULL, *self;
         (self = unused) != NULL;) {
        unused = self->below;
        /* If dag cannot be told, the dataset stays, with its parents, until the engine stops. */
        if (self->is_defined && !CUE_POST(engine, dataset_release, self->recipe.id)) continue;
        frees_blocks = frees_blocks || (self->is_defined && has_blocks(self));
        if (self->recipe.table_on_driver)
            engine->io->ops->remove_block(engine->io,
                                          (cue_block_id_t){CUE_BLOCK_TABLE, self->recipe.id, 0});
        for (size_t i = 0; i < self->recipe.parents.count; i++)
            if (--self->parents[i]->users == 0) unused = push(unused, self->parents[i]);
        mark_unchanged(self);
        dataset_free(self);
    }
    if (frees_blocks || engine->outgoing.count > MOST_POSTED_BYTES)
        cue_engine_flush(engine, engine->outgoing.count, true);
}

void cue_dataset_release(cue_dataset_t **dataset_p) {
    if (dataset_p == NULL || *dataset_p == NULL) return;
    cue_engine_t *engine = (*dataset_p)->engine;
    cue_engine_lock(engine);
    cue_dataset_drop(*dataset_p);
    cue_engine_unlock(engine);
    *dataset_p = NULL;
}
