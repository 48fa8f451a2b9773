/* What the engine costs on local[2]: beside CPU-bound tasks, when idle, and as the work grows.
 * Exits with 1 if a goal is missed. */
#include "timing.h"
#include "usage.h"

#include <unistd.h>

enum { SLOTS = 2, RUNS = 5, GROWTH = 10 };

static bool judge(bool is_met, const char *goal) {
    printf("; goal %s: %s\n", goal, is_met ? "met" : "MISSED");
    return is_met;
}

static double clock_seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int64_t count_records(cue_job_t *job) {
    cue_record_t record;
    int64_t count = 0;
    int code;
    while ((code = cue_job_next(job, &record)) == 1) count++;
    must(code == 0);
    cue_job_destroy(&job);
    return count;
}

static void run(cue_dataset_t *dataset, int64_t records) {
    must(count_records(cue_collect(dataset)) == records);
    cue_dataset_release(&dataset);
}

typedef void work_fn(cue_engine_t *engine, int size);

static double median_seconds(work_fn *work, cue_engine_t *engine, int size) {
    double samples[RUNS];
    for (int i = 0; i < RUNS; i++) {
        const double start = now_seconds();
        work(engine, size);
        samples[i] = now_seconds() - start;
    }
    return median_of(samples, RUNS);
}

/* ---- Idle ---- */

static bool show_idle(cue_engine_t *engine) {
    enum { SECONDS = 5 };
    run(cue_range(engine, 0, 100, 10), 100);
    const double start = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
    sleep(SECONDS);
    const double percent = (clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - start) / SECONDS * 100;
    const double megabytes = status_mb(getpid(), "VmRSS:");
    printf("idle: %.3f %% of a core, %.1f MB resident", percent, megabytes);
    return judge(percent < 0.2 && megabytes < 15, "under 0.2 % and 15 MB");
}

/* ---- Busy cores ----
 * A task is a fixed number of steps, so time for which it is preempted counts as lost. */

static void take_steps(int64_t steps) {
    uint64_t state = 1;
    for (int64_t i = 0; i < steps; i++) {
        state = state * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(state));
    }
}

static _Atomic int64_t task_ns;

static int compute(cue_task_t *task) {
    const double start = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    take_steps(cue_to_int(cue_task_argument(task)));
    task_ns += (int64_t)((clock_seconds(CLOCK_THREAD_CPUTIME_ID) - start) * 1e9);
    return 0;
}

static bool show_busy(cue_engine_t *engine, double task_seconds, double least, const char *goal) {
    enum { TRIAL_STEPS = 50 * 1000 * 1000 };
    const double trial_start = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    take_steps(TRIAL_STEPS);
    const double steps =
        task_seconds * TRIAL_STEPS / (clock_seconds(CLOCK_THREAD_CPUTIME_ID) - trial_start);
    double shares[RUNS];
    for (int i = 0; i < RUNS; i++) {
        cue_number_t room;
        const double start = now_seconds();
        task_ns = 0;
        run(cue_generate(engine, "compute", cue_int(&room, (int64_t)steps),
                         (int)(SLOTS / task_seconds)),
            0);
        shares[i] = (double)task_ns / 1e9 / SLOTS / (now_seconds() - start);
    }
    const double share = median_of(shares, RUNS);
    printf("%g ms tasks: cores %.1f %% busy with them", task_seconds * 1e3, share * 100);
    return judge(share >= least, goal);
}

/* ---- Growth ---- */

static void many_tasks(cue_engine_t *engine, int size) {
    run(cue_range(engine, 0, size, size), size);
}

static int by_remainder(cue_task_t *task, cue_record_t record) {
    cue_number_t room;
    return cue_emit(task, cue_int(&room, cue_to_int(record.key) % 100000), record.key);
}

static void much_input(cue_engine_t *engine, int size) {
    cue_dataset_t *data = cue_range(engine, 0, size, 2 * SLOTS);
    data = instead_of(data, cue_map(data, "by_remainder", CUE_EMPTY));
    run(instead_of(data, cue_reduce_by_key(data, CUE_SUM_INT, SLOTS)), 100000);
}

static void many_stages(cue_engine_t *engine, int size) {
    cue_dataset_t *data = cue_range(engine, 0, 10, SLOTS);
    for (int i = 0; i < size; i++) data = instead_of(data, cue_shuffle(data, SLOTS));
    run(data, 10);
}

static void many_jobs(cue_engine_t *engine, int size) {
    cue_job_t **jobs = allocate(size, sizeof *jobs);
    for (int i = 0; i < size; i++) {
        cue_dataset_t *data = cue_range(engine, 0, 4, 4);
        jobs[i] = cue_stream(data);
        cue_dataset_release(&data);
    }
    for (int i = 0; i < size; i++) must(count_records(jobs[i]) == 4);
    free(jobs);
}

static bool show_growth(cue_engine_t *engine, const char *what, work_fn *work, int size) {
    const double small = median_seconds(work, engine, size);
    const double large = median_seconds(work, engine, size * GROWTH);
    printf("%d %s: %.0f ms; ten times as many: %.1f times as long", size, what, small * 1e3,
           large / small);
    return judge(large / small <= 12, "12");
}

int main(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    cue_register_partition(conf, "compute", compute);
    cue_register_map(conf, "by_remainder", by_remainder);
    cue_conf_listen(conf, CUE_DETAIL_WARNINGS, cue_print_notice, stderr);
    must(cue_conf_parse_args(conf, &argc, argv) == 0);
    cue_conf_set(conf, "spark.master", "local[2]");
    cue_engine_t *engine = cue_engine_start(conf);
    must(engine != NULL);

    bool is_met = show_idle(engine);
    is_met &= show_busy(engine, 100e-6, 0.85, "85 %");
    is_met &= show_busy(engine, 1e-3, 0.95, "95 %");
    is_met &= show_growth(engine, "tasks", many_tasks, 100000);
    is_met &= show_growth(engine, "records", much_input, 5000000);
    is_met &= show_growth(engine, "stages", many_stages, 1000);
    is_met &= show_growth(engine, "concurrent jobs", many_jobs, 5000);
    cue_engine_stop(&engine);
    cue_conf_destroy(&conf);
    return is_met ? 0 : 1;
}
