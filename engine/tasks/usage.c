/* The slot time that pools and sets have had, which orders them for the queues. A queue may hold
 * too few tasks to divide by weight, so shares are evened out over time and not at each instant. */
#include "tasks/tasks.h"

/* In lookaheads of all slots' time: how far a share may be ahead of the others, or behind. */
enum { MEMORY = 50 };

static void charge(cue_share_t *share, double time_ns) {
    if (share->weight > 0) share->used_ns += time_ns / share->weight;
}

/* A short task is charged when it ends, but a long one as it runs. */
static void charge_long_tasks(const cue_tasks_t *self, cue_share_t *share) {
    if (share->running_long > 0)
        charge(share, (double)(self->now_us - share->used_until_us) * 1000 * share->running_long);
    share->used_until_us = self->now_us;
}

void cue_usage_take_slot(const cue_tasks_t *self, const cue_flight_t *flight) {
    cue_share_t *shares[] = {&flight->set->share, &flight->set->pool->share};
    for (size_t i = 0; i < CUE_LENGTH(shares); i++) {
        shares[i]->running++;
        if (flight->brief) continue;
        charge_long_tasks(self, shares[i]);
        shares[i]->running_long++;
    }
}

void cue_usage_leave_slot(const cue_tasks_t *self, const cue_flight_t *flight, uint64_t run_us) {
    cue_share_t *shares[] = {&flight->set->share, &flight->set->pool->share};
    /* What was charged as it ran included its way to the executor and back. */
    double owed_us = (double)CUE_MAX(run_us, 1);
    if (!flight->brief) owed_us -= (double)(self->now_us - flight->since_us);
    for (size_t i = 0; i < CUE_LENGTH(shares); i++) {
        charge_long_tasks(self, shares[i]);
        charge(shares[i], owed_us * 1000);
        shares[i]->running--;
        shares[i]->running_long -= !flight->brief;
    }
}

/* Nothing is owed for the time before. */
void cue_usage_enter(const cue_tasks_t *self, cue_taskset_t *set) {
    cue_pool_state_t *pool = set->pool;
    set->share.used_ns = pool->queue_mark_ns;
    if (pool->sets.count == 1)
        pool->share.used_ns = CUE_MAX(pool->share.used_ns, self->queue_mark_ns);
}

static double standing_ns(const cue_share_t *share) {
    return share->used_ns + (double)share->load_ns / share->weight;
}

double cue_usage_standing_ns(const cue_tasks_t *self, cue_share_t *share, double mark_ns) {
    if (share->weight <= 0) return standing_ns(share);
    charge_long_tasks(self, share);
    double memory_ns =
        (double)(self->lookahead_ns * MEMORY) * (double)self->known_cores / share->weight;
    share->used_ns = CUE_MIN(CUE_MAX(share->used_ns, mark_ns - memory_ns), mark_ns + memory_ns);
    return standing_ns(share);
}

static void raise_mark(double *mark_ns, const cue_share_t *share) {
    bool by_min_share = share->ranks[CUE_FOR_QUEUES].claim.tier == 0;
    if (share->weight > 0 && !by_min_share) *mark_ns = CUE_MAX(*mark_ns, share->used_ns);
}

void cue_usage_mark(cue_tasks_t *self, const cue_taskset_t *set) {
    if (self->settings->scheduler_mode != CUE_FAIR) return;
    raise_mark(&self->queue_mark_ns, &set->pool->share);
    raise_mark(&set->pool->queue_mark_ns, &set->share);
}
