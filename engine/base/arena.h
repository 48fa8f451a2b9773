/* Memory that is handed out piece by piece and given back all at once. */
#pragma once

#include "base/heap.h"

/* Starts as zeros but for its heap. */
typedef struct {
    cue_heap_t *heap;
    struct cue_arena_chunk *chunks;
    size_t used; /* of the newest chunk */
} cue_arena_t;

/* Aligned for any type, and not zeroed. Takes a void * so that a cue_cursor_t can call it. */
void *cue_arena_try_alloc(void *arena, size_t size);
void *cue_arena_alloc(cue_arena_t *arena, size_t size);

/* Takes back every piece, but keeps a little memory for the next use. */
void cue_arena_reset(cue_arena_t *arena);
void cue_arena_free(cue_arena_t *arena);
