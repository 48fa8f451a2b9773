/* A log's notices count microseconds since 1970. */
#include "history/spark.h"

#include <stdlib.h>

typedef cue_spark_reader_t reader_t;
typedef cue_ev_notice_t notice_t;

/* The year 5138, which keeps sums of times from overflowing. */
static const uint64_t LAST_MS = UINT64_C(100000000000000);
enum { MOST_CORES = 1 << 16 };

typedef struct {
    uint32_t number;
    char name[];
} alias_t;

/* NULL if it is absent. */
static const json_t *number_at(reader_t *self, const json_t *object, const char *key) {
    const json_t *value = cue_json_get(object, key);
    if (value != NULL && !json_is_number(value)) self->misfit = key;
    return value;
}

static uint32_t count_of(reader_t *self, const json_t *object, const char *key) {
    return (uint32_t)cue_json_count(number_at(self, object, key), INT32_MAX);
}

static uint64_t id_of(reader_t *self, const json_t *object, const char *key) {
    return cue_json_count(number_at(self, object, key), UINT64_C(1) << 53);
}

/* What has no time of its own happened when the event before it did. */
static uint64_t time_of(reader_t *self, const json_t *object, const char *key) {
    const json_t *time = number_at(self, object, key);
    uint64_t time_ms = cue_json_count(time, LAST_MS);
    return time_ms > 0 || (json_is_number(time) && self->history->now_us == 0)
               ? time_ms * 1000
               : self->history->now_us;
}

static const char *keep(reader_t *self, const char *text) {
    return cue_copy_text(&self->history->heap, text);
}

static void tell(reader_t *self, notice_t notice) { cue_history_note(self->history, &notice); }

/* ---- The application ---- */

static void log_start(reader_t *self, const json_t *event) {
    self->history->application.version = keep(self, cue_json_string(event, "Spark Version"));
}

static void application_start(reader_t *self, const json_t *event) {
    cue_application_t *application = &self->history->application;
    self->applications++;
    application->name = keep(self, cue_json_string(event, "App Name"));
    application->id = keep(self, cue_json_string(event, "App ID"));
    application->user = keep(self, cue_json_string(event, "User"));
    application->epoch_us = application->origin_us = time_of(self, event, "Timestamp");
    self->history->now_us = CUE_MAX(self->history->now_us, application->origin_us);
}

static void application_end(reader_t *self, const json_t *event) {
    self->history->now_us = CUE_MAX(self->history->now_us, time_of(self, event, "Timestamp"));
    self->history->has_ended = true;
}

static void read_pools(reader_t *self, const json_t *list) {
    CUE_VECTOR(cue_pool_spec_t) pools = {0};
    CUE_EACH_JSON(pool, list)
        CUE_PUSH(&self->history->heap, &pools,
                 (cue_pool_spec_t){keep(self, cue_json_string(pool, "Name")),
                                   strcmp(cue_json_string(pool, "Mode"), "FAIR") == 0 ? CUE_FAIR
                                                                                      : CUE_FIFO,
                                   (int32_t)count_of(self, pool, "Weight"),
                                   (int32_t)count_of(self, pool, "Min Share")});
    self->history->application.pools = (cue_pool_spec_list_t)CUE_AS_LIST(&pools);
}

/* Spark tells its whole environment again for each file that is added. The first is enough. */
static void environment(reader_t *self, const json_t *event) {
    cue_application_t *application = &self->history->application;
    if (application->properties.count > 0) return;
    json_t *given = (json_t *)cue_json_get(event, "Spark Properties");
    CUE_VECTOR(cue_property_t) properties = {0};
    for (void *at = cue_jansson.json_object_iter(given); at != NULL;
         at = cue_jansson.json_object_iter_next(given, at)) {
        const char *key = cue_jansson.json_object_iter_key(at);
        CUE_PUSH(&self->history->heap, &properties,
                 (cue_property_t){keep(self, key), keep(self, cue_json_string(given, key))});
    }
    application->properties = (cue_property_list_t)CUE_AS_LIST(&properties);
    application->is_fair = strcasecmp(cue_json_string(given, "spark.scheduler.mode"), "FAIR") == 0;
    unsigned long cpus = strtoul(cue_json_string(given, "spark.task.cpus"), NULL, 10);
    application->task_cpus = (uint32_t)CUE_MIN(CUE_MAX(cpus, 1), MOST_CORES);
    read_pools(self, cue_json_get(event, "Pools"));
}

