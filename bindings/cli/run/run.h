/* Runs of job files on one engine. `stagecue run` has one, and `stagecue serve` many. One thread
 * at a time may call what is here, and none of it waits for a command. */
#pragma once

#include "base/error.h"
#include "fields.h"

typedef struct cue_runs cue_runs_t;
typedef struct cue_run cue_run_t;

/* Starts the engine, and gives the configuration its functions and its listener. Call it before
 * the process has threads. Warnings go to the news of each run that has not ended; to stderr if
 * there is none, or if `is_loud`. */
cue_runs_t *cue_runs_open(cue_conf_t *conf, bool is_loud, cue_error_t *error);
/* Every run must have been destroyed. */
void cue_runs_close(cue_runs_t **self_p);
/* An eventfd that counts up whenever a run ends. */
int cue_runs_bell(const cue_runs_t *self);

typedef struct {
    const char *path; /* of the job file, as messages should name it */
    cue_bytes_t contents;
    const char *folder;       /* absolute; where its commands run */
    const char *state_folder; /* absolute */
    const char *pool;         /* or "" */
    bool resumes, keeps_going, overwrites;
} cue_request_t;

/* A run that has not started; NULL for a job file that is refused. Copies the request. */
cue_run_t *cue_run_new(const cue_request_t *request, cue_error_t *error);
/* Prints its stages. */
void cue_run_describe(const cue_run_t *self, FILE *out);
bool cue_run_speculates(const cue_run_t *self);
/* Fails if an output is in the way, or the state folder cannot be had. */
int cue_run_start(cue_run_t *self, cue_runs_t *runs, cue_error_t *error);
/* From 1, in the order of their starts. */
int64_t cue_run_number(const cue_run_t *self);
/* The first reason stands. */
void cue_run_cancel(cue_run_t *self, const char *reason);
bool cue_run_has_ended(cue_run_t *self);
/* Cancels it and waits, if it still runs. */
void cue_run_destroy(cue_run_t **self_p);

/* ---- The caller owns what these give. docs/command-line.md has the fields ---- */

json_t *cue_run_status(cue_run_t *self);
/* A sentence for each leg that has started and not ended, and if asked for each that is to come. */
json_t *cue_run_why(cue_run_t *self, bool and_later_legs);

enum { CUE_BULLETIN_BYTES = 256 << 10 };

typedef struct {
    json_t *status;
    json_t *news;        /* the sentences that no earlier bulletin had */
    cue_bytes_t printed; /* likewise, what the run prints */
    bool is_last;
    json_t *why; /* once, if the run's first task is long in coming; or else NULL */
} cue_bulletin_t;

/* What is printed goes to `room`. A failure leaves the bulletin alone. */
int cue_run_report(cue_run_t *self, char room[CUE_BULLETIN_BYTES], cue_bulletin_t *bulletin,
                   cue_error_t *error);
