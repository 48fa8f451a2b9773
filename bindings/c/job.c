/* Making, starting, waiting for and destroying jobs. */
#include "job.h"

#include "config/location.h"
#include "dataset.h"
#include "live/clock.h"
#include <stdlib.h>

cue_job_t *cue_job_new(cue_dataset_t *dataset) {
    if (dataset == NULL) return cue_missing("dataset"), NULL;
    cue_job_t *job = malloc(sizeof *job);
    if (job == NULL) return cue_no_memory(), NULL;
    *job = (cue_job_t){.engine = dataset->engine,
                       .dataset = dataset,
                       .order = {.dataset = dataset->recipe.id, .job = UINT64_MAX},
                       .count = dataset->recipe.partitions,
                       .collected.heap = &job->heap,
                       .reader.partition = -1};
    cue_engine_lock(job->engine);
    cue_dataset_use(dataset);
    cue_chain_append(&job->engine->jobs, &job->link);
    cue_engine_unlock(job->engine);
    return job;
}

/* ---- Options ---- */

int64_t cue_job_id(const cue_job_t *job) { return job != NULL ? (int64_t)job->order.job : -1; }

int cue_job_check_started(const cue_job_t *job) {
    if (job == NULL) return cue_missing("job");
    return cue_job_id(job) >= 0 ? 0 : cue_refuse("the job has not been started");
}

static int check_new(const cue_job_t *job) {
    if (job == NULL) return cue_missing("job");
    if (cue_job_id(job) < 0) return 0;
    return cue_refuse("job %lld has already been started", (long long)cue_job_id(job));
}

static const char *keep_text(cue_job_t *job, const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = cue_try_alloc(&job->heap, size);
    return copy != NULL ? memcpy(copy, text, size) : NULL;
}

int cue_job_set(cue_job_t *job, const char *key, const char *value) {
    if (check_new(job) != 0) return cue_error_code();
    if (key == NULL || value == NULL) return cue_refuse("a job's property needs a key and a value");
    const cue_property_t added = {keep_text(job, key), keep_text(job, value)};
    if (added.key == NULL || added.value == NULL ||
        !CUE_TRY_RESERVE(&job->heap, &job->properties, 1))
        return cue_no_memory();
    CUE_EACH(property, &job->properties)
        if (strcmp(property->key, key) == 0) return *property = added, 0;
    job->properties.items[job->properties.count++] = added;
    return 0;
}

/* Fills in the list, and maps each partition to its item there. */
static int list_partitions(cue_job_t *job, const int *partitions, size_t count, uint32_t *list,
                           cue_map_t *positions) {
    for (size_t i = 0; i < count; i++) {
        list[i] = (uint32_t)partitions[i];
        if (list[i] >= job->count)
            return cue_refuse("there is no partition %d among the dataset's %zu", partitions[i],
                              job->count);
        if (cue_map_get(positions, list[i]) != NULL)
            return cue_refuse("partition %d is asked for twice", partitions[i]);
        if (!cue_map_try_reserve(&job->heap, positions)) return cue_no_memory();
        cue_map_put(&job->heap, positions, list[i], &list[i]);
    }
    return 0;
}

int cue_job_only(cue_job_t *job, const int *partitions, size_t count) {
    if (check_new(job) != 0) return cue_error_code();
    if (job->order.only_listed) return cue_refuse("the job's partitions have been chosen already");
    if (partitions == NULL && count > 0) return cue_refuse("the list of partitions is NULL");
    uint32_t *list = cue_try_alloc(&job->heap, count * sizeof *list);
    if (list == NULL) return cue_no_memory();
    cue_map_t positions = {0};
    if (list_partitions(job, partitions, count, list, &positions) != 0) return cue_error_code();
    job->positions = positions;
    job->order.only_listed = true;
    job->order.partitions = (cue_u32_list_t){list, count};
    job->count = count;
    return 0;
}

