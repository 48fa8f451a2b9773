#include "probe.h"

TestSuite(executor, .fini = probe_stop);

enum { BOOKED = 0, WITHIN_10_MS = 10000 };

static void join(uint32_t cores, cue_addresses_list_t resources) {
    tell(CUE_RUNTIME, CUE_EVENT(enrol, .cores = cores, .resources = resources));
    EXPECT_SENT("backend REGISTER");
    tell(CUE_BACKEND, CUE_EVENT(welcome, 1));
}

static void open_set(uint32_t cores, cue_needs_t needs, bool commits) {
    join(cores, (cue_addresses_list_t){0});
    tell(CUE_BACKEND, CUE_EVENT(set_open, 1, 1, needs, commits, cue_bytes("plan", 4)));
}

static void launch(uint64_t task, uint32_t within_us) {
    tell(CUE_BACKEND, CUE_EVENT(launch, 1, 1, task, .start_within_us = within_us));
}

static void end_body(uint32_t slot) { tell(CUE_SLOTS, CUE_EVENT(slot_ended, .slot = slot)); }

static void expect_ended(uint64_t task, cue_outcome_t outcome) {
    char text[64];
    snprintf(text, sizeof text, "report=(task=%u outcome=%d", (unsigned)task, outcome);
    EXPECT_SENT(text);
}

Test(executor, a_slot_gets_a_plan_once_and_forgets_it_when_the_set_closes) {
    PROBE(cue_executor_class, "spark.master", "local");
    open_set(1, (cue_needs_t){0}, false);
    launch(1, BOOKED);
    EXPECT_SENT("SLOT_LOAD(set=1 plan=4B)");
    end_body(0);
    EXPECT_SENT("TASK_ENDED(executor=1 report=(task=1))");
    launch(2, BOOKED);
    EXPECT_NOT_SENT("SLOT_LOAD");
    end_body(0);
    tell(CUE_BACKEND, CUE_EVENT(set_close, 1, 1));
    EXPECT_SENT("SLOT_FORGET(set=1)");
    cr_expect_null(leftover());
}

Test(executor, queued_tasks_start_in_order_and_their_reports_travel_together) {
    PROBE(cue_executor_class, "spark.master", "local");
    open_set(1, (cue_needs_t){0}, false);
    launch(1, BOOKED);
    for (uint64_t task = 2; task <= 5; task++) launch(task, WITHIN_10_MS);
    end_body(0);
    EXPECT_SENT("set=1 task=2");
    EXPECT_NOT_SENT("backend");
    for (int task = 2; task <= 3; task++) {
        end_body(0);
        EXPECT_NOT_SENT("backend");
    }
    end_body(0);
    EXPECT_SENT("report=(task=1)");
    EXPECT_SENT("report=(task=4)");
    EXPECT_SENT("TASK_STARTED(executor=1 task=5)");
}

Test(executor, a_deep_queue_reports_when_half_is_left_or_after_4_ms) {
    PROBE(cue_executor_class, "spark.master", "local");
    open_set(1, (cue_needs_t){0}, false);
    launch(1, BOOKED);
    for (uint64_t task = 2; task <= 101; task++) launch(task, WITHIN_10_MS);
    for (int task = 1; task <= 50; task++) {
        end_body(0);
        EXPECT_NOT_SENT("backend");
    }
    end_body(0);
    EXPECT_SENT("report=(task=1)");
    end_body(0);
    pass_ms(3);
    EXPECT_NOT_SENT("backend");
    pass_ms(1);
    EXPECT_SENT("report=(task=52)");
}

Test(executor, a_queue_behind_a_long_task_is_returned_whole) {
    PROBE(cue_executor_class, "spark.master", "local");
    open_set(1, (cue_needs_t){0}, false);
    launch(1, BOOKED);
    launch(2, WITHIN_10_MS);
    pass_ms(9);
    launch(3, WITHIN_10_MS);
    pass_ms(1);
    expect_ended(2, CUE_RETURNED);
    expect_ended(3, CUE_RETURNED);
    end_body(0);
    EXPECT_NOT_SENT("SLOT_RUN");
}

Test(executor, a_task_that_commits_holds_its_slot_until_it_is_answered) {
    PROBE(cue_executor_class, "spark.master", "local");
    open_set(1, (cue_needs_t){0}, true);
    launch(1, BOOKED);
    launch(2, BOOKED);
    end_body(0);
    EXPECT_SENT("COMMIT_ASK(executor=1 task=1)");
    EXPECT_NOT_SENT("SLOT_RUN");
    tell(CUE_BACKEND, CUE_EVENT(commit_answer, 1, 1, false));
    expect_ended(1, CUE_DENIED);
    EXPECT_SENT("SLOT_RUN");
}

