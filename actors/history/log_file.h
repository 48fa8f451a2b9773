/* An event log that is being written, by one thread at a time. It is PATH.inprogress until it is
 * whole, which is how Spark's History Server tells. */
#pragma once

#include "history/spark.h"
#include <limits.h>

/* It must not move once open. */
typedef struct {
    cue_heap_t heap;
    cue_spark_writer_t writer;
    cue_buffer_t unwritten;
    bool packs;
    uint64_t lost; /* events, for want of memory */
    int file;
    char path[PATH_MAX], partial_path[PATH_MAX + sizeof ".inprogress"];
} cue_log_file_t;

/* The application outlives it. A path that ends in .zstd is packed. */
int cue_log_file_open(cue_log_file_t *log, const char *path, const cue_application_t *application,
                      cue_error_t *error);
/* Returns whether it is time to flush. */
bool cue_log_file_add(cue_log_file_t *log, const cue_ev_notice_t *notice);
/* What could not be written is kept for the next call. */
int cue_log_file_flush(cue_log_file_t *log, cue_error_t *error);
/* Ends the application at that time, and gives the log its name if all of it could be written. */
int cue_log_file_close(cue_log_file_t *log, uint64_t time_us, cue_error_t *error);
