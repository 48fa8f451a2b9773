/* What a log does not say, but its times suggest: which job waited for which, and how long the
 * driver took over each stage. */
#include "replay.h"

#include <stdlib.h>

enum {
    LONGEST_LEAD_US = 1000 * 1000,
    /* Spark stamps a task's end after it has given the slot to the next. */
    STAMP_DELAY_US = 100 * 1000,
    MOST_LATE_STAMPS = 256
};

/* Something that ended: a job, a task, or the wait for an executor. */
typedef struct {
    uint64_t end_us, tag; /* a job's place, or when the others started */
} ending_t;
typedef CUE_VECTOR(ending_t) endings_t;

static int by_end(const void *a, const void *b) {
    const ending_t *first = a, *second = b;
    if (first->end_us != second->end_us) return first->end_us < second->end_us ? -1 : 1;
    return CUE_ORDER(first->tag, second->tag);
}

static void sort(endings_t *endings) {
    if (endings->count > 0) qsort(endings->items, endings->count, sizeof(ending_t), by_end);
}

/* How many come before this one. */
static size_t rank(const endings_t *endings, ending_t ending) {
    size_t low = 0, high = endings->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (by_end(&endings->items[middle], &ending) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void await(cue_heap_t *heap, cue_arrival_t *waiter, cue_arrival_t *awaited) {
    if (awaited->waiters.count > 0 && CUE_LAST(&awaited->waiters) == waiter) return;
    uint64_t pause_us = waiter->job->period.start_us - awaited->job->period.end_us;
    if (waiter->awaited.count == 0 || pause_us < waiter->pause_us) waiter->pause_us = pause_us;
    CUE_PUSH(heap, &waiter->awaited, awaited);
    CUE_PUSH(heap, &awaited->waiters, waiter);
}

/* Spark SQL runs each map stage as a job of its own, and only then submits what reads it. */
static void link_readers(cue_script_t *script, cue_arrival_t *arrival, cue_map_t *makers) {
    cue_heap_t *heap = &script->history->heap;
    const cue_past_job_t *job = arrival->job;
    CUE_EACH(stage, &job->stages) {
        cue_arrival_t *maker = cue_map_get(makers, (*stage)->dataset);
        if (maker != NULL && maker->job->period.end_us <= job->period.start_us)
            await(heap, arrival, maker);
    }
    script->reading_jobs += arrival->awaited.count > 0;
    const cue_past_stage_t *final = job->stages.count > 0 ? CUE_LAST(&job->stages) : NULL;
    if (final != NULL && final->is_map && final->dataset != 0 && job->code == CUE_OK)
        cue_map_put(heap, makers, final->dataset, arrival);
}

void cue_script_link_arrivals(cue_script_t *script, uint64_t gap_us) {
    cue_heap_t *heap = &script->history->heap;
    cue_map_t makers = {0}; /* jobs that end in a map stage, by its dataset */
    endings_t ends = {0};
    for (size_t i = 0; i < script->jobs; i++)
        CUE_PUSH(heap, &ends, (ending_t){script->arrivals[i].job->period.end_us, i});
    sort(&ends);
    for (cue_arrival_t *job = script->arrivals; job < script->arrivals + script->jobs; job++) {
        link_readers(script, job, &makers);
        uint64_t start_us = job->job->period.start_us;
        size_t before = rank(&ends, (ending_t){start_us, job->index});
        if (before == 0 || ends.items[before - 1].tag >= job->index ||
            start_us - ends.items[before - 1].end_us >= gap_us)
            continue;
        await(heap, job, &script->arrivals[ends.items[before - 1].tag]);
        script->following_jobs++;
    }
    cue_map_free(&makers);
    CUE_VECTOR_FREE(&ends);
}

/* The time before a step's first launch in which it was ready, and no slot changed hands. */
static uint64_t find_lead_us(const cue_history_t *history, const cue_step_t *step,
                             const endings_t *freed) {
    const cue_past_job_t *job = cue_map_get(&history->jobs_by_id, step->stage->job);
    uint64_t launch_us = step->parts.items[0].attempts->period.start_us;
    uint64_t ready_us = job->period.start_us;
    CUE_EACH(parent, &step->parents) ready_us = CUE_MAX(ready_us, (*parent)->run.period.end_us);
    size_t next = rank(freed, (ending_t){launch_us, launch_us});
    if (next > 0) ready_us = CUE_MAX(ready_us, freed->items[next - 1].end_us);
    for (size_t i = next; i < CUE_MIN(freed->count, next + MOST_LATE_STAMPS); i++)
        if (freed->items[i].tag < launch_us && freed->items[i].end_us < launch_us + STAMP_DELAY_US)
            return 0;
    return CUE_MIN(launch_us - CUE_MIN(ready_us, launch_us), LONGEST_LEAD_US);
}

void cue_script_find_leads(cue_script_t *script) {
    cue_history_t *history = script->history;
    endings_t freed = {0};
    CUE_RESERVE(&history->heap, &freed, history->tasks_kept + history->executors.count);
    CUE_EACH_LINKED(cue_past_executor_t, executor, &history->executors, link)
        CUE_PUSH(&history->heap, &freed, (ending_t){executor->period.start_us, 0});
    CUE_EACH_LINKED(cue_past_stage_t, stage, &history->stages, link) {
        CUE_EACH(task, &stage->tasks)
            CUE_PUSH(&history->heap, &freed,
                     (ending_t){task->period.end_us, task->period.start_us});
    }
    sort(&freed);
    CUE_EACH(step, &script->steps)
        if ((*step)->parts.count > 0) (*step)->lead_us = find_lead_us(history, *step, &freed);
    CUE_VECTOR_FREE(&freed);
}
