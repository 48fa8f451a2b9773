/* Sorted runs of one file, read as one. Equal keys come in the order of their runs, or combined. */
#pragma once

#include "data/batch.h"

typedef struct cue_merge_run cue_merge_run_t;

typedef struct {
    cue_source_t source;
    cue_batch_t *batch; /* lends its combiner */
    cue_compare_fn *compare;
    cue_merge_run_t *runs;
    size_t run_count;
    cue_merge_run_t **heap; /* the runs that have records left, with the least on top */
    size_t heap_count;
    bool top_is_taken;
    cue_buffer_t key, total;
} cue_merge_t;

int cue_merge_open(cue_merge_t *merge, cue_batch_t *batch, cue_compare_fn *compare,
                   cue_file_t *file, const cue_extent_t *runs, size_t count);
