/* Queuing short tasks on an executor ahead of a free slot, so that one frame carries many. */
#include "tasks/tasks.h"

enum {
    LONG_TASK_US = 10 * 1000, /* beside this, a round trip to the driver costs little */
    LONGEST_LOOKAHEAD_US = 60 * 1000 * 1000,
    PATIENCE = 5, /* lookaheads that a queued task may wait */
    DEEPEST_PER_SLOT = 1024,
    SHALLOWER_BESIDE_RIVALS = 4,
    LEAST_ESTIMATE_NS = 1000, /* run times come in whole microseconds */
    SMOOTHING = 8,            /* a run moves the mean by one part in this many */
    UNUSED_PACES_KEPT = 1024
};

void cue_lookahead_start(cue_tasks_t *self) {
    self->lookahead_ns = CUE_MIN(self->settings->lookahead_us, LONGEST_LOOKAHEAD_US) * 1000;
}

uint32_t cue_lookahead_patience_us(const cue_tasks_t *self) {
    return (uint32_t)(self->lookahead_ns / 1000 * PATIENCE);
}

void cue_lookahead_enter(cue_tasks_t *self, cue_taskset_t *set, uint64_t signature) {
    const cue_needs_t *needs = &set->needs;
    if (self->lookahead_ns == 0 || needs->side_effects || needs->cpus > 1 ||
        needs->resources.count > 0)
        return;
    cue_pace_t *pace = cue_map_get(&self->paces, signature);
    if (pace == NULL) {
        pace = CUE_NEW(self->heap, cue_pace_t);
        pace->signature = signature;
        cue_map_put(self->heap, &self->paces, signature, pace);
    } else if (pace->sets.count == 0) {
        cue_chain_remove(&self->unused_paces, &pace->link);
    }
    cue_chain_append(&pace->sets, &set->pace_link);
    set->pace = pace;
}

void cue_lookahead_leave(cue_tasks_t *self, cue_taskset_t *set) {
    cue_pace_t *pace = set->pace;
    if (pace == NULL) return;
    set->pace = NULL;
    cue_chain_remove(&pace->sets, &set->pace_link);
    if (pace->sets.count > 0) return;
    cue_chain_append(&self->unused_paces, &pace->link);
    if (self->unused_paces.count <= UNUSED_PACES_KEPT) return;
    cue_pace_t *oldest = CUE_OWNER(self->unused_paces.first, cue_pace_t, link);
    cue_chain_remove(&self->unused_paces, &oldest->link);
    cue_free(cue_map_remove(&self->paces, oldest->signature));
}

/* One more credit for each short run doubles the depth with each round trip. A long run starts
 * that over. */
void cue_lookahead_measure(cue_tasks_t *self, cue_pace_t *pace, uint64_t run_us) {
    bool could_queue = pace->credit > 0;
    if (run_us >= CUE_MIN(LONG_TASK_US, cue_lookahead_patience_us(self))) {
        pace->credit = 0;
    } else {
        uint64_t run_ns = CUE_MAX(run_us * 1000, LEAST_ESTIMATE_NS);
        pace->mean_ns =
            could_queue ? (pace->mean_ns * (SMOOTHING - 1) + run_ns) / SMOOTHING : run_ns;
        pace->credit++;
    }
    if (could_queue == (pace->credit > 0)) return;
    CUE_EACH_LINKED(cue_taskset_t, set, &pace->sets, pace_link) cue_order_touch(self, set);
}

void cue_lookahead_estimate(const cue_tasks_t *self, cue_flight_t *flight) {
    const cue_pace_t *pace = flight->set->pace;
    flight->brief = pace != NULL && pace->credit > 0;
    flight->load_ns = flight->brief ? pace->mean_ns : self->lookahead_ns;
}

/* Only the slots that run short tasks will get to the queue in time. A slot that a long task leaves
 * serves the queue until that is empty, so the queue is kept shallow where that slot is wanted. */
static bool has_room(const cue_tasks_t *self, const cue_executor_view_t *executor) {
    uint64_t budget_ns = self->lookahead_ns * executor->brief;
    if (executor->brief < executor->cores && self->orders[CUE_OF_RIVALS].count > 0)
        budget_ns /= SHALLOWER_BESIDE_RIVALS;
    return executor->free_cores == 0 && !executor->paused && executor->queued_ns < budget_ns &&
           executor->queued < DEEPEST_PER_SLOT * executor->brief &&
           cue_roster_is_usable(self, executor);
}

static bool has_credit(const cue_tasks_t *self, const cue_pace_t *pace,
                       const cue_executor_view_t *executor) {
    return executor->queued * self->known_cores < pace->credit * executor->cores;
}

/* As a partial round of one slot, except that a place in a queue is no slot to refuse. */
static bool queue_from(cue_tasks_t *self, cue_taskset_t *set, cue_executor_view_t *executor) {
    set->turn.launched = false;
    for (unsigned caps = set->levels; caps != 0; caps &= caps - 1) {
        if (!cue_round_try(self, set, executor, cue_levels_nearest(caps), false)) continue;
        set->turn.refused = false;
        cue_levels_end_turn(self, set, self->settings->master.kind == CUE_MASTER_LOCAL);
        return true;
    }
    return false;
}

/* The set to queue from next. A queue keeps its slots from ever coming free, so there is none
 * while a set that cannot queue has the better claim to one. */
static cue_taskset_t *next_in_line(const cue_tasks_t *self) {
    cue_taskset_t *set = cue_order_first(self, CUE_FOR_QUEUES);
    if (set == NULL) return NULL;
    const cue_taskset_t *rival = cue_order_first(self, CUE_OF_RIVALS);
    return rival == NULL || cue_order_keeps_slot(set, rival) ? set : NULL;
}

static bool queue_one(cue_tasks_t *self, cue_taskset_t *set, cue_executor_view_t *executor) {
    if (!has_room(self, executor)) return false;
    for (; set != NULL && has_credit(self, set->pace, executor); set = next_in_line(self)) {
        if (queue_from(self, set, executor)) return true;
        cue_order_pass(self, CUE_FOR_QUEUES, set);
    }
    return false;
}

/* One task to each executor in turn, so that the last tasks of a set are spread over all. */
void cue_lookahead_top_up(cue_tasks_t *self) {
    for (size_t at = 0; self->hungry.count > 0;) {
        cue_order_refresh(self);
        cue_taskset_t *set = next_in_line(self);
        if (set == NULL) return;
        if (at >= self->hungry.count) at = 0;
        cue_executor_view_t *executor = self->hungry.items[at];
        if (queue_one(self, set, executor)) {
            at++;
        } else {
            executor->hungry = false;
            CUE_SWAP_REMOVE(&self->hungry, at);
        }
    }
}
