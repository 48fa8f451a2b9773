/* What a function can ask of its task, but for reading (input.c) and accumulating. */
#include "data/task.h"

#include "data/records.h"
#include <inttypes.h>
#include <stdalign.h>

/* ---- Failing ---- */

static int __attribute__((format(printf, 4, 0)))
fail(cue_attempt_t *attempt, cue_outcome_t outcome, cue_code_t code, const char *format,
     va_list arguments) {
    if (attempt->error->code != 0) return attempt->error->code;
    attempt->failing_as = outcome;
    return cue_error_vset(attempt->error, code, format, arguments);
}

int cue_attempt_fail(cue_attempt_t *attempt, cue_outcome_t outcome, cue_code_t code,
                     const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int result = fail(attempt, outcome, code, format, arguments);
    va_end(arguments);
    return result;
}

int cue_fail(cue_task_t *task, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int code = fail(task->attempt, CUE_RAISED, CUE_EFAILED, format, arguments);
    va_end(arguments);
    return code;
}

int cue_fail_for_good(cue_task_t *task, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int code = fail(task->attempt, CUE_UNRETRYABLE, CUE_EFAILED, format, arguments);
    va_end(arguments);
    return code;
}

int cue_attempt_no_memory(cue_attempt_t *attempt) {
    return attempt->error->code != 0 ? attempt->error->code : cue_error_no_memory(attempt->error);
}

int cue_attempt_stopped(cue_attempt_t *attempt) {
    return cue_attempt_fail(attempt, CUE_KILLED, CUE_ECANCELLED, "the task was told to stop");
}

int cue_attempt_name_host(cue_attempt_t *attempt) {
    cue_error_t *error = attempt->error;
    return cue_error_set(error, error->code, "%s (on host %s)", error->message,
                         attempt->io->self.host);
}

int cue_task_fail_unexplained(cue_task_t *task, int returned) {
    return cue_fail(task, "function '%s' returned %d", task->call->function.name, returned);
}

int cue_task_check_size(cue_task_t *task, size_t key_size, size_t value_size) {
    if (key_size <= CUE_RECORD_BYTES && value_size <= CUE_RECORD_BYTES - key_size) return 0;
    return cue_attempt_fail(task->attempt, CUE_UNRETRYABLE, CUE_EUSAGE,
                            "function '%s' made a key of %zu bytes with a value of %zu; a record "
                            "holds at most 1 GiB",
                            task->call->function.name, key_size, value_size);
}

/* ---- Memory and blocks ---- */

void *cue_attempt_place(cue_attempt_t *attempt, size_t size) {
    void *memory = cue_arena_try_alloc(attempt->arena, size);
    if (memory != NULL) return memset(memory, 0, size);
    cue_attempt_no_memory(attempt);
    return NULL;
}

void *cue_attempt_alloc(cue_attempt_t *attempt, size_t size) {
    void *memory = cue_try_alloc(attempt->heap, size);
    if (memory == NULL) cue_attempt_no_memory(attempt);
    return memory;
}

void *cue_scratch(cue_task_t *task, size_t size) {
    if (CUE_TRY_RESERVE(task->attempt->heap, &task->scratch, CUE_MAX(size, 1)))
        return task->scratch.items;
    cue_attempt_no_memory(task->attempt);
    return NULL;
}

int cue_attempt_finish_block(cue_attempt_t *attempt, cue_file_t *file, cue_block_id_t id,
                             cue_cache_level_t level, cue_error_t *error) {
    /* Room comes first, since a block that the executor never hears of is never removed. */
    if (!CUE_TRY_RESERVE(attempt->report_heap, &attempt->written, 1))
        return cue_error_no_memory(error);
    int code = file->ops->finish(file, error);
    if (code != 0) return code;
    attempt->written.items[attempt->written.count++] =
        (cue_block_t){id, file->size, file->memory != NULL ? level : CUE_CACHE_DISK};
    return 0;
}

/* ---- Records ---- */

int cue_emit(cue_task_t *task, cue_bytes_t key, cue_bytes_t value) {
    int code = cue_attempt_check(task->attempt);
    if (code != 0) return code;
    if (task->has_enough) return CUE_ENOUGH;
    if (task->out == NULL)
        return cue_attempt_fail(task->attempt, CUE_UNRETRYABLE, CUE_EUSAGE,
                                "function '%s' is of a kind that cannot emit records",
                                task->call->function.name);
    if ((key.size | value.size) > CUE_RECORD_BYTES / 2) {
        code = cue_task_check_size(task, key.size, value.size);
        if (code != 0) return code;
    }
    code = task->out->put(task->out, key, value);
    task->has_enough = code == CUE_ENOUGH;
    return code;
}

