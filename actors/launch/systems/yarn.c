/* YARN speaks only Java, so ApplicationMaster.java speaks for us, through files in a private
 * folder. It runs beside the driver, as an unmanaged master; or, under `stagecue submit`, it is
 * there already and the driver is its child. */
#include "launch/script.h"
#include "live/files.h"
#include <inttypes.h>
#include <stdlib.h>

static const char SOURCE[] = {
#include "application_master.inc"
    0};

/* The source is its input. */
static const char RUN_MASTER[] =
    "classpath=$(yarn classpath) && own=$(mktemp -d) || exit\n"
    "trap 'rm -rf -- \"$own\"' EXIT; trap exit HUP INT TERM\n"
    "source=$own/ApplicationMaster.java; cat >\"$source\"\n"
    "\"${JAVA_HOME:+$JAVA_HOME/bin/}java\" -XX:TieredStopAtLevel=1 -cp \"$classpath\" \\\n"
    "  -Dhadoop.root.logger=ERROR,console -Dstagecue.source=\"$source\" \"$source\" \"$@\"";

/* Runs a command with its first argument last, in base64: Java's arguments depend on the locale. */
static const char ADD_ENCODED[] =
    "text=$1; shift; exec \"$@\" \"$(printf %s \"$text\" | base64 -w0)\"";

/* YARN removes a container's folder, however it ends. */
static const cue_script_parts_t PARTS = {.scratch = "$PWD"};

static const char *enclosing_folder(void) { return getenv("STAGECUE_YARN_FOLDER"); }

static const char *folder_of(const cue_application_t *app) {
    return enclosing_folder() != NULL ? enclosing_folder()
                                      : cue_format(app->heap, "%s/yarn", app->scratch);
}

static cue_errand_t master(const cue_application_t *app, const char *mode) {
    cue_errand_t errand = cue_errand_of_script(app->heap, RUN_MASTER);
    errand.input = SOURCE;
    CUE_SAY(app->heap, &errand, mode, app->settings->app_name, app->settings->yarn_queue);
    return errand;
}

static int open_master(const cue_application_t *app, cue_child_t *service, cue_error_t *error) {
    if (enclosing_folder() != NULL) return 0;
    cue_errand_t errand = master(app, "beside");
    CUE_SAY(app->heap, &errand, folder_of(app));
    if (cue_files_make_folder(NULL, folder_of(app), error) != 0) return error->code;
    return cue_errand_start(app->heap, errand, -1, service, error);
}

/* Its arguments are the stem of the launch's files, and its number. */
static cue_errand_t on_launch(const cue_application_t *app, const cue_launch_t *launch,
                              const char *script) {
    cue_errand_t errand = cue_errand_of_script(app->heap, script);
    CUE_SAY(app->heap, &errand,
            cue_format(app->heap, "%s/%s-%u", folder_of(app), app->name, launch->number),
            cue_format(app->heap, "%u", launch->number));
    return errand;
}

static cue_errand_t submit(const cue_application_t *app, const cue_launch_t *launch) {
    const cue_settings_t *settings = app->settings;
    cue_errand_t errand =
        on_launch(app, launch,
                  "umask 077; echo \"$2 WAITING for the ResourceManager\" >\"$1.state\" &&\n"
                  "cat >\"$1.new\" && mv -- \"$1.new\" \"$1.wanted\"");
    errand.input = cue_format(app->heap, "%u %d %d %d\n%s", launch->number, settings->master.cores,
                              settings->master.memory_mib, settings->executor_gpus,
                              cue_launch_script(app, launch, &PARTS));
    return errand;
}

static cue_errand_t withdraw(const cue_application_t *app, const cue_launch_t *launch) {
    return on_launch(app, launch, "rm -f -- \"$1\".*");
}

static cue_errand_t on_all(const cue_application_t *app, const char *script) {
    cue_errand_t errand = cue_errand_of_script(app->heap, script);
    CUE_SAY(app->heap, &errand, folder_of(app), app->name);
    return errand;
}

static cue_errand_t survey(const cue_application_t *app) {
    return on_all(app, "cat -- \"$1/$2\"-*.state");
}

static cue_errand_t sweep(const cue_application_t *app) {
    return on_all(app, enclosing_folder() != NULL ? "rm -f -- \"$1/$2\"-*" : "rm -rf -- \"$1\"");
}

static cue_errand_t host_driver(const cue_application_t *app, const char *script) {
    cue_errand_t errand = master(app, "submit");
    CUE_SAY(app->heap, &errand, cue_format(app->heap, "%d", app->settings->driver_cores),
            cue_format(app->heap, "%" PRIu64, app->settings->driver_memory_bytes >> 20));
    cue_errand_t encoding = cue_errand_of_script(app->heap, ADD_ENCODED);
    encoding.input = errand.input;
    CUE_SAY(app->heap, &encoding, script);
    cue_errand_say(app->heap, &encoding, errand.words.items, errand.words.count);
    return encoding;
}

const cue_system_t cue_yarn_system = {.submit = submit,
                                      .withdraw = withdraw,
                                      .survey = survey,
                                      .endings = "ENDED",
                                      .sweep = sweep,
                                      .noun = "YARN container",
                                      .open = open_master,
                                      .host_driver = host_driver};
