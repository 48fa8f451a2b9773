/* What a function can ask of its task, but for reading (input.c) and accumulating. */
#include "data/task.h"

#include "data/records.h"
#include <inttypes.h>
#include <stdalign.h>

/* ---- Failing ---- */

static int __attribute__((format(printf, 4, 0)))
fail(cue_body_t *body, cue_outcome_t outcome, cue_code_t code, const char *format,
     va_list arguments) {
    if (body->error->code != 0) return body->error->code;
    body->failing_as = outcome;
    return cue_error_vset(body->error, code, format, arguments);
}

int cue_body_fail(cue_body_t *body, cue_outcome_t outcome, cue_code_t code, const char *format,
                  ...) {
    va_list arguments;
    va_start(arguments, format);
    int result = fail(body, outcome, code, format, arguments);
    va_end(arguments);
    return result;
}

int cue_fail(cue_task_t *task, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int code = fail(task->body, CUE_RAISED, CUE_EFAILED, format, arguments);
    va_end(arguments);
    return code;
}

int cue_fail_for_good(cue_task_t *task, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int code = fail(task->body, CUE_UNRETRYABLE, CUE_EFAILED, format, arguments);
    va_end(arguments);
    return code;
}

int cue_task_attach(cue_task_t *task, cue_bytes_t attachment) {
    enum { MOST_BYTES = 16 << 20 };
    cue_body_t *body = task->body;
    if (body->report_heap == NULL) return 0; /* The driver's merging has no report. */
    if (attachment.size > MOST_BYTES)
        return cue_body_fail(body, CUE_UNRETRYABLE, CUE_EUSAGE,
                             "function '%s' attached %zu bytes; the limit is 16 MiB",
                             task->call->function.name, attachment.size);
    body->attachment.count = 0;
    if (cue_try_append(body->report_heap, &body->attachment, attachment)) return 0;
    return cue_body_no_memory(body);
}

int cue_body_no_memory(cue_body_t *body) {
    return body->error->code != 0 ? body->error->code : cue_error_no_memory(body->error);
}

int cue_body_stopped(cue_body_t *body) {
    return cue_body_fail(body, CUE_KILLED, CUE_ECANCELLED, "the task was told to stop");
}

int cue_body_adopt(cue_body_t *body, int code) {
    return cue_body_fail(body, CUE_RAISED, code, "%s", body->aside->message);
}

int cue_body_name_host(cue_body_t *body) {
    cue_error_t *error = body->error;
    return cue_error_set(error, error->code, "%s (on host %s)", error->message,
                         body->io->self.host);
}

int cue_task_fail_unexplained(cue_task_t *task, int returned) {
    return cue_fail(task, "function '%s' returned %d", task->call->function.name, returned);
}

int cue_task_check_size(cue_task_t *task, size_t key_size, size_t value_size) {
    if (cue_record_fits(key_size, value_size)) return 0;
    return cue_body_fail(task->body, CUE_UNRETRYABLE, CUE_EUSAGE,
                         "function '%s' made a key of %zu bytes with a value of %zu; a record "
                         "holds at most 1 GiB",
                         task->call->function.name, key_size, value_size);
}

/* ---- Memory and blocks ---- */

void *cue_body_place(cue_body_t *body, size_t size) {
    void *memory = cue_arena_try_alloc(body->arena, size);
    if (memory != NULL) return memset(memory, 0, size);
    cue_body_no_memory(body);
    return NULL;
}

void *cue_body_alloc(cue_body_t *body, size_t size) {
    void *memory = cue_try_alloc(body->heap, size);
    if (memory == NULL) cue_body_no_memory(body);
    return memory;
}

struct cue_held_file {
    cue_file_t *file;
    cue_held_file_t *older;
};

cue_file_t **cue_body_hold(cue_body_t *body) {
    cue_held_file_t *held = cue_body_place(body, sizeof *held);
    if (held == NULL) return NULL;
    held->older = body->files;
    body->files = held;
    return &held->file;
}

void cue_body_close_files(cue_body_t *body) {
    for (; body->files != NULL; body->files = body->files->older)
        cue_close_file(&body->files->file);
}

int cue_body_need_scratch(cue_body_t *body, cue_file_t ***held) {
    if (*held == NULL) *held = cue_body_hold(body);
    if (*held == NULL) return body->error->code;
    return **held != NULL ? 0 : body->io->ops->create_scratch(body->io, *held, body->error);
}

void *cue_scratch(cue_task_t *task, size_t size) {
    if (CUE_TRY_RESERVE(task->body->heap, &task->scratch, CUE_MAX(size, 1)))
        return task->scratch.items;
    cue_body_no_memory(task->body);
    return NULL;
}

int cue_body_finish_block(cue_body_t *body, cue_file_t *file, cue_block_id_t id,
                          cue_cache_level_t level, cue_error_t *error) {
    /* Room comes first, since a block that the executor never hears of is never removed. */
    if (!CUE_TRY_RESERVE(body->report_heap, &body->written, 1)) return cue_error_no_memory(error);
    int code = file->ops->finish(file, error);
    if (code != 0) return code;
    body->written.items[body->written.count++] =
        (cue_block_t){id, file->size, file->memory != NULL ? level : CUE_CACHE_DISK};
    return 0;
}

