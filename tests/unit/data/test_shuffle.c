#include "base/random.h"
#include "data/records.h"
#include "rig.h"
#include <stdlib.h>
#include <unistd.h>

RIG_SUITE(shuffle);

/* Keys share long prefixes, hold zeros and repeat. Each value is the record's position. */
static cue_record_t *random_records(cue_random_t *random, size_t count) {
    cue_record_t *items = CUE_NEW_ARRAY(&rig.heap, cue_record_t, count);
    size_t shared = cue_random_below(random, 20), longest = 1 + cue_random_below(random, 12);
    for (size_t i = 0; i < count; i++) {
        size_t size = shared + cue_random_below(random, longest);
        uint8_t *key = cue_alloc(&rig.heap, size);
        for (size_t at = shared; at < size; at++)
            key[at] = (uint8_t) "\0a\xff"[cue_random(random) % 3];
        items[i] =
            (cue_record_t){{key, size}, cue_int(CUE_NEW(&rig.heap, cue_number_t), (int64_t)i)};
    }
    return items;
}

static int by_key_then_position(const void *first, const void *second, void *compare) {
    const cue_record_t *a = first, *b = second;
    int order = (*(cue_compare_fn **)compare)(a->key, b->key);
    return order != 0 ? order : cue_compare_bytewise(a->value, b->value);
}

static void sort_records(cue_record_t *items, size_t count, cue_compare_fn *compare) {
    qsort_r(items, count, sizeof *items, by_key_then_position, (void *)&compare);
}

static const uint64_t BUDGETS[] = {1 << 10, 32 << 10, 64 << 20};

Test(shuffle, sorting_is_stable_under_any_budget) {
    for (uint64_t seed = 0; seed < 24; seed++) {
        cue_random_t random = {seed};
        size_t count = cue_random_below(&random, 3000);
        cue_record_t *items = random_records(&random, count);
        rig.order.sort_bytes = BUDGETS[seed % 3];
        rows_t rows =
            collect(sort_by_key(records(items, count, 1 + seed % 5),
                                seed % 4 == 0 ? "backwards" : CUE_BYTEWISE, 1 + seed % 7));
        sort_records(items, count, seed % 4 == 0 ? backwards : cue_compare_bytewise);
        cr_assert_eq(rows.count, count);
        for (size_t i = 0; i < count; i++)
            if (!cue_same_bytes(rows.items[i].record.value, items[i].value))
                cr_assert_fail("seed %d, record %zu", (int)seed, i);
    }
    cr_assert_gt(rig.spilled_bytes, 0);
}

/* As CUE_CONCAT, but through the paths that a user's function takes. */
static int join(cue_task_t *task, cue_total_t *total, cue_bytes_t value) {
    return cue_concat(task, total, value);
}

static int64_t sum_of_numbers(cue_bytes_t numbers) {
    int64_t sum = 0;
    for (size_t at = 0; at < numbers.size; at += 8)
        sum += cue_to_int(cue_bytes((const char *)numbers.data + at, 8));
    return sum;
}

Test(shuffle, combining_gives_each_key_once_under_any_budget) {
    REGISTER(COMBINE, combine, join);
    for (uint64_t seed = 0; seed < 27; seed++) {
        cue_random_t random = {seed};
        size_t count = 1 + cue_random_below(&random, 2000), at = 0;
        cue_record_t *items = random_records(&random, count);
        rig.order.sort_bytes = BUDGETS[seed % 3];
        const char *combine = (const char *[]){CUE_SUM_INT, CUE_CONCAT, "join"}[seed / 3 % 3];
        dataset_t totals =
            shuffle(records(items, count, 3), 4, (cue_shuffle_t){.combine = {combine}});
        rows_t rows = collect(derive(CUE_OP_SORT, "", coalesce(totals, 1), 0));
        sort_records(items, count, cue_compare_bytewise);
        CUE_EACH(row, &rows) {
            int64_t sum = 0;
            size_t first = at;
            for (; at < count && cue_same_bytes(items[at].key, row->record.key); at++)
                sum += cue_to_int(items[at].value);
            if (at == first || sum != sum_of_numbers(row->record.value))
                cr_assert_fail("seed %d, record %zu", (int)seed, first);
        }
        cr_assert_eq(at, count);
    }
}

/* The values of keys 0 to 9,999 are "a", then the argument, too long to be held back, then "c". */
static int three_values(cue_task_t *task) {
    cue_number_t room;
    int code = 0;
    for (int64_t i = 0; i < 10000 && code == 0; i++) {
        code = cue_emit(task, cue_int(&room, i), text("a"));
        if (code == 0) code = cue_emit(task, cue_int(&room, i), cue_task_argument(task));
        if (code == 0) code = cue_emit(task, cue_int(&room, i), text("c"));
    }
    return code;
}

