/* While combining, each item comes after a word that gives the room for its total. A total that
 * outgrows its room moves to the end, and its old item is marked as left. */
#include "data/batch.h"

#include "data/records.h"

enum { FIRST_SLOTS = 16, OFFSET_BITS = 40, TAG_SHIFT = 16 };

static const uint32_t LEFT = UINT32_C(1) << 31;
/* A slot is 0, or an item's offset under some bits of its key's hash. */
static const uint64_t OFFSET_MASK = (UINT64_C(1) << OFFSET_BITS) - 1;

/* Neither the low bits, which chose the slot, nor the high ones, which chose the partition. */
static uint64_t tag_of(uint64_t hash) { return hash << TAG_SHIFT & ~OFFSET_MASK; }

static uint32_t room_of(const uint8_t *item) { return cue_load_u32(item - sizeof(uint32_t)); }

static uint8_t *write_item(uint8_t *item, cue_bytes_t key, cue_bytes_t value) {
    cue_item_head_t head = {(uint32_t)key.size, (uint32_t)value.size};
    memcpy(item, &head, sizeof head);
    return cue_put_bytes(cue_put_bytes(item + sizeof head, key), value);
}

/* The next item from *offset on, or NULL. */
static const uint8_t *next_item(const cue_batch_t *self, size_t *offset) {
    bool combining = self->combiner.call != NULL;
    while (*offset < self->items.count) {
        const uint8_t *item = self->items.items + *offset + (combining ? sizeof(uint32_t) : 0);
        cue_record_t record = cue_item_record(item);
        uint32_t room = combining ? room_of(item) : (uint32_t)record.value.size;
        *offset = (size_t)((const uint8_t *)record.value.data - self->items.items) + (room & ~LEFT);
        if ((room & LEFT) == 0) return item;
    }
    return NULL;
}

static void free_table(cue_batch_t *self) {
    cue_free(self->slots);
    self->slots = NULL;
    self->slot_count = 0;
}

__attribute__((noinline)) static int grow_table(cue_batch_t *self) {
    size_t count = CUE_MAX(2 * self->slot_count, FIRST_SLOTS), offset = 0;
    free_table(self);
    self->slots = cue_body_alloc(self->combiner.body, count * sizeof *self->slots);
    if (self->slots == NULL) return CUE_ENOMEM;
    self->slot_count = count;
    for (const uint8_t *item; (item = next_item(self, &offset)) != NULL;) {
        uint64_t hash = cue_hash_key(cue_item_record(item).key);
        size_t at = hash & (count - 1);
        while (self->slots[at] != 0) at = (at + 1) & (count - 1);
        self->slots[at] = tag_of(hash) | (uint64_t)(item - self->items.items);
    }
    return 0;
}

static bool reserve_total(cue_batch_t *self, size_t key_size, size_t room) {
    return CUE_TRY_RESERVE(self->combiner.body->heap, &self->items,
                           sizeof(uint32_t) + sizeof(cue_item_head_t) + key_size + room);
}

/* Returns the new item's offset. Its room has been reserved. */
static size_t append_total(cue_batch_t *self, cue_bytes_t key, cue_bytes_t total, size_t room) {
    size_t offset = self->items.count + sizeof(uint32_t);
    cue_store_u32(self->items.items + self->items.count, (uint32_t)room);
    write_item(self->items.items + offset, key, total);
    self->items.count = offset + sizeof(cue_item_head_t) + key.size + room;
    return offset;
}

/* Makes the total of a slot's item `size` bytes long, keeping what fits. NULL fails the body. */
__attribute__((noinline)) static uint8_t *resize_total(cue_batch_t *self, uint64_t *slot,
                                                       cue_bytes_t key, size_t size) {
    size_t offset = *slot & OFFSET_MASK, room = room_of(self->items.items + offset);
    if (cue_task_check_size(&self->combiner, key.size, size) != 0) return NULL;
    if (size > room) {
        size_t new_room = CUE_MIN(CUE_MAX(size, 2 * room), CUE_RECORD_BYTES);
        if (!reserve_total(self, key.size, new_room)) {
            cue_body_no_memory(self->combiner.body);
            return NULL;
        }
        uint8_t *old = self->items.items + offset;
        cue_store_u32(old - sizeof(uint32_t), (uint32_t)room | LEFT);
        offset = append_total(self, key, cue_item_record(old).value, new_room);
        *slot = (*slot & ~OFFSET_MASK) | offset;
    }
    cue_item_head_t head = {(uint32_t)key.size, (uint32_t)size};
    memcpy(self->items.items + offset, &head, sizeof head);
    return self->items.items + offset + sizeof head + key.size;
}

static int fold(cue_batch_t *self, uint64_t *slot, cue_bytes_t key, cue_bytes_t old,
                cue_bytes_t value) {
    cue_task_t *task = &self->combiner;
    cue_combine_fn *combine = task->call->function.combine;
    if (combine == cue_sum_int && cue_try_add_int((void *)old.data, old.size, value)) return 0;
    size_t kept_size = old.size; /* joined in place, or many values would take quadratic time */
    if (combine != cue_concat) {
        cue_total_t total = {(void *)old.data, old.size};
        int code = cue_task_judge(task, combine(task, &total, value));
        if (code != 0 || (total.data == old.data && total.size == old.size)) return code;
        kept_size = 0;
        value = cue_bytes(total.data, total.size);
    }
    /* Bytes that outgrow their room are not among the items, so those may move. */
    uint8_t *total = resize_total(self, slot, key, kept_size + value.size);
    if (total == NULL) return task->body->error->code;
    if (value.size > 0) memmove(total + kept_size, value.data, value.size);
    return 0;
}

