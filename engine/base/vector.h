/* Growing arrays of any type. They start as all zeros. The macros evaluate `vector` many times. */
#pragma once

#include "base/heap.h"
#include <stagecue.h>
#include <string.h>

#define CUE_VECTOR(type)                                                                           \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `count` items in all; `items_p` is the address of the pointer to them. */
bool cue_vector_grow(cue_heap_t *heap, void *items_p, size_t *capacity, size_t count,
                     size_t item_size);

/* Makes room for `more` items after those it has. */
#define CUE_TRY_RESERVE(heap, vector, more)                                                        \
    ((vector)->capacity - (vector)->count >= (size_t)(more) ||                                     \
     cue_vector_grow(heap, &(vector)->items, &(vector)->capacity, (vector)->count + (more),        \
                     sizeof *(vector)->items))
#define CUE_RESERVE(heap, vector, more)                                                            \
    (CUE_TRY_RESERVE(heap, vector, more) ? (void)0 : cue_heap_exhausted(heap))

#define CUE_PUSH(heap, vector, ...)                                                                \
    (CUE_RESERVE(heap, vector, 1), (vector)->items[(vector)->count] = (__VA_ARGS__),               \
     (void)(vector)->count++)
#define CUE_POP(vector) ((vector)->items[--(vector)->count])
#define CUE_LAST(vector) ((vector)->items[(vector)->count - 1])
/* Removes an item by moving the last into its place. */
#define CUE_SWAP_REMOVE(vector, index)                                                             \
    ((vector)->items[index] = CUE_LAST(vector), (void)(vector)->count--)
#define CUE_VECTOR_FREE(vector)                                                                    \
    (cue_free((vector)->items), (void)memset(vector, 0, sizeof *(vector)))

/* Points `item` at each item of a vector, or of a list in an event. The body must not grow it. */
#define CUE_EACH(item, vector)                                                                     \
    for (__typeof__((vector)->items[0]) *item = (vector)->items;                                   \
         item != NULL && item < (vector)->items + (vector)->count; item++)

/* Lends a vector to a list in an event. */
#define CUE_AS_LIST(vector)                                                                        \
    { (vector)->items, (vector)->count }

typedef CUE_VECTOR(uint8_t) cue_buffer_t;

static inline cue_bytes_t cue_buffer_bytes(const cue_buffer_t *buffer) {
    return cue_bytes(buffer->items != NULL ? buffer->items : (const uint8_t *)"", buffer->count);
}

static inline bool cue_try_append(cue_heap_t *heap, cue_buffer_t *buffer, cue_bytes_t bytes) {
    if (!CUE_TRY_RESERVE(heap, buffer, bytes.size)) return false;
    if (bytes.size > 0) memcpy(buffer->items + buffer->count, bytes.data, bytes.size);
    buffer->count += bytes.size;
    return true;
}

static inline void cue_append(cue_heap_t *heap, cue_buffer_t *buffer, cue_bytes_t bytes) {
    if (!cue_try_append(heap, buffer, bytes)) cue_heap_exhausted(heap);
}

/* Empties a buffer that is used again and again, and gives back the memory of a rare large use. */
void cue_buffer_reset(cue_buffer_t *buffer);