Test(shuffle, a_large_table_combines_short_and_long_values_in_order) {
    REGISTER(PARTITION, partition, three_values);
    dataset_t made = generate("three_values", 1);
    recipe_of(made)->call.argument = text(cue_format(&rig.heap, "%060d", 0));
    rows_t rows = collect(shuffle(made, 2, (cue_shuffle_t){.combine = {CUE_CONCAT}}));
    cue_bytes_t expected = text(cue_format(&rig.heap, "a%060dc", 0));
    size_t right = 0;
    CUE_EACH(row, &rows) right += cue_same_bytes(row->record.value, expected);
    cr_assert(right == 10000 && rows.count == 10000);
}

static int by_length(cue_bytes_t a, cue_bytes_t b) { return (a.size > b.size) - (a.size < b.size); }

static int shortest(cue_task_t *task, cue_total_t *total, cue_bytes_t value) {
    (void)task;
    if (value.size < total->size) *total = (cue_total_t){(void *)value.data, value.size};
    return 0;
}

Test(shuffle, every_byte_of_a_short_key_is_copied_and_compared) {
    const uint8_t original[] = "abcdefghijklmnopqrstuvwx";
    for (size_t size = 0; size < sizeof original; size++) {
        uint8_t copy[sizeof original] = {0};
        cr_assert_eq(cue_put_bytes(copy, cue_bytes(original, size)), copy + size);
        cr_assert(memcmp(copy, original, size) == 0 && copy[size] == 0);
        cr_assert(cue_same_bytes(cue_bytes(copy, size), cue_bytes(original, size)));
        for (size_t at = 0; at < size; at++) {
            copy[at] ^= 1;
            cr_assert_not(cue_same_bytes(cue_bytes(copy, size), cue_bytes(original, size)));
            copy[at] ^= 1;
        }
    }
}

Test(shuffle, keys_that_an_order_cannot_tell_apart_are_still_combined_apart) {
    REGISTER(COMPARE, compare, by_length);
    REGISTER(COMBINE, combine, shortest);
    cue_record_t items[] = {{text("b"), text("long")},
                            {text("cc"), text("1")},
                            {text("a"), text("2")},
                            {text("b"), text("3")},
                            {text("a"), text("long")}};
    cue_shuffle_t how = {.combine = {"shortest"}, .compare = "by_length"};
    cr_assert_str_eq(show(shuffle(records(items, 5, 1), 1, how)), "a=2 b=3 cc=1 ");
    rig.order.sort_bytes = 1;
    cr_assert_str_eq(show(shuffle(records(items, 5, 1), 1, how)), "a=2 b=3 cc=1 ");
}

static void expect_even(dataset_t dataset, size_t least, size_t most) {
    rows_t rows = collect(dataset);
    size_t *counts = CUE_NEW_ARRAY(&rig.heap, size_t, recipe_of(dataset)->partitions);
    CUE_EACH(row, &rows) counts[row->partition]++;
    for (uint32_t i = 0; i < recipe_of(dataset)->partitions; i++)
        cr_assert(counts[i] >= least && counts[i] <= most, "partition %u has %zu", i, counts[i]);
}

Test(shuffle, hash_range_and_position_fill_partitions_evenly) {
    dataset_t uneven = unite(range(0, 100, 3), range(100, 20000, 1));
    expect_even(shuffle(uneven, 5, (cue_shuffle_t){CUE_BY_HASH}), 3700, 4300);
    expect_even(sort_by_key(uneven, CUE_BYTEWISE, 5), 3000, 5000);
    expect_even(shuffle(uneven, 5, (cue_shuffle_t){CUE_BY_POSITION}), 3996, 4004);
    expect_even(shuffle(range(0, 8, 8), 8, (cue_shuffle_t){CUE_BY_POSITION}), 1, 1);
}

static int by_tens(cue_task_t *task, cue_bytes_t key, int partitions) {
    (void)task, (void)partitions;
    return (int)cue_to_int(key) / 10;
}

Test(shuffle, a_function_places_keys_and_is_held_to_its_range) {
    REGISTER(PARTITIONER, partitioner, by_tens);
    rig.plan.wants_reducer_bytes = true;
    cue_shuffle_t how = {CUE_BY_FUNCTION, {"by_tens"}};
    dataset_t placed = shuffle(range(8, 11, 1), 3, how);
    cr_assert(run_shuffles());
    const uint64_t *sizes = traffic()->reducer_bytes.items;
    cr_assert(sizes[0] == 32 && sizes[1] == 22 && sizes[2] == 0);
    cr_assert_str_eq(show(placed), "8 9 | 10 ");
    expect_failure(shuffle(range(30, 31, 1), 3, how), CUE_UNRETRYABLE, "chose partition 3");
}

