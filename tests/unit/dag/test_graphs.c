/* Cutting jobs into stages, sharing those, and what a set says. */
#include "rig.h"

RIG_SUITE(graphs);

Test(graphs, a_shuffle_read_twice_has_one_stage_and_parents_have_lower_ids) {
    uint64_t x = shuffled(source(2), 2), y = shuffled(mapped(x), 2);
    uint64_t job = SUBMIT(zipped(y, x));
    SAME(notices(), "job 0, plan 0, plan 1<0, plan 2<0<1, start 0.0");
    spread(NEXT_SET(0, "0 1"));
    spread(NEXT_SET(1, "0 1"));
    spread(NEXT_SET(2, "0 1"));
    SAME(notices(), "end 0.0, start 1.0, end 1.0, start 2.0, end 2.0, done 0");
    SUCCEEDED(job);
}

Test(graphs, independent_stages_run_side_by_side) {
    uint64_t left = shuffled(source(1), 1), right = shuffled(source(1), 1);
    SUBMIT(zipped(right, left));
    set_t first = NEXT_SET(0, "0"), second = NEXT_SET(1, "0");
    complete(second, B);
    NO_SET();
    complete(first, A);
    cr_assert_not(NEXT_SET(2, "0")->is_map);
}

Test(graphs, a_dataset_zipped_with_itself_many_times_is_walked_once) {
    uint64_t dataset = source(2);
    edit(dataset)->preferences =
        (cue_preference_list_t)LIST(cue_preference_t, {1, LIST(cue_place_t, {"c"})});
    for (int i = 0; i < 60; i++) dataset = zipped(dataset, dataset);
    SUBMIT(dataset);
    set_t set = next_set();
    cr_assert_eq(plan_of(set).recipes.count, 61);
    SAME(places_of(set, 0), "");
    SAME(places_of(set, 1), "c");
}

Test(graphs, a_very_long_narrow_lineage_is_planned_and_freed) {
    uint64_t first = cached(source(1)), last = first;
    for (int i = 0; i < 100000; i++) last = mapped(last);
    SUBMIT(first);
    succeed_caching(next_set(), 0, B, first);
    uint64_t job = SUBMIT(last);
    set_t set = next_set();
    cr_assert_eq(plan_of(set).recipes.count, 100001);
    SAME(places_of(set, 0), "b/2");
    for (uint64_t dataset = last; dataset >= first; dataset--) TELL(dataset_release, dataset);
    TELL(set_retired, 1);
    complete(set, B);
    SUCCEEDED(job);
    cr_assert_eq(releases_of(CUE_BLOCK_CACHE, first), 1);
}

Test(graphs, a_thousand_chained_shuffles_run_in_order) {
    uint64_t dataset = source(1);
    for (int i = 0; i < 1000; i++) dataset = shuffled(dataset, 1);
    uint64_t job = SUBMIT(dataset);
    for (uint64_t stage = 0; stage <= 1000; stage++) complete(NEXT_SET(stage, "0"), A);
    SUCCEEDED(job);
}

Test(graphs, a_job_of_no_partitions_starts_and_succeeds_at_once) {
    SUCCEEDED(SUBMIT(shuffled(source(2), 2), .only_listed = true));
    SAME(notices(), "job 0, done 0");
    NO_SET();
}

Test(graphs, a_full_cache_stands_in_for_lost_shuffle_output_until_a_partition_is_evicted) {
    uint64_t shuffle = shuffled(source(2), 2), kept = cached(mapped(shuffle));
    SUBMIT(kept);
    complete(next_set(), A);
    set_t filling = next_set();
    succeed_caching(filling, 0, B, kept);
    succeed_caching(filling, 1, C, kept);
    lose(A);

    SUBMIT(mapped(kept));
    set_t reading = NEXT_SET(3, "0 1");
    SAME(holders_of(reading, shuffle), "--");
    cue_plan_t plan = plan_of(reading);
    cr_assert_eq(plan.recipes.count, 3, "it can still compute a partition that vanishes");
    cr_assert_arr_eq(plan.cached.items[0].executors.items, ((uint32_t[]){B, C}), 8);
    cr_assert_eq(plan.peers.count, 2);
    complete(reading, B);

    TELL(block_dropped, C, {CUE_BLOCK_CACHE, kept, 1});
    SUBMIT(kept, .only_listed = true, .partitions = LIST(cue_u32_t, 0));
    cr_assert(NEXT_SET(4, "0 1")->is_map);
}

static set_t reducers_after(uint32_t reducers, const uint64_t bytes[4]) {
    SUBMIT(shuffled(source(4), reducers));
    set_t maps = next_set();
    for (uint32_t map = 0; map < 4; map++)
        END_WITH(maps, map, A + map, CUE_SUCCEEDED, .reducer_bytes = {&bytes[map], 1});
    return next_set();
}

