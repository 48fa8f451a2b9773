/* The life of a task set, which is one attempt at a stage. */
#include "tasks/tasks.h"

#include <assert.h>

static void supersede(cue_tasks_t *self, uint64_t stage) {
    for (cue_taskset_t *set = cue_map_get(&self->stages, stage); set != NULL; set = set->older) {
        cue_taskset_stop(self, set);
        /* Spark keeps an idle one until its stage is cancelled, which may be never. */
        if (!self->by_hand) cue_taskset_settle(self, set);
    }
}

void cue_taskset_submit(cue_tasks_t *self, const cue_ev_set_submit_t *submit) {
    assert(submit->partitions.count == 0 || submit->partitions.count == submit->count);
    supersede(self, submit->stage);
    cue_heap_t *heap = self->heap;
    cue_taskset_t *set = CUE_NEW(heap, cue_taskset_t);
    set->id = submit->set;
    set->stage = submit->stage;
    set->stage_attempt = submit->stage_attempt;
    set->job = submit->job;
    set->count = submit->count;
    set->is_map = submit->is_map;
    set->keep_going = submit->keep_going;
    set->commits = submit->commits;
    set->stuck_deadline_us = set->unfit_deadline_us = CUE_NEVER;
    set->name = cue_copy_text(heap, submit->name);
    set->plan = cue_bytes(cue_copy(heap, submit->plan.data, submit->plan.size), submit->plan.size);
    set->tasks = CUE_NEW_ARRAY(heap, cue_task_state_t, set->count);
    if (submit->partitions.count > 0)
        set->partitions = cue_copy(heap, submit->partitions.items, set->count * sizeof(uint32_t));
    set->older = cue_map_get(&self->stages, set->stage);
    cue_map_put(heap, &self->stages, set->stage, set);
    cue_chain_append(&self->sets, &set->link);

    cue_order_enter(self, set, submit->names_pool ? submit->pool : NULL);
    cue_usage_enter(self, set);
    cue_needs_enter(self, set, &submit->needs);
    cue_lookahead_enter(self, set, submit->signature);
    cue_stacks_fill(self, set, submit->preferences);
    cue_levels_start(self, set);
    self->wants_full_round = true;
    set->zombie = set->count == 0;
    cue_taskset_settle(self, set);
}

void cue_taskset_recount(cue_tasks_t *self, cue_taskset_t *set, cue_task_state_t *task) {
    bool ready = !task->done && task->copies == 0 && !task->resting;
    if (ready == task->ready) return;
    task->ready = ready;
    uint32_t change = ready ? 1 : UINT32_MAX; /* which is -1 */
    set->ready += change;
    if (task->suspect) set->ready_suspects += change;
    for (unsigned levels = task->levels; levels != 0; levels &= levels - 1)
        set->ready_at[cue_levels_nearest(levels)] += change;
    cue_order_touch(self, set);
}

void cue_taskset_complete(cue_tasks_t *self, cue_taskset_t *set, uint32_t index) {
    cue_task_state_t *task = &set->tasks[index];
    if (task->done) return;
    task->done = true;
    task->failures = 0;
    cue_taskset_recount(self, set, task);
    if (set->stuck && set->stuck_index == index) cue_stuck_clear(self, set);
    if (++set->done == set->count) cue_taskset_stop(self, set);
}

void cue_taskset_stop(cue_tasks_t *self, cue_taskset_t *set) {
    set->zombie = true;
    cue_order_touch(self, set);
    if (set->stuck && !set->aborted) cue_stuck_clear(self, set);
}

static void leave_stage(cue_tasks_t *self, const cue_taskset_t *set) {
    cue_taskset_t *newer = cue_map_get(&self->stages, set->stage);
    if (newer != set) {
        while (newer->older != set) newer = newer->older;
        newer->older = set->older;
    } else if (set->older != NULL) {
        cue_map_put(self->heap, &self->stages, set->stage, set->older);
    } else {
        cue_map_remove(&self->stages, set->stage);
    }
}

