#include "data/records.h"
#include "rig.h"
#include <math.h>
#include <stdalign.h>

RIG_SUITE(operators);

static int calls;

static int counted(cue_task_t *task, cue_record_t record) {
    calls++;
    int code = cue_counter_add(task, "seen", 1);
    return code != 0 ? code : same(task, record);
}

Test(operators, numbers_sort_as_their_bytes_do) {
    const int64_t ints[] = {INT64_MIN, -256, -1, 0, 1, 255, INT64_MAX};
    const double doubles[] = {-INFINITY, -2.5, -1e-300, 0, 1e-300, 3, INFINITY};
    cue_number_t a, b;
    for (size_t i = 1; i < CUE_LENGTH(ints); i++) {
        cr_assert_lt(cue_compare_bytewise(cue_int(&a, ints[i - 1]), cue_int(&b, ints[i])), 0);
        cr_assert_eq(cue_to_int(cue_int(&a, ints[i])), ints[i]);
        cr_assert_lt(
            cue_compare_bytewise(cue_double(&a, doubles[i - 1]), cue_double(&b, doubles[i])), 0);
        cr_assert_eq(cue_to_double(cue_double(&a, doubles[i])), doubles[i]);
    }
    cr_assert(cue_same_bytes(cue_double(&a, -0.0), cue_double(&b, 0.0)));
}

Test(operators, ranges_are_cut_evenly_even_when_they_span_every_number) {
    cr_assert_str_eq(show(range(-2, 5, 3)), "-2 -1 | 0 1 | 2 3 4 ");
    cr_assert_str_eq(show(range(5, 2, 2)), "");
    rig.plan.limit = 1;
    rows_t rows = collect(range(INT64_MIN, INT64_MAX, 2));
    cr_assert_eq(cue_to_int(rows.items[0].record.key), INT64_MIN);
    cr_assert_eq(cue_to_int(rows.items[1].record.key), -1);
}

Test(operators, a_table_reads_the_same_from_the_plan_and_from_the_driver) {
    cue_record_t items[] = {{text("a"), text("1")}, {{NULL, 0}, text("2")}, {text("c")}};
    dataset_t table = records(items, 3, 4);
    cr_assert_str_eq(show(table), "| a=1 | =2 | c ");
    cue_recipe_t *recipe = recipe_of(table);
    cue_block_id_t id = {CUE_BLOCK_TABLE, table};
    cr_assert_eq(cue_share_block(rig.io, id, recipe->call.argument, 0, &rig.error), 0);
    recipe->call.argument = CUE_EMPTY;
    recipe->table_on_driver = true;
    cr_assert_str_eq(show(table), "| a=1 | =2 | c ");
}

Test(operators, union_and_coalesce_keep_order_whether_pushed_or_pulled) {
    dataset_t both = unite(range(0, 4, 2), map(range(10, 13, 3), "increment"));
    cr_assert_str_eq(show(both), "0 1 | 2 3 | 11 | 12 | 13 ");
    dataset_t fewer = map(coalesce(both, 2), "increment");
    cr_assert_str_eq(show(fewer), "1 2 3 4 | 12 13 14 ");
    cr_assert_str_eq(show(derive(CUE_OP_PARTITION, "copy_all", fewer, 0)), "1 2 3 4 | 12 13 14 ");
}

Test(operators, ten_thousand_steps_of_any_kind_overflow_no_stack) {
    dataset_t maps = range(0, 3, 1), functions = maps, joins = maps, nothing = range(0, 0, 1);
    for (int i = 0; i < 10000; i++) maps = map(maps, "increment");
    cr_assert_str_eq(show(maps), "10000 10001 10002 ");
    for (int i = 0; i < 10000; i++) functions = derive(CUE_OP_PARTITION, "copy_all", functions, 0);
    cr_assert_str_eq(show(functions), "0 1 2 ");
    for (int i = 0; i < 10000; i++) joins = map(coalesce(unite(joins, nothing), 1), "increment");
    cr_assert_str_eq(show(joins), "10000 10001 10002 ");
}

Test(operators, a_dataset_zipped_with_itself_thirty_times_is_computed_once) {
    REGISTER(MAP, map, counted);
    dataset_t doubled = map(range(1, 3, 1), "counted");
    for (int i = 0; i < 30; i++) doubled = derive(CUE_OP_PARTITION, "add_inputs", doubled, doubled);
    cr_assert_str_eq(show(doubled), "1073741824 2147483648 ");
    cr_assert_eq(calls, 2);
}

