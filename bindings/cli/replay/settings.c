/* The settings of a replay. */
#include "recording.h"
#include "replay.h"

#include "commands.h"
#include "conf.h"
#include "live/surroundings.h"

typedef CUE_VECTOR(cue_property_t) properties_t;

static bool begins(const char *text, const char *prefix) {
    return text != NULL && strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The rest of a log's settings are about its hosts, files and faults. */
static bool bears_on_scheduling(const char *key) {
    static const char *const PREFIXES[] = {
        "spark.scheduler.mode",    "spark.scheduler.revive.", "spark.scheduler.excludeOnFailure.",
        "spark.task.cpus",         "spark.speculation",       "spark.excludeOnFailure.",
        "spark.task.maxFailures",  "stagecue.lookahead",      "stagecue.fair.",
        "stagecue.task.retryDelay"};
    for (size_t i = 0; i < CUE_LENGTH(PREFIXES); i++)
        if (begins(key, PREFIXES[i])) return true;
    return false;
}

/* A log holds only what was set, and its writer's defaults may not be ours. */
static void add_recorded(cue_history_t *history, properties_t *given) {
    const cue_application_t *application = &history->application;
    cue_heap_t *heap = &history->heap;
    if (!begins(application->version, "stagecue"))
        CUE_PUSH(heap, given, (cue_property_t){"stagecue.lookahead", "0"});
    if (begins(application->version, "3.")) {
        CUE_PUSH(heap, given, (cue_property_t){"spark.speculation.quantile", "0.75"});
        CUE_PUSH(heap, given, (cue_property_t){"spark.speculation.multiplier", "1.5"});
    }
    CUE_EACH(property, &application->properties)
        if (bears_on_scheduling(property->key)) CUE_PUSH(heap, given, *property);
}

/* Whoever asks what a setting would have done must hear if a replay cannot tell. */
static void add_asked(cue_heap_t *heap, const cue_conf_t *conf, properties_t *given) {
    cue_property_list_t asked = cue_conf_properties(conf);
    CUE_EACH(property, &asked) {
        const char *key = property->key;
        if (bears_on_scheduling(key) || begins(key, "stagecue.task.") ||
            strcmp(key, "stagecue.seed") == 0)
            CUE_PUSH(heap, given, *property);
        else if (strcmp(key, "spark.master") != 0 && strcmp(key, CUE_POOLS_KEY) != 0)
            cue_cli_warn(NULL, cue_format(heap, "%s has no effect in a replay", key));
    }
}

static void add_own(cue_heap_t *heap, properties_t *given) {
    /* Executors join by themselves, and what was computed again after a loss is in the script. */
    CUE_PUSH(heap, given, (cue_property_t){"spark.master", "tcp://replay:0"});
    CUE_PUSH(heap, given, (cue_property_t){"spark.shuffle.service.enabled", "true"});
    /* No executor falls silent here, and a long log would be mostly heartbeats. */
    CUE_PUSH(heap, given, (cue_property_t){"spark.executor.heartbeatInterval", "5000d"});
    CUE_PUSH(heap, given, (cue_property_t){"spark.network.timeout", "10000d"});
}

static int settle_pools(const char *log, cue_history_t *history, const cue_conf_t *conf,
                        cue_settings_t *settings, cue_error_t *error) {
    static const cue_pool_spec_t DEFAULT_POOL = {"default", CUE_FIFO, 1, 0};
    if (settings->scheduler_mode != CUE_FAIR) {
        if (cue_conf_get(conf, CUE_POOLS_KEY) != NULL)
            cue_cli_warn(NULL, "the pools file has no effect without spark.scheduler.mode=FAIR");
        return 0;
    }
    if (cue_recording_pools(log, history, conf, &settings->pools, error) != 0) return error->code;
    if (settings->pools.count == 0) settings->pools = (cue_pool_spec_list_t){&DEFAULT_POOL, 1};
    return 0;
}

int cue_replay_settle(const char *log, const cue_script_t *script, const cue_conf_t *conf,
                      cue_prediction_t *prediction, cue_error_t *error) {
    cue_heap_t *heap = &script->history->heap;
    cue_settings_t *settings = &prediction->settings;
    properties_t given = {0};
    add_recorded(script->history, &given);
    add_asked(heap, conf, &given);
    size_t chosen = given.count;
    add_own(heap, &given);
    prediction->chosen = (cue_property_list_t){given.items, chosen};

    cue_surroundings_t world = cue_live_surroundings();
    world.warn = cue_cli_warn;
    if (cue_settings_resolve(settings, heap, (cue_property_list_t)CUE_AS_LIST(&given), &world,
                             error) != 0)
        return error->code;
    if (cue_conf_get(conf, "spark.task.maxFailures") == NULL)
        settings->max_failures = CUE_MAX(settings->max_failures, (int)script->most_failures + 1);
    return settle_pools(log, script->history, conf, settings, error);
}
