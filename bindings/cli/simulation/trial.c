#include "trial.h"

#include "engine.h"
#include <inttypes.h>

static const uint64_t SECOND_US = 1000 * 1000;
/* No task, wait or fault of a trial lasts nearly so long. */
static const uint64_t HANG_US = 300 * SECOND_US;
static const uint64_t MANY_FRAMES = UINT32_MAX;

void cue_trial_await(cue_trial_t *trial, cue_job_t *job, uint64_t *frames) {
    while (cue_job_wait(job, 0) == CUE_ETIMEOUT && *frames > 0 && cue_trial_is_clean(trial)) {
        uint64_t before = *frames;
        cue_sim_run(trial->world, frames, HANG_US);
        if (*frames < before) continue;
        char why[300];
        cue_job_why(job, why, sizeof why);
        CUE_OBJECT(trial, "job %" PRId64 " hangs. It says: %s", cue_job_id(job), why);
    }
}

static void pass_time(cue_trial_t *trial, uint64_t duration_us) {
    uint64_t until_us = cue_sim_now_us(trial->world) + duration_us, frames = MANY_FRAMES;
    while (cue_sim_now_us(trial->world) < until_us)
        cue_sim_run(trial->world, &frames, until_us - cue_sim_now_us(trial->world));
}

/* Waits until nothing but heartbeats has been sent for longer than a fault or an exclusion lasts.
 */
static void let_settle(cue_trial_t *trial) {
    const cue_settings_t *settings = trial->settings;
    uint64_t quiet_us = 2 * settings->network_timeout_us + SECOND_US, frames = 1000 * 1000, before;
    cue_sim_heal(trial->world);
    do {
        before = frames;
        cue_sim_run(trial->world, &frames, quiet_us);
    } while (frames < before && frames > 0);
    if (frames == 0) CUE_OBJECT(trial, "the actors never fall silent");
}

static void finish_job(cue_trial_t *trial, cue_job_t *job) {
    cue_trial_await(trial, job, &(uint64_t){MANY_FRAMES});
    if (cue_trial_is_clean(trial) && cue_job_wait(job, 0) != 0)
        CUE_OBJECT(trial, "a job failed in a world without faults: %s", cue_error());
    cue_job_destroy(&job);
}

static cue_job_t *start_idle_job(cue_trial_t *trial, int tasks) {
    cue_dataset_t *dataset = cue_graph_idle(trial->engine, tasks);
    cue_job_t *job = cue_job_new(dataset);
    cue_job_start(job);
    cue_dataset_release(&dataset);
    return job;
}

/* A slot that was never given back, or an exclusion never lifted, would only make jobs slower. So
 * a last job, with a task for each slot, must fill them all. */
static void check_every_slot_works(cue_trial_t *trial) {
    const cue_settings_t *settings = trial->settings;
    int executors = (int)cue_referee_executors(trial->referee);
    if (executors < settings->master.executors && settings->max_executor_retries >= 100)
        CUE_OBJECT(trial, "only %d executors are left, and the rest are not replaced", executors);
    if (executors == 0 || settings->faults_seeded) return;
    cue_sim_set_climate(trial->world, (cue_climate_t){.task_us = SECOND_US / 10});
    cue_job_t *job =
        start_idle_job(trial, executors * (settings->master.cores / settings->task_cpus));
    pass_time(trial, SECOND_US / 25);
    if (cue_referee_idle_executors(trial->referee) > 0)
        CUE_OBJECT(trial, "a slot stays idle while a task could use it");
    finish_job(trial, job);
}

static int refuse_leftover(void *context, const char *path) {
    CUE_OBJECT((cue_trial_t *)context, "%s is left over", path);
    return 0;
}

static void check_nothing_is_left(cue_trial_t *trial) {
    const char *leftover = cue_sim_leftover(trial->world);
    if (leftover != NULL) CUE_OBJECT(trial, "with no job or dataset left, %s", leftover);
    cue_io_t *io = trial->engine->io;
    io->ops->glob(io, "/sim/.*", refuse_leftover, trial, NULL);
}

