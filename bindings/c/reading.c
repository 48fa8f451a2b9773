/* Reading a job's records. The lock is taken once for a result or a batch, not for a record. */
#include "job.h"

#include "data/records.h"

/* A stored result is copied out this much at a time, so that the engine can stop at any moment
 * without taking a record from under its reader. */
enum { BATCH_BYTES = 256 << 10 };

static bool can_read(const void *subject) {
    const cue_job_t *job = subject;
    if (job->state == CUE_JOB_OVER) return true;
    const cue_result_t *next = job->order.streamed ? cue_results_next(job) : NULL;
    return next != NULL && next->state != CUE_RESULT_AWAITED;
}

static int read_batch(cue_job_t *job) {
    cue_engine_t *engine = job->engine;
    cue_reader_t *reader = &job->reader;
    if (!job->has_blocks) return cue_engine_check(engine);
    const cue_block_id_t block = cue_job_block(job, reader->result);
    cue_buffer_reset(&reader->batch);
    cue_engine_step_out(engine);
    int code = cue_results_copy(engine->io, block, &reader->decoder, BATCH_BYTES, &reader->heap,
                                &reader->batch, cue_last_error());
    cue_engine_step_in(engine);
    if (code == 0) reader->unread = cue_buffer_bytes(&reader->batch);
    return code;
}

static void finish_result(cue_job_t *job) {
    cue_result_t *result = job->reader.result;
    if (result->state == CUE_RESULT_STORED) {
        cue_result_reader_destroy(&job->reader.decoder);
        job->engine->io->ops->remove_block(job->engine->io, cue_job_block(job, result));
    }
    if (job->order.streamed) cue_free(result->bytes);
    *result = (cue_result_t){.state = CUE_RESULT_READ, .task = result->task};
    job->reader.result = NULL;
}

/* Waits for the next result that has succeeded. Returns 1, or else how the job or the wait ended.
 */
static int begin_result(cue_job_t *job, int64_t timeout_ms) {
    cue_reader_t *reader = &job->reader;
    for (;;) {
        if (!cue_job_has_ended(job) && !cue_engine_await(job->engine, can_read, job, timeout_ms))
            return cue_error_set(cue_last_error(), CUE_ETIMEOUT, "no record came within %lld ms",
                                 (long long)timeout_ms);
        cue_result_t *result = cue_results_next(job);
        if (result == NULL || !(job->as_finished || cue_job_gives_results(job)))
            return cue_job_outcome(job);
        reader->turn++;
        if (result->state == CUE_RESULT_AWAITED || result->state == CUE_RESULT_FAILED) continue;
        reader->result = result;
        reader->unread = cue_bytes(result->bytes, result->size);
        return 1;
    }
}

/* Returns 1 once there are unread records, or else how the job or the reading ended. */
static int find_records(cue_job_t *job, int64_t timeout_ms) {
    cue_reader_t *reader = &job->reader;
    for (;;) {
        int code = reader->result == NULL ? begin_result(job, timeout_ms) : 1;
        if (code != 1) return code;
        if (reader->result->state == CUE_RESULT_STORED && (reader->failure = read_batch(job)) != 0)
            return reader->failure;
        if (reader->unread.size > 0) break;
        finish_result(job);
    }
    reader->partition = (int)cue_job_partition_at(job, (size_t)(reader->result - job->results));
    return 1;
}

int cue_job_next(cue_job_t *job, cue_record_t *record) {
    return cue_job_next_within(job, record, CUE_FOREVER);
}

int cue_job_next_within(cue_job_t *job, cue_record_t *record, int64_t timeout_ms) {
    if (cue_job_check_started(job) != 0) return cue_error_code();
    if (record == NULL) return cue_refuse("the record to read into is NULL");
    cue_reader_t *reader = &job->reader;
    if (reader->failure != 0)
        return cue_error_set(cue_last_error(), reader->failure,
                             "the job's results cannot be read past an earlier failure");
    if (reader->unread.size == 0) {
        cue_engine_lock(job->engine);
        int code = find_records(job, timeout_ms);
        cue_engine_unlock(job->engine);
        if (code != 1) return code;
    }
    cue_span_t span = cue_span(reader->unread);
    if (!cue_decode(&span, record))
        return cue_error_set(cue_last_error(), CUE_EINPUT, "the result of partition %d is damaged",
                             reader->partition);
    reader->unread = cue_bytes(span.at, (size_t)(span.end - span.at));
    return 1;
}

int cue_job_partition(const cue_job_t *job) { return job != NULL ? job->reader.partition : -1; }
