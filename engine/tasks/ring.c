#include "tasks/ring.h"

static cue_ring_entry_t *entry_for(const cue_ring_t *self, uint64_t id) {
    return &self->entries[id & (self->capacity - 1)];
}

/* Ids that did not collide in the old ring cannot in one of twice the size. */
static void grow(cue_heap_t *heap, cue_ring_t *self) {
    cue_ring_t old = *self;
    self->capacity = CUE_MAX(2 * old.capacity, 16);
    self->entries = CUE_NEW_ARRAY(heap, cue_ring_entry_t, self->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].value != NULL) *entry_for(self, old.entries[i].id) = old.entries[i];
    cue_free(old.entries);
}

void cue_ring_add(cue_heap_t *heap, cue_ring_t *self, uint64_t id, void *value) {
    if (2 * ++self->count > self->capacity) grow(heap, self);
    cue_ring_entry_t *entry = entry_for(self, id);
    if (entry->value != NULL) cue_map_put(heap, &self->overtaken, entry->id, entry->value);
    *entry = (cue_ring_entry_t){id, value};
}

void *cue_ring_find(const cue_ring_t *self, uint64_t id) {
    if (self->count == 0) return NULL;
    const cue_ring_entry_t *entry = entry_for(self, id);
    return entry->id == id ? entry->value : cue_map_get(&self->overtaken, id);
}

void cue_ring_remove(cue_ring_t *self, uint64_t id) {
    cue_ring_entry_t *entry = entry_for(self, id);
    if (entry->id == id)
        entry->value = NULL;
    else
        cue_map_remove(&self->overtaken, id);
    self->count--;
}
