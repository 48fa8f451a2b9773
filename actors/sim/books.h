/* What the referee remembers. */
#pragma once

#include "sim/referee.h"

typedef struct {
    uint64_t id, excluded_until_us;
} cue_books_host_t;

typedef struct {
    uint32_t number, cores, booked, tasks;
    cue_books_host_t *host;
    uint64_t excluded_until_us, idle_since_us;
    bool draining;
    bool struck;              /* by a fault */
    bool serves;              /* as far as tasks has heard */
    bool lost;                /* as far as dag has heard */
    uint64_t wiped_up_to_set; /* dag acted on that set's failure to fetch from it */
} cue_books_executor_t;

typedef struct {
    uint64_t live_set;   /* the only one that tasks may launch from; 0 for none */
    uint64_t latest_set; /* that dag has sent */
    uint32_t setbacks;   /* attempts that failed for want of a block */
    cue_map_t holders;   /* by partition: the task that may commit it */
} cue_books_stage_t;

typedef struct {
    uint32_t running, failures;
    bool touched; /* launched, or done by another set */
} cue_books_partition_t;

typedef struct {
    uint64_t id, shuffle; /* that it writes, or 0 */
    cue_books_stage_t *stage;
    cue_needs_t needs; /* without its resources */
    bool commits, retired, has_cause_to_abort;
    bool keeps_going, has_places, was_stuck;
    uint32_t unfinished, untouched;
    uint64_t touched_us;     /* when it was submitted, or last launched a task */
    uint64_t closed_in_step; /* by an abort, a fetch failure or its retirement; or 0 */
    cue_map_t failed_hosts;  /* which exclusion may keep it from */
    cue_books_partition_t *partitions;
} cue_books_set_t;

typedef struct {
    uint64_t id;
    cue_books_set_t *set;
    uint32_t partition, executor;
    bool booked, harmed, may_commit;
    bool ended, finished; /* tasks has heard so; and has told dag */
    bool may_be_dropped;  /* its executor was lost */
    bool succeeded;       /* as far as dag has heard */
} cue_books_task_t;

typedef struct {
    CUE_VECTOR(cue_books_stage_t *) stages; /* the last is its result stage */
    cue_map_t delivered;                    /* partitions */
    bool ended, failed;
} cue_books_job_t;

struct cue_referee {
    cue_heap_t *heap;
    const cue_settings_t *settings;
    cue_coverage_t coverage;
    char objection[600];
    cue_map_t hosts, executors, stages, sets, tasks, jobs;
    uint64_t now_us, steps, failures;
    uint64_t faults, hazards;                /* the first counts those of a fault plan too */
    uint64_t rested_us, idleness_checked_us; /* of tasks */
    bool met_indeterminate, out_of_executors;

    /* What dag is answering. */
    cue_event_type_t cause;
    const cue_books_set_t *cause_set;
    uint32_t failed_holder;
};

/* The entry of that number, which starts as zeros. */
void *cue_books_entry(cue_referee_t *self, cue_map_t *map, uint64_t number, size_t size);
#define CUE_BOOKED(self, kind, number)                                                             \
    ((cue_books_##kind##_t *)cue_books_entry(self, &(self)->kind##s, number,                       \
                                             sizeof(cue_books_##kind##_t)))

#define CUE_RULE(self, holds, ...) ((holds) ? (void)0 : cue_referee_object(self, __VA_ARGS__))
#define CUE_REACHED(self, path, whether) ((self)->coverage.paths[CUE_PATH_##path] += (whether))

static inline bool cue_books_is_live(const cue_referee_t *self, const cue_books_set_t *set) {
    return set->stage->live_set == set->id &&
           (set->closed_in_step == 0 || set->closed_in_step == self->steps);
}

cue_books_host_t *cue_books_host(cue_referee_t *self, const char *name);
/* Until when the executor or its host is, or was, excluded for the application. */
uint64_t cue_books_excluded_until_us(const cue_books_executor_t *executor);
bool cue_books_is_excluded_everywhere(const cue_referee_t *self, const cue_books_set_t *set);
void cue_referee_check_idleness(cue_referee_t *self);

void cue_referee_tasks_heard(cue_referee_t *self, const cue_event_t *event);
void cue_referee_tasks_said(cue_referee_t *self, const cue_event_t *event);
void cue_referee_dag_heard(cue_referee_t *self, const cue_event_t *event);
void cue_referee_dag_said(cue_referee_t *self, const cue_event_t *event);
