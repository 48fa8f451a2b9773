/* Every field here that seems to say nothing is one that Spark's parser insists on. */
#include "history/spark.h"

#include <stdio.h>

typedef cue_spark_writer_t writer_t;
typedef cue_ev_notice_t notice_t;

static uint64_t since_1970_us(const writer_t *self, uint64_t time_us) {
    return self->application->epoch_us + time_us - self->application->origin_us;
}

static json_int_t stamp(const writer_t *self, uint64_t time_us) {
    return CUE_INT(since_1970_us(self, time_us) / 1000);
}

static bool emit(writer_t *self, json_t *event) {
    return cue_json_print(event, self->heap, &self->lines);
}

static json_t *executor_id(const notice_t *notice) {
    char id[16];
    snprintf(id, sizeof id, "%u", notice->executor);
    return cue_json_utf8(id);
}

static json_t *numbers(cue_u64_list_t list) {
    json_t *array = CUE_JSON("[]");
    CUE_EACH(number, &list)
        array = cue_json_push(array, cue_jansson.json_integer(CUE_INT(*number)));
    return array;
}

/* ---- The application ---- */

static json_t *environment(const cue_application_t *application) {
    json_t *properties = CUE_JSON("{}"), *pools = CUE_JSON("[]");
    CUE_EACH(property, &application->properties)
        properties = cue_json_set(properties, property->key, cue_json_utf8(cue_redacted(property)));
    properties = cue_json_set(properties, "spark.scheduler.mode",
                              cue_json_utf8(application->is_fair ? "FAIR" : "FIFO"));
    CUE_EACH(pool, &application->pools)
        pools =
            cue_json_push(pools, CUE_JSON("{so ss si si}", "Name", cue_json_utf8(pool->name),
                                          "Mode", pool->mode == CUE_FAIR ? "FAIR" : "FIFO",
                                          "Weight", pool->weight, "Min Share", pool->min_share));
    return CUE_JSON("{ss s{} so s{} s{} s{} so}", "Event", "SparkListenerEnvironmentUpdate",
                    "JVM Information", "Spark Properties", properties, "Hadoop Properties",
                    "System Properties", "Classpath Entries", "Pools", pools);
}

bool cue_spark_write_start(writer_t *self) {
    const cue_application_t *application = self->application;
    return emit(self, CUE_JSON("{ss ss}", "Event", "SparkListenerLogStart", "Spark Version",
                               "stagecue " CUE_VERSION)) &&
           emit(self, environment(application)) &&
           emit(self,
                CUE_JSON("{ss so so sI so}", "Event", "SparkListenerApplicationStart", "App Name",
                         cue_json_utf8(application->name), "App ID", cue_json_utf8(application->id),
                         "Timestamp", stamp(self, application->origin_us), "User",
                         cue_json_utf8(application->user)));
}

bool cue_spark_write_end(writer_t *self, uint64_t time_us) {
    return emit(self, CUE_JSON("{ss sI}", "Event", "SparkListenerApplicationEnd", "Timestamp",
                               stamp(self, CUE_MAX(time_us, self->now_us))));
}

void cue_spark_writer_free(writer_t *self) {
    cue_json_free(self->job_start);
    cue_json_free(self->stage_infos);
    self->job_start = self->stage_infos = NULL;
    CUE_VECTOR_FREE(&self->lines);
}

/* ---- Jobs and stages ---- */

static json_t *pool_property(const notice_t *notice) {
    if (notice->pool == NULL || notice->pool[0] == '\0') return CUE_JSON("{}");
    return CUE_JSON("{so}", "spark.scheduler.pool", cue_json_utf8(notice->pool));
}

/* A job's other properties are its tasks' business, and may be large or private. */
static json_t *job_properties(const notice_t *notice) {
    json_t *properties =
        cue_json_set(pool_property(notice), "spark.job.description", cue_json_utf8(notice->name));
    CUE_EACH(property, &notice->properties) {
        if (strcmp(property->key, "spark.jobGroup.id") == 0 ||
            strcmp(property->key, "spark.job.tags") == 0)
            properties = cue_json_set(properties, property->key, cue_json_utf8(property->value));
    }
    return properties;
}

