/* The scheduler's rules as a caller meets them: retries, limits, resources, pools and notices. */
#include "fixture.h"

#include <stdlib.h>

SUITE(scheduling);

static const char *why(cue_job_t *job) {
    static char sentence[512];
    OK(cue_job_why(job, sentence, sizeof sentence));
    return sentence;
}

/* ---- Retries and time limits ---- */

static int flaky(cue_task_t *task) {
    calls++;
    const int64_t failures = cue_to_int(cue_task_argument(task));
    if (failures < 0) return cue_fail_for_good(task, "it is hopeless");
    if (cue_task_attempt(task) < failures) return cue_fail(task, "try %d", cue_task_attempt(task));
    return cue_emit(task, NUMBER(cue_task_attempt(task)), CUE_EMPTY);
}

static cue_dataset_t *failing(int times) {
    if (engine == NULL) {
        OK(cue_register_partition(conf, "flaky", flaky));
        start("local[2,3]");
    }
    calls = 0;
    return cue_generate(engine, "flaky", NUMBER(times), 1);
}

Test(scheduling, a_task_gets_the_masters_attempts_unless_its_dataset_names_others) {
    cr_assert_str_eq(int_keys(cue_collect(failing(2))), "2");
    FAILS(outcome_of(failing(3)), CUE_EFAILED, "try 2");
    cr_assert_eq(calls, 3);
    cr_assert_str_eq(int_keys(cue_collect(cue_dataset_retries(failing(5), 5))), "5");
    FAILS(outcome_of(cue_dataset_retries(failing(1), 0)), CUE_EFAILED, "try 0");
    FAILS(outcome_of(failing(-1)), CUE_EFAILED, "it is hopeless");
    cr_assert_eq(calls, 1);
}

Test(scheduling, advice_given_after_a_job_holds_for_the_next) {
    cue_dataset_t *dataset = failing(4), *child = cue_coalesce(dataset, 1);
    cr_assert_eq(outcome_of(child), CUE_EFAILED);
    MADE(cue_dataset_retries(dataset, 4));
    OK(outcome_of(child));
}

Test(scheduling, a_retry_waits_for_its_delay) {
    cue_dataset_t *dataset = cue_dataset_retry_delay(failing(2), 60);
    const int64_t start_ms = now_ms();
    OK(outcome_of(dataset));
    cr_assert_geq(now_ms() - start_ms, 119);
}

Test(scheduling, a_task_past_its_time_limit_is_stopped_and_counts_as_failed) {
    start("local[2,2]");
    cue_dataset_t *stuck = cue_dataset_time_limit(cue_generate(engine, "gated", CUE_EMPTY, 1), 30);
    FAILS(outcome_of(stuck), CUE_EFAILED, "time limit");
    UNTIL(at_gate == 0);
    assert_next_job_runs();
}

/* ---- Resources ---- */

static atomic_int holders[2];

static int use_gpu(cue_task_t *task) {
    const char *address = cue_task_resource(task, "gpu");
    if (address == NULL || strlen(address) != 1) return cue_fail(task, "no single gpu was granted");
    const bool is_shared = holders[address[0] - '0']++ > 0;
    nap();
    holders[address[0] - '0']--;
    if (is_shared) return cue_fail(task, "gpu %s was granted twice", address);
    return cue_emit(task, TEXT(cue_task_property(task, "owner")), CUE_EMPTY);
}

Test(scheduling, an_address_is_granted_to_one_task_at_a_time) {
    OK(cue_register_partition(conf, "use_gpu", use_gpu));
    set("stagecue.executor.resources", "gpu=0,1");
    start("local[6]");
    cue_dataset_t *dataset = cue_generate(engine, "use_gpu", CUE_EMPTY, 100);
    const char *keys =
        text_keys(started_with(cue_dataset_require(dataset, "gpu", 1), "owner", "me"));
    cr_assert_eq(strlen(keys), 299);
    HAS(keys, "me|me");
}