/* The first slot from `at` on that is empty, or may be the hash's. */
static size_t probe(const cue_batch_t *self, uint64_t hash, size_t at) {
    for (;; at++) {
        at &= self->slot_count - 1;
        if ((self->slots[at] & ~OFFSET_MASK) == tag_of(hash) || self->slots[at] == 0) return at;
    }
}

/* The search starts at `at`: the hash itself, or as far as an earlier probe got. */
static int combine(cue_batch_t *self, uint64_t hash, size_t at, cue_record_t record) {
    for (; self->slots[at = probe(self, hash, at)] != 0; at++) {
        cue_record_t held = cue_item_record(self->items.items + (self->slots[at] & OFFSET_MASK));
        if (cue_same_bytes(held.key, record.key))
            return fold(self, &self->slots[at], record.key, held.value, record.value);
    }
    if (!reserve_total(self, record.key.size, record.value.size))
        return cue_body_no_memory(self->combiner.body);
    self->slots[at] =
        tag_of(hash) | append_total(self, record.key, record.value, record.value.size);
    self->count++;
    return 0;
}

/* ---- A table too large for the processor's cache ----
 * Each record would wait for memory twice, for its slot and for its item. So small records pass
 * through a ring: the slot is asked for as one enters, and the item when it is half-way round. */

enum { CACHED_SLOTS = 4096, RING = 16, HELD_BYTES = 48 };

struct cue_held_record {
    uint64_t hash;
    size_t at;
    cue_item_head_t head;
    uint8_t bytes[HELD_BYTES];
};

static void prefetch_item(const cue_batch_t *self, cue_held_record_t *held) {
    held->at = probe(self, held->hash, held->at);
    const uint8_t *item = self->items.items + (self->slots[held->at] & OFFSET_MASK);
    __builtin_prefetch(item);
    __builtin_prefetch(item + 32); /* it may straddle two cache lines */
}

static int combine_oldest(cue_batch_t *self) {
    const cue_held_record_t *held = &self->held[self->released++ % RING];
    cue_record_t record = {{held->bytes, held->head.key_size},
                           {held->bytes + held->head.key_size, held->head.value_size}};
    return combine(self, held->hash, held->at, record);
}

__attribute__((noinline)) static int combine_held(cue_batch_t *self) {
    int code = 0;
    while (code == 0 && self->released < self->entered) code = combine_oldest(self);
    return code;
}

static int hold(cue_batch_t *self, uint64_t hash, cue_bytes_t key, cue_bytes_t value) {
    if (self->held == NULL)
        self->held = cue_body_alloc(self->combiner.body, RING * sizeof *self->held);
    if (self->held == NULL) return CUE_ENOMEM;
    cue_held_record_t *held = &self->held[self->entered++ % RING];
    held->hash = held->at = hash;
    held->head = (cue_item_head_t){(uint32_t)key.size, (uint32_t)value.size};
    cue_put_bytes(cue_put_bytes(held->bytes, key), value);
    __builtin_prefetch(&self->slots[hash & (self->slot_count - 1)]);
    prefetch_item(self, &self->held[(self->entered + RING / 2) % RING]);
    return self->entered - self->released == RING ? combine_oldest(self) : 0;
}

/* Every record of a combining shuffle comes this way, so all but the rare calls are inlined. */
__attribute__((flatten)) static int combine_soon(cue_batch_t *self, cue_bytes_t key,
                                                 cue_bytes_t value) {
    uint64_t hash = cue_hash_key(key);
    bool is_full = 2 * self->count >= self->slot_count;
    if (!is_full && self->slot_count > CACHED_SLOTS && key.size + value.size <= HELD_BYTES)
        return hold(self, hash, key, value);
    int code = combine_held(self);
    if (code == 0 && is_full) code = grow_table(self);
    return code != 0 ? code : combine(self, hash, hash, (cue_record_t){key, value});
}

/* ---- The batch ---- */

int cue_batch_add(cue_batch_t *self, cue_bytes_t key, cue_bytes_t value) {
    if (self->combiner.call != NULL) return combine_soon(self, key, value);
    cue_body_t *body = self->combiner.body;
    size_t size = sizeof(cue_item_head_t) + key.size + value.size;
    if (!CUE_TRY_RESERVE(body->heap, &self->items, size)) return cue_body_no_memory(body);
    write_item(self->items.items + self->items.count, key, value);
    self->items.count += size;
    self->count++;
    return 0;
}

int cue_batch_list(cue_batch_t *self) {
    cue_body_t *body = self->combiner.body;
    int code = combine_held(self);
    if (code != 0) return code;
    free_table(self);
    self->entries = cue_try_resize(body->heap, NULL, 2 * self->count * sizeof *self->entries);
    if (self->entries == NULL) return cue_body_no_memory(body);
    for (size_t i = 0, offset = 0; i < self->count; i++)
        self->entries[i] = (cue_entry_t){.item = next_item(self, &offset)};
    return 0;
}

void cue_batch_clear(cue_batch_t *self) {
    free_table(self);
    cue_free(self->entries);
    self->entries = NULL;
    self->count = self->items.count = self->entered = self->released = 0;
}

void cue_batch_free(cue_batch_t *self) {
    cue_batch_clear(self);
    cue_free(self->held);
    self->held = NULL;
    CUE_VECTOR_FREE(&self->items);
    CUE_VECTOR_FREE(&self->combiner.scratch);
}
