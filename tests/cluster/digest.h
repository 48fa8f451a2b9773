#pragma once

#include <stagecue.h>

/* FNV-1a, carried on from `digest`. */
static inline uint64_t digest_of(uint64_t digest, cue_bytes_t bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        digest = (digest ^ ((const uint8_t *)bytes.data)[i]) * 0x100000001b3U;
    return digest;
}
