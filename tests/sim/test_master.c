/* The master sim[W,C], as a user's program has it. */
#include <criterion/criterion.h>
#include <pthread.h>
#include <stagecue.h>
#include <string.h>

typedef struct {
    uint64_t digest; /* of where and when each task ran */
    int64_t last_us;
    int hosts_seen;
} story_t;

static void follow(void *context, const cue_notice_t *notice) {
    story_t *story = context;
    story->last_us = notice->time_us;
    if (notice->kind != CUE_TASK_ENDED) return;
    story->digest = story->digest * 31 + (uint64_t)(notice->time_us * 8 + notice->executor);
    story->hosts_seen |= 1 << (notice->host[4] - '0');
}

static int remainder_of(cue_task_t *task, cue_record_t number) {
    cue_number_t room;
    return cue_emit(task, cue_int(&room, cue_to_int(number.key) % 7), number.key);
}

static cue_engine_t *start(story_t *story, const char *key, const char *value) {
    cue_conf_t *conf = cue_conf_new();
    cue_conf_set(conf, "spark.master", "sim[3,2]");
    cue_conf_set(conf, key, value);
    cue_register_map(conf, "remainder", remainder_of);
    cue_conf_listen(conf, CUE_DETAIL_TASKS, follow, story);
    cue_engine_t *engine = cue_engine_start(conf);
    cue_conf_destroy(&conf);
    cr_assert_not_null(engine, "%s", cue_error());
    return engine;
}

static cue_dataset_t *sums(cue_engine_t *engine) {
    return cue_reduce_by_key(cue_map(cue_range(engine, 0, 1000, 12), "remainder", CUE_EMPTY),
                             CUE_SUM_INT, 4);
}

/* Returns the engine if the answer was right. */
static void *add_up(void *engine) {
    cue_job_t *job = cue_collect(sums(engine));
    int64_t total = 0;
    for (cue_record_t record; cue_job_next(job, &record) == 1;) total += cue_to_int(record.value);
    cue_job_destroy(&job);
    return total == 999 * 1000 / 2 ? engine : NULL;
}

static story_t story_of(const char *key, const char *value) {
    story_t story = {0};
    cue_engine_t *engine = start(&story, key, value);
    cr_assert_not_null(add_up(engine), "%s", cue_error());
    cue_engine_stop(&engine);
    return story;
}

Test(sim, a_job_runs_on_every_host) {
    cr_assert_eq(story_of("stagecue.seed", "1").hosts_seen, 2 + 4 + 8);
}

Test(sim, a_seed_repeats_its_run_and_another_does_not) {
    uint64_t digest = story_of("stagecue.faults.seed", "1").digest;
    cr_assert_eq(story_of("stagecue.faults.seed", "1").digest, digest);
    cr_assert_neq(story_of("stagecue.faults.seed", "2").digest, digest);
}

Test(sim, hours_pass_in_virtual_time) {
    cr_assert_gt(story_of("stagecue.sim.taskTime", "1h").last_us, INT64_C(3600) * 1000000);
}

Test(sim, a_wait_runs_out_in_virtual_time_and_the_job_goes_on) {
    cue_engine_t *engine = start(&(story_t){0}, "stagecue.sim.taskTime", "1h");
    cue_job_t *job = cue_job_new(sums(engine));
    cr_assert_eq(cue_job_start(job), 0);
    cr_assert_eq(cue_job_wait(job, 600 * 1000), CUE_ETIMEOUT);
    cr_assert_eq(cue_job_wait(job, CUE_FOREVER), 0);
    cue_job_destroy(&job);
    cue_engine_stop(&engine);
}

Test(sim, a_slow_task_is_stopped_at_its_time_limit) {
    story_t story = {0};
    cue_engine_t *engine = start(&story, "stagecue.sim.taskTime", "1h");
    cr_assert_null(cue_collect(cue_dataset_time_limit(cue_range(engine, 0, 1, 1), 1000)));
    cr_assert_not_null(strstr(cue_error(), "time limit of 1000 ms"), "%s", cue_error());
    cue_engine_stop(&engine);
    cr_assert_lt(story.last_us, 5 * 1000000, "four attempts of a second each");
}

Test(sim, several_threads_may_wait_on_one_world) {
    cue_engine_t *engine = start(&(story_t){0}, "stagecue.faults.seed", "5");
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, add_up, engine);
    for (int i = 0; i < 4; i++) {
        void *right;
        pthread_join(threads[i], &right);
        cr_assert_not_null(right);
    }
    cue_engine_stop(&engine);
}