Test(executor, a_task_past_its_limit_is_asked_to_stop_and_then_its_process_is_ended) {
    PROBE(cue_executor_class, "spark.master", "local", "stagecue.executor.slots", "processes");
    open_set(1, (cue_needs_t){.time_limit_us = 50000}, false);
    launch(1, BOOKED);
    pass_ms(50);
    EXPECT_SENT("SLOT_STOP()");
    pass_ms(2000);
    EXPECT_SENT("SLOT_STOP(force=true)");
    end_body(0);
    expect_ended(1, CUE_RAISED);
    EXPECT_SENT("time limit of 50 ms");
}

Test(executor, a_thread_that_will_not_stop_takes_a_remote_executor_with_it) {
    PROBE(cue_executor_class, "spark.master", "local-cluster[1,1,512]");
    open_set(1, (cue_needs_t){0}, false);
    launch(1, BOOKED);
    tell(CUE_BACKEND, CUE_EVENT(task_kill, 1, 1));
    pass_ms(2000);
    expect_ended(1, CUE_KILLED);
    EXPECT_SENT("runtime LEAVE");
    EXPECT_SENT("task 1 would not stop");
}

Test(executor, addresses_go_to_one_task_at_a_time) {
    PROBE(cue_executor_class, "spark.master", "local[2]");
    const cue_addresses_t gpus = {"gpu", {(const char *[]){"0", "1", "2"}, 3}};
    join(2, (cue_addresses_list_t){&gpus, 1});
    tell(CUE_BACKEND, CUE_EVENT(set_open, 1, 1, {.resources = {&(cue_resource_t){"gpu", 2}, 1}}));
    launch(1, BOOKED);
    EXPECT_SENT("value=\"0,1\"");
    launch(2, BOOKED);
    EXPECT_NOT_SENT("SLOT_RUN");
    end_body(0);
    EXPECT_SENT("value=\"0,1\"");
}

Test(executor, draining_returns_what_waits_and_leaves_after_what_runs) {
    PROBE(cue_executor_class, "spark.master", "local-cluster[1,1,512]");
    open_set(1, (cue_needs_t){0}, false);
    launch(1, BOOKED);
    launch(2, WITHIN_10_MS);
    tell(CUE_RUNTIME, CUE_EVENT(drain, 0));
    EXPECT_SENT("EXECUTOR_DRAINING");
    expect_ended(2, CUE_RETURNED);
    EXPECT_NOT_SENT("LEAVE");
    end_body(0);
    cr_expect_lt(strstr(sent(), "TASK_ENDED"), strstr(sent(), "GOODBYE"));
    EXPECT_SENT("runtime LEAVE(reason=");
}

Test(executor, a_silent_driver_is_given_up) {
    PROBE(cue_executor_class, "spark.master", "local-cluster[1,1,512]");
    join(1, (cue_addresses_list_t){0});
    pass_ms(120000);
    EXPECT_SENT("HEARTBEAT");
    EXPECT_NOT_SENT("LEAVE");
    pass_ms(10000);
    EXPECT_SENT("the driver was silent");
}

static void cache(uint64_t partition, cue_cache_level_t level, cue_block_id_list_t reused) {
    cue_block_t block = {{CUE_BLOCK_CACHE, 9, partition}, 40, level};
    launch(partition, BOOKED);
    tell(CUE_SLOTS,
         CUE_EVENT(slot_ended, .report.traffic = {&(cue_traffic_t){{&block, 1}, reused}, 1}));
}

Test(executor, the_least_recently_used_block_leaves_memory_first) {
    PROBE(cue_executor_class, "spark.master", "local", "stagecue.storage.memory", "100");
    open_set(1, (cue_needs_t){0}, false);
    cache(1, CUE_CACHE_MEMORY, (cue_block_id_list_t){0});
    cache(2, CUE_CACHE_MEMORY_AND_DISK, (cue_block_id_list_t){0});
    cache(3, CUE_CACHE_MEMORY, (cue_block_id_list_t){&(cue_block_id_t){CUE_BLOCK_CACHE, 9, 1}, 1});
    EXPECT_SENT("store BLOCK_TO_DISK(id=(kind=1 owner=9 part=2))");
    EXPECT_NOT_SENT("BLOCK_DROPPED");
    cache(4, CUE_CACHE_MEMORY, (cue_block_id_list_t){0});
    EXPECT_SENT("store BLOCK_REMOVE(id=(kind=1 owner=9 part=1))");
    EXPECT_SENT("BLOCK_DROPPED(executor=1 id=(kind=1 owner=9 part=1))");
}
