/* Why a set's tasks wait, in a sentence. Asking changes no decision. */
#include "tasks/tasks.h"

static double seconds_until(const cue_tasks_t *self, uint64_t time_us) {
    return time_us > self->now_us ? (double)(time_us - self->now_us) / 1e6 : 0;
}

static char *explain_nothing_ready(cue_tasks_t *self, const cue_taskset_t *set) {
    if (!set->zombie && set->rests_over < set->rests.count) {
        cue_rest_t rest = set->rests.items[set->rests_over];
        return cue_format(self->heap,
                          "task %" PRIu32 " of stage %" PRIu64
                          " failed, and is tried again after its retry delay, in %.1f s",
                          cue_taskset_partition(set, rest.index), set->stage,
                          seconds_until(self, rest.until_us));
    }
    return cue_format(self->heap,
                      "stage %" PRIu64 " is running %zu task%s, and has no more to launch",
                      set->stage, set->flights.count, cue_plural(set->flights.count));
}

static char *explain_locality(cue_tasks_t *self, const cue_taskset_t *set) {
    static const char *const PLACES[CUE_LEVELS] = {
        [CUE_PROCESS_LOCAL] = "executors", [CUE_NODE_LOCAL] = "hosts", [CUE_RACK_LOCAL] = "racks"};
    uint64_t waited_us = self->now_us - set->level_since_us;
    for (cue_locality_t level = set->level; level < CUE_ANY; level++) {
        if ((set->levels >> level & 1) == 0 || set->ready_at[level] == 0) continue;
        uint64_t wait_us = cue_levels_wait_us(self->settings, level);
        if (waited_us < wait_us)
            return cue_format(self->heap,
                              "stage %" PRIu64 " turns down free slots for %.1f s more, to wait "
                              "for the %s that its tasks prefer (spark.locality.wait)",
                              set->stage, (double)(wait_us - waited_us) / 1e6, PLACES[level]);
        waited_us -= wait_us;
    }
    return cue_format(self->heap,
                      "stage %" PRIu64 " takes free slots at the next offer round, within %.1f s",
                      set->stage, (double)self->settings->revive_interval_us / 1e6);
}

/* NULL if no free slot would hold one of its tasks. */
static char *explain_free_slots(cue_tasks_t *self, cue_taskset_t *set) {
    size_t excluded = 0;
    CUE_EACH_LINKED(cue_executor_view_t, executor, &self->known, link) {
        if (executor->draining || !cue_needs_fit_now(&set->needs, executor)) continue;
        if (!cue_exclusion_rules_out(self, set, executor, cue_stacks_peek(set)))
            return explain_locality(self, set);
        excluded++;
    }
    if (excluded == 0) return NULL;
    return cue_format(self->heap,
                      "stage %" PRIu64 " is excluded from the %zu executor%s with free slots "
                      "(spark.excludeOnFailure), and the others are busy",
                      set->stage, excluded, cue_plural(excluded));
}

/* The set that gets the next slot, if that is another; or else the one that holds the most. */
static const cue_taskset_t *set_ahead_of(cue_tasks_t *self, const cue_taskset_t *set) {
    cue_order_refresh(self);
    cue_taskset_t *first;
    while ((first = cue_order_first(self, CUE_FOR_SLOTS)) != NULL && first->ready == 0)
        cue_order_pass(self, CUE_FOR_SLOTS, first);
    if (first != NULL && first != set) return first;
    const cue_taskset_t *largest = set;
    CUE_EACH_LINKED(cue_taskset_t, other, &self->sets, link)
        if (other->share.running > largest->share.running) largest = other;
    return largest;
}

/* What no executor with enough free cores has free. */
static const char *scarce_resource(const cue_tasks_t *self, const cue_taskset_t *set) {
    CUE_EACH(resource, &set->needs.resources) {
        cue_needs_t alone = {.resources = {resource, 1}};
        bool is_free = false;
        CUE_EACH_LINKED(cue_executor_view_t, executor, &self->known, link)
            is_free = is_free || cue_needs_fit_now(&alone, executor);
        if (!is_free) return resource->name;
    }
    return NULL;
}

static char *explain_busy_slots(cue_tasks_t *self, const cue_taskset_t *set) {
    const char *resource = scarce_resource(self, set);
    if (resource != NULL)
        return cue_format(self->heap,
                          "stage %" PRIu64 " waits for the resource %s, which is in use",
                          set->stage, resource);
    const cue_taskset_t *ahead = set_ahead_of(self, set);
    uint32_t running = ahead->share.running;
    if (ahead == set)
        return cue_format(self->heap,
                          "stage %" PRIu64 " is running %" PRIu32 " task%s, and has %" PRIu32
                          " more waiting for a free slot",
                          set->stage, running, cue_plural(running), set->ready);
    if (ahead->pool == set->pool)
        return cue_format(self->heap,
                          "stage %" PRIu64 " waits for a slot behind job %" PRIu64
                          ", whose stage %" PRIu64 " has %" PRIu32 " task%s running and %" PRIu32
                          " waiting",
                          set->stage, ahead->job, ahead->stage, running, cue_plural(running),
                          ahead->zombie ? 0 : ahead->ready);
    const cue_share_t *own = &set->pool->share, *other = &ahead->pool->share;
    return cue_format(self->heap,
                      "stage %" PRIu64 " waits for a slot behind job %" PRIu64
                      " in pool %s (%" PRIu32 " running, weight %" PRId32
                      "); its own pool is %s (%" PRIu32 " running, weight %" PRId32 ")",
                      set->stage, ahead->job, other->name, other->running, other->weight, own->name,
                      own->running, own->weight);
}

static bool any_executor_stays(const cue_tasks_t *self) {
    CUE_EACH_LINKED(cue_executor_view_t, executor, &self->known, link)
        if (!executor->draining) return true;
    return false;
}

static char *explain(cue_tasks_t *self, cue_taskset_t *set) {
    if (set->zombie || set->ready == 0) return explain_nothing_ready(self, set);
    if (!any_executor_stays(self))
        return cue_format(self->heap, "stage %" PRIu64 " waits for an executor to join",
                          set->stage);
    if (cue_stuck_now(self, set)) return cue_stuck_explain(self, set, cue_stacks_peek(set));
    char *sentence = cue_needs_explain(self, set);
    if (sentence == NULL) sentence = explain_free_slots(self, set);
    return sentence != NULL ? sentence : explain_busy_slots(self, set);
}

void cue_why_answer(cue_tasks_t *self, const cue_ev_why_ask_t *ask) {
    char *sentence = NULL;
    CUE_EACH_LINKED(cue_taskset_t, set, &self->sets, link)
        if (set->id == ask->set) sentence = explain(self, set);
    CUE_SEND(self->outbox, CUE_DAG, why_answer, ask->request,
             sentence != NULL ? sentence : "the tasks of its stage have just ended");
    cue_free(sentence);
}
