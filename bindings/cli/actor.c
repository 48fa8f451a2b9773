#include "commands.h"

#include "conf.h"
#include "live/hosting.h"
#include "live/office.h"

static void say(const char *sentence) { fprintf(stderr, "stagecue: %s\n", sentence); }

static int host(int argc, char **argv, cue_conf_t *conf, cue_heap_t *heap) {
    if (cue_conf_parse_args(conf, &argc, argv) != 0)
        return cue_cli_failed(cue_error_code(), cue_error());
    if (cue_cli_refuse_options(argc, argv) != CUE_EXIT_OK) return CUE_EXIT_USAGE;
    if (argc - optind != 1) return cue_cli_misused("the name of one actor is needed");
    cue_address_t address = cue_office_named(argv[optind]);
    if (address == CUE_CALLER) return cue_cli_misused("'%s' is no actor", argv[optind]);

    cue_settings_t settings;
    cue_error_t error;
    cue_conf_listen(conf, CUE_DETAIL_WARNINGS, cue_print_notice, stderr);
    if (cue_conf_resolve(conf, heap, &settings, &error) != 0 ||
        cue_host_actor(address, &settings, say, &error) != 0)
        return cue_cli_failed(error.code, error.message);
    return CUE_EXIT_OK;
}

int cue_cli_actor(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    cue_heap_t heap = {0};
    int status = host(argc, argv, conf, &heap);
    cue_heap_clear(&heap);
    cue_conf_destroy(&conf);
    return status;
}
