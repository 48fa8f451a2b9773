/* Pools, and which set comes first. Spark sorts everything for each round; here pools, and the sets
 * of each, stay in heaps, and a round reads only as far as its slots reach. FIFO mode is one FIFO
 * pool. */
#include "tasks/tasks.h"

#include "history/notify.h"
#include <math.h>

static void start_share(cue_share_t *share, void *owner, const char *name, int32_t weight,
                        int32_t min_share) {
    *share = (cue_share_t){.name = name, .weight = weight, .min_share = min_share};
    for (size_t i = 0; i < sizeof share->prefix; i++)
        share->prefix = share->prefix << 8 | (*name != '\0' ? (uint8_t)*name++ : 0);
    for (int order = 0; order < CUE_ORDERS; order++) share->ranks[order].owner = owner;
}

static cue_pool_state_t *add_pool(cue_tasks_t *self, cue_pool_spec_t spec) {
    cue_pool_state_t *pool = CUE_NEW(self->heap, cue_pool_state_t);
    pool->mode = spec.mode;
    start_share(&pool->share, pool, cue_copy_text(self->heap, spec.name), spec.weight,
                spec.min_share);
    CUE_PUSH(self->heap, &self->pools, pool);
    cue_map_put_named(self->heap, &self->pools_by_name, pool->share.name, pool);
    return pool;
}

void cue_order_start(cue_tasks_t *self) {
    if (self->settings->scheduler_mode != CUE_FAIR) return;
    CUE_EACH(spec, &self->settings->pools) add_pool(self, *spec);
}

/* Where other pools are declared, the name may well be a slip. */
static cue_pool_state_t *add_undeclared_pool(cue_tasks_t *self, const char *name) {
    if (self->settings->pools.count > 1) {
        char *message = cue_format(
            self->heap, "the pools file does not declare pool '%s', so it is FIFO, with weight 1",
            name);
        CUE_NOTIFY(self->outbox, self->settings, CUE_WARNING, .time_us = self->now_us,
                   .message = message);
        cue_free(message);
    }
    return add_pool(self, (cue_pool_spec_t){name, CUE_FIFO, 1, 0});
}

void cue_order_enter(cue_tasks_t *self, cue_taskset_t *set, const char *pool) {
    if (pool == NULL || self->settings->scheduler_mode != CUE_FAIR) pool = "default";
    set->pool = cue_map_get_named(&self->pools_by_name, pool);
    if (set->pool == NULL) set->pool = add_undeclared_pool(self, pool);
    cue_chain_append(&set->pool->sets, &set->pool_link);
    start_share(&set->share, set,
                cue_format(self->heap, "%" PRIu64 ".%" PRIu32, set->stage, set->stage_attempt), 1,
                0);
    cue_order_touch(self, set);
}

/* A number that sorts as Java's doubles do, since weights may be 0 or less: -0 before 0, and NaN
 * after infinity. */
static uint64_t sortable(double ratio) {
    if (isnan(ratio)) return UINT64_MAX;
    uint64_t bits, sign = UINT64_C(1) << 63;
    memcpy(&bits, &ratio, sizeof bits);
    return (bits & sign) != 0 ? ~bits : bits | sign;
}

static cue_claim_t fair_claim(const cue_share_t *share, double slots) {
    bool is_short = slots < share->min_share;
    return (cue_claim_t){!is_short, sortable(slots / (is_short ? share->min_share : share->weight)),
                         share->prefix, share->name};
}

static cue_claim_t set_claim(const cue_taskset_t *set, double slots) {
    if (set->pool->mode == CUE_FAIR) return fair_claim(&set->share, slots);
    return (cue_claim_t){0, set->job, set->stage, set->share.name};
}

/* In the queues, one lookahead's worth of work stands for one slot of a minShare. */
static cue_claim_t queue_claim(const cue_tasks_t *self, cue_share_t *share, double mark_ns) {
    cue_claim_t claim = fair_claim(share, (double)share->load_ns / (double)self->lookahead_ns);
    double standing_ns = cue_usage_standing_ns(self, share, mark_ns);
    if (claim.tier > 0) claim.major = sortable(standing_ns);
    return claim;
}

static cue_claim_t claim_of_set(const cue_tasks_t *self, cue_taskset_t *set,
                                cue_set_order_t order) {
    if (order != CUE_FOR_QUEUES || set->pool->mode != CUE_FAIR)
        return set_claim(set, set->share.running);
    return queue_claim(self, &set->share, set->pool->queue_mark_ns);
}

static cue_claim_t claim_of_pool(const cue_tasks_t *self, cue_pool_state_t *pool,
                                 cue_set_order_t order) {
    if (order != CUE_FOR_QUEUES) return fair_claim(&pool->share, pool->share.running);
    return queue_claim(self, &pool->share, self->queue_mark_ns);
}

static bool stands_in(const cue_taskset_t *set, cue_set_order_t order) {
    if (set->zombie) return false;
    if (order == CUE_FOR_SLOTS) return cue_taskset_has_entries(set);
    if (order == CUE_FOR_QUEUES) return set->ready > 0 && cue_lookahead_may_queue(set);
    return (set->ready > 0 && !cue_lookahead_may_queue(set)) ||
           (set->marked > 0 && set->speculative.all.indexes.count > 0);
}

static void rank(cue_tasks_t *self, cue_taskset_t *set, cue_set_order_t order) {
    cue_pool_state_t *pool = set->pool;
    cue_rank_t *own = &set->share.ranks[order], *pools = &pool->share.ranks[order];
    bool stands = stands_in(set, order);
    /* A FIFO claim does not depend on what is running. */
    if (self->settings->scheduler_mode != CUE_FAIR && stands == (own->position > 0)) return;

    if (stands)
        cue_ranking_place(self->heap, &pool->orders[order], own, claim_of_set(self, set, order));
    else
        cue_ranking_remove(&pool->orders[order], own);
    if (pool->orders[order].count > 0)
        cue_ranking_place(self->heap, &self->orders[order], pools,
                          claim_of_pool(self, pool, order));
    else
        cue_ranking_remove(&self->orders[order], pools);
}

void cue_order_refresh(cue_tasks_t *self) {
    while (self->touched.count > 0) {
        cue_taskset_t *set = CUE_POP(&self->touched);
        set->touched = false;
        rank(self, set, CUE_FOR_SLOTS);
        if (self->lookahead_ns == 0) continue;
        rank(self, set, CUE_FOR_QUEUES);
        rank(self, set, CUE_OF_RIVALS);
    }
}

void cue_order_pass(cue_tasks_t *self, cue_set_order_t order, cue_taskset_t *set) {
    cue_pool_state_t *pool = set->pool;
    cue_ranking_remove(&pool->orders[order], &set->share.ranks[order]);
    if (pool->orders[order].count == 0)
        cue_ranking_remove(&self->orders[order], &pool->share.ranks[order]);
    cue_order_touch(self, set);
}

static double one_fewer(const cue_share_t *share) { return CUE_MAX(share->running, 1) - 1; }

bool cue_order_keeps_slot(const cue_taskset_t *set, const cue_taskset_t *rival) {
    if (set == rival) return true;
    if (set->pool == rival->pool) {
        cue_claim_t claim = set_claim(set, one_fewer(&set->share));
        return cue_claim_precedes(&claim, &rival->share.ranks[CUE_OF_RIVALS].claim);
    }
    cue_claim_t claim = fair_claim(&set->pool->share, one_fewer(&set->pool->share));
    return cue_claim_precedes(&claim, &rival->pool->share.ranks[CUE_OF_RIVALS].claim);
}