Test(shuffle, one_of_ten_thousand_reducers_costs_two_reads_of_each_output) {
    rig.io = faulty_io(rig.store);
    dataset_t wide = shuffle(range(0, 30000, 3), 10000, (cue_shuffle_t){CUE_BY_POSITION});
    cr_assert(run_shuffles());
    load_stage(wide, 0);
    cr_assert(run_task(9999));
    cr_assert_eq(rig.last->records_read, 3);
    cr_assert_eq(faults.reads, 6);
}

static void expect_fetch_failure(dataset_t shuffled, uint32_t holder) {
    const cue_failure_t *failure = expect_failure(shuffled, CUE_FETCH_FAILED, "map output 1 ");
    cr_assert(failure->missing.owner == shuffled && failure->missing.part == 1);
    cr_assert_eq(failure->holder, holder);
}

Test(shuffle, an_output_that_is_cut_short_missing_or_unplaced_is_a_fetch_failure) {
    rig.order.keep_bytes = 0;
    dataset_t shuffled = shuffle(range(0, 100, 2), 2, (cue_shuffle_t){.compare = CUE_BYTEWISE});
    cr_assert(run_shuffles());
    char *path = cue_format(&rig.heap, "%s/shuffle-2-2", rig.store->self.scratch);
    cr_assert_eq(truncate(path, 200), 0);
    expect_fetch_failure(shuffled, 1);
    cr_assert_eq(unlink(path), 0);
    expect_fetch_failure(shuffled, 1);
    ((uint32_t *)outputs_of(shuffled)->executors.items)[1] = 0;
    expect_fetch_failure(shuffled, 0);
}

/* ---- The block format ---- */

static int read_segments(cue_bytes_t block, uint32_t segments) {
    cue_block_reader_t reader = {&rig.heap, 64};
    cue_file_t file = {.size = block.size, .memory = block.data};
    cue_record_t record;
    int code = 0, count = 0;
    for (uint32_t i = 0; i < segments && code == 0; i++) {
        code = cue_block_open(&reader, &file, i, segments, &rig.error);
        while (code >= 0 && (code = cue_block_next(&reader, &record, &rig.error)) == 1) count++;
    }
    return code < 0 ? code : count;
}

Test(shuffle, every_flipped_bit_and_every_cut_of_a_block_is_noticed) {
    cue_bytes_t block =
        recipe_of(records(random_records(&(cue_random_t){1}, 5), 5, 7))->call.argument;
    cr_assert_eq(read_segments(block, 7), 5);
    cr_assert_eq(read_segments(block, 6), CUE_EINPUT);
    for (size_t bit = 0; bit < 8 * block.size; bit++) {
        uint8_t *copy = cue_copy(&rig.heap, block.data, block.size);
        copy[bit / 8] ^= 1 << bit % 8;
        cr_assert_eq(read_segments(cue_bytes(copy, block.size), 7), CUE_EINPUT);
        if (bit % 8 == 0)
            cr_assert_eq(read_segments(cue_bytes(block.data, bit / 8), 7), CUE_EINPUT);
    }
}

/* A file whose first five gigabytes are never looked at. */
static const uint64_t FAR = UINT64_C(5) << 30;
static cue_buffer_t far_bytes;

static int read_far(cue_file_t *file, uint64_t offset, void *out, size_t size, cue_error_t *error) {
    (void)file, (void)error;
    cr_assert_geq(offset, FAR);
    memcpy(out, far_bytes.items + (offset - FAR), size);
    return 0;
}

static int append_far(cue_file_t *file, cue_bytes_t bytes, cue_error_t *error) {
    (void)error;
    cue_append(&rig.heap, &far_bytes, bytes);
    file->size += bytes.size;
    return 0;
}

Test(shuffle, a_segment_is_found_past_four_gigabytes) {
    cue_file_t file = {&(cue_file_ops_t){read_far, append_far}, FAR};
    cue_block_writer_t writer = {&rig.heap, &rig.error, &file, CUE_FRAME_BYTES};
    cr_assert_eq(cue_block_end_segment(&writer), 0);
    cr_assert_eq(cue_block_put(&writer, text("far"), text("away")), 0);
    cr_assert_eq(cue_block_end_segment(&writer), 0);
    cr_assert_eq(cue_block_end(&writer), 0);
    cue_block_reader_t reader = {&rig.heap, 5};
    cue_record_t record;
    cr_assert_eq(cue_block_open(&reader, &file, 1, 2, &rig.error), 0);
    cr_assert_eq(cue_block_next(&reader, &record, &rig.error), 1);
    cr_assert(cue_same_bytes(record.value, text("away")));
    cr_assert_eq(cue_block_next(&reader, &record, &rig.error), 0);
}
