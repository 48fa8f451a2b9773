#include "fixture.h"

#include <stdlib.h>

SUITE(datasets);

static cue_dataset_t *counted(int records, int partitions) {
    return cue_map(cue_range(engine, 0, records, partitions), "same", CUE_EMPTY);
}

Test(datasets, misuse_is_refused_with_its_cause) {
    start("local[2]");
    cue_dataset_t *two = cue_range(engine, 0, 4, 2), *three = cue_range(engine, 0, 4, 3);
    REFUSED(cue_range(engine, 0, 4, -1), CUE_EUSAGE, "-1 partitions");
    REFUSED(cue_range(engine, 0, 4, INT32_MAX), CUE_EUSAGE, "the limit is 16777216");
    REFUSED(cue_map(two, "gated", CUE_EMPTY), CUE_EUSAGE, "not a map function");
    REFUSED(cue_zip_partitions((cue_dataset_t *[]){two, three}, 2, "gated", CUE_EMPTY), CUE_EUSAGE,
            "2 and 3 partitions");
    REFUSED(cue_union(NULL, 0), CUE_EUSAGE, "at least one parent");
    REFUSED(cue_shuffle_order(two, CUE_BYTEWISE), CUE_EUSAGE, "not a shuffle");
    REFUSED(cue_dataset_prefer(two, 2, "host"), CUE_EUSAGE, "no partition 2");
    REFUSED(cue_dataset_prefer(two, 0, "executor_host"), CUE_EUSAGE, "executor_HOST_ID");
    REFUSED(cue_dataset_retries(two, -1), CUE_EUSAGE, "at least 0");
    cue_dataset_t *shuffle = cue_shuffle(two, 2);
    MADE(cue_coalesce(shuffle, 1));
    REFUSED(cue_shuffle_order(shuffle, CUE_BYTEWISE), CUE_EUSAGE, "built on it");
    assert_next_job_runs();
}

Test(datasets, empty_ones_run_through_every_kind_of_stage) {
    start("local[2]");
    cue_dataset_t *none[] = {cue_range(engine, 5, 0, 3), cue_parallelize(engine, NULL, 0, 2)};
    cue_dataset_t *sorted = cue_sort_by_key(cue_union(none, 2), CUE_BYTEWISE, 4);
    cr_assert_str_eq(int_keys(cue_collect(cue_reduce_by_key(sorted, CUE_SUM_INT, 2))), "");
}

Test(datasets, a_large_collection_is_read_from_the_driver) {
    enum { COUNT = 50000 };
    static cue_number_t rooms[COUNT];
    static cue_record_t records[COUNT];
    for (int i = 0; i < COUNT; i++) records[i] = (cue_record_t){cue_int(&rooms[i], i), CUE_EMPTY};
    set("stagecue.storage.memory", "0");
    start("local[2]");
    cue_dataset_t *dataset = cue_parallelize(engine, records, COUNT, 7);
    cr_assert_eq(sum_of_keys(cue_collect(dataset)), (int64_t)COUNT * (COUNT - 1) / 2);
    cr_assert_eq(scratch_files(), 1);
    cue_dataset_release(&dataset);
    UNTIL(scratch_files() == 0);
}

/* ---- Shuffles ---- */

static int scatter(cue_task_t *task, cue_record_t record) {
    return cue_emit(task, NUMBER(cue_to_int(record.key) * 7919 % 100000), record.value);
}

