/* Datasets that are made from others. */
#include "dataset.h"

#include "data/driver.h"
#include <stdlib.h>

static int check_parents(cue_dataset_t *const *parents, size_t count) {
    if (parents == NULL || count == 0) return cue_refuse("at least one parent dataset is needed");
    for (size_t i = 0; i < count; i++) {
        if (parents[i] == NULL) return cue_missing("dataset");
        if (parents[i]->engine != parents[0]->engine)
            return cue_refuse("datasets of different engines cannot be combined");
    }
    return 0;
}

/* Makes a dataset that reads all its parents in one way. */
static cue_dataset_t *derive(cue_recipe_t recipe, cue_dataset_t *const *parents, size_t count,
                             cue_mapping_t mapping) {
    cue_dependency_t *dependencies = calloc(count, sizeof *dependencies);
    if (dependencies == NULL) return cue_no_memory(), NULL;
    uint32_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        dependencies[i] = (cue_dependency_t){.mapping = mapping, .offset = offset};
        if (mapping == CUE_READS_OFFSET) offset += parents[i]->recipe.partitions;
    }
    recipe.parents = (cue_dependency_list_t){dependencies, count};
    cue_dataset_t *dataset = cue_dataset_new(parents[0]->engine, &recipe, parents);
    free(dependencies);
    return dataset;
}

/* ---- Without a shuffle ---- */

static cue_dataset_t *apply(cue_dataset_t *const *parents, size_t count, cue_call_t call,
                            cue_function_kind_t kind, cue_operator_t op) {
    if (check_parents(parents, count) != 0 || cue_check_call(parents[0]->engine, call, kind) != 0)
        return NULL;
    const uint32_t partitions = parents[0]->recipe.partitions;
    for (size_t i = 1; i < count; i++) {
        if (parents[i]->recipe.partitions == partitions) continue;
        cue_refuse("cannot zip datasets of %u and %u partitions", partitions,
                   parents[i]->recipe.partitions);
        return NULL;
    }
    cue_recipe_t recipe = {.name = call.function, .op = op, .partitions = partitions, .call = call};
    return derive(recipe, parents, count, CUE_READS_SAME);
}

cue_dataset_t *cue_map(cue_dataset_t *parent, const char *function, cue_bytes_t argument) {
    return apply(&parent, 1, (cue_call_t){function, argument}, CUE_FN_MAP, CUE_OP_MAP);
}

cue_dataset_t *cue_map_partitions(cue_dataset_t *parent, const char *function,
                                  cue_bytes_t argument) {
    return cue_zip_partitions(&parent, 1, function, argument);
}

cue_dataset_t *cue_zip_partitions(cue_dataset_t *const *parents, size_t count, const char *function,
                                  cue_bytes_t argument) {
    return apply(parents, count, (cue_call_t){function, argument}, CUE_FN_PARTITION,
                 CUE_OP_PARTITION);
}

cue_dataset_t *cue_union(cue_dataset_t *const *parents, size_t count) {
    if (check_parents(parents, count) != 0) return NULL;
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) total += parents[i]->recipe.partitions;
    if (total > 0 && cue_check_partitions(parents[0]->engine, (int)CUE_MIN(total, INT32_MAX)) < 0)
        return NULL;
    cue_recipe_t recipe = {.name = "union", .op = CUE_OP_CONCAT, .partitions = (uint32_t)total};
    return derive(recipe, parents, count, CUE_READS_OFFSET);
}

/* Returns the number of partitions for a child of this parent, or a code. */
static int child_partitions(const cue_dataset_t *parent, int partitions) {
    return parent != NULL ? cue_check_partitions(parent->engine, partitions)
                          : cue_missing("dataset");
}

cue_dataset_t *cue_coalesce(cue_dataset_t *parent, int partitions) {
    if ((partitions = child_partitions(parent, partitions)) < 0) return NULL;
    cue_recipe_t recipe = {.name = "coalesce",
                           .op = CUE_OP_CONCAT,
                           .partitions = CUE_MIN((uint32_t)partitions, parent->recipe.partitions)};
    return derive(recipe, &parent, 1, CUE_READS_NEIGHBOURS);
}

/* ---- Shuffles ---- */

static cue_dataset_t *shuffled(cue_dataset_t *parent, const char *name, int partitions,
                               cue_shuffle_t how) {
    if ((partitions = child_partitions(parent, partitions)) < 0) return NULL;
    cue_recipe_t recipe = {
        .name = name, .op = CUE_OP_SHUFFLE, .partitions = (uint32_t)partitions, .shuffle = how};
    return derive(recipe, &parent, 1, CUE_READS_SHUFFLE);
}

/* The answer holds, since the parent can change no more. */
static bool is_in_place(cue_dataset_t *parent, int partitions) {
    cue_engine_lock(parent->engine);
    parent->is_built_on = true;
    cue_engine_unlock(parent->engine);
    return parent->is_hashed && parent->recipe.partitions == (uint32_t)partitions;
}

/* Gives what a shuffle by hash would, without one if the keys are where it would put them. */
static cue_dataset_t *hashed(cue_dataset_t *parent, const char *name, int partitions,
                             cue_shuffle_t how) {
    if (!is_in_place(parent, partitions)) return shuffled(parent, name, partitions, how);
    cue_recipe_t recipe = {
        .name = name, .op = CUE_OP_SORT, .partitions = (uint32_t)partitions, .shuffle = how};
    return derive(recipe, &parent, 1, CUE_READS_SAME);
}

