#include "config/managed.h"

#include "base/vector.h"
#include "config/master.h"
#include "config/words.h"

#define HOSTS_FILE_KEY "stagecue.ssh.hostsFile"

enum { FILE_BYTES = 1 << 20, USUAL_INSTANCES = 2, MOST_GPUS = 1024 };

/* Makes the master URL that the file stands for. */
static int hosts_to_url(cue_span_t rest, const char *path, cue_heap_t *heap, cue_buffer_t *url,
                        cue_error_t *error) {
    for (size_t number = 1; rest.at < rest.end; number++) {
        cue_span_t line = cue_span_take_line(&rest);
        cue_span_t entry = cue_span_trim(cue_span_take_until(&line, "#")), unread = entry;
        if (entry.at == entry.end) continue;
        if (!cue_login_take(&unread, heap, &(cue_login_t){0}) || unread.at < unread.end)
            return cue_error_set(error, CUE_EINPUT,
                                 "%s:%zu: a line must be one [USER@]HOST[:PORT], not '%.*s'", path,
                                 number, (int)CUE_MIN(cue_span_size(entry), 200), entry.at);
        const char *before = url->count == 0 ? "ssh://" : ",";
        cue_append(heap, url, cue_bytes(before, strlen(before)));
        cue_append(heap, url, cue_bytes(entry.at, cue_span_size(entry)));
    }
    if (url->count == 0) return cue_error_set(error, CUE_EINPUT, "%s names no host", path);
    CUE_PUSH(heap, url, '\0');
    return 0;
}

/* That URL takes the place of the one that was given, and so reaches a backend elsewhere. */
static int take_hosts_file(cue_settings_t *settings, const cue_surroundings_t *world,
                           cue_heap_t *heap, cue_error_t *error) {
    const char *path = settings->hosts_file;
    if (world->read_file == NULL) return 0;
    if ((path != NULL) == (settings->master.logins.count > 0))
        return cue_error_set(error, CUE_EUSAGE,
                             "name the hosts either in the master URL, as in ssh://one,two, or "
                             "in " HOSTS_FILE_KEY " with the master ssh://");
    if (path == NULL) return 0;
    cue_bytes_t contents;
    cue_span_t text;
    cue_buffer_t url = {0};
    int number = world->read_file(world->context, path, FILE_BYTES, heap, &contents);
    if (number != 0) return cue_file_unread("hosts file", path, FILE_BYTES, number, error);
    if (cue_span_of_file(contents, path, &text, error) != 0 ||
        hosts_to_url(text, path, heap, &url, error) != 0)
        return error->code;
    settings->master_url = (const char *)url.items;
    CUE_EACH(property, &settings->given) {
        if (strcmp(property->key, "spark.master") == 0)
            ((cue_property_t *)property)->value = settings->master_url;
    }
    return cue_master_parse(settings->master_url, 0, heap, &settings->master, NULL, error);
}

static int check_most(const char *key, uint64_t value, int most, cue_error_t *error) {
    if (value <= (uint64_t)most) return 0;
    return cue_error_set(error, CUE_EUSAGE, "%s must be at most %d", key, most);
}

static int take_sizes(cue_settings_t *settings, cue_error_t *error) {
    cue_master_t *master = &settings->master;
    bool is_ssh = master->kind == CUE_MASTER_SSH;
    uint64_t memory_mib = settings->executor_memory_bytes >> 20;
    master->executors = settings->executor_instances > 0 ? settings->executor_instances
                        : is_ssh                         ? (int)master->logins.count
                                                         : USUAL_INSTANCES;
    master->cores = is_ssh ? settings->executor_cores : CUE_MAX(settings->executor_cores, 1);
    master->memory_mib = (int)CUE_MIN(memory_mib, INT32_MAX);
    master->port = settings->driver_port;
    if (check_most("spark.executor.instances", master->executors, CUE_MASTER_MAX_EXECUTORS,
                   error) ||
        check_most("spark.executor.cores", master->cores, CUE_MASTER_MAX_CORES, error) ||
        check_most("spark.executor.resource.gpu.amount", settings->executor_gpus, MOST_GPUS,
                   error) ||
        check_most("spark.driver.port", master->port, UINT16_MAX, error))
        return error->code;
    return 0;
}

static int take_flags(const char *key, const char *text, cue_heap_t *heap, cue_text_list_t *words,
                      cue_error_t *error) {
    if (cue_words_split(text, heap, words)) return 0;
    return cue_error_set(error, CUE_EUSAGE, "%s has a quote that is not closed: %.200s", key, text);
}

static bool names_a_cluster(const char *flag) {
    cue_span_t rest = cue_span_of(flag);
    if (cue_span_take(&rest, "-M")) return true;
    return cue_span_take(&rest, "--cluster") && !cue_span_take(&rest, "-");
}

static int check_slurm(const cue_settings_t *settings, cue_heap_t *heap, cue_error_t *error) {
    cue_text_list_t flags;
    if (take_flags("stagecue.slurm.flags", settings->slurm_flags, heap, &flags, error) != 0)
        return error->code;
    CUE_EACH(flag, &flags) {
        if (names_a_cluster(*flag))
            return cue_error_set(error, CUE_EUSAGE,
                                 "stagecue.slurm.flags has %.200s, which squeue and scancel would "
                                 "not get; set SLURM_CLUSTERS in the environment instead",
                                 *flag);
    }
    if (settings->slurm_time_us == 0 || settings->slurm_drain_us < settings->slurm_time_us)
        return 0;
    return cue_error_set(error, CUE_EUSAGE,
                         "stagecue.slurm.drainTime must be below stagecue.slurm.time");
}

static int check_kubernetes(cue_settings_t *settings, const cue_surroundings_t *world,
                            cue_heap_t *heap, cue_error_t *error) {
    const char *path = settings->pod_template;
    if (settings->pod_image == NULL) settings->pod_image = settings->container_image;
    if (settings->pod_image == NULL && path == NULL)
        return cue_error_set(error, CUE_EUSAGE,
                             "a k8s master needs spark.kubernetes.container.image");
    if (path == NULL || world->read_file == NULL) return 0;
    int number = world->read_file(world->context, path, FILE_BYTES, heap, &(cue_bytes_t){0});
    return number == 0 ? 0 : cue_file_unread("pod template", path, FILE_BYTES, number, error);
}

int cue_managed_resolve(cue_settings_t *settings, const cue_surroundings_t *world, cue_heap_t *heap,
                        cue_error_t *error) {
    cue_master_kind_t kind = settings->master.kind;
    if (kind == CUE_MASTER_SSH && (take_hosts_file(settings, world, heap, error) != 0 ||
                                   take_flags("stagecue.ssh.flags", settings->ssh_flags, heap,
                                              &(cue_text_list_t){0}, error) != 0))
        return error->code;
    if (kind == CUE_MASTER_SLURM && check_slurm(settings, heap, error) != 0) return error->code;
    if (kind == CUE_MASTER_KUBERNETES && check_kubernetes(settings, world, heap, error) != 0)
        return error->code;
    if ((kind == CUE_MASTER_KUBERNETES || kind == CUE_MASTER_YARN) &&
        cue_settings_given(settings, "spark.scheduler.minRegisteredResourcesRatio") == NULL)
        settings->min_registered_ratio = 0.8;
    return take_sizes(settings, error);
}
