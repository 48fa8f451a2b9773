/* A server's jobs, and the answers to its clients. One thread uses it, and never waits for a
 * client: each gets an answer only when it has asked, so one that stalls holds up nothing.
 *
 * A job:  FOLLOWED -> UNFOLLOWED      its client has gone, which cancels it; or --detach
 *         FOLLOWED -> PAST            its client has had the last bulletin
 *         UNFOLLOWED -> PAST          it has ended
 *
 * Of a past job only its status is kept, and only for the latest. */
#pragma once

#include "base/chain.h"
#include "serve/protocol.h"

enum { CUE_MOST_PAST_JOBS = 100 };

typedef struct {
    json_int_t number;
    char *status; /* as text, which takes a tenth of the memory */
} cue_past_job_t;

/* Starts as zeros but for the first two. */
typedef struct {
    cue_runs_t *runs;
    void *socket; /* a ROUTER that tells when a peer is gone */
    cue_chain_t jobs;
    cue_past_job_t past[CUE_MOST_PAST_JOBS]; /* a ring */
    size_t retired;
    json_int_t last_number;
    bool is_closing;
    char printed[CUE_BULLETIN_BYTES];
} cue_docket_t;

/* Answers the next request. False if there is none. */
bool cue_docket_answer(cue_docket_t *self);
/* Sends the bulletins that are due, and clears away what has ended. Returns the milliseconds until
 * it should be called again, or -1 if not before a run ends or a request comes. */
long cue_docket_tend(cue_docket_t *self);
/* Cancels every job, and refuses new ones. */
void cue_docket_close(cue_docket_t *self);
void cue_docket_clear(cue_docket_t *self);
