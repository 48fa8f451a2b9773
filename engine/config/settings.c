#include "config/settings.h"

#include "base/properties.h"
#include "base/vector.h"
#include "config/hardware.h"
#include "config/location.h"
#include "config/managed.h"
#include "config/master.h"
#include "config/pools.h"
#include "config/references.h"
#include "config/table.h"
#include "config/text.h"
#include <errno.h>

enum { CPUS_WHEN_UNKNOWN = 2, MOST_KEYS_LISTED = 80, FAULT_PLAN_BYTES = 1 << 20 };

typedef struct {
    cue_settings_t *settings;
    cue_heap_t *heap;
    cue_property_list_t given;
    cue_surroundings_t world;
    cue_references_t references;
    cue_error_t *error;
    int code;
} resolver_t;

const char *cue_settings_given(const cue_settings_t *settings, const char *key) {
    return cue_property_value(settings->given, key);
}

/* The value that a setting took, as text. */
static const char *shown(const resolver_t *self, const char *key) {
    const char *given = cue_settings_given(self->settings, key);
    return given != NULL ? given : cue_setting_find(key)->fallback;
}

/* Keeps the last pair for each key, with its references replaced. */
static int take_given(resolver_t *self) {
    cue_map_t *last = &self->references.given;
    CUE_EACH(property, &self->given)
        cue_map_put_named(self->heap, last, property->key, (void *)property);
    CUE_VECTOR(cue_property_t) kept = {0};
    CUE_EACH(property, &self->given) {
        if (cue_map_get_named(last, property->key) != property) continue;
        cue_property_t copy = {.key = cue_copy_text(self->heap, property->key)};
        if (cue_references_expand(&self->references, copy.key, &copy.value, self->error) != 0)
            return self->error->code;
        CUE_PUSH(self->heap, &kept, copy);
    }
    self->settings->given = (cue_property_list_t)CUE_AS_LIST(&kept);
    return 0;
}

static int refuse_unknown_key(const resolver_t *self, const char *key) {
    const cue_setting_t *meant = cue_setting_meant(key);
    if (meant == NULL) return cue_error_set(self->error, CUE_EUSAGE, "%.200s is no setting", key);
    return cue_error_set(self->error, CUE_EUSAGE, "%.200s is no setting; did you mean %s?", key,
                         meant->key);
}

/* A file written for Spark must load, so only a key of our own is refused. */
static int check_keys(resolver_t *self) {
    cue_buffer_t list = {0};
    size_t unknown = 0;
    CUE_EACH(property, &self->settings->given) {
        const char *key = property->key;
        if (cue_setting_find(key) != NULL) continue;
        if (cue_setting_is_ours(key)) return refuse_unknown_key(self, key);
        if (++unknown > MOST_KEYS_LISTED) continue;
        const cue_setting_t *meant = cue_setting_meant(key);
        if (meant != NULL) {
            cue_warn(&self->world, "%s has no effect; did you mean %s?", key, meant->key);
            continue;
        }
        if (list.count > 0) cue_append(self->heap, &list, cue_bytes(", ", 2));
        cue_append(self->heap, &list, cue_bytes(key, strlen(key)));
    }
    if (list.count > 0)
        cue_warn(&self->world, "these settings have no effect in stagecue: %.*s%s", (int)list.count,
                 (const char *)list.items, unknown > MOST_KEYS_LISTED ? " and more" : "");
    CUE_VECTOR_FREE(&list);
    return 0;
}

static int assign_fields(resolver_t *self) {
    for (size_t i = 0; i < cue_setting_count; i++) {
        const cue_setting_t *setting = &cue_setting_table[i];
        const char *value;
        if (cue_references_expand(&self->references, setting->key, &value, self->error) != 0)
            return self->error->code;
        if (value != NULL && !cue_setting_assign(setting, value, self->settings))
            return cue_error_set(self->error, CUE_EUSAGE, "%s is '%.200s', but must be %s",
                                 setting->key, value, cue_setting_allowed(setting, self->heap));
    }
    return 0;
}