int cue_job_limit(cue_job_t *job, int64_t records) {
    if (check_new(job) != 0) return cue_error_code();
    if (records < 1) return cue_refuse("a limit must be at least 1, not %lld", (long long)records);
    job->order.limit = (uint64_t)records;
    return 0;
}

int cue_job_keep_going(cue_job_t *job) {
    if (check_new(job) != 0) return cue_error_code();
    job->order.keep_going = true;
    return 0;
}

int cue_job_stream(cue_job_t *job, cue_order_t order) {
    if (check_new(job) != 0) return cue_error_code();
    if ((unsigned)order > CUE_AS_FINISHED) return cue_refuse("%d is no order to stream in", order);
    job->order.streamed = true;
    job->as_finished = order == CUE_AS_FINISHED;
    return 0;
}

int cue_job_save_to(cue_job_t *job, const char *folder) {
    if (check_new(job) != 0) return cue_error_code();
    if (folder == NULL || folder[0] == '\0') return cue_refuse("the output folder needs a name");
    if (cue_check_path(folder, "the output folder", cue_last_error()) != 0) return cue_error_code();
    const char *copy = keep_text(job, folder);
    if (copy == NULL) return cue_no_memory();
    job->order.sink = CUE_SINK_FILES;
    job->order.folder = copy;
    job->order.saves_bytes = false;
    job->suffix = NULL;
    return 0;
}

int cue_job_save_bytes_to(cue_job_t *job, const char *folder, const char *suffix) {
    if (check_new(job) != 0) return cue_error_code();
    if (suffix == NULL || strchr(suffix, '/') != NULL)
        return cue_refuse("the suffix of part files must be a string with no slash");
    if (cue_job_save_to(job, folder) != 0) return cue_error_code();
    job->order.saves_bytes = true;
    job->suffix = keep_text(job, suffix);
    return job->suffix != NULL ? 0 : cue_no_memory();
}

int cue_job_on_end(cue_job_t *job, cue_job_end_fn *callback, void *context) {
    if (check_new(job) != 0) return cue_error_code();
    job->callback = callback;
    job->callback_context = context;
    return 0;
}

/* ---- Starting ---- */

static int make_room(cue_job_t *job) {
    cue_free(job->results);
    job->results = cue_try_alloc(&job->heap, job->count * sizeof *job->results);
    if (job->as_finished) job->arrivals = cue_try_alloc(&job->heap, job->count * sizeof(uint32_t));
    bool has_room = job->results != NULL && (!job->as_finished || job->arrivals != NULL);
    return has_room ? 0 : cue_no_memory();
}

static int submit(cue_job_t *job) {
    cue_engine_t *engine = job->engine;
    const bool saves = job->order.sink == CUE_SINK_FILES;
    if (cue_engine_check(engine) != 0 ||
        ((saves || job->callback != NULL) && cue_helper_start(engine, cue_last_error()) != 0))
        return cue_error_code();
    cue_ev_job_submit_t order = job->order;
    order.job = engine->next_job;
    order.folder = job->output.staging;
    order.properties = (cue_property_list_t)CUE_AS_LIST(&job->properties);
    if (!cue_map_try_reserve(&engine->heap, &engine->running) ||
        !cue_dataset_define(job->dataset) || !cue_engine_send(engine, CUE_EV_JOB_SUBMIT, &order))
        return cue_no_memory();
    job->order.job = engine->next_job++;
    job->state = CUE_JOB_RUNNING;
    engine->last_start_us = cue_clock_us();
    cue_map_put(&engine->heap, &engine->running, order.job, job);
    return 0;
}

static int submit_saving(cue_job_t *job) {
    cue_engine_t *engine = job->engine;
    if (cue_engine_check(engine) != 0) return cue_error_code();
    cue_engine_step_out(engine);
    int code = cue_output_begin(&job->output, engine->io, job->order.folder, &job->helper_heap,
                                cue_last_error());
    cue_engine_step_in(engine);
    if (code == 0 && (code = submit(job)) != 0) cue_output_end(&job->output, engine->io);
    return code;
}

