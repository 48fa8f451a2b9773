/* Text input and saved output, sound and otherwise. */
#include "fixture.h"

#include <signal.h>
#include <sys/fsuid.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

SUITE(files);

static cue_dataset_t *lines_of(const char *path, int partitions) {
    return cue_text(engine, &path, 1, partitions);
}

/* Nothing partial is left beside the output, and the engine is none the worse. */
static void assert_clean_failure(const char *files) {
    cr_assert_str_eq(listing("."), files);
    assert_next_job_runs();
}

/* ---- Input ---- */

Test(files, f08_lines_are_the_same_wherever_the_splits_fall) {
    static const char CONTENTS[] = "\xef\xbb\xbfone\r\ntwo\rthree\n\n\xc3\xa9\r\n\r\nlast";
    write_file("in", TEXT(CONTENTS));
    start("local[2]");
    for (int partitions = 1; partitions < (int)sizeof CONTENTS; partitions++)
        cr_assert_str_eq(text_keys(cue_collect(lines_of("in", partitions))),
                         "one|two|three||\xc3\xa9||last", "in %d partitions", partitions);
}

Test(files, f09_bookkeeping_files_are_passed_over_and_never_read_as_empty) {
    mkdir("in", 0700);
    write_file("in/a", TEXT("a\n"));
    write_file("in/b", TEXT("b\n"));
    write_file("in/_SUCCESS", TEXT("marker\n"));
    write_file("in/.a.crc", TEXT("sum\n"));
    start("local[2]");
    cr_assert_str_eq(text_keys(cue_collect(lines_of("in", 0))), "a|b");
    cr_assert_str_eq(text_keys(cue_collect(lines_of("in/*", 0))), "a|b");
    REFUSED(lines_of("in/_SUCCESS", 0), CUE_EINPUT, "in/_SUCCESS");
    HAS(cue_error(), "hidden");
    REFUSED(lines_of("in/*.txt", 0), CUE_EINPUT, "in/*.txt");
}

Test(files, an_empty_file_has_no_lines) {
    write_file("in", CUE_EMPTY);
    start("local[2]");
    OK(cue_save(cue_sort_by_key(lines_of("in", 0), CUE_BYTEWISE, 2), "out"));
    cr_assert_str_eq(text_keys(cue_collect(lines_of("out", 0))), "");
}

Test(files, a_missing_file_is_named_whether_it_goes_before_or_after_the_listing) {
    start("local[2]");
    FAILS(cue_save(lines_of("absent", 0), "out"), CUE_EINPUT, "absent");
    write_file("fleeting", TEXT("a\n"));
    cue_dataset_t *lines = lines_of("fleeting", 0);
    unlink("fleeting");
    FAILS(cue_save(lines, "out"), CUE_EINPUT, "fleeting");
    HAS(cue_error(), "No such file");
    assert_clean_failure("scratch");
}

Test(files, an_unreadable_file_is_named) {
    enum { NOBODY = 65534 };
    write_file("secret", TEXT("a\n"));
    chmod("secret", 0);
    /* Root reads anything, so the engine's threads act on files as nobody. */
    if (geteuid() == 0) {
        cr_assert(chown(".", NOBODY, NOBODY) == 0 && chown("scratch", NOBODY, NOBODY) == 0);
        setfsuid(NOBODY);
    }
    start("local[2]");
    FAILS(cue_save(lines_of("secret", 0), "out"), CUE_EINPUT, "secret");
    HAS(cue_error(), "Permission denied");
    assert_clean_failure("scratch secret");
    setfsuid(geteuid());
}

Test(files, a_gzip_file_is_unpacked_and_one_cut_off_fails) {
    gzFile file = gzopen("in.gz", "w");
    for (int i = 0; i < 3000; i++) gzprintf(file, "%d\n", i);
    gzclose(file);
    start("local[2]");
    HAS(text_keys(cue_collect(lines_of("in.gz", 4))), "|2998|2999");
    cr_assert_eq(truncate("in.gz", 3000), 0);
    FAILS(cue_save(lines_of("in.gz", 4), "out"), CUE_EINPUT, "in.gz");
    assert_clean_failure("in.gz scratch");
}

/* ---- Output ---- */

Test(files, saved_records_are_lines_in_part_files) {
    const cue_record_t records[] = {{TEXT("a"), TEXT("1")}, {TEXT("b"), CUE_EMPTY}};
    start("local[2]");
    cue_dataset_t *dataset = cue_parallelize(engine, records, 2, 3);
    OK(cue_save(dataset, "deep/out"));
    cr_assert_str_eq(listing("deep"), "out");
    cr_assert_str_eq(listing("deep/out"), "_SUCCESS part-00000 part-00001 part-00002");
    cr_assert_str_eq(read_file("deep/out/part-00001"), "a\t1\n");
    FAILS(cue_save(cue_range(engine, 0, 1, 1), "deep/out"), CUE_EUSAGE, "exists");
    FAILS(cue_save(cue_range(engine, 0, 1, 1), "s3://bucket/out"), CUE_EUSAGE, "not a URL");
    FAILS(cue_save(cue_range(engine, 0, 1, 1), "file:/out"), CUE_EUSAGE, "not a URL");
    FAILS(cue_save(lines_of("s3://bucket/in", 0), "out"), CUE_EUSAGE, "not a URL");
    FAILS(cue_save(cue_range(engine, 0, 1, 1), "~/out"), CUE_EUSAGE, "~ is not expanded");
    cr_assert_str_eq(text_keys(cue_collect(lines_of("deep/out", 0))), "a\t1|b");
}