Test(operators, records_that_wait_go_to_disk_past_the_budget) {
    rig.order.sort_bytes = 1024;
    size_t descriptors = open_descriptors();
    dataset_t shared = derive(CUE_OP_PARTITION, "copy_all", range(0, 5000, 1), 0);
    rows_t rows = collect(derive(CUE_OP_PARTITION, "add_inputs", shared, map(shared, "increment")));
    cr_assert_eq(rows.count, 5000);
    for (size_t i = 0; i < rows.count; i++)
        cr_assert_eq(cue_to_int(rows.items[i].record.key), 2 * (int64_t)i + 1);
    cr_assert_gt(rig.spilled_bytes, 0);
    cr_assert_eq(open_descriptors(), descriptors);
}

static int thousandfold(cue_task_t *task, cue_record_t record) {
    int code = 0;
    for (int i = 0; i < 1000 && code == 0; i++) code = same(task, record);
    return code;
}

Test(operators, a_pulled_map_may_emit_more_than_the_budget_for_one_record) {
    REGISTER(MAP, map, thousandfold);
    rig.order.sort_bytes = 1024;
    rows_t rows =
        collect(derive(CUE_OP_PARTITION, "copy_all", map(range(0, 3, 1), "thousandfold"), 0));
    cr_assert_eq(rows.count, 3000);
    for (size_t i = 0; i < rows.count; i++)
        cr_assert_eq(cue_to_int(rows.items[i].record.key), (int64_t)i / 1000);
}

Test(operators, a_limit_stops_the_source) {
    rig.plan.limit = 2;
    dataset_t endless = map(generate("count_forever", 2), "increment");
    cr_assert_str_eq(show(endless), "1 2 | 1 2 ");
    cr_assert_str_eq(show(coalesce(endless, 1)), "1 2 ");
    dataset_t huge = map(range(0, INT64_MAX, 1), "increment");
    cr_assert_str_eq(show(derive(CUE_OP_PARTITION, "copy_all", huge, 0)), "1 2 ");
    cr_assert_eq(rig.last->records_read, 2);
    cr_assert_eq(rig.gauge.records_read, 2);
}

Test(operators, groups_see_each_key_of_either_input_once) {
    cue_record_t left[] = {{text("b")}, {text("a")}, {text("b"), text("x")}, {text("")}};
    cue_record_t right[] = {{text("c")}, {text("b")}};
    dataset_t first = derive(CUE_OP_SORT, "", records(left, 4, 1), 0);
    dataset_t second = shuffle(records(right, 2, 2), 1, (cue_shuffle_t){.compare = CUE_BYTEWISE});
    cr_assert_str_eq(show(derive(CUE_OP_GROUP, "count_values", first, second)),
                     "=10 a=10 b=21 c=1 ");
    expect_failure(derive(CUE_OP_GROUP, "count_values", first, records(right, 2, 1)),
                   CUE_UNRETRYABLE, "out of order");
}

/* ---- Accumulators ---- */

static int fail_at_end(cue_task_t *task) {
    int code = copy_all(task);
    return code != 0 ? code : cue_fail(task, "attempt %d gave up", cue_task_attempt(task));
}

Test(operators, only_a_partition_computed_to_its_end_accumulates) {
    REGISTER(MAP, map, counted);
    REGISTER(PARTITION, partition, fail_at_end);
    dataset_t seen = map(range(0, 10, 2), "counted");
    collect(seen);
    const cue_update_t *update = traffic()->updates.items;
    cr_assert_eq(traffic()->updates.count, 1);
    cr_assert(update->dataset == seen && update->partition == 1 && cue_to_int(update->value) == 5);
    cr_assert_str_eq(update->combine, CUE_SUM_INT);

    expect_failure(derive(CUE_OP_PARTITION, "fail_at_end", seen, 0), CUE_RAISED, "attempt 0 gave");
    cr_assert_eq(traffic()->updates.count, 1, "it ended before the task failed");
    collect(derive(CUE_OP_PARTITION, "add_inputs", range(0, 2, 2), seen));
    cr_assert_eq(traffic()->updates.count, 0, "its reader stopped early");
    rig.plan.limit = 3;
    collect(seen);
    cr_assert_eq(traffic()->updates.count, 0);
}

static int spoil(cue_task_t *task, cue_total_t *total, cue_bytes_t value) {
    memset(total->data, 0, total->size);
    return cue_fail(task, "spoilt by %zu bytes", value.size);
}

