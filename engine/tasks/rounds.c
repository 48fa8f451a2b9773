/* An offer round: sets take turns, in order, at the free slots of some executors. */
#include "tasks/tasks.h"

static bool search(const cue_tasks_t *self, cue_taskset_t *set, const cue_executor_view_t *executor,
                   cue_locality_t limit, bool booked, cue_find_t *find) {
    if (cue_stacks_search(self, set, executor, limit, find)) return true;
    find->speculative = true;
    return booked && set->marked > 0 && cue_stacks_search(self, set, executor, limit, find);
}

bool cue_round_try(cue_tasks_t *self, cue_taskset_t *set, cue_executor_view_t *executor,
                   cue_locality_t cap, bool booked) {
    if (set->executor_faults.count > 0 && cue_exclusion_covers_set(self, set, executor))
        return false;
    cue_locality_t allowed = cap == CUE_NO_PREF ? cap : cue_levels_allowed(self, set);
    cue_turn_t *turn = &set->turn;
    cue_find_t find = {0};
    if (!search(self, set, executor, CUE_MIN(cap, allowed), booked, &find)) {
        if (cap == CUE_ANY && cue_taskset_has_entries(set)) turn->refused = true;
        return false;
    }
    if (self->settings->legacy_locality_reset && cap != CUE_NO_PREF)
        cue_levels_restart_wait(self, set, find.label);
    if (!turn->launched || find.label < turn->nearest) turn->nearest = find.label;
    turn->launched = true;
    cue_flight_launch(self, set, executor, find, booked);
    return true;
}

/* What such a set turns down on one executor, it would turn down on all. */
static bool is_indifferent(const cue_taskset_t *set) {
    return set->first_spot == NULL && set->executor_faults.count == 0 && set->marked == 0;
}

static bool is_open(const cue_tasks_t *self, const cue_executor_view_t *executor) {
    return executor->free_cores >= self->fewest_cpus;
}

/* For each cap, nearest first, a set passes over the offers until a pass launches nothing. This
 * goes on from where the turn had come to, as far as one launch. */
static bool launch_next(cue_tasks_t *self, cue_taskset_t *set) {
    cue_turn_t *turn = &set->turn;
    while (turn->caps != 0 && self->open_offers > 0) {
        while (turn->next_offer < self->offers.count) {
            cue_executor_view_t *executor = self->offers.items[turn->next_offer++];
            if (!cue_needs_fit_now(&set->needs, executor)) continue;
            if (cue_round_try(self, set, executor, cue_levels_nearest(turn->caps), true)) {
                self->open_offers -= !is_open(self, executor);
                return turn->fruitful = true;
            }
            if (is_indifferent(set)) break;
        }
        if (!turn->fruitful) turn->caps &= turn->caps - 1;
        turn->next_offer = 0;
        turn->fruitful = false;
    }
    return false;
}

static void end_turn(cue_tasks_t *self, cue_taskset_t *set, bool full) {
    if (set->turn.over) return;
    set->turn.over = true;
    cue_levels_end_turn(self, set, full);
    if (!set->turn.launched) cue_stuck_check(self, set);
}

static void meet_newcomers(cue_tasks_t *self) {
    size_t known_before = self->known.count;
    CUE_EACH(offer, &self->offers)
        if (!(*offer)->known) cue_roster_know(self, *offer);
    if (self->known.count == known_before) return;
    CUE_EACH_LINKED(cue_taskset_t, set, &self->sets, link)
        if (cue_taskset_has_entries(set)) cue_levels_recompute(self, set);
}

static void keep_open_offers(cue_tasks_t *self) {
    self->open_offers = 0;
    CUE_EACH(offer, &self->offers)
        if (cue_roster_is_usable(self, *offer) && is_open(self, *offer))
            self->offers.items[self->open_offers++] = *offer;
    self->offers.count = self->open_offers;
}

static void run(cue_tasks_t *self, bool full) {
    meet_newcomers(self);
    if (self->bans.count > 0) cue_exclusion_lift_expired(self);
    keep_open_offers(self);
    cue_order_refresh(self);
    self->round++;
    /* Once the slots are taken, all that a turn can still do is to find its set stuck. */
    while (self->open_offers > 0 || cue_stuck_is_possible(self)) {
        cue_taskset_t *set = cue_order_first(self, CUE_FOR_SLOTS);
        if (set == NULL) break;
        if (set->turn.round != self->round) {
            set->turn = (cue_turn_t){.round = self->round, .caps = set->levels};
            CUE_PUSH(self->heap, &self->turns, set);
        }
        if (!launch_next(self, set)) {
            end_turn(self, set, full);
            cue_order_pass(self, CUE_FOR_SLOTS, set);
        } else if (self->settings->fair_per_launch) {
            cue_order_refresh(self);
        }
    }
    CUE_EACH(set, &self->turns) end_turn(self, *set, full);
    self->turns.count = self->offers.count = 0;
}

void cue_round_by_hand(cue_tasks_t *self, const cue_ev_offer_t *offer) {
    CUE_EACH(number, &offer->executors) {
        cue_executor_view_t *executor = cue_map_get(&self->executors, *number);
        if (executor != NULL && !executor->lost) CUE_PUSH(self->heap, &self->offers, executor);
    }
    run(self, offer->full);
}

void cue_round_over_one(cue_tasks_t *self, cue_executor_view_t *executor) {
    CUE_PUSH(self->heap, &self->offers, executor);
    run(self, self->settings->master.kind == CUE_MASTER_LOCAL);
}

/* An executor with no free core makes no difference to a round, so only the idle are offered. */
void cue_round_over_all(cue_tasks_t *self) {
    size_t kept = 0;
    CUE_EACH(listed, &self->idle) {
        cue_executor_view_t *executor = *listed;
        executor->listed_idle = executor->free_cores > 0 && !executor->lost;
        if (!executor->listed_idle) continue;
        self->idle.items[kept++] = executor;
        CUE_PUSH(self->heap, &self->offers, executor);
        size_t other = cue_random_below(&self->random, kept);
        CUE_LAST(&self->offers) = self->offers.items[other];
        self->offers.items[other] = executor;
    }
    self->idle.count = kept;
    run(self, true);
}