static cue_job_t *saving(cue_dataset_t *dataset) {
    cue_job_t *job = cue_job_new(dataset);
    OK(cue_job_save_to(job, "out"));
    OK(cue_job_start(job));
    return job;
}

Test(files, a_folder_that_appears_during_the_job_is_left_alone) {
    start("local[2]");
    cue_job_t *job = saving(cue_generate(engine, "gated", CUE_EMPTY, 2));
    cr_assert_eq(mkdir("out", 0700), 0);
    gate_is_open = true;
    cr_assert_lt(cue_job_wait(job, CUE_FOREVER), 0);
    HAS(cue_error(), "exists");
    cue_job_destroy(&job);
    cr_assert_str_eq(listing("out"), "");
    assert_clean_failure("out scratch");
}

Test(files, a_save_that_the_engine_stops_leaves_nothing) {
    start("local[2]");
    cue_job_t *job = saving(cue_generate(engine, "gated", CUE_EMPTY, 4));
    UNTIL(at_gate == 2);
    cue_engine_stop(&engine);
    cr_assert_eq(cue_job_wait(job, 0), CUE_ECANCELLED);
    cue_job_destroy(&job);
    cr_assert_str_eq(listing("."), "scratch");
}

Test(files, a_failing_or_unregistered_function_leaves_no_output) {
    set("stagecue.storage.memory", "0");
    start("local[2]");
    cue_dataset_t *shuffle = cue_shuffle(cue_range(engine, 0, 100, 4), 4);
    FAILS(cue_save(cue_map(shuffle, "absent", CUE_EMPTY), "out"), CUE_EUSAGE, "'absent'");
    cue_dataset_t *rotten = cue_map(shuffle, "fail_at", NUMBER(77));
    FAILS(cue_save(rotten, "out"), CUE_EFAILED, "record 77 is rotten");
    cue_dataset_release(&shuffle);
    cue_dataset_release(&rotten);
    UNTIL(scratch_files() == 0);
    assert_clean_failure("scratch");
}

/* A limit on file size makes writes fail part-way, as a full disk does, and needs no privilege. */
Test(files, a_disk_that_takes_no_more_fails_the_job_in_scratch_or_in_output) {
    signal(SIGXFSZ, SIG_IGN);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}), 0);
    set("stagecue.storage.memory", "64k");
    start("local[2]");
    cue_dataset_t *large = cue_map(cue_range(engine, 0, 4000, 2), "padded", NUMBER(1000));
    FAILS(cue_save(large, "out"), CUE_ESYSTEM, "File too large");
    FAILS(cue_save(cue_shuffle(large, 50), "out"), CUE_ESYSTEM, "File too large");
    HAS(cue_error(), "scratch");
    UNTIL(scratch_files() == 0);
    assert_clean_failure("scratch");
}

/* Each first attempt writes most of its file and then fails. */
static int sign_lines(cue_task_t *task) {
    const char mark = (char)('0' + cue_task_attempt(task));
    int code = 0;
    for (int i = 0; code == 0 && i < 100000; i++)
        code = cue_emit(task, cue_bytes(&mark, 1), CUE_EMPTY);
    return cue_task_attempt(task) == 0 ? cue_fail(task, "at the last moment") : code;
}

Test(files, f05_each_part_file_is_whole_and_from_one_attempt) {
    OK(cue_register_partition(conf, "sign_lines", sign_lines));
    start("local[4,2]");
    OK(cue_save(cue_generate(engine, "sign_lines", CUE_EMPTY, 4), "out"));
    cr_assert_str_eq(listing("."), "out scratch");
    cr_assert_str_eq(listing("out"), "_SUCCESS part-00000 part-00001 part-00002 part-00003");
    cue_job_t *job = cue_collect(lines_of("out", 0));
    int lines = 0;
    for (cue_record_t line; cue_job_next(job, &line) == 1 && *(const char *)line.key.data == '1';)
        lines++;
    cue_job_destroy(&job);
    cr_assert_eq(lines, 400000);
}

Test(files, of_two_ways_to_save_the_later_holds) {
    start("local[1]");
    cue_job_t *job = cue_job_new(cue_parallelize(engine, &(cue_record_t){TEXT("line")}, 1, 1));
    OK(cue_job_save_bytes_to(job, "bytes", ".bin"));
    OK(cue_job_save_to(job, "out"));
    OK(cue_job_start(job));
    OK(cue_job_wait(job, CUE_FOREVER));
    cue_job_destroy(&job);
    cr_assert_str_eq(read_file("out/part-00000"), "line\n");
}
