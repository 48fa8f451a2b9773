/* What an application has done, built from its notices: those of a running engine, or those read
 * from an event log. Notices may be missing, repeated or out of order, and none is refused.
 *
 * 1. A stage lasts as long as a job that lists it. Notices about any other stage are passed over.
 * 2. Counts are whole, even where a cap has taken the attempts that they count.
 * 3. Nothing ends before it starts. What has not ended ends at CUE_NEVER.
 *
 * All memory is the heap's, and calls that change a history run under its guard. */
#pragma once

#include "base/chain.h"
#include "base/map.h"
#include "config/settings.h"

enum {
    CUE_MOST_REMARKS = 10000, /* failures; and likewise warnings, exclusions and lost executors */
    CUE_REMARK_BYTES = 8192   /* of a message or a name */
};

typedef struct {
    const char *name, *id, *user, *version;
    uint64_t epoch_us;  /* when it started, since 1970 */
    uint64_t origin_us; /* that moment on the clock of its notices */
    bool is_fair;
    uint32_t task_cpus;
    cue_property_list_t properties;
    cue_pool_spec_list_t pools; /* where they are known */
} cue_application_t;

typedef struct {
    uint64_t start_us, end_us;
} cue_period_t;

typedef struct {
    cue_period_t period; /* in its slot, as the scheduler saw it */
    uint64_t id, run_us;
    uint32_t partition, executor;
    uint16_t attempt, stage_attempt;
    uint8_t outcome, locality; /* a cue_outcome_t and a cue_locality_t */
    bool speculative;
} cue_past_task_t;

typedef struct {
    uint64_t running, succeeded, failed, killed, speculative, busy_us;
} cue_task_counts_t;

/* An attempt at a stage. */
typedef struct {
    cue_period_t period;
    uint32_t number, tasks;
    cue_code_t code;
} cue_past_run_t;

typedef struct {
    uint64_t id, dataset;
    uint64_t job, newest_job; /* that it ran for; that lists it */
    const char *name, *pool;
    uint32_t size, jobs;
    bool is_map;
    CUE_VECTOR(uint64_t) parents;
    CUE_VECTOR(cue_past_run_t) runs;
    CUE_VECTOR(cue_past_task_t) tasks;
    cue_map_t running; /* by task id: 1 + its place among the tasks */
    cue_task_counts_t counts;
    cue_link_t link, holding_link;
} cue_past_stage_t;

typedef struct {
    uint64_t id;
    cue_period_t period;
    cue_code_t code;
    const char *name, *pool, *group, *message;
    CUE_VECTOR(cue_past_stage_t *) stages; /* by ascending id */
    cue_link_t link, ended_link;
} cue_past_job_t;

typedef struct {
    uint32_t number, cores;
    const char *name, *host, *loss;
    cue_period_t period;
    cue_task_counts_t counts;
    bool lost_tasks; /* some were running when it went */
    cue_link_t link, lost_link;
} cue_past_executor_t;

/* A failed attempt, stage or job, a warning, or an exclusion. */
typedef struct {
    cue_ev_notice_t notice; /* with its message and host, but no other text or list */
    uint64_t until_us;      /* of an exclusion */
    cue_link_t link;
} cue_remark_t;

/* Starts as zeros but for its caps, and must not move. */
typedef struct {
    size_t most_ended_jobs, most_tasks;

    cue_heap_t heap;
    cue_application_t application;
    uint64_t now_us;       /* of the latest notice */
    uint64_t last_task_us; /* when an attempt last ended, which may be after its job did */
    bool has_ended;

    cue_map_t jobs_by_id, stages_by_id, executors_by_number;
    cue_chain_t jobs, stages, executors; /* in order of arrival */
    cue_chain_t ended_jobs, lost_executors;
    cue_chain_t holding; /* stages that keep tasks */
    cue_chain_t failures, warnings, exclusions;

    cue_task_counts_t counts;
    size_t tasks_kept;
    uint64_t tasks_forgotten, jobs_forgotten;
} cue_history_t;

void cue_history_note(cue_history_t *history, const cue_ev_notice_t *notice);

static inline bool cue_has_ended(cue_period_t period) { return period.end_us != CUE_NEVER; }

/* With the present as the end of what has not ended. */
static inline cue_period_t cue_so_far(const cue_history_t *history, cue_period_t period) {
    return (cue_period_t){period.start_us,
                          CUE_MAX(period.start_us, CUE_MIN(period.end_us, history->now_us))};
}

static inline uint64_t cue_length_us(cue_period_t period) {
    return period.end_us - period.start_us;
}

static inline uint64_t cue_overlap_us(cue_period_t a, cue_period_t b) {
    uint64_t start_us = CUE_MAX(a.start_us, b.start_us), end_us = CUE_MIN(a.end_us, b.end_us);
    return end_us > start_us ? end_us - start_us : 0;
}

static inline uint32_t cue_slots_of(const cue_history_t *history,
                                    const cue_past_executor_t *executor) {
    return executor->cores / history->application.task_cpus;
}

/* Whether the attempt was stopped, which is no fault of its own. */
static inline bool cue_was_stopped(cue_outcome_t outcome) {
    return outcome == CUE_KILLED || outcome == CUE_DENIED || outcome == CUE_RETURNED;
}

/* Whether any of an attempt at a stage lay within the job's time. */
bool cue_run_served(const cue_past_run_t *run, const cue_past_job_t *job);
/* From the start of the first job that is kept to the end of the last job or attempt. */
cue_period_t cue_history_span(const cue_history_t *history);