static void warning(reader_t *self, const json_t *event) {
    tell(self, (notice_t){cue_json_flag(event, "Injected") ? CUE_FAULT_INJECTED : CUE_WARNING,
                          time_of(self, event, "Timestamp"),
                          .message = cue_json_string(event, "Message")});
}

/* ---- Executors ---- */

static uint32_t number_of(const reader_t *self, const char *name) {
    const alias_t *alias = cue_map_get_named(&self->executors, name);
    return alias != NULL ? alias->number : 0;
}

static uint32_t join(reader_t *self, const char *name, const char *host, uint32_t cores,
                     uint64_t time_us) {
    size_t size = strlen(name) + 1;
    alias_t *alias = cue_alloc(&self->history->heap, sizeof *alias + size);
    alias->number = ++self->last_executor;
    cue_free(cue_map_remove_named(&self->executors, name));
    cue_map_put_named(&self->history->heap, &self->executors, memcpy(alias->name, name, size),
                      alias);
    tell(self, (notice_t){CUE_EXECUTOR_JOINED, time_us, .name = name, .host = host,
                          .executor = alias->number, .count = CUE_MIN(cores, MOST_CORES)});
    return alias->number;
}

static void executor_added(reader_t *self, const json_t *event) {
    const char *name = cue_json_string(event, "Executor ID");
    const json_t *info = cue_json_get(event, "Executor Info");
    cue_past_executor_t *known =
        cue_map_get(&self->history->executors_by_number, number_of(self, name));
    if (known != NULL && !cue_has_ended(known->period))
        known->cores = CUE_MIN(count_of(self, info, "Total Cores"), MOST_CORES);
    else
        join(self, name, cue_json_string(info, "Host"), count_of(self, info, "Total Cores"),
             time_of(self, event, "Timestamp"));
}

static void executor_removed(reader_t *self, const json_t *event) {
    tell(self, (notice_t){CUE_EXECUTOR_LOST, time_of(self, event, "Timestamp"),
                          .executor = number_of(self, cue_json_string(event, "Executor ID")),
                          .message = cue_json_string(event, "Removed Reason")});
}

static void tell_exclusion(reader_t *self, const json_t *event, cue_notice_kind_t kind) {
    tell(self, (notice_t){kind, time_of(self, event, "time"),
                          .executor = number_of(self, cue_json_string(event, "executorId")),
                          .host = cue_json_string(event, "hostId"),
                          .message = cue_json_string(event, "reason")});
}

static void excluded(reader_t *self, const json_t *event) {
    tell_exclusion(self, event, CUE_EXCLUDED);
}

static void readmitted(reader_t *self, const json_t *event) {
    tell_exclusion(self, event, CUE_READMITTED);
}

static void excluded_for_stage(reader_t *self, const json_t *event) {
    const char *host = cue_json_string(event, "hostId");
    char *message =
        cue_format(&self->history->heap, "%s %s%s is excluded for stage %u",
                   host[0] != '\0' ? "host" : "executor", host,
                   cue_json_string(event, "executorId"), count_of(self, event, "stageId"));
    tell(self, (notice_t){CUE_WARNING, time_of(self, event, "time"), .message = message});
    cue_free(message);
}

/* ---- Jobs and stages ---- */

