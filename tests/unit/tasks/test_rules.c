/* The rules that the recorded scenarios cannot show: rounds that start by themselves, timers, and
 * what stagecue adds to Spark. */
#include "rig.h"

RIG_SUITE(rules);

static deed_t always_fails(const cue_ev_slot_run_t *run) {
    (void)run;
    return (deed_t){20 * MS, CUE_RAISED};
}

static deed_t first_task_fails(const cue_ev_slot_run_t *run) {
    return (deed_t){20 * MS, run->partition == 0 ? CUE_RAISED : CUE_SUCCEEDED};
}

static deed_t fails_on_executor_one(const cue_ev_slot_run_t *run) {
    return (deed_t){20 * MS, run->executor == 1 ? CUE_RAISED : CUE_SUCCEEDED};
}

/* ---- retries ---- */

Test(rules, a_set_may_have_its_own_number_of_attempts) {
    START();
    rig_join(1, 0);
    set_t *set = SUBMIT_SCRIPT(always_fails, .count = 1, .name = "load", .needs.max_attempts = 6);
    rig_finish();
    cr_assert_eq(set->outcomes[CUE_RAISED], 6);
    cr_assert_str_eq(set->message, "task 0 of stage 1 (load) failed 6 times, the last on executor "
                                   "1 (h1): the disk is on fire");
}

Test(rules, a_retry_waits_out_its_delay_while_other_tasks_run) {
    START("stagecue.task.retryDelay", "500ms", "spark.task.maxFailures", "2");
    rig_join(1, 0);
    set_t *set = SUBMIT_SCRIPT(first_task_fails, .count = 3);
    rig_run_for(120 * MS);
    cr_assert_eq(set->outcomes[CUE_SUCCEEDED], 2);
    HAS(rig_why(set), "task 0 of stage 1 failed, and is tried again after its retry delay, in 0.4");
    rig_finish();
    cr_assert(set->retired_at_us >= 540 * MS && set->retired_at_us < 541 * MS);
}

Test(rules, executors_are_told_the_needs_with_the_settings_filled_in) {
    START("stagecue.task.timeLimit", "50ms", "spark.task.cpus", "2");
    rig_join(2, 0);
    set_t *set = SUBMIT(SECONDS, .count = 1);
    rig_finish();
    cr_assert(set->needs.cpus == 2 && set->needs.max_attempts == 4);
    HAS(set->message, "time limit of 50 ms");
}

static deed_t lost_ten_times(const cue_ev_slot_run_t *run) {
    return (deed_t){MS, run->number < 10 ? CUE_LOST : CUE_SUCCEEDED};
}

Test(rules, a_loss_that_a_live_executor_reports_does_not_count) {
    START("spark.master", "local[1]");
    rig_join(1, 0);
    set_t *set = SUBMIT_SCRIPT(lost_ten_times, .count = 1);
    rig_finish();
    cr_assert_eq(set->outcomes[CUE_LOST], 10);
    rig_assert_each_succeeded_once(set);
}

Test(rules, keep_going_gives_up_the_task_and_not_the_set) {
    START();
    rig_join(1, 0);
    set_t *set = SUBMIT_SCRIPT(first_task_fails, .count = 5, .keep_going = true);
    rig_finish();
    cr_assert(!set->aborted && set->given_up == 1 && set->outcomes[CUE_SUCCEEDED] == 4);
    HAS(set->message, "task 0 of stage 1 failed 4 times");
}

/* ---- exclusion and speculation ---- */

static void start_with_exclusion(void) {
    START("spark.excludeOnFailure.enabled", "true", "spark.excludeOnFailure.timeout", "1m",
          "spark.scheduler.excludeOnFailure.unschedulableTaskSetTimeout", "10s");
    rig_join(1, 0);
    rig_join(1, 0);
}

Test(rules, a_task_excluded_everywhere_fails_its_set_with_its_last_error) {
    start_with_exclusion();
    set_t *set = SUBMIT_SCRIPT(always_fails, .count = 1);
    rig_run_for(SECONDS);
    cr_assert(set->stuck == 1 && !set->aborted);
    HAS(rig_why(set), "excluded from every executor");
    rig_finish();
    cr_assert(set->aborted && set->retired_at_us < 11 * SECONDS && set->unstuck == 0);
    HAS(set->message, "its last error was: the disk is on fire");
}

Test(rules, dag_is_told_once_of_a_stuck_set_however_often_others_launch) {
    start_with_exclusion();
    set_t *set = SUBMIT_SCRIPT(always_fails, .count = 1);
    rig_run_for(SECONDS);
    for (int i = 0; i < 20; i++) {
        SUBMIT(20 * MS, .count = 1);
        rig_run_for(SECONDS);
    }
    cr_assert(set->stuck == 1 && set->unstuck == 0 && !set->aborted);
    rig_join(1, 0);
    rig_run_for(MS);
    cr_assert_eq(set->unstuck, 1);
}

