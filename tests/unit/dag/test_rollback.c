/* Stages whose second run may give other records. */
#include "rig.h"

RIG_SUITE(rollback);

static uint64_t random_shuffle(uint32_t maps, uint32_t reducers) {
    return shuffled(declared(source(maps), CUE_INDETERMINATE), reducers);
}

/* Whether losing one output of this shuffle of two maps makes both run again. */
static bool reruns_whole(uint64_t shuffle) {
    uint64_t job = SUBMIT(shuffle);
    set_t set = next_set();
    for (; set->is_map && plan_of(set).shuffle.items[0].id != shuffle; set = next_set())
        complete(set, C);
    spread(set);
    fail_fetch(next_set(), 0, shuffle, 0, A);
    pass_ms(200);
    bool whole = next_set()->count == 2;
    TELL(cancel, CUE_CANCEL_JOB, job);
    return whole;
}

Test(rollback, an_order_sensitive_step_after_a_shuffle_is_indeterminate) {
    cr_assert(
        reruns_whole(shuffled(declared(mapped(shuffled(source(1), 2)), CUE_ORDER_SENSITIVE), 1)));
    cr_assert(reruns_whole(repartitioned(shuffled(source(1), 2), 1)));
    cr_assert(reruns_whole(repartitioned(declared(source(2), CUE_UNORDERED), 1)));
    cr_assert(reruns_whole(shuffled(random_shuffle(1, 2), 1)));
}

Test(rollback, an_order_sensitive_step_on_ordered_input_is_not) {
    cr_assert_not(reruns_whole(repartitioned(declared(source(2), CUE_ORDER_SENSITIVE), 1)));
    cr_assert_not(reruns_whole(shuffled(shuffled(source(1), 2), 1)));
    uint64_t sorted = shuffled(source(1), 2);
    edit(sorted)->recipe.shuffle = (cue_shuffle_t){.combine.function = "sum", .compare = "less"};
    cr_assert_not(reruns_whole(repartitioned(sorted, 1)));
}

Test(rollback, it_is_the_writer_that_counts_and_not_the_reader) {
    uint64_t shuffle = shuffled(source(2), 2);
    uint64_t job = SUBMIT(declared(mapped(shuffle), CUE_INDETERMINATE));
    spread(next_set());
    set_t reader = next_set();
    succeed(reader, 0, C);
    fail_fetch(reader, 1, shuffle, 0, A);
    pass_ms(200);
    complete(NEXT_SET(0, "0"), C);
    spread(NEXT_SET(1, "1"));
    SUCCEEDED(job);
}

Test(rollback, one_lost_output_reruns_all_of_the_stage_and_of_the_map_stages_after_it) {
    uint64_t first = repartitioned(shuffled(source(1), 2), 2), job = SUBMIT(shuffled(first, 1));
    complete(next_set(), D);
    spread(next_set());
    set_t reader = NEXT_SET(2, "0 1");
    succeed(reader, 0, C);
    fail_fetch(reader, 1, first, 0, A);
    pass_ms(200);
    complete(NEXT_SET(1, "0 1"), C);
    spread(NEXT_SET(2, "0 1"));
    spread(NEXT_SET(3, "0"));
    SUCCEEDED(job);
}

Test(rollback, a_job_that_has_delivered_a_partition_fails_and_says_why) {
    uint64_t shuffle = random_shuffle(2, 2), job = SUBMIT(shuffle);
    spread(next_set());
    set_t reader = next_set();
    succeed(reader, 0, C);
    fail_fetch(reader, 1, shuffle, 0, A);
    FAILED(job, "cannot rollback the ResultStage 1");
}

Test(rollback, a_partition_delivered_before_the_resubmission_still_fails_the_job) {
    uint64_t shuffle = random_shuffle(2, 2), job = SUBMIT(shuffle);
    spread(next_set());
    set_t reader = next_set();
    fail_fetch(reader, 1, shuffle, 0, A);
    succeed(reader, 0, C);
    RUNNING(job);
    pass_ms(200);
    FAILED(job, "cannot rollback");
    NO_SET();
}

