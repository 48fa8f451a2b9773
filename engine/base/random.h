/* Seeded random numbers (SplitMix64). The state is the seed. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t state;
} cue_random_t;

static inline uint64_t cue_random(cue_random_t *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* From 0 to bound - 1. The bias is negligible for any bound that counts things in memory. */
static inline uint64_t cue_random_below(cue_random_t *random, uint64_t bound) {
    return cue_random(random) % bound;
}
