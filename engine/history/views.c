/* The views that list things. charts.c has those over time. */
#include "history/views.h"

#include "history/spark.h"
#include <stdlib.h>

/* Of a larger stage, quantiles are taken from an even sample. */
enum { MOST_SAMPLES = 20000, SHOWN_REMARKS = 200 };

static double as_ms(uint64_t duration_us) { return (double)duration_us / 1000; }

json_t *cue_view_time(const cue_history_t *history, uint64_t time_us) {
    if (time_us == CUE_NEVER) return cue_jansson.json_null();
    return cue_jansson.json_real((double)(int64_t)(time_us - history->application.origin_us) /
                                 1000);
}

json_t *cue_view_period(json_t *object, const cue_history_t *history, cue_period_t period) {
    object = cue_json_set(object, "start", cue_view_time(history, period.start_us));
    return cue_json_set(object, "end", cue_view_time(history, period.end_us));
}

static const char *state_of(cue_period_t period, cue_code_t code) {
    if (!cue_has_ended(period)) return "running";
    return code == CUE_OK ? "succeeded" : code == CUE_ECANCELLED ? "cancelled" : "failed";
}

static const char *outcome_name(cue_outcome_t outcome) {
    if (cue_was_stopped(outcome)) return "killed";
    if (outcome == CUE_LOST || outcome == CUE_LOST_BLAMED) return "lost";
    return outcome == CUE_SUCCEEDED ? "succeeded" : "failed";
}

static json_t *executor_name(const cue_history_t *history, uint32_t number) {
    const cue_past_executor_t *executor = cue_map_get(&history->executors_by_number, number);
    return executor != NULL ? cue_json_utf8(executor->name) : cue_jansson.json_null();
}

static json_t *view_counts(cue_task_counts_t counts) {
    return CUE_JSON("{sI sI sI sI sI sf}", "running", CUE_INT(counts.running), "succeeded",
                    CUE_INT(counts.succeeded), "failed", CUE_INT(counts.failed), "killed",
                    CUE_INT(counts.killed), "speculative", CUE_INT(counts.speculative), "busy",
                    as_ms(counts.busy_us));
}

json_t *cue_view_task(const cue_history_t *history, const cue_past_stage_t *stage,
                      const cue_past_task_t *task) {
    bool ended = cue_has_ended(task->period);
    json_t *view = CUE_JSON(
        "{sI sI sI si sI si so ss sb ss sf}", "id", CUE_INT(task->id), "job", CUE_INT(stage->job),
        "stage", CUE_INT(stage->id), "stageAttempt", task->stage_attempt, "partition",
        CUE_INT(task->partition), "attempt", task->attempt, "executor",
        executor_name(history, task->executor), "locality", cue_locality_names[task->locality],
        "speculative", task->speculative, "state", ended ? outcome_name(task->outcome) : "running",
        "duration", as_ms(ended ? task->run_us : cue_length_us(cue_so_far(history, task->period))));
    return cue_view_period(view, history, task->period);
}

/* The newest `limit` of a chain after the newest `offset`, newest first. */
typedef json_t *item_fn(const cue_query_t *query, const cue_link_t *link);
static json_t *newest(const cue_query_t *query, const cue_chain_t *chain, size_t offset,
                      size_t limit, item_fn *view) {
    json_t *list = CUE_JSON("[]");
    size_t seen = 0;
    for (const cue_link_t *link = chain->last; link != NULL && seen < offset + limit;
         link = link->previous)
        if (seen++ >= offset) list = cue_json_push(list, view(query, link));
    return list;
}

/* ---- The application ---- */

