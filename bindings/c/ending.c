/* From a job's verdict to its end. */
#include "job.h"

#include "dataset.h"
#include "live/clock.h"

enum { BRIEF_JOB_US = 1000 };

/* The first cause stands. */
static void blame(cue_job_t *job, cue_code_t code, const char *message) {
    if (code == CUE_OK || job->code != CUE_OK) return;
    size_t size = strlen(message) + 1;
    char *copy = cue_try_alloc(&job->heap, size);
    job->code = copy != NULL ? code : CUE_ENOMEM;
    job->message = copy != NULL ? memcpy(copy, message, size) : "out of memory";
    job->wants_no_results = !cue_job_gives_results(job);
}

void cue_job_needs_helper(cue_job_t *job) {
    if (job->needs_helper) return;
    job->needs_helper = job->engine->has_news = true;
    cue_chain_append(&job->engine->chores, &job->chore_link);
}

static void come_to_end(cue_job_t *job) {
    job->state = CUE_JOB_OVER;
    job->engine->has_news = true;
}

void cue_job_decide(cue_job_t *job, cue_code_t code, const char *message) {
    cue_map_remove(&job->engine->running, job->order.job);
    job->engine->jobs_are_brief = cue_clock_us() - job->engine->last_start_us < BRIEF_JOB_US;
    job->state = CUE_JOB_DECIDED;
    job->engine->has_news = true;
    blame(job, code, message);
    /* Tasks may have written results that nobody was told of. */
    if (code != CUE_OK) job->has_blocks = true;
    cue_dataset_drop(job->dataset);
    job->dataset = NULL;
    if (job->needs_helper || job->order.sink == CUE_SINK_FILES || job->callback != NULL)
        cue_job_needs_helper(job);
    else
        come_to_end(job);
}

void cue_job_abort(cue_job_t *job, cue_code_t code, const char *message) {
    blame(job, code, message);
    if (job->state != CUE_JOB_RUNNING) return;
    if (CUE_TELL(job->engine, cancel, CUE_CANCEL_JOB, job->order.job, .reason = message))
        cue_job_decide(job, code, message);
    else
        cue_engine_fail(job->engine, CUE_ENOMEM, "out of memory: a job could not be cancelled");
}

/* ---- The helper's part ---- */

static int publish(cue_job_t *job, cue_error_t *error) {
    uint64_t *tasks = cue_try_alloc(&job->helper_heap, job->count * sizeof *tasks);
    uint32_t *partitions = cue_try_alloc(&job->helper_heap, job->count * sizeof *partitions);
    if (tasks == NULL || partitions == NULL) return cue_error_no_memory(error);
    for (size_t i = 0; i < job->count; i++) {
        partitions[i] = cue_job_partition_at(job, i);
        tasks[i] = job->results[i].task;
    }
    job->output.suffix = job->suffix;
    return cue_output_publish(&job->output, job->engine->io, partitions, tasks, job->count, error);
}

static void finish_output(cue_job_t *job) {
    cue_error_t error;
    const bool succeeded = job->code == CUE_OK;
    cue_engine_step_out(job->engine);
    int code = succeeded ? publish(job, &error) : 0;
    cue_output_end(&job->output, job->engine->io);
    cue_engine_step_in(job->engine);
    if (code != 0) blame(job, error.code, error.message);
}

static void call_back(cue_job_t *job) {
    job->state = CUE_JOB_CALLING_BACK;
    job->caller = pthread_self();
    cue_engine_step_out(job->engine);
    job->callback(job->callback_context, job);
    cue_engine_step_in(job->engine);
}

bool cue_job_do_chore(cue_engine_t *engine) {
    cue_job_t *job = CUE_OWNER(engine->chores.first, cue_job_t, chore_link);
    if (job == NULL) return false;
    cue_chain_remove(&engine->chores, &job->chore_link);
    if (job->errands.count > 0) {
        /* One at a time, so that a job with many results holds up no other. */
        cue_results_fetch(job);
        job->needs_helper = false;
        if (job->errands.count > 0 || job->state == CUE_JOB_DECIDED) cue_job_needs_helper(job);
        return true;
    }
    if (job->order.sink == CUE_SINK_FILES) finish_output(job);
    if (job->callback != NULL) call_back(job);
    come_to_end(job);
    if (job->is_abandoned) cue_job_free(job);
    return true;
}
