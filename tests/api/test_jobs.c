#include "fixture.h"

#include <pthread.h>

SUITE(jobs);

static cue_dataset_t *gated(int partitions) {
    return cue_generate(engine, "gated", CUE_EMPTY, partitions);
}

Test(jobs, some_partitions_come_in_the_order_asked_and_others_are_not_computed) {
    start("local[2]");
    cue_job_t *job = cue_job_new(cue_map(cue_range(engine, 0, 8, 4), "same", CUE_EMPTY));
    FAILS(cue_job_only(job, (int[]){4}, 1), CUE_EUSAGE, "no partition 4");
    FAILS(cue_job_only(job, (int[]){1, 1}, 2), CUE_EUSAGE, "twice");
    FAILS(cue_job_wait(job, 0), CUE_EUSAGE, "not been started");
    OK(cue_job_only(job, (int[]){3, 0}, 2));
    OK(cue_job_start(job));
    FAILS(cue_job_start(job), CUE_EUSAGE, "already been started");
    cr_assert_str_eq(int_keys(job), "6|7|0|1");
    cr_assert_eq(calls, 4);
}

Test(jobs, one_of_no_partitions_succeeds) {
    start("local");
    cue_job_t *job = cue_job_new(gated(2));
    OK(cue_job_only(job, NULL, 0));
    OK(cue_job_start(job));
    cr_assert_str_eq(int_keys(job), "");
}

Test(jobs, a_limit_stops_each_partition_early) {
    start("local[2]");
    cue_job_t *job = cue_job_new(cue_range(engine, 0, 2000000000000, 2));
    OK(cue_job_limit(job, 2));
    OK(cue_job_start(job));
    cr_assert_str_eq(int_keys(job), "0|1|1000000000000|1000000000001");
}

Test(jobs, keeping_going_gives_what_succeeded_and_why_the_rest_did_not) {
    start("local[2]");
    cue_job_t *job = cue_job_new(cue_map(cue_range(engine, 0, 6, 3), "fail_at", NUMBER(3)));
    OK(cue_job_keep_going(job));
    OK(cue_job_start(job));
    cue_record_t record;
    for (int i = 0; i < 4; i++) {
        cr_assert_eq(cue_job_next(job, &record), 1, "%s", cue_error());
        cr_assert_eq(cue_to_int(record.key), ((int[]){0, 1, 4, 5})[i]);
    }
    cr_assert_eq(cue_job_next(job, &record), CUE_EFAILED);
    HAS(cue_job_partition_error(job, 1), "record 3 is rotten");
    cr_assert_null(cue_job_partition_error(job, 0));
    cue_job_destroy(&job);
}

Test(jobs, a_wait_that_runs_out_leaves_the_job_running) {
    start("local[2]");
    cue_job_t *job = started(gated(2));
    FAILS(cue_job_wait(job, 0), CUE_ETIMEOUT, "job 0");
    FAILS(cue_job_wait(job, 20), CUE_ETIMEOUT, "20 ms");
    gate_is_open = true;
    OK(cue_job_wait(job, INT64_MAX));
    cr_assert_str_eq(int_keys(job), "0|1");
}

/* ---- Streaming and large results ---- */

static int gate_partition(cue_task_t *task) {
    if (cue_task_partition(task) == cue_to_int(cue_task_argument(task))) return wait_at_gate(task);
    return cue_emit(task, NUMBER(cue_task_partition(task)), CUE_EMPTY);
}

static void assert_streams(cue_order_t order, int held, int first, const char *rest) {
    OK(cue_register_partition(conf, "gate_partition", gate_partition));
    start("local[2]");
    cue_job_t *job = cue_job_new(cue_generate(engine, "gate_partition", NUMBER(held), 2));
    OK(cue_job_stream(job, order));
    OK(cue_job_start(job));
    cr_assert_eq(cue_job_next(job, &(cue_record_t){0}), 1);
    cr_assert_eq(cue_job_partition(job), first);
    cr_assert_eq(cue_job_wait(job, 0), CUE_ETIMEOUT);
    gate_is_open = true;
    cr_assert_str_eq(int_keys(job), rest);
}

Test(jobs, a_stream_is_read_while_it_runs) { assert_streams(CUE_IN_ORDER, 1, 0, "1"); }
Test(jobs, a_stream_can_pass_a_slow_partition) { assert_streams(CUE_AS_FINISHED, 0, 1, "0"); }

