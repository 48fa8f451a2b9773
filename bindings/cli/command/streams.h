/* One attempt at a command: how records become its stdin, and what becomes of its output. */
#pragma once

#include "command/command.h"
#include "command/receipt.h"
#include "data/paths.h"

enum { CUE_STDERR_TAIL_BYTES = 1024 };

typedef struct {
    cue_task_t *task;
    cue_command_t command;
    cue_heap_t heap;
    cue_error_t *error;

    cue_buffer_t unfed;
    cue_replay_t replay;

    cue_buffer_t line; /* of stdout, that has not ended yet */
    bool is_mid_line;
    cue_capture_t capture;

    cue_path_t *log_path;
    bool has_log;
    int log;
    char tail[CUE_STDERR_TAIL_BYTES];
    size_t tail_size;
    bool is_tail_cut;
} cue_streams_t;

/* The functions of a cue_shell_t. */
int cue_streams_feed(void *streams, cue_bytes_t *bytes);
int cue_streams_take_stdout(void *streams, cue_bytes_t bytes);
int cue_streams_take_stderr(void *streams, cue_bytes_t bytes);

/* Emits what is left, once the command has succeeded. */
int cue_streams_finish(cue_streams_t *self);
void cue_streams_close(cue_streams_t *self, bool succeeded);

/* CUE_REPLAY_LINES. */
int cue_replay_lines(cue_task_t *task, cue_record_t record);
