/* The views over time: who held which slots, and when. */
#include "history/views.h"

#include <math.h>

enum {
    MOST_DRAWN_TASKS = 4000, /* beyond them a timeline has bins */
    MOST_CELLS = 50000       /* bins of all rows together */
};

typedef struct {
    cue_period_t window;
    size_t bins;
    double bin_us;
} ruler_t;

static ruler_t ruler_for(const cue_query_t *query, size_t rows) {
    size_t bins = CUE_MIN(query->bins, CUE_MAX(MOST_CELLS / CUE_MAX(rows, 1), 1));
    return (ruler_t){query->window, bins, (double)cue_length_us(query->window) / (double)bins};
}

/* A period as the bins that it touches. Its ends are counted in bins too. */
typedef struct {
    double from, to;
    size_t first, last;
} stretch_t;

static bool touches(cue_period_t period, cue_period_t window) {
    return period.start_us <= window.end_us && period.end_us >= window.start_us;
}

static stretch_t stretch_of(const ruler_t *ruler, cue_period_t period) {
    const cue_period_t window = ruler->window;
    double from =
        (double)(CUE_MAX(period.start_us, window.start_us) - window.start_us) / ruler->bin_us;
    double to = (double)(CUE_MIN(period.end_us, window.end_us) - window.start_us) / ruler->bin_us;
    return (stretch_t){from, to, CUE_MIN((size_t)from, ruler->bins - 1),
                       CUE_MIN((size_t)to, ruler->bins - 1)};
}

/* Adds to each bin the part of it that the period covers, times the weight. */
static void pour(const ruler_t *ruler, cue_period_t period, double weight, double *row) {
    if (!touches(period, ruler->window)) return;
    stretch_t stretch = stretch_of(ruler, period);
    for (size_t bin = stretch.first; bin <= stretch.last; bin++)
        row[bin] +=
            weight * (CUE_MIN(stretch.to, (double)bin + 1) - CUE_MAX(stretch.from, (double)bin));
}

static json_t *series(const double *row, size_t bins) {
    json_t *list = CUE_JSON("[]");
    for (size_t bin = 0; bin < bins; bin++)
        list = cue_json_push(list, cue_jansson.json_real(round(row[bin] * 100) / 100));
    return list;
}

static double *new_rows(const cue_query_t *query, const ruler_t *ruler, size_t rows) {
    return cue_try_alloc(query->scratch, rows * ruler->bins * sizeof(double));
}

/* ---- The timeline ---- */