json_t *cue_view_application(const cue_query_t *query) {
    const cue_history_t *history = query->history;
    const cue_application_t *application = &history->application;
    uint64_t slots = 0, running = history->jobs.count - history->ended_jobs.count, failed = 0;
    CUE_EACH_LINKED(cue_past_executor_t, executor, &history->executors, link)
        slots += cue_has_ended(executor->period) ? 0 : cue_slots_of(history, executor);
    CUE_EACH_LINKED(cue_past_job_t, job, &history->jobs, link)
        failed += job->code != CUE_OK && job->code != CUE_ECANCELLED;
    json_t *properties = CUE_JSON("{}");
    CUE_EACH(property, &application->properties)
        properties = cue_json_set(properties, property->key, cue_json_utf8(cue_redacted(property)));
    const char *state = query->is_live ? "live" : history->has_ended ? "finished" : "unfinished";
    return CUE_JSON(
        "{so so so so ss sI so so ss sI sI sI s{sI sI sI sI} so sI so}", "name",
        cue_json_utf8(application->name), "id", cue_json_utf8(application->id), "user",
        cue_json_utf8(application->user), "version", cue_json_utf8(application->version), "state",
        state, "epoch", CUE_INT(application->epoch_us / 1000), "now",
        cue_view_time(history, history->now_us), "span",
        cue_view_period(CUE_JSON("{}"), history, cue_history_span(history)), "mode",
        application->is_fair ? "FAIR" : "FIFO", "taskCpus", CUE_INT(application->task_cpus),
        "executors", CUE_INT(history->executors.count - history->lost_executors.count), "slots",
        CUE_INT(slots), "jobs", "kept", CUE_INT(history->jobs.count), "running", CUE_INT(running),
        "failed", CUE_INT(failed), "forgotten", CUE_INT(history->jobs_forgotten), "tasks",
        view_counts(history->counts), "tasksForgotten", CUE_INT(history->tasks_forgotten),
        "settings", properties);
}

/* ---- Jobs and stages ---- */

bool cue_stage_served(const cue_past_stage_t *stage, const cue_past_job_t *job) {
    CUE_EACH(run, &stage->runs)
        if (cue_run_served(run, job)) return true;
    return false;
}

/* Whether a stage that has not run for a job no longer will: nothing that reads it is to come. */
static bool *find_skipped(const cue_query_t *query, const cue_past_job_t *job) {
    size_t count = job->stages.count;
    bool *skipped = cue_try_alloc(query->scratch, count);
    cue_map_t awaited = {0};
    for (size_t i = count; skipped != NULL && i-- > 0;) {
        const cue_past_stage_t *stage = job->stages.items[i];
        if (cue_stage_served(stage, job)) continue;
        bool is_wanted = i + 1 == count || cue_map_get(&awaited, stage->id) != NULL;
        skipped[i] = !is_wanted || (cue_has_ended(job->period) && job->code == CUE_OK);
        CUE_EACH(parent, &stage->parents) {
            if (!cue_map_try_reserve(query->scratch, &awaited)) return NULL;
            if (!skipped[i]) cue_map_put(query->scratch, &awaited, *parent, skipped);
        }
    }
    cue_map_free(&awaited);
    return skipped;
}

static json_t *view_job(const cue_query_t *query, const cue_past_job_t *job) {
    const bool *skipped = find_skipped(query, job);
    if (skipped == NULL) return NULL;
    cue_task_counts_t counts = {0};
    uint64_t planned = 0, skips = 0;
    for (size_t i = 0; i < job->stages.count; i++) {
        const cue_past_stage_t *stage = job->stages.items[i];
        skips += skipped[i];
        planned += skipped[i] ? 0 : stage->size;
        if (!cue_stage_served(stage, job)) continue;
        counts.running += stage->counts.running;
        counts.succeeded += stage->counts.succeeded;
        counts.failed += stage->counts.failed;
        counts.killed += stage->counts.killed;
        counts.speculative += stage->counts.speculative;
        counts.busy_us += stage->counts.busy_us;
    }
    json_t *view = CUE_JSON("{sI so so so ss so sI sI sI so}", "id", CUE_INT(job->id), "name",
                            cue_json_utf8(job->name), "pool", cue_json_utf8(job->pool), "group",
                            cue_json_utf8(job->group), "state", state_of(job->period, job->code),
                            "message", cue_json_utf8(job->message), "stageCount",
                            CUE_INT(job->stages.count), "skippedStages", CUE_INT(skips),
                            "plannedTasks", CUE_INT(planned), "tasks", view_counts(counts));
    return cue_view_period(view, query->history, job->period);
}