Test(scheduling, a_task_of_several_cpus_takes_that_many_slots) {
    start("local[5]");
    cue_job_t *job =
        started(cue_dataset_require(cue_generate(engine, "gated", CUE_EMPTY, 4), "cpus", 2));
    UNTIL(at_gate == 2);
    assert_next_job_runs();
    cr_assert_eq(at_gate, 2);
    gate_is_open = true;
    cr_assert_eq(sum_of_keys(job), 6);
}

Test(scheduling, f04_a_task_that_fits_nowhere_fails_its_job_and_no_other) {
    start("local[4]");
    cue_job_t *other = started(cue_generate(engine, "gated", CUE_EMPTY, 2));
    FAILS(outcome_of(cue_dataset_require(cue_range(engine, 0, 1, 1), "gpu", 1)), CUE_EFAILED,
          "gpu");
    FAILS(outcome_of(cue_dataset_require(cue_range(engine, 0, 1, 1), "cpus", 8)), CUE_EFAILED, "8");
    gate_is_open = true;
    cr_assert_eq(sum_of_keys(other), 1);
}

Test(scheduling, a_preference_for_an_absent_host_does_not_hold_a_task_back) {
    set("spark.locality.wait", "1h");
    start("local[2]");
    cue_dataset_t *dataset = cue_dataset_prefer(cue_range(engine, 0, 3, 3), 2, "elsewhere");
    dataset =
        cue_dataset_prefer(cue_dataset_prefer(dataset, 0, "executor_far_away_7"), 2, "yonder");
    cr_assert_str_eq(int_keys(cue_collect(dataset)), "0|1|2");
}

/* ---- Pools and why ---- */

static atomic_int passes;

/* Ends when the test gives it a pass. */
static int turnstile(cue_task_t *task) {
    calls++;
    for (; !cue_task_cancelled(task); nap()) {
        int left = passes;
        if (left > 0 && atomic_compare_exchange_strong(&passes, &left, left - 1)) break;
    }
    return 0;
}

static cue_job_t *long_job, *short_job;

static void arrive_behind_long_job(const char *mode) {
    OK(cue_register_partition(conf, "turnstile", turnstile));
    set("spark.scheduler.mode", mode);
    start("local[4]");
    /* Tasks with side effects are never queued, however soon the first ones get their pass. */
    cue_dataset_t *many =
        cue_dataset_side_effects(cue_generate(engine, "turnstile", CUE_EMPTY, 1000));
    long_job = started_with(many, "spark.scheduler.pool", "batch");
    UNTIL(calls == 4);
    short_job =
        started_with(cue_generate(engine, "gated", CUE_EMPTY, 4), "spark.scheduler.pool", "other");
}

Test(scheduling, f15_under_fair_a_newcomer_gets_the_next_slots_up_to_its_half) {
    arrive_behind_long_job("FAIR");
    HAS(why(short_job), "batch");
    for (int freed = 1; freed <= 4; freed++) {
        passes++;
        UNTIL(at_gate + calls == 4 + freed);
        cr_assert_eq(at_gate, freed < 2 ? freed : 2);
    }
    gate_is_open = true;
    cr_assert_eq(sum_of_keys(short_job), 6);
    cr_assert_eq(cue_job_wait(long_job, 0), CUE_ETIMEOUT);
    cue_job_destroy(&long_job);
}

Test(scheduling, f15_under_fifo_it_waits_and_says_behind_what) {
    arrive_behind_long_job("FIFO");
    HAS(why(short_job), "job 0");
    passes = 100;
    UNTIL(calls == 104);
    cr_assert_eq(at_gate, 0);
    cue_job_destroy(&long_job);
    gate_is_open = true;
    cr_assert_eq(sum_of_keys(short_job), 6);
}

