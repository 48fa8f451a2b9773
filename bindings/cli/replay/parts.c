/* What each task does in a replay, going by its recorded attempts. */
#include "replay.h"

#include <stdlib.h>

#define ORDER(a, b) (CUE_ORDER((a), (b)))

static int by_launch(const cue_past_task_t *a, const cue_past_task_t *b) {
    int order = ORDER(a->period.start_us, b->period.start_us);
    return order != 0 ? order : ORDER(a->id, b->id);
}

/* Those that were taken back never ran, and go to the end. */
static int by_task(const void *first, const void *second) {
    const cue_past_task_t *a = first, *b = second;
    int order = ORDER(a->outcome == CUE_RETURNED, b->outcome == CUE_RETURNED);
    if (order == 0) order = ORDER(a->stage_attempt, b->stage_attempt);
    if (order == 0) order = ORDER(a->partition, b->partition);
    return order != 0 ? order : by_launch(a, b);
}

static int by_first_launch(const void *a, const void *b) {
    return by_launch(((const cue_part_t *)a)->attempts, ((const cue_part_t *)b)->attempts);
}

static int ascending(const void *a, const void *b) {
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool succeeded(const cue_past_task_t *attempt) {
    return cue_has_ended(attempt->period) && attempt->outcome == CUE_SUCCEEDED;
}

/* An attempt whose end was not logged is taken to have ended with its stage. The scheduler hears of
 * short tasks in batches, so for them only their executor's time is true. */
static uint64_t time_us(const cue_history_t *history, const cue_step_t *step,
                        const cue_past_task_t *attempt) {
    enum { SHORT_US = 10 * 1000 };
    bool has_ended = cue_has_ended(attempt->period);
    if (has_ended && attempt->run_us < SHORT_US) return attempt->run_us;
    return cue_overlap_us(cue_so_far(history, attempt->period),
                          (cue_period_t){0, has_ended ? step->stop_us : step->run.period.end_us});
}

/* A job that fails or is cancelled does not wait for its tasks to die. */
static uint64_t find_stop_us(const cue_history_t *history, const cue_step_t *step) {
    const cue_past_job_t *job = cue_map_get(&history->jobs_by_id, step->stage->job);
    return job->code == CUE_OK ? CUE_NEVER : CUE_MAX(job->period.end_us, step->run.period.end_us);
}

/* An attempt after a success did the work again, since its output was lost. */
static bool is_same_task(const cue_part_t *part, const cue_past_task_t *attempt) {
    const cue_past_task_t *last = attempt - 1;
    if (last->partition != attempt->partition) return false;
    if (attempt->speculative) return true;
    while (last > part->attempts && cue_was_stopped(last->outcome)) last--;
    return !succeeded(last);
}

static uint64_t find_median_us(cue_history_t *history, const cue_step_t *step) {
    CUE_VECTOR(uint64_t) times = {0};
    CUE_EACH(part, &step->parts)
        CUE_PUSH(&history->heap, &times, time_us(history, step, &part->attempts[part->count - 1]));
    qsort(times.items, times.count, sizeof *times.items, ascending);
    uint64_t median_us = times.items[times.count / 2];
    CUE_VECTOR_FREE(&times);
    return median_us;
}

void cue_step_take_tasks(cue_script_t *script, cue_step_t *step) {
    const cue_past_stage_t *stage = step->stage;
    if (step->previous == NULL && stage->tasks.count > 0)
        qsort(stage->tasks.items, stage->tasks.count, sizeof *stage->tasks.items, by_task);
    uint32_t failures = 0;
    CUE_EACH(attempt, &stage->tasks) {
        if (attempt->stage_attempt != (uint16_t)step->run.number ||
            attempt->outcome == CUE_RETURNED)
            continue;
        if (step->parts.count == 0 || !is_same_task(&CUE_LAST(&step->parts), attempt)) {
            CUE_PUSH(&script->history->heap, &step->parts, (cue_part_t){attempt});
            failures = 0;
        }
        CUE_LAST(&step->parts).count++;
        script->most_failures = CUE_MAX(script->most_failures, failures);
        failures += !succeeded(attempt) && !cue_was_stopped(attempt->outcome);
    }
    /* Of a stage that ran again, a task of one attempt may stand in for that of another. */
    bool is_whole =
        stage->runs.count == 1 && cue_has_ended(step->run.period) && step->run.code == CUE_OK;
    if (is_whole && step->parts.count < step->run.tasks)
        script->missing_tasks += step->run.tasks - step->parts.count;
    if (step->parts.count == 0) return;
    step->stop_us = find_stop_us(script->history, step);
    qsort(step->parts.items, step->parts.count, sizeof *step->parts.items, by_first_launch);
    step->median_us = find_median_us(script->history, step);
}

cue_outcome_t cue_part_ending(const cue_part_t *part) {
    for (uint32_t i = 0; i < part->count; i++)
        if (succeeded(&part->attempts[i])) return CUE_SUCCEEDED;
    return part->attempts[part->count - 1].outcome;
}

/* Such a loss is not the task's to replay: the executor leaves again, and takes what it then has.
 */
static bool went_with_its_executor(const cue_history_t *history, const cue_past_task_t *attempt) {
    const cue_past_executor_t *executor =
        cue_map_get(&history->executors_by_number, attempt->executor);
    return (attempt->outcome == CUE_LOST || attempt->outcome == CUE_LOST_BLAMED) &&
           (executor == NULL || cue_has_ended(executor->period));
}

cue_sim_act_t cue_part_act(const cue_history_t *history, const cue_step_t *step, cue_part_t *part,
                           bool is_copy) {
    const cue_past_task_t *original = part->attempts, *winning_copy = NULL;
    for (const cue_past_task_t *each = original; each < part->attempts + part->count; each++) {
        if (!each->speculative) original = each;
        if (each->speculative && succeeded(each)) winning_copy = each;
    }
    if (is_copy)
        return (cue_sim_act_t){winning_copy != NULL ? time_us(history, step, winning_copy)
                                                    : step->median_us};
    uint64_t wasted_us = 0;
    while (part->attempts + part->played < original) {
        const cue_past_task_t *attempt = &part->attempts[part->played++];
        if (attempt->speculative || went_with_its_executor(history, attempt)) continue;
        wasted_us += time_us(history, step, attempt);
        if (attempt->outcome == CUE_RAISED) return (cue_sim_act_t){wasted_us, CUE_AS_RECORDED};
    }
    /* One that a copy beat would have taken at least as long as it was given. */
    bool is_replaced =
        winning_copy != NULL && !succeeded(original) && !cue_was_stopped(original->outcome);
    return (cue_sim_act_t){wasted_us +
                           time_us(history, step, is_replaced ? winning_copy : original)};
}
