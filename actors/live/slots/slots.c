#include "live/slots/slots.h"

#include "live/clock.h"
#include "live/net/transfer.h"
#include "live/slots/obey.h"
#include "live/slots/process.h"
#include <stdlib.h>

enum { CACHE_LINE_BYTES = 64 };

typedef struct {
    cue_slots_t *slots;
    uint32_t number;
    pthread_t thread;
    cue_runner_t *runner; /* or else: */
    cue_slot_process_t *process;
    cue_gauge_t *gauge;

    /* Under the executor's lock. */
    bool started, busy;
    cue_buffer_t orders;
    pthread_cond_t ordered;

    cue_gauge_t own_gauge;
    char apart[CACHE_LINE_BYTES]; /* Each thread writes to its gauge all the time. */
} slot_t;

struct cue_slots {
    cue_actor_t *executor;
    cue_slots_options_t options;
    cue_event_t role;
    slot_t *slots;

    /* Under the executor's lock. */
    bool stopping;
    cue_heap_t heap;
    cue_arena_t decoded;
};

cue_slots_t *cue_slots_new(cue_actor_t *executor, const cue_slots_options_t *options) {
    cue_slots_t *self = calloc(1, sizeof *self);
    if (self == NULL) return NULL;
    self->executor = executor;
    self->options = *options;
    self->role = *CUE_EVENT(be_slot, *options->terms, options->io->self);
    self->decoded.heap = &self->heap;
    self->slots = cue_try_alloc(&self->heap, options->cores * sizeof *self->slots);
    if (self->slots != NULL) return self;
    free(self);
    return NULL;
}

/* ---- On a slot's own thread ---- */

/* Goes through the orders until a task has ended, or none is left. */
static const cue_report_t *obey(slot_t *slot, cue_cursor_t *orders) {
    const cue_report_t *report = NULL;
    for (cue_event_t order; report == NULL && orders->at < orders->end;) {
        cue_arena_reset(orders->context);
        if (!cue_unpack_event(orders, &order)) {
            cue_exchange_fail(slot->slots->executor->exchange, CUE_ENOMEM,
                              "a slot ran out of memory");
            orders->at = orders->end;
        } else if (slot->process != NULL) {
            report = cue_slot_process_obey(slot->process, &order);
        } else {
            report = cue_runner_obey(slot->runner, &order);
        }
    }
    return report;
}

static void hand_in(slot_t *slot, const cue_report_t *report, uint64_t body_us) {
    cue_actor_t *executor = slot->slots->executor;
    cue_event_t ended;
    ended.type = CUE_EV_SLOT_ENDED;
    ended.encoded.size = 0;
    ended.slot_ended = (cue_ev_slot_ended_t){slot->number, *report};
    ended.slot_ended.report.body_us = body_us;
    slot->busy = false;
    cue_actor_step(executor, CUE_SLOTS, &ended);
    cue_loop_rest(&executor->loop);
}

static void *serve(void *context) {
    slot_t *slot = context;
    pthread_mutex_t *lock = &slot->slots->executor->loop.lock;
    cue_heap_t heap = {0};
    cue_arena_t decoded = {.heap = &heap};
    cue_buffer_t taken = {0};
    cue_cursor_t orders = {0};
    pthread_setname_np(pthread_self(), "slot");
    cue_block_fetch_heed(&slot->gauge->stop);

    pthread_mutex_lock(lock);
    while (!slot->slots->stopping) {
        if (orders.at < orders.end) {
            pthread_mutex_unlock(lock);
            uint64_t began_us = cue_clock_us();
            const cue_report_t *report = obey(slot, &orders);
            uint64_t body_us = cue_clock_us() - began_us + 1;
            pthread_mutex_lock(lock);
            if (report != NULL && !slot->slots->stopping) hand_in(slot, report, body_us);
        } else if (slot->orders.count > 0) {
            cue_buffer_t emptied = taken;
            cue_buffer_reset(&emptied);
            taken = slot->orders;
            slot->orders = emptied;
            orders = cue_cursor(cue_buffer_bytes(&taken), &decoded);
        } else {
            pthread_cond_wait(&slot->ordered, lock);
        }
    }
    pthread_mutex_unlock(lock);
    cue_slot_process_destroy(&slot->process); /* Here, so that all children exit side by side. */
    cue_heap_clear(&heap);
    return NULL;
}

/* ---- Under the executor's lock ---- */