static json_t *view_listed_job(const cue_query_t *query, const cue_link_t *link) {
    return view_job(query, CUE_OWNER(link, cue_past_job_t, link));
}

json_t *cue_view_jobs(const cue_query_t *query) {
    const cue_chain_t *jobs = &query->history->jobs;
    return CUE_JSON("{sI so}", "total", CUE_INT(jobs->count), "jobs",
                    newest(query, jobs, query->offset, query->limit, view_listed_job));
}

static int ascending(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return CUE_ORDER(first, second);
}

static json_t *view_spread(const cue_query_t *query, const cue_past_stage_t *stage) {
    size_t stride = stage->tasks.count / (MOST_SAMPLES + 1) + 1, seen = 0, count = 0;
    uint64_t *sample = cue_try_alloc(query->scratch, (stage->tasks.count / stride + 1) * 8);
    if (sample == NULL) return NULL;
    const cue_past_task_t *slowest = NULL;
    uint64_t least_us = CUE_NEVER;
    CUE_EACH(task, &stage->tasks) {
        if (!cue_has_ended(task->period) || task->outcome != CUE_SUCCEEDED) continue;
        if (seen++ % stride == 0) sample[count++] = task->run_us;
        if (slowest == NULL || task->run_us > slowest->run_us) slowest = task;
        least_us = CUE_MIN(least_us, task->run_us);
    }
    if (slowest == NULL) return cue_jansson.json_null();
    qsort(sample, count, sizeof *sample, ascending);
    return CUE_JSON("{sf sf sf sf sf sf so}", "min", as_ms(least_us), "p25",
                    as_ms(sample[count / 4]), "median", as_ms(sample[count / 2]), "p75",
                    as_ms(sample[count * 3 / 4]), "p95", as_ms(sample[count * 95 / 100]), "max",
                    as_ms(slowest->run_us), "slowest",
                    cue_view_task(query->history, stage, slowest));
}

static json_t *view_stage(const cue_query_t *query, const cue_past_stage_t *stage, bool skipped) {
    const char *state = skipped ? "skipped" : "waiting";
    if (!skipped && cue_has_ended(query->job->period)) state = "cancelled";
    json_t *parents = CUE_JSON("[]"), *attempts = CUE_JSON("[]");
    CUE_EACH(parent, &stage->parents)
        parents = cue_json_push(parents, cue_jansson.json_integer(CUE_INT(*parent)));
    CUE_EACH(run, &stage->runs) {
        if (!cue_run_served(run, query->job)) continue;
        state = state_of(run->period, run->code);
        json_t *attempt = CUE_JSON("{sI sI ss}", "number", CUE_INT(run->number), "plannedTasks",
                                   CUE_INT(run->tasks), "state", state);
        attempts = cue_json_push(attempts, cue_view_period(attempt, query->history, run->period));
    }
    bool served = cue_stage_served(stage, query->job);
    return CUE_JSON("{sI so so ss sI so so so}", "id", CUE_INT(stage->id), "name",
                    cue_json_utf8(stage->name), "parents", parents, "state", state, "plannedTasks",
                    CUE_INT(stage->size), "attempts", attempts, "tasks",
                    view_counts(served ? stage->counts : (cue_task_counts_t){0}), "spread",
                    served ? view_spread(query, stage) : cue_jansson.json_null());
}

json_t *cue_view_job(const cue_query_t *query) {
    const cue_past_job_t *job = query->job;
    const bool *skipped = find_skipped(query, job);
    if (skipped == NULL) return NULL;
    json_t *stages = CUE_JSON("[]");
    for (size_t i = 0; i < job->stages.count; i++)
        stages = cue_json_push(stages, view_stage(query, job->stages.items[i], skipped[i]));
    return cue_json_merge(view_job(query, job),
                          CUE_JSON("{so so so}", "why", cue_json_utf8(query->why), "firstWait",
                                   cue_view_first_wait(query), "stages", stages));
}

