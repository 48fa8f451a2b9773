/* Which reducer each record of a map task goes to. */
#pragma once

#include "data/program.h"

typedef struct {
    const cue_step_t *shuffle;
    cue_task_t task;                /* by function */
    uint32_t turn;                  /* by position */
    CUE_VECTOR(cue_bytes_t) bounds; /* by range: the last key of each partition but the last */
} cue_partitioner_t;

int cue_partitioner_init(cue_partitioner_t *partitioner, cue_body_t *body,
                         const cue_program_t *program);
/* The reducer, or the body's failure. Keys must be asked about in the order that they came. */
int64_t cue_partition_of(cue_partitioner_t *partitioner, cue_bytes_t key);
