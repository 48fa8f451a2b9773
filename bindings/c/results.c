/* A job's results: taken from dag or fetched from executors, and then read by the caller. */
#include "job.h"

#include "data/records.h"

/* A stored result is read this much at a time. */
enum { BATCH_BYTES = 256 << 10 };

static cue_block_id_t block_of(const cue_job_t *job, const cue_result_t *result) {
    return (cue_block_id_t){CUE_BLOCK_RESULT, job->order.job, result->task};
}

/* NULL if the job does not compute that partition. */
static cue_result_t *result_of(const cue_job_t *job, uint32_t partition) {
    if (!job->order.only_listed) return partition < job->count ? &job->results[partition] : NULL;
    const uint32_t *item = cue_map_get(&job->positions, partition);
    return item != NULL ? &job->results[item - job->order.partitions.items] : NULL;
}

/* The result that the reader comes to next, which may still be awaited; or NULL. */
static cue_result_t *next_result(const cue_job_t *job) {
    const size_t turn = job->reader.turn;
    if (job->as_finished) return turn < job->arrived ? &job->results[job->arrivals[turn]] : NULL;
    return turn < job->count ? &job->results[turn] : NULL;
}

static void arrive(cue_job_t *job, cue_result_t *result, cue_result_state_t state) {
    result->state = state;
    if (job->as_finished) job->arrivals[job->arrived++] = (uint32_t)(result - job->results);
    if (job->order.streamed && result == next_result(job)) job->engine->has_news = true;
}

/* Copies about `enough` bytes of records. Returns 1 if there may be more, else 0 or a code. */
static int copy_records(cue_result_reader_t *decoder, size_t enough, cue_heap_t *heap,
                        cue_buffer_t *copy, cue_error_t *error) {
    int code = 1;
    cue_record_t record;
    while (copy->count < enough && (code = cue_result_next(decoder, &record, error)) == 1)
        if (!cue_try_encode(heap, copy, record.key, record.value))
            return cue_error_no_memory(error);
    return code;
}

/* ---- Taking ---- */

static void keep(cue_job_t *job, cue_result_t *result, cue_bytes_t bytes,
                 cue_result_state_t state) {
    if (bytes.size > 0) {
        result->bytes = cue_try_resize(&job->heap, NULL, bytes.size);
        if (result->bytes == NULL) return cue_job_abort(job, CUE_ENOMEM, "out of memory");
        memcpy(result->bytes, bytes.data, bytes.size);
    }
    result->size = bytes.size;
    arrive(job, result, state);
}

static const char *put_text(char **at, const char *text) {
    const char *copy = *at;
    *at = stpcpy(*at, text) + 1;
    return copy;
}

static void add_errand(cue_job_t *job, const cue_result_t *result, const cue_peer_t *holder) {
    job->has_blocks = true;
    cue_error_t error;
    if (cue_helper_start(job->engine, &error) != 0)
        return cue_job_abort(job, error.code, error.message);
    size_t size = strlen(holder->host) + strlen(holder->endpoint) + strlen(holder->scratch) + 3;
    cue_errand_t *errand = cue_try_alloc(&job->heap, sizeof *errand + size);
    if (errand == NULL) return cue_job_abort(job, CUE_ENOMEM, "out of memory");
    char *at = errand->texts;
    errand->position = (uint32_t)(result - job->results);
    errand->holder.executor = holder->executor;
    errand->holder.host = put_text(&at, holder->host);
    errand->holder.endpoint = put_text(&at, holder->endpoint);
    errand->holder.scratch = put_text(&at, holder->scratch);
    cue_chain_append(&job->errands, &errand->link);
    cue_job_needs_helper(job);
}

void cue_results_take(cue_job_t *job, const cue_ev_job_result_t *event) {
    cue_result_t *result = result_of(job, event->partition);
    if (result == NULL || result->state != CUE_RESULT_AWAITED) return;
    result->task = event->task;
    if (event->holder.count > 0)
        add_errand(job, result, event->holder.items);
    else
        keep(job, result, event->result, CUE_RESULT_SENT);
}

void cue_results_take_failure(cue_job_t *job, const cue_ev_partition_failed_t *event) {
    cue_result_t *result = result_of(job, event->partition);
    if (result != NULL && result->state == CUE_RESULT_AWAITED)
        keep(job, result, cue_bytes(event->message, strlen(event->message) + 1), CUE_RESULT_FAILED);
}

