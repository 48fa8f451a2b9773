/* The tasks that wait, on a stack for each place. A launch takes only the entry that it was found
 * by; the others go stale, and a later search drops them. */
#include "tasks/tasks.h"

#include <assert.h>
#include <stdlib.h>

static cue_stack_t *stack_for(cue_tasks_t *self, cue_map_t *keyed, uint64_t key,
                              const cue_site_t *site) {
    cue_stack_t *stack = cue_map_get(keyed, key);
    if (stack != NULL) return stack;
    stack = CUE_NEW(self->heap, cue_stack_t);
    *stack = (cue_stack_t){.key = key, .site = site};
    cue_map_put(self->heap, keyed, key, stack);
    return stack;
}

static void push(cue_tasks_t *self, cue_stack_t *stack, uint32_t index) {
    CUE_PUSH(self->heap, &stack->indexes, index);
}

static void push_everywhere(cue_tasks_t *self, const cue_taskset_t *set, cue_stacks_t *group,
                            uint32_t index, bool racks_too) {
    uint32_t first = set->first_spot != NULL ? set->first_spot[index] : 0;
    uint32_t end = set->first_spot != NULL ? set->first_spot[index + 1] : 0;
    for (uint32_t i = first; i < end; i++) {
        cue_spot_t spot = set->spots.items[i];
        const cue_site_t *rack = spot.host->rack;
        if (spot.executor != 0)
            push(self, stack_for(self, &group->keyed[CUE_PROCESS_LOCAL], spot.executor, NULL),
                 index);
        push(self, stack_for(self, &group->keyed[CUE_NODE_LOCAL], spot.host->id, spot.host), index);
        if (racks_too && rack != NULL)
            push(self, stack_for(self, &group->keyed[CUE_RACK_LOCAL], rack->id, rack), index);
    }
    if (first == end) push(self, &group->no_preference, index);
    push(self, &group->all, index);
}

void cue_stacks_push(cue_tasks_t *self, cue_taskset_t *set, cue_stacks_t *group, uint32_t index) {
    if (set->zombie) return;
    push_everywhere(self, set, group, index, true);
    set->maybe_ready = set->main.all.indexes.count;
    cue_order_touch(self, set);
    self->wants_full_round = true;
}

static void take_places(cue_tasks_t *self, cue_taskset_t *set, cue_preference_list_t preferences) {
    set->first_spot = CUE_NEW_ARRAY(self->heap, uint32_t, (size_t)set->count + 1);
    size_t next = 0;
    for (uint32_t index = 0; index < set->count; index++) {
        for (; next < preferences.count && preferences.items[next].index == index; next++) {
            CUE_EACH(place, &preferences.items[next].places) {
                cue_site_t *host = cue_roster_host(self, place->host);
                CUE_PUSH(self->heap, &set->spots, (cue_spot_t){host, place->executor});
                set->tasks[index].levels |= (place->executor != 0) << CUE_PROCESS_LOCAL |
                                            1 << CUE_NODE_LOCAL |
                                            (host->rack != NULL) << CUE_RACK_LOCAL;
            }
        }
        set->first_spot[index + 1] = (uint32_t)set->spots.count;
    }
}

static int by_host_name(const void *a, const void *b) {
    return strcmp(((const cue_stack_t *)a)->site->name, ((const cue_stack_t *)b)->site->name);
}

/* A rack's stack starts as those of its hosts, laid one upon another in order of name. */
static void fill_racks(cue_tasks_t *self, cue_stacks_t *group) {
    CUE_VECTOR(cue_stack_t) hosts = {0};
    CUE_EACH_VALUE(cue_stack_t, stack, &group->keyed[CUE_NODE_LOCAL])
        if (stack->site->rack != NULL) CUE_PUSH(self->heap, &hosts, *stack);
    if (hosts.count > 0) qsort(hosts.items, hosts.count, sizeof *hosts.items, by_host_name);
    CUE_EACH(host, &hosts) {
        const cue_site_t *rack = host->site->rack;
        cue_stack_t *stack = stack_for(self, &group->keyed[CUE_RACK_LOCAL], rack->id, rack);
        CUE_EACH(index, &host->indexes) push(self, stack, *index);
    }
    CUE_VECTOR_FREE(&hosts);
}

