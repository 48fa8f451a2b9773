/* What-if replay. A history becomes a script, which is played on the simulator once for each
 * cluster that is asked about. docs/replay.md has the assumptions.
 *
 * Everything is in the history's heap, and runs under its guard. Times in a script are the log's;
 * those of a prediction count from the application's start. */
#pragma once

#include "history/history.h"
#include "sim/sim.h"

/* A task, as its recorded attempts in order of launch. */
typedef struct {
    const cue_past_task_t *attempts;
    uint32_t count;
    uint32_t played; /* attempts before this one are not to fail again */
} cue_part_t;

/* A recorded attempt at a stage, which is a stage of its own in a replay. */
typedef struct cue_step cue_step_t;
struct cue_step {
    size_t index; /* above those of its parents */
    const cue_past_stage_t *stage;
    cue_past_run_t run;
    cue_step_t *previous; /* attempt at the same stage */
    cue_step_t *before;   /* the step that its job started before it */
    CUE_VECTOR(cue_step_t *) parents;
    CUE_VECTOR(cue_part_t)
    parts; /* in order of launch; with none, it has a task that takes no time */
    uint64_t median_us;
    uint64_t stop_us; /* when it was given up with its job, or CUE_NEVER */
    uint64_t lead_us; /* that the driver took to launch its first task */
    uint32_t endings; /* jobs that it ends. If any, it is no step's parent */
};

typedef struct cue_arrival cue_arrival_t;
struct cue_arrival {
    size_t index;
    const cue_past_job_t *job;
    cue_step_t *last; /* NULL if it ran no stage */
    CUE_VECTOR(cue_arrival_t *) awaited, waiters;
    uint64_t pause_us; /* from the last end of the jobs that it awaited */
};

typedef struct {
    cue_history_t *history;
    CUE_VECTOR(cue_step_t *) steps;
    cue_arrival_t *arrivals; /* one for each job, in order */
    size_t jobs;
    size_t following_jobs, reading_jobs; /* that wait: by the gap; for map output */
    uint64_t missing_tasks;              /* that stages must have had to succeed */
    uint32_t most_failures;              /* of one task */
} cue_script_t;

typedef CUE_VECTOR(cue_sim_guest_t) cue_cast_t;

typedef struct {
    cue_period_t period;
    const char *failure; /* NULL unless it failed in the replay for a cause of the replay's */
} cue_played_job_t;

typedef struct {
    cue_period_t period; /* empty if it never ran */
    uint64_t launched_us, longest_us;
} cue_played_step_t;

typedef struct {
    cue_settings_t settings;
    cue_property_list_t chosen; /* the settings of the log and the user, without a replay's own */
    cue_cast_t cast;
    uint32_t slots; /* the most at once */
    cue_played_job_t *jobs;
    cue_played_step_t *steps;
    uint64_t busy_us, copies;
} cue_prediction_t;

static inline uint64_t cue_since_start_us(const cue_history_t *history, uint64_t time_us) {
    uint64_t origin_us = history->application.origin_us;
    return time_us == CUE_NEVER ? CUE_NEVER : time_us - CUE_MIN(time_us, origin_us);
}

/* ---- script.c and arrivals.c ---- */

/* Sorts the history's tasks. A job that came within the gap after another ended waits for it. */
void cue_script_write(cue_script_t *script, cue_history_t *history, uint64_t gap_us);
void cue_script_link_arrivals(cue_script_t *script, uint64_t gap_us);
void cue_script_find_leads(cue_script_t *script);

/* ---- parts.c ---- */

void cue_step_take_tasks(cue_script_t *script, cue_step_t *step);
/* How the task ended in the log. In a replay it gets through, so that its job ends at its time. */
cue_outcome_t cue_part_ending(const cue_part_t *part);
#define CUE_AS_RECORDED "it ended so in the recorded run"
/* What the task's next attempt does. */
cue_sim_act_t cue_part_act(const cue_history_t *history, const cue_step_t *step, cue_part_t *part,
                           bool is_copy);

/* ---- settings.c ---- */

/* Gives a prediction its settings: those of the log that bear on scheduling, then the user's. */
int cue_replay_settle(const char *log, const cue_script_t *script, const cue_conf_t *conf,
                      cue_prediction_t *prediction, cue_error_t *error);

/* ---- cast.c ---- */

cue_cast_t cue_cast_as_recorded(cue_history_t *history);
/* Executors of that size, but for the last, that are there throughout. */
cue_cast_t cue_cast_of(cue_heap_t *heap, uint32_t cores, uint32_t cores_each);
uint32_t cue_cast_most_slots(cue_heap_t *heap, const cue_cast_t *cast, uint32_t task_cpus);
/* The time of all slots together within a period. */
double cue_cast_capacity_us(const cue_cast_t *cast, uint32_t task_cpus, cue_period_t period);

/* ---- play.c ---- */

/* Fills in a prediction that has its settings and cast. `out` is an event log to write, or NULL. */
int cue_script_play(cue_script_t *script, cue_prediction_t *prediction, const char *out,
                    cue_error_t *error);

/* ---- report.c ---- */

typedef struct {
    const cue_script_t *script;
    const cue_prediction_t *predictions;
    size_t count;
    uint64_t gap_us;
} cue_replay_report_t;

void cue_replay_print_table(const cue_replay_report_t *report);
void cue_replay_print_tsv(const cue_replay_report_t *report);
/* What the predictions rest on, as far as it bears on this log. */
void cue_replay_print_assumptions(const cue_replay_report_t *report, FILE *out);
