/* What a seed makes of the cluster, the settings and the faults. Limits are often far below their
 * defaults, so that small graphs reach them. */
#include "trial.h"

const char cue_trial_pools[] =
    "<allocations>"
    "<pool name='pool0'><weight>4</weight><schedulingMode>FAIR</schedulingMode></pool>"
    "<pool name='pool1'><minShare>3</minShare></pool>"
    "</allocations>";

/* Each is left unset as often as it takes any one of its values. */
static const struct {
    const char *key, *values[3];
} CHOICES[] = {
    {"stagecue.fair.perLaunch", {"true"}},
    {"spark.task.maxFailures", {"3", "8", "20"}},
    {"stagecue.task.retryDelay", {"0", "0", "30ms"}},
    {"stagecue.task.killGrace", {"1s"}},
    {"stagecue.lookahead", {"0", "2ms", "50ms"}},
    {"spark.locality.wait", {"0", "1ms", "100ms"}},
    {"spark.locality.wait.legacyResetOnTaskLaunch", {"false", "true"}},
    {"spark.shuffle.reduceLocality.enabled", {"false"}},
    {"spark.stage.maxConsecutiveAttempts", {"2", "10", "30"}},
    {"spark.shuffle.service.enabled", {"false", "false", "true"}},
    {"spark.files.fetchFailure.unRegisterOutputOnHost", {"true"}},
    {"spark.task.maxDirectResultSize", {"1m", "40"}},
    {"spark.excludeOnFailure.enabled", {"false", "true"}},
    {"spark.excludeOnFailure.application.fetchFailure.enabled", {"true"}},
    {"spark.excludeOnFailure.application.maxFailedTasksPerExecutor", {"1"}},
    {"spark.speculation", {"true"}},
    {"spark.speculation.interval", {"20ms"}},
    {"spark.speculation.quantile", {"0.1", "0.5"}},
    {"spark.speculation.multiplier", {"1", "1.5"}},
    {"spark.speculation.minTaskRuntime", {"0"}},
    {"spark.speculation.task.duration.threshold", {"0", "5ms"}},
    {"spark.speculation.efficiency.enabled", {"false"}},
    {"stagecue.executor.slots", {"processes"}},
    {"spark.deploy.maxExecutorRetries", {"100", "100", "1"}},
    {"stagecue.shuffle.memory", {"1k", "16k"}},
    {"stagecue.storage.memory", {"300", "2k"}},
};

/* Short, since the world must be run through them. */
static const cue_property_t TIMEOUTS[] = {
    {"spark.executor.heartbeatInterval", "1s"},
    {"spark.network.timeout", "5s"},
    {"spark.excludeOnFailure.timeout", "10s"},
    {"spark.scheduler.excludeOnFailure.unschedulableTaskSetTimeout", "15s"}};

static void set_number(cue_trial_t *trial, const char *key, int number) {
    cue_conf_set(trial->conf, key, cue_format(&trial->heap, "%d", number));
}

static void draw_settings(cue_trial_t *trial) {
    cue_random_t *random = &trial->random;
    for (size_t i = 0; i < CUE_LENGTH(CHOICES); i++) {
        int count = 0;
        while (count < 3 && CHOICES[i].values[count] != NULL) count++;
        int choice = cue_draw(random, 0, count);
        if (choice < count) cue_conf_set(trial->conf, CHOICES[i].key, CHOICES[i].values[choice]);
    }
    for (size_t i = 0; i < CUE_LENGTH(TIMEOUTS); i++)
        cue_conf_set(trial->conf, TIMEOUTS[i].key, TIMEOUTS[i].value);
    cue_conf_set(trial->conf, "stagecue.executor.resources", "gpu=0,1");
    if (cue_one_in(random, 2)) {
        cue_conf_set(trial->conf, "spark.scheduler.mode", "FAIR");
        cue_conf_set(trial->conf, "spark.scheduler.allocation.file", trial->pools_file);
    }
    if (cue_one_in(random, 6)) set_number(trial, "stagecue.faults.seed", cue_draw(random, 0, 9999));
}

/* A few kinds of fault at a time reach further than all of them at once, so most are left out. */
static cue_climate_t draw_climate(cue_random_t *random) {
    cue_climate_t climate = {0};
    climate.task_us = (uint64_t)CUE_PICK(random, 5, 50, 500, 20000, 300000, 300000);
    climate.stragglers = (uint32_t)CUE_PICK(random, 0, 4, 10, 40);
    climate.late_frames = (uint32_t)CUE_PICK(random, 0, 5, 30, 300);
    climate.hazards = (uint32_t)cue_random_below(random, 1U << CUE_HAZARD_KINDS);
    if (cue_one_in(random, 2)) climate.hazards &= (uint32_t)cue_random(random);
    climate.strikes = (uint32_t)CUE_PICK(random, 0, 2, 5, 10, 20, 40);
    climate.strike_gap = (uint32_t)CUE_PICK(random, 5, 15, 40, 100);
    climate.ambushed = (cue_event_type_t)CUE_PICK(
        random, CUE_EV_HELLO, CUE_EV_HELLO, CUE_EV_HELLO, CUE_EV_SET_SUBMIT, CUE_EV_SET_RETIRED,
        CUE_EV_STAGE_CANCEL, CUE_EV_TASK_KILL, CUE_EV_TASK_RESUBMITTED, CUE_EV_COMMIT_CLAIM,
        CUE_EV_COMMIT_ANSWER, CUE_EV_JOB_RESULT, CUE_EV_BLOCKS_RELEASE, CUE_EV_EXECUTOR_LOST);
    return climate;
}