static notice_t about_stage(reader_t *self, cue_notice_kind_t kind, const json_t *info) {
    const json_t *listed = cue_json_get(info, "Parent IDs");
    size_t count = 0;
    uint64_t *parents =
        cue_arena_alloc(&self->scratch, cue_jansson.json_array_size(listed) * sizeof *parents);
    CUE_EACH_JSON(parent, listed) parents[count++] = cue_json_count(parent, INT32_MAX);
    /* A stage ends in its youngest RDD. Ids are raised by one, so that 0 can mean none. */
    uint64_t dataset = 0;
    CUE_EACH_JSON(rdd, cue_json_get(info, "RDD Info"))
        dataset = CUE_MAX(dataset, id_of(self, rdd, "RDD ID") + 1);
    return (notice_t){.kind = kind,
                      .name = cue_json_string(info, "Stage Name"),
                      .stage = id_of(self, info, "Stage ID"),
                      .stage_attempt = count_of(self, info, "Stage Attempt ID"),
                      .parents = {parents, count},
                      .count = count_of(self, info, "Number of Tasks"),
                      .dataset = dataset};
}

static const char *name_of_job(reader_t *self, const json_t *event) {
    const char *name = cue_json_string(cue_json_get(event, "Properties"), "spark.job.description");
    const json_t *last = NULL;
    CUE_EACH_JSON(info, cue_json_get(event, "Stage Infos"))
        if (id_of(self, info, "Stage ID") >= id_of(self, last, "Stage ID")) last = info;
    return name[0] != '\0' ? name : cue_json_string(last, "Stage Name");
}

static void job_start(reader_t *self, const json_t *event) {
    const json_t *properties = cue_json_get(event, "Properties");
    cue_property_t group = {"spark.jobGroup.id", cue_json_string(properties, "spark.jobGroup.id")};
    uint64_t job = id_of(self, event, "Job ID");
    tell(self, (notice_t){CUE_JOB_STARTED, time_of(self, event, "Submission Time"), .job = job,
                          .name = name_of_job(self, event), .properties = {&group, 1},
                          .pool = cue_json_string(properties, "spark.scheduler.pool")});
    CUE_EACH_JSON(info, cue_json_get(event, "Stage Infos")) {
        notice_t planned = about_stage(self, CUE_STAGE_PLANNED, info);
        planned.job = job;
        tell(self, planned);
    }
}

/* Spark tells a cancellation from a failure only in words, as in "Job 3 cancelled because". */
static uint32_t failure_code(const json_t *event, const char *message) {
    cue_span_t rest = cue_span_of(message);
    cue_span_take(&rest, "[SPARK_JOB_CANCELLED] ");
    bool of_job = cue_span_take(&rest, "Job ");
    cue_span_take_while(&rest, "0123456789");
    bool cancelled =
        cue_json_flag(event, "Cancelled") || (of_job && cue_span_take(&rest, " cancel"));
    return cue_code_to_wire(cancelled ? CUE_ECANCELLED : CUE_EFAILED);
}

static void job_end(reader_t *self, const json_t *event) {
    const json_t *result = cue_json_get(event, "Job Result");
    const char *message = cue_json_string(cue_json_get(result, "Exception"), "Message");
    bool succeeded = strcmp(cue_json_string(result, "Result"), "JobSucceeded") == 0;
    tell(self, (notice_t){CUE_JOB_ENDED, time_of(self, event, "Completion Time"),
                          .job = id_of(self, event, "Job ID"), .message = message,
                          .code = succeeded ? 0 : failure_code(event, message)});
}

static void stage_submitted(reader_t *self, const json_t *event) {
    const json_t *info = cue_json_get(event, "Stage Info");
    notice_t notice = about_stage(self, CUE_STAGE_STARTED, info);
    notice.time_us = time_of(self, info, "Submission Time");
    notice.pool = cue_json_string(cue_json_get(event, "Properties"), "spark.scheduler.pool");
    tell(self, notice);
}

static void stage_completed(reader_t *self, const json_t *event) {
    const json_t *info = cue_json_get(event, "Stage Info");
    notice_t notice = about_stage(self, CUE_STAGE_ENDED, info);
    notice.time_us = time_of(self, info, "Completion Time");
    notice.message = cue_json_string(info, "Failure Reason");
    if (json_is_string(cue_json_get(info, "Failure Reason")))
        notice.code = failure_code(event, notice.message);
    tell(self, notice);
}

