#include "rig.h"

#include <math.h>

RIG_SUITE(lookahead);

Test(lookahead, tiny_tasks_keep_slots_busy_and_travel_many_to_a_frame) {
    START();
    rig_join(2, 0);
    set_t *set = SUBMIT(20, .count = 20000);
    rig_finish();
    rig_assert_each_succeeded_once(set);
    cr_assert_lt(set->retired_at_us, 1.02 * 20000 * 20 / 2);
    cr_assert_lt(rig.frames_to[CUE_BACKEND], 20000 / 50);
    cr_assert_eq(rig.frames_to[CUE_HEALTH] + rig.frames_to[CUE_SPECULATION], 0);
}

Test(lookahead, tasks_of_ten_milliseconds_are_never_queued) {
    START();
    rig_join(2, 0);
    set_t *set = SUBMIT(10 * MS, .count = 50);
    rig_finish();
    cr_assert_eq(set->booked, 50);
}

Test(lookahead, zero_turns_it_off) {
    START("stagecue.lookahead", "0");
    rig_join(2, 0);
    set_t *set = SUBMIT(20, .count = 500);
    rig_finish();
    cr_assert_eq(set->booked, 500);
}

Test(lookahead, side_effects_resources_and_several_cores_never_queue) {
    START();
    rig_join(4, 2);
    cue_resource_t gpu = {"gpu", 1};
    const cue_needs_t needs[] = {{.side_effects = true}, {.cpus = 2}, {.resources = {&gpu, 1}}};
    rig_run_until_retired(SUBMIT(20, .count = 500));
    for (size_t i = 0; i < CUE_LENGTH(needs); i++) {
        set_t *set = SUBMIT(20, .count = 500, .needs = needs[i]);
        rig_finish();
        cr_assert_eq(set->booked, 500);
    }
}

Test(lookahead, run_times_carry_over_to_later_jobs_of_the_same_signature) {
    START();
    rig_join(1, 0);
    rig_run_until_retired(SUBMIT(20, .count = 100, .signature = 7));
    set_t *first = SUBMIT(20, .count = 1, .signature = 7);
    set_t *second = SUBMIT(20, .count = 1, .signature = 7);
    set_t *stranger = SUBMIT(20, .count = 1, .signature = 8);
    rig_finish();
    cr_assert(first->booked == 1 && second->queued == 1 && stranger->booked == 1);
}

Test(lookahead, depth_is_capped_for_tasks_that_take_no_time) {
    START();
    rig_join(1, 0);
    set_t *set = SUBMIT(0, .count = 20000);
    uint32_t deepest = 0;
    while (!set->retired) {
        rig_run_for(WIRE_US);
        deepest = CUE_MAX(deepest, set->booked + set->queued - set->outcomes[CUE_SUCCEEDED]);
    }
    cr_assert_eq(deepest, 1 + 1024);
}

static void assert_shares_follow_weights(const uint64_t run_us[3], uint64_t window_us) {
    static const char *const POOLS[] = {"1", "2", "4"};
    set_t *sets[3];
    for (int i = 0; i < 3; i++)
        sets[i] = SUBMIT(run_us[i], .count = 200000, .signature = run_us[i], IN_POOL(POOLS[i]));
    rig_run_for(window_us / 4);
    for (int i = 0; i < 3; i++) sets[i]->slot_us = 0;
    rig_run_for(window_us);
    double total_us = (double)(sets[0]->slot_us + sets[1]->slot_us + sets[2]->slot_us);
    for (int i = 0; i < 3; i++) {
        double ratio = (double)sets[i]->slot_us / total_us / ((1 << i) / 7.0);
        cr_assert_lt(fabs(ratio - 1), 0.05, "pool %s got %.3f of its due", POOLS[i], ratio);
    }
}

static void start_weighted(uint32_t executors, uint32_t cores) {
    START("spark.scheduler.mode", "FAIR");
    rig_declare_weighted_pools();
    for (uint32_t i = 0; i < executors; i++) rig_join(cores, 0);
}

Test(lookahead, weights_hold_for_long_tasks_on_fourteen_slots) {
    start_weighted(2, 7);
    assert_shares_follow_weights((uint64_t[]){20 * MS, 20 * MS, 20 * MS}, 2 * SECONDS);
}

Test(lookahead, weights_hold_for_tiny_tasks_on_fourteen_slots) {
    start_weighted(2, 7);
    assert_shares_follow_weights((uint64_t[]){20, 20, 20}, 60 * MS);
}

Test(lookahead, weights_hold_for_tiny_tasks_on_fewer_slots_than_shares) {
    start_weighted(1, 2);
    assert_shares_follow_weights((uint64_t[]){20, 20, 20}, 200 * MS);
}

