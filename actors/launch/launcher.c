#include "launch/launcher.h"

#include "launch/child.h"
#include "live/clock.h"
#include "live/files.h"
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>

/* Beyond the time that an executor gives its tasks to stop. */
enum { EXIT_WAIT_US = 1000 * 1000 };

typedef struct cue_launched {
    uint32_t launch;
    cue_child_t child;
} seat_t;

static size_t seat_count(const cue_launcher_t *self) {
    return (size_t)self->settings->master.executors;
}

static void name_folder(const cue_launcher_t *self, const seat_t *seat, char folder[PATH_MAX]) {
    snprintf(folder, PATH_MAX, "%s/executor-%u", self->scratch, seat->launch);
}

static bool is_given(const cue_settings_t *settings, const char *key) {
    CUE_EACH(property, &settings->given) {
        if (strcmp(property->key, key) == 0) return true;
    }
    return false;
}

static int start_process(cue_launcher_t *self, seat_t *seat, cue_error_t *error) {
    const cue_settings_t *settings = self->settings;
    char folder[PATH_MAX], host[32], storage[32], shuffle[32];
    name_folder(self, seat, folder);
    snprintf(host, sizeof host, "host%td", seat - self->seats + 1);
    snprintf(storage, sizeof storage, "%lldk", settings->master.memory_mib * 1024LL / 2);
    snprintf(shuffle, sizeof shuffle, "%lldk", settings->master.memory_mib * 1024LL / 4);
    cue_property_t own[4] = {{"spark.local.dir", folder}, {"stagecue.executor.host", host}};
    const cue_property_t budgets[] = {{"stagecue.storage.memory", storage},
                                      {"stagecue.shuffle.memory", shuffle}};
    size_t count = 2;
    for (size_t i = 0; i < CUE_LENGTH(budgets); i++)
        if (!is_given(settings, budgets[i].key)) own[count++] = budgets[i];

    if (cue_files_make_folder(NULL, folder, error) != 0) return error->code;
    return cue_child_start(&seat->child, settings->worker_program,
                           CUE_EVENT(be_executor, seat->launch, self->driver_endpoint,
                                     self->secret_key, self->scratch, {own, count}),
                           -1, error);
}

static void report_exit(cue_launcher_t *self, const seat_t *seat, const char *reason) {
    char folder[PATH_MAX];
    cue_exchange_post(self->inbox.exchange, CUE_BACKEND,
                      CUE_EVENT(executor_exited, seat->launch, reason));
    name_folder(self, seat, folder);
    cue_files_remove_tree(NULL, folder);
}

static void start_executor(cue_launcher_t *self, const cue_ev_executor_start_t *start) {
    if (start->seat >= seat_count(self) || self->seats[start->seat].child.pid != 0) return;
    seat_t *seat = &self->seats[start->seat];
    seat->launch = start->launch;
    cue_error_t error;
    if (start_process(self, seat, &error) != 0) {
        report_exit(self, seat, error.message);
    } else if (epoll_ctl(self->exits, EPOLL_CTL_ADD, seat->child.exit,
                         &(struct epoll_event){EPOLLIN | EPOLLONESHOT, {.ptr = seat}}) != 0) {
        cue_child_reap(&seat->child, &error);
        report_exit(self, seat, "its process could not be watched");
    }
}

static void handle(void *context, const cue_event_t *event) {
    cue_launcher_t *self = context;
    if (event->type == CUE_EV_EXECUTOR_START) start_executor(self, &event->executor_start);
    for (size_t i = 0; event->type == CUE_EV_EXECUTOR_STOP && i < seat_count(self); i++)
        if (self->seats[i].launch == event->executor_stop.launch)
            cue_child_kill(&self->seats[i].child);
}

static bool take_exit(void *context) {
    cue_launcher_t *self = context;
    struct epoll_event event;
    if (epoll_wait(self->exits, &event, 1, 0) != 1) return false;
    seat_t *seat = event.data.ptr;
    cue_error_t ending;
    cue_child_reap(&seat->child, &ending);
    report_exit(self, seat, ending.message);
    return true;
}

int cue_launcher_start(cue_launcher_t *self, cue_exchange_t *exchange, cue_error_t *error) {
    self->seats = cue_try_alloc(&self->heap, seat_count(self) * sizeof *self->seats);
    if (self->seats == NULL) return cue_error_no_memory(error);
    self->exits = epoll_create1(EPOLL_CLOEXEC);
    if (self->exits < 0)
        return cue_error_set(error, CUE_ESYSTEM, "cannot watch processes: %s", strerror(errno));
    int code = cue_inbox_open(&self->inbox, exchange, CUE_LAUNCHER, handle, self, error);
    if (code != 0) return code;
    cue_loop_watch(&self->inbox.loop,
                   (cue_watch_t){.fd = self->exits, .take = take_exit, .context = self});
    return cue_loop_start(&self->inbox.loop, "launcher", error);
}

void cue_launcher_stop(cue_launcher_t *self) {
    if (self->seats == NULL) return;
    cue_inbox_close(&self->inbox);
    seat_t *end = self->seats + seat_count(self);
    for (seat_t *seat = self->seats; seat < end; seat++)
        if (seat->child.pid != 0) kill(seat->child.pid, SIGINT);
    uint64_t deadline_us = cue_clock_us() + self->settings->kill_grace_us + EXIT_WAIT_US;
    for (seat_t *seat = self->seats; seat < end; seat++) {
        if (seat->child.pid == 0) continue;
        cue_error_t ending;
        cue_child_await(&seat->child, deadline_us);
        cue_child_reap(&seat->child, &ending);
    }
    if (self->exits >= 0) close(self->exits);
    cue_heap_clear(&self->heap);
    self->seats = NULL;
}
