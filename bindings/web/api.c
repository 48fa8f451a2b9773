#include "api.h"

#include "config/values.h"
#include "history/views.h"

enum { OK = 200, BAD_REQUEST = 400, NOT_FOUND = 404, FAILED = 500 };
enum { USUAL_BINS = 300, MOST_BINS = 2000, USUAL_LIMIT = 100, MOST_LIMIT = 1000 };
static const double LATEST_MS = 1e14;

typedef struct {
    const cue_web_request_t *request;
    cue_view_fn *view;
    const char *job; /* as it was written, or NULL */
    uint64_t job_id;
    cue_query_t query;
    unsigned status;
    cue_error_t error;
} call_t;

#define REFUSE(call, code, ...)                                                                    \
    ((call)->status = (code), cue_error_set(&(call)->error, CUE_EUSAGE, __VA_ARGS__), false)

static const char *parameter(const call_t *call, const char *name) {
    return call->request->parameter(call->request->context, name);
}

static bool take_count(call_t *call, const char *name, size_t least, size_t most, size_t *count) {
    const char *text = parameter(call, name);
    uint64_t number = *count;
    if (text != NULL &&
        (!cue_parse_unsigned(cue_span_of(text), &number) || number < least || number > most))
        return REFUSE(call, BAD_REQUEST, "%s must be a whole number from %zu to %zu", name, least,
                      most);
    *count = number;
    return true;
}

static bool take_time(call_t *call, const char *name, uint64_t *time_us) {
    const char *text = parameter(call, name);
    double time_ms;
    if (text == NULL) return true;
    if (!cue_parse_decimal(cue_span_of(text), &time_ms) ||
        !(time_ms > -LATEST_MS && time_ms < LATEST_MS))
        return REFUSE(call, BAD_REQUEST, "%s must be a number of milliseconds", name);
    int64_t moment_us =
        (int64_t)call->query.history->application.origin_us + (int64_t)(time_ms * 1000);
    *time_us = (uint64_t)CUE_MAX(moment_us, 0);
    return true;
}

static bool route(call_t *call) {
    static const struct {
        const char *path;
        cue_view_fn *view;
    } ROUTES[] = {{"application", cue_view_application}, {"jobs", cue_view_jobs},
                  {"timeline", cue_view_timeline},       {"pools", cue_view_pools},
                  {"executors", cue_view_executors},     {"failures", cue_view_failures}};
    cue_span_t rest = cue_span_of(call->request->path);
    call->job = parameter(call, "job");
    for (size_t i = 0; i < CUE_LENGTH(ROUTES); i++)
        if (strcmp(ROUTES[i].path, rest.at) == 0) call->view = ROUTES[i].view;
    if (cue_span_take(&rest, "jobs/")) {
        call->view = cue_view_job;
        call->job = rest.at;
    }
    if (call->view == NULL) return REFUSE(call, NOT_FOUND, "the API has no such path");
    if (call->job != NULL && !cue_parse_unsigned(cue_span_of(call->job), &call->job_id))
        return REFUSE(call, BAD_REQUEST, "a job is named by its number");
    return take_count(call, "bins", 1, MOST_BINS, &call->query.bins) &&
           take_count(call, "limit", 0, MOST_LIMIT, &call->query.limit) &&
           take_count(call, "offset", 0, INT32_MAX, &call->query.offset);
}

/* With the lock. */
static bool focus(call_t *call) {
    cue_query_t *query = &call->query;
    const cue_history_t *history = query->history;
    if (call->job != NULL && (query->job = cue_map_get(&history->jobs_by_id, call->job_id)) == NULL)
        return REFUSE(call, NOT_FOUND, "there is no job %s, or it is no longer kept", call->job);
    query->window =
        query->job != NULL ? cue_so_far(history, query->job->period) : cue_history_span(history);
    if (!take_time(call, "start", &query->window.start_us) ||
        !take_time(call, "end", &query->window.end_us))
        return false;
    if (query->window.end_us < query->window.start_us)
        return REFUSE(call, BAD_REQUEST, "the end comes before the start");
    query->window.end_us += query->window.end_us == query->window.start_us;
    if (query->job != NULL && cue_has_ended(query->job->period)) query->why = NULL;
    return true;
}

static json_t *look(const cue_web_source_t *source, call_t *call) {
    char why[CUE_MESSAGE_BYTES] = "";
    if (call->view == cue_view_job && source->why != NULL)
        source->why(source->context, call->job_id, why, sizeof why);
    call->query.why = why;
    uint64_t now_us = source->now_us != NULL ? source->now_us(source->context) : 0;
    pthread_mutex_lock(source->lock);
    source->history->now_us = CUE_MAX(source->history->now_us, now_us);
    json_t *answer = focus(call) ? call->view(&call->query) : NULL;
    pthread_mutex_unlock(source->lock);
    call->query.why = NULL;
    return answer;
}

unsigned cue_web_answer(const cue_web_source_t *source, const cue_web_request_t *request,
                        cue_heap_t *heap, cue_buffer_t *body) {
    call_t call = {request, .status = OK,
                   .query = {source->history, heap, source->now_us != NULL, .bins = USUAL_BINS,
                             .limit = USUAL_LIMIT}};
    json_t *answer = route(&call) ? look(source, &call) : NULL;
    if (call.status != OK) answer = CUE_JSON("{so}", "error", cue_json_utf8(call.error.message));
    return cue_json_print(answer, heap, body) ? call.status : FAILED;
}