/* ---- Records ---- */

int cue_emit(cue_task_t *task, cue_bytes_t key, cue_bytes_t value) {
    int code = cue_body_check(task->body);
    if (code != 0) return code;
    if (task->has_enough) return CUE_ENOUGH;
    if (task->out == NULL)
        return cue_body_fail(task->body, CUE_UNRETRYABLE, CUE_EUSAGE,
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

int cue_source_drain(cue_body_t *body, cue_source_t *source, cue_outlet_t *out) {
    cue_record_t record;
    int code;
    while ((code = cue_source_next(body, source, &record)) == 1 &&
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
        return cue_body_no_memory(task->body);
    }
    if (total->items == NULL && !CUE_TRY_RESERVE(heap, total, 1))
        return cue_body_no_memory(task->body);
    cue_total_t result = {total->items, total->count};
    code = cue_task_judge(task, combine(task, &result, value));
    if (code == 0) code = cue_task_check_size(task, 0, result.size);
    if (code != 0) return code;
    /* Bytes that outgrew the buffer are not in it, so it may move. */
    if (result.size > total->count && !CUE_TRY_RESERVE(heap, total, result.size - total->count))
        return cue_body_no_memory(task->body);
    if (result.data != total->items && result.size > 0)
        memmove(total->items, result.data, result.size);
    total->count = result.size;
    return 0;
}

/* ---- The context ---- */

cue_bytes_t cue_task_argument(const cue_task_t *task) { return task->call->argument; }
int cue_task_partition(const cue_task_t *task) { return (int)task->partition; }
int cue_task_stage_partition(const cue_task_t *task) { return (int)task->body->order->partition; }
int cue_task_attempt(const cue_task_t *task) { return (int)task->body->order->number; }
int64_t cue_task_id(const cue_task_t *task) { return (int64_t)task->body->order->task; }
int64_t cue_task_stage(const cue_task_t *task) { return (int64_t)task->body->plan->stage; }
int cue_task_stage_attempt(const cue_task_t *task) { return (int)task->body->plan->stage_attempt; }
const char *cue_task_host(const cue_task_t *task) { return task->body->io->self.host; }

const char *cue_task_folder(const cue_task_t *task) {
    return task->body->io != NULL ? cue_io_folder(task->body->io) : NULL;
}

bool cue_task_cancelled(const cue_task_t *task) { return atomic_load(&task->body->gauge->stop); }

static const char *last_value(const cue_property_list_t *properties, const char *key) {
    const char *value = NULL;
    CUE_EACH(property, properties) {
        if (key != NULL && strcmp(property->key, key) == 0) value = property->value;
    }
    return value;
}

const char *cue_task_property(const cue_task_t *task, const char *key) {
    return last_value(&task->body->plan->properties, key);
}

const char *cue_task_resource(const cue_task_t *task, const char *name) {
    return last_value(&task->body->order->resources, name);
}

/* ---- Broadcast values ---- */

static int load_broadcast(cue_body_t *body, cue_shared_value_t *shared) {
    cue_io_t *io = body->io;
    cue_block_id_t id = {CUE_BLOCK_BROADCAST, (uint64_t)shared->id, 0};
    cue_file_t **held = cue_body_hold(body);
    if (held == NULL) return cue_error_no_memory(body->aside);
    int code = io->ops->open_block(io, &io->driver, id, held, body->aside);
    if (code != 0) return code;
    cue_file_t *file = *held;
    if (file->memory != NULL && (uintptr_t)file->memory % alignof(max_align_t) == 0) {
        shared->value = cue_bytes(file->memory, file->size);
        return 0;
    }
    void *copy = cue_try_resize(body->heap, NULL, file->size);
    code = copy != NULL ? file->ops->read(file, 0, copy, file->size, body->aside)
                        : cue_error_no_memory(body->aside);
    shared->value = cue_bytes(copy, file->size);
    cue_close_file(held);
    return code;
}

int cue_task_broadcast(cue_task_t *task, int64_t id, cue_bytes_t *value) {
    cue_body_t *body = task->body;
    CUE_EACH(shared, &body->broadcasts) {
        if (shared->id != id) continue;
        *value = shared->value;
        return 0;
    }
    *value = CUE_EMPTY;
    if (body->io == NULL) return cue_fail(task, "the driver cannot read broadcast values");
    if (!CUE_TRY_RESERVE(body->heap, &body->broadcasts, 1)) return cue_body_no_memory(body);
    cue_shared_value_t shared = {.id = id};
    int code = load_broadcast(body, &shared);
    if (code != 0)
        return cue_body_fail(body, CUE_RAISED, code, "broadcast %" PRId64 " cannot be read%s: %s",
                             id, code == CUE_EINPUT ? ", and may have been released" : "",
                             body->aside->message);
    body->broadcasts.items[body->broadcasts.count++] = shared;
    *value = shared.value;
    return 0;
}
