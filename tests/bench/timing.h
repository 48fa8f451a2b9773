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

static inline void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count, size);
    if (memory == NULL) perror("benchmark failed"), _Exit(1);
    return memory;
}

/* Lets go of a parent once its child is built, so that runs leave nothing behind. */
static inline cue_dataset_t *instead_of(cue_dataset_t *parent, cue_dataset_t *child) {
    cue_dataset_release(&parent);
    return child;
}

static inline int compare_samples(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static inline double median_of(double *samples, size_t count) {
    qsort(samples, count, sizeof *samples, compare_samples);
    return samples[count / 2];
}