Test(lookahead, weights_hold_when_a_queue_is_too_short_to_divide) {
    start_weighted(1, 2);
    assert_shares_follow_weights((uint64_t[]){600, 600, 600}, SECONDS);
}

Test(lookahead, the_long_tasks_of_a_pool_count_against_its_tiny_ones) {
    start_weighted(1, 6);
    set_t *slow = SUBMIT(60 * SECONDS, .count = 1, .signature = 1, IN_POOL("1"));
    set_t *same_pool = SUBMIT(100, .count = 50000, IN_POOL("1"));
    set_t *other = SUBMIT(100, .count = 50000, IN_POOL("2"));
    rig_run_for(500 * MS);
    double ratio = (double)other->slot_us / (double)(slow->slot_us + same_pool->slot_us);
    cr_assert_float_eq(ratio, 2, 0.1);
}

Test(lookahead, a_pool_that_comes_late_gets_its_share_and_no_arrears) {
    start_weighted(1, 2);
    set_t *early = SUBMIT(100, .count = 50000, IN_POOL("1"));
    rig_run_for(500 * MS);
    early->slot_us = 0;
    set_t *late = SUBMIT(100, .count = 50000, IN_POOL("default"));
    rig_run_for(100 * MS);
    cr_assert_float_eq((double)late->slot_us / (double)early->slot_us, 1, 0.05);
}

Test(lookahead, queued_tasks_count_by_time_and_not_by_number) {
    start_weighted(1, 4);
    assert_shares_follow_weights((uint64_t[]){10, 150, 40}, 200 * MS);
}

Test(lookahead, weights_hold_between_tiny_and_long_tasks) {
    start_weighted(1, 14);
    assert_shares_follow_weights((uint64_t[]){20 * MS, 20 * MS, 100}, 400 * MS);
}

Test(lookahead, a_queue_gives_way_to_a_job_with_a_better_claim) {
    START();
    rig_join(2, 0);
    set_t *tiny = SUBMIT(20, .count = 20000, .job = 9, .signature = 1);
    rig_run_for(20 * MS);
    set_t *urgent = SUBMIT(50 * MS, .count = 2, .job = 1, .signature = 2);
    rig_finish();
    cr_assert_lt(urgent->retired_at_us, (20 + 3 + 50) * MS);
    rig_assert_each_succeeded_once(tiny);
}

static deed_t one_straggler(const cue_ev_slot_run_t *run) {
    return (deed_t){run->partition == 50000 ? 2 * SECONDS : 5};
}

Test(lookahead, a_long_task_among_tiny_ones_holds_none_behind_it) {
    START();
    rig_join(1, 0);
    rig_join(1, 0);
    set_t *set = SUBMIT_SCRIPT(one_straggler, .count = 100001);
    rig_run_for(500 * MS);
    cr_assert_eq(set->outcomes[CUE_SUCCEEDED], 100000);
    cr_assert(rig.returned > 0 && rig.returned <= 1024, "one queue is returned, once");
    rig_finish();
    rig_assert_each_succeeded_once(set);
}

static deed_t slow_then_first_attempts_only(const cue_ev_slot_run_t *run) {
    return (deed_t){run->partition == 500 ? 50 * MS : 5, run->number > 0 ? CUE_RAISED : 0};
}

Test(lookahead, a_task_that_is_taken_back_has_used_no_attempt) {
    START("spark.task.maxFailures", "1");
    rig_join(1, 0);
    set_t *set = SUBMIT_SCRIPT(slow_then_first_attempts_only, .count = 1000);
    rig_finish();
    cr_assert_gt(rig.returned, 0);
    rig_assert_each_succeeded_once(set);
}

static deed_t one_killer(const cue_ev_slot_run_t *run) {
    return (deed_t){5, .kills_executor = run->partition == 3000};
}

Test(lookahead, a_queued_task_that_kills_its_executor_is_caught_and_none_else_is_blamed) {
    START("spark.task.maxFailures", "2");
    set_t *set = SUBMIT_SCRIPT(one_killer, .count = 5000);
    while (!set->retired) {
        if (!rig.executors[rig.executor_count].alive) rig_join(1, 0);
        rig_run_for(MS);
    }
    HAS(set->message, "task 3000 of stage 1 failed 2 times");
    cr_assert_gt(set->outcomes[CUE_LOST], 0);
    cr_assert_eq(rig.executor_count, 3, "once in doubt, then twice with blame");
}

Test(lookahead, queued_tasks_obey_locality) {
    START();
    rig_join(1, 0);
    rig_join(1, 0);
    set_t *local = SUBMIT(20, .count = 2000, .preferences = rig_prefer(2000, 2));
    set_t *other = SUBMIT(20, .count = 2000);
    rig_finish();
    cr_assert(local->queued > 1900 && other->queued > 1900);
    cr_assert_eq(local->runs_on[2], 2000);
}
