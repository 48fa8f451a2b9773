/* The codec on our own memory. A frame is events one after another. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "codec.h"

/* Appends an event; `body` is the cue_ev_NAME_t of that type. */
bool cue_try_pack_event(cue_heap_t *heap, cue_buffer_t *frame, cue_event_type_t type,
                        const void *body);

/* CUE_TRY_PACK(heap, &frame, task_kill, .task = 7) */
#define CUE_TRY_PACK(heap, frame, name, ...)                                                       \
    cue_try_pack_event(heap, frame, (cue_event_type_t)CUE_TYPE_OF_##name,                          \
                       &(cue_ev_##name##_t){__VA_ARGS__})
#define CUE_PACK(heap, frame, name, ...)                                                           \
    (CUE_TRY_PACK(heap, frame, name, __VA_ARGS__) ? (void)0 : cue_heap_exhausted(heap))

/* Appends a record: cue_try_pack(heap, &buffer, cue_pack_plan, &plan). */
bool cue_try_pack(cue_heap_t *heap, cue_buffer_t *buffer, cue_packer_fn *packer, const void *value);

/* For cue_unpack_event and its like. What they give borrows from the bytes and the arena. */
static inline cue_cursor_t cue_cursor(cue_bytes_t bytes, cue_arena_t *arena) {
    const uint8_t *start = bytes.data;
    return (cue_cursor_t){start, start + bytes.size, cue_arena_try_alloc, arena, NULL};
}

/* Copies a record, with all that it points to, into the arena: CUE_KEEP(arena, needs, &a, &b). */
#define CUE_KEEP(arena, name, from, to)                                                            \
    do {                                                                                           \
        cue_cursor_t kept = cue_cursor(cue_pack_in(arena, cue_pack_##name, from), arena);          \
        if (!cue_unpack_##name(&kept, to)) cue_heap_exhausted((arena)->heap);                      \
    } while (0)
cue_bytes_t cue_pack_in(cue_arena_t *arena, cue_packer_fn *packer, const void *value);
