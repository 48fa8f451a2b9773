/* Records that wait for their reader: the first in memory, and any more in a scratch file. */
#pragma once

#include "data/task.h"

typedef struct {
    cue_outlet_t outlet;
    cue_body_t *body;
    cue_buffer_t memory;
    size_t granted_bytes; /* out of the body's spool_bytes */
    cue_file_t **file;
    cue_block_writer_t overflow;
} cue_spool_t;

typedef struct {
    cue_source_t source;
    cue_body_t *body;
    cue_span_t memory;
    cue_block_reader_t overflow;
} cue_spool_reader_t;

void cue_spool_init(cue_spool_t *spool, cue_body_t *body);
/* Starts a reader, which is new or closed, at the first record. Nothing more may be put. */
int cue_spool_read(cue_spool_t *spool, cue_spool_reader_t *reader);
/* Each empties it for new records; the first keeps its memory. */
void cue_spool_clear(cue_spool_t *spool);
void cue_spool_free(cue_spool_t *spool);
