/* The speculation checker: how long a set's tasks take, and which running ones are slow.
 *
 * A set:  unknown -> surveyed, any number of times -> retired, and so forgotten.
 *
 * 1. It only proposes; tasks decides whether the task is marked.
 * 2. Times are compared as doubles of milliseconds, so that products round as Spark's do. */
#include "base/map.h"
#include "config/settings.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* The successes of one set. */
typedef struct {
    CUE_VECTOR(uint64_t) durations_us;
    size_t sorted; /* how many of the first are in order */
    uint64_t records_read, run_us;
} figures_t;

typedef struct {
    cue_heap_t *heap;
    const cue_settings_t *settings;
    bool has_threshold; /* which may be 0 */
    cue_map_t sets;
} speculation_t;

/* An attempt is slow if it is older than the first, and either older than the second or reads at
 * less than the rate. */
typedef struct {
    double slow_ms, hopeless_ms, rate;
} bar_t;

static void *create(cue_heap_t *heap, const cue_settings_t *settings) {
    speculation_t *self = CUE_NEW(heap, speculation_t);
    *self = (speculation_t){.heap = heap, .settings = settings};
    self->has_threshold =
        cue_settings_given(settings, "spark.speculation.task.duration.threshold") != NULL;
    return self;
}

static double in_ms(uint64_t time_us) { return (double)time_us / 1000; }

static double rate_of(uint64_t records, uint64_t run_us, double if_unknown) {
    return records > 0 && run_us > 0 ? (double)records / (in_ms(run_us) / 1000) : if_unknown;
}

static int ascending(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return CUE_ORDER(first, second);
}

/* Sorts only the new durations, and merges them in from the top. */
static uint64_t median_us(speculation_t *self, figures_t *figures) {
    uint64_t *all = figures->durations_us.items;
    size_t count = figures->durations_us.count, old = figures->sorted, fresh = count - old;
    uint64_t *added = cue_copy(self->heap, all + old, fresh * sizeof *all);
    qsort(added, fresh, sizeof *added, ascending);
    for (size_t to = count; fresh > 0;)
        all[--to] = old > 0 && all[old - 1] > added[fresh - 1] ? all[--old] : added[--fresh];
    cue_free(added);
    figures->sorted = count;
    return all[count / 2];
}

static bar_t bar_from_median(speculation_t *self, figures_t *figures) {
    const cue_settings_t *settings = self->settings;
    double slow_ms = fmax(settings->speculation_multiplier * in_ms(median_us(self, figures)),
                          in_ms(settings->speculation_min_runtime_us));
    if (!settings->speculation_efficiency) return (bar_t){slow_ms, slow_ms, 0};
    return (bar_t){slow_ms, settings->speculation_long_run_factor * slow_ms,
                   rate_of(figures->records_read, figures->run_us, DBL_MAX) *
                       settings->speculation_rate_multiplier};
}

static bar_t bar_for(speculation_t *self, figures_t *figures, const cue_ev_survey_t *survey) {
    const cue_settings_t *settings = self->settings;
    const bar_t none = {INFINITY, INFINITY, 0};
    double threshold_ms = in_ms(settings->speculation_threshold_us);
    if (survey->tasks == 1 && !self->has_threshold) return none;
    double enough = fmax(floor(settings->speculation_quantile * survey->tasks), 1);
    if ((double)figures->durations_us.count >= enough) return bar_from_median(self, figures);

    uint32_t cores = (uint32_t)settings->executor_cores;
    uint32_t slots = cores > 0 ? cores / CUE_MAX(survey->cpus, 1) : 1;
    return self->has_threshold && survey->tasks <= slots ? (bar_t){threshold_ms, threshold_ms, 0}
                                                         : none;
}

static void check(speculation_t *self, const cue_ev_survey_t *survey, cue_outbox_t *outbox) {
    figures_t *figures = cue_map_get(&self->sets, survey->set);
    if (figures == NULL)
        cue_map_put(self->heap, &self->sets, survey->set, figures = CUE_NEW(self->heap, figures_t));
    CUE_EACH(duration_us, &survey->durations_us)
        CUE_PUSH(self->heap, &figures->durations_us, *duration_us);
    figures->records_read += survey->records_read;
    figures->run_us += survey->run_us;

    bar_t bar = bar_for(self, figures, survey);
    CUE_EACH(contender, &survey->contenders) {
        double age_ms = in_ms(contender->age_us);
        if (age_ms > bar.slow_ms &&
            (age_ms > bar.hopeless_ms ||
             rate_of(contender->records_read, contender->run_us, 0) < bar.rate))
            CUE_SEND(outbox, CUE_TASKS, task_slow, contender->task);
    }
}

static void forget(speculation_t *self, uint64_t set) {
    figures_t *figures = cue_map_remove(&self->sets, set);
    if (figures != NULL) CUE_VECTOR_FREE(&figures->durations_us);
    cue_free(figures);
}

static void step(void *state, const cue_event_t *event, uint64_t now_us, cue_outbox_t *outbox) {
    (void)now_us;
    if (event->type == CUE_EV_SURVEY) check(state, &event->survey, outbox);
    if (event->type == CUE_EV_SET_RETIRED) forget(state, event->set_retired.set);
}

static const char *leftover(const void *state) {
    const speculation_t *self = state;
    return self->sets.count > 0 ? "the durations of a task set" : NULL;
}

const cue_machine_class_t cue_speculation_class = {"speculation", create, step, leftover};
