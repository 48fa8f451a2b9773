/* Reads an event log, ours or Spark's, a piece at a time. */
#pragma once

#include "history/history.h"

enum { CUE_LONGEST_EVENT_BYTES = 32 << 20 }; /* of those that we parse */

/* The path is a file or a rolling log's folder. The history starts empty. A log that is cut off is
 * read as far as it goes, and the history has not ended. */
int cue_log_read(const char *path, cue_history_t *history, cue_error_t *error);
