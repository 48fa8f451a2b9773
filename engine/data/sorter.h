/* Sorts or combines any number of records, or both, within the body's sorter_bytes. */
#pragma once

#include "data/task.h"

typedef struct cue_sorter cue_sorter_t;

/* Either of `combine` and `compare` may be NULL. NULL fails the body. */
cue_sorter_t *cue_sorter_new(cue_body_t *body, uint32_t partition, const cue_bound_call_t *combine,
                             cue_compare_fn *compare);
cue_outlet_t *cue_sorter_outlet(cue_sorter_t *sorter);
/* Ends the input. Closing the source frees the sorter. NULL fails the body. */
cue_source_t *cue_sorter_finish(cue_sorter_t *sorter);
