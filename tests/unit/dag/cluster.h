/* A small model of all that is beyond dag, for random tests. Events take any time to cross, in
 * order. In place of records, tasks compute where those came from. */
#pragma once

#include "base/random.h"
#include "rig.h"

enum { PARTITIONS = 3, MOST_DATASETS = 16 };

/* For each indeterminate shuffle, which run of it went into some records; 0 for none. */
typedef struct {
    uint64_t runs[MOST_DATASETS];
    bool mixed;
} origin_t;

void origin_merge(origin_t *into, const origin_t *other);

void cluster_start(cue_random_t *random, const bool indeterminate[MOST_DATASETS]);
/* Does one thing, if it can. `faulty` lets that be a fault. */
void cluster_act(bool faulty);
bool cluster_is_idle(void);
const origin_t *cluster_output_of(uint64_t task);
size_t cluster_cached_blocks(void);