Test(graphs, a_reducer_prefers_the_hosts_that_hold_a_fifth_of_its_input) {
    set_t set = reducers_after(2, (uint64_t[]){10, 20, 30, 40});
    SAME(places_of(set, 0), "b c d");
    SAME(places_of(set, 1), "");
}

Test(graphs, a_thousand_reducers_or_the_setting_turn_reducer_locality_off) {
    const uint64_t bytes[] = {0, 0, 0, 1};
    SAME(places_of(reducers_after(999, bytes), 0), "d");
    SAME(places_of(reducers_after(1000, bytes), 0), "");
    rig.settings.reducer_locality = false;
    SAME(places_of(reducers_after(1, bytes), 0), "");
    cr_assert(plan_of(NTH(set_submit, 0)).wants_reducer_bytes);
    cr_assert_not(plan_of(NTH(set_submit, 2)).wants_reducer_bytes);
}

Test(graphs, a_narrow_parent_gives_its_preference_past_a_cogrouped_shuffle) {
    uint64_t shuffle = shuffled(source(1), 1), narrow = source(1);
    edit(shuffle)->recipe.shuffle.reducer_locality = false;
    edit(narrow)->preferences =
        (cue_preference_list_t)LIST(cue_preference_t, {0, LIST(cue_place_t, {"c"}, {"d", D})});
    SUBMIT(zipped(shuffle, narrow));
    END_WITH(next_set(), 0, A, CUE_SUCCEEDED, .reducer_bytes = LIST(cue_u64_t, 100));
    SAME(places_of(next_set(), 0), "c d/4");
}

Test(graphs, a_coalesced_partition_takes_the_first_place_of_those_that_it_reads) {
    uint64_t parent = source(6), joined = mapped(parent);
    edit(parent)->preferences = (cue_preference_list_t)LIST(
        cue_preference_t, {4, LIST(cue_place_t, {"b"})}, {5, LIST(cue_place_t, {"c"})});
    edit(joined)->recipe.partitions = 2;
    edit(joined)->recipe.parents =
        (cue_dependency_list_t)LIST(cue_dependency_t, {parent, CUE_READS_NEIGHBOURS});
    SUBMIT(joined, .only_listed = true, .partitions = LIST(cue_u32_t, 1, 0));
    set_t set = NEXT_SET(0, "1 0");
    SAME(places_of(set, 0), "b");
    SAME(places_of(set, 1), "");
}

Test(graphs, a_stage_too_large_to_send_fails_its_job_with_no_retry_and_the_next_job_works) {
    static const char ARGUMENT[1 << 20];
    uint64_t small = source(1), large = mapped(small);
    edit(large)->recipe.call.argument = cue_bytes(ARGUMENT, sizeof ARGUMENT);
    rig.settings.max_message_mib = 1;
    ENDED(SUBMIT(large), CUE_EUSAGE, "spark.rpc.message.maxSize");
    SAME(notices(), "job 0, plan 0, start 0.0, end 0.0!, done 0!");
    rig.settings.max_message_mib = 2;
    uint64_t job = SUBMIT(large);
    HAS(LAST(notice)->message, "takes 1024 KiB");
    spread(NEXT_SET(1, "0"));
    SUCCEEDED(job);
}

Test(graphs, a_job_that_makes_no_sense_is_refused_with_no_notice) {
    uint64_t good = source(2), orphan = mapped(good);
    edit(orphan)->recipe.parents = (cue_dependency_list_t)LIST(cue_dependency_t, {99});
    ENDED(SUBMIT(orphan), CUE_EUSAGE, "not defined");
    ENDED(SUBMIT(good, .only_listed = true, .partitions = LIST(cue_u32_t, 2)), CUE_EUSAGE, "lacks");
    ENDED(SUBMIT(good, .only_listed = true, .partitions = LIST(cue_u32_t, 1, 1)), CUE_EUSAGE,
          "twice");
    SAME(notices(), "");
}

/* Partitions are listed on the caller's thread, before their dataset is defined. */
Test(graphs, a_graph_that_is_slow_to_be_defined_holds_up_no_other_job) {
    uint64_t slow_half = shuffled(source(1), 1);
    uint64_t quick = SUBMIT(source(1));
    spread(NEXT_SET(0, "0"));
    SUCCEEDED(quick);
    SUBMIT(zipped(slow_half, source(1)));
    cr_assert(NEXT_SET(1, "0")->is_map);
}

