/* Handing each partition of a job to the caller once.
 *
 * A result:  MISSING -> DONE                 it came with its task's end, or was given up
 *            MISSING -> OFFERED -> DONE      it is a block, which the caller has fetched
 *                       OFFERED -> MISSING   or could not fetch */
#include "dag/dag.h"

bool cue_dag_find_output(const cue_dag_job_t *job, uint32_t partition, uint32_t *output) {
    *output = partition;
    if (!job->order.only_listed) return partition < job->size;
    const uint8_t *result = cue_map_get(&job->listed, partition);
    if (result != NULL) *output = (uint32_t)(result - job->results);
    return result != NULL;
}

static bool find_in_state(const cue_dag_job_t *job, uint32_t partition,
                          cue_dag_result_state_t state, uint32_t *output) {
    return cue_dag_find_output(job, partition, output) && job->results[*output] == state;
}

static void set_state(cue_dag_job_t *job, uint32_t output, cue_dag_result_state_t state) {
    job->missing -= job->results[output] == CUE_RESULT_MISSING;
    job->missing += state == CUE_RESULT_MISSING;
    job->done += state == CUE_RESULT_DONE;
    job->results[output] = (uint8_t)state;
}

static bool end_if_complete(cue_dag_t *self, cue_dag_job_t *job) {
    if (job->done < job->size) return false;
    if (job->given_up == 0) {
        cue_dag_end_job(self, job, CUE_OK, NULL);
        return true;
    }
    char *message =
        cue_format(self->heap, "%" PRIu32 " of %" PRIu32 " partitions failed; first: %s",
                   job->given_up, job->size, job->first_error);
    cue_dag_end_job(self, job, CUE_EFAILED, message);
    cue_free(message);
    return true;
}

uint64_t cue_dag_result_limit(const cue_dag_t *self, const cue_dag_job_t *job) {
    uint64_t limit = self->settings->max_result_bytes;
    bool exempt = job->order.streamed || job->order.sink != CUE_SINK_RESULT;
    return exempt || (int64_t)limit <= 0 ? 0 : limit;
}

/* False if the job's results have outgrown the limit, which ends it. */
static bool count_bytes(cue_dag_t *self, cue_dag_job_t *job, uint64_t bytes) {
    uint64_t limit = cue_dag_result_limit(self, job);
    if (__builtin_add_overflow(job->result_bytes, bytes, &job->result_bytes))
        job->result_bytes = UINT64_MAX;
    if (limit == 0 || job->result_bytes <= limit) return true;
    cue_dag_abort(self, job->stage, CUE_EFAILED,
                  "the results of %" PRIu32 " tasks take %" PRIu64 " bytes, which is more than "
                  "spark.driver.maxResultSize (%" PRIu64 "); stream or save them, or raise it",
                  job->size - job->missing + 1, job->result_bytes, limit);
    return false;
}

static void deliver(cue_dag_t *self, cue_dag_job_t *job, uint32_t output,
                    const cue_ev_task_finished_t *end, const cue_peer_t *holder) {
    CUE_SEND(self->outbox, CUE_CALLER, job_result, job->order.job, end->attempt.partition,
             end->report.task, end->report.result, {holder, holder != NULL});
    set_state(job, output, holder != NULL ? CUE_RESULT_OFFERED : CUE_RESULT_DONE);
    if (holder == NULL) return;
    job->caller_will_release = true;
    if (job->block_bytes == NULL) job->block_bytes = CUE_NEW_ARRAY(self->heap, uint64_t, job->size);
    job->block_bytes[output] = end->report.result_size;
}

void cue_dag_result_succeeded(cue_dag_t *self, cue_dag_set_t *set,
                              const cue_ev_task_finished_t *end) {
    cue_dag_job_t *job = set->stage->job;
    const cue_report_t *report = &end->report;
    uint32_t output;
    if (!find_in_state(job, end->attempt.partition, CUE_RESULT_MISSING, &output)) return;
    bool is_block =
        job->order.sink == CUE_SINK_RESULT && report->result.size == 0 && report->result_size > 0;
    const cue_dag_executor_t *holder =
        is_block ? cue_dag_live_executor(self, end->attempt.executor) : NULL;
    if (!is_block || holder != NULL) {
        if (!count_bytes(self, job, is_block ? report->result_size : report->result.size)) return;
        deliver(self, job, output, end, is_block ? &holder->peer : NULL);
    }
    if (!end_if_complete(self, job))
        cue_dag_output_reported(self, set, output, end->attempt.partition);
}

void cue_dag_result_given_up(cue_dag_t *self, cue_dag_set_t *set,
                             const cue_ev_task_finished_t *end) {
    cue_dag_job_t *job = set->stage->job;
    uint32_t partition = end->attempt.partition, output;
    if (!find_in_state(job, partition, CUE_RESULT_MISSING, &output)) return;
    CUE_SEND(self->outbox, CUE_CALLER, partition_failed, job->order.job, partition, end->given_up);
    if (job->given_up++ == 0) job->first_error = cue_copy_text(self->heap, end->given_up);
    set_state(job, output, CUE_RESULT_DONE);
    if (!end_if_complete(self, job)) cue_dag_output_reported(self, set, output, partition);
}

void cue_dag_result_taken(cue_dag_t *self, const cue_ev_result_taken_t *answer) {
    cue_dag_job_t *job = cue_map_get(&self->jobs, answer->job);
    uint32_t output;
    if (job == NULL || !find_in_state(job, answer->partition, CUE_RESULT_OFFERED, &output)) return;
    set_state(job, output, answer->taken ? CUE_RESULT_DONE : CUE_RESULT_MISSING);
    if (!answer->taken) {
        job->result_bytes -= job->block_bytes[output];
        cue_free(job->last_loss);
        job->last_loss = cue_format(self->heap, CUE_RESULT_LOST ": %s", answer->cause);
    }
    if (!end_if_complete(self, job)) cue_dag_settle(self, job->stage);
}
