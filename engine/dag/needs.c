/* What the task scheduler is told of a stage's functions: what they ask for, and a signature
 * under which it remembers how long they take. */
#include "dag/dag.h"

#include <xxhash.h>

/* Returns the new count. */
static size_t merge_resource(cue_resource_t *merged, size_t count, cue_resource_t resource) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(merged[i].name, resource.name) != 0) continue;
        merged[i].amount = CUE_MAX(merged[i].amount, resource.amount);
        return count;
    }
    merged[count] = resource;
    return count + 1;
}

static cue_resource_list_t merge_resources(cue_dag_t *self) {
    size_t most = 0, count = 0;
    CUE_EACH(dataset, &self->walked) most += (*dataset)->needs.resources.count;
    cue_resource_t *merged = CUE_ARENA_ARRAY(&self->scratch, cue_resource_t, most);
    CUE_EACH(dataset, &self->walked)
        CUE_EACH(resource, &(*dataset)->needs.resources)
            count = merge_resource(merged, count, *resource);
    return (cue_resource_list_t){merged, count};
}

cue_needs_t cue_dag_needs(cue_dag_t *self) {
    cue_needs_t all = {.resources = merge_resources(self)};
    CUE_EACH(dataset, &self->walked) {
        const cue_needs_t *own = &(*dataset)->needs;
        all.cpus = CUE_MAX(all.cpus, own->cpus);
        all.max_attempts = CUE_MAX(all.max_attempts, own->max_attempts);
        all.retry_delay_us = CUE_MAX(all.retry_delay_us, own->retry_delay_us);
        all.side_effects = all.side_effects || own->side_effects;
        if (own->time_limit_us > 0 &&
            (all.time_limit_us == 0 || own->time_limit_us < all.time_limit_us))
            all.time_limit_us = own->time_limit_us;
    }
    return all;
}

static uint64_t sign_name(uint64_t signature, const char *name) {
    return XXH3_64bits_withSeed(name, strlen(name), signature);
}

static uint64_t sign_recipe(uint64_t signature, const cue_recipe_t *recipe) {
    signature = sign_name(signature + recipe->op, recipe->call.function);
    if (recipe->op != CUE_OP_SHUFFLE && recipe->op != CUE_OP_SORT) return signature;
    signature = sign_name(signature, recipe->shuffle.partitioner.function);
    signature = sign_name(signature, recipe->shuffle.combine.function);
    return sign_name(signature, recipe->shuffle.compare);
}

uint64_t cue_dag_signature(const cue_dag_t *self, const cue_dag_stage_t *stage) {
    uint64_t signature = 0;
    CUE_EACH(dataset, &self->walked) signature = sign_recipe(signature, &(*dataset)->recipe);
    return stage->shuffle != NULL ? sign_recipe(signature, &stage->shuffle->recipe)
                                  : signature + stage->job->order.sink;
}
