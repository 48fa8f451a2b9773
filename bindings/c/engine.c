#include "engine.h"

#include "job.h"
#include <stdlib.h>

/* How long stopping waits for dag to end the running jobs, so that the listener hears of that. */
enum { SHUTDOWN_WAIT_MS = 5000 };

int cue_engine_check(const cue_engine_t *engine) {
    if (engine->failure.code == CUE_OK) return 0;
    return cue_error_set(cue_last_error(), engine->failure.code, "%s", engine->failure.message);
}

void cue_engine_fail(cue_engine_t *engine, cue_code_t code, const char *message) {
    if (engine->failure.code != CUE_OK) return;
    cue_error_set(&engine->failure, code, "%s", message);
    engine->has_news = true;
    CUE_EACH_LINKED(cue_job_t, job, &engine->jobs, link)
        if (job->state == CUE_JOB_RUNNING) cue_job_decide(job, code, message);
}

/* ---- Sending ---- */

bool cue_engine_flush(cue_engine_t *engine, size_t mark, bool posted) {
    cue_runtime_t *runtime = engine->runtime;
    if (!posted || (runtime != NULL && engine->outgoing.count > 0 &&
                    runtime->send(runtime, cue_buffer_bytes(&engine->outgoing)) != 0)) {
        engine->outgoing.count = mark;
        return false;
    }
    cue_buffer_reset(&engine->outgoing);
    return true;
}

bool cue_engine_send(cue_engine_t *engine, cue_event_type_t type, const void *body) {
    if (engine->runtime == NULL) return true;
    size_t mark = engine->outgoing.count;
    return cue_engine_flush(engine, mark,
                            cue_try_pack_event(&engine->heap, &engine->outgoing, type, body));
}

/* ---- Starting ---- */

static void notify(void *context, const cue_ev_notice_t *notice) {
    cue_engine_t *engine = context;
    cue_fault_tally_note(&engine->faults, notice);
    if (engine->recorder != NULL) cue_recorder_note(engine->recorder, notice);
    cue_listener_tell(&engine->listener, notice);
}

static int copy_functions(cue_engine_t *engine, const cue_functions_t *functions) {
    CUE_EACH_VALUE(const cue_function_t, function, &functions->by_name) {
        int code =
            cue_functions_add(&engine->functions, &engine->fixed, function, cue_last_error());
        if (code != 0) return code;
    }
    return 0;
}

static int open_recorder(cue_engine_t *engine) {
    if (!engine->settings.event_log && !engine->settings.ui) return 0;
    engine->settings.listening = true;
    engine->settings.detail = CUE_DETAIL_TASKS;
    engine->recorder = cue_recorder_open(engine, cue_last_error());
    return engine->recorder != NULL ? 0 : cue_error_code();
}

static void engine_free(cue_engine_t *engine) {
    cue_recorder_close(&engine->recorder);
    cue_heap_clear(&engine->faults.heap);
    cue_heap_clear(&engine->heap);
    cue_heap_clear(&engine->fixed);
    pthread_mutex_destroy(&engine->lock);
    free(engine);
}

cue_engine_t *cue_engine_start(const cue_conf_t *conf) {
    if (conf == NULL) return cue_missing("configuration"), NULL;
    cue_engine_t *engine = calloc(1, sizeof *engine);
    if (engine == NULL) return cue_no_memory(), NULL;
    pthread_mutex_init(&engine->lock, NULL);
    engine->next_dataset = 1;
    engine->decoded.heap = &engine->heap;
    engine->listener = *cue_conf_listener(conf);
    engine->client =
        (cue_client_t){&engine->settings, &engine->functions, engine, cue_engine_deliver, notify};

    cue_runtime_t *runtime = NULL;
    if (cue_conf_resolve(conf, &engine->fixed, &engine->settings, cue_last_error()) == 0 &&
        cue_fault_tally_open(&engine->faults, &engine->settings, cue_last_error()) == 0 &&
        copy_functions(engine, cue_conf_functions(conf)) == 0 && open_recorder(engine) == 0)
        runtime = cue_runtime_start(&engine->client, cue_last_error());
    if (runtime == NULL) return engine_free(engine), NULL;

    cue_engine_lock(engine);
    engine->runtime = runtime;
    engine->io = runtime->io;
    cue_engine_unlock(engine);
    return engine;
}

int cue_engine_parallelism(cue_engine_t *engine) {
    if (engine == NULL) return cue_missing("engine");
    const cue_master_t *master = &engine->settings.master;
    if (engine->settings.default_parallelism > 0) return engine->settings.default_parallelism;
    if (master->kind == CUE_MASTER_LOCAL) return master->cores;
    /* Executors that the URL promises count already, so that the answer does not race with them. */
    if (master->cores > 0) return CUE_MAX(master->executors * master->cores, 2);
    cue_engine_lock(engine);
    int cores = (int)CUE_MIN(engine->cores, INT32_MAX);
    cue_engine_unlock(engine);
    return CUE_MAX(CUE_MAX(cores, master->executors), 2);
}

const char *cue_engine_folder(const cue_engine_t *engine) {
    return engine != NULL ? cue_io_folder(engine->io) : NULL;
}

const char *cue_engine_page_url(const cue_engine_t *engine) {
    return engine != NULL ? cue_recorder_page_url(engine->recorder) : NULL;
}

bool cue_is_worker(void) { return cue_runtime_is_worker(); }

int cue_worker_main(const cue_conf_t *conf) {
    static const cue_functions_t NONE;
    /* Programs return from main with our result. This keeps a leak checker from failing them. */
    static const cue_conf_t *volatile reachable;
    reachable = conf;
    (void)reachable;
    return cue_runtime_work(conf != NULL ? cue_conf_functions(conf) : &NONE);
}

/* ---- Stopping ---- */

static bool no_job_runs(const void *engine) {
    return ((const cue_engine_t *)engine)->running.count == 0;
}

static bool is_quiet(const void *subject) {
    const cue_engine_t *engine = subject;
    return engine->chores.count == 0 && engine->outside == 0;
}

void cue_engine_unlock_and_collect(cue_engine_t *engine) {
    bool is_unused = engine->is_released && engine->jobs.count == 0;
    cue_engine_unlock(engine);
    if (is_unused) engine_free(engine);
}

void cue_engine_stop(cue_engine_t **engine_p) {
    if (engine_p == NULL || *engine_p == NULL) return;
    cue_engine_t *engine = *engine_p;
    cue_engine_lock(engine);
    if (!no_job_runs(engine) && CUE_TELL(engine, cancel, .scope = CUE_CANCEL_SHUTDOWN))
        cue_engine_await(engine, no_job_runs, engine, SHUTDOWN_WAIT_MS);
    cue_engine_fail(engine, CUE_ECANCELLED, "the engine has stopped");
    cue_helper_stop(engine);
    cue_engine_await(engine, is_quiet, engine, CUE_FOREVER);
    CUE_EACH_LINKED(cue_job_t, job, &engine->jobs, link) cue_results_close(job);

    cue_runtime_t *runtime = engine->runtime;
    engine->runtime = NULL;
    cue_engine_unlock(engine);
    runtime->stop(runtime);
    cue_fault_tally_report(&engine->faults, &engine->client);
    cue_recorder_close(&engine->recorder);

    cue_engine_lock(engine);
    cue_heap_clear(&engine->heap);
    engine->is_released = true;
    cue_engine_unlock_and_collect(engine);
    *engine_p = NULL;
}
