/* A job's results: taken from dag or fetched from executors. */
#include "job.h"

#include "data/records.h"
#include "live/net/transfer.h"

/* NULL if the job does not compute that partition. */
static cue_result_t *result_of(const cue_job_t *job, uint32_t partition) {
    if (!job->order.only_listed) return partition < job->count ? &job->results[partition] : NULL;
    const uint32_t *item = cue_map_get(&job->positions, partition);
    return item != NULL ? &job->results[item - job->order.partitions.items] : NULL;
}

cue_result_t *cue_results_next(const cue_job_t *job) {
    const size_t turn = job->reader.turn;
    if (job->as_finished) return turn < job->arrived ? &job->results[job->arrivals[turn]] : NULL;
    return turn < job->count ? &job->results[turn] : NULL;
}

static void arrive(cue_job_t *job, cue_result_t *result, cue_result_state_t state) {
    result->state = state;
    if (job->as_finished) job->arrivals[job->arrived++] = (uint32_t)(result - job->results);
    if (job->order.streamed && result == cue_results_next(job)) job->engine->has_news = true;
}

int cue_results_copy(cue_io_t *io, cue_block_id_t block, cue_result_reader_t **decoder,
                     size_t enough, cue_heap_t *heap, cue_buffer_t *copy, cue_error_t *error) {
    int code = 0;
    if (*decoder == NULL) {
        if ((*decoder = cue_result_reader_new()) == NULL) return cue_error_no_memory(error);
        if ((code = cue_result_open_block(*decoder, io, block, error)) != 0) return code;
    }
    cue_record_t record;
    while (copy->count < enough && (code = cue_result_next(*decoder, &record, error)) == 1)
        if (!cue_try_encode(heap, copy, record.key, record.value))
            return cue_error_no_memory(error);
    return CUE_MIN(code, 0);
}

/* ---- Taking ---- */

static void keep(cue_job_t *job, cue_result_t *result, cue_bytes_t bytes,
                 cue_result_state_t state) {
    if (bytes.size > 0) {
        /* Only a stream gives its results back one by one. */
        result->bytes = job->order.streamed ? cue_try_resize(&job->heap, NULL, bytes.size)
                                            : cue_arena_try_alloc(&job->collected, bytes.size);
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
        keep(job, result, event->result, CUE_RESULT_AT_HAND);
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
    if (code != 0 || job->order.streamed) return code;
    cue_result_reader_t *decoder = NULL;
    code = cue_results_copy(io, block, &decoder, SIZE_MAX, &job->helper_heap, copy, error);
    if (code != 0) CUE_VECTOR_FREE(copy);
    cue_result_reader_destroy(&decoder);
    io->ops->remove_block(io, block);
    return code;
}

static void run_errand(cue_job_t *job, const cue_errand_t *errand) {
    cue_engine_t *engine = job->engine;
    cue_result_t *result = &job->results[errand->position];
    const cue_block_id_t block = cue_job_block(job, result);
    cue_buffer_t copy = {0};
    cue_error_t error;
    cue_engine_step_out(engine);
    cue_block_fetch_heed(&job->wants_no_results);
    int code = fetch(job, &errand->holder, block, &copy, &error);
    cue_block_fetch_heed(NULL);
    cue_engine_step_in(engine);

    if (code == 0 && result->state == CUE_RESULT_AWAITED) {
        *result = (cue_result_t){copy.items, copy.count, block.part};
        arrive(job, result, job->order.streamed ? CUE_RESULT_STORED : CUE_RESULT_AT_HAND);
    }
    /* What its holder has lost can be computed again; what this host cannot keep, not. */
    const bool is_running = job->state == CUE_JOB_RUNNING;
    if (code != 0 && (code != CUE_EINPUT || !is_running))
        cue_job_abort(job, error.code, error.message);
    else if (is_running && !CUE_TELL(engine, result_taken, job->order.job,
                                     cue_job_partition_at(job, errand->position), code == 0,
                                     code == 0 ? "" : error.message))
        cue_job_abort(job, CUE_ENOMEM, "out of memory");
}

void cue_results_fetch(cue_job_t *job) {
    cue_errand_t *errand = CUE_OWNER(job->errands.first, cue_errand_t, link);
    cue_chain_remove(&job->errands, &errand->link);
    if (cue_job_gives_results(job)) run_errand(job, errand);
    cue_free(errand);
}

void cue_results_close(cue_job_t *job) {
    if (!job->has_blocks) return;
    cue_io_t *io = job->engine->io;
    job->has_blocks = false;
    cue_result_reader_destroy(&job->reader.decoder);
    for (size_t i = 0; job->order.streamed && i < job->count; i++)
        if (job->results[i].state == CUE_RESULT_STORED)
            io->ops->remove_block(io, cue_job_block(job, &job->results[i]));
    /* Without the memory to say this, the blocks stay until the engine stops. */
    (void)CUE_TELL(job->engine, blocks_release, CUE_BLOCK_RESULT, job->order.job);
}

const char *cue_job_partition_error(cue_job_t *job, int partition) {
    if (cue_job_id(job) < 0 || partition < 0) return NULL;
    cue_engine_lock(job->engine);
    const cue_result_t *result = result_of(job, (uint32_t)partition);
    const char *why = result != NULL && result->state == CUE_RESULT_FAILED ? result->bytes : NULL;
    cue_engine_unlock(job->engine);
    return why;
}