/* ---- Tasks ---- */

static uint64_t micros(const json_t *info, size_t which, uint64_t most) {
    return cue_json_count(cue_jansson.json_array_get(cue_json_get(info, "Micros"), which), most);
}

static notice_t about_task(reader_t *self, cue_notice_kind_t kind, const json_t *event) {
    const json_t *info = cue_json_get(event, "Task Info");
    const char *executor = cue_json_string(info, "Executor ID");
    /* Before Spark 3.3 there is no partition; and it is -1 where a later Spark does not know it. */
    const json_t *partition = cue_json_get(info, "Partition ID");
    bool has_partition = partition != NULL && cue_jansson.json_number_value(partition) >= 0;
    notice_t notice = {.kind = kind,
                       .host = cue_json_string(info, "Host"),
                       .stage = id_of(self, event, "Stage ID"),
                       .stage_attempt = count_of(self, event, "Stage Attempt ID"),
                       .task = id_of(self, info, "Task ID"),
                       .attempt = count_of(self, info, "Attempt"),
                       .partition = count_of(self, info, has_partition ? "Partition ID" : "Index"),
                       .executor = number_of(self, executor),
                       .speculative = cue_json_flag(info, "Speculative")};
    notice.time_us = notice.since_us = time_of(self, info, "Launch Time") + micros(info, 0, 999);
    if (notice.executor == 0)
        notice.executor = join(self, executor, notice.host, 0, notice.time_us);
    const char *locality = cue_json_string(info, "Locality");
    while (notice.locality < CUE_ANY && strcmp(cue_locality_names[notice.locality], locality) != 0)
        notice.locality++;
    return notice;
}

static void task_start(reader_t *self, const json_t *event) {
    tell(self, about_task(self, CUE_TASK_STARTED, event));
}

static void judge(notice_t *notice, const json_t *reason) {
    static const struct {
        const char *reason, *message_key;
        cue_outcome_t outcome;
    } REASONS[] = {{"Success", "", CUE_SUCCEEDED},
                   {"ExceptionFailure", "Description", CUE_RAISED},
                   {"ExceptionFailure", "Full Stack Trace", CUE_RAISED},
                   {"FetchFailed", "Message", CUE_FETCH_FAILED},
                   {"TaskKilled", "Kill Reason", CUE_KILLED},
                   {"TaskCommitDenied", "", CUE_DENIED},
                   {"ExecutorLostFailure", "Loss Reason", CUE_LOST}};
    const char *name = notice->message = cue_json_string(reason, "Reason");
    notice->outcome = CUE_RAISED;
    for (size_t i = 0; i < CUE_LENGTH(REASONS); i++) {
        if (strcmp(REASONS[i].reason, name) != 0) continue;
        const char *message = cue_json_string(reason, REASONS[i].message_key);
        notice->outcome = REASONS[i].outcome;
        if (message[0] != '\0') notice->message = message;
    }
    if (strcmp(notice->message, CUE_TAKEN_BACK) == 0) notice->outcome = CUE_RETURNED;
    if (cue_json_flag(reason, "Exit Caused By App")) notice->outcome = CUE_LOST_BLAMED;
}

static void task_end(reader_t *self, const json_t *event) {
    const json_t *info = cue_json_get(event, "Task Info");
    const json_t *reason = cue_json_get(event, "Task End Reason");
    /* This is said of an attempt that has ended already. */
    if (strcmp(cue_json_string(reason, "Reason"), "Resubmitted") == 0) return;
    notice_t notice = about_task(self, CUE_TASK_ENDED, event);
    judge(&notice, reason);
    notice.is_map = strcmp(cue_json_string(event, "Task Type"), "ShuffleMapTask") == 0;
    uint64_t end_us = time_of(self, info, "Finish Time") + micros(info, 1, 999);
    notice.time_us = CUE_MAX(end_us, notice.since_us);
    notice.duration_us = cue_json_get(info, "Micros") != NULL ? micros(info, 2, LAST_MS)
                                                              : notice.time_us - notice.since_us;
    tell(self, notice);
}