cue_dataset_t *cue_shuffle(cue_dataset_t *parent, int partitions) {
    return shuffled(parent, "shuffle", partitions,
                    (cue_shuffle_t){CUE_BY_HASH, .reducer_locality = true});
}

cue_dataset_t *cue_reduce_by_key(cue_dataset_t *parent, const char *combine, int partitions) {
    const cue_call_t call = {combine, CUE_EMPTY};
    if ((partitions = child_partitions(parent, partitions)) < 0 ||
        cue_check_call(parent->engine, call, CUE_FN_COMBINE) != 0)
        return NULL;
    return hashed(parent, "reduce_by_key", partitions,
                  (cue_shuffle_t){CUE_BY_HASH, .combine = call, .reducer_locality = true});
}

cue_dataset_t *cue_repartition(cue_dataset_t *parent, int partitions) {
    return shuffled(parent, "repartition", partitions,
                    (cue_shuffle_t){CUE_BY_POSITION, .reducer_locality = true});
}

/* ---- Sorting ---- */

typedef CUE_VECTOR(cue_record_t) samples_t;

static int keep_sample(cue_arena_t *arena, samples_t *samples, cue_record_t record) {
    uint8_t *copy = cue_arena_try_alloc(arena, record.key.size + record.value.size);
    if (copy == NULL || !CUE_TRY_RESERVE(arena->heap, samples, 1)) return cue_no_memory();
    memcpy(copy, record.key.data, record.key.size);
    memcpy(copy + record.key.size, record.value.data, record.value.size);
    samples->items[samples->count++] = (cue_record_t){
        cue_bytes(copy, record.key.size), cue_bytes(copy + record.key.size, record.value.size)};
    return 0;
}

static int sample_keys(cue_dataset_t *parent, int ranges, cue_heap_t *heap, samples_t *samples) {
    cue_number_t sizes[2];
    cue_int(&sizes[0], ranges);
    cue_int(&sizes[1], parent->recipe.partitions);
    cue_dataset_t *sample =
        cue_map_partitions(parent, CUE_SAMPLE_KEYS, cue_bytes(sizes, sizeof sizes));
    cue_job_t *job = cue_stream(sample);
    cue_arena_t arena = {.heap = heap};
    cue_record_t record;
    int code;
    while ((code = cue_job_next(job, &record)) == 1)
        if ((code = keep_sample(&arena, samples, record)) != 0) break;
    cue_job_destroy(&job);
    cue_dataset_release(&sample);
    return code;
}

cue_dataset_t *cue_sort_by_key(cue_dataset_t *parent, const char *compare, int partitions) {
    if ((partitions = child_partitions(parent, partitions)) < 0) return NULL;
    const cue_function_t *order =
        cue_functions_find(&parent->engine->functions, compare, CUE_FN_COMPARE, cue_last_error());
    if (order == NULL) return NULL;
    cue_heap_t heap = {0};
    samples_t samples = {0};
    cue_buffer_t bounds = {0};
    cue_dataset_t *sorted = NULL;
    if ((partitions == 1 || sample_keys(parent, partitions, &heap, &samples) == 0) &&
        cue_range_bounds(samples.items, samples.count, order->compare, (uint32_t)partitions, &heap,
                         &bounds, cue_last_error()) == 0)
        sorted = shuffled(parent, "sort_by_key", partitions,
                          (cue_shuffle_t){CUE_BY_RANGE, .compare = compare,
                                          .partitioner.argument = cue_buffer_bytes(&bounds),
                                          .reducer_locality = true});
    cue_heap_clear(&heap);
    return sorted;
}

/* ---- Cogroup ---- */

/* Returns a new handle on the parent's records, placed by hash and sorted bytewise. */
static cue_dataset_t *arranged(cue_dataset_t *parent, int partitions) {
    if (!is_in_place(parent, partitions) ||
        strcmp(parent->recipe.shuffle.compare, CUE_BYTEWISE) != 0)
        return hashed(parent, "cogroup", partitions,
                      (cue_shuffle_t){CUE_BY_HASH, .compare = CUE_BYTEWISE});
    cue_engine_lock(parent->engine);
    cue_dataset_use(parent);
    cue_engine_unlock(parent->engine);
    return parent;
}

cue_dataset_t *cue_cogroup(cue_dataset_t *const *parents, size_t count, const char *function,
                           cue_bytes_t argument, int partitions) {
    if (check_parents(parents, count) != 0 ||
        (partitions = child_partitions(parents[0], partitions)) < 0)
        return NULL;
    cue_dataset_t **inputs = calloc(count, sizeof(cue_dataset_t *));
    if (inputs == NULL) return cue_no_memory(), NULL;
    for (size_t i = 0; i < count; i++)
        if ((inputs[i] = arranged(parents[i], partitions)) == NULL) break;
    cue_dataset_t *grouped =
        apply(inputs, count, (cue_call_t){function, argument}, CUE_FN_GROUP, CUE_OP_GROUP);
    for (size_t i = 0; i < count; i++) cue_dataset_release(&inputs[i]);
    free((void *)inputs);
    return grouped;
}
