/* What tasks share with the caller: broadcast values and accumulators. */
#include "engine.h"

#include "data/driver.h"

/* ---- Broadcast values ---- */

static cue_block_id_t block_of(uint64_t id) { return (cue_block_id_t){CUE_BLOCK_BROADCAST, id, 0}; }

int64_t cue_broadcast(cue_engine_t *engine, cue_bytes_t value) {
    if (engine == NULL) return cue_missing("engine");
    if (value.data == NULL && value.size > 0) return cue_refuse("the value to broadcast is NULL");
    cue_engine_lock(engine);
    const uint64_t id = engine->next_broadcast++;
    int code = cue_engine_check(engine);
    if (code == 0) {
        cue_engine_step_out(engine);
        code = cue_share_block(engine->io, block_of(id), value, cue_engine_keep_bytes(engine),
                               cue_last_error());
        cue_engine_step_in(engine);
    }
    if (code == 0 && !cue_map_try_reserve(&engine->heap, &engine->broadcasts)) {
        engine->io->ops->remove_block(engine->io, block_of(id));
        code = cue_no_memory();
    }
    if (code == 0) cue_map_put(&engine->heap, &engine->broadcasts, id, engine);
    cue_engine_unlock(engine);
    return code != 0 ? code : (int64_t)id;
}

int cue_broadcast_release(cue_engine_t *engine, int64_t id) {
    if (engine == NULL) return cue_missing("engine");
    int code = 0;
    cue_engine_lock(engine);
    if (cue_map_get(&engine->broadcasts, (uint64_t)id) == NULL) {
        code = cue_refuse("there is no broadcast value %lld", (long long)id);
    } else if (!CUE_TELL(engine, blocks_release, CUE_BLOCK_BROADCAST, (uint64_t)id)) {
        code = cue_no_memory();
    } else {
        cue_map_remove(&engine->broadcasts, (uint64_t)id);
        engine->io->ops->remove_block(engine->io, block_of((uint64_t)id));
    }
    cue_engine_unlock(engine);
    return code;
}

/* ---- Accumulators ---- */

typedef struct {
    cue_buffer_t total;
    const char *combine;
    cue_error_t *failure; /* an update was lost, so the total would mislead */
    char name[];
} accumulator_t;

static bool add_accumulator(cue_engine_t *engine, const cue_update_t *update) {
    if (!cue_map_try_reserve(&engine->heap, &engine->accumulators)) return false;
    size_t name_size = strlen(update->name) + 1, combine_size = strlen(update->combine) + 1;
    accumulator_t *self = cue_try_alloc(&engine->heap, sizeof *self + name_size + combine_size);
    if (self == NULL || !cue_try_append(&engine->heap, &self->total, update->value)) return false;
    memcpy(self->name, update->name, name_size);
    self->combine = memcpy(self->name + name_size, update->combine, combine_size);
    cue_map_put_named(&engine->heap, &engine->accumulators, self->name, self);
    return true;
}

static bool merge(cue_engine_t *engine, accumulator_t *self, const cue_update_t *update) {
    if (self->failure != NULL) return true;
    cue_error_t error;
    error.code = CUE_OK;
    if (strcmp(self->combine, update->combine) != 0)
        cue_error_set(&error, CUE_EUSAGE, "it was added to with both '%s' and '%s'", self->combine,
                      update->combine);
    else if (cue_merge_update(&engine->functions, update, &engine->heap, &self->total, &error) == 0)
        return true;
    self->failure = cue_try_alloc(&engine->heap, sizeof error);
    if (self->failure == NULL) return false;
    cue_error_set(self->failure, error.code, "the accumulator '%s' has no value: %s", self->name,
                  error.message);
    return true;
}

void cue_accumulator_take(cue_engine_t *engine, const cue_update_t *update) {
    accumulator_t *self = cue_map_get_named(&engine->accumulators, update->name);
    if (!(self != NULL ? merge(engine, self, update) : add_accumulator(engine, update)))
        cue_engine_fail(engine, CUE_ENOMEM, "out of memory: an accumulator lost an update");
}

static void forget(cue_engine_t *engine, accumulator_t *self) {
    cue_map_remove_named(&engine->accumulators, self->name);
    CUE_VECTOR_FREE(&self->total);
    cue_free(self);
}

static int64_t read_total(cue_engine_t *engine, const char *name, void *buffer, size_t capacity,
                          bool drains) {
    if (engine == NULL) return cue_missing("engine");
    if (name == NULL) return cue_refuse("the accumulator's name is NULL");
    if (buffer == NULL && capacity > 0) return cue_refuse("the buffer for '%s' is NULL", name);
    cue_engine_lock(engine);
    accumulator_t *self = cue_map_get_named(&engine->accumulators, name);
    int64_t size = 0;
    if (engine->failure.code == CUE_ENOMEM) {
        size = cue_engine_check(engine);
    } else if (self != NULL && self->failure != NULL) {
        *cue_last_error() = *self->failure;
        size = self->failure->code;
    } else if (self != NULL) {
        size = (int64_t)self->total.count;
        if (size > 0 && capacity > 0)
            memcpy(buffer, self->total.items, CUE_MIN(self->total.count, capacity));
        if (drains && self->total.count <= capacity) forget(engine, self);
    }
    cue_engine_unlock(engine);
    return size;
}

int64_t cue_accumulator(cue_engine_t *engine, const char *name, void *buffer, size_t capacity) {
    return read_total(engine, name, buffer, capacity, false);
}

int64_t cue_accumulator_drain(cue_engine_t *engine, const char *name, void *buffer,
                              size_t capacity) {
    return read_total(engine, name, buffer, capacity, true);
}

int cue_counter(cue_engine_t *engine, const char *name, int64_t *count) {
    if (count == NULL) return cue_refuse("the count to read into is NULL");
    *count = 0;
    cue_number_t room;
    int64_t size = cue_accumulator(engine, name, room.bytes, sizeof room.bytes);
    if (size <= 0) return (int)size;
    if (size != sizeof room.bytes)
        return cue_refuse("the accumulator '%s' has %lld bytes, and so is no count", name,
                          (long long)size);
    *count = cue_to_int(cue_bytes(room.bytes, sizeof room.bytes));
    return 0;
}
