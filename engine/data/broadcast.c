/* Broadcast values, each fetched from the driver once for a task body. */
#include "data/task.h"

#include <inttypes.h>
#include <stdalign.h>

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
