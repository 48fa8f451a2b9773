/* The event log's reader, and every view of what it read. Each line is a few bytes that choose an
 * event and its numbers, since raw text would rarely get past the JSON parser. */
#include "fuzz.h"

#include "history/library.h"
#include "history/spark.h"
#include "history/views.h"

static size_t make_line(cue_bytes_t *rest, char *line, size_t capacity) {
    static const char *const EVENTS[] = {
        "JobStart",         "JobEnd",           "StageSubmitted",    "StageCompleted",
        "TaskStart",        "TaskEnd",          "ExecutorAdded",     "ExecutorRemoved",
        "ApplicationStart", "ExecutorExcluded", "ExecutorUnexcluded"};
    static const char *const REASONS[] = {"Success", "TaskKilled", "ExecutorLostFailure", "Other"};
    static const char *const NUMBERS[] = {"0", "1", "2", "3", "-1", "900", "1e300", "0.5"};
    const char *event = EVENTS[take_byte(rest) % CUE_LENGTH(EVENTS)], *n[6];
    for (size_t i = 0; i < CUE_LENGTH(n); i++)
        n[i] = NUMBERS[take_byte(rest) % CUE_LENGTH(NUMBERS)];
    char stage[300];
    snprintf(stage, sizeof stage,
             "{\"Stage ID\":%s,\"Parent IDs\":[%s],\"Submission Time\":%s,\"Completion Time\":%s}",
             n[1], n[2], n[3], n[4]);
    return (size_t)snprintf(
        line, capacity,
        "{\"Event\":\"SparkListener%s\",\"Job ID\":%s,\"Stage ID\":%s,\"Stage Info\":%s,"
        "\"Stage Infos\":[%s,{\"Stage ID\":%s}],\"Timestamp\":%s,\"Submission Time\":%s,"
        "\"Completion Time\":%s,\"Executor ID\":\"%s\",\"Executor Info\":{\"Total Cores\":%s},"
        "\"Task End Reason\":{\"Reason\":\"%s\"},\"Task Info\":{\"Task ID\":%s,"
        "\"Launch Time\":%s,\"Finish Time\":%s,\"Executor ID\":\"%s\"}}",
        event, n[0], n[1], stage, stage, n[2], n[3], n[3], n[4], n[5], n[2],
        REASONS[take_byte(rest) % CUE_LENGTH(REASONS)], n[0], n[3], n[4], n[5]);
}

static void view_all(const cue_history_t *history, const cue_past_job_t *job) {
    static cue_view_fn *const VIEWS[] = {
        cue_view_job,      cue_view_application, cue_view_jobs, cue_view_executors,
        cue_view_failures, cue_view_timeline,    cue_view_pools};
    cue_heap_t scratch = {0};
    cue_query_t query = {history,   &scratch,  .job = job, .window = cue_history_span(history),
                         .bins = 3, .limit = 9};
    query.window.end_us++;
    for (size_t i = job == NULL; i < CUE_LENGTH(VIEWS); i++) {
        bool printed = cue_json_print(VIEWS[i](&query), &scratch, &(cue_buffer_t){0});
        assert(printed);
    }
    cue_heap_clear(&scratch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    cue_bytes_t rest = cue_bytes(data, CUE_MIN(size, 400));
    cue_history_t history = {.most_ended_jobs = 2, .most_tasks = 4, .application.task_cpus = 1};
    cue_spark_reader_t reader = {&history};
    cue_error_t error;
    int code = cue_json_load(&error);
    while (code == 0 && rest.size > 0) {
        char line[1500];
        code = cue_spark_read(
            &reader, (cue_span_t){line, line + make_line(&rest, line, sizeof line)}, &error);
    }
    assert(code == 0 && history.tasks_kept <= history.most_tasks);
    view_all(&history, NULL);
    CUE_EACH_LINKED(cue_past_job_t, job, &history.jobs, link) view_all(&history, job);
    cue_heap_clear(&history.heap);
    return 0;
}
