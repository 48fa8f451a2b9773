/* A job as its caller keeps it.
 *
 *   NEW -> RUNNING -> DECIDED -> CALLING_BACK -> OVER
 *
 * A verdict, usually dag's, makes it DECIDED. It stays so while the helper has chores to do for it:
 * results to fetch and output to publish, which can still fail it. With neither those nor a
 * callback it is OVER at once.
 *
 * It is among the engine's running jobs, and uses its dataset, until the verdict. It has its own
 * memory, because it may outlive the engine. Functions here are called with the lock held. */
#pragma once

#include "data/driver.h"
#include "engine.h"
#include <stdatomic.h>

typedef enum {
    CUE_JOB_NEW,
    CUE_JOB_RUNNING,
    CUE_JOB_DECIDED,
    CUE_JOB_CALLING_BACK,
    CUE_JOB_OVER
} cue_job_state_t;

typedef enum {
    CUE_RESULT_AWAITED,
    CUE_RESULT_AT_HAND, /* its bytes are its records */
    CUE_RESULT_STORED,  /* it is a block in the driver's store */
    CUE_RESULT_FAILED,  /* its bytes say why */
    CUE_RESULT_READ
} cue_result_state_t;

typedef struct {
    void *bytes;
    size_t size;
    uint64_t task;
    cue_result_state_t state;
} cue_result_t;

/* A result block that the helper is to fetch. */
typedef struct {
    cue_link_t link;
    uint32_t position;
    cue_peer_t holder;
    char texts[];
} cue_errand_t;

/* What the one reading thread uses without the lock. */
typedef struct {
    cue_heap_t heap;
    cue_result_reader_t *decoder; /* of a stored result, while it is being read */
    cue_result_t *result;         /* that is being read, or NULL */
    cue_bytes_t unread;           /* records of that result, or of the batch */
    cue_buffer_t batch;           /* of a stored result's records */
    size_t turn;                  /* results that it has passed */
    int partition;
    cue_code_t failure; /* records may have been skipped, so no later read may go on */
} cue_reader_t;

struct cue_job {
    cue_engine_t *engine;
    cue_link_t link;
    cue_job_state_t state;
    cue_code_t code;
    const char *message;
    cue_buffer_t attachment;

    cue_heap_t heap;
    cue_dataset_t *dataset;
    cue_ev_job_submit_t order;
    CUE_VECTOR(cue_property_t) properties;
    cue_map_t positions; /* under only_listed, of each partition's place in the list */
    bool as_finished;
    const char *suffix; /* of its part files, or NULL */
    cue_job_end_fn *callback;
    void *callback_context;

    size_t count;          /* of its partitions */
    cue_result_t *results; /* in the order asked for */
    uint32_t *arrivals;    /* under as_finished, their positions as they came */
    size_t arrived;
    cue_arena_t collected; /* the bytes of results that are not streamed */
    bool has_blocks;       /* executors may hold results of it */
    cue_reader_t reader;

    cue_link_t chore_link;
    bool needs_helper; /* it is among the engine's chores, or the helper is at work on it */
    cue_chain_t errands;
    atomic_bool wants_no_results; /* breaks off an errand whose holder is frozen */
    cue_heap_t helper_heap;       /* only the helper uses it until the job is over */
    cue_output_t output;
    pthread_t caller;  /* of the callback */
    bool is_abandoned; /* its own callback destroyed it */
};

/* ---- job.c ---- */

/* Checks a job for a call that needs it to have started. Needs no lock. */
int cue_job_check_started(const cue_job_t *job);
/* Whether its outcome is final, and this thread may see it. */
bool cue_job_has_ended(const cue_job_t *job);
/* How it ended, as this thread's error if it failed. */
int cue_job_outcome(const cue_job_t *job);
/* Frees a job that is new or over, but not the engine. */
void cue_job_free(cue_job_t *job);

/* ---- ending.c ---- */

void cue_job_decide(cue_job_t *job, cue_code_t code, const char *message);
/* Fails a job for a cause on this side, and tells dag. */
void cue_job_abort(cue_job_t *job, cue_code_t code, const char *message);
void cue_job_needs_helper(cue_job_t *job);
/* Does one chore, stepping out for it. False if there is none. */
bool cue_job_do_chore(cue_engine_t *engine);

/* ---- results.c ---- */

static inline uint32_t cue_job_partition_at(const cue_job_t *job, size_t position) {
    return job->order.only_listed ? job->order.partitions.items[position] : (uint32_t)position;
}
static inline cue_block_id_t cue_job_block(const cue_job_t *job, const cue_result_t *result) {
    return (cue_block_id_t){CUE_BLOCK_RESULT, job->order.job, result->task};
}
/* Whether the results that it has are worth fetching and reading. */
static inline bool cue_job_gives_results(const cue_job_t *job) {
    return job->code == CUE_OK || (job->order.keep_going && job->code == CUE_EFAILED);
}
/* The result that the reader comes to next, which may still be awaited; or NULL. */
cue_result_t *cue_results_next(const cue_job_t *job);
/* Copies about `enough` bytes of a stored result's records, opening it if *decoder is NULL. Returns
 * 0 or a code. It is called without the lock. */
int cue_results_copy(cue_io_t *io, cue_block_id_t block, cue_result_reader_t **decoder,
                     size_t enough, cue_heap_t *heap, cue_buffer_t *copy, cue_error_t *error);
void cue_results_take(cue_job_t *job, const cue_ev_job_result_t *event);
void cue_results_take_failure(cue_job_t *job, const cue_ev_partition_failed_t *event);
/* Runs the job's first errand, stepping out for it. */
void cue_results_fetch(cue_job_t *job);
/* Gives up all that its results hold in the stores of the driver and the executors. */
void cue_results_close(cue_job_t *job);
