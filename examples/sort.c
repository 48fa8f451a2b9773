/* Sorts the lines of files bytewise into a folder of part files: sort FILE... FOLDER
 *
 * The files may be larger than memory: try --conf stagecue.shuffle.memory=64m. */
#include <stagecue.h>
#include <stdio.h>

static int sort_files(cue_conf_t *conf, int argc, char **argv) {
    cue_engine_t *engine = cue_engine_start(conf);
    cue_dataset_t *lines = cue_text(engine, (const char *const *)argv + 1, argc - 2, 0);
    int code = cue_save(cue_sort_by_key(lines, CUE_BYTEWISE, 0), argv[argc - 1]);
    cue_engine_stop(&engine);
    return code;
}

int main(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    if (cue_is_worker()) return cue_worker_main(conf);
    cue_conf_listen(conf, CUE_DETAIL_WARNINGS, cue_print_notice, stderr);

    int code = cue_conf_parse_args(conf, &argc, argv);
    if (code == 0 && argc < 3) {
        fputs("usage: sort [--master URL] [--conf KEY=VALUE] FILE... FOLDER\n", stderr);
        code = CUE_EUSAGE;
    } else if (code != 0 || (code = sort_files(conf, argc, argv)) != 0) {
        fprintf(stderr, "sort: %s\n", cue_error());
    }
    cue_conf_destroy(&conf);
    return code == 0 ? 0 : code == CUE_EUSAGE || code == CUE_EINPUT ? 2 : 1;
}
