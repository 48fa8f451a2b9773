#include "replay.h"

#include <inttypes.h>
#include <stdlib.h>

enum { POOL_WIDTH = 14, NAME_WIDTH = 40, MOST_PATH_ROWS = 12 };

typedef cue_replay_report_t report_t;

/* Text from a log, with its control characters as spaces, cut or padded to a width unless 0. */
static void print_plainly(const char *text, int width) {
    int printed = 0;
    for (const char *at = text != NULL ? text : ""; *at != '\0'; at++) {
        unsigned char byte = (unsigned char)*at;
        bool begins_character = (byte & 0xc0) != 0x80;
        if (begins_character && width > 0 && printed == width) break;
        printed += begins_character;
        putchar(byte < ' ' || byte == 0x7f ? ' ' : byte);
    }
    printf("%*s", CUE_MAX(width - printed, 0), "");
}

static double seconds(uint64_t duration_us) { return (double)duration_us / 1e6; }
static const char *plural(uint64_t count) { return count == 1 ? "" : "s"; }

static cue_period_t recorded_period(const cue_history_t *history, cue_period_t period) {
    period = cue_so_far(history, period);
    return (cue_period_t){cue_since_start_us(history, period.start_us),
                          cue_since_start_us(history, period.end_us)};
}

/* Of the jobs alone, without the attempts that outlasted them. */
static cue_period_t recorded_span(const cue_history_t *history) {
    cue_period_t span = {CUE_NEVER, 0};
    CUE_EACH_LINKED(cue_past_job_t, job, &history->jobs, link) {
        span.start_us = CUE_MIN(span.start_us, job->period.start_us);
        span.end_us = CUE_MAX(span.end_us, job->period.end_us);
    }
    return recorded_period(history, span);
}

static cue_period_t predicted_span(const report_t *self, const cue_prediction_t *prediction) {
    cue_period_t span = {CUE_NEVER, 0};
    for (size_t i = 0; i < self->script->jobs; i++) {
        span.start_us = CUE_MIN(span.start_us, prediction->jobs[i].period.start_us);
        span.end_us = CUE_MAX(span.end_us, prediction->jobs[i].period.end_us);
    }
    return span;
}

static const char *recorded_state(const cue_past_job_t *job) {
    if (!cue_has_ended(job->period)) return "unfinished";
    return job->code == CUE_OK ? "succeeded" : job->code == CUE_ECANCELLED ? "cancelled" : "failed";
}

void cue_replay_print_tsv(const report_t *self) {
    puts("job\tduration_ms\tstart_ms\trecorded_duration_ms\trecorded_start_"
         "ms\tslots\tresult\tpool\tdescription");
    for (const cue_prediction_t *each = self->predictions; each < self->predictions + self->count;
         each++) {
        for (size_t i = 0; i < self->script->jobs; i++) {
            const cue_past_job_t *job = self->script->arrivals[i].job;
            cue_period_t was = recorded_period(self->script->history, job->period),
                         is = each->jobs[i].period;
            printf("%" PRIu64 "\t%.0f\t%.0f\t%.0f\t%.0f\t%u\t%s\t", job->id,
                   1000 * seconds(cue_length_us(is)), 1000 * seconds(is.start_us),
                   1000 * seconds(cue_length_us(was)), 1000 * seconds(was.start_us), each->slots,
                   each->jobs[i].failure != NULL ? "failed" : recorded_state(job));
            print_plainly(job->pool, 0);
            putchar('\t');
            print_plainly(job->name, 0);
            putchar('\n');
        }
    }
}

/* ---- Jobs ---- */

static void print_name(const char *name) {
    print_plainly(name, strlen(name) > NAME_WIDTH ? NAME_WIDTH : 0);
}

static void print_change(cue_period_t recorded, cue_period_t predicted) {
    double was = seconds(cue_length_us(recorded)), is = seconds(cue_length_us(predicted));
    char change[32] = "";
    if (was > 0) snprintf(change, sizeof change, "%+.0f%%", 100 * (is - was) / was);
    printf(" %10.3f s %6s", is, strcmp(change, "-0%") == 0 ? "+0%" : change);
}

static void print_job(const report_t *self, size_t index) {
    const cue_past_job_t *job = self->script->arrivals[index].job;
    cue_period_t recorded = recorded_period(self->script->history, job->period);
    printf("%6" PRIu64 "  ", job->id);
    print_plainly(job->pool, POOL_WIDTH);
    printf(" %10.3f s", seconds(cue_length_us(recorded)));
    for (size_t i = 0; i < self->count; i++) {
        const cue_played_job_t *played = &self->predictions[i].jobs[index];
        if (played->failure != NULL)
            printf(" %12s %6s", "fails", "");
        else
            print_change(recorded, played->period);
    }
    fputs("  ", stdout);
    print_name(job->name);
    if (strcmp(recorded_state(job), "succeeded") != 0) printf(" (%s)", recorded_state(job));
    putchar('\n');
}

