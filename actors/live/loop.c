#include "live/loop.h"

#include "base/outbox.h"
#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <zmq.h>

/* A flood from one source must not hold back replies, or the other sources. */
enum { MOST_IN_A_BATCH = 64 };
enum { AT_ONCE_US = 1 };

int cue_loop_open(cue_loop_t *loop, uint64_t (*rest)(void *context), void *context,
                  cue_error_t *error) {
    *loop = (cue_loop_t){.rest = rest,
                         .context = context,
                         .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                         .timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
                         .timer_us = CUE_NEVER};
    loop->open = loop->timer >= 0;
    if (loop->open) return 0;
    return cue_error_set(error, CUE_ESYSTEM, "cannot make a timer: %s", strerror(errno));
}

cue_watch_t *cue_loop_watch(cue_loop_t *loop, cue_watch_t watch) {
    assert(loop->watch_count < CUE_MOST_WATCHES);
    if (watch.socket != NULL) {
        zmq_getsockopt(watch.socket, ZMQ_FD, &watch.fd, &(size_t){sizeof watch.fd});
        watch.ready = true; /* That descriptor tells only of what comes after the socket ran dry. */
    }
    loop->watches[loop->watch_count] = watch;
    return &loop->watches[loop->watch_count++];
}

static void set_timer(const cue_loop_t *loop, uint64_t time_us) {
    struct itimerspec when = {
        .it_value = {(time_t)(time_us / 1000000), (long)(time_us % 1000000 * 1000)}};
    timerfd_settime(loop->timer, TFD_TIMER_ABSTIME, &when, NULL);
}

/* A timer that is too early is left alone: one idle wake-up costs less than moving it each time. */
static void wake_by(cue_loop_t *loop, uint64_t time_us) {
    if (time_us >= loop->timer_us) return;
    loop->timer_us = CUE_MAX(time_us, AT_ONCE_US);
    set_timer(loop, loop->timer_us);
}

static bool has_input(void *socket) {
    int events = 0;
    zmq_getsockopt(socket, ZMQ_EVENTS, &events, &(size_t){sizeof events});
    return (events & ZMQ_POLLIN) != 0;
}

/* Returns whether there is more to take already. */
static bool end_batch(cue_loop_t *loop) {
    if (loop->rest != NULL) wake_by(loop, loop->rest(loop->context));
    bool more = false;
    for (cue_watch_t *watch = loop->watches; watch < loop->watches + loop->watch_count; watch++) {
        if (watch->stirred && !watch->ready) watch->ready = has_input(watch->socket);
        watch->stirred = false;
        more = more || watch->ready;
    }
    return more;
}

void cue_loop_rest(cue_loop_t *loop) {
    if (end_batch(loop)) wake_by(loop, AT_ONCE_US);
}

static void take(cue_loop_t *loop, size_t most) {
    for (cue_watch_t *watch = loop->watches; watch < loop->watches + loop->watch_count; watch++)
        for (size_t taken = 0; watch->ready && taken < most; taken++)
            watch->ready = watch->take(watch->context);
}

static void look_for_more(cue_loop_t *loop, int timeout_ms) {
    struct pollfd polled[CUE_MOST_WATCHES + 1];
    size_t count = loop->watch_count;
    for (size_t i = 0; i < count; i++) polled[i] = (struct pollfd){loop->watches[i].fd, POLLIN};
    polled[count] = (struct pollfd){loop->timer, POLLIN};

    pthread_mutex_unlock(&loop->lock);
    poll(polled, count + 1, timeout_ms);
    pthread_mutex_lock(&loop->lock);

    for (size_t i = 0; i < count; i++) loop->watches[i].ready |= polled[i].revents != 0;
    uint64_t expirations;
    if (polled[count].revents != 0 && read(loop->timer, &expirations, sizeof expirations) > 0)
        loop->timer_us = CUE_NEVER;
}

void cue_loop_run(cue_loop_t *loop) {
    pthread_mutex_lock(&loop->lock);
    for (;;) {
        take(loop, MOST_IN_A_BATCH);
        bool more = end_batch(loop);
        if (loop->stopping) break; /* After the timer was set, which may undo cue_loop_quit's. */
        look_for_more(loop, more ? 0 : -1);
    }
    if (loop->takes_all_before_stopping) {
        look_for_more(loop, 0);
        take(loop, SIZE_MAX);
    }
    pthread_mutex_unlock(&loop->lock);
}

static void run(void *loop) { cue_loop_run(loop); }

int cue_loop_start(cue_loop_t *loop, const char *name, cue_error_t *error) {
    loop->thread = (cue_zactor_t){.name = name, .run = run, .context = loop};
    return cue_zactor_start(&loop->thread, error);
}

void cue_loop_quit(cue_loop_t *loop) {
    if (loop->open && !atomic_exchange(&loop->stopping, true)) set_timer(loop, AT_ONCE_US);
}

void cue_loop_close(cue_loop_t *loop) {
    if (!loop->open) return;
    cue_loop_quit(loop);
    cue_zactor_join(&loop->thread);
    close(loop->timer);
    loop->open = false;
}
