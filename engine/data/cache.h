/* Cached partitions. A cache only saves work, so a block that is lost or cannot be written
 * fails no task. */
#pragma once

#include "data/program.h"

/* The partition as it was cached, here or where the plan places it. NULL if it must be computed,
 * or if the body has failed. */
cue_source_t *cue_open_cached(cue_body_t *body, const cue_program_t *program,
                              const cue_step_t *step, uint32_t partition);

/* Copies records into a block on their way to `out`. It takes them all, even when `out` has had
 * enough, since a partition is cached whole. */
typedef struct {
    cue_outlet_t outlet;
    cue_outlet_t *out;
    bool out_has_enough;
    cue_body_t *body;
    cue_block_id_t id;
    cue_cache_level_t level;
    uint64_t most_bytes;
    cue_file_t **file; /* holds none once caching is given up */
    cue_block_writer_t writer;
} cue_tap_t;

/* NULL fails the body. */
cue_tap_t *cue_tap_new(cue_body_t *body, const cue_step_t *step, uint32_t partition,
                       cue_outlet_t *out);
/* The partition has ended. */
void cue_tap_finish(cue_tap_t *tap);
