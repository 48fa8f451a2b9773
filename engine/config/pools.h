/* Spark's pools file, fairscheduler.xml. */
#pragma once

#include "config/settings.h"

enum { CUE_POOLS_MAX_BYTES = 4 << 20 };

/* Gives the pools that Spark makes of the file, in its order: a name may come twice, and `default`
 * is among them. Warns of each mistake that Spark passes over. All memory comes from the heap,
 * which needs no guard. `path` is for messages. */
int cue_pools_parse(cue_bytes_t contents, const char *path, const cue_surroundings_t *surroundings,
                    cue_heap_t *heap, cue_pool_spec_list_t *pools, cue_error_t *error);
/* The same for the file at a path or a file: URL. */
int cue_pools_load(const char *location, const cue_surroundings_t *surroundings, cue_heap_t *heap,
                   cue_pool_spec_list_t *pools, cue_error_t *error);

/* The last pool of each name, which is the one that gets its jobs. Runs under a cue_guard. */
cue_pool_spec_list_t cue_pools_in_force(cue_pool_spec_list_t pools, cue_heap_t *heap);