Test(datasets, a_sort_far_over_its_memory_budget_is_in_order_and_balanced) {
    OK(cue_register_map(conf, "scatter", scatter));
    set("stagecue.shuffle.memory", "64k");
    set("stagecue.storage.memory", "0");
    start("local[2]");
    cue_dataset_t *scattered = cue_map(cue_range(engine, 0, 100000, 3), "scatter", CUE_EMPTY);
    cue_dataset_t *sorted = cue_sort_by_key(scattered, CUE_BYTEWISE, 4);
    cue_job_t *job = cue_stream(sorted);
    int sizes[4] = {0}, count = 0;
    for (cue_record_t record; cue_job_next(job, &record) == 1 && cue_to_int(record.key) == count;)
        count++, sizes[cue_job_partition(job)]++;
    cr_assert_eq(count, 100000);
    for (int i = 0; i < 4; i++) cr_assert(sizes[i] > 12500 && sizes[i] < 50000, "%d", sizes[i]);
    cr_assert_gt(scratch_files(), 0);
    cue_job_destroy(&job);
    cue_dataset_release(&sorted);
    UNTIL(scratch_files() == 0);
}

Test(datasets, shuffle_output_serves_later_jobs) {
    start("local[2]");
    cue_dataset_t *shuffle = cue_shuffle(counted(100, 4), 3);
    cr_assert_eq(sum_of_keys(cue_collect(shuffle)), 4950);
    cr_assert_eq(sum_of_keys(cue_collect(cue_coalesce(shuffle, 1))), 4950);
    cr_assert_eq(calls, 100);
}

static int emit_key(cue_task_t *task, cue_bytes_t key, const cue_values_t *inputs) {
    return inputs[0].count == inputs[1].count ? cue_emit(task, key, CUE_EMPTY) : 0;
}

static void count_stages(void *stages, const cue_notice_t *notice) {
    *(int *)stages += notice->kind == CUE_STAGE_STARTED;
}

Test(datasets, cogroup_does_not_shuffle_what_is_in_place) {
    int stages = 0;
    OK(cue_register_group(conf, "emit_key", emit_key));
    OK(cue_conf_listen(conf, CUE_DETAIL_STAGES, count_stages, &stages));
    start("local[2]");
    cue_dataset_t *placed = cue_shuffle(cue_range(engine, 0, 100, 2), 3);
    cue_dataset_t *parents[] = {placed, cue_dataset_keeps_keys(cue_map(placed, "same", CUE_EMPTY))};
    cr_assert_eq(sum_of_keys(cue_collect(cue_cogroup(parents, 2, "emit_key", CUE_EMPTY, 3))), 4950);
    cue_engine_stop(&engine);
    cr_assert_eq(stages, 2);
}

static int all_in_first(cue_task_t *task, cue_bytes_t key, int partitions) {
    (void)task, (void)key, (void)partitions;
    return 0;
}

/* Each of the keys 0 to 999 must come once, with the sum of its ten values. Gives the partition of
 * the last. */
static int assert_reduced(cue_dataset_t *totals) {
    cue_job_t *job = cue_collect(totals);
    int seen[1000] = {0}, code;
    for (cue_record_t total; (code = cue_job_next(job, &total)) == 1;) {
        cr_assert_eq(cue_to_int(total.value), 10 * cue_to_int(total.key) + 45000);
        seen[cue_to_int(total.key)]++;
    }
    OK(code);
    for (size_t key = 0; key < LENGTH(seen); key++) cr_assert_eq(seen[key], 1);
    const int partition = cue_job_partition(job);
    cue_job_destroy(&job);
    return partition;
}

static cue_dataset_t *ten_values_a_key_in_place(void) {
    return cue_shuffle(cue_map(cue_range(engine, 0, 10000, 2), "modulo", NUMBER(1000)), 3);
}

Test(datasets, reduce_by_key_does_not_shuffle_what_is_in_place) {
    int stages = 0;
    OK(cue_conf_listen(conf, CUE_DETAIL_STAGES, count_stages, &stages));
    set("stagecue.shuffle.memory", "16k");
    start("local[2]");
    cue_dataset_t *totals = cue_reduce_by_key(ten_values_a_key_in_place(), CUE_SUM_INT, 3);
    assert_reduced(cue_reduce_by_key(totals, CUE_SUM_INT, 3));
    cue_engine_stop(&engine);
    cr_assert_eq(stages, 2);
}