static json_t *stage_info(const notice_t *notice) {
    json_t *dataset = CUE_JSON(
        "{sI so s[] s{sb sb sb si} sI si si si}", "RDD ID", CUE_INT(notice->dataset), "Name",
        cue_json_utf8(notice->name), "Parent IDs", "Storage Level", "Use Disk", false, "Use Memory",
        false, "Deserialized", false, "Replication", 1, "Number of Partitions",
        CUE_INT(notice->count), "Number of Cached Partitions", 0, "Memory Size", 0, "Disk Size", 0);
    return CUE_JSON("{sI sI so sI s[o] so ss}", "Stage ID", CUE_INT(notice->stage),
                    "Stage Attempt ID", CUE_INT(notice->stage_attempt), "Stage Name",
                    cue_json_utf8(notice->name), "Number of Tasks", CUE_INT(notice->count),
                    "RDD Info", dataset, "Parent IDs", numbers(notice->parents), "Details", "");
}

static bool emit_job_start(writer_t *self) {
    json_t *event = cue_json_set(self->job_start, "Stage Infos", self->stage_infos);
    self->job_start = self->stage_infos = NULL;
    self->stages_due = 0;
    return emit(self, event);
}

static bool start_job(writer_t *self, const notice_t *notice) {
    self->job_start =
        CUE_JSON("{ss sI sI so so}", "Event", "SparkListenerJobStart", "Job ID",
                 CUE_INT(notice->job), "Submission Time", stamp(self, notice->time_us), "Stage IDs",
                 numbers(notice->parents), "Properties", job_properties(notice));
    self->stage_infos = CUE_JSON("[]");
    self->stages_due = notice->parents.count;
    return self->stages_due > 0 || emit_job_start(self);
}

static bool plan_stage(writer_t *self, const notice_t *notice) {
    if (self->stages_due == 0) return true;
    self->stage_infos = cue_json_push(self->stage_infos, stage_info(notice));
    return --self->stages_due > 0 || emit_job_start(self);
}

static json_t *stage_submitted(const writer_t *self, const notice_t *notice) {
    json_t *times = CUE_JSON("{sI}", "Submission Time", stamp(self, notice->time_us));
    return CUE_JSON("{ss so so}", "Event", "SparkListenerStageSubmitted", "Stage Info",
                    cue_json_merge(stage_info(notice), times), "Properties", pool_property(notice));
}

static json_t *stage_completed(const writer_t *self, const notice_t *notice) {
    json_t *end =
        CUE_JSON("{sI sI}", "Submission Time", stamp(self, notice->time_us - notice->duration_us),
                 "Completion Time", stamp(self, notice->time_us));
    if (notice->code != 0)
        end = cue_json_set(end, "Failure Reason", cue_json_utf8(notice->message));
    return CUE_JSON("{ss so sb}", "Event", "SparkListenerStageCompleted", "Stage Info",
                    cue_json_merge(stage_info(notice), end), "Cancelled",
                    cue_code_from_wire(notice->code) == CUE_ECANCELLED);
}

static json_t *job_end(const writer_t *self, const notice_t *notice) {
    json_t *result = notice->code == 0
                         ? CUE_JSON("{ss}", "Result", "JobSucceeded")
                         : CUE_JSON("{ss s{so s[]}}", "Result", "JobFailed", "Exception", "Message",
                                    cue_json_utf8(notice->message), "Stack Trace");
    return CUE_JSON("{ss sI sI so sb}", "Event", "SparkListenerJobEnd", "Job ID",
                    CUE_INT(notice->job), "Completion Time", stamp(self, notice->time_us),
                    "Job Result", result, "Cancelled",
                    cue_code_from_wire(notice->code) == CUE_ECANCELLED);
}

/* ---- Tasks ---- */

