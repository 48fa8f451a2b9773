/* A history as the JSON of docs/monitoring.md. Each view gives NULL if memory runs out, changes
 * nothing, and has a size that does not grow with the number of tasks. */
#pragma once

#include "history/history.h"
#include "history/json.h"

typedef struct {
    const cue_history_t *history;
    cue_heap_t *scratch;       /* cleared by the caller afterwards */
    bool is_live;              /* the history is a running engine's */
    const cue_past_job_t *job; /* what to show alone, or NULL */
    cue_period_t window;       /* not empty */
    size_t bins;               /* from 1 */
    size_t offset, limit;      /* of a list, counted from its newest */
    const char *why;           /* what the engine says that the job waits for, or NULL */
} cue_query_t;

typedef json_t *cue_view_fn(const cue_query_t *query);
cue_view_fn cue_view_application, cue_view_jobs, cue_view_job, cue_view_executors,
    cue_view_failures, cue_view_timeline, cue_view_pools;

/* ---- What views share ---- */

/* In milliseconds since the application started; null for CUE_NEVER. */
json_t *cue_view_time(const cue_history_t *history, uint64_t time_us);
/* Adds "start" and "end". */
json_t *cue_view_period(json_t *object, const cue_history_t *history, cue_period_t period);
json_t *cue_view_task(const cue_history_t *history, const cue_past_stage_t *stage,
                      const cue_past_task_t *task);
/* How long the job waited for its first slot, and who held the slots meanwhile. */
json_t *cue_view_first_wait(const cue_query_t *query);

/* Whether the stage ran for the job, and was not skipped or still to come. */
bool cue_stage_served(const cue_past_stage_t *stage, const cue_past_job_t *job);