Test(datasets, a_reduce_in_place_can_be_changed_as_a_shuffle_can) {
    OK(cue_register_partitioner(conf, "all_in_first", all_in_first));
    start("local[2]");
    cue_dataset_t *placed = ten_values_a_key_in_place();
    cr_assert_eq(assert_reduced(cue_reduce_by_key(placed, CUE_SUM_INT, 2)), 1);
    cue_dataset_t *moved = cue_reduce_by_key(placed, CUE_SUM_INT, 3);
    cr_assert_eq(assert_reduced(cue_shuffle_partitioner(moved, "all_in_first", CUE_EMPTY)), 0);
    cue_dataset_t *ordered[] = {
        cue_reduce_by_key(placed, CUE_SUM_INT, 3),
        cue_shuffle_combine(cue_shuffle(placed, 3), CUE_SUM_INT, CUE_EMPTY)};
    char *keys = strdup(int_keys(cue_collect(cue_shuffle_order(ordered[0], CUE_BYTEWISE))));
    cr_assert_str_eq(keys, int_keys(cue_collect(cue_shuffle_order(ordered[1], CUE_BYTEWISE))));
    free(keys);
}

/* ---- Caching ---- */

Test(datasets, a_cached_one_is_computed_once_until_it_is_dropped) {
    start("local[2]");
    cue_dataset_t *dataset = counted(100, 4);
    OK(outcome_of(dataset));
    MADE(cue_dataset_cache(dataset, CUE_CACHE_MEMORY));
    for (int run = 0; run < 3; run++) cr_assert_eq(sum_of_keys(cue_collect(dataset)), 4950);
    cr_assert_eq(calls, 200);
    MADE(cue_dataset_cache(dataset, CUE_CACHE_NONE));
    cr_assert_eq(sum_of_keys(cue_collect(dataset)), 4950);
    cr_assert_eq(calls, 300);
}

/* Twenty partitions of 1 MB, with room for six, read twice. */
static cue_dataset_t *overfill(cue_cache_level_t level) {
    set("stagecue.storage.memory", "6m");
    start("local[2]");
    const size_t bytes = allocated_bytes();
    cue_dataset_t *big =
        cue_dataset_cache(cue_map(counted(1000, 20), "padded", NUMBER(20000)), level);
    cue_dataset_t *keys = cue_map(big, "modulo", NUMBER(1000));
    for (int run = 0; run < 2; run++) {
        cr_assert_eq(sum_of_keys(cue_collect(keys)), 499500);
        /* A thread of the store evicts, a moment later. Slots keep some buffers too. */
        UNTIL(allocated_bytes() < bytes + 10000000);
    }
    cue_dataset_release(&keys);
    return big;
}

Test(datasets, what_is_evicted_from_memory_is_computed_again) {
    overfill(CUE_CACHE_MEMORY);
    cr_assert(calls >= 1550 && calls <= 2000, "%d calls", calls);
    cr_assert_eq(scratch_files(), 0);
}

Test(datasets, what_is_evicted_to_disk_is_read_from_there_and_goes_on_release) {
    cue_dataset_t *big = overfill(CUE_CACHE_MEMORY_AND_DISK);
    cr_assert_eq(calls, 1000);
    UNTIL(scratch_files() >= 14);
    cue_dataset_release(&big);
    UNTIL(scratch_files() == 0);
}

/* ---- Depth ---- */

static cue_dataset_t *deepened(int depth, bool shuffles) {
    start("local[2]");
    cue_dataset_t *last = cue_range(engine, 0, 10, 2);
    for (int i = 0; i < depth; i++) {
        cue_dataset_t *next = shuffles ? cue_shuffle(last, 2) : cue_map(last, "same", CUE_EMPTY);
        cue_dataset_release(&last);
        last = next;
    }
    return last;
}