/* The set's memory lasts to the end of the step, for the loops that it was retired from. */
void cue_taskset_settle(cue_tasks_t *self, cue_taskset_t *set) {
    if (!set->zombie || set->flights.count > 0 || set->retired) return;
    set->retired = true;
    CUE_PUSH(self->heap, &self->retired, set);
    cue_chain_remove(&self->sets, &set->link);
    cue_chain_remove(&set->pool->sets, &set->pool_link);
    leave_stage(self, set);
    cue_needs_leave(self, set);
    cue_lookahead_leave(self, set);
    cue_exclusion_retire(self, set);

    CUE_SEND(self->outbox, CUE_DAG, set_retired, set->id, set->stage);
    if (self->settings->speculation)
        CUE_SEND(self->outbox, CUE_SPECULATION, set_retired, set->id, set->stage);
    CUE_EACH_VALUE(cue_visit_t, visit, &set->visits)
        if (!visit->executor->lost)
            CUE_PUSH(self->heap, &self->closings,
                     (cue_ev_set_close_t){visit->executor->number, set->id});
}

void cue_taskset_abort(cue_tasks_t *self, cue_taskset_t *set, cue_decision_t why, cue_code_t code,
                       const char *message, cue_bytes_t attachment) {
    if (!set->aborted) {
        CUE_SEND(self->outbox, CUE_DAG, set_aborted, set->id, set->stage, cue_code_to_wire(code),
                 message, attachment);
        CUE_DECIDE(self, why, .set = set->id);
    }
    set->aborted = true;
    cue_taskset_stop(self, set);
    cue_taskset_settle(self, set);
}

void cue_taskset_cancel_stage(cue_tasks_t *self, uint64_t stage) {
    for (cue_taskset_t *set = cue_map_get(&self->stages, stage); set != NULL; set = set->older) {
        /* Newest first, so that no queued task starts in the slot of one that was just killed. */
        for (cue_link_t *link = set->flights.last; link != NULL; link = link->previous)
            cue_flight_kill(self, CUE_OWNER(link, cue_flight_t, set_link), CUE_KILLED_WITH_STAGE);
        cue_taskset_stop(self, set);
        cue_taskset_settle(self, set);
    }
}

static const cue_task_state_t *task_for(cue_tasks_t *self, cue_taskset_t *set, uint32_t partition) {
    if (set->partitions == NULL) return partition < set->count ? &set->tasks[partition] : NULL;
    if (set->by_partition.count == 0)
        for (uint32_t i = 0; i < set->count; i++)
            cue_map_put(self->heap, &set->by_partition, set->partitions[i], &set->tasks[i]);
    return cue_map_get(&set->by_partition, partition);
}

void cue_taskset_partition_done(cue_tasks_t *self, const cue_ev_partition_done_t *done) {
    cue_taskset_t *set = cue_map_get(&self->stages, done->stage);
    if (set == NULL || set->zombie) return;
    const cue_task_state_t *task = task_for(self, set, done->partition);
    if (task == NULL) return;
    cue_taskset_complete(self, set, (uint32_t)(task - set->tasks));
    cue_taskset_settle(self, set);
}

static void free_set(cue_taskset_t *set) {
    CUE_EACH_VALUE(cue_visit_t, visit, &set->visits) {
        CUE_VECTOR_FREE(&visit->ended);
        cue_free(visit);
    }
    cue_map_free(&set->visits);
    cue_map_free(&set->by_partition);
    cue_stacks_free(&set->main);
    cue_stacks_free(&set->speculative);
    cue_arena_free(&set->memory);
    const void *blocks[] = {set->tasks,
                            set->partitions,
                            set->first_spot,
                            set->spots.items,
                            set->rests.items,
                            set->stays.items,
                            set->name,
                            set->share.name,
                            set->durations_us.items,
                            set->plan.data,
                            set};
    for (size_t i = 0; i < CUE_LENGTH(blocks); i++) cue_free(blocks[i]);
}

void cue_taskset_free_retired(cue_tasks_t *self) {
    cue_order_refresh(self);
    while (self->retired.count > 0) free_set(CUE_POP(&self->retired));
}

char *cue_taskset_name_task(cue_tasks_t *self, const cue_taskset_t *set, uint32_t index) {
    bool named = set->name[0] != '\0';
    return cue_format(self->heap, "task %" PRIu32 " of stage %" PRIu64 "%s%s%s",
                      cue_taskset_partition(set, index), set->stage, named ? " (" : "", set->name,
                      named ? ")" : "");
}