/* ---- Executors ---- */

static json_t *view_executor(const cue_query_t *query, const cue_link_t *link) {
    const cue_past_executor_t *executor = CUE_OWNER(link, cue_past_executor_t, link);
    json_t *view =
        CUE_JSON("{so so sI so so}", "id", cue_json_utf8(executor->name), "host",
                 cue_json_utf8(executor->host), "cores", CUE_INT(executor->cores), "loss",
                 cue_json_utf8(executor->loss), "tasks", view_counts(executor->counts));
    return cue_view_period(view, query->history, executor->period);
}

/* The scheduler lifts an exclusion only when it next has a task to place. */
static json_t *view_exclusion(const cue_query_t *query, const cue_link_t *link) {
    const cue_remark_t *exclusion = CUE_OWNER(link, cue_remark_t, link);
    const cue_ev_notice_t *notice = &exclusion->notice;
    cue_period_t period = {notice->time_us, exclusion->until_us};
    if (notice->duration_us > 0 && query->history->now_us - notice->time_us > notice->duration_us)
        period.end_us = CUE_MIN(period.end_us, notice->time_us + notice->duration_us);
    json_t *view =
        CUE_JSON("{so so so}", "executor", executor_name(query->history, notice->executor), "host",
                 cue_json_utf8(notice->host), "reason", cue_json_utf8(notice->message));
    return cue_view_period(view, query->history, period);
}

json_t *cue_view_executors(const cue_query_t *query) {
    const cue_history_t *history = query->history;
    return CUE_JSON("{sI so so}", "total", CUE_INT(history->executors.count), "executors",
                    newest(query, &history->executors, query->offset, query->limit, view_executor),
                    "exclusions",
                    newest(query, &history->exclusions, 0, SHOWN_REMARKS, view_exclusion));
}

/* ---- Failures ---- */

static json_t *view_failure(const cue_query_t *query, const cue_ev_notice_t *notice) {
    json_t *view = CUE_JSON("{ss so sI so}", "of", "job", "time",
                            cue_view_time(query->history, notice->time_us), "job",
                            CUE_INT(notice->job), "message", cue_json_utf8(notice->message));
    if (notice->kind == CUE_JOB_ENDED) return view;
    view =
        cue_json_merge(view, CUE_JSON("{ss sI sI}", "of", "stage", "stage", CUE_INT(notice->stage),
                                      "stageAttempt", CUE_INT(notice->stage_attempt)));
    if (notice->kind == CUE_STAGE_ENDED) return view;
    return cue_json_merge(
        view, CUE_JSON("{ss sI sI sI so so}", "of", "task", "task", CUE_INT(notice->task),
                       "partition", CUE_INT(notice->partition), "attempt", CUE_INT(notice->attempt),
                       "executor", executor_name(query->history, notice->executor), "host",
                       cue_json_utf8(notice->host)));
}

static json_t *view_warning(const cue_query_t *query, const cue_link_t *link) {
    const cue_ev_notice_t *notice = &CUE_OWNER(link, cue_remark_t, link)->notice;
    return CUE_JSON("{so sb so}", "time", cue_view_time(query->history, notice->time_us),
                    "injected", notice->kind == CUE_FAULT_INJECTED, "message",
                    cue_json_utf8(notice->message));
}

json_t *cue_view_failures(const cue_query_t *query) {
    const cue_history_t *history = query->history;
    json_t *list = CUE_JSON("[]");
    size_t total = 0;
    for (const cue_link_t *link = history->failures.last; link != NULL; link = link->previous) {
        const cue_ev_notice_t *notice = &CUE_OWNER(link, cue_remark_t, link)->notice;
        if (query->job != NULL && notice->job != query->job->id) continue;
        if (total >= query->offset && total - query->offset < query->limit)
            list = cue_json_push(list, view_failure(query, notice));
        total++;
    }
    return CUE_JSON("{sI so so}", "total", CUE_INT(total), "failures", list, "warnings",
                    newest(query, &history->warnings, 0, SHOWN_REMARKS, view_warning));
}
