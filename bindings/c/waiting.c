/* How callers wait, and the helper thread, which does the chores that delivery may not block for.
 * Under a runtime without threads a waiter does both the chores and the runtime's own work. */
#include "engine.h"

#include "job.h"
#include "live/clock.h"
#include "live/threads.h"
#include <errno.h>
#include <sched.h>
#include <semaphore.h>

/* A wait of a year or more is taken to have no end, so that no deadline can overflow. */
#define LONGEST_WAIT_MS (INT64_C(365) * 86400 * 1000)
#define NO_DEADLINE UINT64_MAX
/* Simulated time that a wait of 0 takes, or a program that polls would never get anywhere. */
enum { POLL_US = 1000 };
enum { STAY_AWAKE_US = 500 };

typedef struct {
    cue_link_t link;
    cue_condition_fn *holds;
    const void *subject;
    bool is_woken;
    sem_t alarm;
} waiter_t;

/* The engine whose helper this thread is. */
static _Thread_local const cue_engine_t *helped;

/* ---- Sleeping and waking ---- */

void cue_engine_unlock(cue_engine_t *engine) {
    /* The usual, only waiter is woken after the unlock, or it would wake just to block again. */
    sem_t *alarm = NULL;
    if (engine->has_news) {
        engine->has_news = false;
        CUE_EACH_LINKED(waiter_t, waiter, &engine->waiters, link) {
            if (!waiter->holds(waiter->subject)) continue;
            cue_chain_remove(&engine->waiters, &waiter->link);
            waiter->is_woken = true;
            if (alarm != NULL) sem_post(alarm);
            alarm = &waiter->alarm;
        }
    }
    pthread_mutex_unlock(&engine->lock);
    if (alarm != NULL) sem_post(alarm);
}

static bool hear(sem_t *alarm, uint64_t deadline_us) {
    const struct timespec deadline = {(time_t)(deadline_us / 1000000),
                                      (long)(deadline_us % 1000000) * 1000};
    int status;
    do {
        status = deadline_us == NO_DEADLINE ? sem_wait(alarm)
                                            : sem_clockwait(alarm, CLOCK_MONOTONIC, &deadline);
    } while (status != 0 && errno == EINTR);
    return status == 0;
}

/* Waking a core that has gone idle costs more than a brief job does. So whoever runs such jobs one
 * at a time stays awake for the first moments of each, giving way to any thread that has work. */
static uint64_t awake_until_us(const cue_engine_t *engine) {
    bool pays = engine->jobs_are_brief && engine->running.count == 1 && helped != engine;
    return pays ? engine->last_start_us + STAY_AWAKE_US : 0;
}

static bool hear_awake(sem_t *alarm, uint64_t until_us) {
    for (; cue_clock_us() < until_us; sched_yield())
        if (sem_trywait(alarm) == 0) return true;
    return false;
}

static void sleep_until(cue_engine_t *engine, cue_condition_fn *holds, const void *subject,
                        uint64_t deadline_us) {
    waiter_t waiter = {.holds = holds, .subject = subject};
    sem_init(&waiter.alarm, 0, 0);
    cue_chain_append(&engine->waiters, &waiter.link);
    uint64_t awake_us = CUE_MIN(awake_until_us(engine), deadline_us);
    cue_engine_unlock(engine);
    bool heard = hear_awake(&waiter.alarm, awake_us) || hear(&waiter.alarm, deadline_us);
    cue_engine_lock(engine);
    if (!waiter.is_woken)
        cue_chain_remove(&engine->waiters, &waiter.link);
    else if (!heard)
        hear(&waiter.alarm, NO_DEADLINE); /* The post is on its way, and needs the semaphore. */
    sem_destroy(&waiter.alarm);
}

void cue_engine_step_out(cue_engine_t *engine) {
    engine->outside++;
    cue_engine_unlock(engine);
}

void cue_engine_step_in(cue_engine_t *engine) {
    cue_engine_lock(engine);
    engine->outside--;
    if (engine->failure.code != CUE_OK) engine->has_news = true;
}

/* ---- A runtime without threads ---- */

static bool is_threadless(const cue_engine_t *engine) {
    return engine->runtime != NULL && engine->runtime->advance != NULL;
}

typedef struct {
    const cue_engine_t *engine;
    cue_condition_fn *holds;
    const void *subject;
} turn_t;

static bool can_move(const cue_engine_t *engine) {
    return engine->outside == 0 && engine->failure.code == CUE_OK;
}

static bool is_my_turn(const void *subject) {
    const turn_t *turn = subject;
    return can_move(turn->engine) || turn->engine->chores.count > 0 || turn->holds(turn->subject);
}

/* False if nothing more can happen, which fails a wait that has no end. */
static bool advance(cue_engine_t *engine, uint64_t timeout_us) {
    cue_runtime_t *runtime = engine->runtime;
    cue_engine_step_out(engine);
    bool moved = runtime->advance(runtime, timeout_us);
    cue_engine_step_in(engine);
    engine->has_news = true;
    if (!moved && timeout_us == NO_DEADLINE)
        cue_engine_fail(engine, CUE_EFAILED, "the simulation is stuck: nothing more can happen");
    return moved;
}

/* ---- Waiting ---- */

static uint64_t now_us(const cue_engine_t *engine) {
    return is_threadless(engine) ? engine->io->ops->now_us(engine->io) : cue_clock_us();
}

bool cue_engine_await(cue_engine_t *engine, cue_condition_fn *holds, const void *subject,
                      int64_t timeout_ms) {
    const bool is_timed = timeout_ms >= 0 && timeout_ms < LONGEST_WAIT_MS;
    const uint64_t deadline_us =
        is_timed ? now_us(engine) + (uint64_t)timeout_ms * 1000 : NO_DEADLINE;
    for (bool is_late = false; !holds(subject);) {
        if ((is_threadless(engine) || helped == engine) && cue_job_do_chore(engine)) continue;
        if (is_late) return false;
        if (!is_threadless(engine)) {
            sleep_until(engine, holds, subject, deadline_us);
        } else if (can_move(engine)) {
            uint64_t now = is_timed ? now_us(engine) : 0;
            is_late = !advance(engine, now < deadline_us ? deadline_us - now : POLL_US);
        } else {
            sleep_until(engine, is_my_turn, &(turn_t){engine, holds, subject}, NO_DEADLINE);
        }
        is_late = is_timed && (is_late || now_us(engine) >= deadline_us);
    }
    return true;
}

/* ---- The helper ---- */

static bool helper_is_needed(const void *subject) {
    const cue_engine_t *engine = subject;
    return engine->chores.count > 0 || engine->helper_may_leave;
}

static void *help(void *context) {
    cue_engine_t *engine = context;
    helped = engine;
    cue_engine_lock(engine);
    do cue_engine_await(engine, helper_is_needed, engine, CUE_FOREVER);
    while (cue_job_do_chore(engine) || !engine->helper_may_leave);
    cue_engine_unlock(engine);
    return NULL;
}

int cue_helper_start(cue_engine_t *engine, cue_error_t *error) {
    if (engine->has_helper || is_threadless(engine)) return 0;
    int code = cue_thread_start(&engine->helper, help, engine, error);
    engine->has_helper = code == 0;
    return code;
}

void cue_helper_stop(cue_engine_t *engine) {
    if (!engine->has_helper) return;
    engine->helper_may_leave = engine->has_news = true;
    cue_engine_unlock(engine);
    pthread_join(engine->helper, NULL);
    cue_engine_lock(engine);
}
