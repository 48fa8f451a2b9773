#include "live/store.h"
#include "rig.h"
#include <unistd.h>

RIG_SUITE(cache);

static int calls;

static int noted(cue_task_t *task, cue_record_t record) {
    calls++;
    return same(task, record);
}

static dataset_t cached(cue_cache_level_t level, int64_t count, uint32_t partitions) {
    if (rig.recipes.count == 0) REGISTER(MAP, map, noted);
    dataset_t dataset = map(range(0, count, partitions), "noted");
    recipe_of(dataset)->cache = level;
    return dataset;
}

static void place(dataset_t dataset, uint32_t executor) {
    static cue_cached_t places;
    static uint32_t holder;
    holder = executor;
    places = (cue_cached_t){dataset, {&holder, 1}};
    rig.plan.cached = (cue_cached_list_t){&places, 1};
}

Test(cache, a_partition_is_written_once_and_then_reused) {
    for (cue_cache_level_t level = CUE_CACHE_MEMORY; level <= CUE_CACHE_DISK; level++) {
        calls = 0;
        dataset_t kept = cached(level, 3, 1);
        cr_assert_str_eq(show(map(kept, "increment")), "1 2 3 ");
        cr_assert_eq(traffic()->written.count, 1);
        cr_assert_eq(traffic()->written.items->level, level);
        cr_assert_str_eq(show(derive(CUE_OP_PARTITION, "add_inputs", kept, kept)), "0 2 4 ");
        cr_assert_eq(traffic()->reused.items->owner, kept);
        cr_assert_eq(traffic()->written.count, 0);
        cr_assert_eq(calls, 3);
    }
}

Test(cache, a_partition_is_cached_whole_when_its_reader_stops_early) {
    dataset_t pulled = cached(CUE_CACHE_MEMORY, 4, 1), pushed = cached(CUE_CACHE_MEMORY, 8, 2);
    cr_assert_str_eq(show(derive(CUE_OP_PARTITION, "add_inputs", range(7, 8, 1), pulled)), "7 ");
    rig.plan.limit = 1;
    cr_assert_str_eq(show(coalesce(pushed, 1)), "0 ");
    cr_assert_eq(calls, 8, "the second partition was not needed");
    rig.plan.limit = 0;
    cr_assert_str_eq(show(unite(pulled, pushed)), "0 1 2 3 | 0 1 2 3 | 4 5 6 7 ");
    cr_assert_eq(calls, 12);
}

Test(cache, a_partition_too_large_for_memory_goes_to_disk_only_if_it_may) {
    rig.order.keep_bytes = 100;
    cr_assert_eq(collect(cached(CUE_CACHE_MEMORY, 50, 1)).count, 50);
    cr_assert_eq(traffic()->written.count, 0);
    collect(cached(CUE_CACHE_MEMORY_AND_DISK, 50, 1));
    cr_assert_eq(traffic()->written.items->level, CUE_CACHE_DISK);
    rig.settings.slot_kind = CUE_PROCESS_SLOTS;
    collect(cached(CUE_CACHE_MEMORY, 50, 1));
    cr_assert_eq(traffic()->written.items->level, CUE_CACHE_DISK);
}

Test(cache, a_damaged_partition_has_vanished_and_is_computed_again) {
    dataset_t kept = cached(CUE_CACHE_DISK, 20000, 1);
    collect(kept);
    FILE *file = fopen(cue_format(&rig.heap, "%s/cache-2-0", rig.store->self.scratch), "r+");
    cr_assert(fseek(file, 190000, SEEK_SET) == 0 && fputs("rot", file) >= 0 && fclose(file) == 0);
    place(kept, 1);
    cr_assert_eq(collect(kept).count, 20000);
    cr_assert(traffic()->vanished.count == 1 && traffic()->written.count == 1);
    cr_assert_eq(calls, 40000);
}

Test(cache, another_executors_partition_is_read_while_it_lasts) {
    dataset_t kept = cached(CUE_CACHE_DISK, 3, 1);
    collect(kept);
    cue_runner_destroy(&rig.runner);
    cue_io_t *second =
        cue_store_new(&(cue_store_options_t){rig.folder, .host = "alpha"}, &rig.error);
    rig.io = second;
    rig.order.executor = 2;
    place(kept, 1);
    cr_assert_str_eq(show(kept), "0 1 2 ");
    cr_assert(calls == 3 && rig.last->traffic.count == 0);
    rig.store->ops->remove_block(rig.store, (cue_block_id_t){CUE_BLOCK_CACHE, kept});
    cr_assert_str_eq(show(kept), "0 1 2 ");
    cr_assert(calls == 6 && traffic()->vanished.count == 1);
    cue_store_destroy(&second);
}

static int counted(cue_task_t *task, cue_record_t record) {
    int code = cue_counter_add(task, "records", 1);
    return code != 0 ? code : noted(task, record);
}

static void expect_reuse_only_where_placed(dataset_t kept) {
    rig.order.executor = 1;
    cr_assert_str_eq(show(kept), "0 1 2 ");
    cr_assert_str_eq(show(kept), "0 1 2 ");
    cr_assert_eq(calls, 6, "the scheduler may never hear of the first block");
    place(kept, 1);
    cr_assert_str_eq(show(kept), "0 1 2 ");
    cr_assert_eq(calls, 6);
}

Test(cache, a_block_with_accumulator_updates_is_reused_only_once_they_are_reported) {
    REGISTER(MAP, map, counted);
    dataset_t kept = map(range(0, 3, 1), "counted");
    recipe_of(kept)->cache = CUE_CACHE_MEMORY;
    expect_reuse_only_where_placed(kept);
}

Test(cache, an_unreported_block_of_an_indeterminate_stage_is_not_reused) {
    rig.plan.indeterminate = true;
    expect_reuse_only_where_placed(cached(CUE_CACHE_MEMORY, 3, 1));
}
