/* Fetch failures, lost executors, and task ends that come late or twice. */
#include "rig.h"

RIG_SUITE(recovery);

enum { M, R }; /* the stages of a job with one shuffle */

static uint64_t shuffle, job;

/* Runs M, with one output on each of A, B and so on, and gives R's first set. */
static set_t start_reading(uint32_t maps, uint32_t reducers) {
    job = SUBMIT(shuffle = shuffled(source(maps), reducers));
    spread(next_set());
    return next_set();
}

/* The reader fails to fetch from A; the writer runs there again; gives the reader's next set. */
static set_t lose_and_mend(set_t reader, uint64_t lost) {
    fail_fetch(reader, partition_of(reader, 0), lost, 0, A);
    retire(reader);
    pass_ms(200);
    complete(next_set(), A);
    return next_set();
}

Test(recovery, many_fetch_failures_of_one_attempt_count_once_and_resubmit_once) {
    set_t reader = start_reading(2, 8);
    notices();
    for (uint32_t task = 0; task < 8; task++) {
        fail_fetch(reader, task, shuffle, 0, A);
        pass_ms(20);
    }
    pass_ms(39);
    NO_SET();
    pass_ms(1);
    SAME(notices(), "end 1.0!, start 0.1");
    complete(NEXT_SET(M, "0"), C);
    SAME(holders_of(next_set(), shuffle), "CB");
    pass_ms(1000);
    NO_SET();
    cr_assert_eq(COUNT(stage_cancel), 0, "running tasks are left to finish");
}

static void fail_four_times(void) {
    set_t reader = start_reading(1, 1);
    for (int i = 0; i < 3; i++) reader = lose_and_mend(reader, shuffle);
    RUNNING(job);
    fail_fetch(reader, 0, shuffle, 0, A);
}

Test(recovery, the_fourth_fetch_failure_in_a_row_aborts_the_job) {
    fail_four_times();
    FAILED(job,
           "has failed the maximum allowable number of times: 4. The last time: no such block");
}

Test(recovery, failures_are_counted_for_each_stage_and_only_since_its_last_success) {
    uint64_t first = shuffled(source(1), 1), second = shuffled(first, 1);
    job = SUBMIT(second);
    complete(next_set(), A);
    set_t middle = next_set();
    for (int i = 0; i < 3; i++) middle = lose_and_mend(middle, first);
    complete(middle, B);
    fail_fetch(NEXT_SET(2, "0"), 0, second, 0, B);
    pass_ms(200);
    middle = NEXT_SET(1, "0");
    for (int i = 0; i < 3; i++) middle = lose_and_mend(middle, first);
    complete(middle, B);
    complete(NEXT_SET(2, "0"), B);
    SUCCEEDED(job);
}

Test(recovery, a_job_after_an_aborted_one_still_recovers) {
    fail_four_times();
    set_t reader = start_reading(1, 1);
    spread(lose_and_mend(reader, shuffle));
    SUCCEEDED(job);
}

Test(recovery, a_second_report_starts_no_second_attempt_but_its_output_is_rerun_afterwards) {
    set_t reader = start_reading(3, 2);
    fail_fetch(reader, 0, shuffle, 0, A);
    pass_ms(200);
    set_t rerun = NEXT_SET(M, "0");
    fail_fetch(reader, 1, shuffle, 1, B);
    pass_ms(200);
    NO_SET();
    complete(rerun, C);
    complete(NEXT_SET(M, "1"), C);
    SAME(holders_of(NEXT_SET(R, "0 1"), shuffle), "CCC");
}

Test(recovery, a_fetch_failure_of_an_old_attempt_is_ignored) {
    set_t old = start_reading(2, 2);
    fail_fetch(old, 0, shuffle, 0, A);
    pass_ms(200);
    complete(next_set(), C);
    set_t fresh = next_set();
    fail_fetch(old, 1, shuffle, 1, B);
    pass_ms(200);
    NO_SET();
    spread(fresh);
    SUCCEEDED(job);
    SUBMIT(shuffle);
    SAME(holders_of(next_set(), shuffle), "CB");
}

