#include "base/frame.h"

/* Most events fit, and so are packed only once. */
enum { USUAL_BYTES = 128 };

bool cue_try_pack_event(cue_heap_t *heap, cue_buffer_t *frame, cue_event_type_t type,
                        const void *body) {
    for (size_t size = USUAL_BYTES; CUE_TRY_RESERVE(heap, frame, size);) {
        size_t room = frame->capacity - frame->count;
        size = cue_pack_event(type, body, frame->items + frame->count, room);
        if (size > room) continue;
        frame->count += size;
        return true;
    }
    return false;
}

bool cue_try_pack(cue_heap_t *heap, cue_buffer_t *buffer, cue_packer_fn *packer,
                  const void *value) {
    size_t size = packer(value, NULL, 0);
    if (!CUE_TRY_RESERVE(heap, buffer, size)) return false;
    buffer->count += packer(value, buffer->items + buffer->count, size);
    return true;
}

cue_bytes_t cue_pack_in(cue_arena_t *arena, cue_packer_fn *packer, const void *value) {
    size_t size = packer(value, NULL, 0);
    void *bytes = cue_arena_alloc(arena, size);
    return cue_bytes(bytes, packer(value, bytes, size));
}
