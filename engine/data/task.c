/* What a function asks of its task: to take its records, and to tell it where it runs. */
#include "data/task.h"

#include "base/properties.h"
#include "data/records.h"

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

void *cue_scratch(cue_task_t *task, size_t size) {
    if (CUE_TRY_RESERVE(task->body->heap, &task->scratch, CUE_MAX(size, 1)))
        return task->scratch.items;
    cue_body_no_memory(task->body);
    return NULL;
}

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

const char *cue_task_property(const cue_task_t *task, const char *key) {
    return key != NULL ? cue_property_value(task->body->plan->properties, key) : NULL;
}

const char *cue_task_resource(const cue_task_t *task, const char *name) {
    return name != NULL ? cue_property_value(task->body->order->resources, name) : NULL;
}