Test(rules, a_set_is_not_stuck_while_it_waits_its_turn_on_a_new_executor) {
    start_with_exclusion();
    set_t *set = SUBMIT_SCRIPT(always_fails, .count = 1, .job = 9);
    rig_run_for(SECONDS);
    SUBMIT(60 * SECONDS, .count = 3, .job = 1);
    rig_join(1, 0);
    rig_run_for(30 * SECONDS);
    cr_assert(set->stuck == 1 && set->unstuck == 1 && set->runs_on[3] == 0 && !set->aborted);
}

Test(rules, a_stuck_set_fails_at_the_next_revive_while_other_jobs_keep_every_executor_busy) {
    start_with_exclusion();
    set_t *set = SUBMIT_SCRIPT(always_fails, .count = 1);
    SUBMIT(30 * MS, .count = 500);
    rig_run_until_retired(set);
    cr_assert(set->aborted && set->retired_at_us <= SECONDS);
    HAS(set->message, "excluded from every executor");
}

Test(rules, keep_going_gives_up_a_task_that_is_excluded_everywhere) {
    start_with_exclusion();
    set_t *set = SUBMIT_SCRIPT(first_task_fails, .count = 3, .keep_going = true);
    rig_finish();
    cr_assert(!set->aborted && set->given_up == 1 && set->outcomes[CUE_SUCCEEDED] == 2);
    HAS(set->message, "excluded from every executor");
}

Test(rules, a_failing_executor_is_excluded_for_a_while_and_then_readmitted) {
    start_with_exclusion();
    rig_run_until_retired(SUBMIT_SCRIPT(fails_on_executor_one, .count = 6));
    rig_run_for(MS);
    cr_assert_eq(rig.notices[CUE_EXCLUDED], 1);
    set_t *during = SUBMIT(SECONDS, .count = 4);
    HAS(rig_why(during), "is excluded from the 1 executor with free slots");
    rig_run_for(60 * SECONDS);
    set_t *after = SUBMIT(SECONDS, .count = 4);
    rig_finish();
    cr_assert(during->runs_on[1] == 0 && after->runs_on[1] == 2);
    cr_assert_eq(rig.notices[CUE_READMITTED], 1);
}

static deed_t first_attempt_straggles(const cue_ev_slot_run_t *run) {
    return (deed_t){run->partition == 0 && run->number == 0 ? 100 * SECONDS : 50 * MS};
}

Test(rules, a_straggler_is_beaten_by_its_copy_unless_it_has_side_effects) {
    START("spark.speculation", "true");
    rig_join(2, 0);
    rig_join(2, 0);
    set_t *pure = SUBMIT_SCRIPT(first_attempt_straggles, .count = 20, .commits = true);
    rig_finish();
    rig_assert_each_succeeded_once(pure);
    cr_assert(pure->retired_at_us < SECONDS && pure->outcomes[CUE_KILLED] == 1);
    cr_assert_lt(rig.frames_to[CUE_SPECULATION], 10);
    set_t *acts = SUBMIT_SCRIPT(first_attempt_straggles, .count = 20, .needs.side_effects = true);
    rig_finish();
    cr_assert_eq(acts->booked, 20);
}

/* ---- cores and resources ---- */

static const cue_resource_t ONE_GPU = {"gpu", 1};

Test(rules, a_resource_limits_its_tasks_and_leaves_the_cores_to_others) {
    START();
    rig_join(4, 0);
    rig_join(4, 2);
    set_t *gpus = SUBMIT(SECONDS, .count = 6, .needs.resources = {&ONE_GPU, 1});
    set_t *plain = SUBMIT(SECONDS, .count = 6);
    HAS(rig_why(gpus), "waits for the resource gpu");
    cr_assert(gpus->booked == 2 && plain->booked == 6);
    rig_finish();
    cr_assert_eq(gpus->runs_on[2], 6);
}

Test(rules, a_fixed_cluster_fails_at_once_what_fits_nowhere) {
    START("spark.master", "local[4]");
    rig_join(4, 0);
    set_t *wide = SUBMIT(MS, .count = 1, .needs.cpus = 8);
    set_t *gpus = SUBMIT(MS, .count = 1, .needs.resources = {&ONE_GPU, 1});
    set_t *plain = SUBMIT(MS, .count = 9);
    rig_finish();
    cr_assert(wide->retired_at_us == 0 && gpus->retired_at_us == 0);
    HAS(wide->message, "needs 8 cores, but no executor has more than 4");
    HAS(gpus->message, "needs 1 of the resource gpu, but no executor has any");
    rig_assert_each_succeeded_once(plain);
}

