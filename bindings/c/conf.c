#include "conf.h"

#include "config/location.h"
#include "config/properties.h"
#include "errors.h"
#include "live/surroundings.h"
#include <stdlib.h>
#include <unistd.h>

/* A value gives way to one of the same rank or a later one. */
typedef enum { DEFAULTS_FILE, NAMED_FILE, CONF_FLAG, MASTER_FLAG, PROGRAM } rank_t;

typedef struct {
    size_t index; /* among the properties */
    rank_t rank;
    char key[];
} origin_t;

struct cue_conf {
    cue_heap_t heap;
    CUE_VECTOR(cue_property_t) properties;
    cue_map_t origins; /* by key */
    cue_functions_t functions;
    cue_listener_t listener;
};

cue_conf_t *cue_conf_new(void) {
    cue_conf_t *conf = calloc(1, sizeof *conf);
    if (conf == NULL) cue_no_memory();
    return conf;
}

void cue_conf_destroy(cue_conf_t **conf_p) {
    if (conf_p == NULL || *conf_p == NULL) return;
    cue_heap_clear(&(*conf_p)->heap);
    free(*conf_p);
    *conf_p = NULL;
}

/* ---- Properties ---- */

static origin_t *add_key(cue_conf_t *conf, const char *key) {
    if (!CUE_TRY_RESERVE(&conf->heap, &conf->properties, 1) ||
        !cue_map_try_reserve(&conf->heap, &conf->origins))
        return NULL;
    size_t size = strlen(key) + 1;
    origin_t *origin = cue_try_alloc(&conf->heap, sizeof *origin + size);
    if (origin == NULL) return NULL;
    origin->index = conf->properties.count++;
    conf->properties.items[origin->index] = (cue_property_t){memcpy(origin->key, key, size), NULL};
    cue_map_put_named(&conf->heap, &conf->origins, origin->key, origin);
    return origin;
}

static int put(cue_conf_t *conf, rank_t rank, const char *key, const char *value) {
    origin_t *origin = cue_map_get_named(&conf->origins, key);
    if (origin != NULL && origin->rank > rank) return 0;
    size_t size = strlen(value) + 1;
    char *copy = cue_try_alloc(&conf->heap, size);
    if (copy == NULL || (origin == NULL && (origin = add_key(conf, key)) == NULL)) {
        cue_free(copy);
        return cue_no_memory();
    }
    memcpy(copy, value, size);
    cue_free(conf->properties.items[origin->index].value);
    conf->properties.items[origin->index].value = copy;
    origin->rank = rank;
    return 0;
}

int cue_conf_set(cue_conf_t *conf, const char *key, const char *value) {
    if (conf == NULL) return cue_missing("configuration");
    if (key == NULL || key[0] == '\0') return cue_refuse("a setting needs a key");
    if (value == NULL) return cue_refuse("the value for %s is NULL", key);
    return put(conf, PROGRAM, key, value);
}

const char *cue_conf_get(const cue_conf_t *conf, const char *key) {
    if (conf == NULL || key == NULL) return NULL;
    const origin_t *origin = cue_map_get_named(&conf->origins, key);
    return origin != NULL ? conf->properties.items[origin->index].value : NULL;
}

const char *cue_conf_key(const cue_conf_t *conf, size_t index) {
    return conf != NULL && index < conf->properties.count ? conf->properties.items[index].key
                                                          : NULL;
}

cue_property_list_t cue_conf_properties(const cue_conf_t *conf) {
    return (cue_property_list_t)CUE_AS_LIST(&conf->properties);
}

/* ---- Files ---- */

static int read_properties(const char *path, cue_heap_t *heap, cue_property_list_t *properties) {
    cue_bytes_t text;
    int number =
        cue_live_surroundings().read_file(NULL, path, CUE_PROPERTIES_MAX_BYTES, heap, &text);
    if (number == 0) return cue_properties_parse(text, path, heap, properties, cue_last_error());
    return cue_file_unread("properties file", path, CUE_PROPERTIES_MAX_BYTES, number,
                           cue_last_error());
}

static int load(cue_conf_t *conf, rank_t rank, const char *path) {
    cue_heap_t heap = {0};
    cue_property_list_t properties = {0};
    int code = read_properties(path, &heap, &properties);
    for (size_t i = 0; code == 0 && i < properties.count; i++)
        code = put(conf, rank, properties.items[i].key, properties.items[i].value);
    cue_heap_clear(&heap);
    return code;
}

int cue_conf_load(cue_conf_t *conf, const char *path) {
    if (conf == NULL) return cue_missing("configuration");
    if (path == NULL) return cue_refuse("the path of the properties file is NULL");
    return load(conf, NAMED_FILE, path);
}

static int load_defaults(cue_conf_t *conf) {
    const cue_surroundings_t world = cue_live_surroundings();
    cue_path_t path;
    if (!cue_spark_conf_file(&path, &world, "spark-defaults.conf")) return 0;
    return access(path.text, F_OK) == 0 ? load(conf, DEFAULTS_FILE, path.text) : 0;
}

/* ---- Flags ---- */

static int take_master(cue_conf_t *conf, const char *url) {
    return put(conf, MASTER_FLAG, "spark.master", url);
}

