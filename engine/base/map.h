/* Hash tables from numbers, or from names, to pointers that are not NULL. They start as all
 * zeros. The order of a walk depends only on the calls made, so runs repeat. */
#pragma once

#include "base/heap.h"
#include <stdint.h>

typedef struct {
    uint64_t key; /* the number, or the hash of the name */
    const char *name;
    void *value;
} cue_map_entry_t;

typedef struct {
    cue_map_entry_t *entries;
    size_t count, capacity;
} cue_map_t;

/* Getting and removing give the value, or NULL. Putting replaces. */
void *cue_map_get(const cue_map_t *map, uint64_t key);
void cue_map_put(cue_heap_t *heap, cue_map_t *map, uint64_t key, void *value);
void *cue_map_remove(cue_map_t *map, uint64_t key);

/* A name is borrowed while it is in the map; usually the value holds it. */
void *cue_map_get_named(const cue_map_t *map, const char *name);
void cue_map_put_named(cue_heap_t *heap, cue_map_t *map, const char *name, void *value);
void *cue_map_remove_named(cue_map_t *map, const char *name);

/* After true, the next put cannot fail. */
bool cue_map_try_reserve(cue_heap_t *heap, cue_map_t *map);
/* Frees the table, but not the values. */
void cue_map_free(cue_map_t *map);

/* The next value from *position on, or NULL. */
void *cue_map_next(const cue_map_t *map, size_t *position);

/* Points `item`, a `type *`, at each value. The body must neither put nor remove. */
#define CUE_EACH_VALUE(type, item, map)                                                            \
    for (size_t item##_at = 0, item##_once = 1; item##_once; item##_once = 0)                      \
        for (type * item; (item = cue_map_next(map, &item##_at)) != NULL;)
