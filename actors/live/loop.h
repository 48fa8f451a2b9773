/* The one event loop: take all that has come, end the batch, and sleep until there is more.
 * It holds its lock except while it sleeps, so another thread may take it and do the loop's work.
 */
#pragma once

#include "live/threads.h"
#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    void *socket; /* of ZeroMQ; or NULL for a descriptor */
    int fd;
    bool (*take)(void *context); /* deals with one thing; false if there was none, or is no more */
    void *context;
    bool ready;
    bool stirred; /* set it after sending on the socket, which may swallow the news of an arrival */
} cue_watch_t;

enum { CUE_MOST_WATCHES = 6 };

/* It must not move once open. */
typedef struct {
    /* Ends a batch, and returns when to be called again at the latest, by cue_clock_us. */
    uint64_t (*rest)(void *context);
    void *context;
    bool takes_all_before_stopping;

    cue_watch_t watches[CUE_MOST_WATCHES];
    size_t watch_count;
    bool open;
    pthread_mutex_t lock;
    int timer;
    uint64_t timer_us;
    atomic_bool stopping;
    cue_zactor_t thread;
} cue_loop_t;

/* `rest` may be NULL. */
int cue_loop_open(cue_loop_t *loop, uint64_t (*rest)(void *context), void *context,
                  cue_error_t *error);
/* Before it runs. */
cue_watch_t *cue_loop_watch(cue_loop_t *loop, cue_watch_t watch);

/* Runs until it is told to quit: on this thread, or as a zactor. */
void cue_loop_run(cue_loop_t *loop);
int cue_loop_start(cue_loop_t *loop, const char *name, cue_error_t *error);

/* For another thread that holds the lock: ends a batch as the loop would. */
void cue_loop_rest(cue_loop_t *loop);

/* From any thread, or the loop itself. */
void cue_loop_quit(cue_loop_t *loop);
/* Quits it, waits for its zactor and frees it. It may be all zeros. */
void cue_loop_close(cue_loop_t *loop);
