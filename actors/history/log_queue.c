#include "history/log_queue.h"

#include "history/log_file.h"
#include "history/notify.h"
#include "live/clock.h"
#include "live/threads.h"
#include <inttypes.h>
#include <stdlib.h>

/* Lingering spares the thread a wake-up and a write for each task. */
enum { LINGER_US = 100 * 1000, RETRY_US = 500 * 1000 };

struct cue_log_queue {
    size_t most_bytes;
    pthread_t thread;

    /* The thread's own. */
    cue_log_file_t file;
    cue_arena_t decoded;
    uint64_t dropped_told, abandoned;
    bool is_failing, has_given_up;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    cue_heap_t heap;
    cue_buffer_t waiting;
    size_t taken_bytes; /* that the thread is working through */
    uint64_t dropped;
    bool closing;
    cue_error_t complaint; /* to be made, unless its code is CUE_OK */
};

/* ---- The thread ---- */

/* With the lock. Closing cuts it short. */
static void pause_for(cue_log_queue_t *self, uint64_t duration_us) {
    uint64_t until_us = cue_clock_us() + duration_us;
    struct timespec until = {(time_t)(until_us / 1000000), (long)(until_us % 1000000) * 1000};
    while (!self->closing &&
           pthread_cond_clockwait(&self->changed, &self->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
}

static void flush_or_give_up(cue_log_queue_t *self) {
    cue_error_t error;
    while (!self->has_given_up && cue_log_file_flush(&self->file, &error) != 0) {
        pthread_mutex_lock(&self->lock);
        if (!self->is_failing)
            cue_error_set(&self->complaint, error.code, "%s; events wait in memory", error.message);
        self->is_failing = true;
        self->has_given_up = self->closing;
        pause_for(self, RETRY_US);
        pthread_mutex_unlock(&self->lock);
    }
    self->is_failing = false;
}

static void write_batch(cue_log_queue_t *self, cue_bytes_t batch, uint64_t dropped) {
    cue_cursor_t cursor = cue_cursor(batch, &self->decoded);
    cue_event_t event;
    while (cursor.at < cursor.end && cue_unpack_event(&cursor, &event)) {
        if (self->has_given_up)
            self->abandoned++;
        else if (cue_log_file_add(&self->file, &event.notice))
            flush_or_give_up(self);
        cue_arena_reset(&self->decoded);
    }
    self->file.lost += cursor.fault != NULL;
    if (dropped > self->dropped_told) {
        char message[100];
        snprintf(message, sizeof message, "%" PRIu64 " events are missing from the log before this",
                 dropped - self->dropped_told);
        cue_log_file_add(&self->file, &(cue_ev_notice_t){CUE_WARNING, .message = message});
        self->dropped_told = dropped;
    }
    flush_or_give_up(self);
}

static void *work(void *context) {
    cue_log_queue_t *self = context;
    pthread_mutex_lock(&self->lock);
    for (bool is_last = false; !is_last;) {
        cue_buffer_t batch = self->waiting;
        uint64_t dropped = self->dropped;
        self->waiting = (cue_buffer_t){0};
        self->taken_bytes = batch.count;
        is_last = self->closing;
        pthread_mutex_unlock(&self->lock);
        write_batch(self, cue_buffer_bytes(&batch), dropped);
        pthread_mutex_lock(&self->lock);
        CUE_VECTOR_FREE(&batch);
        self->taken_bytes = 0;
        while (!self->closing && self->waiting.count == 0 && self->dropped == dropped)
            pthread_cond_wait(&self->changed, &self->lock);
        if (self->waiting.count < self->most_bytes / 2) pause_for(self, LINGER_US);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* ---- Its owner ---- */

static void destroy(cue_log_queue_t *self) {
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    cue_heap_clear(&self->heap);
    free(self);
}

cue_log_queue_t *cue_log_queue_open(const char *path, const cue_application_t *application,
                                    size_t most_bytes, cue_error_t *error) {
    cue_log_queue_t *self = calloc(1, sizeof *self);
    if (self == NULL) return cue_error_no_memory(error), NULL;
    self->most_bytes = most_bytes;
    self->decoded.heap = &self->file.heap;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    if (cue_log_file_open(&self->file, path, application, error) == 0) {
        if (cue_thread_start(&self->thread, work, self, error) == 0) return self;
        cue_log_file_close(&self->file, 0, &self->complaint);
    }
    destroy(self);
    return NULL;
}

int cue_log_queue_add(cue_log_queue_t *self, const cue_ev_notice_t *notice,
                      cue_error_t *complaint) {
    bool is_of_task = cue_detail_of(notice->kind) == CUE_DETAIL_TASKS;
    pthread_mutex_lock(&self->lock);
    if (self->waiting.count == 0) pthread_cond_signal(&self->changed);
    bool has_room =
        (self->waiting.count + self->taken_bytes) / (is_of_task ? 1 : 2) < self->most_bytes;
    if (!has_room || !cue_try_pack_event(&self->heap, &self->waiting, CUE_EV_NOTICE, notice)) {
        if (self->dropped++ == 0)
            cue_error_set(&self->complaint, CUE_ESYSTEM,
                          "the event log '%s' is not written as fast as events come, and some are "
                          "dropped (stagecue.eventLog.queueSize)",
                          self->file.partial_path);
    }
    int code = self->complaint.code;
    if (code != CUE_OK) *complaint = self->complaint;
    self->complaint.code = CUE_OK;
    pthread_mutex_unlock(&self->lock);
    return code;
}

int cue_log_queue_close(cue_log_queue_t **queue_p, uint64_t time_us, cue_error_t *complaint) {
    cue_log_queue_t *self = *queue_p;
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);

    uint64_t missing = self->dropped + self->abandoned;
    int code = cue_log_file_close(&self->file, time_us, complaint);
    if (code != 0)
        cue_error_set(complaint, code, "%s; the log is incomplete", complaint->message);
    else if (missing > 0)
        code = cue_error_set(complaint, CUE_ESYSTEM, "the event log '%s' lacks %" PRIu64 " events",
                             self->file.path, missing);
    destroy(self);
    *queue_p = NULL;
    return code;
}
