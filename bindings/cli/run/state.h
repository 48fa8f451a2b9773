/* A run from the inside.
 *
 * A leg:  WAITING -> RUNNING -> SUCCEEDED, FAILED or CANCELLED
 *         WAITING -> SKIPPED        a leg that it needs did not succeed, or the run is stopping
 *
 * A running leg has a thread, which alone writes its journal. A partition has an entry only once
 * its receipt is in the journal. A leg that has succeeded has an entry for each partition, has
 * published its output, and never changes again. The one lock guards all else that two threads
 * see, and is never held over work on files. */
#pragma once

#include "base/chain.h"
#include "jobfile/jobfile.h"
#include "run/journal.h"
#include "run/run.h"
#include <pthread.h>

struct cue_runs {
    cue_engine_t *engine;
    int64_t grace_ms;
    bool asks_for_retries; /* the settings do, for stages that do not say */
    bool is_loud;
    int bell;

    pthread_mutex_t lock;
    cue_heap_t heap;
    cue_map_t legs; /* by the id of their running job */
    cue_chain_t runs;
    int64_t last_number;
};

typedef enum {
    CUE_LEG_WAITING,
    CUE_LEG_RUNNING,
    CUE_LEG_SUCCEEDED,
    CUE_LEG_FAILED,
    CUE_LEG_CANCELLED,
    CUE_LEG_SKIPPED
} cue_leg_state_t;

/* A stage's tasks. Stages that are pipelined share the count of the last of them. */
typedef struct {
    const char *name; /* in the engine; NULL unless it is such a last */
    int total, done, reused, running, failed;
    uint64_t started_us, ended_us;
    int64_t stage; /* in the engine, plus one; 0 until it is planned */
} cue_headcount_t;

typedef struct {
    cue_run_t *run;
    const cue_leg_plan_t *plan;
    cue_leg_state_t state;
    bool has_thread;
    pthread_t thread;
    const char *folder; /* of its journal and its stdout files */
    cue_job_t *job;

    cue_heap_t heap; /* its thread's, while that runs */
    cue_entry_t *entries;
    int count;       /* of its partitions */
    uint64_t digest; /* of its signature and of all that it has committed */

} cue_leg_t;

typedef struct {
    size_t leg;
    int partition;
    cue_journal_t journal;
    cue_replay_t replay;
} cue_printer_t;

struct cue_run {
    cue_runs_t *runs; /* NULL until it has started */
    int64_t number;
    cue_link_t link;
    cue_heap_t heap;
    cue_request_t request; /* without its contents */
    cue_jobfile_t file;
    uint64_t nonce;
    int state_lock;
    bool is_resumable; /* it has the state folder that --resume reads */
    cue_printer_t printer;
    bool has_told_why;

    cue_leg_t *legs;
    cue_headcount_t *headcounts; /* one for each stage */
    size_t running_legs;
    size_t unready_legs; /* of those that it begins with */
    bool has_set_out;
    pthread_cond_t set_out;
    _Atomic bool is_stopping;
    cue_code_t code; /* of the first thing that went wrong */
    uint64_t started_us, ended_us;
    json_t *news, *failures;
};

static inline void cue_runs_lock(cue_runs_t *runs) { pthread_mutex_lock(&runs->lock); }
static inline void cue_runs_unlock(cue_runs_t *runs) { pthread_mutex_unlock(&runs->lock); }

static inline bool cue_stage_is_piped_on(const cue_stage_t *stage) {
    return stage->next != NULL && !stage->next->shuffles;
}

static inline cue_headcount_t *cue_headcount_of(const cue_run_t *run, const cue_stage_t *stage) {
    while (cue_stage_is_piped_on(stage)) stage = stage->next;
    return &run->headcounts[stage - run->file.stages.items];
}

/* ---- run.c ---- */

/* Called by a leg's thread once it has listed its files, or failed to. The legs that a run begins
 * with wait here for each other, so that bad input stops the run before it has changed anything. */
void cue_run_leg_is_ready(cue_leg_t *leg, const cue_error_t *error);
/* Called by a leg's thread as its last act. `error` has no code if the leg succeeded. */
void cue_run_leg_ended(cue_leg_t *leg, const cue_error_t *error);
/* The first stage that the leg needs and that has not succeeded, or NULL. Under the lock. */
const cue_stage_t *cue_leg_awaited(const cue_leg_t *leg);
/* These two are called under the lock. */
void cue_run_tell(cue_run_t *run, const char *sentence);
void cue_run_add_failure(cue_run_t *run, const char *sentence);

/* ---- printer.c ---- */

/* The next bytes that the run prints. Returns how many, 0 if there are none yet, or a code. */
int cue_run_read(cue_run_t *self, char *out, int capacity, cue_error_t *error);

/* ---- leg.c, and the parts of its work, which run under the guard of the walk's heap ---- */

void *cue_leg_main(void *leg);

/* What the thread has while it walks its leg. */
typedef struct {
    cue_leg_t *leg;
    cue_run_t *run;
    const cue_stage_t *first, *last;
    cue_heap_t heap;
    cue_error_t error;
    cue_journal_t journal;
    cue_journal_t upstream; /* the one that is being read */
    cue_dataset_t *dataset; /* the newest; it keeps the others alive */

    cue_texts_t texts; /* the items, or the paths of the input */
    uint64_t *stamps;  /* of the files that are the items, or NULL */
    uint64_t signature;
} cue_walk_t;

const char *cue_walk_log_folder(cue_walk_t *walk, const cue_stage_t *stage);
/* Fails once the run is stopping. */
int cue_walk_check_wanted(cue_walk_t *walk);
uint64_t cue_mix(uint64_t hash, uint64_t number);
uint64_t cue_mix_text(uint64_t hash, const char *text);

/* sources.c: lists its files, and signs its commands and inputs. */
int cue_walk_survey(cue_walk_t *walk);
/* datasets.c */
int cue_walk_build(cue_walk_t *walk);

/* ---- outputs.c ---- */

/* The path with no links, dots or doubled slashes in the part of it that exists. */
int cue_locate(cue_path_t *path, const char *folder, const char *given, cue_error_t *error);
/* Sets the error to a sentence about the stage's output, which `why` ends. */
int cue_output_refuse(const cue_run_t *run, const cue_stage_t *stage, const char *why,
                      cue_error_t *error);
/* Refuses a folder that is in the way. */
int cue_output_check(const cue_run_t *run, const cue_stage_t *stage, cue_error_t *error);
/* Refuses outputs that overlap, or that hold the job's own files. */
int cue_outputs_check_apart(const cue_run_t *run, cue_error_t *error);
/* Refuses an output that --overwrite would put in place of files that the leg has listed. */
int cue_walk_check_spared(cue_walk_t *walk);

/* ---- publish.c ---- */

/* Whether the folder is there as the journal's last stamp left it, for what is committed now. */
bool cue_walk_is_published(cue_walk_t *walk);
int cue_walk_publish(cue_walk_t *walk);
