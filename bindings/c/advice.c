/* The calls that change a dataset. Each locks with `begin`, and unlocks with `end`. */
#include "dataset.h"

#include "config/values.h"
#include <stdlib.h>

static bool begin(const cue_dataset_t *self) {
    if (self == NULL) return cue_missing("dataset"), false;
    cue_engine_lock(self->engine);
    return true;
}

static cue_dataset_t *end(cue_dataset_t *self, int code) {
    if (code == 0) cue_dataset_mark_changed(self);
    cue_engine_unlock(self->engine);
    return code == 0 ? self : NULL;
}

/* Copies the bytes into the dataset, with a terminator. */
static int keep(cue_dataset_t *self, cue_bytes_t bytes, const char **copy_p) {
    char *copy = cue_arena_try_alloc(&self->arena, bytes.size + 1);
    if (copy == NULL) return cue_no_memory();
    if (bytes.size > 0) memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    *copy_p = copy;
    return 0;
}

static int keep_text(cue_dataset_t *self, const char *text, const char **copy) {
    return keep(self, cue_bytes(text, strlen(text)), copy);
}

/* ---- What it computes ---- */

static int check_unbuilt(const cue_dataset_t *self) {
    if (!self->is_built_on) return 0;
    return cue_refuse("the dataset '%s' cannot be changed so once a dataset or job is built on it",
                      self->recipe.name);
}

static int change_shuffle(cue_dataset_t *self, cue_call_t call, cue_function_kind_t kind,
                          cue_call_t *kept) {
    const cue_partitioning_t partitioning = self->recipe.shuffle.partitioning;
    if (!cue_dataset_arranges(self) || partitioning == CUE_BY_POSITION)
        return cue_refuse("the dataset '%s' is not a shuffle by key", self->recipe.name);
    if (partitioning == CUE_BY_RANGE && kind != CUE_FN_COMBINE)
        return cue_refuse("the dataset '%s' is sorted, so its order and partitions are fixed",
                          self->recipe.name);
    const char *function = NULL, *argument = NULL;
    if (check_unbuilt(self) != 0 || cue_check_call(self->engine, call, kind) != 0 ||
        keep_text(self, call.function, &function) != 0 || keep(self, call.argument, &argument) != 0)
        return cue_error_code();
    *kept = (cue_call_t){function, cue_bytes(argument, call.argument.size)};
    return 0;
}

cue_dataset_t *cue_shuffle_combine(cue_dataset_t *shuffle, const char *combine,
                                   cue_bytes_t argument) {
    if (!begin(shuffle)) return NULL;
    return end(shuffle, change_shuffle(shuffle, (cue_call_t){combine, argument}, CUE_FN_COMBINE,
                                       &shuffle->recipe.shuffle.combine));
}

cue_dataset_t *cue_shuffle_order(cue_dataset_t *shuffle, const char *compare) {
    if (!begin(shuffle)) return NULL;
    cue_call_t kept = {0};
    int code = change_shuffle(shuffle, (cue_call_t){compare, CUE_EMPTY}, CUE_FN_COMPARE, &kept);
    if (code == 0) shuffle->recipe.shuffle.compare = kept.function;
    return end(shuffle, code);
}

cue_dataset_t *cue_shuffle_partitioner(cue_dataset_t *shuffle, const char *partitioner,
                                       cue_bytes_t argument) {
    if (!begin(shuffle)) return NULL;
    int code = change_shuffle(shuffle, (cue_call_t){partitioner, argument}, CUE_FN_PARTITIONER,
                              &shuffle->recipe.shuffle.partitioner);
    if (code == 0) {
        shuffle->recipe.shuffle.partitioning = CUE_BY_FUNCTION;
        shuffle->is_hashed = false;
        /* A reduce that had found its keys in place must move them after all. */
        shuffle->recipe.op = CUE_OP_SHUFFLE;
        ((cue_dependency_t *)shuffle->recipe.parents.items)->mapping = CUE_READS_SHUFFLE;
    }
    return end(shuffle, code);
}

cue_dataset_t *cue_dataset_keeps_keys(cue_dataset_t *dataset) {
    if (!begin(dataset)) return NULL;
    const cue_recipe_t *recipe = &dataset->recipe;
    int code = check_unbuilt(dataset);
    if (code == 0 && recipe->parents.count > 0 && recipe->call.function[0] != '\0') {
        dataset->is_hashed = true;
        for (size_t i = 0; i < recipe->parents.count; i++)
            if (!dataset->parents[i]->is_hashed) dataset->is_hashed = false;
    }
    return end(dataset, code);
}

cue_dataset_t *cue_dataset_determinism(cue_dataset_t *dataset, cue_determinism_t level) {
    if (!begin(dataset)) return NULL;
    int code = (unsigned)level > CUE_ORDER_SENSITIVE
                   ? cue_refuse("%d is no level of determinism", level)
                   : check_unbuilt(dataset);
    if (code == 0) dataset->determinism = level;
    return end(dataset, code);
}

/* ---- Where it is kept and computed ---- */

