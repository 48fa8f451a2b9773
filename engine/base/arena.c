#include "base/arena.h"

#include <stdalign.h>

enum { FIRST_CHUNK_BYTES = 256, CHUNK_BYTES = 64 << 10 };

struct cue_arena_chunk {
    struct cue_arena_chunk *older;
    size_t size;
    alignas(max_align_t) char memory[];
};

void *cue_arena_try_alloc(void *arena, size_t size) {
    cue_arena_t *self = arena;
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    struct cue_arena_chunk *chunk = self->chunks;
    if (chunk == NULL || size > chunk->size - self->used) {
        size_t usual = chunk == NULL ? FIRST_CHUNK_BYTES : CUE_MIN(2 * chunk->size, CHUNK_BYTES);
        chunk = cue_try_resize(self->heap, NULL, sizeof *chunk + CUE_MAX(size, usual));
        if (chunk == NULL) return NULL;
        chunk->older = self->chunks;
        chunk->size = CUE_MAX(size, usual);
        self->chunks = chunk;
        self->used = 0;
    }
    self->used += size;
    return chunk->memory + self->used - size;
}

void *cue_arena_alloc(cue_arena_t *arena, size_t size) {
    void *memory = cue_arena_try_alloc(arena, size);
    if (memory == NULL) cue_heap_exhausted(arena->heap);
    return memory;
}

void cue_arena_free(cue_arena_t *arena) {
    while (arena->chunks != NULL) {
        struct cue_arena_chunk *chunk = arena->chunks;
        arena->chunks = chunk->older;
        cue_free(chunk);
    }
}

void cue_arena_reset(cue_arena_t *arena) {
    struct cue_arena_chunk *kept = arena->chunks;
    if (kept == NULL) return;
    if (kept->size > CHUNK_BYTES) kept = NULL;
    if (kept != NULL) arena->chunks = kept->older;
    cue_arena_free(arena);
    if (kept != NULL) kept->older = NULL;
    arena->chunks = kept;
    arena->used = 0;
}