static bool is_shown(const cue_query_t *query, const cue_past_stage_t *stage) {
    const cue_past_job_t *job = query->job;
    if (job == NULL) return true;
    size_t low = 0, high = job->stages.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (job->stages.items[middle] == stage) return cue_stage_served(stage, job);
        if (job->stages.items[middle]->id < stage->id)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

static bool is_drawn(const cue_query_t *query, const cue_past_task_t *task) {
    return task->outcome != CUE_RETURNED &&
           touches(cue_so_far(query->history, task->period), query->window);
}

#define EACH_DRAWN(stage, task, query)                                                             \
    CUE_EACH_LINKED(cue_past_stage_t, stage, &(query)->history->holding, holding_link)             \
        if (is_shown(query, stage))                                                                \
            CUE_EACH(task, &stage->tasks)                                                          \
                if (is_drawn(query, task))

/* An executor's rows of bins. */
enum { BUSY, FAILED, SPECULATIVE, JOB /* 1 + its id, or 0 */, ROWS };

static void bin_task(const ruler_t *ruler, cue_period_t period, const cue_past_stage_t *stage,
                     const cue_past_task_t *task, double *rows) {
    stretch_t stretch = stretch_of(ruler, period);
    pour(ruler, period, 1, rows + BUSY * ruler->bins);
    rows[FAILED * ruler->bins + stretch.last] +=
        task->outcome != CUE_SUCCEEDED && !cue_was_stopped(task->outcome);
    rows[SPECULATIVE * ruler->bins + stretch.first] += task->speculative;
    for (size_t bin = stretch.first; bin <= stretch.last; bin++)
        rows[JOB * ruler->bins + bin] = (double)stage->job + 1;
}

/* Fills the map with each executor's rows, by its number. */
static bool bin_tasks(const cue_query_t *query, const ruler_t *ruler, cue_map_t *binned) {
    CUE_EACH_LINKED(cue_past_executor_t, executor, &query->history->executors, link) {
        if (!touches(executor->period, query->window)) continue;
        double *rows = new_rows(query, ruler, ROWS);
        if (rows == NULL || !cue_map_try_reserve(query->scratch, binned)) return false;
        cue_map_put(query->scratch, binned, executor->number, rows);
    }
    EACH_DRAWN(stage, task, query) {
        double *rows = cue_map_get(binned, task->executor);
        if (rows != NULL)
            bin_task(ruler, cue_so_far(query->history, task->period), stage, task, rows);
    }
    return true;
}

static json_t *job_series(const double *row, size_t bins) {
    json_t *list = CUE_JSON("[]");
    for (size_t bin = 0; bin < bins; bin++)
        list = cue_json_push(list, row[bin] > 0 ? cue_jansson.json_integer(CUE_INT(row[bin] - 1))
                                                : cue_jansson.json_null());
    return list;
}

static json_t *view_lane(const cue_history_t *history, const cue_past_executor_t *executor,
                         const double *rows, size_t bins) {
    json_t *lane =
        CUE_JSON("{so so sI}", "id", cue_json_utf8(executor->name), "host",
                 cue_json_utf8(executor->host), "slots", CUE_INT(cue_slots_of(history, executor)));
    if (rows != NULL)
        lane =
            cue_json_merge(lane, CUE_JSON("{so so so so}", "busy", series(rows + BUSY * bins, bins),
                                          "failed", series(rows + FAILED * bins, bins),
                                          "speculative", series(rows + SPECULATIVE * bins, bins),
                                          "job", job_series(rows + JOB * bins, bins)));
    return cue_view_period(lane, history, executor->period);
}

static json_t *view_jobs_in_window(const cue_query_t *query) {
    json_t *jobs = CUE_JSON("[]");
    CUE_EACH_LINKED(cue_past_job_t, job, &query->history->jobs, link) {
        if (!touches(job->period, query->window)) continue;
        jobs = cue_json_push(
            jobs, CUE_JSON("{sI so}", "id", CUE_INT(job->id), "pool", cue_json_utf8(job->pool)));
    }
    return jobs;
}

json_t *cue_view_timeline(const cue_query_t *query) {
    const cue_history_t *history = query->history;
    size_t total = 0, present = 0;
    EACH_DRAWN(stage, task, query) total++;
    CUE_EACH_LINKED(cue_past_executor_t, executor, &history->executors, link)
        present += touches(executor->period, query->window);
    ruler_t ruler = ruler_for(query, present);
    cue_map_t binned = {0};
    bool has_bins = total > MOST_DRAWN_TASKS;
    if (has_bins && !bin_tasks(query, &ruler, &binned)) return NULL;

    json_t *lanes = CUE_JSON("[]"), *tasks = CUE_JSON("[]");
    CUE_EACH_LINKED(cue_past_executor_t, executor, &history->executors, link) {
        if (!touches(executor->period, query->window)) continue;
        const double *rows = cue_map_get(&binned, executor->number);
        lanes = cue_json_push(lanes, view_lane(history, executor, rows, ruler.bins));
    }
    if (!has_bins) {
        EACH_DRAWN(stage, task, query)
        tasks = cue_json_push(tasks, cue_view_task(history, stage, task));
    }
    return cue_view_period(CUE_JSON("{sI sI so so so}", "total", CUE_INT(total), "bins",
                                    CUE_INT(has_bins ? ruler.bins : 0), "executors", lanes, "tasks",
                                    tasks, "jobs", view_jobs_in_window(query)),
                           history, query->window);
}

/* ---- Pools ---- */

typedef struct {
    cue_pool_spec_t spec;
    double *held, *due;
} share_t;

/* Of the pools that the kept jobs and stages use, in order of first use. */
typedef struct {
    CUE_VECTOR(share_t) list;
    cue_map_t places; /* by name: 1 + its place in the list */
} shares_t;

/* A pool that no file defines is made with these values, as in Spark. */
static cue_pool_spec_t spec_of(const cue_history_t *history, const char *pool) {
    CUE_EACH(spec, &history->application.pools)
        if (strcmp(spec->name, pool) == 0) return *spec;
    return (cue_pool_spec_t){pool, CUE_FIFO, 1, 0};
}

static bool add_share(const cue_query_t *query, shares_t *shares, const char *pool) {
    if (cue_map_get_named(&shares->places, pool) != NULL) return true;
    if (!CUE_TRY_RESERVE(query->scratch, &shares->list, 1) ||
        !cue_map_try_reserve(query->scratch, &shares->places))
        return false;
    CUE_PUSH(query->scratch, &shares->list, (share_t){spec_of(query->history, pool)});
    cue_map_put_named(query->scratch, &shares->places, pool, (void *)shares->list.count);
    return true;
}

static bool list_shares(const cue_query_t *query, shares_t *shares) {
    CUE_EACH_LINKED(cue_past_job_t, job, &query->history->jobs, link)
        if (!add_share(query, shares, job->pool)) return false;
    CUE_EACH_LINKED(cue_past_stage_t, stage, &query->history->stages, link)
        if (!add_share(query, shares, stage->pool)) return false;
    return true;
}

/* Turns the time for which each pool had a stage to run into the slots due to it by weight. */
static void share_out(const shares_t *shares, const ruler_t *ruler, const double *slots) {
    for (size_t bin = 0; bin < ruler->bins; bin++) {
        double all = 0, longest = 0;
        CUE_EACH(share, &shares->list) {
            double active = CUE_MIN(share->due[bin], 1);
            longest = CUE_MAX(longest, active);
            all += share->due[bin] = active * CUE_MAX(share->spec.weight, 0);
        }
        if (all <= 0) continue;
        CUE_EACH(share, &shares->list) share->due[bin] *= slots[bin] * longest / all;
    }
}

static json_t *view_share(const share_t *share, size_t bins) {
    return CUE_JSON("{so ss si si so so}", "name", cue_json_utf8(share->spec.name), "mode",
                    share->spec.mode == CUE_FAIR ? "FAIR" : "FIFO", "weight", share->spec.weight,
                    "minShare", share->spec.min_share, "held", series(share->held, bins), "due",
                    series(share->due, bins));
}

json_t *cue_view_pools(const cue_query_t *query) {
    const cue_history_t *history = query->history;
    shares_t shares = {0};
    if (!list_shares(query, &shares)) return NULL;
    ruler_t ruler = ruler_for(query, shares.list.count);
    double *slots = new_rows(query, &ruler, 1 + 2 * shares.list.count), *row = slots;
    if (slots == NULL) return NULL;
    CUE_EACH(share, &shares.list) {
        share->held = row += ruler.bins;
        share->due = row += ruler.bins;
    }

    CUE_EACH_LINKED(cue_past_executor_t, executor, &history->executors, link)
        pour(&ruler, executor->period, cue_slots_of(history, executor), slots);
    CUE_EACH_LINKED(cue_past_stage_t, stage, &history->stages, link) {
        const share_t *share =
            &shares.list.items[(uintptr_t)cue_map_get_named(&shares.places, stage->pool) - 1];
        CUE_EACH(task, &stage->tasks)
            if (is_drawn(query, task))
                pour(&ruler, cue_so_far(history, task->period), 1, share->held);
        CUE_EACH(run, &stage->runs) pour(&ruler, cue_so_far(history, run->period), 1, share->due);
    }
    share_out(&shares, &ruler, slots);

    json_t *list = CUE_JSON("[]");
    CUE_EACH(share, &shares.list) list = cue_json_push(list, view_share(share, ruler.bins));
    return cue_view_period(CUE_JSON("{sI sb so so}", "bins", CUE_INT(ruler.bins), "defined",
                                    history->application.pools.count > 0, "slots",
                                    series(slots, ruler.bins), "pools", list),
                           history, query->window);
}

/* ---- A job's wait for its first slot ---- */

/* Ends when its first task starts, or else when the job does. Empty if its tasks are forgotten. */
static cue_period_t first_wait(const cue_history_t *history, const cue_past_job_t *job) {
    cue_period_t wait = cue_so_far(history, job->period);
    CUE_EACH(stage, &job->stages) {
        if (!cue_stage_served(*stage, job)) continue;
        if ((*stage)->tasks.count == 0 && (*stage)->counts.busy_us > 0) wait.end_us = wait.start_us;
        CUE_EACH(task, &(*stage)->tasks)
            if (task->outcome != CUE_RETURNED && task->period.end_us >= wait.start_us)
                wait.end_us = CUE_MIN(wait.end_us, CUE_MAX(task->period.start_us, wait.start_us));
    }
    return wait;
}

json_t *cue_view_first_wait(const cue_query_t *query) {
    const cue_history_t *history = query->history;
    cue_period_t wait = first_wait(history, query->job);
    double capacity_us = 0, all_us = 0, most_us = 0;
    const cue_past_stage_t *holder = NULL;
    CUE_EACH_LINKED(cue_past_executor_t, executor, &history->executors, link)
        capacity_us +=
            (double)cue_overlap_us(executor->period, wait) * cue_slots_of(history, executor);
    CUE_EACH_LINKED(cue_past_stage_t, stage, &history->holding, holding_link) {
        double held_us = 0;
        CUE_EACH(task, &stage->tasks) held_us += (double)cue_overlap_us(task->period, wait);
        all_us += held_us;
        if (held_us <= most_us) continue;
        most_us = held_us;
        holder = stage;
    }
    double length_us = (double)CUE_MAX(cue_length_us(wait), 1);
    json_t *most =
        holder == NULL
            ? cue_jansson.json_null()
            : CUE_JSON("{sI sI so sf}", "job", CUE_INT(holder->job), "stage", CUE_INT(holder->id),
                       "pool", cue_json_utf8(holder->pool), "held", most_us / length_us);
    return cue_view_period(CUE_JSON("{sf sf so}", "slots", capacity_us / length_us, "held",
                                    all_us / length_us, "mostBy", most),
                           history, wait);
}