static int start(cue_slots_t *self, slot_t *slot, cue_error_t *error) {
    const cue_slots_options_t *options = &self->options;
    *slot = (slot_t){.slots = self,
                     .number = (uint32_t)(slot - self->slots),
                     .gauge = &slot->own_gauge,
                     .ordered = PTHREAD_COND_INITIALIZER};
    if (options->settings->slot_kind == CUE_PROCESS_SLOTS) {
        slot->process = cue_slot_process_new(options->settings, &self->role, error);
        if (slot->process == NULL) return error->code;
        slot->gauge = cue_slot_process_gauge(slot->process);
    } else {
        slot->runner =
            cue_runner_new(options->io, options->functions, options->settings, slot->gauge);
        if (slot->runner == NULL) return cue_error_no_memory(error);
    }
    slot->started = cue_thread_start(&slot->thread, serve, slot, error) == 0;
    if (slot->started) return 0;
    cue_slot_process_destroy(&slot->process);
    cue_runner_destroy(&slot->runner);
    return error->code;
}

static int pass_on(cue_slots_t *self, slot_t *slot, const cue_event_t *order, cue_error_t *error) {
    if (!slot->started && start(self, slot, error) != 0) return error->code;
    if (!cue_try_append(&self->heap, &slot->orders, order->encoded))
        return cue_error_no_memory(error);
    pthread_cond_signal(&slot->ordered);
    if (order->type != CUE_EV_SLOT_RUN) return 0;
    slot->busy = true;
    atomic_store_explicit(&slot->gauge->stop, false, memory_order_relaxed);
    atomic_store_explicit(&slot->gauge->records_read, 0, memory_order_relaxed);
    return 0;
}

static void stop_body(slot_t *slot, bool force) {
    if (!slot->busy) return;
    slot->gauge->stop = true;
    if (slot->process != NULL)
        (force ? cue_slot_process_kill : cue_slot_process_alert)(slot->process);
}

static int dispatch(cue_slots_t *self, const cue_event_t *order, cue_error_t *error) {
    slot_t *slots = self->slots;
    switch (order->type) {
    case CUE_EV_SLOT_RUN: return pass_on(self, &slots[order->slot_run.slot], order, error);
    case CUE_EV_SLOT_LOAD: return pass_on(self, &slots[order->slot_load.slot], order, error);
    case CUE_EV_SLOT_FORGET: return pass_on(self, &slots[order->slot_forget.slot], order, error);
    case CUE_EV_SLOT_STOP:
        stop_body(&slots[order->slot_stop.slot], order->slot_stop.force);
        return 0;
    case CUE_EV_SLOT_POLL:
        if (slots[order->slot_poll.slot].busy)
            cue_exchange_post(self->executor->exchange, self->executor->address,
                              CUE_EVENT(slot_progress, order->slot_poll.slot,
                                        slots[order->slot_poll.slot].gauge->records_read));
        return 0;
    default: return 0;
    }
}

void cue_slots_order(cue_slots_t *self, cue_bytes_t frame) {
    cue_cursor_t cursor = cue_cursor(frame, &self->decoded);
    cue_error_t error;
    int code = 0;
    for (cue_event_t order; code == 0 && !self->stopping && cursor.at < cursor.end;) {
        code = cue_unpack_event(&cursor, &order) ? dispatch(self, &order, &error)
                                                 : cue_error_no_memory(&error);
        cue_arena_reset(&self->decoded);
    }
    if (code != 0)
        cue_exchange_fail(self->executor->exchange, error.code, "a slot could not be used: %s",
                          error.message);
}

/* ---- On the owner's thread ---- */

static bool join(slot_t *slot, uint64_t deadline_us) {
    if (deadline_us == CUE_NEVER) return pthread_join(slot->thread, NULL) == 0;
    struct timespec deadline = {(time_t)(deadline_us / 1000000),
                                (long)(deadline_us % 1000000 * 1000)};
    return pthread_clockjoin_np(slot->thread, NULL, CLOCK_MONOTONIC, &deadline) == 0;
}

bool cue_slots_stop(cue_slots_t *self, uint64_t deadline_us) {
    slot_t *end = self->slots + self->options.cores;
    pthread_mutex_lock(&self->executor->loop.lock);
    self->stopping = true;
    for (slot_t *slot = self->slots; slot < end; slot++) {
        stop_body(slot, true);
        if (slot->started) pthread_cond_signal(&slot->ordered);
    }
    pthread_mutex_unlock(&self->executor->loop.lock);

    bool stopped = true;
    for (slot_t *slot = self->slots; slot < end; slot++)
        if (slot->started && !join(slot, deadline_us)) stopped = false;
    return stopped;
}

void cue_slots_destroy(cue_slots_t **self_p) {
    cue_slots_t *self = *self_p;
    if (self == NULL) return;
    for (uint32_t i = 0; i < self->options.cores; i++) cue_runner_destroy(&self->slots[i].runner);
    cue_heap_clear(&self->heap);
    free(self);
    *self_p = NULL;
}