Test(recovery, a_loss_is_traced_back_through_parents_and_each_reruns_only_what_is_missing) {
    uint64_t first = shuffled(source(2), 2), second = shuffled(first, 2);
    job = SUBMIT(second);
    spread(next_set());
    spread(next_set());
    set_t reader = next_set();
    succeed(reader, 0, C);
    fail_fetch(reader, 1, second, 0, A);
    pass_ms(200);
    for (uint64_t stage = 0; stage < 3; stage++)
        complete(NEXT_SET(stage, stage < 2 ? "0" : "1"), C);
    SUCCEEDED(job);
}

Test(recovery, a_cache_elsewhere_spares_the_parent_and_draws_the_rerun) {
    uint64_t kept = cached(shuffled(source(1), 1)), second = shuffled(kept, 1);
    SUBMIT(kept);
    complete(next_set(), A);
    succeed_caching(next_set(), 0, C, kept);
    SUBMIT(second);
    complete(NEXT_SET(3, "0"), A);
    fail_fetch(next_set(), 0, second, 0, A);
    pass_ms(200);
    SAME(places_of(NEXT_SET(3, "0"), 0), "c/3");
}

Test(recovery, a_report_that_names_no_executor_resubmits_and_wipes_nothing) {
    set_t reader = start_reading(2, 1);
    fail_fetch(reader, 0, shuffle, 0, NOWHERE);
    notices();
    pass_ms(200);
    SAME(notices(), "start 0.1, end 0.1, start 1.1");
    SAME(holders_of(NEXT_SET(R, "0"), shuffle), "AB");
}

Test(recovery, output_that_a_shuffle_service_keeps_goes_at_the_first_failed_fetch) {
    rig.settings.shuffle_service = true;
    set_t reader = start_reading(5, 2);
    lose(A);
    SUBMIT(shuffle);
    set_t other = next_set();
    SAME(holders_of(other, shuffle), "ABCDA");
    cr_assert_eq(plan_of(other).peers.count, 4);
    fail_fetch(reader, 0, shuffle, 0, A);
    fail_fetch(reader, 1, shuffle, 4, A);
    pass_ms(200);
    NEXT_SET(M, "0 4");
    NO_SET();
}

Test(recovery, a_failed_fetch_can_be_set_to_wipe_the_whole_host) {
    rig.settings.shuffle_service = rig.settings.fetch_failure_wipes_host = true;
    join(5, "a");
    SUBMIT(shuffle = shuffled(source(3), 1));
    set_t maps = next_set();
    succeed(maps, 0, A);
    succeed(maps, 1, B);
    succeed(maps, 2, 5);
    fail_fetch(next_set(), 0, shuffle, 0, A);
    pass_ms(200);
    NEXT_SET(M, "0 2");
}

Test(recovery, a_report_of_the_old_epoch_does_not_wipe_an_executor_again) {
    set_t reader = start_reading(9, 2);
    fail_fetch(reader, 0, shuffle, 0, A);
    pass_ms(200);
    set_t rerun = NEXT_SET(M, "0 4 8");
    succeed(rerun, 0, A);
    succeed(rerun, 4, A);
    fail_fetch(reader, 1, shuffle, 4, A);
    succeed(rerun, 8, A);
    pass_ms(200);
    NEXT_SET(M, "4");
}

Test(recovery, the_original_may_finish_the_job_after_its_copy_failed_a_fetch) {
    set_t reader = start_reading(1, 1);
    fail_fetch(reader, 0, shuffle, 0, A);
    pass_ms(200);
    NEXT_SET(M, "0");
    notices();
    succeed(reader, 0, B);
    SUCCEEDED(job);
    SAME(notices(), "end 0.1!, done 0");
    cr_assert_eq(NTH(stage_cancel, 0)->stage, M);
}

Test(recovery, cancelling_before_the_resubmission_kills_the_failed_attempt_and_starts_nothing) {
    set_t reader = start_reading(1, 2);
    fail_fetch(reader, 0, shuffle, 0, A);
    notices();
    TELL(cancel, CUE_CANCEL_JOB, job);
    cr_assert(COUNT(stage_cancel) == 1 && LAST(stage_cancel)->stage == R);
    pass_ms(200);
    SAME(notices(), "done 0!");
}

/* ---- Late and repeated ends ---- */

