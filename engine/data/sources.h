/* Partitions that are read and not computed. Each opener gives NULL when it fails the body. */
#pragma once

#include "data/program.h"

cue_source_t *cue_open_range(cue_body_t *body, const cue_step_t *step, uint32_t partition);
/* The records of a partition's segment of the step's table. */
cue_source_t *cue_open_table(cue_body_t *body, const cue_step_t *step, uint32_t partition);
cue_source_t *cue_open_text(cue_body_t *body, const cue_step_t *step, uint32_t partition);
cue_source_t *cue_open_shuffle(cue_body_t *body, const cue_program_t *program,
                               const cue_step_t *step, uint32_t partition);

/* Opens a block that the plan places on an executor. Its error is set aside. */
int cue_open_placed(cue_body_t *body, const cue_program_t *program, uint32_t executor,
                    cue_block_id_t id, cue_file_t **file);

/* A text table has one record for a partition: the file's path, and this as three cue_int. */
typedef struct {
    cue_number_t start, end, file_size;
} cue_split_t;

#define CUE_GZIP_SUFFIX ".gz"
