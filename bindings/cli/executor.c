#include "commands.h"

#include "command/command.h"
#include "conf.h"
#include "config/master.h"
#include "launch/child.h"
#include "live/net/endpoint.h"
#include "live/shared_key.h"
#include "live/worker/worker.h"
#include "plugins.h"
#include <getopt.h>

typedef struct {
    const char *driver;
    bool has_plugin;
    char **program; /* or NULL */
} request_t;

static int take_option(int option, cue_conf_t *conf, request_t *request) {
    cue_error_t error;
    const char *key = option == 'c'   ? "spark.executor.cores"
                      : option == 'h' ? "stagecue.executor.host"
                      : option == 'r' ? "stagecue.executor.rack"
                                      : NULL;
    if (key != NULL && cue_conf_set(conf, key, optarg) != 0)
        return cue_cli_failed(cue_error_code(), cue_error());
    if (option == 'p' && cue_plugin_load(optarg, conf, &error) != 0)
        return cue_cli_failed(error.code, error.message);
    if (option == 'p') request->has_plugin = true;
    if (option == 'd') request->driver = optarg;
    return CUE_EXIT_OK;
}

static int parse(int argc, char **argv, cue_conf_t *conf, request_t *request) {
    static const struct option OPTIONS[] = {
        {"driver", required_argument, NULL, 'd'}, {"cores", required_argument, NULL, 'c'},
        {"host", required_argument, NULL, 'h'},   {"rack", required_argument, NULL, 'r'},
        {"plugin", required_argument, NULL, 'p'}, {0}};
    if (cue_conf_parse_args(conf, &argc, argv) != 0)
        return cue_cli_failed(cue_error_code(), cue_error());
    for (int option; (option = cue_cli_next_option(argc, argv, "+:", OPTIONS)) != -1;) {
        if (option == '?' || option == ':') return cue_cli_bad_option(option, argv, OPTIONS);
        int status = take_option(option, conf, request);
        if (status != CUE_EXIT_OK) return status;
    }
    if (optind < argc && strcmp(argv[optind - 1], "--") != 0)
        return cue_cli_misused("a program must come after --, but '%s' does not", argv[optind]);
    request->program = optind < argc ? argv + optind : NULL;
    if (request->driver == NULL) return cue_cli_misused("--driver is needed");
    if (request->program != NULL && request->has_plugin)
        return cue_cli_misused("a program brings its own functions, and takes no --plugin");
    return CUE_EXIT_OK;
}

static int prepare(const char *driver, cue_conf_t *conf, cue_endpoint_t *endpoint, cue_keys_t *keys,
                   cue_error_t *error) {
    cue_tcp_t tcp;
    if (cue_endpoint_split(driver, &tcp, error) != 0 ||
        cue_endpoint_make(tcp.host, tcp.port, endpoint, error) != 0)
        return error->code;
    if (tcp.port == 0)
        return cue_error_set(error, CUE_EUSAGE, "--driver needs the driver's own port, not 0");
    if (cue_conf_set(conf, "spark.master", endpoint->text) != 0)
        return cue_error_set(error, cue_error_code(), "%s", cue_error());
    cue_heap_t heap = {0};
    cue_settings_t settings;
    int code = cue_conf_resolve(conf, &heap, &settings, error);
    if (code == 0 && settings.executor_cores > CUE_MASTER_MAX_CORES)
        code = cue_error_set(error, CUE_EUSAGE, "an executor can have at most %d cores, not %d",
                             CUE_MASTER_MAX_CORES, settings.executor_cores);
    if (code == 0) code = cue_shared_key_load(&settings, "an executor", keys, error);
    cue_heap_clear(&heap);
    return code;
}

static int execute(const request_t *request, cue_conf_t *conf) {
    cue_endpoint_t endpoint;
    cue_keys_t keys;
    cue_error_t error;
    cue_conf_listen(conf, CUE_DETAIL_WARNINGS, cue_print_notice, stderr);
    if (prepare(request->driver, conf, &endpoint, &keys, &error) != 0)
        return cue_cli_failed(error.code, error.message);
    const cue_event_t *role =
        CUE_EVENT(be_executor, .driver_endpoint = endpoint.text, .secret_key = keys.secret_key,
                  .settings = cue_conf_properties(conf));
    if (request->program == NULL)
        return cue_work_as_executor(&role->be_executor, cue_conf_functions(conf), -1);
    cue_become_worker(request->program, role, &error);
    return cue_cli_failed(error.code, error.message);
}

int cue_cli_executor(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    request_t request = {0};
    cue_error_t error;
    int status = parse(argc, argv, conf, &request);
    if (status == CUE_EXIT_OK && request.program == NULL &&
        cue_commands_register(conf, &error) != 0)
        status = cue_cli_failed(error.code, error.message);
    if (status == CUE_EXIT_OK)
        status = cue_is_worker() ? cue_worker_main(conf) : execute(&request, conf);
    cue_conf_destroy(&conf);
    return status;
}
