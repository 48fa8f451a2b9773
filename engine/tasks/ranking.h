/* A binary heap whose items know their position, so that any of them can move or leave. */
#pragma once

#include "base/vector.h"

/* Compared field by field; the lower goes first. No two items of a ranking have equal names. */
typedef struct {
    uint32_t tier;
    uint64_t major, minor;
    const char *name;
} cue_claim_t;

typedef struct {
    cue_claim_t claim;
    size_t position; /* from 1; 0 while it is not ranked */
    void *owner;
} cue_rank_t;

typedef CUE_VECTOR(cue_rank_t *) cue_ranking_t;

static inline bool cue_claim_precedes(const cue_claim_t *a, const cue_claim_t *b) {
    if (a->tier != b->tier) return a->tier < b->tier;
    if (a->major != b->major) return a->major < b->major;
    if (a->minor != b->minor) return a->minor < b->minor;
    return strcmp(a->name, b->name) < 0;
}

/* Adds the item, or moves it. */
void cue_ranking_place(cue_heap_t *heap, cue_ranking_t *ranking, cue_rank_t *rank,
                       cue_claim_t claim);
/* Does nothing if it is not ranked. */
void cue_ranking_remove(cue_ranking_t *ranking, cue_rank_t *rank);

static inline void *cue_ranking_first(const cue_ranking_t *ranking) {
    return ranking->count > 0 ? ranking->items[0]->owner : NULL;
}