Test(graphs, a_stage_takes_the_strictest_needs_of_its_datasets) {
    uint64_t first = source(1), second = mapped(first), third = mapped(second);
    edit(first)->needs = (cue_needs_t){2, LIST(cue_resource_t, {"gpu", 2}), 3, 10, 900};
    edit(second)->needs =
        (cue_needs_t){1, LIST(cue_resource_t, {"fpga", 1}, {"gpu", 1}), 7, 5, 400, true};
    SUBMIT(shuffled(third, 1));
    set_t set = next_set();
    cue_needs_t needs = set->needs;
    cr_assert(needs.cpus == 2 && needs.max_attempts == 7 && needs.side_effects);
    cr_assert(needs.retry_delay_us == 10 && needs.time_limit_us == 400);
    cr_assert(needs.resources.count == 2 && needs.resources.items[0].amount == 2);
    SAME(needs.resources.items[1].name, "fpga");
    spread(set);
    cr_assert_eq(next_set()->needs.cpus, 0, "needs end at a shuffle");
}

Test(graphs, stages_that_run_the_same_functions_have_one_signature) {
    SUBMIT(mapped(source(1)));
    SUBMIT(mapped(source(5)));
    uint64_t other = mapped(source(1));
    edit(other)->recipe.call.function = "g";
    SUBMIT(other);
    uint64_t signature = next_set()->signature;
    cr_assert_eq(next_set()->signature, signature);
    cr_assert_neq(next_set()->signature, signature);
}

Test(graphs, a_plan_names_each_map_output_its_holder_and_the_sink) {
    uint64_t shuffle = shuffled(source(2), 1);
    SUBMIT(shuffle, .sink = CUE_SINK_FILES, .folder = "out", .limit = 5, PROPERTY("k", "v"));
    set_t maps = next_set();
    cue_plan_t plan = plan_of(maps);
    cr_assert(plan.sink == CUE_SINK_SHUFFLE && plan.shuffle.items[0].id == shuffle);
    cr_assert(plan.limit == 0 && !maps->commits);
    uint64_t tasks[] = {succeed(maps, 0, B), 0};
    tasks[1] = succeed(maps, 1, B);

    set_t reducers = next_set();
    plan = plan_of(reducers);
    cr_assert(reducers->commits && plan.sink == CUE_SINK_FILES && plan.limit == 5);
    cr_assert(plan.recipes.count == 1 && plan.peers.count == 1 && plan.max_result_size == 0);
    cr_assert_arr_eq(plan.inputs.items[0].tasks.items, tasks, sizeof tasks);
    SAME(plan.peers.items[0].host, "b");
    SAME(plan.folder, "out");
    SAME(plan.properties.items[0].value, "v");
}

/* ---- Shared stages ---- */

Test(graphs, a_skipped_stage_runs_only_what_was_lost_under_its_new_id) {
    uint64_t shuffle = shuffled(source(2), 1);
    SUBMIT(shuffle);
    spread(next_set());
    spread(next_set());
    notices();
    uint64_t job = SUBMIT(shuffle);
    SAME(notices(), "job 1, plan 2, plan 3<2, start 3.0");
    fail_fetch(NEXT_SET(3, "0"), 0, shuffle, 1, B);
    pass_ms(200);
    complete(NEXT_SET(2, "1"), C);
    spread(NEXT_SET(3, "0"));
    SAME(notices(), "end 3.0!, start 2.1, end 2.1, start 3.1, end 3.1, done 1");
    SUCCEEDED(job);
}

Test(graphs, aborting_a_shared_stage_fails_both_jobs_and_cancels_what_only_they_need) {
    uint64_t shared = shuffled(source(1), 1), own = shuffled(source(1), 1);
    uint64_t first = SUBMIT(shared), second = SUBMIT(zipped(shared, own));
    uint64_t bystander = SUBMIT(source(1));
    set_t maps = NEXT_SET(0, "0");
    NEXT_SET(2, "0");
    abort_set(maps, "it broke");
    FAILED(first, "Job aborted due to stage failure: it broke");
    FAILED(second, "it broke");
    RUNNING(bystander);
    cr_assert(COUNT(stage_cancel) == 2 && NTH(stage_cancel, 0)->stage == 2);
}

Test(graphs, a_shared_stage_outlives_its_first_job_and_then_takes_the_next_one_s_properties) {
    uint64_t shuffle = shuffled(source(1), 1);
    uint64_t first = SUBMIT(shuffle, PROPERTY("spark.scheduler.pool", "one"));
    uint64_t second = SUBMIT(shuffle, PROPERTY("spark.scheduler.pool", "two"));
    set_t maps = NEXT_SET(0, "0");
    cr_assert(maps->names_pool && maps->job == first);
    SAME(maps->pool, "one");
    TELL(cancel, CUE_CANCEL_JOB, first);
    cr_assert_eq(COUNT(stage_cancel), 0);
    complete(maps, A);
    fail_fetch(NEXT_SET(2, "0"), 0, shuffle, 0, A);
    pass_ms(200);
    maps = NEXT_SET(0, "0");
    cr_assert_eq(maps->job, second);
    SAME(maps->pool, "two");
    SAME(plan_of(maps).properties.items[0].value, "two");
    complete(maps, B);
    spread(next_set());
    SUCCEEDED(second);
}