Test(operators, a_failed_merge_leaves_an_accumulator_as_it_was) {
    REGISTER(COMBINE, combine, spoil);
    cue_number_t room;
    cue_buffer_t total = {0};
    cue_append(&rig.heap, &total, cue_int(&room, 40));
    cue_update_t update = {.combine = "spoil", .value = cue_int(&room, 2)};
    cr_assert_eq(cue_merge_update(&rig.functions, &update, &rig.heap, &total, &rig.error),
                 CUE_EFAILED);
    update.combine = CUE_SUM_INT;
    cr_assert_eq(cue_merge_update(&rig.functions, &update, &rig.heap, &total, &rig.error), 0);
    cr_assert_eq(cue_to_int(cue_buffer_bytes(&total)), 42);
}

/* ---- The task's context, and its failures ---- */

static int tell_context(cue_task_t *task) {
    cue_bytes_t shared, argument = cue_task_argument(task);
    int code = cue_task_broadcast(task, 7, &shared);
    if (code != 0) return code;
    cr_assert_eq(((uintptr_t)shared.data | (uintptr_t)argument.data) % alignof(max_align_t), 0);
    cr_assert_null(cue_task_property(task, "absent"));
    code = cue_emit(task, shared, argument);
    return code != 0 ? code
                     : cue_emit(task, text(cue_task_property(task, "pool")),
                                text(cue_task_resource(task, "gpu")));
}

Test(operators, a_function_reads_its_argument_broadcasts_properties_and_resources) {
    REGISTER(PARTITION, partition, tell_context);
    rig.plan.properties = (cue_property_list_t){&(cue_property_t){"pool", "etl"}, 1};
    rig.order.resources = (cue_property_list_t){&(cue_property_t){"gpu", "0,3"}, 1};
    dataset_t told = generate("tell_context", 1);
    recipe_of(told)->call.argument = text("odd");
    expect_failure(told, CUE_RAISED, "broadcast 7 cannot be read");
    for (uint64_t keep_bytes = 0; keep_bytes <= 100; keep_bytes += 100) {
        cue_block_id_t id = {CUE_BLOCK_BROADCAST, 7};
        cr_assert_eq(cue_share_block(rig.io, id, text("shared"), keep_bytes, &rig.error), 0);
        cr_assert_str_eq(show(told), "shared=odd etl=0,3 ");
    }
}

static int misbehave(cue_task_t *task, cue_record_t record) {
    switch (cue_to_int(record.key)) {
    case 0: return 3;
    case 1: return cue_fail_for_good(task, "no use") * 0;
    case 2: return cue_next(task, 0, &record);
    case 3: return cue_emit(task, cue_bytes("", 1 << 30), text("x"));
    default: rig.gauge.stop = true; return cue_task_cancelled(task) ? 0 : 1;
    }
}

Test(operators, each_way_to_fail_is_named_and_the_next_task_runs) {
    REGISTER(MAP, map, misbehave);
    expect_failure(map(range(0, 1, 1), "misbehave"), CUE_RAISED, "'misbehave' returned 3");
    expect_failure(map(range(1, 2, 1), "misbehave"), CUE_UNRETRYABLE, "no use");
    expect_failure(map(range(2, 3, 1), "misbehave"), CUE_UNRETRYABLE, "no input 0");
    expect_failure(map(range(3, 4, 1), "misbehave"), CUE_UNRETRYABLE, "at most 1 GiB");
    expect_failure(map(range(0, 1, 1), "absent"), CUE_UNRETRYABLE, "named 'absent'");
    expect_failure(map(range(0, 1, 1), "copy_all"), CUE_UNRETRYABLE, "not a map function");
    cue_runner_load(rig.runner, rig.order.set, text("\x91"));
    cr_assert_not(run_task(0));
    assert_has(rig.last->failure.items->message, "malformed");
    cr_assert_str_eq(show(range(0, 2, 1)), "0 1 ");
}

Test(operators, a_function_that_returns_0_when_stopped_caches_nothing) {
    REGISTER(MAP, map, misbehave);
    dataset_t stopped = map(range(4, 5, 1), "misbehave");
    recipe_of(stopped)->cache = CUE_CACHE_MEMORY;
    expect_failure(stopped, CUE_KILLED, "told to stop");
    cr_assert_eq(traffic()->written.count, 0);
}

Test(operators, a_large_result_is_a_block_and_too_large_a_one_fails) {
    rig.settings.max_direct_result_bytes = 100;
    rows_t rows = collect(range(0, 20000, 1));
    cr_assert_eq(rows.count, 20000);
    cr_assert_eq(cue_to_int(CUE_LAST(&rows).record.key), 19999);
    cr_assert_eq(rig.last->result.size, 0);
    cr_assert_eq(traffic()->written.items->size, rig.last->result_size);
    rig.plan.max_result_size = 1000;
    expect_failure(generate("count_forever", 1), CUE_UNRETRYABLE, "spark.driver.maxResultSize");
    cr_assert_eq(traffic()->written.count, 0);
}
