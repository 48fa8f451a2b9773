/* Frames over the stream socket between a process and a worker that it started. Calls block. */
#pragma once

#include "base/vector.h"

/* Returns false if the other end is gone. */
bool cue_line_write(int socket, cue_bytes_t frame);

/* Starts as zeros but for its first three fields. */
typedef struct {
    int socket;
    int exit; /* polls as readable once the writer has exited, or -1 */
    cue_heap_t *heap;
    cue_buffer_t received;
    size_t consumed;
} cue_line_reader_t;

/* Returns 1, 0 if the other end is gone, or CUE_ENOMEM. The frame lasts until the next call. */
int cue_line_read(cue_line_reader_t *reader, cue_bytes_t *frame);
