#include "backend/seats.h"

#include "history/notify.h"

/* An executor that never registered is likely to fail again, so there is no hurry. */
enum { RESTART_PAUSE_US = 100 * 1000 };

static void fill(cue_seats_t *self, cue_seat_t *seat, uint64_t now_us, cue_outbox_t *outbox) {
    seat->state = CUE_STARTING;
    seat->launch = ++self->launches;
    seat->launches_in_vain++;
    seat->deadline_us = now_us + self->settings->network_timeout_us;
    cue_wake_at(outbox, seat->deadline_us);
    CUE_SEND(outbox, CUE_LAUNCHER, executor_start, seat->launch,
             (uint32_t)(seat - self->seats.items));
}

void cue_seats_open(cue_seats_t *self, uint64_t now_us, cue_outbox_t *outbox) {
    const cue_master_t *master = &self->settings->master;
    int count = master->kind == CUE_MASTER_LOCAL ? 0 : master->executors;
    for (int i = 0; i < count; i++) CUE_PUSH(self->heap, &self->seats, (cue_seat_t){0});
    CUE_EACH(seat, &self->seats) fill(self, seat, now_us, outbox);
}

cue_seat_t *cue_seats_find(const cue_seats_t *self, uint32_t launch) {
    if (launch == 0) return NULL;
    /* A first launch is in the seat of its own number. */
    if (launch <= self->seats.count) {
        cue_seat_t *seat = &self->seats.items[launch - 1];
        return seat->launch == launch ? seat : NULL;
    }
    CUE_EACH(seat, &self->seats) {
        if (seat->launch == launch) return seat;
    }
    return NULL;
}

void cue_seats_evict(cue_seats_t *self, cue_seat_t *seat, const char *reason,
                     cue_outbox_t *outbox) {
    if (seat->ending != NULL) return;
    seat->ending = cue_copy_text(self->heap, reason);
    seat->deadline_us = CUE_NEVER;
    CUE_SEND(outbox, CUE_LAUNCHER, executor_stop, seat->launch);
}

static void abandon(cue_seats_t *self, cue_seat_t *seat, const char *reason, uint64_t now_us,
                    cue_outbox_t *outbox) {
    seat->state = CUE_ABANDONED;
    seat->deadline_us = CUE_NEVER;
    char *message = cue_format(self->heap,
                               "an executor was launched %d times in vain, and is not replaced "
                               "again (spark.deploy.maxExecutorRetries); the last time, %s",
                               seat->launches_in_vain, reason);
    if (++self->abandoned == self->seats.count)
        CUE_SEND(outbox, CUE_TASKS, no_executors, message);
    else
        CUE_NOTIFY(outbox, self->settings, CUE_WARNING, .time_us = now_us, .message = message);
    cue_free(message);
}

void cue_seats_vacate(cue_seats_t *self, cue_seat_t *seat, const char *reason, uint64_t now_us,
                      cue_outbox_t *outbox) {
    seat->deadline_us = now_us + (seat->state == CUE_TAKEN ? 0 : RESTART_PAUSE_US);
    seat->state = CUE_VACANT;
    seat->launch = seat->executor = 0;
    if (seat->launches_in_vain > self->settings->max_executor_retries)
        abandon(self, seat, seat->ending != NULL ? seat->ending : reason, now_us, outbox);
    cue_free(seat->ending);
    seat->ending = NULL;
    cue_wake_at(outbox, seat->deadline_us);
}

void cue_seats_tick(cue_seats_t *self, uint64_t now_us, cue_outbox_t *outbox) {
    CUE_EACH(seat, &self->seats) {
        if (seat->state == CUE_TAKEN) continue;
        if (seat->deadline_us > now_us)
            cue_wake_at(outbox, seat->deadline_us);
        else if (seat->state == CUE_VACANT)
            fill(self, seat, now_us, outbox);
        else
            cue_seats_evict(self, seat, "it did not register within spark.network.timeout", outbox);
    }
}