static int take_pair(cue_conf_t *conf, const char *pair) {
    const char *equals = strchr(pair, '=');
    if (equals == NULL || equals == pair || pair + strcspn(pair, " \t") < equals)
        return cue_refuse("--conf takes KEY=VALUE with no space in the key, not '%s'", pair);
    char *key = strndup(pair, (size_t)(equals - pair));
    int code = key != NULL ? put(conf, CONF_FLAG, key, equals + 1) : cue_no_memory();
    free(key);
    return code;
}

typedef struct {
    const char *name, *operand;
    int (*take)(cue_conf_t *conf, const char *value);
} flag_t;

/* Not getopt_long, which has global state and cannot leave the program's own options in place. */
static const flag_t *find_flag(const char *argument) {
    static const flag_t FLAGS[] = {{"--master", "URL", take_master},
                                   {"--conf", "KEY=VALUE", take_pair},
                                   {"--properties-file", "FILE", cue_conf_load}};
    size_t size = strcspn(argument, "=");
    for (const flag_t *flag = FLAGS; flag < FLAGS + CUE_LENGTH(FLAGS); flag++)
        if (strlen(flag->name) == size && memcmp(flag->name, argument, size) == 0) return flag;
    return NULL;
}

int cue_conf_parse_args(cue_conf_t *conf, int *argc, char **argv) {
    if (conf == NULL) return cue_missing("configuration");
    if (argc == NULL || argv == NULL) return cue_refuse("the arguments are NULL");
    bool names_file = false, past_flags = false;
    int kept = CUE_MIN(*argc, 1);
    for (int i = 1; i < *argc; i++) {
        past_flags = past_flags || strcmp(argv[i], "--") == 0;
        const flag_t *flag = past_flags ? NULL : find_flag(argv[i]);
        if (flag == NULL) {
            argv[kept++] = argv[i];
            continue;
        }
        const char *equals = strchr(argv[i], '=');
        if (equals == NULL && ++i == *argc)
            return cue_refuse("%s must be followed by %s", flag->name, flag->operand);
        int code = flag->take(conf, equals != NULL ? equals + 1 : argv[i]);
        if (code != 0) return code;
        names_file = names_file || flag->take == cue_conf_load;
    }
    if (kept < *argc) argv[kept] = NULL;
    *argc = kept;
    return names_file ? 0 : load_defaults(conf);
}

/* ---- Functions and the listener ---- */

static int add_function(cue_conf_t *conf, cue_function_t function) {
    if (conf == NULL) return cue_missing("configuration");
    return cue_functions_add(&conf->functions, &conf->heap, &function, cue_last_error());
}

int cue_register_map(cue_conf_t *conf, const char *name, cue_map_fn *function) {
    return add_function(conf, (cue_function_t){name, CUE_FN_MAP, .map = function});
}

int cue_register_partition(cue_conf_t *conf, const char *name, cue_partition_fn *function) {
    return add_function(conf, (cue_function_t){name, CUE_FN_PARTITION, .partition = function});
}

int cue_register_group(cue_conf_t *conf, const char *name, cue_group_fn *function) {
    return add_function(conf, (cue_function_t){name, CUE_FN_GROUP, .group = function});
}

int cue_register_combine(cue_conf_t *conf, const char *name, cue_combine_fn *function) {
    return add_function(conf, (cue_function_t){name, CUE_FN_COMBINE, .combine = function});
}

int cue_register_partitioner(cue_conf_t *conf, const char *name, cue_partitioner_fn *function) {
    return add_function(conf, (cue_function_t){name, CUE_FN_PARTITIONER, .partitioner = function});
}

int cue_register_compare(cue_conf_t *conf, const char *name, cue_compare_fn *function) {
    return add_function(conf, (cue_function_t){name, CUE_FN_COMPARE, .compare = function});
}

const cue_functions_t *cue_conf_functions(const cue_conf_t *conf) { return &conf->functions; }

int cue_conf_listen(cue_conf_t *conf, cue_detail_t detail, cue_listener_fn *listener,
                    void *context) {
    if (conf == NULL) return cue_missing("configuration");
    if ((unsigned)detail > CUE_DETAIL_TASKS) return cue_refuse("%d is no level of detail", detail);
    conf->listener = (cue_listener_t){listener, context, detail};
    return 0;
}

const cue_listener_t *cue_conf_listener(const cue_conf_t *conf) { return &conf->listener; }

/* ---- Settings ---- */

static void warn(void *listener, const char *sentence) {
    cue_listener_tell(listener, &(cue_ev_notice_t){.kind = CUE_WARNING, .message = sentence});
}

int cue_conf_resolve(const cue_conf_t *conf, cue_heap_t *heap, cue_settings_t *settings,
                     cue_error_t *error) {
    cue_listener_t listener = conf->listener;
    cue_surroundings_t surroundings = cue_live_surroundings();
    surroundings.context = &listener;
    surroundings.warn = warn;
    int code =
        cue_settings_resolve(settings, heap, cue_conf_properties(conf), &surroundings, error);
    settings->listening = listener.function != NULL;
    settings->detail = listener.detail;
    return code;
}