/* ---- Lines ---- */

typedef void handler_fn(reader_t *self, const json_t *event);

/* Spark 3.1 and later tell of an exclusion under its old name too; only 3.0 needs that heard. */
static handler_fn *handler_of(const reader_t *self, cue_span_t name) {
    static const struct {
        const char *name;
        handler_fn *handle;
        bool is_old;
    } HANDLERS[] = {{"TaskEnd", task_end},
                    {"TaskStart", task_start},
                    {"StageSubmitted", stage_submitted},
                    {"StageCompleted", stage_completed},
                    {"JobStart", job_start},
                    {"JobEnd", job_end},
                    {"ExecutorAdded", executor_added},
                    {"ExecutorRemoved", executor_removed},
                    {"LogStart", log_start},
                    {"EnvironmentUpdate", environment},
                    {"ApplicationStart", application_start},
                    {"ApplicationEnd", application_end},
                    {CUE_LOG_WARNING, warning},
                    {"ExecutorExcluded", excluded},
                    {"NodeExcluded", excluded},
                    {"ExecutorUnexcluded", readmitted},
                    {"NodeUnexcluded", readmitted},
                    {"ExecutorExcludedForStage", excluded_for_stage},
                    {"NodeExcludedForStage", excluded_for_stage},
                    {"ExecutorBlacklisted", excluded, true},
                    {"NodeBlacklisted", excluded, true},
                    {"ExecutorUnblacklisted", readmitted, true},
                    {"NodeUnblacklisted", readmitted, true},
                    {"ExecutorBlacklistedForStage", excluded_for_stage, true},
                    {"NodeBlacklistedForStage", excluded_for_stage, true}};
    const char *version = self->history->application.version;
    cue_span_take(&name, CUE_LOG_SCHEDULER);
    cue_span_take(&name, "SparkListener");
    for (size_t i = 0; i < CUE_LENGTH(HANDLERS); i++) {
        if (!cue_span_spells(name, cue_span_of(HANDLERS[i].name))) continue;
        bool is_echo = HANDLERS[i].is_old && (version == NULL || strncmp(version, "3.0.", 4) != 0);
        return is_echo ? NULL : HANDLERS[i].handle;
    }
    return NULL;
}

static void handle(void *context) {
    reader_t *self = context;
    handler_fn *handler = handler_of(self, cue_span_of(cue_json_string(self->event, "Event")));
    if (handler == NULL) return;
    self->scratch.heap = &self->history->heap;
    handler(self, self->event);
    self->events++;
    cue_arena_reset(&self->scratch);
}

bool cue_spark_is_unknown(const reader_t *self, cue_span_t start) {
    return cue_span_take(&start, "{\"Event\":\"") &&
           handler_of(self, cue_span_take_until(&start, "\"")) == NULL;
}

int cue_spark_read(reader_t *self, cue_span_t line, cue_error_t *error) {
    /* Most of a log may be Spark SQL's plans, which are not worth parsing. */
    if (cue_spark_is_unknown(self, line) && line.end[-1] == '}') return 0;
    json_error_t fault;
    self->misfit = NULL;
    self->event = cue_jansson.json_loadb(line.at, cue_span_size(line),
                                         JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &fault);
    int code = 0;
    if (self->event == NULL && json_error_code(&fault) != json_error_out_of_memory)
        code = cue_error_set(error, CUE_EINPUT, "it is not JSON: %s", fault.text);
    else if (self->event != NULL && !json_is_string(cue_json_get(self->event, "Event")))
        code = cue_error_set(error, CUE_EINPUT, "it has no field \"Event\"");
    else if (self->event == NULL || !cue_guard(&self->history->heap, handle, self))
        code = cue_error_no_memory(error);
    else if (self->misfit != NULL)
        code = cue_error_set(error, CUE_EINPUT, "its field \"%s\" is not a number", self->misfit);
    cue_json_free(self->event);
    return code;
}