/* Four partitions of 2 MB. */
static cue_dataset_t *large(void) {
    return cue_map(cue_range(engine, 0, 800, 4), "padded", NUMBER(10000));
}

Test(jobs, a_result_over_the_size_limit_fails_unless_it_is_streamed) {
    set("spark.driver.maxResultSize", "3m");
    start("local[2]");
    FAILS(outcome_of(large()), CUE_EFAILED, "spark.driver.maxResultSize");
    cue_job_t *job = cue_stream(large());
    OK(cue_job_wait(job, CUE_FOREVER));
    cr_assert_geq(scratch_files(), 4);
    cr_assert_eq(sum_of_keys(job), 319600);
    UNTIL(scratch_files() == 0);
}

Test(jobs, a_collected_result_outlives_the_engine_but_a_stream_on_disk_does_not) {
    start("local[2]");
    cue_job_t *collected = cue_collect(large()), *streamed = cue_stream(large());
    cue_job_t *unstarted = cue_job_new(large());
    cue_record_t record;
    OK(cue_job_wait(streamed, CUE_FOREVER));
    cr_assert_eq(cue_job_next(streamed, &record), 1);
    cue_engine_stop(&engine);
    cr_assert_eq(((const char *)record.value.data)[9999], 'a');
    cr_assert_eq(sum_of_keys(collected), 319600);
    int code;
    while ((code = cue_job_next(streamed, &record)) == 1) {
    }
    FAILS(code, CUE_ECANCELLED, "stopped");
    FAILS(cue_job_start(unstarted), CUE_ECANCELLED, "stopped");
    cue_job_destroy(&streamed);
    cue_job_destroy(&unstarted);
}

/* ---- Callbacks ---- */

static atomic_int sum_called_back;

static void consume(void *context, cue_job_t *job) {
    (void)context;
    cue_record_t record;
    int sum = 0;
    while (cue_job_next(job, &record) == 1) sum += (int)cue_to_int(record.key);
    cue_job_destroy(&job);
    sum_called_back += sum;
}

Test(jobs, a_callback_may_read_and_destroy_its_job) {
    start("local[2]");
    for (int i = 0; i < 100; i++) {
        cue_job_t *job = cue_job_new(cue_range(engine, 0, 10, 2));
        OK(cue_job_on_end(job, consume, NULL));
        OK(cue_job_start(job));
    }
    UNTIL(sum_called_back == 4500);
}

static void note_code(void *code, cue_job_t *job) { *(int *)code += cue_job_wait(job, 0); }

Test(jobs, destroying_a_running_job_stops_its_tasks_and_calls_back_once) {
    start("local[2]");
    int code = 0;
    cue_job_t *job = cue_job_new(gated(4));
    OK(cue_job_on_end(job, note_code, &code));
    OK(cue_job_start(job));
    UNTIL(at_gate == 2);
    cue_job_destroy(&job);
    cr_assert_eq(code, CUE_ECANCELLED);
    UNTIL(at_gate == 0);
    assert_next_job_runs();
}

/* ---- Cancelling ---- */

static void assert_cancelled(cue_job_t *job, const char *words) {
    FAILS(cue_job_wait(job, CUE_FOREVER), CUE_ECANCELLED, words);
    cr_assert_eq(cue_job_next(job, &(cue_record_t){0}), CUE_ECANCELLED);
    cue_job_destroy(&job);
}

Test(jobs, each_way_to_cancel_hits_its_own_jobs_only) {
    start("local[2]");
    cue_job_t *by_stage = started(gated(3)), *by_id = started(gated(1));
    cue_job_t *by_group = started_with(gated(1), "spark.jobGroup.id", "nightly");
    cue_job_t *by_tag = started_with(gated(1), "spark.job.tags", "red,blue");
    cue_job_t *spared = started_with(gated(1), "spark.job.tags", "reddish");
    UNTIL(at_gate == 2);
    OK(cue_job_cancel(by_id, "it is no longer needed"));
    assert_cancelled(by_id, "it is no longer needed");
    OK(cue_cancel_group(engine, "nightly", false, NULL));
    assert_cancelled(by_group, "nightly");
    OK(cue_cancel_tag(engine, "red", NULL));
    assert_cancelled(by_tag, "red");
    OK(cue_cancel_stage(engine, 0, NULL));
    assert_cancelled(by_stage, "tage 0");
    cr_assert_eq(cue_job_wait(spared, 0), CUE_ETIMEOUT);
    OK(cue_cancel_all(engine, "closing time"));
    assert_cancelled(spared, "all jobs: closing time");
    UNTIL(at_gate == 0);
    assert_next_job_runs();
}

