#include "base/random.h"
#include "data/records.h"
#include "rig.h"
#include <sys/stat.h>
#include <unistd.h>

RIG_SUITE(text);

/* What gzip makes of "one\ntwo\n". */
static const uint8_t PACKED[] = {31, 139, 8,   0,   0, 0, 0,   0,  0,   3,  203, 207, 75, 229,
                                 42, 41,  207, 231, 2, 0, 230, 11, 186, 18, 8,   0,   0,  0};

static char *joined(dataset_t dataset) {
    cr_assert_neq(dataset, 0, "%s", rig.error.message);
    return show(coalesce(dataset, 1));
}

static void expect_refusal(const char *path, const char *words) {
    cr_assert_eq(lines(path, 1), 0);
    assert_has(rig.error.message, path);
    assert_has(rig.error.message, words);
}

Test(text, lines_are_the_same_wherever_the_splits_fall) {
    const char *cases[][2] = {{"\xef\xbb\xbf"
                               "one\r\ntwo\rthree\n\ncaf\xc3\xa9\r\r\nlast",
                               "one two three  caf\xc3\xa9  last "},
                              {"\xef\xbb\xbf\nx\r", " x "},
                              {"\xef\xbb\xbf", ""},
                              {"\r\n\r\n", "  "},
                              {"", ""}};
    for (size_t i = 0; i < CUE_LENGTH(cases); i++) {
        char *path = write_file("input", text(cases[i][0]));
        for (uint32_t partitions = 1; partitions <= strlen(cases[i][0]) + 1; partitions++)
            cr_assert_str_eq(joined(lines(path, partitions)), cases[i][1]);
    }
}

Test(text, long_lines_and_line_ends_cross_the_reads) {
    cue_random_t random = {1};
    cue_buffer_t contents = {0};
    CUE_VECTOR(size_t) sizes = {0};
    while (contents.count < 2 << 20) {
        size_t size = 1 + cue_random_below(&random, sizes.count % 20000 == 7 ? 600000 : 3);
        CUE_PUSH(&rig.heap, &sizes, size);
        for (size_t i = 0; i < size; i++) CUE_PUSH(&rig.heap, &contents, 'x');
        cue_append(&rig.heap, &contents,
                   text((const char *[]){"\n", "\r", "\r\n", "\r\n"}[cue_random(&random) % 4]));
    }
    char *path = write_file("input", cue_buffer_bytes(&contents));
    for (uint32_t partitions = 1; partitions < 40; partitions *= 6) {
        rows_t rows = collect(lines(path, partitions));
        cr_assert_eq(rows.count, sizes.count);
        for (size_t i = 0; i < rows.count; i++)
            if (rows.items[i].record.key.size != sizes.items[i]) cr_assert_fail("line %zu", i);
    }
}

Test(text, files_are_cut_by_hadoops_rule) {
    char *path = write_file("input", CUE_EMPTY);
    const struct {
        off_t size;
        uint32_t wanted, made;
    } cases[] = {{100, 3, 3}, {10, 4, 5}, {3, 9, 3}, {35 << 20, 1, 1}, {36 << 20, 1, 2}};
    for (size_t i = 0; i < CUE_LENGTH(cases); i++) {
        cr_assert_eq(truncate(path, cases[i].size), 0);
        dataset_t cut = lines(path, cases[i].wanted);
        cr_assert_eq(recipe_of(cut)->partitions, cases[i].made);
    }
}

Test(text, bookkeeping_files_are_left_out_and_nothing_is_silently_empty) {
    cr_assert_eq(mkdir(path_to("in"), 0700), 0);
    const char *names[] = {"in/b", "in/a", "in/_SUCCESS", "in/.a.crc", "in/_log"};
    for (size_t i = 0; i < CUE_LENGTH(names); i++) write_file(names[i], text(names[i]));
    cr_assert_str_eq(joined(lines(path_to("in/"), 1)), "in/a in/b ");
    cr_assert_str_eq(joined(lines(path_to("in/*"), 1)), "in/a in/b ");
    cr_assert_str_eq(joined(lines(path_to("i?"), 1)), "in/a in/b ");
    expect_refusal(path_to("in/_log"), "hidden");
    expect_refusal(path_to("in/_*"), "matches no file");
    expect_refusal(path_to("in/*.txt"), "matches no file");
    expect_refusal(path_to("absent"), "No such file");
    expect_refusal(rig.folder, "folder within a folder");
    expect_refusal("/dev/null", "not a regular file");
    expect_refusal(write_file("a.zst", text("x")), "only gzip");
}

Test(text, an_empty_folder_has_one_empty_partition) {
    cr_assert_eq(mkdir(path_to("in"), 0700), 0);
    cr_assert_str_eq(show(lines(path_to("in"), 4)), "");
}

Test(text, names_that_look_like_patterns_are_taken_as_they_are) {
    cr_assert_eq(mkdir(path_to("[x]"), 0700), 0);
    cr_assert_str_eq(show(lines(write_file("[x]/a*", text("found")), 1)), "found ");
    rig.io->working_folder = path_to("[x]");
    cr_assert_str_eq(show(lines("a?", 1)), "found ");
}

Test(text, gzip_is_one_partition_of_all_its_members) {
    cue_buffer_t twice = {0};
    for (int i = 0; i < 2; i++) cue_append(&rig.heap, &twice, cue_bytes(PACKED, sizeof PACKED));
    cue_append(&rig.heap, &twice, cue_bytes("\0\0", 2));
    cr_assert_str_eq(show(lines(write_file("a.gz", cue_buffer_bytes(&twice)), 9)),
                     "one two one two ");
}

Test(text, gzip_that_is_cut_off_anywhere_names_its_file) {
    for (size_t size = 0; size < sizeof PACKED; size++)
        expect_failure(lines(write_file("a.gz", cue_bytes(PACKED, size)), 1), CUE_UNRETRYABLE,
                       "a.gz: the gzip data is cut off");
    expect_failure(lines(write_file("b.gz", text("plain text")), 1), CUE_UNRETRYABLE,
                   "b.gz: it is damaged, or not gzip");
}

Test(text, a_file_that_a_task_cannot_read_is_named_with_the_host) {
    char *path = write_file("input", text("one\ntwo\n"));
    dataset_t listed = lines(path, 1);
    write_file("input", text("one\n"));
    expect_failure(listed, CUE_RAISED, "shorter than when it was listed");
    cr_assert_eq(unlink(path), 0);
    expect_failure(listed, CUE_RAISED, "input: No such file or directory (on host alpha)");
    expect_failure(lines(write_file("wide", text("\xff\xfex")), 1), CUE_UNRETRYABLE, "UTF-16");
}