int cue_source_drain(cue_attempt_t *attempt, cue_source_t *source, cue_outlet_t *out) {
    cue_record_t record;
    int code;
    while ((code = cue_source_next(attempt, source, &record)) == 1 &&
           (code = out->put(out, record.key, record.value)) == 0) {
    }
    source->close(source);
    return code;
}

int cue_task_fold(cue_task_t *task, cue_heap_t *heap, cue_buffer_t *total, cue_bytes_t value) {
    cue_combine_fn *combine = task->call->function.combine;
    int code;
    if (combine == cue_concat) { /* in place, or many values would take quadratic time */
        code = cue_task_check_size(task, 0, total->count + value.size);
        if (code != 0 || cue_try_append(heap, total, value)) return code;
        return cue_attempt_no_memory(task->attempt);
    }
    if (total->items == NULL && !CUE_TRY_RESERVE(heap, total, 1))
        return cue_attempt_no_memory(task->attempt);
    cue_total_t result = {total->items, total->count};
    code = cue_task_judge(task, combine(task, &result, value));
    if (code == 0) code = cue_task_check_size(task, 0, result.size);
    if (code != 0) return code;
    /* Bytes that outgrew the buffer are not in it, so it may move. */
    if (result.size > total->count && !CUE_TRY_RESERVE(heap, total, result.size - total->count))
        return cue_attempt_no_memory(task->attempt);
    if (result.data != total->items && result.size > 0)
        memmove(total->items, result.data, result.size);
    total->count = result.size;
    return 0;
}

/* ---- The context ---- */

cue_bytes_t cue_task_argument(const cue_task_t *task) { return task->call->argument; }
int cue_task_partition(const cue_task_t *task) { return (int)task->partition; }
int cue_task_attempt(const cue_task_t *task) { return (int)task->attempt->order->number; }
int64_t cue_task_id(const cue_task_t *task) { return (int64_t)task->attempt->order->task; }
int64_t cue_task_stage(const cue_task_t *task) { return (int64_t)task->attempt->plan->stage; }
int cue_task_stage_attempt(const cue_task_t *task) {
    return (int)task->attempt->plan->stage_attempt;
}

bool cue_task_cancelled(const cue_task_t *task) { return atomic_load(&task->attempt->gauge->stop); }

static const char *last_value(const cue_property_list_t *properties, const char *key) {
    const char *value = NULL;
    CUE_EACH(property, properties) {
        if (key != NULL && strcmp(property->key, key) == 0) value = property->value;
    }
    return value;
}

const char *cue_task_property(const cue_task_t *task, const char *key) {
    return last_value(&task->attempt->plan->properties, key);
}

const char *cue_task_resource(const cue_task_t *task, const char *name) {
    return last_value(&task->attempt->order->resources, name);
}

/* ---- Broadcast values ---- */

static int load_broadcast(cue_attempt_t *attempt, cue_shared_value_t *shared) {
    cue_io_t *io = attempt->io;
    cue_block_id_t id = {CUE_BLOCK_BROADCAST, (uint64_t)shared->id, 0};
    cue_file_t *file;
    int code = io->ops->open_block(io, &io->driver, id, &file, attempt->aside);
    if (code != 0) return code;
    if (file->memory != NULL && (uintptr_t)file->memory % alignof(max_align_t) == 0) {
        shared->value = cue_bytes(file->memory, file->size);
        shared->file = file;
        return 0;
    }
    void *copy = cue_try_resize(attempt->heap, NULL, file->size);
    code = copy != NULL ? file->ops->read(file, 0, copy, file->size, attempt->aside)
                        : cue_error_no_memory(attempt->aside);
    shared->value = cue_bytes(copy, file->size);
    file->ops->close(file);
    return code;
}

int cue_task_broadcast(cue_task_t *task, int64_t id, cue_bytes_t *value) {
    cue_attempt_t *attempt = task->attempt;
    CUE_EACH(shared, &attempt->broadcasts) {
        if (shared->id != id) continue;
        *value = shared->value;
        return 0;
    }
    *value = CUE_EMPTY;
    if (attempt->io == NULL) return cue_fail(task, "the driver cannot read broadcast values");
    if (!CUE_TRY_RESERVE(attempt->heap, &attempt->broadcasts, 1))
        return cue_attempt_no_memory(attempt);
    cue_shared_value_t shared = {.id = id};
    int code = load_broadcast(attempt, &shared);
    if (code != 0)
        return cue_attempt_fail(
            attempt, CUE_RAISED, code, "broadcast %" PRId64 " cannot be read%s: %s", id,
            code == CUE_EINPUT ? ", and may have been released" : "", attempt->aside->message);
    attempt->broadcasts.items[attempt->broadcasts.count++] = shared;
    *value = shared.value;
    return 0;
}

void cue_attempt_close_broadcasts(cue_attempt_t *attempt) {
    CUE_EACH(shared, &attempt->broadcasts) {
        if (shared->file != NULL) shared->file->ops->close(shared->file);
    }
}