Test(rules, a_cluster_that_can_grow_warns_and_waits_for_a_stated_time) {
    START("spark.master", "tcp://127.0.0.1:7077");
    rig_join(4, 0);
    set_t *gpus = SUBMIT(MS, .count = 1, .needs.resources = {&ONE_GPU, 1});
    set_t *wide = SUBMIT(MS, .count = 1, .needs.cpus = 8);
    HAS(rig_why(wide), "needs 8 cores");
    HAS(rig.warning, "it waits 60 s for one to join");
    rig_run_for(30 * SECONDS);
    rig_join(4, 1);
    rig_finish();
    rig_assert_each_succeeded_once(gpus);
    cr_assert(wide->aborted && wide->retired_at_us == 60 * SECONDS);
}

Test(rules, tasks_wait_aloud_for_an_executor_until_none_can_be_had) {
    START();
    set_t *waiting = SUBMIT(MS, .count = 1);
    HAS(rig_why(waiting), "waits for an executor to join");
    rig_run_for(16 * SECONDS);
    HAS(rig.warning, "no executor is connected");
    rig_send(CUE_EVENT(no_executors, "it cannot import numpy"));
    set_t *later = SUBMIT(MS, .count = 1);
    rig_finish();
    HAS(waiting->message, "it cannot import numpy");
    HAS(later->message, "it cannot import numpy");
}

Test(rules, a_draining_executor_gives_back_its_queue_and_gets_no_more) {
    START();
    rig_join(2, 0);
    rig_join(2, 0);
    set_t *set = SUBMIT(50, .count = 4000);
    rig_run_for(10 * MS);
    rig_drain(1);
    uint32_t ran_there = set->runs_on[1];
    rig_finish();
    cr_assert(rig.returned > 0 && set->runs_on[1] == ran_there);
    cr_assert_eq(set->outcomes[CUE_LOST_BLAMED], 0);
    rig_assert_each_succeeded_once(set);
}

/* ---- fairness and locality ---- */

static set_t *submit_short_job_behind_long_one(const char *mode) {
    START("spark.scheduler.mode", mode);
    rig_join(4, 0);
    SUBMIT(20 * MS, .count = 1000, IN_POOL("long"));
    rig_run_for(50 * MS);
    return SUBMIT(20 * MS, .count = 4, IN_POOL("short"));
}

Test(rules, under_fair_a_newcomer_gets_the_next_free_slots_up_to_its_half) {
    set_t *newcomer = submit_short_job_behind_long_one("FAIR");
    HAS(rig_why(newcomer), "behind job 1 in pool long (4 running, weight 1)");
    rig_run_for(15 * MS);
    cr_assert_eq(newcomer->booked, 2);
    rig_finish();
    cr_assert_lt(newcomer->retired_at_us, 110 * MS);
}

Test(rules, under_fifo_a_newcomer_waits_and_says_behind_what) {
    set_t *newcomer = submit_short_job_behind_long_one("FIFO");
    HAS(rig_why(newcomer), "behind job 1, whose stage 1 has 4 tasks running and 988 waiting");
    HAS(rig_why(&rig.sets[1]), "is running 4 tasks, and has 988 more waiting");
    rig_finish();
    cr_assert_gt(newcomer->retired_at_us, 5 * SECONDS);
}

static void assert_first_round(const char *per_launch, uint32_t one, uint32_t two, uint32_t four) {
    START("spark.scheduler.mode", "FAIR", "stagecue.fair.perLaunch", per_launch);
    rig_declare_weighted_pools();
    rig_join(7, 0);
    rig_join(7, 0);
    SUBMIT(SECONDS, .count = 20, IN_POOL("1"));
    SUBMIT(SECONDS, .count = 20, IN_POOL("2"));
    SUBMIT(SECONDS, .count = 20, IN_POOL("4"));
    rig_run_for(0);
    cr_assert(rig.sets[1].booked == one && rig.sets[2].booked == two && rig.sets[3].booked == four);
}

Test(rules, one_round_goes_to_the_first_pool) { assert_first_round("false", 14, 0, 0); }
Test(rules, per_launch_makes_weights_hold_within_a_round) { assert_first_round("true", 2, 4, 8); }

static void assert_local_launches_do_not_idle_the_cluster(uint32_t count, uint64_t run_us) {
    START("spark.locality.wait.node", "0");
    for (int i = 0; i < 4; i++) rig_join(1, 0);
    set_t *set = SUBMIT(run_us, .count = count, .preferences = rig_prefer(count, 1));
    rig_run_for(2 * SECONDS);
    HAS(rig_why(set), "turns down free slots for 1.0 s more, to wait for the executors");
    cr_assert_eq(set->runs_on[2] + set->runs_on[3] + set->runs_on[4], 0);
    rig_run_for(SECONDS + WIRE_US);
    for (int i = 1; i <= 4; i++) cr_assert(rig.executors[i].slots[0].busy);
}

