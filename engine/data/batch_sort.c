/* Ranks and bytewise keys are sorted by radix, from the highest bits that differ, with eight bytes
 * of a key at a time as its rank. A user's order takes a merge sort. */
#include "data/batch.h"

#include "data/records.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, FEW = 32 };

/* Entries still to be put in order. Their keys agree in the first `ranked` bytes if their ranks
 * do; NO_KEYS means that equal ranks are in order already. */
typedef struct {
    size_t start, count, ranked;
} range_t;
static const size_t NO_KEYS = SIZE_MAX;

typedef struct {
    cue_batch_t *batch;
    CUE_VECTOR(range_t) ranges;
} radix_t;

static cue_bytes_t key_of(cue_entry_t entry) { return cue_item_record(entry.item).key; }

static bool precedes(cue_entry_t a, cue_entry_t b, size_t ranked) {
    if (a.rank != b.rank) return a.rank < b.rank;
    return ranked != NO_KEYS && cue_compare_bytewise(key_of(a), key_of(b)) < 0;
}

static void insert_each(cue_entry_t *entries, range_t range) {
    for (size_t i = 1; i < range.count; i++) {
        cue_entry_t entry = entries[i];
        size_t at = i;
        for (; at > 0 && precedes(entry, entries[at - 1], range.ranked); at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
    }
}

/* Ranks by the next eight bytes. Keys that have none left can differ only in length. */
static range_t rank_further(cue_entry_t *entries, range_t range) {
    size_t longest = 0;
    for (size_t i = 0; i < range.count; i++) {
        cue_bytes_t key = key_of(entries[i]);
        entries[i].rank = cue_key_prefix(key, range.ranked);
        longest = CUE_MAX(longest, key.size);
    }
    if (longest > range.ranked) return (range_t){range.start, range.count, range.ranked + 8};
    for (size_t i = 0; i < range.count; i++) entries[i].rank = key_of(entries[i]).size;
    return (range_t){range.start, range.count, NO_KEYS};
}

static void sort_later(radix_t *self, range_t range) {
    if (range.count <= FEW)
        insert_each(self->batch->entries + range.start, range);
    else
        self->ranges.items[self->ranges.count++] = range;
}

static void deal(radix_t *self, range_t range, unsigned shift) {
    cue_entry_t *entries = self->batch->entries + range.start;
    cue_entry_t *spare = self->batch->entries + self->batch->count;
    size_t ends[DIGITS] = {0}; /* counts, then starts, then ends */
    for (size_t i = 0; i < range.count; i++) ends[entries[i].rank >> shift & (DIGITS - 1)]++;
    for (size_t digit = 0, start = 0; digit < DIGITS; digit++) {
        size_t count = ends[digit];
        ends[digit] = start;
        start += count;
    }
    for (size_t i = 0; i < range.count; i++)
        spare[ends[entries[i].rank >> shift & (DIGITS - 1)]++] = entries[i];
    memcpy(entries, spare, range.count * sizeof *entries);
    for (size_t digit = 0, start = 0; digit < DIGITS; start = ends[digit++])
        if (ends[digit] - start > 1)
            sort_later(self, (range_t){range.start + start, ends[digit] - start, range.ranked});
}

static void refine(radix_t *self, range_t range) {
    cue_entry_t *entries = self->batch->entries + range.start;
    uint64_t differing = 0;
    for (size_t i = 1; i < range.count; i++) differing |= entries[i].rank ^ entries[0].rank;
    if (differing != 0) {
        unsigned width = 64 - (unsigned)__builtin_clzll(differing);
        deal(self, range, width > DIGIT_BITS ? width - DIGIT_BITS : 0);
    } else if (range.ranked != NO_KEYS) {
        sort_later(self, rank_further(entries, range));
    }
}

static int sort_by_radix(cue_batch_t *batch, size_t ranked) {
    cue_body_t *body = batch->combiner.body;
    radix_t self = {batch};
    range_t range = {0, batch->count, ranked};
    if (range.count <= FEW) {
        insert_each(batch->entries, range);
        return 0;
    }
    int code;
    for (; (code = cue_body_check(body)) == 0; range = CUE_POP(&self.ranges)) {
        if (!CUE_TRY_RESERVE(body->heap, &self.ranges, DIGITS)) return cue_body_no_memory(body);
        refine(&self, range);
        if (self.ranges.count == 0) break;
    }
    CUE_VECTOR_FREE(&self.ranges);
    return code;
}

int cue_batch_sort_by_rank(cue_batch_t *batch) { return sort_by_radix(batch, NO_KEYS); }

int cue_batch_compare(const cue_batch_t *batch, cue_compare_fn *compare, cue_bytes_t a,
                      cue_bytes_t b) {
    int order = compare(a, b);
    return order != 0 || batch->combiner.call == NULL ? order : cue_compare_bytewise(a, b);
}

static void merge_pair(const cue_batch_t *batch, cue_compare_fn *compare, const cue_entry_t *from,
                       size_t middle, size_t end, cue_entry_t *to) {
    size_t left = 0, right = middle;
    while (left < middle && right < end) {
        int order = cue_batch_compare(batch, compare, key_of(from[right]), key_of(from[left]));
        *to++ = order < 0 ? from[right++] : from[left++];
    }
    while (left < middle) *to++ = from[left++];
    while (right < end) *to++ = from[right++];
}

static int sort_by_merging(cue_batch_t *batch, cue_compare_fn *compare) {
    size_t count = batch->count;
    cue_entry_t *from = batch->entries, *to = from + count;
    for (size_t width = 1; width < count; width *= 2) {
        for (size_t start = 0; start < count; start += 2 * width) {
            int code = cue_body_check(batch->combiner.body);
            if (code != 0) return code;
            merge_pair(batch, compare, from + start, CUE_MIN(width, count - start),
                       CUE_MIN(2 * width, count - start), to + start);
        }
        cue_entry_t *merged = to;
        to = from;
        from = merged;
    }
    if (from != batch->entries) memcpy(batch->entries, from, count * sizeof *from);
    return 0;
}

int cue_batch_sort_by_key(cue_batch_t *batch, cue_compare_fn *compare) {
    if (compare != cue_compare_bytewise) return sort_by_merging(batch, compare);
    return sort_by_radix(batch, rank_further(batch->entries, (range_t){0, batch->count}).ranked);
}
