/* Delay scheduling: how far from its preferred places a set will go for now. */
#include "tasks/tasks.h"

static unsigned bit(cue_locality_t level) { return 1U << level; }
static unsigned nearer_than(cue_locality_t level) { return bit(level) - 1; }

static bool is_known(const cue_tasks_t *self, const cue_stack_t *stack) {
    if (stack->site != NULL) return stack->site->known > 0;
    const cue_executor_view_t *executor = cue_map_get(&self->executors, stack->key);
    return executor != NULL && executor->known;
}

static bool any_key_known(const cue_tasks_t *self, const cue_map_t *keyed) {
    if (keyed->count == 0) return false;
    CUE_EACH_VALUE(cue_stack_t, stack, keyed)
        if (is_known(self, stack)) return true;
    return false;
}

static unsigned levels_of(const cue_tasks_t *self, const cue_taskset_t *set) {
    unsigned levels = bit(CUE_ANY);
    if (set->main.no_preference.indexes.count > 0) levels |= bit(CUE_NO_PREF);
    for (cue_locality_t level = 0; level < CUE_ANY; level++)
        if (any_key_known(self, &set->main.keyed[level])) levels |= bit(level);
    return levels;
}

static void move_to(cue_taskset_t *set, cue_locality_t level) {
    set->level = cue_levels_nearest(set->levels & ~nearer_than(level));
}

static int position_of_level(const cue_taskset_t *set) {
    return __builtin_popcount(set->levels & nearer_than(set->level));
}

void cue_levels_restart_wait(const cue_tasks_t *self, cue_taskset_t *set, cue_locality_t level) {
    set->level_since_us = self->now_us;
    move_to(set, level);
}

void cue_levels_start(const cue_tasks_t *self, cue_taskset_t *set) {
    set->levels = levels_of(self, set);
    set->clean = true;
    cue_levels_restart_wait(self, set, CUE_PROCESS_LOCAL);
}

void cue_levels_recompute(const cue_tasks_t *self, cue_taskset_t *set) {
    if (set->zombie) return;
    unsigned old_levels = set->levels;
    int old_position = position_of_level(set);
    set->levels = levels_of(self, set);
    move_to(set, set->level);
    if (position_of_level(set) > old_position)
        move_to(set, cue_levels_nearest(set->levels & ~old_levels));
}

uint64_t cue_levels_wait_us(const cue_settings_t *settings, cue_locality_t level) {
    switch (level) {
    case CUE_PROCESS_LOCAL: return settings->process_wait_us;
    case CUE_NODE_LOCAL: return settings->node_wait_us;
    case CUE_RACK_LOCAL: return settings->rack_wait_us;
    default: return 0;
    }
}

static bool has_work(const cue_taskset_t *set, cue_locality_t level) {
    return (level == CUE_NO_PREF ? set->main.no_preference.indexes.count : set->ready_at[level]) >
           0;
}

cue_locality_t cue_levels_allowed(const cue_tasks_t *self, cue_taskset_t *set) {
    for (; set->level != CUE_ANY; move_to(set, set->level + 1)) {
        uint64_t wait_us = cue_levels_wait_us(self->settings, set->level);
        if (!has_work(set, set->level)) {
            cue_stacks_drop_keys(&set->main, set->level);
            set->level_since_us = self->now_us;
        } else if (self->now_us - set->level_since_us >= wait_us) {
            set->level_since_us += wait_us;
        } else {
            break;
        }
    }
    return set->level;
}

void cue_levels_end_turn(const cue_tasks_t *self, cue_taskset_t *set, bool full) {
    if (self->settings->legacy_locality_reset) return;
    if (set->turn.refused) {
        set->clean = false;
    } else if (set->turn.launched && (full || set->clean)) {
        cue_levels_restart_wait(self, set, set->turn.nearest);
        set->clean = true;
    }
}