/* Sorting runs a job, which may fail; the graph then ends before that node. */
static void build_graph(cue_trial_t *trial) {
    cue_graph_t *graph = &trial->graph;
    cue_graph_draw(graph, &trial->random, &trial->heap);
    for (size_t i = 0; i < graph->count; i++) {
        cue_node_t *node = &graph->nodes[i];
        cue_graph_build(node, trial->engine, &trial->heap);
        if (node->dataset != NULL)
            cue_trial_draw_advice(trial, node);
        else if (node->kind == CUE_NODE_SORT &&
                 cue_referee_saw_fail(trial->referee, trial->engine->next_job - 1))
            graph->count = i;
        else
            CUE_OBJECT(trial, "%s could not be built: %s", node->counter, cue_error());
    }
}

static void play_graph(cue_trial_t *trial) {
    if (cue_one_in(&trial->random, 2)) { /* The cluster is up before anything happens to it. */
        let_settle(trial);
        cue_sim_set_climate(trial->world, trial->climate);
    }
    build_graph(trial);
    if (cue_trial_is_clean(trial)) cue_trial_run_jobs(trial);
    if (!cue_trial_is_clean(trial)) return;
    for (cue_node_t *node = trial->graph.nodes; node < trial->graph.nodes + trial->graph.count;
         node++) {
        cue_dataset_release(&node->dataset);
        if (node->kind == CUE_NODE_MAP_VALUES)
            cue_broadcast_release(trial->engine, node->broadcast);
    }
    let_settle(trial);
    check_nothing_is_left(trial);
    check_every_slot_works(trial);
}

static void ignore_notice(void *context, const cue_notice_t *notice) {
    (void)context, (void)notice;
}

static void play(void *context) {
    cue_trial_t *trial = context;
    cue_direction_t direction = {.trace = trial->trace};
    trial->random.state = trial->seed;
    trial->conf = cue_conf_new();
    cue_graph_register(trial->conf);
    cue_trial_draw_cluster(trial, &direction);
    bool hears_tasks = trial->tasks == 0 && cue_one_in(&trial->random, 4);
    cue_conf_listen(trial->conf, hears_tasks ? CUE_DETAIL_TASKS : CUE_DETAIL_STAGES, ignore_notice,
                    NULL);
    trial->engine = cue_engine_start(trial->conf);
    if (trial->engine == NULL) return;

    trial->settings = &trial->engine->settings;
    CUE_EACH(setting, &trial->settings->given) {
        if (trial->trace != NULL) fprintf(trial->trace, "%s=%s\n", setting->key, setting->value);
    }
    trial->referee = cue_referee_new(&trial->heap, trial->settings);
    direction.observer = cue_referee_observer(trial->referee);
    trial->world = cue_sim_direct(trial->engine->runtime, &direction);
    cue_sim_set_climate(trial->world, trial->climate);
    cue_graph_run_in(trial->world);
    if (trial->tasks > 0)
        finish_job(trial, start_idle_job(trial, trial->tasks));
    else
        play_graph(trial);
}

void cue_trial_run(cue_trial_t *trial, cue_verdict_t *verdict) {
    verdict->objection.code = CUE_OK;
    if (!cue_guard(&trial->heap, play, trial)) {
        /* The world was left half way through a step, so it cannot even be stopped. */
        cue_error_no_memory(&verdict->objection);
        return;
    }
    if (trial->engine == NULL) {
        cue_error_set(&verdict->objection, cue_error_code(), "%s", cue_error());
    } else {
        verdict->digest = cue_sim_digest(trial->world);
        verdict->duration_us = cue_sim_now_us(trial->world);
        verdict->coverage = *cue_referee_coverage(trial->referee);
        if (!cue_trial_is_clean(trial))
            cue_error_set(&verdict->objection, CUE_EFAILED, "%s",
                          cue_referee_objection(trial->referee));
    }
    cue_engine_stop(&trial->engine);
    cue_conf_destroy(&trial->conf);
    cue_heap_clear(&trial->heap);
}
