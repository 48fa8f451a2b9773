/* The memory and files that a task body holds until it ends. */
#include "data/task.h"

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
