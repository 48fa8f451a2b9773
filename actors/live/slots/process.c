#include "live/slots/process.h"

#include "base/frame.h"
#include "launch/child.h"
#include "launch/line.h"
#include "live/clock.h"
#include "live/files.h"
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { EXIT_WAIT_US = 1000 * 1000 };

struct cue_slot_process {
    const cue_settings_t *settings;
    const cue_event_t *role;
    int gauge_file;
    cue_gauge_t *gauge;

    pthread_mutex_t lock; /* against a kill, for the child */
    cue_child_t child;
    atomic_bool killed;

    cue_heap_t heap;
    cue_map_t plans; /* of cue_buffer_t: each SLOT_LOAD, for a child that replaces this one */
    cue_buffer_t unsent;
    cue_line_reader_t line;
    cue_arena_t decoded;
    cue_event_t answer;
    cue_error_t error;
    cue_failure_t failure;
};

cue_slot_process_t *cue_slot_process_new(const cue_settings_t *settings, const cue_event_t *role,
                                         cue_error_t *error) {
    cue_slot_process_t *self = calloc(1, sizeof *self);
    if (self == NULL) {
        cue_error_no_memory(error);
        return NULL;
    }
    self->settings = settings;
    self->role = role;
    self->decoded.heap = &self->heap;
    pthread_mutex_init(&self->lock, NULL);
    self->gauge_file = memfd_create("gauge", MFD_CLOEXEC);
    self->gauge = MAP_FAILED;
    if (self->gauge_file >= 0 && ftruncate(self->gauge_file, sizeof *self->gauge) == 0)
        self->gauge = mmap(NULL, sizeof *self->gauge, PROT_READ | PROT_WRITE, MAP_SHARED,
                           self->gauge_file, 0);
    if (self->gauge == MAP_FAILED) {
        cue_error_set(error, CUE_ESYSTEM, "cannot share memory with a slot: %s", strerror(errno));
        cue_slot_process_destroy(&self);
    }
    return self;
}

cue_gauge_t *cue_slot_process_gauge(cue_slot_process_t *self) { return self->gauge; }

/* Sets the error to how it ended. */
static void bury(cue_slot_process_t *self) {
    pthread_mutex_lock(&self->lock);
    cue_child_t child = self->child;
    self->child.pid = 0;
    pthread_mutex_unlock(&self->lock);
    /* Its line closes a moment before its exit status is there. */
    cue_child_await(&child, cue_clock_us() + EXIT_WAIT_US);
    cue_child_reap(&child, &self->error);
    CUE_VECTOR_FREE(&self->line.received);
}

void cue_slot_process_destroy(cue_slot_process_t **self_p) {
    cue_slot_process_t *self = *self_p;
    if (self == NULL) return;
    if (self->child.pid != 0) {
        cue_line_write(self->child.line, CUE_EMPTY); /* asks it to exit */
        bury(self);
    }
    if (self->gauge != MAP_FAILED) munmap(self->gauge, sizeof *self->gauge);
    if (self->gauge_file >= 0) close(self->gauge_file);
    cue_heap_clear(&self->heap);
    free(self);
    *self_p = NULL;
}

static int start_child(cue_slot_process_t *self) {
    self->unsent.count = 0;
    CUE_EACH_VALUE(cue_buffer_t, plan, &self->plans) {
        if (!cue_try_append(&self->heap, &self->unsent, cue_buffer_bytes(plan)))
            return cue_error_no_memory(&self->error);
    }
    cue_child_t child;
    int code = cue_child_start(&child, self->settings->worker_program, self->role, self->gauge_file,
                               &self->error);
    if (code != 0) return code;
    self->line = (cue_line_reader_t){child.line, child.exit, &self->heap};
    pthread_mutex_lock(&self->lock);
    self->child = child;
    if (self->killed) cue_child_kill(&child);
    pthread_mutex_unlock(&self->lock);
    return 0;
}

