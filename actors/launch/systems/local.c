/* local-cluster: child processes, each posing as a host with a folder of its own. */
#include "launch/system.h"
#include "live/files.h"
#include <signal.h>

static const char *folder_of(const cue_application_t *app, const cue_launch_t *launch) {
    return cue_format(app->heap, "%s/executor-%u", app->scratch, launch->number);
}

static int spawn(const cue_application_t *app, const cue_launch_t *launch, cue_child_t *child,
                 cue_error_t *error) {
    const char *folder = folder_of(app, launch);
    cue_property_t own[4] = {
        {"spark.local.dir", folder},
        {"stagecue.executor.host", cue_format(app->heap, "host%u", launch->seat + 1)}};
    size_t count = 2;
    cue_property_list_t budgets = cue_memory_budgets(app);
    CUE_EACH(budget, &budgets) own[count++] = *budget;

    if (cue_files_make_folder(NULL, folder, error) != 0) return error->code;
    return cue_child_start(child, app->settings->worker_program,
                           CUE_EVENT(be_executor, launch->number, app->driver_endpoint,
                                     app->secret_key, app->scratch, {own, count}),
                           -1, error);
}

static void conclude(const cue_application_t *app, const cue_launch_t *launch,
                     cue_error_t *reason) {
    (void)reason;
    cue_files_remove_tree(NULL, folder_of(app, launch));
}

const cue_system_t cue_local_system = {
    .spawn = spawn, .finishing_signal = SIGINT, .conclude = conclude};