static void print_use(uint64_t busy_us, double capacity_us) {
    if (capacity_us > 0)
        printf(" %10.0f %%", CUE_MIN(100, 100 * (double)busy_us / capacity_us));
    else
        printf(" %12s", "unknown");
}

static void print_totals(const report_t *self, const cue_cast_t *recorded_cast) {
    const cue_history_t *history = self->script->history;
    cue_period_t span = recorded_span(history);
    printf("%-22s %10.3f s", "all jobs", seconds(cue_length_us(span)));
    for (size_t i = 0; i < self->count; i++)
        print_change(span, predicted_span(self, &self->predictions[i]));
    printf("\n%-22s", "slot use");
    print_use(history->counts.busy_us,
              cue_cast_capacity_us(recorded_cast, history->application.task_cpus, span));
    for (const cue_prediction_t *each = self->predictions; each < self->predictions + self->count;
         each++) {
        if (each > self->predictions) printf("%7s", "");
        print_use(each->busy_us,
                  cue_cast_capacity_us(&each->cast, (uint32_t)each->settings.task_cpus,
                                       predicted_span(self, each)));
    }
    putchar('\n');
}

/* ---- The critical path ---- */

typedef struct {
    const cue_past_job_t *job;
    const cue_step_t *step;
    cue_played_step_t played;
    size_t place; /* from the end of the path */
} leg_t;
typedef CUE_VECTOR(leg_t) path_t;

/* The parent that ended last, if the job had to wait for it. */
static const cue_step_t *latest_parent(const cue_prediction_t *prediction, const cue_step_t *step,
                                       uint64_t after_us) {
    const cue_step_t *latest = NULL;
    CUE_EACH(parent, &step->parents) {
        uint64_t end_us = prediction->steps[(*parent)->index].period.end_us;
        if (end_us <= after_us) continue;
        after_us = end_us;
        latest = *parent;
    }
    return latest;
}

static const cue_arrival_t *latest_awaited(const cue_prediction_t *prediction,
                                           const cue_arrival_t *arrival) {
    const cue_arrival_t *latest = NULL;
    CUE_EACH(job, &arrival->awaited)
        if (latest == NULL || prediction->jobs[(*job)->index].period.end_us >
                                  prediction->jobs[latest->index].period.end_us)
            latest = *job;
    return latest;
}

static path_t find_path(const report_t *self, const cue_prediction_t *prediction) {
    const cue_arrival_t *arrival = self->script->arrivals;
    for (size_t i = 0; i < self->script->jobs; i++)
        if (prediction->jobs[i].period.end_us > prediction->jobs[arrival->index].period.end_us)
            arrival = &self->script->arrivals[i];
    path_t path = {0};
    for (; arrival != NULL; arrival = latest_awaited(prediction, arrival)) {
        uint64_t start_us = prediction->jobs[arrival->index].period.start_us;
        for (const cue_step_t *step = arrival->last; step != NULL;
             step = latest_parent(prediction, step, start_us)) {
            cue_played_step_t played = prediction->steps[step->index];
            if (step->parts.count > 0 && played.period.end_us > 0)
                CUE_PUSH(&self->script->history->heap, &path,
                         (leg_t){arrival->job, step, played, path.count});
        }
    }
    return path;
}

static int longest_first(const void *a, const void *b) {
    const leg_t *first = a, *second = b;
    uint64_t first_us = cue_length_us(first->played.period),
             second_us = cue_length_us(second->played.period);
    if (first_us != second_us) return first_us > second_us ? -1 : 1;
    return first->place > second->place ? -1 : 1;
}

static int earliest_first(const void *a, const void *b) {
    return ((const leg_t *)a)->place > ((const leg_t *)b)->place ? -1 : 1;
}

static void print_leg(const leg_t *leg) {
    cue_period_t period = leg->played.period;
    uint64_t launched_us = CUE_MIN(leg->played.launched_us, period.end_us);
    printf("%6" PRIu64 " %6" PRIu64 " %8zu %10.3f s %10.3f s %10.3f s  ", leg->job->id,
           leg->step->stage->id, leg->step->parts.count, seconds(launched_us - period.start_us),
           seconds(period.end_us - launched_us), seconds(leg->played.longest_us));
    print_name(leg->step->stage->name);
    putchar('\n');
}