static json_t *task_info(const writer_t *self, const notice_t *notice) {
    bool ended = notice->kind == CUE_TASK_ENDED, stopped = cue_was_stopped(notice->outcome);
    uint64_t launch_us = since_1970_us(self, ended ? notice->since_us : notice->time_us);
    uint64_t finish_us = ended ? since_1970_us(self, notice->time_us) : 0;
    return CUE_JSON(
        "{sI sI sI sI sI so so ss sb si sI sb sb s[III]}", "Task ID", CUE_INT(notice->task),
        "Index", CUE_INT(notice->partition), "Attempt", CUE_INT(notice->attempt), "Partition ID",
        CUE_INT(notice->partition), "Launch Time", CUE_INT(launch_us / 1000), "Executor ID",
        executor_id(notice), "Host", cue_json_utf8(notice->host), "Locality",
        cue_locality_names[notice->locality], "Speculative", notice->speculative,
        "Getting Result Time", 0, "Finish Time", CUE_INT(finish_us / 1000), "Failed",
        notice->outcome != CUE_SUCCEEDED && !stopped, "Killed", stopped, "Micros",
        CUE_INT(launch_us % 1000), CUE_INT(finish_us % 1000), CUE_INT(notice->duration_us));
}

static json_t *end_reason(const notice_t *notice) {
    const char *message = notice->message;
    switch (notice->outcome) {
    case CUE_SUCCEEDED: return CUE_JSON("{ss}", "Reason", "Success");
    case CUE_FETCH_FAILED:
        return CUE_JSON("{ss si si si sI so s{ss ss si}}", "Reason", "FetchFailed", "Shuffle ID",
                        -1, "Map ID", -1, "Map Index", -1, "Reduce ID", CUE_INT(notice->partition),
                        "Message", cue_json_utf8(message), "Block Manager Address", "Executor ID",
                        "unknown", "Host", "unknown", "Port", 1);
    case CUE_RETURNED: message = CUE_TAKEN_BACK; __attribute__((fallthrough));
    case CUE_KILLED:
        return CUE_JSON("{ss so}", "Reason", "TaskKilled", "Kill Reason", cue_json_utf8(message));
    case CUE_DENIED:
        return CUE_JSON("{ss sI sI sI}", "Reason", "TaskCommitDenied", "Job ID",
                        CUE_INT(notice->job), "Partition ID", CUE_INT(notice->partition),
                        "Attempt Number", CUE_INT(notice->attempt));
    case CUE_LOST:
    case CUE_LOST_BLAMED:
        return CUE_JSON("{ss so sb so}", "Reason", "ExecutorLostFailure", "Executor ID",
                        executor_id(notice), "Exit Caused By App",
                        notice->outcome == CUE_LOST_BLAMED, "Loss Reason", cue_json_utf8(message));
    default:
        return CUE_JSON("{ss ss so s[] so}", "Reason", "ExceptionFailure", "Class Name", "",
                        "Description", cue_json_utf8(message), "Stack Trace", "Full Stack Trace",
                        cue_json_utf8(message));
    }
}

static json_t *task_metrics(const notice_t *notice) {
    json_t *metrics =
        CUE_JSON("{si sI si si si si sI}", "Executor Deserialize Time", 0, "Executor Run Time",
                 CUE_INT((notice->duration_us + 500) / 1000), "Result Size", 0, "JVM GC Time", 0,
                 "Result Serialization Time", 0, "Memory Bytes Spilled", 0, "Disk Bytes Spilled",
                 CUE_INT(notice->spilled_bytes));
    if (notice->shuffle_written_bytes > 0)
        metrics =
            cue_json_set(metrics, "Shuffle Write Metrics",
                         CUE_JSON("{sI si}", "Shuffle Bytes Written",
                                  CUE_INT(notice->shuffle_written_bytes), "Shuffle Write Time", 0));
    if (notice->shuffle_read_bytes > 0)
        metrics = cue_json_set(metrics, "Shuffle Read Metrics",
                               CUE_JSON("{si si si si sI}", "Remote Blocks Fetched", 0,
                                        "Local Blocks Fetched", 0, "Fetch Wait Time", 0,
                                        "Remote Bytes Read", 0, "Local Bytes Read",
                                        CUE_INT(notice->shuffle_read_bytes)));
    return metrics;
}

