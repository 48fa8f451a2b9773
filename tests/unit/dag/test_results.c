/* Results, commits and accumulators. */
#include "data/driver.h"
#include "rig.h"

RIG_SUITE(results);

static void return_block(set_t set, uint32_t partition, uint32_t executor, uint64_t bytes) {
    cue_traffic_t traffic = {.written = LIST(cue_block_t, {{CUE_BLOCK_RESULT, set->job}})};
    end_task(set, partition, executor,
             (cue_report_t){.result_size = bytes, .traffic = {&traffic, 1}});
}

static bool may_commit(set_t set, uint32_t partition, uint64_t task) {
    TELL(commit_claim, attempt_at(set, partition, B), task);
    cr_assert(LAST(commit_answer)->task == task && LAST(commit_answer)->executor == B);
    return LAST(commit_answer)->granted;
}

Test(results, a_partition_that_succeeds_twice_is_delivered_and_accumulated_once) {
    uint64_t dataset = source(2), job = SUBMIT(dataset);
    set_t set = next_set();
    for (int i = 0; i < 2; i++)
        END_WITH(set, 1, A, CUE_SUCCEEDED,
                 .updates = LIST(cue_update_t, {dataset, 1, "rows"}, {dataset, 1, "bytes"}));
    cr_assert(COUNT(job_result) == 1 && COUNT(accumulated) == 2);
    RUNNING(job);
}

Test(results, accumulators_count_a_partition_once_across_failures_stages_and_jobs) {
    uint64_t first = source(1), second = mapped(first), job = SUBMIT(shuffled(second, 1));
    const cue_update_t updates[] = {{first, 0, "in"}, {second, 0, "out"}};
    set_t maps = next_set();
    END_WITH(maps, 0, A, CUE_RAISED, .updates = {updates, 1});
    cr_assert_eq(COUNT(accumulated), 1, "a retry might find that partition cached");
    TELL(cancel, CUE_CANCEL_JOB, job);
    for (int i = 0; i < 2; i++) {
        SUBMIT(second);
        END_WITH(next_set(), 0, A, CUE_SUCCEEDED, .updates = {updates, 2});
    }
    cr_assert_eq(COUNT(accumulated), 2);
    SAME(LAST(accumulated)->update.name, "out");
}

Test(results, a_caller_that_cannot_take_a_result_ends_that_job_alone) {
    uint64_t dataset = source(2), failing = SUBMIT(dataset), other = SUBMIT(dataset);
    return_block(next_set(), 0, A, 10);
    TELL(cancel, CUE_CANCEL_JOB, failing, .reason = "the disk is full");
    ENDED(failing, CUE_ECANCELLED, "the disk is full");
    spread(next_set());
    SUCCEEDED(other);
}

Test(results, an_accumulator_that_cannot_be_merged_spoils_neither_the_job_nor_the_others) {
    uint64_t dataset = source(1), job = SUBMIT(dataset);
    END_WITH(next_set(), 0, A, CUE_SUCCEEDED,
             .updates = LIST(cue_update_t, {dataset, 0, "bad", "unknown", {"x", 1}},
                             {dataset, 0, "good", CUE_CONCAT, {"y", 1}}));
    SUCCEEDED(job);
    cue_functions_t functions = {0};
    cue_buffer_t total = {0};
    cue_error_t error;
    cr_assert_lt(
        cue_merge_update(&functions, &NTH(accumulated, 0)->update, &rig.heap, &total, &error), 0);
    cr_assert_eq(
        cue_merge_update(&functions, &NTH(accumulated, 1)->update, &rig.heap, &total, &error), 0);
    cr_assert(total.count == 1 && total.items[0] == 'y');
}

Test(results, a_job_on_some_partitions_runs_and_waits_for_those_alone) {
    uint64_t job = SUBMIT(source(100), .only_listed = true, .partitions = LIST(cue_u32_t, 70, 3));
    set_t set = NEXT_SET(0, "70 3");
    succeed(set, 0, A);
    uint64_t task = end_task(set, 3, A, (cue_report_t){.result_size = 2, .result = {"hi", 2}});
    const cue_ev_job_result_t *result = NTH(job_result, 0);
    cr_assert(result->partition == 3 && result->task == task && result->holder.count == 0);
    cr_assert_arr_eq(result->result.data, "hi", 2);
    RUNNING(job);
    succeed(set, 70, A);
    SUCCEEDED(job);
}

Test(results, a_job_that_keeps_going_delivers_the_rest_and_then_fails) {
    uint64_t job = SUBMIT(shuffled(source(1), 3), .keep_going = true);
    set_t set = next_set();
    cr_assert_not(set->keep_going, "a map task's output cannot be done without");
    spread(set);
    set = next_set();
    cr_assert(set->keep_going);
    TELL(task_finished, attempt_at(set, 1, A), {.outcome = CUE_RAISED});
    TELL(task_finished, attempt_at(set, 1, A), {.outcome = CUE_RAISED}, "it failed twice");
    spread(set);
    cr_assert(COUNT(job_result) == 2 && COUNT(partition_failed) == 1);
    cr_assert_eq(LAST(partition_failed)->partition, 1);
    FAILED(job, "1 of 3 partitions failed; first: it failed twice");
}

