#include "fixture.h"

#include <stdlib.h>

SUITE(conf);

static int parse(char **argv) {
    int argc = 0;
    while (argv[argc] != NULL) argc++;
    return cue_conf_parse_args(conf, &argc, argv);
}

Test(conf, the_program_outranks_flags_which_outrank_files_in_any_order) {
    write_file("a.conf", TEXT("spark.a file\nspark.b file\nspark.c file\nspark.master file"));
    set("spark.a", "program");
    OK(parse((char *[]){"x", "--master", "flag", "--conf", "spark.master=pair", "--conf",
                        "spark.a=flag", "--conf=spark.b=x=y", "--properties-file", "a.conf",
                        NULL}));
    OK(cue_conf_load(conf, "a.conf"));
    cr_assert_str_eq(cue_conf_get(conf, "spark.a"), "program");
    cr_assert_str_eq(cue_conf_get(conf, "spark.b"), "x=y");
    cr_assert_str_eq(cue_conf_get(conf, "spark.c"), "file");
    cr_assert_str_eq(cue_conf_get(conf, "spark.master"), "flag");
    cr_assert_null(cue_conf_get(conf, "spark.d"));
}

Test(conf, other_arguments_stay_in_order) {
    char *argv[] = {"x", "a", "--master", "local", "--mastery", "--", "--conf", NULL};
    int argc = 7;
    OK(cue_conf_parse_args(conf, &argc, argv));
    cr_assert_eq(argc, 5);
    cr_assert_str_eq(argv[2], "--mastery");
    cr_assert_str_eq(argv[4], "--conf");
    cr_assert_null(argv[5]);
}

Test(conf, the_defaults_file_is_read_unless_a_flag_names_another) {
    write_file("spark-defaults.conf", TEXT("\xef\xbb\xbfspark.a defaults\r\n"));
    write_file("empty.conf", CUE_EMPTY);
    setenv("SPARK_CONF_DIR", ".", 1);
    OK(parse((char *[]){"x", "--properties-file=empty.conf", NULL}));
    cr_assert_null(cue_conf_get(conf, "spark.a"));
    OK(parse((char *[]){"x", NULL}));
    cr_assert_str_eq(cue_conf_get(conf, "spark.a"), "defaults");
}

Test(conf, bad_flags_and_files_are_named) {
    FAILS(parse((char *[]){"x", "--master", NULL}), CUE_EUSAGE, "--master must be followed by URL");
    FAILS(parse((char *[]){"x", "--conf", "novalue", NULL}), CUE_EUSAGE, "'novalue'");
    FAILS(parse((char *[]){"x", "--conf", "spark.a = 1", NULL}), CUE_EUSAGE, "no space in the key");
    FAILS(cue_conf_load(conf, "absent.conf"), CUE_EINPUT, "'absent.conf': No such file");
    FAILS(cue_conf_load(conf, "/dev/zero"), CUE_EINPUT, "larger than the limit");
}

Test(conf, a_bad_master_or_value_is_refused_and_the_next_engine_starts) {
    set("spark.master", "lokal[2]");
    REFUSED(cue_engine_start(conf), CUE_EUSAGE, "lokal[2]");
    set("spark.master", "local[2]");
    set("spark.locality.wait", "soon");
    REFUSED(cue_engine_start(conf), CUE_EUSAGE, "spark.locality.wait is 'soon'");
    set("spark.locality.wait", "0");
    start("local[2]");
    assert_next_job_runs();
}

Test(conf, warnings_about_settings_go_to_the_listener) {
    FILE *log = fopen("log", "w");
    OK(cue_conf_listen(conf, CUE_DETAIL_WARNINGS, cue_print_notice, log));
    set("spark.speculaton", "true");
    start("local");
    assert_next_job_runs();
    cue_engine_stop(&engine);
    fclose(log);
    cr_assert_str_eq(read_file("log"),
                     "warning: spark.speculaton has no effect; did you mean spark.speculation?\n");
}

Test(conf, an_engine_outlives_its_configuration) {
    start("local[3]");
    cue_conf_destroy(&conf);
    cr_assert_eq(cue_dataset_partitions(cue_range(engine, 0, 9, 0)), 3);
    cr_assert_eq(sum_of_keys(cue_collect(cue_map(cue_range(engine, 0, 9, 0), "same", CUE_EMPTY))),
                 36);
}

Test(conf, a_chain_of_calls_keeps_its_first_cause) {
    set("spark.master", "nowhere");
    cue_engine_t *none = cue_engine_start(conf);
    cue_dataset_t *dataset = cue_sort_by_key(cue_range(none, 0, 1, 1), CUE_BYTEWISE, 0);
    dataset = cue_cogroup(&dataset, 1, "group", CUE_EMPTY, 0);
    dataset = cue_dataset_cache(cue_reduce_by_key(dataset, CUE_SUM_INT, 0), CUE_CACHE_DISK);
    FAILS(cue_job_next(cue_stream(dataset), &(cue_record_t){0}), CUE_EUSAGE, "nowhere");
    FAILS(cue_save(dataset, "out"), CUE_EUSAGE, "nowhere");
}