void cue_stacks_fill(cue_tasks_t *self, cue_taskset_t *set, cue_preference_list_t preferences) {
    if (preferences.count > 0) take_places(self, set, preferences);
    CUE_RESERVE(self->heap, &set->main.all.indexes, set->count);
    for (uint32_t index = set->count; index-- > 0;) {
        push_everywhere(self, set, &set->main, index, false);
        cue_taskset_recount(self, set, &set->tasks[index]);
    }
    fill_racks(self, &set->main);
    set->maybe_ready = set->count;
}

static bool has_run_on(const cue_taskset_t *set, uint32_t index, const cue_site_t *host) {
    for (uint32_t at = set->tasks[index].last_stay; at != 0; at = set->stays.items[at - 1].earlier)
        if (set->stays.items[at - 1].host == host) return true;
    return false;
}

static bool take_from(const cue_tasks_t *self, cue_taskset_t *set, cue_stack_t *stack,
                      const cue_executor_view_t *executor, cue_find_t *find) {
    uint32_t *indexes = stack->indexes.items;
    for (size_t at = stack->indexes.count; at-- > 0;) {
        uint32_t index = indexes[at];
        if (set->executor_faults.count > 0 && cue_exclusion_bars_task(self, set, executor, index))
            continue;
        if (find->speculative && has_run_on(set, index, executor->host)) continue;
        size_t passed_over = --stack->indexes.count - at;
        if (passed_over > 0) memmove(&indexes[at], &indexes[at + 1], passed_over * sizeof *indexes);

        const cue_task_state_t *task = &set->tasks[index];
        if (task->ready || (find->speculative && !task->done && task->copies == 1)) {
            find->index = index;
            return true;
        }
    }
    return false;
}

static cue_stack_t *stack_at(cue_stacks_t *group, const cue_executor_view_t *executor,
                             cue_locality_t level) {
    if (level == CUE_NO_PREF) return &group->no_preference;
    if (level == CUE_ANY) return &group->all;
    const cue_map_t *keyed = &group->keyed[level];
    if (keyed->count == 0) return NULL;
    if (level == CUE_PROCESS_LOCAL) return cue_map_get(keyed, executor->number);
    const cue_site_t *site = level == CUE_NODE_LOCAL ? executor->host : executor->host->rack;
    return site != NULL ? cue_map_get(keyed, site->id) : NULL;
}

bool cue_stacks_search(const cue_tasks_t *self, cue_taskset_t *set,
                       const cue_executor_view_t *executor, cue_locality_t limit,
                       cue_find_t *find) {
    cue_stacks_t *group = find->speculative ? &set->speculative : &set->main;
    cue_locality_t nearest = set->first_spot != NULL ? CUE_PROCESS_LOCAL : CUE_NO_PREF;
    for (cue_locality_t level = nearest; level <= limit; level++) {
        cue_stack_t *stack = stack_at(group, executor, level);
        if (stack == NULL || !take_from(self, set, stack, executor, find)) continue;
        find->label = level == CUE_NO_PREF ? CUE_PROCESS_LOCAL : level;
        return true;
    }
    return false;
}

uint32_t cue_stacks_peek(cue_taskset_t *set) {
    const uint32_t *indexes = set->main.all.indexes.items;
    size_t at = CUE_MIN(set->maybe_ready, set->main.all.indexes.count);
    while (at > 0 && !set->tasks[indexes[at - 1]].ready) at--;
    assert(at > 0);
    set->maybe_ready = at;
    return indexes[at - 1];
}

void cue_stacks_drop_keys(cue_stacks_t *group, cue_locality_t level) {
    if (group->keyed[level].count == 0) return;
    CUE_EACH_VALUE(cue_stack_t, stack, &group->keyed[level]) {
        CUE_VECTOR_FREE(&stack->indexes);
        cue_free(stack);
    }
    cue_map_free(&group->keyed[level]);
}

void cue_stacks_free(cue_stacks_t *group) {
    for (cue_locality_t level = 0; level < CUE_ANY; level++) cue_stacks_drop_keys(group, level);
    CUE_VECTOR_FREE(&group->no_preference.indexes);
    CUE_VECTOR_FREE(&group->all.indexes);
}