Test(rollback, a_late_success_of_an_old_attempt_is_neither_recorded_nor_announced) {
    uint64_t first = shuffled(source(1), 2), second = repartitioned(first, 1);
    SUBMIT(second);
    complete(next_set(), A);
    set_t old = next_set();
    fail_fetch(old, 0, first, 0, A);
    pass_ms(200);
    complete(next_set(), B);
    set_t fresh = NEXT_SET(1, "0 1");
    succeed(old, 1, D);
    succeed(fresh, 0, C);
    NO_SET();
    cr_assert_eq(COUNT(partition_done), 0);
    succeed(fresh, 1, C);
    SAME(holders_of(next_set(), second), "CC");
}

Test(rollback, a_late_result_of_the_old_run_is_dropped_and_may_not_commit) {
    uint64_t shuffle = random_shuffle(2, 3), job = SUBMIT(shuffle, .sink = CUE_SINK_FILES);
    spread(next_set());
    set_t old = next_set();
    TELL(commit_claim, attempt_at(old, 0, C), 100);
    fail_fetch(old, 2, shuffle, 0, A);
    pass_ms(200);
    end_task(old, 0, C, (cue_report_t){100});
    TELL(commit_claim, attempt_at(old, 1, C), 101);
    cr_assert(COUNT(job_result) == 0 && !LAST(commit_answer)->granted);
    complete(NEXT_SET(0, "0 1"), B);
    set_t fresh = NEXT_SET(1, "0 1 2");
    TELL(commit_claim, attempt_at(fresh, 0, C), 102);
    cr_assert(LAST(commit_answer)->granted);
    spread(fresh);
    SUCCEEDED(job);
}

Test(rollback, output_that_may_have_been_read_is_not_replaced_by_a_late_copy) {
    uint64_t shuffle = random_shuffle(2, 1);
    SUBMIT(shuffle);
    set_t maps = next_set();
    succeed(maps, 0, A);
    succeed(maps, 1, B);
    set_t reader = next_set();
    lose(A);
    succeed(maps, 0, C);
    fail_fetch(reader, 0, shuffle, 0, A);
    pass_ms(200);
    NEXT_SET(0, "0 1");
}

Test(rollback, a_finished_branch_is_run_again_so_that_a_join_sees_one_run) {
    uint64_t random = random_shuffle(2, 1), branch = shuffled(random, 1);
    uint64_t job = SUBMIT(zipped(random, branch));
    spread(next_set());
    complete(next_set(), C);
    fail_fetch(next_set(), 0, random, 0, A);
    pass_ms(200);
    for (uint64_t stage = 0; stage < 3; stage++) complete(NEXT_SET(stage, stage ? "0" : "0 1"), C);
    SUCCEEDED(job);
}

Test(rollback, another_job_s_running_reader_starts_again) {
    uint64_t shuffle = random_shuffle(2, 2);
    SUBMIT(shuffle);
    spread(next_set());
    set_t failing = next_set();
    uint64_t job = SUBMIT(shuffle);
    set_t unaware = next_set();
    fail_fetch(failing, 0, shuffle, 0, A);
    pass_ms(200);
    succeed(unaware, 0, C);
    cr_assert_eq(COUNT(job_result), 0);
    cr_assert_eq(NTH(stage_cancel, 0)->stage, unaware->stage);
    complete(NEXT_SET(0, "0 1"), C);
    NEXT_SET(1, "0 1");
    spread(NEXT_SET(2, "0 1"));
    SUCCEEDED(job);
}

Test(rollback, caches_of_the_old_run_go_and_are_not_used_while_its_tasks_may_write_them) {
    uint64_t random = random_shuffle(2, 3), kept = cached(mapped(random));
    SUBMIT(shuffled(kept, 1));
    spread(next_set());
    set_t old = next_set();
    succeed_caching(old, 0, C, kept);
    fail_fetch(old, 1, random, 0, A);
    pass_ms(200);
    cr_assert_eq(releases_of(CUE_BLOCK_CACHE, kept), 1);
    complete(next_set(), C);
    cue_plan_t plan = plan_of(NEXT_SET(1, "0 1 2"));
    cr_assert(plan.cached.count == 0 && plan.recipes.items[1].cache == CUE_CACHE_NONE);
    retire(old);
    cr_assert_eq(releases_of(CUE_BLOCK_CACHE, kept), 2);
    SUBMIT(kept);
    cr_assert_eq(plan_of(next_set()).recipes.items[1].cache, CUE_CACHE_MEMORY);
}