cue_dataset_t *cue_dataset_cache(cue_dataset_t *dataset, cue_cache_level_t level) {
    if (!begin(dataset)) return NULL;
    if ((unsigned)level > CUE_CACHE_DISK)
        return end(dataset, cue_refuse("%d is no cache level", level));
    cue_engine_t *engine = dataset->engine;
    dataset->recipe.cache = level;
    dataset->was_cached = dataset->was_cached || level != CUE_CACHE_NONE;
    if (!dataset->is_defined) return end(dataset, 0);
    /* Dropping the partitions should not wait for the next job. */
    cue_dataset_mark_changed(dataset);
    bool sent =
        cue_dataset_define(dataset) && cue_engine_flush(engine, engine->outgoing.count, true);
    cue_engine_unlock(engine);
    return sent ? dataset : (cue_no_memory(), NULL);
}

/* "executor_HOST_ID" names an executor. Hosts may have underscores, so the last one counts. */
static int keep_place(cue_dataset_t *self, const char *text, cue_place_t *place) {
    static const char PREFIX[] = "executor_";
    if (text == NULL || text[0] == '\0') return cue_refuse("a preferred place needs a name");
    if (strncmp(text, PREFIX, sizeof PREFIX - 1) != 0) return keep_text(self, text, &place->host);
    const char *host = text + sizeof PREFIX - 1, *last = strrchr(host, '_');
    uint64_t id = 0;
    if (last == NULL || last == host || !cue_parse_unsigned(cue_span_of(last + 1), &id) ||
        id == 0 || id > UINT32_MAX)
        return cue_refuse("the place '%s' is not executor_HOST_ID, with an id from 1", text);
    place->executor = (uint32_t)id;
    return keep(self, cue_bytes(host, (size_t)(last - host)), &place->host);
}

cue_dataset_t *cue_dataset_prefer(cue_dataset_t *dataset, int partition, const char *place) {
    if (!begin(dataset)) return NULL;
    if (partition < 0 || (uint32_t)partition >= dataset->recipe.partitions)
        return end(dataset, cue_refuse("the dataset '%s' has no partition %d", dataset->recipe.name,
                                       partition));
    cue_wish_t wish = {(uint32_t)partition, (uint32_t)dataset->wishes.count};
    int code = CUE_TRY_RESERVE(&dataset->engine->heap, &dataset->wishes, 1)
                   ? keep_place(dataset, place, &wish.place)
                   : cue_no_memory();
    if (code == 0) dataset->wishes.items[dataset->wishes.count++] = wish;
    return end(dataset, code);
}

/* ---- What its tasks need ---- */

static int check_least(const char *what, int64_t number, int least) {
    if (number >= least) return 0;
    return cue_refuse("%s must be at least %d, not %lld", what, least, (long long)number);
}

cue_dataset_t *cue_dataset_retries(cue_dataset_t *dataset, int retries) {
    if (!begin(dataset)) return NULL;
    int code = check_least("the number of retries", retries, 0);
    if (code == 0) dataset->needs.max_attempts = (uint32_t)CUE_MIN(retries, INT32_MAX - 1) + 1;
    return end(dataset, code);
}

static int set_time(const char *what, int64_t time_ms, uint64_t *time_us) {
    int code = check_least(what, time_ms, 0);
    if (code == 0) *time_us = (uint64_t)CUE_MIN(time_ms, CUE_LONGEST_TIME_US / 1000) * 1000;
    return code;
}

cue_dataset_t *cue_dataset_retry_delay(cue_dataset_t *dataset, int64_t delay_ms) {
    if (!begin(dataset)) return NULL;
    return end(dataset, set_time("a retry delay", delay_ms, &dataset->needs.retry_delay_us));
}

cue_dataset_t *cue_dataset_time_limit(cue_dataset_t *dataset, int64_t limit_ms) {
    if (!begin(dataset)) return NULL;
    return end(dataset, set_time("a time limit", limit_ms, &dataset->needs.time_limit_us));
}

static int require(cue_dataset_t *self, const char *name, uint32_t amount) {
    if (name == NULL || name[0] == '\0') return cue_refuse("a resource needs a name");
    if (strcmp(name, "cpus") == 0) return self->needs.cpus = amount, 0;
    CUE_EACH(resource, &self->resources)
        if (strcmp(resource->name, name) == 0) return resource->amount = amount, 0;
    cue_resource_t added = {.amount = amount};
    if (!CUE_TRY_RESERVE(&self->engine->heap, &self->resources, 1)) return cue_no_memory();
    int code = keep_text(self, name, &added.name);
    if (code == 0) self->resources.items[self->resources.count++] = added;
    return code;
}

cue_dataset_t *cue_dataset_require(cue_dataset_t *dataset, const char *resource, int amount) {
    if (!begin(dataset)) return NULL;
    int code = check_least("the amount of a resource", amount, 1);
    return end(dataset, code != 0 ? code : require(dataset, resource, (uint32_t)amount));
}

cue_dataset_t *cue_dataset_side_effects(cue_dataset_t *dataset) {
    if (!begin(dataset)) return NULL;
    dataset->needs.side_effects = true;
    return end(dataset, 0);
}

cue_dataset_t *cue_dataset_name(cue_dataset_t *dataset, const char *name) {
    if (!begin(dataset)) return NULL;
    return end(dataset, name != NULL ? keep_text(dataset, name, &dataset->recipe.name)
                                     : cue_refuse("the dataset's name is NULL"));
}
