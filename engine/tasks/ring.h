/* Flights by their id. Ids are consecutive and most flights end in about the order of their launch,
 * so a ring finds them with far fewer cache misses than a hash table. One that is still there when
 * the ring comes round moves to a table. */
#pragma once

#include "base/map.h"

typedef struct {
    uint64_t id;
    void *value;
} cue_ring_entry_t;

/* Starts as all zeros. */
typedef struct {
    cue_ring_entry_t *entries;
    size_t capacity, count;
    cue_map_t overtaken;
} cue_ring_t;

void cue_ring_add(cue_heap_t *heap, cue_ring_t *self, uint64_t id, void *value);
/* NULL if it is not there. */
void *cue_ring_find(const cue_ring_t *self, uint64_t id);
/* It must be there. */
void cue_ring_remove(cue_ring_t *self, uint64_t id);