Test(recovery, a_success_from_a_lost_executor_is_run_again_before_the_reader_starts) {
    SUBMIT(shuffle = shuffled(source(2), 1));
    set_t maps = next_set();
    lose(A);
    succeed(maps, 0, A);
    NO_SET();
    succeed(maps, 1, B);
    complete(NEXT_SET(M, "0"), B);
    SAME(holders_of(NEXT_SET(R, "0"), shuffle), "BB");
}

Test(recovery, a_success_launched_before_its_executor_failed_a_fetch_is_not_trusted) {
    set_t reader = start_reading(1, 1);
    SUBMIT(shuffled(source(1), 1));
    set_t maps = next_set();
    fail_fetch(reader, 0, shuffle, 0, A);
    complete(maps, A);
    complete(NEXT_SET(2, "0"), A);
    NEXT_SET(3, "0");
}

Test(recovery, finished_maps_of_a_lost_executor_rerun_in_the_same_attempt) {
    SUBMIT(shuffle = shuffled(source(3), 1));
    set_t maps = next_set();
    for (uint32_t map = 0; map < 2; map++) succeed(maps, map, A);
    for (uint32_t map = 0; map < 2; map++) TELL(task_resubmitted, maps->set, M, map);
    lose(A);
    for (uint32_t map = 3; map-- > 0;) {
        NO_SET();
        succeed(maps, map, B);
    }
    SAME(holders_of(NEXT_SET(R, "0"), shuffle), "BBB");
    NO_SET();
}

/* Three stages. The middle one has failed a fetch of its partition 0, and its parent is running
 * again. Gives the middle one's old set. */
static set_t interrupt_the_middle(void) {
    uint64_t first = shuffled(source(1), 3);
    job = SUBMIT(shuffle = shuffled(first, 1));
    complete(next_set(), A);
    set_t old = next_set();
    fail_fetch(old, 0, first, 0, A);
    pass_ms(200);
    return old;
}

static set_t restart_the_middle(void) {
    complete(NEXT_SET(0, "0"), D);
    return NEXT_SET(1, "0 1 2");
}

Test(recovery, successes_of_two_attempts_together_complete_a_stage) {
    set_t old = interrupt_the_middle(), fresh = restart_the_middle();
    succeed(fresh, 0, C);
    succeed(old, 1, B);
    NO_SET();
    succeed(old, 2, B);
    SAME(holders_of(NEXT_SET(2, "0"), shuffle), "CBB");
}

Test(recovery, a_success_of_an_old_attempt_is_announced_so_that_the_new_one_skips_it) {
    set_t old = interrupt_the_middle(), fresh = restart_the_middle();
    succeed(old, 2, B);
    succeed(fresh, 0, C);
    succeed(fresh, 1, C);
    retire(fresh);
    cr_assert_eq(COUNT(partition_done), 1);
    cr_assert(LAST(partition_done)->stage == 1 && LAST(partition_done)->partition == 2);
    NEXT_SET(2, "0");
    NO_SET();
}

Test(recovery, an_old_success_from_a_lost_executor_needs_a_further_attempt_after_the_live_one) {
    set_t old = interrupt_the_middle(), fresh = restart_the_middle();
    lose(B);
    succeed(old, 2, B);
    succeed(fresh, 0, C);
    NO_SET();
    succeed(fresh, 1, C);
    cr_assert_eq(NEXT_SET(1, "2")->stage_attempt, 2);
}

Test(recovery, a_set_that_retires_with_a_partition_pending_is_followed_by_another) {
    set_t old = interrupt_the_middle(), fresh = restart_the_middle();
    succeed(old, 2, B);
    succeed(fresh, 2, B);
    TELL(task_resubmitted, fresh->set, 1, 2); /* It crosses the announcement of the first. */
    lose(B);
    succeed(fresh, 0, C);
    succeed(fresh, 1, C);
    NO_SET();
    retire(fresh);
    NEXT_SET(1, "2");
}

Test(recovery, a_waiting_stage_that_late_successes_finished_completes_with_no_task) {
    set_t old = interrupt_the_middle();
    complete(old, B);
    notices();
    complete(NEXT_SET(0, "0"), D);
    SAME(notices(), "end 0.1, start 1.1, end 1.1, start 2.0");
    NEXT_SET(2, "0");
}

Test(recovery, aborting_a_stage_behind_an_available_one_lets_the_job_go_on) {
    complete(interrupt_the_middle(), B);
    abort_set(NEXT_SET(0, "0"), "it broke");
    spread(NEXT_SET(2, "0"));
    SUCCEEDED(job);
}