Test(scheduling, why_follows_a_job_from_before_its_start_to_its_end) {
    start("local[2]");
    cue_dataset_t *parent = cue_dataset_name(cue_generate(engine, "gated", CUE_EMPTY, 2), "fetch");
    cue_job_t *job = cue_job_new(cue_shuffle(parent, 2));
    HAS(why(job), "not been started");
    OK(cue_job_start(job));
    UNTIL(at_gate == 2);
    HAS(why(job), "fetch");
    char cut[4];
    OK(cue_job_why(job, cut, sizeof cut));
    cr_assert_eq(strlen(cut), 3);
    gate_is_open = true;
    OK(cue_job_wait(job, CUE_FOREVER));
    HAS(why(job), "has ended");
    cue_job_destroy(&job);
}

/* ---- The listener ---- */

static int heard[CUE_FAULT_INJECTED + 1], odd_notices;

static void tally(void *log, const cue_notice_t *notice) {
    heard[notice->kind]++;
    const bool is_task = notice->kind == CUE_TASK_STARTED || notice->kind == CUE_TASK_ENDED;
    odd_notices += is_task != (notice->partition >= 0) || notice->time_us < 0 ||
                   notice->time_us > INT64_C(600000000);
    cue_print_notice(log, notice);
}

static const char *log_of_a_shuffle(cue_detail_t detail) {
    FILE *log = fopen("log", "w");
    OK(cue_conf_listen(conf, detail, tally, log));
    start("local[2]");
    cue_dataset_t *numbers = cue_dataset_name(cue_range(engine, 0, 9, 3), "numbers");
    OK(outcome_of(cue_shuffle(numbers, 2)));
    cue_engine_stop(&engine);
    fclose(log);
    cr_assert_eq(odd_notices, 0);
    return read_file("log");
}

Test(scheduling, the_listener_hears_of_every_job_stage_and_task) {
    const char *log = log_of_a_shuffle(CUE_DETAIL_TASKS);
    const int wanted[LENGTH(heard)] = {
        [CUE_JOB_STARTED] = 1,   [CUE_JOB_ENDED] = 1,      [CUE_STAGE_PLANNED] = 2,
        [CUE_STAGE_STARTED] = 2, [CUE_STAGE_ENDED] = 2,    [CUE_TASK_STARTED] = 5,
        [CUE_TASK_ENDED] = 5,    [CUE_EXECUTOR_JOINED] = 1};
    cr_assert_arr_eq(heard, wanted, sizeof heard, "%s", log);
    HAS(log, "stage 0 (numbers) started with 3 tasks\n");
    HAS(log, "(stage 1, partition 1, attempt 0) finished in ");
    HAS(log, " joined with 2 cores\n");
}

Test(scheduling, the_listener_hears_no_more_detail_than_it_asked_for) {
    log_of_a_shuffle(CUE_DETAIL_STAGES);
    cr_assert_eq(heard[CUE_STAGE_ENDED], 2);
    cr_assert_eq(heard[CUE_TASK_STARTED] + heard[CUE_TASK_ENDED], 0);
}

static void dawdle(void *context, const cue_notice_t *notice) {
    (void)context;
    UNTIL(gate_is_open);
    heard[notice->kind]++;
}

Test(scheduling, a_slow_listener_holds_up_no_job_and_misses_nothing) {
    OK(cue_conf_listen(conf, CUE_DETAIL_TASKS, dawdle, NULL));
    start("local[2]");
    OK(outcome_of(cue_range(engine, 0, 5000, 5000)));
    gate_is_open = true;
    cue_engine_stop(&engine);
    cr_assert_eq(heard[CUE_TASK_ENDED], 5000);
}

Test(scheduling, an_injected_fault_is_printed_as_such) {
    FILE *log = fopen("log", "w");
    cue_print_notice(log, &(cue_notice_t){CUE_FAULT_INJECTED, .message = "executor 2 crashes"});
    fclose(log);
    cr_assert_str_eq(read_file("log"), "injected fault: executor 2 crashes\n");
}