/* ---- Fetching ---- */

/* A streamed result stays in the driver's store. Any other is copied out, since its size has a
 * limit, and so can still be read when the engine has stopped. */
static int fetch(cue_job_t *job, const cue_peer_t *holder, cue_block_id_t block, cue_buffer_t *copy,
                 cue_error_t *error) {
    cue_io_t *io = job->engine->io;
    int code = cue_take_result(io, holder, block, error);
    if (code == 0 && job->order.streamed) io->ops->block_to_disk(io, block);
    if (code != 0 || job->order.streamed) return code;
    cue_result_reader_t *decoder = cue_result_reader_new();
    code = decoder != NULL ? cue_result_open_block(decoder, io, block, error)
                           : cue_error_no_memory(error);
    if (code == 0) code = copy_records(decoder, SIZE_MAX, &job->helper_heap, copy, error);
    if (code != 0) CUE_VECTOR_FREE(copy);
    cue_result_reader_destroy(&decoder);
    io->ops->remove_block(io, block);
    return code;
}

static bool gives_what_succeeded(const cue_job_t *job) {
    return job->code == CUE_OK || (job->order.keep_going && job->code == CUE_EFAILED);
}

static void run_errand(cue_job_t *job, const cue_errand_t *errand) {
    cue_engine_t *engine = job->engine;
    cue_result_t *result = &job->results[errand->position];
    const cue_block_id_t block = block_of(job, result);
    cue_buffer_t copy = {0};
    cue_error_t error;
    cue_engine_step_out(engine);
    int code = fetch(job, &errand->holder, block, &copy, &error);
    cue_engine_step_in(engine);

    if (code == 0 && result->state == CUE_RESULT_AWAITED) {
        *result = (cue_result_t){copy.items, copy.count, block.part};
        arrive(job, result, job->order.streamed ? CUE_RESULT_STORED : CUE_RESULT_COPIED);
    }
    /* What its holder has lost can be computed again; what this host cannot keep, not. */
    const bool is_running = job->state == CUE_JOB_RUNNING;
    if (code != 0 && (code != CUE_EINPUT || !is_running))
        cue_job_abort(job, error.code, error.message);
    else if (is_running && !CUE_TELL(engine, result_taken, job->order.job,
                                     cue_job_partition_at(job, errand->position), code == 0))
        cue_job_abort(job, CUE_ENOMEM, "out of memory");
}

void cue_results_fetch(cue_job_t *job) {
    cue_errand_t *errand = CUE_OWNER(job->errands.first, cue_errand_t, link);
    cue_chain_remove(&job->errands, &errand->link);
    if (gives_what_succeeded(job)) run_errand(job, errand);
    cue_free(errand);
}

void cue_results_close(cue_job_t *job) {
    if (!job->has_blocks) return;
    cue_io_t *io = job->engine->io;
    job->has_blocks = false;
    if (job->reader.result != NULL && job->reader.result->state == CUE_RESULT_STORED)
        cue_result_open_bytes(job->reader.decoder, CUE_EMPTY);
    for (size_t i = 0; job->order.streamed && i < job->count; i++)
        if (job->results[i].state == CUE_RESULT_STORED)
            io->ops->remove_block(io, block_of(job, &job->results[i]));
    /* Without the memory to say this, the blocks stay until the engine stops. */
    (void)CUE_TELL(job->engine, blocks_release, CUE_BLOCK_RESULT, job->order.job);
}

/* ---- Reading ---- */

static bool can_read(const void *subject) {
    const cue_job_t *job = subject;
    if (job->state == CUE_JOB_OVER) return true;
    const cue_result_t *next = job->order.streamed ? next_result(job) : NULL;
    return next != NULL && next->state != CUE_RESULT_AWAITED;
}

static void finish_result(cue_job_t *job) {
    cue_result_t *result = job->reader.result;
    if (result == NULL) return;
    cue_result_open_bytes(job->reader.decoder, CUE_EMPTY);
    if (result->state == CUE_RESULT_STORED)
        job->engine->io->ops->remove_block(job->engine->io, block_of(job, result));
    cue_free(result->bytes);
    *result = (cue_result_t){.state = CUE_RESULT_READ, .task = result->task};
    job->reader.result = NULL;
}

/* Reads a batch of the stored result, so that the engine can stop between any two records. Returns
 * 1, 0 if it has no more, or a code. */