Test(results, a_large_result_is_done_once_taken_and_is_computed_again_if_it_cannot_be) {
    rig.settings.max_result_bytes = 250;
    uint64_t job = SUBMIT(source(2));
    set_t set = next_set();
    return_block(set, 0, A, 100);
    return_block(set, 1, B, 100);
    retire(set);
    SAME(LAST(job_result)->holder.items[0].host, "b");
    TELL(result_taken, job, 0, true);
    NO_SET();
    TELL(result_taken, job, 1, false);
    return_block(NEXT_SET(0, "1"), 1, C, 100);
    RUNNING(job);
    TELL(result_taken, job, 1, true);
    SUCCEEDED(job);
    cr_assert_eq(releases_of(CUE_BLOCK_RESULT, job), 0, "the caller may still be reading them");
}

Test(results, a_result_that_can_never_be_taken_fails_the_job) {
    uint64_t job = SUBMIT(source(1));
    for (int i = 0; i < 4; i++) {
        return_block(NEXT_SET(0, "0"), 0, A, 100);
        TELL(result_taken, job, 0, false, "no route");
    }
    FAILED(job, "a result was lost before the driver could fetch it: no route");
}

Test(results, results_whose_sum_is_over_the_limit_abort_the_job_unless_it_is_streamed) {
    rig.settings.max_result_bytes = 250;
    for (int streamed = 0; streamed < 2; streamed++) {
        SUBMIT(source(4), .streamed = streamed);
        set_t set = next_set();
        cr_assert_eq(plan_of(set).max_result_size, streamed ? 0 : 250);
        for (uint32_t partition = 0; partition < 3; partition++)
            return_block(set, partition, A, 100);
    }
    FAILED(0, "3 tasks take 300 bytes, which is more than spark.driver.maxResultSize (250)");
    RUNNING(1);
    NO_SET();
}

Test(results, result_blocks_that_the_caller_will_not_release_are_released_for_it) {
    uint64_t job = SUBMIT(source(3), .streamed = true);
    set_t set = next_set();
    return_block(set, 0, A, 100);
    TELL(cancel, CUE_CANCEL_JOB, job);
    return_block(set, 1, A, 100);
    cr_assert_eq(releases_of(CUE_BLOCK_RESULT, job), 0);
    TELL(blocks_release, CUE_BLOCK_RESULT, job);
    return_block(set, 2, A, 100);
    cr_assert_eq(releases_of(CUE_BLOCK_RESULT, job), 2);

    rig.settings.max_result_bytes = 50;
    job = SUBMIT(source(1));
    return_block(next_set(), 0, A, 100);
    cr_assert_eq(releases_of(CUE_BLOCK_RESULT, job), 1);
}

/* ---- Commits ---- */

Test(results, one_task_may_commit_a_partition_across_stage_attempts) {
    uint64_t shuffle = shuffled(source(1), 2);
    SUBMIT(shuffle, .sink = CUE_SINK_FILES);
    spread(next_set());
    set_t old = next_set();
    cr_assert(may_commit(old, 0, 100));
    fail_fetch(old, 1, shuffle, 0, A);
    pass_ms(200);
    complete(next_set(), B);
    set_t fresh = NEXT_SET(1, "0 1");
    cr_assert_not(may_commit(fresh, 0, 101));
    cr_assert_not(may_commit(old, 0, 100), "not even the holder, a second time");
    cr_assert(may_commit(fresh, 1, 102));
}

Test(results, the_right_to_commit_is_freed_by_its_holder_s_failure_alone) {
    uint64_t job = SUBMIT(source(1), .sink = CUE_SINK_FILES);
    set_t set = next_set();
    cr_assert(may_commit(set, 0, 100));
    end_task(set, 0, A, (cue_report_t){101, CUE_RAISED});
    cr_assert_not(may_commit(set, 0, 102));
    end_task(set, 0, B, (cue_report_t){100, CUE_LOST});
    cr_assert_not(may_commit(set, 0, 101), "it is known to have failed");
    cr_assert(may_commit(set, 0, 103));
    end_task(set, 0, B, (cue_report_t){103});
    SUCCEEDED(job);
    cr_assert(COUNT(job_result) == 1 && LAST(job_result)->task == 103);
    cr_assert_not(may_commit(set, 0, 104));
}

Test(results, copies_that_end_together_leave_one_winner_for_each_part_file) {
    uint64_t job = SUBMIT(source(4), .sink = CUE_SINK_FILES);
    set_t set = next_set();
    for (uint32_t part = 0; part < 4; part++) {
        cr_assert(may_commit(set, part, 100 + part));
        cr_assert_not(may_commit(set, part, 200 + part));
        end_task(set, part, A, (cue_report_t){200 + part, CUE_DENIED});
        end_task(set, part, B, (cue_report_t){100 + part});
        cr_assert_eq(NTH(job_result, part)->task, 100 + part);
    }
    SUCCEEDED(job);
    cr_assert_eq(COUNT(job_result), 4);
}
