#include "backend/protocol.h"
#include "probe.h"

TestSuite(backend, .fini = probe_stop);

#define EXECUTOR(number) (CUE_EXECUTOR_BASE + (number))
static const char *const FUNCTIONS[] = {"split"};

static void open_up(void) {
    tell(CUE_RUNTIME, CUE_EVENT(backend_open, .functions = {FUNCTIONS, 1}));
}

static void enrol(uint32_t executor, uint32_t launch) {
    cue_protocol_t protocol = cue_protocol();
    tell(EXECUTOR(executor), CUE_EVENT(hello, protocol.text, {FUNCTIONS, 1}, launch));
    EXPECT_SENT("TERMS");
    tell(EXECUTOR(executor), CUE_EVENT(enrol, .cores = 2));
}

static void join(uint32_t executor, uint32_t launch) {
    enrol(executor, launch);
    EXPECT_SENT("tasks EXECUTOR_JOINED");
}

Test(backend, another_protocol_or_a_missing_function_is_refused_at_both_ends) {
    PROBE(cue_backend_class, "spark.master", "tcp://localhost:7077");
    open_up();
    tell(EXECUTOR(1), CUE_EVENT(hello, "stagecue/0.0.0/00000000", {FUNCTIONS, 1}));
    EXPECT_SENT("executor1 GOODBYE(reason=\"the executor speaks the protocol stagecue/0.0.0");
    EXPECT_SENT("an executor was refused");
    cue_protocol_t protocol = cue_protocol();
    tell(EXECUTOR(2), CUE_EVENT(hello, protocol.text));
    EXPECT_SENT("lacks the driver's function \"split\"\" final=true");
    EXPECT_NOT_SENT("tasks");
}

Test(backend, an_executor_that_speaks_for_another_is_dropped_alone) {
    PROBE(cue_backend_class, "spark.master", "tcp://localhost:7077");
    open_up();
    join(1, 0);
    join(2, 0);
    tell(EXECUTOR(1), CUE_EVENT(task_ended, .executor = 2));
    EXPECT_SENT("tasks EXECUTOR_LOST(executor=1");
    EXPECT_NOT_SENT("TASK_ENDED");
    tell(EXECUTOR(2), CUE_EVENT(task_ended, .executor = 2));
    EXPECT_SENT("tasks TASK_ENDED");
}

Test(backend, silence_loses_an_executor_once_and_what_it_says_later_counts_for_nothing) {
    PROBE(cue_backend_class, "spark.master", "tcp://localhost:7077");
    open_up();
    join(1, 0);
    pass_ms(119000);
    tell(EXECUTOR(1), CUE_EVENT(heartbeat, 1));
    EXPECT_SENT("executor1 HEARTBEAT");
    pass_ms(119000);
    EXPECT_NOT_SENT("EXECUTOR_LOST");
    pass_ms(1000);
    EXPECT_SENT("EXECUTOR_LOST(executor=1 blames_app=true reason=\"it was silent");
    tell(EXECUTOR(1), CUE_EVENT(task_ended, .executor = 1));
    EXPECT_SENT("executor1 GOODBYE");
    EXPECT_NOT_SENT("tasks");
}

Test(backend, the_loss_of_a_launched_executor_carries_how_its_process_ended) {
    PROBE(cue_backend_class, "spark.master", "local-cluster[1,1,512]");
    open_up();
    EXPECT_SENT("launcher EXECUTOR_START(launch=1)");
    join(1, 1);
    tell(CUE_RUNTIME, CUE_EVENT(link_lost, 1, "closed"));
    EXPECT_NOT_SENT("EXECUTOR_LOST");
    tell(CUE_LAUNCHER, CUE_EVENT(executor_exited, 1, "SIGSEGV"));
    EXPECT_SENT("EXECUTOR_LOST(executor=1 blames_app=true reason=\"SIGSEGV\")");
    EXPECT_SENT("launcher EXECUTOR_START(launch=2)");
}

Test(backend, launches_in_vain_are_bounded_and_end_with_the_last_reason) {
    PROBE(cue_backend_class, "spark.master", "local-cluster[1,1,512]",
          "spark.deploy.maxExecutorRetries", "2");
    open_up();
    for (uint32_t launch = 1; launch <= 2; launch++) {
        tell(CUE_LAUNCHER, CUE_EVENT(executor_exited, launch, "no such file"));
        pass_ms(1000);
        EXPECT_SENT("EXECUTOR_START");
    }
    tell(CUE_LAUNCHER, CUE_EVENT(executor_exited, 3, "no such file"));
    EXPECT_SENT("tasks NO_EXECUTORS");
    EXPECT_SENT("no such file");
    pass_ms(1000000);
    cr_expect_str_empty(sent());
}

