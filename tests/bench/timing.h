/* What the benchmarks share. */
#pragma once

#include <stagecue.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A figure from a run that failed would mean nothing, so there is no going on. */
static inline void must(bool worked) {
    if (worked) return;
    fprintf(stderr, "benchmark failed: %s\n", cue_error());
    _Exit(cue_error_code() == CUE_EUSAGE || cue_error_code() == CUE_EINPUT ? 2 : 1);
}