int cue_job_start(cue_job_t *job) {
    if (check_new(job) != 0 || make_room(job) != 0) return cue_error_code();
    cue_engine_t *engine = job->engine; /* Its callback may destroy the job before this returns. */
    cue_engine_lock(engine);
    int code = job->order.sink == CUE_SINK_FILES ? submit_saving(job) : submit(job);
    cue_engine_unlock(engine);
    return code;
}

/* ---- Waiting ---- */

static bool is_over(const void *job) { return ((const cue_job_t *)job)->state == CUE_JOB_OVER; }

static bool is_in_its_callback(const cue_job_t *job) {
    return job->state == CUE_JOB_CALLING_BACK && pthread_equal(job->caller, pthread_self());
}

bool cue_job_has_ended(const cue_job_t *job) { return is_over(job) || is_in_its_callback(job); }

int cue_job_outcome(const cue_job_t *job) {
    return job->code == CUE_OK ? 0 : cue_error_set(cue_last_error(), job->code, "%s", job->message);
}

int cue_job_wait(cue_job_t *job, int64_t timeout_ms) {
    if (cue_job_check_started(job) != 0) return cue_error_code();
    cue_engine_lock(job->engine);
    bool ended = cue_job_has_ended(job) || cue_engine_await(job->engine, is_over, job, timeout_ms);
    cue_engine_unlock(job->engine);
    if (ended) return cue_job_outcome(job);
    return cue_error_set(cue_last_error(), CUE_ETIMEOUT, "job %lld did not end within %lld ms",
                         (long long)cue_job_id(job), (long long)timeout_ms);
}

cue_bytes_t cue_job_attachment(cue_job_t *job) {
    if (job == NULL) return CUE_EMPTY;
    cue_engine_lock(job->engine);
    cue_bytes_t attachment = cue_buffer_bytes(&job->attachment);
    cue_engine_unlock(job->engine);
    return attachment;
}

/* ---- Destroying ---- */

void cue_job_free(cue_job_t *job) {
    cue_engine_t *engine = job->engine;
    if (engine->runtime != NULL) {
        cue_results_close(job);
        if (job->state == CUE_JOB_NEW) cue_dataset_drop(job->dataset);
    }
    cue_chain_remove(&engine->jobs, &job->link);
    cue_heap_clear(&job->reader.heap);
    cue_heap_clear(&job->helper_heap);
    cue_heap_clear(&job->heap);
    free(job);
}

void cue_job_destroy(cue_job_t **job_p) {
    if (job_p == NULL || *job_p == NULL) return;
    cue_job_t *job = *job_p;
    cue_engine_t *engine = job->engine;
    *job_p = NULL;
    cue_engine_lock(engine);
    if (is_in_its_callback(job)) {
        job->is_abandoned = true;
    } else {
        if (job->state == CUE_JOB_RUNNING)
            cue_job_abort(job, CUE_ECANCELLED, "the job was destroyed while it ran");
        if (job->state != CUE_JOB_NEW) cue_engine_await(engine, is_over, job, CUE_FOREVER);
        cue_job_free(job);
    }
    cue_engine_unlock_and_collect(engine);
}

/* ---- Whole jobs in one call ---- */

cue_job_t *cue_collect(cue_dataset_t *dataset) {
    cue_job_t *job = cue_job_new(dataset);
    if (cue_job_start(job) != 0 || cue_job_wait(job, CUE_FOREVER) != 0) cue_job_destroy(&job);
    return job;
}

cue_job_t *cue_stream(cue_dataset_t *dataset) {
    cue_job_t *job = cue_job_new(dataset);
    if (cue_job_stream(job, CUE_IN_ORDER) != 0 || cue_job_start(job) != 0) cue_job_destroy(&job);
    return job;
}

int cue_save(cue_dataset_t *dataset, const char *folder) {
    cue_job_t *job = cue_job_new(dataset);
    int code = cue_job_save_to(job, folder);
    if (code == 0) code = cue_job_start(job);
    if (code == 0) code = cue_job_wait(job, CUE_FOREVER);
    cue_job_destroy(&job);
    return code;
}