/* Spark checks this against spark.task.maxFailures, even where a local master overrides that. */
static int check_exclusion(resolver_t *self) {
    const cue_settings_t *settings = self->settings;
    if (!settings->app_exclusion || settings->task_attempts_per_host < settings->max_failures)
        return 0;
    return cue_error_set(self->error, CUE_EUSAGE,
                         "spark.excludeOnFailure.task.maxTaskAttemptsPerNode is %d, but must be "
                         "below spark.task.maxFailures (%d), or one bad host could fail a job",
                         settings->task_attempts_per_host, settings->max_failures);
}

static int check_heartbeat(resolver_t *self) {
    if (self->settings->heartbeat_interval_us < self->settings->network_timeout_us) return 0;
    return cue_error_set(self->error, CUE_EUSAGE,
                         "spark.executor.heartbeatInterval is '%s', but must be below "
                         "spark.network.timeout ('%s')",
                         shown(self, "spark.executor.heartbeatInterval"),
                         shown(self, "spark.network.timeout"));
}

/* These are made where they are missing, so a slip in one would pass unseen. */
static int check_folders(resolver_t *self) {
    const cue_property_t folders[] = {
        {"spark.local.dir", self->settings->local_dir},
        {"stagecue.slurm.logFolder", self->settings->slurm_log_folder}};
    for (size_t i = 0; i < CUE_LENGTH(folders); i++)
        if (folders[i].value != NULL &&
            cue_check_path(folders[i].value, folders[i].key, self->error) != 0)
            return self->error->code;
    return 0;
}

static int take_master(resolver_t *self) {
    cue_settings_t *settings = self->settings;
    int asked_failures = settings->max_failures;
    int cpus = self->world.cpus > 0 ? self->world.cpus : CPUS_WHEN_UNKNOWN;
    if (cue_master_parse(settings->master_url, cpus, self->heap, &settings->master,
                         &settings->max_failures, self->error) != 0)
        return self->error->code;
    if (settings->max_failures != asked_failures &&
        cue_map_get_named(&self->references.given, "spark.task.maxFailures") != NULL)
        cue_warn(&self->world,
                 "spark.task.maxFailures has no effect under the master %s; "
                 "local[%d,%d] would give a task that many attempts",
                 settings->master_url, settings->master.cores, asked_failures);
    if (!cue_master_is_managed(&settings->master)) return 0;
    return cue_managed_resolve(settings, &self->world, self->heap, self->error);
}

static int check_cores(resolver_t *self) {
    const cue_settings_t *settings = self->settings;
    bool from_master = settings->master.cores > 0;
    int cores = from_master ? settings->master.cores : settings->executor_cores;
    if (cores == 0 || settings->task_cpus <= cores) return 0;
    return cue_error_set(self->error, CUE_EUSAGE,
                         "spark.task.cpus is %d, but must be at most the cores of an executor, "
                         "which %s sets to %d",
                         settings->task_cpus,
                         from_master && !cue_master_is_managed(&settings->master)
                             ? settings->master_url
                             : "spark.executor.cores",
                         cores);
}

static int take_resources(resolver_t *self) {
    cue_settings_t *settings = self->settings;
    if (settings->executor_resources == NULL) return 0;
    return cue_resources_parse(settings->executor_resources, self->heap, &settings->resources,
                               self->error);
}

static int take_topology(resolver_t *self) {
    const char *path = self->settings->topology_file;
    if (path == NULL || self->world.read_file == NULL) return 0;
    cue_bytes_t contents;
    int number = self->world.read_file(self->world.context, path, CUE_TOPOLOGY_MAX_BYTES,
                                       self->heap, &contents);
    if (number != 0)
        return cue_file_unread("topology file", path, CUE_TOPOLOGY_MAX_BYTES, number, self->error);
    return cue_topology_parse(contents, path, self->heap, &self->settings->racks, self->error);
}

