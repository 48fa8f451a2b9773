/* What `stagecue ui` and `stagecue replay` both need to make sense of a log. */
#pragma once

#include "history/history.h"

#define CUE_POOLS_KEY "spark.scheduler.allocation.file"

/* Takes --conf and its like out of the arguments. Spark's own conf folder is left unread, since it
 * says nothing of the application that was recorded. Warnings go to stderr. */
cue_conf_t *cue_recording_conf(int *argc, char **argv);

/* The pools under which to see or replay a log: those of the configuration's pools file, or else
 * those in the log, or else those of the file that it names, looked for beside it first. With none
 * of these it warns, and gives an empty list. */
int cue_recording_pools(const char *log, cue_history_t *history, const cue_conf_t *conf,
                        cue_pool_spec_list_t *pools, cue_error_t *error);
