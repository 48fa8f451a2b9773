#include "live/files.h"
#include "rig.h"
#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>

RIG_SUITE(output);

static cue_output_t output;

static void begin(dataset_t dataset, const char *folder) {
    cr_assert_eq(cue_output_begin(&output, rig.io, path_to(folder), &rig.heap, &rig.error), 0);
    rig.plan.sink = CUE_SINK_FILES;
    rig.plan.folder = output.staging;
    load_stage(dataset, 0);
}

static dataset_t three_records(void) {
    cue_record_t items[] = {{text("a"), text("1")}, {text("b")}, {text("c")}};
    return records(items, 3, 2);
}

static int publish(void) {
    return cue_output_publish(&output, rig.io, (uint32_t[]){0, 1}, (uint64_t[]){1, 2}, 2,
                              &rig.error);
}

Test(output, the_folder_appears_whole_with_the_winners_files_alone) {
    begin(three_records(), "new/parents/out/");
    cr_assert(run_task(0) && run_task(1) && run_task(1));
    cr_assert_null(strstr(names_in(path_to("new/parents")), "out"));
    cr_assert_eq(publish(), 0);
    cue_output_end(&output, rig.io);
    cr_assert_not(run_task(1), "a late attempt has nowhere to write");
    assert_has(rig.last->failure.items->message, "(on host alpha)");
    cr_assert_str_eq(names_in(path_to("new/parents")), "out ");
    cr_assert_str_eq(names_in(path_to("new/parents/out")), "_SUCCESS part-00000 part-00001 ");
    cr_assert_str_eq(read_file(path_to("new/parents/out/part-00000")), "a\t1\n");
    cr_assert_str_eq(read_file(path_to("new/parents/out/part-00001")), "b\nc\n");
}

static char synced[256];

static int note_sync(cue_io_t *io, const char *path, cue_error_t *error) {
    const bool is_published = strstr(names_in(path_to("at")), "out") != NULL;
    snprintf(strchr(synced, '\0'), 32, "%.16s%s ", strrchr(path, '/') + 1,
             is_published ? "(after)" : "");
    return cue_files_sync(io, path, error);
}

Test(output, all_is_synced_before_the_folder_appears_and_its_name_after) {
    static cue_io_ops_t ops;
    const cue_io_ops_t *real = rig.io->ops;
    ops = *real;
    ops.sync = note_sync;
    rig.io->ops = &ops;
    begin(three_records(), "at/out");
    cr_assert(run_task(0) && run_task(1));
    cr_assert_eq(publish(), 0);
    cue_output_end(&output, rig.io);
    rig.io->ops = real;
    cr_assert_str_eq(synced, "task-1 task-2 _SUCCESS whole ..(after) ");
}

Test(output, a_folder_that_exists_is_never_replaced) {
    begin(three_records(), "at/out");
    cr_assert(run_task(0) && run_task(1));
    cr_assert_eq(mkdir(path_to("at/out"), 0700), 0);
    cr_assert_eq(publish(), CUE_ESYSTEM);
    cue_output_end(&output, rig.io);
    cr_assert_str_eq(names_in(path_to("at")), "out ");
    cr_assert_str_eq(names_in(path_to("at/out")), "");
    cr_assert_eq(cue_output_begin(&output, rig.io, path_to("at/out"), &rig.heap, &rig.error),
                 CUE_EUSAGE);
    assert_has(rig.error.message, "at/out: it already exists");
}

Test(output, a_write_that_the_system_refuses_is_named_and_leaves_no_file) {
    begin(generate("count_forever", 1), "out");
    struct rlimit limit;
    cr_assert_eq(getrlimit(RLIMIT_FSIZE, &limit), 0);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, limit.rlim_max}), 0);
    cr_assert_not(run_task(0));
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
    assert_has(rig.last->failure.items->message, "File too large");
    cr_assert_str_eq(names_in(output.staging), "");
}

Test(output, a_full_disk_is_named_as_such) {
    errno = ENOSPC;
    cr_assert_eq(cue_files_refused(&rig.error, CUE_ESYSTEM, "write", "part"), CUE_ESYSTEM);
    assert_has(rig.error.message, "the disk is full");
}

static bool try_to_save(dataset_t dataset) {
    const char *folder = path_to("at/out");
    faults.is_armed = true;
    int code = cue_output_begin(&output, rig.io, folder, &rig.heap, &rig.error);
    faults.is_armed = false;
    if (code != 0) return false;
    rig.plan = (cue_plan_t){.sink = CUE_SINK_FILES, .folder = output.staging};
    rig.order.task = 0;
    load_stage(dataset, 0);
    bool saved = run_task(0) && run_task(1);
    faults.is_armed = true;
    saved = saved && publish() == 0;
    faults.is_armed = false;
    cue_output_end(&output, rig.io);
    return saved;
}

Test(output, whichever_call_fails_nothing_is_left) {
    cr_assert_eq(mkdir(path_to("at"), 0700), 0);
    rig.io = faulty_io(rig.store);
    dataset_t dataset = three_records();
    for (faults.fail_at = 1; !try_to_save(dataset); faults.fail_at++, faults.calls = 0) {
        cr_assert_str_eq(names_in(path_to("at")), "");
        cue_runner_destroy(&rig.runner);
    }
    cr_assert_lt(faults.calls, faults.fail_at, "a failure went unnoticed");
    cr_assert_gt(faults.calls, 20);
}