/* The pools file that is set, or else Spark's own if it exists, or NULL. */
static const char *find_pools_file(const resolver_t *self) {
    const cue_surroundings_t *world = &self->world;
    if (world->read_file == NULL) return NULL;
    if (self->settings->allocation_file != NULL) return self->settings->allocation_file;
    cue_path_t usual;
    if (!cue_spark_conf_file(&usual, world, "fairscheduler.xml")) return NULL;
    const char *path = cue_copy_text(self->heap, usual.text);
    cue_bytes_t contents;
    int number = world->read_file(world->context, path, 0, self->heap, &contents);
    return number == ENOENT || number == ENOTDIR ? NULL : path;
}

static int take_pools(resolver_t *self) {
    static const cue_pool_spec_t WITHOUT_A_FILE = {"default", CUE_FAIR, 1, 0};
    cue_settings_t *settings = self->settings;
    if (settings->scheduler_mode != CUE_FAIR) {
        if (settings->allocation_file != NULL)
            cue_warn(&self->world, "spark.scheduler.allocation.file has no effect unless "
                                   "spark.scheduler.mode is FAIR");
        return 0;
    }
    cue_pool_spec_list_t pools = {&WITHOUT_A_FILE, 1};
    const char *file = find_pools_file(self);
    if (file != NULL && cue_pools_load(file, &self->world, self->heap, &pools, self->error) != 0)
        return self->error->code;
    settings->pools = cue_pools_in_force(pools, self->heap);
    return 0;
}

/* The file's text takes its place among the given pairs, and so reaches a backend elsewhere. */
static int take_faults(resolver_t *self) {
    cue_settings_t *settings = self->settings;
    const char *path = settings->faults_file;
    settings->faults_seeded = shown(self, "stagecue.faults.seed") != NULL;
    if (path == NULL || self->world.read_file == NULL) return 0;
    if (settings->faults_plan != NULL)
        return cue_error_set(self->error, CUE_EUSAGE,
                             "set stagecue.faults.file or stagecue.faults.plan, but not both");
    cue_bytes_t contents;
    cue_span_t text;
    int number =
        self->world.read_file(self->world.context, path, FAULT_PLAN_BYTES, self->heap, &contents);
    if (number != 0)
        return cue_file_unread("fault plan", path, FAULT_PLAN_BYTES, number, self->error);
    if (cue_span_of_file(contents, path, &text, self->error) != 0) return self->error->code;
    settings->faults_plan = cue_span_copy(self->heap, text);
    CUE_EACH(property, &settings->given) {
        if (strcmp(property->key, "stagecue.faults.file") == 0)
            *(cue_property_t *)property =
                (cue_property_t){"stagecue.faults.plan", settings->faults_plan};
    }
    return 0;
}

static void resolve(void *context) {
    static int (*const STEPS[])(resolver_t *) = {
        take_given,  check_keys,  assign_fields,  check_exclusion, check_heartbeat, check_folders,
        take_master, check_cores, take_resources, take_topology,   take_pools,      take_faults};
    resolver_t *self = context;
    for (size_t i = 0; i < CUE_LENGTH(STEPS) && self->code == 0; i++) self->code = STEPS[i](self);
    cue_map_free(&self->references.given);
}

int cue_settings_resolve(cue_settings_t *settings, cue_heap_t *heap, cue_property_list_t given,
                         const cue_surroundings_t *surroundings, cue_error_t *error) {
    *settings = (cue_settings_t){0};
    resolver_t resolver = {.settings = settings, .heap = heap, .given = given, .error = error};
    if (surroundings != NULL) resolver.world = *surroundings;
    resolver.references = (cue_references_t){.heap = heap, .surroundings = &resolver.world};
    return cue_guard(heap, resolve, &resolver) ? resolver.code : cue_error_no_memory(error);
}
