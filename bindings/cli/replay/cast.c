/* The executors of a replay. */
#include "replay.h"

#include <stdlib.h>

cue_cast_t cue_cast_as_recorded(cue_history_t *history) {
    cue_cast_t cast = {0};
    uint64_t end_us = cue_history_span(history).end_us, last_us = 0;
    CUE_EACH_LINKED(cue_past_executor_t, executor, &history->executors, link) {
        if (executor->cores == 0) continue;
        /* A slower replay must not run out of executors just because the application was over. */
        uint64_t leaves_us = executor->period.end_us < end_us ? executor->period.end_us : CUE_NEVER;
        CUE_PUSH(&history->heap, &cast,
                 (cue_sim_guest_t){executor->host[0] != '\0' ? executor->host : "unknown",
                                   executor->cores,
                                   cue_since_start_us(history, executor->period.start_us),
                                   cue_since_start_us(history, leaves_us), !executor->lost_tasks});
        last_us = CUE_MAX(last_us, CUE_LAST(&cast).leaves_us);
    }
    CUE_EACH(guest, &cast)
        if (guest->leaves_us == last_us) guest->leaves_us = CUE_NEVER;
    return cast;
}

cue_cast_t cue_cast_of(cue_heap_t *heap, uint32_t cores, uint32_t cores_each) {
    cue_cast_t cast = {0};
    for (; cores > 0; cores -= CUE_LAST(&cast).cores)
        CUE_PUSH(heap, &cast,
                 (cue_sim_guest_t){cue_format(heap, "host%zu", cast.count + 1),
                                   CUE_MIN(cores, cores_each), 0, CUE_NEVER});
    return cast;
}

typedef struct {
    uint64_t time_us;
    int64_t slots;
} change_t;

static int by_time(const void *a, const void *b) {
    const change_t *first = a, *second = b;
    if (first->time_us != second->time_us) return first->time_us < second->time_us ? -1 : 1;
    return CUE_ORDER(first->slots, second->slots);
}

uint32_t cue_cast_most_slots(cue_heap_t *heap, const cue_cast_t *cast, uint32_t task_cpus) {
    CUE_VECTOR(change_t) changes = {0};
    CUE_EACH(guest, cast) {
        int64_t slots = guest->cores / task_cpus;
        CUE_PUSH(heap, &changes, (change_t){guest->joins_us, slots});
        CUE_PUSH(heap, &changes, (change_t){guest->leaves_us, -slots});
    }
    if (changes.count > 0) qsort(changes.items, changes.count, sizeof *changes.items, by_time);
    int64_t slots = 0, most = 0;
    CUE_EACH(change, &changes) {
        slots += change->slots;
        most = CUE_MAX(most, slots);
    }
    CUE_VECTOR_FREE(&changes);
    return (uint32_t)most;
}

double cue_cast_capacity_us(const cue_cast_t *cast, uint32_t task_cpus, cue_period_t period) {
    double capacity_us = 0;
    CUE_EACH(guest, cast) {
        uint32_t slots = guest->cores / task_cpus;
        capacity_us +=
            (double)cue_overlap_us((cue_period_t){guest->joins_us, guest->leaves_us}, period) *
            slots;
    }
    return capacity_us;
}