static json_t *task_start(const writer_t *self, const notice_t *notice) {
    return CUE_JSON("{ss sI sI so}", "Event", "SparkListenerTaskStart", "Stage ID",
                    CUE_INT(notice->stage), "Stage Attempt ID", CUE_INT(notice->stage_attempt),
                    "Task Info", task_info(self, notice));
}

static json_t *task_end(const writer_t *self, const notice_t *notice) {
    return CUE_JSON("{ss sI sI ss so so so}", "Event", "SparkListenerTaskEnd", "Stage ID",
                    CUE_INT(notice->stage), "Stage Attempt ID", CUE_INT(notice->stage_attempt),
                    "Task Type", notice->is_map ? "ShuffleMapTask" : "ResultTask",
                    "Task End Reason", end_reason(notice), "Task Info", task_info(self, notice),
                    "Task Metrics", task_metrics(notice));
}

/* ---- Executors ---- */

static json_t *executor_added(const writer_t *self, const notice_t *notice) {
    return CUE_JSON("{ss sI so s{so sI s{}}}", "Event", "SparkListenerExecutorAdded", "Timestamp",
                    stamp(self, notice->time_us), "Executor ID", executor_id(notice),
                    "Executor Info", "Host", cue_json_utf8(notice->host), "Total Cores",
                    CUE_INT(notice->count), "Log Urls");
}

static json_t *executor_removed(const writer_t *self, const notice_t *notice) {
    return CUE_JSON("{ss sI so so}", "Event", "SparkListenerExecutorRemoved", "Timestamp",
                    stamp(self, notice->time_us), "Executor ID", executor_id(notice),
                    "Removed Reason", cue_json_utf8(notice->message));
}

static json_t *exclusion(const writer_t *self, const notice_t *notice) {
    bool is_host = notice->executor == 0;
    return CUE_JSON("{ss++ sI so so}", "Event", CUE_LOG_SCHEDULER "SparkListener",
                    is_host ? "Node" : "Executor",
                    notice->kind == CUE_EXCLUDED ? "Excluded" : "Unexcluded", "time",
                    stamp(self, notice->time_us), is_host ? "hostId" : "executorId",
                    is_host ? cue_json_utf8(notice->host) : executor_id(notice), "reason",
                    cue_json_utf8(notice->message));
}

static json_t *warning(const writer_t *self, const notice_t *notice) {
    return CUE_JSON("{ss sI so sb}", "Event", CUE_LOG_WARNING, "Timestamp",
                    stamp(self, self->now_us), "Message", cue_json_utf8(notice->message),
                    "Injected", notice->kind == CUE_FAULT_INJECTED);
}

bool cue_spark_write(writer_t *self, const notice_t *notice) {
    static json_t *(*const EVENTS[])(const writer_t *,
                                     const notice_t *) = {[CUE_WARNING] = warning,
                                                          [CUE_JOB_ENDED] = job_end,
                                                          [CUE_STAGE_STARTED] = stage_submitted,
                                                          [CUE_STAGE_ENDED] = stage_completed,
                                                          [CUE_TASK_STARTED] = task_start,
                                                          [CUE_TASK_ENDED] = task_end,
                                                          [CUE_EXECUTOR_JOINED] = executor_added,
                                                          [CUE_EXECUTOR_LOST] = executor_removed,
                                                          [CUE_EXCLUDED] = exclusion,
                                                          [CUE_READMITTED] = exclusion,
                                                          [CUE_FAULT_INJECTED] = warning};
    self->now_us = CUE_MAX(self->now_us, notice->time_us);
    if (notice->kind == CUE_STAGE_PLANNED) return plan_stage(self, notice);
    /* Only a warning can come among a job's stages. After anything else, the rest were dropped. */
    if (self->stages_due > 0 && notice->kind != CUE_WARNING && !emit_job_start(self)) return false;
    if (notice->kind == CUE_JOB_STARTED) return start_job(self, notice);
    return emit(self, EVENTS[notice->kind](self, notice));
}