Test(datasets, f13_ten_thousand_chained_maps) {
    cue_dataset_t *last = deepened(10000, false);
    cr_assert_str_eq(int_keys(cue_collect(last)), "0|1|2|3|4|5|6|7|8|9");
    cr_assert_eq(calls, 100000);
    cue_dataset_release(&last);
    assert_next_job_runs();
}

Test(datasets, f13_a_thousand_chained_shuffles) {
    cue_dataset_t *last = deepened(1000, true);
    cr_assert_eq(sum_of_keys(cue_collect(last)), 45);
    cue_dataset_release(&last);
    assert_next_job_runs();
}

/* ---- Broadcast values and accumulators ---- */

static int look_up(cue_task_t *task, cue_record_t record) {
    cue_bytes_t table;
    int code = cue_task_broadcast(task, cue_to_int(cue_task_argument(task)), &table);
    if (code != 0) return code;
    return cue_emit(task, NUMBER(((const int *)table.data)[cue_to_int(record.key)]), CUE_EMPTY);
}

Test(datasets, a_broadcast_value_is_there_until_it_is_released) {
    OK(cue_register_map(conf, "look_up", look_up));
    start("local[2]");
    const int64_t id = cue_broadcast(engine, cue_bytes((int[]){7, 5, 3}, 3 * sizeof(int)));
    cue_dataset_t *found = cue_map(cue_range(engine, 0, 3, 3), "look_up", NUMBER(id));
    cr_assert_str_eq(int_keys(cue_collect(found)), "7|5|3");
    OK(cue_broadcast_release(engine, id));
    FAILS(cue_broadcast_release(engine, id), CUE_EUSAGE, "no broadcast value");
    cr_assert_lt(outcome_of(found), 0);
    HAS(cue_error(), "broadcast");
}

static int tally(cue_task_t *task, cue_record_t record) {
    int code = cue_counter_add(task, "sum", cue_to_int(record.key));
    if (code == 0) code = cue_accumulate(task, "marks", CUE_CONCAT, TEXT("x"));
    if (cue_to_int(record.key) == 7 && cue_task_attempt(task) == 0) return cue_fail(task, "once");
    return code;
}

static int64_t count_of(const char *name) {
    int64_t count;
    OK(cue_counter(engine, name, &count));
    return count;
}

Test(datasets, a_count_may_be_negative_and_other_totals_are_no_counts) {
    OK(cue_register_map(conf, "tally", tally));
    start("local[2]");
    OK(outcome_of(cue_map(cue_range(engine, -2, 0, 2), "tally", CUE_EMPTY)));
    cr_assert_eq(count_of("sum"), -3);
    FAILS(cue_counter(engine, "marks", &(int64_t){0}), CUE_EUSAGE, "is no count");
}

Test(datasets, accumulators_count_each_partition_once_despite_retries_and_reruns) {
    OK(cue_register_map(conf, "tally", tally));
    start("local[2,2]");
    cue_dataset_t *dataset = cue_map(cue_range(engine, 0, 10, 2), "tally", CUE_EMPTY);
    cr_assert_eq(count_of("sum"), 0);
    for (int run = 0; run < 2; run++) {
        OK(outcome_of(dataset));
        cr_assert_eq(count_of("sum"), 45);
    }
    char marks[5] = "";
    cr_assert_eq(cue_accumulator(engine, "marks", marks, 4), 10);
    cr_assert_str_eq(marks, "xxxx");
}

static int add_both_ways(cue_task_t *task) {
    return cue_accumulate(task, "mixed", cue_task_partition(task) ? CUE_SUM_INT : CUE_CONCAT,
                          NUMBER(1));
}

Test(datasets, an_accumulator_with_two_ways_to_combine_has_no_value) {
    OK(cue_register_partition(conf, "add_both_ways", add_both_ways));
    start("local[2]");
    OK(outcome_of(cue_generate(engine, "add_both_ways", CUE_EMPTY, 2)));
    FAILS(cue_accumulator(engine, "mixed", NULL, 0), CUE_EUSAGE, "with both");
}