static int read_batch(cue_job_t *job, bool is_first) {
    cue_engine_t *engine = job->engine;
    cue_reader_t *reader = &job->reader;
    if (!job->has_blocks) return cue_engine_check(engine);
    const cue_block_id_t block = block_of(job, reader->result);
    cue_error_t *error = cue_last_error();
    cue_buffer_reset(&reader->batch);
    cue_engine_step_out(engine);
    int code = is_first ? cue_result_open_block(reader->decoder, engine->io, block, error) : 0;
    if (code == 0)
        code = copy_records(reader->decoder, BATCH_BYTES, &reader->heap, &reader->batch, error);
    cue_engine_step_in(engine);
    if (code < 0) return code;
    reader->copied = cue_buffer_bytes(&reader->batch);
    return reader->copied.size > 0;
}

/* Returns 1, or a code. */
static int open_result(cue_job_t *job, cue_result_t *result) {
    cue_reader_t *reader = &job->reader;
    reader->result = result;
    const cue_bytes_t bytes = result->size > 0 ? cue_bytes(result->bytes, result->size) : CUE_EMPTY;
    if (result->state == CUE_RESULT_SENT) cue_result_open_bytes(reader->decoder, bytes);
    if (result->state == CUE_RESULT_COPIED) reader->copied = bytes;
    int code = result->state == CUE_RESULT_STORED ? read_batch(job, true) : 1;
    return code < 0 ? code : 1;
}

/* Moves on to more records. Returns 1 if there may be some, else how the job ended. */
static int move_on(cue_job_t *job) {
    cue_reader_t *reader = &job->reader;
    if (reader->result != NULL && reader->result->state == CUE_RESULT_STORED) {
        int code = read_batch(job, false);
        if (code != 0) return code;
    }
    finish_result(job);
    for (;; reader->turn++) {
        if (!cue_job_has_ended(job)) cue_engine_await(job->engine, can_read, job, CUE_FOREVER);
        cue_result_t *result = next_result(job);
        if (result == NULL || !gives_what_succeeded(job)) return cue_job_outcome(job);
        if (result->state == CUE_RESULT_AWAITED || result->state == CUE_RESULT_FAILED) continue;
        reader->turn++;
        return open_result(job, result);
    }
}

static int next_record(cue_reader_t *reader, cue_record_t *record) {
    if (reader->copied.size == 0)
        return reader->is_decoding ? cue_result_next(reader->decoder, record, cue_last_error()) : 0;
    cue_span_t span = cue_span(reader->copied);
    cue_decode(&span, record);
    reader->copied = cue_bytes(span.at, (size_t)(span.end - span.at));
    return 1;
}

/* Records may have been skipped, so no later call may go on as if nothing had happened. */
static int spoil(cue_reader_t *reader, int code) {
    reader->failure = code;
    return code;
}

int cue_job_next(cue_job_t *job, cue_record_t *record) {
    if (cue_job_check_started(job) != 0) return cue_error_code();
    if (record == NULL) return cue_refuse("the record to read into is NULL");
    cue_reader_t *reader = &job->reader;
    if (reader->failure != 0)
        return cue_error_set(cue_last_error(), reader->failure,
                             "the job's results cannot be read past an earlier failure");
    if (reader->decoder == NULL && (reader->decoder = cue_result_reader_new()) == NULL)
        return cue_no_memory();
    int code;
    while ((code = next_record(reader, record)) == 0) {
        cue_engine_lock(job->engine);
        code = move_on(job);
        reader->is_decoding = reader->result != NULL && reader->result->state == CUE_RESULT_SENT;
        cue_engine_unlock(job->engine);
        if (code != 1) return reader->result != NULL ? spoil(reader, code) : code;
    }
    if (code < 0) return spoil(reader, code);
    reader->partition = (int)cue_job_partition_at(job, (size_t)(reader->result - job->results));
    return 1;
}

int cue_job_partition(const cue_job_t *job) { return job != NULL ? job->reader.partition : -1; }

const char *cue_job_partition_error(cue_job_t *job, int partition) {
    if (cue_job_id(job) < 0 || partition < 0) return NULL;
    cue_engine_lock(job->engine);
    const cue_result_t *result = result_of(job, (uint32_t)partition);
    const char *why = result != NULL && result->state == CUE_RESULT_FAILED ? result->bytes : NULL;
    cue_engine_unlock(job->engine);
    return why;
}
