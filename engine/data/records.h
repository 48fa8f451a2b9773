/* Records as bytes: their encoding, order and hash, which are the same on every host. A record is
 * the sizes of its key and value, as LEB128 numbers, and then the two. */
#pragma once

#include "data/blocks.h"
#include <endian.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { CUE_RECORD_BYTES = 1 << 30, CUE_RECORD_HEAD_BYTES = 10 };

static inline bool cue_record_fits(size_t key_size, size_t value_size) {
    return key_size <= CUE_RECORD_BYTES && value_size <= CUE_RECORD_BYTES - key_size;
}

static inline uint64_t cue_load_u64(const void *at) {
    uint64_t bits;
    memcpy(&bits, at, sizeof bits);
    return be64toh(bits);
}

static inline void cue_store_u64(void *at, uint64_t number) {
    number = htobe64(number);
    memcpy(at, &number, sizeof number);
}

static inline uint32_t cue_load_u32(const void *at) {
    uint32_t bits;
    memcpy(&bits, at, sizeof bits);
    return be32toh(bits);
}

static inline void cue_store_u32(void *at, uint32_t number) {
    number = htobe32(number);
    memcpy(at, &number, sizeof number);
}

/* Most keys and values are too short to be worth a call, or a branch on their size. Four pieces of
 * four bytes cover those of 4 to 16: one at each end, and one this far in from each. */
static inline bool cue_is_short(size_t size) { return size >= 4 && size <= 16; }
static inline size_t cue_inset(size_t size) { return size / 8 * 4; }

/* Returns the end of the copy. */
static inline uint8_t *cue_put_bytes(uint8_t *to, cue_bytes_t bytes) {
    const uint8_t *from = bytes.data;
    if (cue_is_short(bytes.size)) {
        size_t inset = cue_inset(bytes.size), last = bytes.size - 4;
        memcpy(to, from, 4);
        memcpy(to + inset, from + inset, 4);
        memcpy(to + last - inset, from + last - inset, 4);
        memcpy(to + last, from + last, 4);
    } else if (bytes.size > 0) {
        memcpy(to, from, bytes.size);
    }
    return to + bytes.size;
}

static inline uint8_t *cue_put_size(uint8_t *to, size_t size) {
    for (; size >= 0x80; size >>= 7) *to++ = (uint8_t)(size | 0x80);
    *to++ = (uint8_t)size;
    return to;
}

static inline bool cue_try_encode(cue_heap_t *heap, cue_buffer_t *buffer, cue_bytes_t key,
                                  cue_bytes_t value) {
    if (!CUE_TRY_RESERVE(heap, buffer, CUE_RECORD_HEAD_BYTES + key.size + value.size)) return false;
    uint8_t *to = cue_put_size(cue_put_size(buffer->items + buffer->count, key.size), value.size);
    buffer->count = (size_t)(cue_put_bytes(cue_put_bytes(to, key), value) - buffer->items);
    return true;
}

static inline cue_span_t cue_span(cue_bytes_t bytes) {
    const uint8_t *at = bytes.data;
    return (cue_span_t){at, bytes.size > 0 ? at + bytes.size : at};
}

/* Gives more than any record holds if the number is cut short or too long. */
static inline uint64_t cue_take_size(cue_span_t *span) {
    uint64_t size = 0;
    for (unsigned shift = 0; span->at < span->end && shift < 35; shift += 7) {
        uint8_t byte = *span->at++;
        size |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return size;
    }
    return UINT32_MAX;
}

/* False if the span does not begin with a whole record. */
static inline bool cue_decode(cue_span_t *span, cue_record_t *record) {
    cue_span_t rest = *span;
    uint64_t key_size = cue_take_size(&rest), value_size = cue_take_size(&rest);
    if (key_size + value_size > CUE_MIN((size_t)(rest.end - rest.at), CUE_RECORD_BYTES))
        return false;
    record->key = cue_bytes(rest.at, key_size);
    record->value = cue_bytes(rest.at + key_size, value_size);
    span->at = rest.at + key_size + value_size;
    return true;
}

static inline uint64_t cue_hash_key(cue_bytes_t key) { return XXH3_64bits(key.data, key.size); }

static inline uint32_t cue_differ_at(cue_bytes_t a, cue_bytes_t b, size_t at) {
    return cue_load_u32((const uint8_t *)a.data + at) ^ cue_load_u32((const uint8_t *)b.data + at);
}

static inline bool cue_same_bytes(cue_bytes_t a, cue_bytes_t b) {
    if (a.size != b.size) return false;
    if (!cue_is_short(a.size)) return a.size == 0 || memcmp(a.data, b.data, a.size) == 0;
    size_t inset = cue_inset(a.size), last = a.size - 4;
    return (cue_differ_at(a, b, 0) | cue_differ_at(a, b, inset) |
            cue_differ_at(a, b, last - inset) | cue_differ_at(a, b, last)) == 0;
}

/* Eight bytes of a key from `skip` on, padded with zeros. Keys order as these do, but for ties. */
static inline uint64_t cue_key_prefix(cue_bytes_t key, size_t skip) {
    const uint8_t *bytes = key.data;
    if (key.size >= skip + 8) return cue_load_u64(bytes + skip);
    uint64_t prefix = 0;
    for (size_t i = skip; i < key.size; i++) prefix |= (uint64_t)bytes[i] << (56 - 8 * (i - skip));
    return prefix;
}

#define CUE_SIGN (UINT64_C(1) << 63)

/* The work of cue_sum_int, for those who cannot spare a call. False unless both are numbers. */
static inline bool cue_try_add_int(void *total, size_t total_size, cue_bytes_t value) {
    if (total_size != sizeof(cue_number_t) || value.size != sizeof(cue_number_t)) return false;
    cue_store_u64(total, cue_load_u64(total) + (cue_load_u64(value.data) ^ CUE_SIGN));
    return true;
}

/* The functions that every engine has. */
cue_compare_fn cue_compare_bytewise;
cue_combine_fn cue_sum_int, cue_sum_double, cue_concat;
cue_partition_fn cue_sample_keys;