/* Blocks are lost again and again under patient limits, with slots to spare and tasks that outlive
 * their attempt. That is where old and new attempts of one stage cross. */
static void draw_churn(cue_trial_t *trial) {
    cue_random_t *random = &trial->random;
    cue_conf_set(trial->conf, "spark.task.maxFailures", "100");
    cue_conf_set(trial->conf, "spark.stage.maxConsecutiveAttempts", "100");
    cue_conf_set(trial->conf, "spark.deploy.maxExecutorRetries", "100");
    cue_conf_set(trial->conf, "spark.locality.wait", "0");
    cue_climate_t *climate = &trial->climate;
    climate->hazards = 1U << CUE_PICK(random, CUE_HAZARD_BROKEN_FETCH, CUE_HAZARD_BROKEN_FETCH,
                                      CUE_HAZARD_LOST_BLOCK);
    climate->hazards |= 1U << CUE_PICK(random, CUE_HAZARD_CRASH, CUE_HAZARD_CRASH,
                                       CUE_HAZARD_DAMAGED_BLOCK, CUE_HAZARD_DELAY);
    climate->task_us = (uint64_t)CUE_PICK(random, 30000, 100000);
    if (cue_one_in(random, 2)) climate->ambushed = CUE_EV_PARTITION_DONE;
    climate->stragglers = 3;
    climate->strikes = 90;
    climate->strike_gap = (uint32_t)CUE_PICK(random, 15, 50);
}

void cue_trial_draw_cluster(cue_trial_t *trial, cue_direction_t *direction) {
    cue_random_t *random = &trial->random;
    bool churns = cue_one_in(random, 4);
    int executors = trial->executors > 0 ? trial->executors : cue_draw(random, churns ? 4 : 1, 6);
    int cores = trial->executors > 0 ? 2 : cue_draw(random, churns ? 3 : 1, 4);
    cue_conf_set(trial->conf, "spark.master",
                 cue_format(&trial->heap, "sim[%d,%d]", executors, cores));
    set_number(trial, "stagecue.seed", cue_draw(random, 0, INT32_MAX - 1));
    direction->executors_per_host = (uint32_t)cue_draw(random, 1, 2);
    direction->hosts_per_rack = (uint32_t)cue_draw(random, 0, 2);
    if (trial->executors > 0) {
        trial->climate = (cue_climate_t){.task_us = 100 * 1000, .stragglers = 10000};
        return;
    }
    if (cores >= 2 && cue_one_in(random, 8)) set_number(trial, "spark.task.cpus", 2);
    draw_settings(trial);
    trial->climate = draw_climate(random);
    if (churns) draw_churn(trial);
    /* With a plan's faults alone, no stage may fail. */
    if (cue_conf_get(trial->conf, "stagecue.faults.seed") != NULL && cue_one_in(random, 2))
        trial->climate.strikes = 0;
}

static void draw_places(cue_trial_t *trial, cue_node_t *node) {
    for (int partition = 0; partition < node->partitions; partition++) {
        int host = cue_draw(&trial->random, 0, 4);
        const char *place = cue_one_in(&trial->random, 3)
                                ? cue_format(&trial->heap, "executor_host%d_%d", host, host)
                                : cue_format(&trial->heap, "host%d", host);
        if (host > 0) cue_dataset_prefer(node->dataset, partition, place);
    }
}

void cue_trial_draw_advice(cue_trial_t *trial, cue_node_t *node) {
    cue_random_t *random = &trial->random;
    cue_dataset_t *dataset = node->dataset;
    int cores = trial->settings->master.cores;
    if (cue_one_in(random, node->is_unsettled ? 2 : 3))
        cue_dataset_cache(dataset,
                          (cue_cache_level_t)cue_draw(random, CUE_CACHE_MEMORY, CUE_CACHE_DISK));
    if (cue_one_in(random, 6)) draw_places(trial, node);
    if (cue_one_in(random, 30)) cue_dataset_retries(dataset, cue_draw(random, 0, 6));
    if (cue_one_in(random, 30)) cue_dataset_retry_delay(dataset, cue_draw(random, 1, 500));
    if (cue_one_in(random, 30)) cue_dataset_time_limit(dataset, 2000);
    if (cue_one_in(random, 30)) cue_dataset_require(dataset, "cpus", cue_draw(random, 1, cores));
    if (cue_one_in(random, 30)) cue_dataset_require(dataset, "gpu", cue_draw(random, 1, 2));
    if (cue_one_in(random, 30)) cue_dataset_side_effects(dataset);
}
