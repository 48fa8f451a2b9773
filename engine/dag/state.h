/* What the stage scheduler remembers. dag.c gives the states and invariants. */
#pragma once

#include "base/chain.h"
#include "base/map.h"
#include "config/settings.h"

typedef struct cue_dag_dataset cue_dag_dataset_t;
typedef struct cue_dag_stage cue_dag_stage_t;
typedef struct cue_dag_job cue_dag_job_t;

/* An executor, as a place where blocks are. */
typedef struct {
    cue_arena_t memory;
    cue_peer_t peer;
    uint32_t cores;
    bool gone;           /* remembered only because a shuffle service keeps its files */
    uint64_t lost_epoch; /* of the last fetch failure that wiped it; 0 if none has */
    uint64_t mark;
    double reducer_bytes; /* summed under that mark */
} cue_dag_executor_t;

/* The map outputs of a shuffle. The arrays are by map partition, and made at first use. */
typedef struct {
    uint32_t *executors; /* 0 where there is none */
    uint64_t *tasks;
    float *bytes; /* by reducer, then map; only for reducer locality */
    uint32_t count;
    bool indeterminate;     /* a second run of a map task may write other records */
    bool exposed;           /* they have all been there at once, so a task may have read them */
    cue_dag_stage_t *stage; /* that writes them, if one is live */
} cue_dag_outputs_t;

/* Who caches one partition. Further copies are not tracked. */
typedef struct {
    uint32_t executors[2]; /* plans name the first */
    uint64_t named_from_set;
} cue_dag_copies_t;

typedef struct {
    cue_dag_copies_t *partitions; /* made at first use */
    uint32_t count;               /* of partitions with a copy */
    bool used;                    /* some task was told to fill it */
    bool suspended;               /* void sets may still write to it, so no other may use it */
} cue_dag_cache_t;

struct cue_dag_dataset {
    cue_arena_t memory; /* of the next three, which a second definition replaces */
    cue_recipe_t recipe;
    cue_needs_t needs;
    cue_preference_list_t preferences;

    cue_dag_dataset_t **parents;
    cue_link_t link;
    cue_determinism_t level; /* of its records, given all its ancestors */
    uint32_t holds;          /* the caller, children, jobs and sets */
    uint32_t readers;        /* dependencies that name it */
    bool released;

    cue_dag_outputs_t outputs;
    cue_dag_cache_t cache;
    bool *accumulated; /* by partition; made at first use */

    uint64_t mark;
    bool may_prefer; /* while a set is being made: it or a narrow ancestor has places */
};

typedef struct {
    cue_dag_stage_t *parent, *child;
    cue_link_t link; /* among the parent's children */
} cue_dag_edge_t;

typedef struct {
    cue_dag_job_t *job;
    cue_dag_stage_t *stage;
    cue_link_t link; /* among the stage's uses */
} cue_dag_use_t;

/* A task set, from SET_SUBMIT to SET_RETIRED. It may outlive its stage. */
typedef struct {
    uint64_t id, stage_id, epoch;
    uint32_t attempt;
    cue_dag_stage_t *stage;     /* NULL once that is forgotten */
    cue_dag_dataset_t *dataset; /* the last that its tasks compute */
    cue_dag_dataset_t *held;    /* that, or the shuffle which they write */
    cue_link_t link;            /* among the stage's sets */
    bool is_void;               /* what it computes must not be used; see rollback.c */
    uint64_t job;               /* that owns its result blocks */
    bool caller_will_release;   /* those blocks; kept here once the job has ended */

    char *stuck_message; /* NULL unless exclusion leaves a task nowhere to run */
    uint64_t stuck_until_us;
    cue_link_t stuck_link;
} cue_dag_set_t;

typedef enum { CUE_STAGE_IDLE, CUE_STAGE_WAITING, CUE_STAGE_RUNNING } cue_dag_stage_state_t;

