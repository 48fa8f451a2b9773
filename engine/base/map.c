/* Linear probing, at most half full, with no tombstones. */
#include "base/map.h"

#include <assert.h>
#include <string.h>
#include <xxhash.h>

/* Ids are mostly consecutive; multiplying by the golden ratio spreads them. */
static size_t home(const cue_map_t *map, uint64_t key) {
    return (size_t)(key * 0x9e3779b97f4a7c15U >> 32) & (map->capacity - 1);
}

static uint64_t hash(const char *name) { return XXH3_64bits(name, strlen(name)); }

/* The entry for that key, or the empty one where it belongs. */
static cue_map_entry_t *find(const cue_map_t *map, uint64_t key, const char *name) {
    for (size_t at = home(map, key);; at = (at + 1) & (map->capacity - 1)) {
        cue_map_entry_t *entry = &map->entries[at];
        if (entry->value == NULL) return entry;
        if (entry->key == key && (name == NULL || strcmp(entry->name, name) == 0)) return entry;
    }
}

bool cue_map_try_reserve(cue_heap_t *heap, cue_map_t *map) {
    if (2 * (map->count + 1) <= map->capacity) return true;
    cue_map_t larger = {.count = map->count, .capacity = CUE_MAX(2 * map->capacity, 4)};
    larger.entries = cue_try_alloc(heap, larger.capacity * sizeof *larger.entries);
    if (larger.entries == NULL) return false;
    for (size_t i = 0; i < map->capacity; i++) {
        cue_map_entry_t entry = map->entries[i];
        if (entry.value != NULL) *find(&larger, entry.key, entry.name) = entry;
    }
    cue_free(map->entries);
    *map = larger;
    return true;
}

static void *get(const cue_map_t *map, uint64_t key, const char *name) {
    return map->count > 0 ? find(map, key, name)->value : NULL;
}

static void put(cue_heap_t *heap, cue_map_t *map, cue_map_entry_t fresh) {
    assert(fresh.value != NULL);
    if (!cue_map_try_reserve(heap, map)) cue_heap_exhausted(heap);
    cue_map_entry_t *entry = find(map, fresh.key, fresh.name);
    map->count += entry->value == NULL;
    *entry = fresh;
}

static void *take(cue_map_t *map, uint64_t key, const char *name) {
    if (map->count == 0) return NULL;
    size_t mask = map->capacity - 1, hole = (size_t)(find(map, key, name) - map->entries);
    void *value = map->entries[hole].value;
    if (value == NULL) return NULL;
    /* Later entries that were pushed past the hole move back into it. */
    for (size_t at = (hole + 1) & mask; map->entries[at].value != NULL; at = (at + 1) & mask) {
        if (((at - home(map, map->entries[at].key)) & mask) < ((at - hole) & mask)) continue;
        map->entries[hole] = map->entries[at];
        hole = at;
    }
    map->entries[hole].value = NULL;
    map->count--;
    return value;
}

void *cue_map_get(const cue_map_t *map, uint64_t key) { return get(map, key, NULL); }
void *cue_map_remove(cue_map_t *map, uint64_t key) { return take(map, key, NULL); }
void cue_map_put(cue_heap_t *heap, cue_map_t *map, uint64_t key, void *value) {
    put(heap, map, (cue_map_entry_t){key, NULL, value});
}

void *cue_map_get_named(const cue_map_t *map, const char *name) {
    return get(map, hash(name), name);
}
void *cue_map_remove_named(cue_map_t *map, const char *name) { return take(map, hash(name), name); }
void cue_map_put_named(cue_heap_t *heap, cue_map_t *map, const char *name, void *value) {
    put(heap, map, (cue_map_entry_t){hash(name), name, value});
}

void cue_map_free(cue_map_t *map) {
    cue_free(map->entries);
    *map = (cue_map_t){0};
}

void *cue_map_next(const cue_map_t *map, size_t *position) {
    while (*position < map->capacity) {
        void *value = map->entries[(*position)++].value;
        if (value != NULL) return value;
    }
    return NULL;
}