Test(recovery, a_task_that_ends_after_its_stage_was_forgotten_changes_nothing) {
    job = SUBMIT(shuffle = shuffled(source(2), 1));
    set_t maps = next_set();
    TELL(cancel, CUE_CANCEL_JOB, job);
    size_t heard = rig.heard.count;
    succeed(maps, 0, A);
    fail_fetch(maps, 1, shuffle, 0, A);
    abort_set(maps, "late");
    SAME(cue_dag_class.leftover(rig.dag.state), "a task set");
    retire(maps);
    cr_assert_null(cue_dag_class.leftover(rig.dag.state));
    cr_assert_eq(rig.heard.count, heard);
    SUBMIT(shuffle);
    NEXT_SET(2, "0 1");
}

Test(recovery, only_the_limit_on_all_attempts_ends_a_loop_of_dying_executors) {
    rig.settings.max_stage_attempts = 6;
    job = SUBMIT(shuffled(source(1), 1));
    for (uint32_t executor = 10; executor < 16; executor++) {
        join(executor, "e");
        lose(executor);
        complete(NEXT_SET(M, "0"), executor);
    }
    FAILED(job, "all 6 attempts of spark.stage.maxAttempts");
}

Test(recovery, a_loss_starts_no_stage_and_changes_the_capacity) {
    start_reading(2, 1);
    cr_assert_eq(LAST(capacity)->cores, 8);
    lose(A);
    lose(A);
    pass_ms(1000);
    NO_SET();
    cr_assert_eq(LAST(capacity)->cores, 6);
}

Test(recovery, reports_that_make_no_sense_do_no_harm) {
    uint64_t kept = cached(source(1));
    job = SUBMIT(shuffle = shuffled(kept, 1));
    set_t maps = next_set();
    END_WITH(maps, 7, A, CUE_SUCCEEDED,
             .written = LIST(cue_block_t, {{CUE_BLOCK_CACHE, kept, 7}}, {{CUE_BLOCK_CACHE, 99}},
                             {{CUE_BLOCK_RESULT}}),
             .vanished = LIST(cue_block_id_t, {CUE_BLOCK_CACHE, kept, UINT64_MAX}),
             .updates = LIST(cue_update_t, {kept, 7}, {99}));
    END_WITH(maps, 0, A, CUE_SUCCEEDED, .reducer_bytes = LIST(cue_u64_t, UINT64_MAX, 1, 1));
    fail_fetch(NEXT_SET(R, "0"), 0, 99, 0, A);
    pass_ms(200);
    fail_fetch(NEXT_SET(R, "0"), 0, shuffle, UINT32_MAX, 99);
    pass_ms(200);
    end_task(NEXT_SET(R, "0"), 0, A, (cue_report_t){.outcome = CUE_FETCH_FAILED});
    pass_ms(200);
    spread(NEXT_SET(R, "0"));
    SUCCEEDED(job);
    cr_assert_eq(COUNT(accumulated), 0);
}

/* ---- Exclusion ---- */

Test(recovery, a_stuck_set_fails_its_job_at_the_deadline_however_busy_other_jobs_are) {
    job = SUBMIT(source(1));
    set_t stuck = next_set();
    for (int second = 0; second < 120; second++) {
        RUNNING(job);
        TELL(set_stuck, stuck->set, stuck->stage, "task 0 is excluded everywhere; last: boom");
        SUBMIT(source(1));
        spread(next_set());
        pass_ms(1000);
    }
    FAILED(job, "excluded everywhere; last: boom");
    cr_assert_eq(LAST(stage_cancel)->stage, stuck->stage);
}

Test(recovery, the_deadline_of_a_set_goes_when_it_is_unstuck_or_superseded) {
    uint64_t other = SUBMIT(source(1));
    set_t unstuck = next_set(), superseded = start_reading(1, 2);
    TELL(set_stuck, unstuck->set, unstuck->stage, "stuck");
    TELL(set_stuck, superseded->set, superseded->stage, "stuck");
    TELL(set_unstuck, unstuck->set, unstuck->stage);
    fail_fetch(superseded, 0, shuffle, 0, A);
    pass_ms(200000);
    RUNNING(other);
    RUNNING(job);
}
