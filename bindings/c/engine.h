/* The caller's end of an engine: what it has told dag, and what has come back.
 *
 * One lock guards an engine with its datasets and jobs. Nothing that can block is done under it:
 * such work runs between cue_engine_step_out and cue_engine_step_in. Functions here are called with
 * the lock held, unless they say otherwise. */
#pragma once

#include "base/chain.h"
#include "base/frame.h"
#include "conf.h"
#include "errors.h"
#include "faults/tally.h"
#include "recorder.h"
#include "runtime.h"
#include <pthread.h>

struct cue_engine {
    /* Fixed once it has started, and read without the lock. */
    cue_heap_t fixed;
    cue_settings_t settings;
    cue_functions_t functions;
    cue_listener_t listener;
    cue_client_t client;
    cue_io_t *io;
    cue_recorder_t *recorder; /* or NULL */

    cue_fault_tally_t faults; /* belongs to the thread that takes notices */

    pthread_mutex_t lock;
    cue_runtime_t *runtime; /* NULL once it has stopped */
    cue_error_t failure;    /* once it has a code, no job runs and none can start */
    uint32_t cores;
    uint64_t next_dataset, next_job, next_broadcast, next_question;

    cue_heap_t heap; /* cleared when it stops */
    cue_buffer_t outgoing;
    cue_arena_t decoded;
    cue_chain_t changed;    /* datasets that dag knows in an older form */
    cue_map_t running;      /* jobs without a verdict, by id */
    cue_map_t accumulators; /* by name */
    cue_map_t broadcasts;   /* the ids in use */
    cue_chain_t questions;

    cue_chain_t jobs; /* all that have not been destroyed; they keep this struct alive */
    bool is_released; /* by cue_engine_stop, so the last job frees it */

    cue_chain_t waiters;
    uint64_t last_start_us; /* of a job */
    bool jobs_are_brief;    /* as the last that ended was */
    bool has_news;          /* some waiter may be able to go on */
    size_t outside;         /* threads that have stepped out */

    cue_chain_t chores; /* jobs that need the helper */
    pthread_t helper;
    bool has_helper, helper_may_leave;
};

/* The largest block of the driver's to keep in memory. A local process slot reads only files. */
static inline uint64_t cue_engine_keep_bytes(const cue_engine_t *engine) {
    const cue_settings_t *settings = &engine->settings;
    return settings->slot_kind == CUE_PROCESS_SLOTS ? 0 : settings->storage_memory_bytes;
}

/* ---- engine.c ---- */

/* 0, or why the engine can do no more, as this thread's error. */
int cue_engine_check(const cue_engine_t *engine);
/* Ends every running job with this cause, unless the engine has failed already. */
void cue_engine_fail(cue_engine_t *engine, cue_code_t code, const char *message);
/* Unlocks, and frees an engine that has stopped and has no job left. */
void cue_engine_unlock_and_collect(cue_engine_t *engine);

/* Adds an event to the next frame for dag. False if there is no memory. */
#define CUE_POST(engine, name, ...)                                                                \
    CUE_TRY_PACK(&(engine)->heap, &(engine)->outgoing, name, __VA_ARGS__)
/* Sends what has been posted, given whether the last event could be. If that event cannot go it is
 * taken back, from `mark` on, and the rest waits for the next frame. */
bool cue_engine_flush(cue_engine_t *engine, size_t mark, bool posted);
/* Sends an event now, after those that were posted. False if there is no memory. */
bool cue_engine_send(cue_engine_t *engine, cue_event_type_t type, const void *body);
#define CUE_TELL(engine, name, ...)                                                                \
    cue_engine_send(engine, (cue_event_type_t)CUE_TYPE_OF_##name, &(cue_ev_##name##_t){__VA_ARGS__})

/* ---- waiting.c ---- */

static inline void cue_engine_lock(cue_engine_t *engine) { pthread_mutex_lock(&engine->lock); }
/* If there is news, wakes the waiters that can go on. */
void cue_engine_unlock(cue_engine_t *engine);

/* Gives up the lock for work with the runtime or its files, which stay until the thread is back. */
void cue_engine_step_out(cue_engine_t *engine);
void cue_engine_step_in(cue_engine_t *engine);

/* All waiting happens here. False if the time ran out. Whoever may have made a condition true sets
 * has_news. Conditions are tested on any thread. */
typedef bool cue_condition_fn(const void *subject);
bool cue_engine_await(cue_engine_t *engine, cue_condition_fn *holds, const void *subject,
                      int64_t timeout_ms);

/* Starts the helper thread, unless it runs already or the runtime has no threads. */
int cue_helper_start(cue_engine_t *engine, cue_error_t *error);
void cue_helper_stop(cue_engine_t *engine);

/* ---- inbox.c ---- */

/* A cue_client_t's deliver. It takes the lock. */
void cue_engine_deliver(void *context, cue_bytes_t frame);

/* ---- shared.c and control.c ---- */

void cue_accumulator_take(cue_engine_t *engine, const cue_update_t *update);
void cue_question_answer(cue_engine_t *engine, const cue_ev_why_answer_t *answer);
/* For the page: what dag says that a job waits for, if it answers soon. It takes the lock. */
void cue_engine_why(cue_engine_t *engine, uint64_t job, char *sentence, size_t capacity);