Test(rules, local_launches_do_not_restart_the_wait_while_slots_are_refused) {
    assert_local_launches_do_not_idle_the_cluster(200, 70 * MS);
}

Test(rules, nor_do_local_launches_into_a_queue) {
    assert_local_launches_do_not_idle_the_cluster(8000, 700);
}

static uint32_t first_executor_used(const char *seed) {
    START("stagecue.seed", seed);
    for (int i = 0; i < 8; i++) rig_join(1, 0);
    set_t *set = SUBMIT(MS, .count = 1);
    rig_finish();
    uint32_t executor = 1;
    while (set->runs_on[executor] == 0) executor++;
    rig_stop();
    return executor;
}

Test(rules, the_seed_decides_the_order_of_offers) {
    unsigned used = 0;
    for (char seed[] = "0"; seed[0] <= '9'; seed[0]++) {
        uint32_t executor = first_executor_used(seed);
        cr_assert_eq(first_executor_used(seed), executor);
        used |= 1U << executor;
    }
    cr_assert_geq(__builtin_popcount(used), 4);
}

/* ---- other events ---- */

Test(rules, an_idle_set_retires_when_a_newer_attempt_replaces_it) {
    START();
    set_t *old = SUBMIT(MS, .count = 2, .stage = 5);
    SUBMIT(MS, .count = 2, .stage = 5, .stage_attempt = 1);
    rig_run_for(0);
    cr_assert(old->retired);
}

Test(rules, news_of_blocks_and_executors_is_passed_on_once) {
    START();
    rig_join(1, 0);
    rig_join(1, 0);
    rig_send(CUE_EVENT(blocks_release, CUE_BLOCK_CACHE, 3));
    rig_send(CUE_EVENT(block_dropped, 1));
    rig_lose(1, false);
    rig_finish();
    cr_assert(rig.heard[CUE_EV_BLOCKS_RELEASE] == 1 && rig.heard[CUE_EV_BLOCK_DROPPED] == 1);
    cr_assert(rig.heard[CUE_EV_EXECUTOR_JOINED] == 2 && rig.heard[CUE_EV_EXECUTOR_LOST] == 1);
    cr_assert(rig.notices[CUE_EXECUTOR_JOINED] == 2 && rig.notices[CUE_EXECUTOR_LOST] == 1);
}

Test(rules, reports_of_tasks_that_an_executor_does_not_have_change_nothing) {
    START();
    rig_join(1, 0);
    set_t *set = SUBMIT(SECONDS, .count = 1);
    rig_run_for(MS);
    rig_join(1, 0);
    cr_assert_not_null(cue_tasks_class.leftover(rig.tasks.state));
    rig_send(CUE_EVENT(task_ended, 2, {.task = 1, .outcome = CUE_UNRETRYABLE}));
    rig_send(CUE_EVENT(task_ended, 1, {.task = 99}));
    rig_send(CUE_EVENT(task_started, 7, 99));
    rig_send(CUE_EVENT(commit_ask, 2, 1));
    rig_send(CUE_EVENT(executor_lost, 7));
    rig_finish();
    cr_assert(rig.heard[CUE_EV_TASK_FINISHED] == 1 && rig.heard[CUE_EV_COMMIT_CLAIM] == 0);
    cr_assert_eq(rig.heard[CUE_EV_COMMIT_ANSWER], 1);
    rig_assert_each_succeeded_once(set);
}

Test(rules, memory_stays_level_over_many_jobs_of_different_signatures) {
    START();
    rig_join(2, 0);
    size_t warm_bytes = 0;
    for (uint64_t job = 1; job <= 3000; job++) {
        rig.set_count = job % 2; /* Numbers alternate, since the rig has room for few. */
        rig_run_until_retired(SUBMIT(20, .count = 4, .signature = job));
        if (job == 1500) warm_bytes = cue_heap_bytes(&rig.tasks.heap);
    }
    cr_assert_leq(cue_heap_bytes(&rig.tasks.heap), warm_bytes + 4096);
}

/* ---- closing ---- */

Test(rules, the_last_set_is_closed_with_the_next_or_after_a_moment) {
    START();
    rig_join(1, 0);
    rig_run_until_retired(SUBMIT(100, .count = 1));
    rig_run_for(1 * MS);
    cr_assert_eq(rig.heard[CUE_EV_SET_CLOSE], 0);
    rig_run_until_retired(SUBMIT(100, .count = 1));
    cr_assert_eq(rig.heard[CUE_EV_SET_CLOSE], 1);
    rig_run_for(6 * MS);
    cr_assert_eq(rig.heard[CUE_EV_SET_CLOSE], 2);
    rig_finish();
}