Test(backend, tasks_hears_of_no_executor_until_enough_have_registered) {
    PROBE(cue_backend_class, "spark.master", "yarn", "spark.executor.instances", "3",
          "spark.scheduler.minRegisteredResourcesRatio", "0.6");
    open_up();
    enrol(1, 1);
    EXPECT_SENT("WELCOME");
    EXPECT_NOT_SENT("tasks");
    tell(CUE_LAUNCHER, CUE_EVENT(executor_exited, 1, "preempted"));
    EXPECT_NOT_SENT("tasks");
    enrol(2, 2);
    EXPECT_NOT_SENT("tasks");
    join(3, 3);
    cr_expect(strstr(strstr(sent(), "EXECUTOR_JOINED") + 1, "EXECUTOR_JOINED"), "both at once");
    join(4, 4);
}

Test(backend, the_wait_for_enough_executors_has_an_end) {
    PROBE(cue_backend_class, "spark.master", "yarn");
    open_up();
    enrol(1, 1);
    pass_ms(29999);
    EXPECT_NOT_SENT("tasks");
    pass_ms(1);
    EXPECT_SENT("tasks EXECUTOR_JOINED");
}

Test(backend, the_start_timeout_covers_all_of_a_seats_tries_and_quotes_the_manager) {
    PROBE(cue_backend_class, "spark.master", "slurm://", "spark.executor.instances", "1");
    open_up();
    pass_ms(500000);
    tell(CUE_LAUNCHER, CUE_EVENT(executor_exited, 1, "NODE_FAIL"));
    pass_ms(99999);
    EXPECT_SENT("EXECUTOR_START(launch=2)");
    EXPECT_NOT_SENT("EXECUTOR_STOP");
    pass_ms(1);
    EXPECT_SENT("EXECUTOR_STOP(launch=2)");
    tell(CUE_LAUNCHER, CUE_EVENT(executor_exited, 2, "PENDING Priority"));
    EXPECT_SENT("NO_EXECUTORS");
    EXPECT_SENT("within 600 s (stagecue.executor.startTimeout): PENDING Priority");
}

static void refuse_until_given_up(uint32_t launch, int tries) {
    for (int i = 0; i < tries - 1; i++) {
        tell(CUE_LAUNCHER, CUE_EVENT(executor_exited, launch++, "busy"));
        pass_ms((1000 << i) - 1);
        EXPECT_NOT_SENT("EXECUTOR_START");
        pass_ms(1);
        EXPECT_SENT("EXECUTOR_START");
    }
    tell(CUE_LAUNCHER, CUE_EVENT(executor_exited, launch, "busy"));
    EXPECT_SENT("NO_EXECUTORS");
}

Test(backend, a_manager_that_refuses_is_asked_again_after_growing_pauses) {
    PROBE(cue_backend_class, "spark.master", "slurm://", "spark.executor.instances", "1");
    open_up();
    refuse_until_given_up(1, 3);
}

Test(backend, a_replacement_is_asked_for_through_a_minutes_outage) {
    PROBE(cue_backend_class, "spark.master", "slurm://", "spark.executor.instances", "1");
    open_up();
    join(1, 1);
    tell(CUE_LAUNCHER, CUE_EVENT(executor_exited, 1, "NODE_FAIL"));
    EXPECT_SENT("EXECUTOR_START(launch=2)");
    refuse_until_given_up(2, 7);
}

Test(backend, idle_executors_that_reach_their_time_limits_are_always_replaced) {
    PROBE(cue_backend_class, "spark.master", "slurm://", "spark.executor.instances", "1",
          "spark.deploy.maxExecutorRetries", "2");
    open_up();
    for (uint32_t launch = 1; launch <= 5; launch++) {
        join(launch, launch);
        tell(EXECUTOR(launch), CUE_EVENT(executor_draining, launch));
        tell(CUE_LAUNCHER, CUE_EVENT(executor_exited, launch, "COMPLETED"));
        EXPECT_SENT("EXECUTOR_START");
    }
}

Test(backend, a_launch_that_is_being_withdrawn_is_not_let_in) {
    PROBE(cue_backend_class, "spark.master", "slurm://", "spark.executor.instances", "1");
    open_up();
    pass_ms(600000);
    EXPECT_SENT("EXECUTOR_STOP(launch=1)");
    cue_protocol_t protocol = cue_protocol();
    for (uint32_t executor = 1; executor <= 2; executor++) {
        tell(EXECUTOR(executor), CUE_EVENT(hello, protocol.text, {FUNCTIONS, 1}, 1));
        EXPECT_SENT("GOODBYE");
        EXPECT_NOT_SENT("TERMS");
        tell(CUE_LAUNCHER, CUE_EVENT(executor_exited, 1, "PENDING"));
    }
}

Test(backend, a_tcp_driver_that_nobody_joins_says_so_once) {
    PROBE(cue_backend_class, "spark.master", "tcp://localhost:7077");
    open_up();
    pass_ms(14000);
    EXPECT_NOT_SENT("no executor has joined");
    pass_ms(1000);
    EXPECT_SENT("stagecue executor --driver tcp://localhost:7077");
    pass_ms(100000);
    EXPECT_NOT_SENT("no executor has joined");
}

Test(backend, a_tcp_driver_that_is_joined_in_time_gives_no_warning) {
    PROBE(cue_backend_class, "spark.master", "tcp://localhost:7077");
    open_up();
    join(1, 0);
    pass_ms(100000);
    EXPECT_NOT_SENT("no executor has joined");
}