static void print_path(const report_t *self, const cue_prediction_t *prediction) {
    path_t path = find_path(self, prediction);
    if (path.count == 0) return;
    size_t shown = CUE_MIN(path.count, MOST_PATH_ROWS);
    qsort(path.items, path.count, sizeof *path.items, longest_first);
    qsort(path.items, shown, sizeof *path.items, earliest_first);
    printf("\nCritical path on %u slot%s:\n%6s %6s %8s %12s %12s %12s\n", prediction->slots,
           plural(prediction->slots), "job", "stage", "tasks", "waited", "ran", "longest task");
    uint64_t rest_us = 0;
    for (size_t i = 0; i < shown; i++) print_leg(&path.items[i]);
    for (size_t i = shown; i < path.count; i++)
        rest_us += cue_length_us(path.items[i].played.period);
    if (path.count > shown)
        printf("and %zu shorter stage%s, of %.3f s together\n", path.count - shown,
               plural(path.count - shown), seconds(rest_us));
    CUE_VECTOR_FREE(&path);
}

static void print_first_failure(const report_t *self, const cue_prediction_t *prediction) {
    for (size_t i = 0; i < self->script->jobs; i++) {
        if (prediction->jobs[i].failure == NULL) continue;
        printf("\nOn %u slot%s, job %" PRIu64 " is the first to fail: ", prediction->slots,
               plural(prediction->slots), self->script->arrivals[i].job->id);
        print_plainly(prediction->jobs[i].failure, 0);
        putchar('\n');
        return;
    }
}

static void print_heading(const char *mode, uint32_t slots) {
    char heading[32];
    snprintf(heading, sizeof heading, "%s on %u", mode, slots);
    printf(" %12s", heading);
}

void cue_replay_print_table(const report_t *self) {
    cue_history_t *history = self->script->history;
    const cue_application_t *application = &history->application;
    cue_cast_t cast = cue_cast_as_recorded(history);
    printf("%22s %12s %12s\n%6s  %-*s", "", "recorded", "predicted", "job", POOL_WIDTH, "pool");
    print_heading(application->is_fair ? "FAIR" : "FIFO",
                  cue_cast_most_slots(&history->heap, &cast, application->task_cpus));
    for (size_t i = 0; i < self->count; i++) {
        if (i > 0) printf("%7s", "");
        print_heading(self->predictions[i].settings.scheduler_mode == CUE_FAIR ? "FAIR" : "FIFO",
                      self->predictions[i].slots);
    }
    putchar('\n');
    for (size_t i = 0; i < self->script->jobs; i++) print_job(self, i);
    print_totals(self, &cast);
    for (size_t i = 0; i < self->count; i++) {
        print_first_failure(self, &self->predictions[i]);
        print_path(self, &self->predictions[i]);
    }
}

/* ---- Assumptions ---- */

void cue_replay_print_assumptions(const report_t *self, FILE *out) {
    const cue_script_t *script = self->script;
    const cue_history_t *history = script->history;
    uint64_t copies = 0, retries = 0, stopped = 0;
    for (size_t i = 0; i < self->count; i++) copies += self->predictions[i].copies;
    CUE_EACH(step, &script->steps) retries += (*step)->run.number > 0;
    for (size_t i = 0; i < script->jobs; i++)
        stopped += strcmp(recorded_state(script->arrivals[i].job), "succeeded") != 0;
    fprintf(
        out,
        "Assumed:\n"
        "- A task takes its recorded time on any slot, however many run beside it.\n"
        "- No task prefers a place: a log does not say which did, so locality waits play no part.\n"
        "- %zu of %zu job%s came within %g s after another ended, and waited for it (--gap).\n",
        script->following_jobs, script->jobs, plural(script->jobs), seconds(self->gap_us));
    if (script->reading_jobs > 0)
        fprintf(out, "  %zu waited for the jobs that made their input.\n", script->reading_jobs);
    fputs("  Any others come at their recorded times.\n", out);
    if (copies > 0)
        fputs("- A speculative copy takes as long as the recorded copy that won, or else its "
              "stage's median.\n",
              out);
    if (history->counts.speculative > 0)
        fputs(
            "- A task that a copy beat takes as long as it had run by then, which is too little.\n",
            out);
    if (history->counts.failed > 0 || retries > 0)
        fputs("- Attempts that failed fail again, and work that was done again is done again.\n",
              out);
    if (history->lost_executors.count > 0)
        fputs("- Executors come and go at their recorded times, unless --slots or --master is "
              "given.\n",
              out);
    if (stopped > 0)
        fprintf(out,
                "- Of the %" PRIu64
                " job%s that did not succeed, only the recorded work is done.\n",
                stopped, plural(stopped));
    if (!history->has_ended)
        fputs("- The log stops before the application's end, and so does the replay.\n", out);
    if (script->missing_tasks > 0)
        fprintf(out,
                "- The log lacks %" PRIu64
                " task%s of stages that succeeded, so the predictions are too short.\n",
                script->missing_tasks, plural(script->missing_tasks));
}
