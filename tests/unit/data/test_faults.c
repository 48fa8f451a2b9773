#include "rig.h"

RIG_SUITE(faults);

static int weigh(cue_task_t *task, cue_record_t record) {
    cue_bytes_t shared;
    int code = cue_task_broadcast(task, 1, &shared);
    if (code == 0) code = cue_accumulate(task, "keys", CUE_CONCAT, record.key);
    return code != 0 ? code : cue_emit(task, record.key, shared);
}

/* Uses every operator, and spills at every chance. */
static dataset_t busy_job(void) {
    cue_buffer_t prose = {0};
    for (int i = 0; i < 60; i++)
        cue_append(&rig.heap, &prose, text(cue_format(&rig.heap, "w%d w%d\n", i, i % 7)));
    dataset_t words = map(lines(write_file("input", cue_buffer_bytes(&prose)), 2), "split_words");
    recipe_of(words)->cache = CUE_CACHE_MEMORY_AND_DISK;
    dataset_t counts =
        shuffle(words, 1, (cue_shuffle_t){.combine = {CUE_SUM_INT}, .compare = CUE_BYTEWISE});
    dataset_t pulled = derive(CUE_OP_PARTITION, "copy_all", map(coalesce(words, 1), "weigh"), 0);
    dataset_t sorted = derive(CUE_OP_SORT, "", pulled, 0);
    dataset_t groups = derive(CUE_OP_GROUP, "count_values", counts, sorted);
    return coalesce(unite(groups, unite(counts, range(0, 2, 1))), 1);
}

static void forget_all(void) {
    cue_runner_destroy(&rig.runner);
    rig.outputs.count = 0;
    rig.order.task = 0;
    for (uint64_t part = 0; part < 2; part++)
        rig.store->ops->remove_block(rig.store, (cue_block_id_t){CUE_BLOCK_CACHE, 2, part});
}

static bool same_rows(rows_t a, rows_t b) {
    for (size_t i = 0; i < a.count && a.count == b.count; i++) {
        cue_record_t x = a.items[i].record, y = b.items[i].record;
        if (backwards(x.key, y.key) != 0 || backwards(x.value, y.value) != 0) return false;
    }
    return a.count == b.count;
}

Test(faults, whichever_call_fails_the_task_says_so_or_gives_the_right_result) {
    REGISTER(MAP, map, weigh);
    cue_block_id_t shared = {CUE_BLOCK_BROADCAST, 1};
    cr_assert_eq(cue_share_block(rig.io, shared, text("heavy"), 0, &rig.error), 0);
    rig.io = faulty_io(rig.store);
    rig.order.sort_bytes = 1024;
    rig.order.keep_bytes = 500;
    rig.settings.max_direct_result_bytes = 100;
    dataset_t job = busy_job();
    size_t descriptors = open_descriptors();
    rows_t expected = collect(job);
    cr_assert_eq(expected.count, 122);
    for (uint64_t calls = faults.calls, nth = 1; nth <= calls; nth++) {
        forget_all();
        faults = (faults_t){.fail_at = nth};
        rows_t rows = {0};
        if (try_collect(job, &rows)) {
            cr_assert(same_rows(rows, expected), "call %d", (int)nth);
        } else {
            const char *message = rig.last->failure.items->message;
            cr_assert(strstr(message, "out of memory") || strstr(message, "injected"), "%s",
                      message);
            cr_assert_eq(rig.last->outcome, CUE_RAISED);
        }
    }
    cr_assert_eq(open_descriptors(), descriptors);
    cr_assert_null(strstr(names_in(rig.store->self.scratch), "tmp"));
}
