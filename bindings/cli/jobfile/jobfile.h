/* A job file, checked: its stages, and the legs that they run in. docs/command-line.md has the
 * format.
 *
 * A leg is a chain of stages that runs as one job of the engine. The stdout of its last stage is
 * committed, and that is all that other legs see of it. */
#pragma once

#include "jobfile/tree.h"
#include <stdio.h>

enum { CUE_MOST_PARTITIONS = 10 * 1000 * 1000 };

typedef CUE_VECTOR(const char *) cue_texts_t;
typedef struct cue_stage cue_stage_t;
typedef CUE_VECTOR(cue_stage_t *) cue_stages_t;

typedef enum {
    CUE_FEED_NOTHING,
    CUE_FEED_LIST,
    CUE_FEED_GLOB,
    CUE_FEED_RANGE,
    CUE_FEED_INPUT,
    CUE_FEED_STAGES
} cue_feed_t;

typedef struct {
    const char *name;
    int amount;
} cue_amount_t;

struct cue_stage {
    const char *name, *command;
    const char *output; /* or NULL */
    const cue_yaml_t *written;

    cue_feed_t feed;
    cue_texts_t texts; /* the items of a list; or the paths and patterns of a glob or an input */
    int range;
    cue_stages_t from, after;
    bool shuffles;
    int partitions; /* 0 for the default */

    int64_t timeout_ms; /* 0 for none */
    int retries;        /* -1 if it does not say */
    int cpus;           /* 0 if it does not say */
    CUE_VECTOR(cue_amount_t) resources;
    cue_texts_t hosts;
    cue_texts_t environment; /* NAME=VALUE */
    bool speculates, is_deterministic;

    size_t readers, followers; /* stages that name it in `from`, and in `after` */
    cue_stage_t *next;         /* in its leg, or NULL */
    size_t leg;
};

typedef struct {
    cue_stage_t *first, *last;
    bool prints;
} cue_leg_plan_t;

/* Must not move. */
typedef struct {
    cue_heap_t heap;
    cue_arena_t arena;
    const char *name;
    CUE_VECTOR(cue_stage_t) stages;  /* in the file's order */
    CUE_VECTOR(cue_leg_plan_t) legs; /* in the order of their last stages */
} cue_jobfile_t;

/* The path is for messages and the default name. Clear the job whether or not this fails. */
int cue_jobfile_parse(cue_jobfile_t *job, const char *path, cue_bytes_t contents,
                      cue_error_t *error);
static inline void cue_jobfile_clear(cue_jobfile_t *job) { cue_heap_clear(&job->heap); }
/* What --dry-run prints. */
void cue_jobfile_describe(const cue_jobfile_t *job, FILE *out);

static inline bool cue_stage_has_items(const cue_stage_t *stage) {
    return stage->feed >= CUE_FEED_LIST && stage->feed <= CUE_FEED_RANGE;
}
