/* Applications for the tests of the event log and the page to watch.
 *
 *   mixed MS     pools, shuffles, skipped stages, a retry and a straggler, in tasks of about MS;
 *                then, unless another word follows, a job that fails and has a hostile name
 *   crowd        one job holds every slot and another waits, until stdin ends
 *   tasks N...   a job of that many tasks for each N; then waits until stdin ends
 *
 * The first prints the listener's account of the run, to compare the log with. */
#include <poll.h>
#include <stagecue.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HOSTILE "<img src=x onerror=\"document.title='run'\">\"\\\t\xff\xc3\xa9"

typedef struct {
    int ms, fails_once, fails_always, straggles; /* the last three are partitions, or -1 */
} work_t;

static atomic_bool is_released;

static int work(cue_task_t *task) {
    const work_t *how = cue_task_argument(task).data;
    int partition = cue_task_partition(task), attempt = cue_task_attempt(task);
    int ms = how->ms * (6 + partition * 7 % 9) / 10;
    if (partition == how->straggles && attempt == 0) ms = 8 * how->ms;
    for (; ms > 0 && !cue_task_cancelled(task); ms -= 5) poll(NULL, 0, 5);
    if (partition == how->fails_always) return cue_fail(task, "%s", "no such user: " HOSTILE);
    if (partition == how->fails_once && attempt == 0)
        return cue_fail(task, "connection reset while reading clicks-%02d.gz", partition);
    cue_number_t key;
    return cue_emit(task, cue_int(&key, partition), CUE_EMPTY);
}

static int hold(cue_task_t *task) {
    while (!is_released && !cue_task_cancelled(task)) poll(NULL, 0, 5);
    return 0;
}

static cue_dataset_t *source(cue_engine_t *engine, const char *name, int tasks, work_t how) {
    return cue_dataset_name(cue_generate(engine, "work", cue_bytes(&how, sizeof how), tasks), name);
}

static cue_dataset_t *after(cue_dataset_t *first, cue_dataset_t *second, const char *name,
                            int tasks, work_t how) {
    cue_dataset_t *parents[] = {cue_shuffle(first, tasks),
                                second ? cue_shuffle(second, tasks) : NULL};
    return cue_dataset_name(
        cue_zip_partitions(parents, second ? 2 : 1, "work", cue_bytes(&how, sizeof how)), name);
}

static cue_job_t *start(cue_dataset_t *dataset, const char *name, const char *pool) {
    cue_job_t *job = cue_job_new(dataset);
    if (cue_job_set(job, "spark.job.description", name) == 0 &&
        cue_job_set(job, "spark.scheduler.pool", pool) == 0 && cue_job_start(job) == 0)
        return job;
    fprintf(stderr, "%s\n", cue_error());
    exit(1);
}

static void finish(cue_job_t *job) {
    cue_job_wait(job, CUE_FOREVER);
    cue_job_destroy(&job);
}

static void mixed(cue_engine_t *engine, int ms) {
    const work_t plain = {ms, -1, -1, -1}, quick = {ms / 2, -1, -1, -1};
    cue_dataset_t *clicks = source(engine, "read clicks", 40, (work_t){ms, 17, -1, -1});
    cue_dataset_t *users = source(engine, "read users", 12, plain);
    cue_dataset_t *joined = after(clicks, users, "join on user", 24, (work_t){ms, -1, -1, 13});
    cue_dataset_t *sessions = after(joined, NULL, "sessions", 12, plain);
    cue_job_t *nightly = start(sessions, "nightly sessions", "batch");
    cue_job_wait(nightly, 2 * ms);
    cue_job_t *top = start(after(source(engine, "scan pages", 24, quick), NULL, "rank", 6, quick),
                           "top pages", "interactive");
    cue_job_wait(nightly, 3 * ms);
    finish(start(source(engine, "scan orders", 20, quick), "revenue by day", "interactive"));
    finish(top);
    finish(nightly);
    finish(
        start(cue_dataset_name(
                  cue_map_partitions(sessions, "work", cue_bytes(&quick, sizeof quick)), "export"),
              "export sessions", "batch"));
}

static void fail(cue_engine_t *engine) {
    finish(start(source(engine, HOSTILE, 1, (work_t){0, -1, 0, -1}), HOSTILE, HOSTILE));
}

static void await_stdin(void) {
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) continue;
}

static void crowd(cue_engine_t *engine) {
    cue_job_t *first = start(
        cue_generate(engine, "hold", CUE_EMPTY, cue_engine_parallelism(engine)), "hog", "batch");
    cue_job_t *second =
        start(source(engine, "quick", 1, (work_t){0, -1, -1, -1}), "waiter", "batch");
    await_stdin();
    is_released = true;
    finish(first);
    finish(second);
}

static void account(void *context, const cue_notice_t *notice) {
    static const char *const WORDS[CUE_FAULT_INJECTED + 1] = {[CUE_JOB_ENDED] = "job",
                                                              [CUE_STAGE_ENDED] = "stage",
                                                              [CUE_TASK_ENDED] = "task",
                                                              [CUE_EXECUTOR_JOINED] = "executor"};
    if (notice->kind == CUE_WARNING) cue_print_notice(stderr, notice);
    if (WORDS[notice->kind] != NULL)
        fprintf(context, "%s %d %d %d %d %d\n", WORDS[notice->kind], (int)notice->job,
                (int)notice->stage, (int)notice->task, notice->executor, notice->code);
}

int main(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    cue_register_partition(conf, "work", work);
    cue_register_partition(conf, "hold", hold);
    if (cue_is_worker()) {
        int status = cue_worker_main(conf);
        return cue_conf_destroy(&conf), status;
    }
    int code = cue_conf_parse_args(conf, &argc, argv);
    const char *name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "mixed") == 0) cue_conf_listen(conf, CUE_DETAIL_TASKS, account, stdout);
    cue_engine_t *engine = code == 0 ? cue_engine_start(conf) : NULL;
    cue_conf_destroy(&conf);
    if (engine == NULL) return fprintf(stderr, "%s\n", cue_error()), 2;

    if (strcmp(name, "mixed") == 0 && argc > 2) mixed(engine, atoi(argv[2]));
    if (strcmp(name, "mixed") == 0 && argc == 3) fail(engine);
    if (strcmp(name, "crowd") == 0) crowd(engine);
    if (strcmp(name, "tasks") == 0) {
        for (int i = 2; i < argc; i++)
            finish(start(source(engine, "nothing", atoi(argv[i]), (work_t){0, -1, -1, -1}), "many",
                         "batch"));
        await_stdin();
    }
    cue_engine_stop(&engine);
    return 0;
}
