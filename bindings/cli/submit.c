#include "commands.h"

#include "conf.h"
#include "config/location.h"
#include "launch/script.h"
#include "live/surroundings.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Any driver reads Spark's defaults, so the command needs no flags of ours. The folder that they
 * are in hides the user's own, so its pools file is linked. */
static const char SCRIPT[] = "#!/bin/sh\n"
                             "cue_conf=$(mktemp -d) || exit\n"
                             "trap 'rm -rf -- \"$cue_conf\"' EXIT; trap exit HUP INT TERM\n"
                             "printf %%s %s >\"$cue_conf/spark-defaults.conf\"\n"
                             "%s\n"
                             "cd %s 2>/dev/null\n"
                             "SPARK_CONF_DIR=$cue_conf %s\n";

typedef struct {
    cue_application_t app;
    cue_text_list_t command;
    cue_errand_t errand;
} submission_t;

static void add_escaped(cue_heap_t *heap, cue_buffer_t *file, const char *text, char end) {
    for (const unsigned char *byte = (const unsigned char *)text; *byte != '\0'; byte++) {
        if (*byte <= ' ' || strchr("\\=:#!", *byte) != NULL)
            cue_append(heap, file, cue_bytes(cue_format(heap, "\\u%04x", *byte), 6));
        else
            CUE_PUSH(heap, file, *byte);
    }
    CUE_PUSH(heap, file, end);
}

static const char *link_to_pools(const cue_application_t *app) {
    const cue_surroundings_t world = cue_live_surroundings();
    cue_path_t pools;
    if (!cue_spark_conf_file(&pools, &world, "fairscheduler.xml")) return "";
    return cue_format(app->heap, "ln -s %s \"$cue_conf\"",
                      cue_script_quote(app->heap, cue_application_path(app, pools.text)));
}

static void prepare(void *context) {
    submission_t *self = context;
    cue_heap_t *heap = self->app.heap;
    cue_buffer_t file = {0};
    CUE_EACH(property, &self->app.settings->given) {
        add_escaped(heap, &file, property->key, '=');
        add_escaped(heap, &file, property->value, '\n');
    }
    CUE_PUSH(heap, &file, '\0');
    const char *script =
        cue_format(heap, SCRIPT, cue_script_quote(heap, (char *)file.items),
                   link_to_pools(&self->app), cue_script_quote(heap, self->app.folder),
                   cue_script_join(heap, self->command.items, self->command.count));
    self->errand = cue_system_of(&self->app.settings->master)->host_driver(&self->app, script);
    CUE_PUSH(heap, &self->errand.words, NULL);
}

/* Becomes the manager's client, whose messages and exit status are then ours. */
static int submit(submission_t *self, cue_error_t *error) {
    if (cue_system_of(&self->app.settings->master)->host_driver == NULL)
        return cue_error_set(error, CUE_EUSAGE, "submit needs the master yarn or slurm://, not %s",
                             self->app.settings->master_url);
    if (!cue_guard(self->app.heap, prepare, self)) return cue_error_no_memory(error);
    char **words = (char **)self->errand.words.items;
    int input = memfd_create("stdin", MFD_CLOEXEC);
    if (input >= 0 && pwrite(input, self->errand.input, strlen(self->errand.input), 0) >= 0 &&
        dup2(input, STDIN_FILENO) >= 0)
        execvp(words[0], words);
    return cue_error_set(error, CUE_ESYSTEM, "cannot run %s: %s", words[0], strerror(errno));
}

static int parse_and_submit(cue_conf_t *conf, int argc, char **argv, cue_text_list_t command) {
    if (cue_conf_parse_args(conf, &argc, argv) != 0)
        return cue_cli_failed(cue_error_code(), cue_error());
    if (argc > 1) return cue_cli_misused("%s is no option", argv[1]);
    cue_heap_t heap = {0};
    cue_settings_t settings;
    cue_error_t error;
    submission_t submission = {{&settings}, command};
    cue_application_complete(&submission.app, &heap);
    if (cue_conf_resolve(conf, &heap, &settings, &error) == 0) submit(&submission, &error);
    cue_heap_clear(&heap);
    return cue_cli_failed(error.code, error.message);
}

int cue_cli_submit(int argc, char **argv) {
    int dashes = 1;
    while (dashes < argc && strcmp(argv[dashes], "--") != 0) dashes++;
    if (dashes + 1 >= argc) return cue_cli_misused("a command must come after --");
    cue_conf_t *conf = cue_conf_new();
    int status = parse_and_submit(
        conf, dashes, argv,
        (cue_text_list_t){(const char **)argv + dashes + 1, (size_t)(argc - dashes - 1)});
    cue_conf_destroy(&conf);
    return status;
}