struct cue_dag_stage {
    uint64_t id;
    cue_dag_dataset_t *dataset; /* the last that its tasks compute */
    cue_dag_dataset_t *shuffle; /* that a map stage writes */
    cue_dag_job_t *job;         /* that a result stage ends */
    uint32_t size;              /* its outputs: map partitions, or those that its job asks for */

    struct {
        cue_dag_edge_t *items;
        size_t count;
    } parents;            /* by ascending id */
    cue_chain_t children; /* likewise */
    cue_chain_t uses;     /* by ascending job */
    cue_chain_t sets;

    cue_dag_stage_state_t state;
    bool paused; /* after a fetch failure, until the next resubmission */
    cue_link_t paused_link;

    uint32_t next_attempt;
    uint32_t failed_attempts; /* since the last that succeeded */
    bool latest_failed;       /* and is among them */
    uint64_t started_us;
    uint32_t attempt_size;
    cue_dag_set_t *set; /* of the running attempt, until it retires */
    bool *pending;      /* by output: the running attempt has yet to report it */
    uint32_t pending_count;

    uint64_t mark;
};

typedef enum { CUE_RESULT_MISSING, CUE_RESULT_OFFERED, CUE_RESULT_DONE } cue_dag_result_state_t;

typedef struct {
    uint64_t *holders; /* by output: 1 + the task that may commit it, or 0 */
    cue_map_t failed;  /* tasks */
} cue_dag_commits_t;

struct cue_dag_job {
    cue_arena_t memory;
    cue_ev_job_submit_t order;
    cue_link_t link;
    uint64_t started_us;
    cue_dag_dataset_t *dataset;
    cue_dag_stage_t *stage;
    struct {
        cue_dag_use_t *items;
        size_t count;
    } uses; /* by ascending stage */

    uint32_t size;
    uint8_t *results;      /* a cue_dag_result_state_t for each output */
    cue_map_t listed;      /* if only some partitions are asked for: each to its place in those */
    uint64_t *block_bytes; /* by output, of results that were offered; made at first use */
    uint32_t missing, done, given_up;
    uint64_t result_bytes;
    bool has_blocks, caller_will_release; /* of results, on executors */
    char *first_error;                    /* of those given up */
    char *last_loss;                      /* why a result could not be taken */
    cue_dag_commits_t commits;
};

/* Partitions of a dataset that a search has still to look at. */
typedef struct {
    const cue_dag_dataset_t *dataset;
    uint32_t first, end;
} cue_dag_span_t;

typedef CUE_VECTOR(cue_dag_stage_t *) cue_dag_stages_t;

typedef struct {
    cue_heap_t *heap;
    const cue_settings_t *settings;
    cue_outbox_t *outbox; /* of this step */
    uint64_t now_us;      /* likewise */

    cue_map_t executors, datasets, jobs, stages, sets;
    cue_chain_t dataset_order; /* parents first */
    cue_chain_t job_order;     /* ascending */
    uint64_t next_stage, next_set, epoch;
    uint32_t cores;
    uint64_t spare_attempts; /* that every stage gets, for injected faults */

    CUE_VECTOR(uint64_t) to_submit; /* a stack of stages, emptied before the step ends */
    CUE_VECTOR(uint64_t) finishing; /* sets whose job succeeded since the last REST */
    cue_chain_t paused, stuck;
    uint64_t resubmit_at_us;
    size_t void_sets;
    bool caches_suspended;

    cue_map_t closed_groups;
    cue_chain_t closed_group_order;
    bool shut_down;
    cue_bytes_t attachment; /* for the jobs that end while a set's abort is being handled */
    cue_map_t questions;    /* passed on to tasks: each request to the start of its answer */

    /* Room to work in, kept between steps to spare allocations. */
    uint64_t mark;
    cue_arena_t scratch; /* lasts until the next set has been sent, or the step ends */
    CUE_VECTOR(cue_dag_dataset_t *) walked;
    CUE_VECTOR(cue_dag_executor_t *) holders;
    cue_dag_stages_t found;
    CUE_VECTOR(cue_dag_span_t) spans;
} cue_dag_t;
