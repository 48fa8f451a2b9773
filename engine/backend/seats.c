#include "backend/seats.h"

#include "config/master.h"
#include "history/notify.h"

/* An executor that never registered is likely to fail again, so there is no hurry. */
enum { RESTART_PAUSE_US = 100 * 1000 };
/* A manager is asked again after a pause that doubles, since it may be only busy. A request that
 * it has met before is not at fault, so that gets about a minute for an outage to pass. */
enum { FIRST_MANAGED_PAUSE_US = 1000 * 1000, MOST_FALSE_STARTS = 3, MOST_FALSE_RESTARTS = 7 };

static bool is_managed(const cue_seats_t *self) {
    return cue_master_is_managed(&self->settings->master);
}

static void fill(cue_seats_t *self, cue_seat_t *seat, uint64_t now_us, cue_outbox_t *outbox) {
    seat->state = CUE_STARTING;
    seat->launch = ++self->launches;
    seat->launches_in_vain++;
    if (!is_managed(self))
        seat->due_us = now_us + self->settings->network_timeout_us;
    else if (seat->false_starts == 0)
        seat->due_us = now_us + self->settings->start_timeout_us;
    seat->deadline_us = seat->due_us;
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

/* Why the seat is not to be filled again, or NULL. */
static char *explain_abandoning(cue_seats_t *self, const cue_seat_t *seat, const char *reason,
                                uint64_t now_us) {
    if (is_managed(self) && seat->false_starts > 0 && now_us >= seat->due_us)
        return cue_format(self->heap,
                          "an executor did not start within %g s "
                          "(stagecue.executor.startTimeout): %s",
                          (double)self->settings->start_timeout_us / 1e6, reason);
    if (is_managed(self) &&
        seat->false_starts >= (seat->ever_taken ? MOST_FALSE_RESTARTS : MOST_FALSE_STARTS))
        return cue_format(self->heap, "an executor failed to start %d times; the last time, %s",
                          seat->false_starts, reason);
    if (seat->launches_in_vain <= self->settings->max_executor_retries) return NULL;
    return cue_format(self->heap,
                      "an executor was launched %d times in vain, and is not replaced "
                      "again (spark.deploy.maxExecutorRetries); the last time, %s",
                      seat->launches_in_vain, reason);
}

static void abandon(cue_seats_t *self, cue_seat_t *seat, const char *message, uint64_t now_us,
                    cue_outbox_t *outbox) {
    seat->state = CUE_ABANDONED;
    seat->deadline_us = CUE_NEVER;
    if (++self->abandoned == self->seats.count)
        CUE_SEND(outbox, CUE_TASKS, no_executors, message);
    else
        CUE_NOTIFY(outbox, self->settings, CUE_WARNING, .time_us = now_us, .message = message);
}

/* Ours is the better account of a local process. A manager may know more, as of a memory limit. */
static char *full_reason(cue_seats_t *self, const cue_seat_t *seat, const char *reason) {
    if (seat->ending == NULL || (is_managed(self) && seat->executor == 0))
        return cue_copy_text(self->heap, reason);
    return is_managed(self) ? cue_format(self->heap, "%s; %s", seat->ending, reason)
                            : cue_copy_text(self->heap, seat->ending);
}

/* A last try has at least as long as the pause before it. */
static uint64_t pause_us(const cue_seats_t *self, const cue_seat_t *seat, uint64_t now_us) {
    if (seat->false_starts == 0) return 0;
    if (!is_managed(self)) return RESTART_PAUSE_US;
    uint64_t left_us = CUE_MAX(seat->due_us, now_us) - now_us;
    return CUE_MIN((uint64_t)FIRST_MANAGED_PAUSE_US << (seat->false_starts - 1), left_us / 2);
}

void cue_seats_vacate(cue_seats_t *self, cue_seat_t *seat, const char *reason, uint64_t now_us,
                      cue_outbox_t *outbox) {
    bool was_taken = seat->state == CUE_TAKEN;
    seat->ever_taken |= was_taken;
    seat->false_starts = was_taken ? 0 : seat->false_starts + 1;
    char *account = full_reason(self, seat, reason);
    char *message = explain_abandoning(self, seat, account, now_us);
    seat->deadline_us = now_us + pause_us(self, seat, now_us);
    seat->state = CUE_VACANT;
    seat->launch = seat->executor = 0;
    if (message != NULL) {
        abandon(self, seat, message, now_us, outbox);
    } else if (is_managed(self) && was_taken) {
        message = cue_format(self->heap, "an executor is being replaced: %s", account);
        CUE_NOTIFY(outbox, self->settings, CUE_WARNING, .time_us = now_us, .message = message);
    }
    cue_free(message);
    cue_free(account);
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
