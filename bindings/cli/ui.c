#include "commands.h"

#include "conf.h"
#include "history/log_reader.h"
#include "replay/recording.h"
#include "web/server.h"
#include <signal.h>

static int serve_until_stopped(cue_history_t *history, const cue_settings_t *settings,
                               cue_error_t *error) {
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigprocmask(SIG_BLOCK, &stops, NULL);
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    cue_web_server_t *server = cue_web_start(&(cue_web_source_t){history, &lock}, settings, error);
    if (server == NULL) return error->code;
    printf("%s\n", cue_web_url(server));
    fflush(stdout);
    fputs("stagecue: the page is served until you press Ctrl-C\n", stderr);
    sigwait(&stops, &(int){0});
    cue_web_stop(&server);
    return 0;
}

static int show(const char *log, const cue_conf_t *conf, cue_history_t *history,
                cue_error_t *error) {
    cue_settings_t settings;
    if (cue_conf_resolve(conf, &history->heap, &settings, error) != 0) return error->code;
    history->most_ended_jobs = (size_t)settings.ui_retained_jobs;
    history->most_tasks = (size_t)settings.ui_retained_tasks;
    cue_application_t *application = &history->application;
    if (cue_log_read(log, history, error) != 0 ||
        (application->is_fair &&
         cue_recording_pools(log, history, conf, &application->pools, error) != 0))
        return error->code;
    return serve_until_stopped(history, &settings, error);
}

int cue_cli_ui(int argc, char **argv) {
    cue_conf_t *conf = cue_recording_conf(&argc, argv);
    if (conf == NULL) return cue_cli_failed(cue_error_code(), cue_error());
    /* No engine runs here; this only spares a pools file the warning that FIFO would ignore it. */
    cue_conf_set(conf, "spark.scheduler.mode", "FAIR");
    cue_history_t history = {0};
    cue_error_t error;
    int status = cue_cli_refuse_options(argc, argv);
    if (status == CUE_EXIT_OK && argc - optind != 1)
        status = cue_cli_misused("one event log is needed");
    if (status == CUE_EXIT_OK && show(argv[optind], conf, &history, &error) != 0)
        status = cue_cli_failed(error.code, error.message);
    cue_heap_clear(&history.heap);
    cue_conf_destroy(&conf);
    return status;
}
