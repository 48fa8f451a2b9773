#include "launch/launcher.h"

#include "config/master.h"
#include "launch/guardian.h"
#include "launch/launches.h"
#include "launch/script.h"
#include "live/clock.h"
#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    EXIT_WAIT_US = 1000 * 1000, /* beyond the time that an executor gives its tasks to stop */
    SWEEP_WAIT_US = 10 * 1000 * 1000
};

typedef struct {
    cue_launcher_t *self;
    uint64_t wake_us;
} batch_t;

static void do_batch(void *context) {
    batch_t *batch = context;
    cue_launcher_t *self = batch->self;
    for (struct epoll_event event; epoll_wait(self->exits, &event, 1, 0) == 1;)
        cue_launches_finish(self, event.data.ptr);
    batch->wake_us = cue_launches_advance(self, cue_clock_us());
}

static uint64_t rest(void *context) {
    cue_launcher_t *self = context;
    batch_t batch = {self, CUE_NEVER};
    if (!self->inbox.loop.stopping && !cue_guard(&self->passing, do_batch, &batch))
        cue_exchange_fail(self->inbox.exchange, CUE_ENOMEM, "the launcher is out of memory");
    cue_heap_clear(&self->passing);
    return batch.wake_us;
}

static bool leave_to_rest(void *context) {
    (void)context;
    return false;
}

static void open_system(void *context) {
    cue_launcher_t *self = context;
    const cue_system_t *system = self->system;
    cue_error_t *error = &self->breakdown;
    if (!cue_master_is_managed(&self->app.settings->master)) return;
    if (cue_script_check(&self->app, error) != 0) return;
    cue_errand_t sweep = system->sweep != NULL ? system->sweep(&self->app) : (cue_errand_t){0};
    if (cue_guardian_start(&self->guardian, &self->app, sweep, error) == 0 &&
        system->open != NULL && system->open(&self->app, &self->service, error) == 0 &&
        self->service.pid != 0)
        cue_launches_watch(self, &self->service, error);
}

int cue_launcher_start(cue_launcher_t *self, cue_exchange_t *exchange, cue_error_t *error) {
    const cue_master_t *master = &self->app.settings->master;
    self->system = cue_system_of(master);
    cue_application_complete(&self->app, &self->passing);
    self->seats.count = (size_t)master->executors;
    self->seats.items = cue_try_alloc(&self->heap, self->seats.count * sizeof(cue_launched_t));
    if (self->seats.items == NULL) return cue_error_no_memory(error);
    self->exits = epoll_create1(EPOLL_CLOEXEC);
    if (self->exits < 0)
        return cue_error_set(error, CUE_ESYSTEM, "cannot watch processes: %s", strerror(errno));
    if (!cue_guard(&self->passing, open_system, self)) return cue_error_no_memory(error);
    if (self->breakdown.code != 0) return (*error = self->breakdown).code;

    int code =
        cue_inbox_open(&self->inbox, exchange, CUE_LAUNCHER, cue_launches_handle, self, error);
    if (code != 0) return code;
    cue_loop_t *loop = &self->inbox.loop;
    loop->rest = rest;
    loop->context = self;
    cue_loop_watch(loop, (cue_watch_t){.fd = self->exits, .take = leave_to_rest});
    return cue_loop_start(loop, "launcher", error);
}

void cue_launcher_stop(cue_launcher_t *self) {
    if (self->seats.items == NULL) return;
    cue_inbox_close(&self->inbox);
    cue_error_t ending;
    if (self->surveyor.pid != 0) cue_child_reap(&self->surveyor, &ending);
    CUE_EACH(seat, &self->seats)
        if (seat->state == SPAWNED) kill(seat->child.pid, self->system->finishing_signal);
    uint64_t deadline_us = cue_clock_us() + (self->system->spawn != NULL
                                                 ? self->app.settings->kill_grace_us + EXIT_WAIT_US
                                                 : SWEEP_WAIT_US);
    CUE_EACH(seat, &self->seats) {
        if (seat->child.pid == 0) continue;
        cue_child_await(&seat->child, deadline_us);
        cue_child_reap(&seat->child, &ending);
    }
    deadline_us = cue_clock_us() + SWEEP_WAIT_US;
    cue_guardian_dismiss(&self->guardian, self->any_accepted, deadline_us);
    if (self->service.pid != 0) cue_child_part(&self->service, deadline_us);
    if (self->exits >= 0) close(self->exits);
    cue_heap_clear(&self->passing);
    cue_heap_clear(&self->heap);
    self->seats.items = NULL;
}
