#include "base/vector.h"

enum { KEPT_BYTES = 1 << 20 };

bool cue_vector_grow(cue_heap_t *heap, void *items_p, size_t *capacity, size_t count,
                     size_t item_size) {
    size_t wanted = CUE_MAX(count, *capacity * 2), size;
    if (__builtin_mul_overflow(wanted, item_size, &size)) return false;
    void *items;
    memcpy(&items, items_p, sizeof items);
    items = cue_try_resize(heap, items, size);
    if (items == NULL) return false;
    memcpy(items_p, &items, sizeof items);
    *capacity = wanted;
    return true;
}

void cue_buffer_reset(cue_buffer_t *buffer) {
    if (buffer->capacity > KEPT_BYTES) CUE_VECTOR_FREE(buffer);
    buffer->count = 0;
}
