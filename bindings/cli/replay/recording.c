#include "recording.h"

#include "base/properties.h"
#include "commands.h"
#include "config/location.h"
#include "config/pools.h"
#include "history/spark.h"
#include "live/surroundings.h"
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>

cue_conf_t *cue_recording_conf(int *argc, char **argv) {
    unsetenv("SPARK_CONF_DIR");
    unsetenv("SPARK_HOME");
    cue_conf_t *conf = cue_conf_new();
    if (cue_conf_listen(conf, CUE_DETAIL_WARNINGS, cue_print_notice, stderr) != 0 ||
        cue_conf_parse_args(conf, argc, argv) != 0)
        cue_conf_destroy(&conf);
    return conf;
}

static bool is_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static const char *find_pools_file(const char *log, cue_history_t *history) {
    const char *named = cue_property_value(history->application.properties, CUE_POOLS_KEY);
    cue_path_t path;
    cue_error_t ignored;
    const bool is_local = named != NULL && cue_local_path(&path, named, "", &ignored) == 0;
    const char *name =
        named == NULL ? "fairscheduler.xml" : cue_path_name(is_local ? path.text : named);
    const char *beside =
        cue_format(&history->heap, "%s/%s", dirname(cue_copy_text(&history->heap, log)), name);
    return is_file(beside) ? beside : is_local && is_file(path.text) ? named : NULL;
}

typedef struct {
    const char *log, *file;
    cue_history_t *history;
    cue_pool_spec_list_t *pools;
    cue_error_t *error;
    int code;
} search_t;

static void search(void *context) {
    search_t *self = context;
    cue_heap_t *heap = &self->history->heap;
    *self->pools = self->history->application.pools;
    if (self->file == NULL && self->pools->count > 0) return;
    if (self->file == NULL) self->file = find_pools_file(self->log, self->history);
    cue_surroundings_t world = cue_live_surroundings();
    world.warn = cue_cli_warn;
    if (self->file == NULL)
        cue_warn(&world,
                 "the log does not define its pools, so each is taken to have weight 1; "
                 "name the pools file with --conf %s=FILE",
                 CUE_POOLS_KEY);
    else if ((self->code = cue_pools_load(self->file, &world, heap, self->pools, self->error)) == 0)
        *self->pools = cue_pools_in_force(*self->pools, heap);
}

int cue_recording_pools(const char *log, cue_history_t *history, const cue_conf_t *conf,
                        cue_pool_spec_list_t *pools, cue_error_t *error) {
    search_t state = {log, cue_conf_get(conf, CUE_POOLS_KEY), history, pools, error};
    return cue_guard(&history->heap, search, &state) ? state.code : cue_error_no_memory(error);
}
