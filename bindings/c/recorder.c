#include "recorder.h"

#include "config/location.h"
#include "engine.h"
#include "history/log_queue.h"
#include "live/clock.h"
#include "web/server.h"
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct cue_recorder {
    cue_engine_t *engine;
    uint64_t opened_us;
    char id[64], user[256];
    cue_application_t application;
    cue_log_queue_t *log;
    cue_web_server_t *server;

    pthread_mutex_t lock; /* of the history */
    cue_history_t history;
    bool is_exhausted; /* the page ran out of memory, and has forgotten everything */
};

/* A simulated engine's time is that of its last notice. */
static uint64_t now_us(void *context) {
    const cue_recorder_t *self = context;
    return self->engine->settings.master.kind == CUE_MASTER_SIM ? 0
                                                                : cue_clock_us() - self->opened_us;
}

static void why(void *context, uint64_t job, char *sentence, size_t capacity) {
    cue_engine_why(((cue_recorder_t *)context)->engine, job, sentence, capacity);
}

/* ---- Notices ---- */

typedef struct {
    cue_history_t *history;
    const cue_ev_notice_t *notice;
} entry_t;

static void enter(void *context) {
    cue_history_note(((entry_t *)context)->history, ((entry_t *)context)->notice);
}

/* False if the page has just run out of memory. */
static bool show(cue_recorder_t *self, const cue_ev_notice_t *notice) {
    if (self->server == NULL || self->is_exhausted) return true;
    cue_history_t *history = &self->history;
    pthread_mutex_lock(&self->lock);
    self->is_exhausted = !cue_guard(&history->heap, enter, &(entry_t){history, notice});
    if (self->is_exhausted) {
        cue_heap_clear(&history->heap);
        *history = (cue_history_t){.application = self->application};
    }
    pthread_mutex_unlock(&self->lock);
    return !self->is_exhausted;
}

/* A loss must not go untold, even by a program that does not listen. */
static void complain(cue_recorder_t *self, const char *message) {
    cue_ev_notice_t warning = {CUE_WARNING, now_us(self), .message = message};
    show(self, &warning);
    if (self->engine->listener.function != NULL)
        cue_listener_tell(&self->engine->listener, &warning);
    else
        fprintf(stderr, "stagecue: warning: %s\n", message);
}

void cue_recorder_note(cue_recorder_t *self, const cue_ev_notice_t *notice) {
    cue_error_t complaint;
    if (self->log != NULL && cue_log_queue_add(self->log, notice, &complaint) != 0)
        complain(self, complaint.message);
    if (!show(self, notice)) complain(self, "the page ran out of memory, and shows nothing more");
}

/* ---- Opening and closing ---- */

static void describe(cue_recorder_t *self, const cue_settings_t *settings) {
    static atomic_uint engines;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t epoch_us = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
    snprintf(self->id, sizeof self->id, "stagecue-%" PRIu64 "-%d-%u", epoch_us / 1000, getpid(),
             ++engines);
    self->application = (cue_application_t){.name = settings->app_name,
                                            .id = self->id,
                                            .user = self->user,
                                            .version = "stagecue " CUE_VERSION,
                                            .epoch_us = epoch_us,
                                            .is_fair = settings->scheduler_mode == CUE_FAIR,
                                            .task_cpus = (uint32_t)settings->task_cpus,
                                            .properties = settings->given,
                                            .pools = settings->pools};
    self->history = (cue_history_t){.most_ended_jobs = (size_t)settings->ui_retained_jobs,
                                    .most_tasks = (size_t)settings->ui_retained_tasks,
                                    .application = self->application};
    struct passwd entry, *user = NULL;
    char room[4096];
    getpwuid_r(geteuid(), &entry, room, sizeof room, &user);
    snprintf(self->user, sizeof self->user, "%s", user != NULL ? user->pw_name : "unknown");
}

static int open_log(cue_recorder_t *self, const cue_settings_t *settings, cue_error_t *error) {
    cue_path_t folder;
    if (cue_local_path(&folder, settings->event_log_dir, "spark.eventLog.dir", error) != 0)
        return error->code;
    char path[PATH_MAX + sizeof self->id + sizeof "/.zstd"], whole[PATH_MAX];
    /* The program may change its working folder before the log is given its name. */
    if ((mkdir(folder.text, 0770) != 0 && errno != EEXIST) || realpath(folder.text, whole) == NULL)
        return cue_error_set(error, CUE_ESYSTEM,
                             "cannot make the folder '%s' (spark.eventLog.dir): %s", folder.text,
                             strerror(errno));
    snprintf(path, sizeof path, "%s/%s%s", whole, self->id,
             settings->event_log_compress ? ".zstd" : "");
    self->log =
        cue_log_queue_open(path, &self->application, settings->event_log_queue_bytes, error);
    return self->log != NULL ? 0 : error->code;
}

static int open_page(cue_recorder_t *self, const cue_settings_t *settings, cue_error_t *error) {
    self->server = cue_web_start(
        &(cue_web_source_t){&self->history, &self->lock, self, now_us, why}, settings, error);
    if (self->server == NULL) return error->code;
    fprintf(stderr, "stagecue: the page is at %s\n", cue_web_url(self->server));
    return 0;
}

cue_recorder_t *cue_recorder_open(cue_engine_t *engine, cue_error_t *error) {
    const cue_settings_t *settings = &engine->settings;
    cue_recorder_t *self = calloc(1, sizeof *self);
    if (self == NULL) return cue_error_no_memory(error), NULL;
    self->engine = engine;
    self->opened_us = cue_clock_us();
    pthread_mutex_init(&self->lock, NULL);
    describe(self, settings);
    if ((settings->ui && open_page(self, settings, error) != 0) ||
        (settings->event_log && open_log(self, settings, error) != 0))
        cue_recorder_close(&self);
    return self;
}

const char *cue_recorder_page_url(const cue_recorder_t *self) {
    return self != NULL && self->server != NULL ? cue_web_url(self->server) : NULL;
}

void cue_recorder_close(cue_recorder_t **recorder_p) {
    cue_recorder_t *self = *recorder_p;
    if (self == NULL) return;
    cue_error_t complaint;
    cue_web_stop(&self->server);
    if (self->log != NULL && cue_log_queue_close(&self->log, now_us(self), &complaint) != 0)
        complain(self, complaint.message);
    cue_heap_clear(&self->history.heap);
    pthread_mutex_destroy(&self->lock);
    free(self);
    *recorder_p = NULL;
}
