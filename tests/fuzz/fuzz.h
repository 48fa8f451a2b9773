#pragma once

#include "base/heap.h"
#include <assert.h>
#include <stagecue.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Each takes something off the front of the input. An empty one gives zeros. */
static inline cue_bytes_t take_bytes(cue_bytes_t *input, size_t most) {
    cue_bytes_t taken = cue_bytes(input->data, CUE_MIN(most, input->size));
    *input = cue_bytes((const uint8_t *)input->data + taken.size, input->size - taken.size);
    return taken;
}

static inline uint8_t take_byte(cue_bytes_t *input) {
    return input->size > 0 ? *(const uint8_t *)take_bytes(input, 1).data : 0;
}

static inline bool equal(cue_bytes_t a, cue_bytes_t b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}
