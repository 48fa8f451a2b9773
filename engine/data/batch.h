/* Records gathered in memory, to be sorted. With a combine function it holds each key once. */
#pragma once

#include "data/task.h"

/* An item is this, unaligned, and then the key and the value. */
typedef struct {
    uint32_t key_size, value_size;
} cue_item_head_t;

typedef struct {
    uint64_t rank;
    const uint8_t *item;
} cue_entry_t;

typedef struct cue_held_record cue_held_record_t;

/* Starts as zeros but for the body, call and partition of its combiner. */
typedef struct {
    cue_task_t combiner; /* its call is NULL if equal keys stay apart */
    cue_buffer_t items;
    size_t count;
    uint64_t *slots; /* the hash table, while combining */
    size_t slot_count;
    cue_held_record_t *held;  /* added, but not yet combined or counted */
    size_t entered, released; /* records that have gone into that ring, and out of it */
    cue_entry_t *entries;     /* once listed: `count` of them, and as many again to sort with */
} cue_batch_t;

int cue_batch_add(cue_batch_t *batch, cue_bytes_t key, cue_bytes_t value);
/* Makes the entries, in the order of their items. Nothing may be added until it is cleared. */
int cue_batch_list(cue_batch_t *batch);
void cue_batch_clear(cue_batch_t *batch);
void cue_batch_free(cue_batch_t *batch);

/* Both sorts are stable. Where keys are combined, bytewise order settles the compare's ties. */
int cue_batch_sort_by_rank(cue_batch_t *batch);
int cue_batch_sort_by_key(cue_batch_t *batch, cue_compare_fn *compare);
int cue_batch_compare(const cue_batch_t *batch, cue_compare_fn *compare, cue_bytes_t a,
                      cue_bytes_t b);

/* Counts the entries from the start. The table is no larger, and is freed before they are made. */
static inline size_t cue_batch_bytes(const cue_batch_t *batch) {
    return batch->items.count + batch->count * 2 * sizeof(cue_entry_t);
}

static inline cue_record_t cue_item_record(const uint8_t *item) {
    cue_item_head_t head;
    memcpy(&head, item, sizeof head);
    const uint8_t *key = item + sizeof head;
    return (cue_record_t){{key, head.key_size}, {key + head.key_size, head.value_size}};
}

/* For reading the entries in turn: sorted, their items lie all over memory. */
static inline cue_record_t cue_batch_record(const cue_batch_t *batch, size_t index) {
    enum { AHEAD = 16 };
    if (index + AHEAD < batch->count) __builtin_prefetch(batch->entries[index + AHEAD].item);
    return cue_item_record(batch->entries[index].item);
}