Test(jobs, a_group_can_be_cancelled_for_future_jobs) {
    start("local");
    OK(cue_cancel_group(engine, "old", true, NULL));
    assert_cancelled(started_with(gated(1), "spark.jobGroup.id", "old"), "old");
    assert_next_job_runs();
}

/* ---- Threads ---- */

static void *read_until_stopped(void *job) {
    while (cue_job_next(job, &(cue_record_t){0}) == 1) {
    }
    const bool was_cancelled = cue_error_code() == CUE_ECANCELLED;
    cue_job_destroy((cue_job_t **)&job);
    return was_cancelled ? &engine : NULL;
}

Test(jobs, stopping_the_engine_releases_the_threads_that_wait) {
    start("local[2]");
    pthread_t threads[4];
    for (size_t i = 0; i < LENGTH(threads); i++)
        pthread_create(&threads[i], NULL, read_until_stopped, cue_stream(gated(2)));
    UNTIL(at_gate == 2);
    cue_engine_stop(&engine);
    cr_assert_eq(at_gate, 0);
    for (size_t i = 0; i < LENGTH(threads); i++) {
        void *was_cancelled;
        pthread_join(threads[i], &was_cancelled);
        cr_assert_not_null(was_cancelled);
    }
}

static atomic_int right_answers;

static void *run_many(void *shared) {
    for (int keys = 1; keys <= 25; keys++) {
        cue_dataset_t *pairs = cue_map(shared, "modulo", NUMBER(keys));
        cue_dataset_t *sums = cue_reduce_by_key(pairs, CUE_SUM_INT, 3);
        cue_job_t *job = keys % 2 ? cue_collect(sums) : cue_stream(sums);
        cue_dataset_release(&pairs);
        cue_dataset_release(&sums);
        int64_t total = 0, count = 0;
        for (cue_record_t record; cue_job_next(job, &record) == 1; count++)
            total += cue_to_int(record.value);
        cue_job_destroy(&job);
        right_answers += total == 4950 && count == keys;
    }
    return NULL;
}

static void run_from_many_threads(const char *master) {
    start(master);
    cue_dataset_t *shared =
        cue_dataset_cache(cue_shuffle(cue_range(engine, 0, 100, 4), 4), CUE_CACHE_MEMORY);
    pthread_t threads[16];
    for (size_t i = 0; i < LENGTH(threads); i++)
        pthread_create(&threads[i], NULL, run_many, shared);
    for (size_t i = 0; i < LENGTH(threads); i++) pthread_join(threads[i], NULL);
    cr_assert_eq(right_answers, 16 * 25);
}

Test(jobs, many_threads_build_on_one_dataset_at_once) { run_from_many_threads("local[3]"); }

/* ---- Under the simulator, which moves only while a caller waits ---- */

Test(jobs, many_threads_take_turns_to_move_a_simulation) { run_from_many_threads("sim[2,2]"); }

Test(jobs, polling_moves_a_simulation_and_its_callbacks) {
    start("sim[2,2]");
    int code = 1;
    cue_job_t *job = cue_job_new(cue_shuffle(cue_range(engine, 0, 10, 5), 2));
    OK(cue_job_save_to(job, "out"));
    OK(cue_job_on_end(job, note_code, &code));
    OK(cue_job_start(job));
    char why[200];
    OK(cue_job_why(job, why, sizeof why));
    HAS(why, "stage");
    int polls = 0;
    while (cue_job_wait(job, 0) == CUE_ETIMEOUT && polls < 1000000) polls++;
    OK(cue_job_wait(job, 0));
    cr_assert(polls > 0 && code == 1);
    cue_job_destroy(&job);
}

Test(jobs, a_wait_on_no_job_does_not_repeat_an_earlier_timeout) {
    start("local[1]");
    cue_job_t *job = started(cue_generate(engine, "gated", CUE_EMPTY, 1));
    FAILS(cue_job_wait(job, 0), CUE_ETIMEOUT, "did not end");
    cue_job_destroy(&job);
    FAILS(cue_job_wait(job, 0), CUE_EUSAGE, "the job is NULL");
}
