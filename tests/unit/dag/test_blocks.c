/* Where cached partitions are thought to be, when blocks are released, and dag's own memory. */
#include "rig.h"

RIG_SUITE(blocks);

static set_t read_again(uint64_t dataset) {
    SUBMIT(dataset);
    return next_set();
}

#define PARTITION_0_OF(dataset) LIST(cue_block_id_t, {CUE_BLOCK_CACHE, dataset, 0})

Test(blocks, a_second_copy_takes_over_when_the_first_is_evicted_or_lost) {
    uint64_t kept = cached(source(1));
    succeed_caching(read_again(kept), 0, A, kept);
    succeed_caching(read_again(kept), 0, B, kept);
    SAME(places_of(read_again(kept), 0), "b/2 a/1");
    TELL(block_dropped, B, {CUE_BLOCK_CACHE, kept, 0});
    SAME(places_of(read_again(kept), 0), "a/1");
    lose(A);
    SAME(places_of(read_again(kept), 0), "");
}

Test(blocks, a_vanished_partition_is_forgotten_unless_it_was_cached_again_since) {
    uint64_t kept = cached(source(1));
    succeed_caching(read_again(kept), 0, A, kept);
    set_t first = read_again(kept), second = read_again(kept);
    END_WITH(first, 0, B, CUE_RAISED, .vanished = PARTITION_0_OF(kept),
             .written = LIST(cue_block_t, {{CUE_BLOCK_CACHE, kept, 0}}));
    END_WITH(second, 0, C, CUE_RAISED, .vanished = PARTITION_0_OF(kept));
    SAME(places_of(read_again(kept), 0), "b/2");
}

Test(blocks, a_cache_forgotten_for_a_failed_fetch_comes_back_when_it_is_used) {
    uint64_t kept = cached(source(1)), shuffle = shuffled(kept, 1);
    succeed_caching(read_again(shuffle), 0, A, kept);
    fail_fetch(next_set(), 0, shuffle, 0, A);
    set_t set = read_again(kept);
    SAME(places_of(set, 0), "");
    END_WITH(set, 0, A, CUE_SUCCEEDED, .reused = PARTITION_0_OF(kept));
    SAME(places_of(read_again(kept), 0), "a/1");
}

Test(blocks, uncaching_releases_what_was_kept_and_what_running_tasks_add) {
    uint64_t kept = cached(source(2));
    set_t set = read_again(kept);
    succeed_caching(set, 0, A, kept);
    edit(kept)->recipe.cache = CUE_CACHE_NONE;
    redefine(kept);
    cr_assert_eq(releases_of(CUE_BLOCK_CACHE, kept), 1);
    succeed_caching(set, 1, A, kept);
    cr_assert_eq(releases_of(CUE_BLOCK_CACHE, kept), 2);
    cr_assert_eq(read_again(kept)->preferences.count, 0);
}

Test(blocks, a_released_dataset_s_blocks_go_once_no_task_can_write_more) {
    uint64_t table = cached(source(1)), shuffle = shuffled(table, 1);
    edit(table)->recipe.table_on_driver = true;
    set_t maps = read_again(shuffle);
    TELL(cancel, CUE_CANCEL_ALL);
    TELL(dataset_release, shuffle);
    TELL(dataset_release, table);
    cr_assert_eq(COUNT(blocks_release), 0);
    retire(maps);
    cr_assert_eq(releases_of(CUE_BLOCK_SHUFFLE, shuffle), 1);
    cr_assert_eq(releases_of(CUE_BLOCK_CACHE, table), 1);
    cr_assert_eq(releases_of(CUE_BLOCK_TABLE, table), 1);
}

static void run_and_release_a_shuffle_job(void) {
    uint64_t kept = cached(source(8)), shuffle = shuffled(kept, 8);
    set_t maps = read_again(shuffle);
    succeed_caching(maps, 0, A, kept);
    spread(maps);
    spread(next_set());
    TELL(dataset_release, shuffle);
    TELL(dataset_release, kept);
}

Test(blocks, memory_stays_level_over_many_jobs) {
    for (int i = 0; i < 200; i++) run_and_release_a_shuffle_job();
    size_t warm = cue_heap_bytes(&rig.dag.heap);
    for (int i = 0; i < 1000; i++) run_and_release_a_shuffle_job();
    cr_assert_lt(cue_heap_bytes(&rig.dag.heap), warm + 1000, "less than a byte for each job");
}

Test(blocks, ten_thousand_maps_by_ten_thousand_reducers_take_under_a_megabyte) {
    spread(read_again(shuffled(source(10000), 10000)));
    cr_assert_eq(next_set()->count, 10000);
    cr_assert_lt(cue_heap_bytes(&rig.dag.heap), 1 << 20);
}
