/* An event log behind a queue and a thread, so that whoever adds to it never waits for the disk.
 *
 * 1. A write that fails is tried again until the log is closed, and loses nothing meanwhile.
 * 2. A full queue drops the notices of tasks. It takes the others until it is twice as full.
 * 3. Every loss is told: to the caller as a complaint, and in the log where that can be written. */
#pragma once

#include "history/history.h"

typedef struct cue_log_queue cue_log_queue_t;

/* The first two arguments are as for cue_log_file_open. */
cue_log_queue_t *cue_log_queue_open(const char *path, const cue_application_t *application,
                                    size_t most_bytes, cue_error_t *error);
/* Each returns 0, or the code of a complaint that has not been made yet. */
int cue_log_queue_add(cue_log_queue_t *queue, const cue_ev_notice_t *notice,
                      cue_error_t *complaint);
/* Waits until the queue is written or cannot be, and frees it. */
int cue_log_queue_close(cue_log_queue_t **queue_p, uint64_t time_us, cue_error_t *complaint);
