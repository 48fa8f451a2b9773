/* A trial is one run of `stagecue simulate`: an engine in a directed world, and its referee. */
#pragma once

#include "graph.h"
#include "sim/referee.h"

typedef struct {
    uint64_t seed;
    FILE *trace; /* or NULL */
    const char *pools_file;
    int executors, tasks; /* if not 0, the trial is one job of this size */

    cue_heap_t heap;
    cue_random_t random;
    cue_conf_t *conf;
    cue_engine_t *engine;
    cue_world_t *world;
    cue_referee_t *referee;
    const cue_settings_t *settings;
    cue_climate_t climate;
    cue_graph_t graph;
} cue_trial_t;

typedef struct {
    uint64_t digest, duration_us;
    cue_coverage_t coverage;
    cue_error_t objection; /* its code is CUE_OK if the run was clean */
} cue_verdict_t;

/* ---- trial.c ---- */

/* The trial's first fields say what to run, and the rest start as zeros. */
void cue_trial_run(cue_trial_t *trial, cue_verdict_t *verdict);

#define CUE_OBJECT(trial, ...) cue_referee_object((trial)->referee, __VA_ARGS__)
static inline bool cue_trial_is_clean(const cue_trial_t *trial) {
    return cue_referee_objection(trial->referee) == NULL;
}

/* Moves the world until the job ends or *frames have arrived. Objects if the job hangs. */
void cue_trial_await(cue_trial_t *trial, cue_job_t *job, uint64_t *frames);

/* ---- cluster.c ---- */

extern const char cue_trial_pools[];
/* Fills in the configuration and the climate. */
void cue_trial_draw_cluster(cue_trial_t *trial, cue_direction_t *direction);
/* Caching, preferred places, retries and the like. */
void cue_trial_draw_advice(cue_trial_t *trial, cue_node_t *node);

/* ---- jobs.c ---- */

/* Runs jobs on the graph, meddles with them, and checks what they give. */
void cue_trial_run_jobs(cue_trial_t *trial);
