/* A short job arrives behind a long one. Under FIFO it waits for the long one; under FAIR its own
 * pool gives it the next free slots. */
#include <stagecue.h>
#include <stdio.h>
#include <time.h>

enum { LONG_TASKS_PER_SLOT = 25, SHORT_TASKS = 2, TASK_MS = 20 };

static int work(cue_task_t *task) {
    (void)task;
    nanosleep(&(struct timespec){.tv_nsec = TASK_MS * 1000000L}, NULL);
    return 0;
}

static void announce(void *pool, cue_job_t *job) {
    if (cue_job_wait(job, 0) == 0) printf("  the %s job has finished\n", (const char *)pool);
}

static cue_job_t *start_in_pool(cue_engine_t *engine, char *pool, int tasks) {
    cue_job_t *job = cue_job_new(cue_generate(engine, "work", CUE_EMPTY, tasks));
    if (cue_job_set(job, "spark.scheduler.pool", pool) != 0 ||
        cue_job_on_end(job, announce, pool) != 0 || cue_job_start(job) != 0)
        cue_job_destroy(&job);
    return job;
}

static int compete(cue_conf_t *conf, const char *mode) {
    printf("%s\n", mode);
    cue_conf_set(conf, "spark.scheduler.mode", mode);
    cue_engine_t *engine = cue_engine_start(conf);
    const int slots = cue_engine_parallelism(engine);
    cue_job_t *long_job = start_in_pool(engine, "batch", LONG_TASKS_PER_SLOT * slots);
    cue_job_t *short_job = start_in_pool(engine, "interactive", SHORT_TASKS);

    char why[256];
    int code = cue_job_why(short_job, why, sizeof why);
    if (code == 0) printf("  the interactive job: %s\n", why);
    if (code == 0) code = cue_job_wait(short_job, CUE_FOREVER);
    if (code == 0) code = cue_job_wait(long_job, CUE_FOREVER);
    cue_job_destroy(&short_job);
    cue_job_destroy(&long_job);
    cue_engine_stop(&engine);
    return code;
}

int main(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    cue_register_partition(conf, "work", work);
    if (cue_is_worker()) return cue_worker_main(conf);
    cue_conf_listen(conf, CUE_DETAIL_WARNINGS, cue_print_notice, stderr);

    int code = cue_conf_parse_args(conf, &argc, argv);
    /* The tasks only sleep, and a single slot could not be shared. */
    if (cue_conf_get(conf, "spark.master") == NULL) cue_conf_set(conf, "spark.master", "local[4]");
    if (code == 0) code = compete(conf, "FIFO");
    if (code == 0) code = compete(conf, "FAIR");
    if (code != 0) fprintf(stderr, "pools: %s\n", cue_error());
    cue_conf_destroy(&conf);
    return code == 0 ? 0 : code == CUE_EUSAGE || code == CUE_EINPUT ? 2 : 1;
}