static bool send_orders(cue_slot_process_t *self, cue_bytes_t last) {
    bool sent = cue_try_append(&self->heap, &self->unsent, last) &&
                cue_line_write(self->child.line, cue_buffer_bytes(&self->unsent));
    cue_buffer_reset(&self->unsent);
    return sent;
}

static bool read_answer(cue_slot_process_t *self) {
    cue_bytes_t frame;
    cue_arena_reset(&self->decoded);
    if (cue_line_read(&self->line, &frame) != 1) return false;
    cue_cursor_t cursor = cue_cursor(frame, &self->decoded);
    return cue_unpack_event(&cursor, &self->answer) && self->answer.type == CUE_EV_SLOT_ENDED;
}

static const cue_report_t *failed(cue_slot_process_t *self, cue_outcome_t outcome) {
    self->failure = (cue_failure_t){cue_code_to_wire(self->error.code), self->error.message,
                                    .crashed = outcome == CUE_RAISED};
    self->answer.slot_ended.report =
        (cue_report_t){.outcome = outcome, .failure = {&self->failure, outcome == CUE_RAISED}};
    return &self->answer.slot_ended.report;
}

/* Buries a child that died or was killed, perhaps halfway through a block. */
static void clear_up_after(cue_slot_process_t *self) {
    const pid_t pid = self->child.pid;
    bury(self);
    cue_files_remove_unfinished(self->role->be_slot.executor.scratch, pid);
}

static const cue_report_t *run(cue_slot_process_t *self, cue_bytes_t order) {
    /* A death between tasks is no fault of the next. */
    bool killed = atomic_exchange(&self->killed, false);
    if (self->child.pid != 0 && (killed || !send_orders(self, order))) clear_up_after(self);
    /* A child that has the order will answer it, and that answer must not be left for the next. */
    if (self->child.pid == 0) {
        if (self->gauge->stop) return failed(self, CUE_KILLED);
        if (start_child(self) != 0) return failed(self, CUE_RAISED);
        send_orders(self, order);
    }
    if (read_answer(self)) return &self->answer.slot_ended.report;
    clear_up_after(self);
    return failed(self, CUE_RAISED);
}

/* If there is no memory for the plan, the child's runner fails the set's tasks for want of it. */
static void load(cue_slot_process_t *self, const cue_event_t *order) {
    cue_buffer_t *plan = cue_try_alloc(&self->heap, sizeof *plan);
    if (plan == NULL || !cue_try_append(&self->heap, plan, order->encoded) ||
        !cue_map_try_reserve(&self->heap, &self->plans))
        return;
    cue_map_put(&self->heap, &self->plans, order->slot_load.set, plan);
    cue_try_append(&self->heap, &self->unsent, order->encoded);
}

static void forget(cue_slot_process_t *self, const cue_event_t *order) {
    cue_buffer_t *plan = cue_map_remove(&self->plans, order->slot_forget.set);
    if (plan == NULL) return;
    cue_free(plan->items);
    cue_free(plan);
    /* It goes with the next task, which spares a wake-up. */
    cue_try_append(&self->heap, &self->unsent, order->encoded);
}

const cue_report_t *cue_slot_process_obey(cue_slot_process_t *self, const cue_event_t *order) {
    if (order->type == CUE_EV_SLOT_RUN) return run(self, order->encoded);
    if (order->type == CUE_EV_SLOT_LOAD) load(self, order);
    if (order->type == CUE_EV_SLOT_FORGET) forget(self, order);
    return NULL;
}

void cue_slot_process_alert(cue_slot_process_t *self) {
    pthread_mutex_lock(&self->lock);
    if (self->child.pid > 0) kill(self->child.pid, SIGURG);
    pthread_mutex_unlock(&self->lock);
}

void cue_slot_process_kill(cue_slot_process_t *self) {
    pthread_mutex_lock(&self->lock);
    self->killed = true;
    cue_child_kill(&self->child);
    pthread_mutex_unlock(&self->lock);
}
