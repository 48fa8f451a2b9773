/* The scheduling rules on the live engine, with lookahead on: how pools weighted 1:2:4 share the
 * slots, and whether tiny tasks get stuck behind a long one. Exits with 1 if a goal is missed.
 * The tasks keep the books themselves, so the master is always local. */
#include "timing.h"

#include <math.h>
#include <stdatomic.h>
#include <unistd.h>

enum { POOLS = 3, WEIGHT_SUM = 7, TINY_TASKS = 100000 };
static const char *const POOL_NAMES[POOLS] = {"1", "2", "4"};
static const double TOLERANCE = 0.05, SETTLING_SECONDS = 0.3, WINDOW_SECONDS = 2, LONG_SECONDS = 2;

static void pause_for(double seconds) {
    nanosleep(&(struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)}, NULL);
}

/* ---- Shares ---- */

typedef struct {
    int pool;
    double seconds;
} chore_t;

static _Atomic int64_t slot_time_ns[POOLS], tasks_done[POOLS];

static int occupy(cue_task_t *task) {
    const chore_t *chore = cue_task_argument(task).data;
    const double start = now_seconds();
    /* No sleep is as short as the short tasks. */
    if (chore->seconds >= 1e-3) pause_for(chore->seconds);
    while (now_seconds() < start + chore->seconds) {
    }
    slot_time_ns[chore->pool] += (int64_t)((now_seconds() - start) * 1e9);
    tasks_done[chore->pool]++;
    return 0;
}

static cue_engine_t *start_with_pools(cue_conf_t *conf, const char *master) {
    FILE *file = tmpfile();
    if (file == NULL) perror("shares"), _Exit(1);
    fputs("<allocations>", file);
    for (int pool = 0; pool < POOLS; pool++)
        fprintf(file, "<pool name='%s'><weight>%d</weight></pool>", POOL_NAMES[pool], 1 << pool);
    fputs("</allocations>", file);
    fflush(file);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    cue_conf_set(conf, "spark.master", master);
    cue_conf_set(conf, "spark.scheduler.mode", "FAIR");
    cue_conf_set(conf, "spark.scheduler.allocation.file", path);
    cue_engine_t *engine = cue_engine_start(conf);
    fclose(file);
    must(engine != NULL);
    return engine;
}

/* Gives the slot time and tasks of each pool over a stretch in which all have tasks waiting. */
static void measure(cue_engine_t *engine, double task_seconds, double *times, double *counts) {
    const int slots = cue_engine_parallelism(engine), cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
    const int at_once = task_seconds < 1e-3 && cpus < slots ? cpus : slots;
    const int tasks = (int)(2 * (SETTLING_SECONDS + WINDOW_SECONDS) * at_once / task_seconds);
    cue_job_t *jobs[POOLS];
    for (int pool = 0; pool < POOLS; pool++) {
        const chore_t chore = {pool, task_seconds};
        jobs[pool] =
            cue_job_new(cue_generate(engine, "occupy", cue_bytes(&chore, sizeof chore), tasks));
        must(cue_job_set(jobs[pool], "spark.scheduler.pool", POOL_NAMES[pool]) == 0);
        must(cue_job_start(jobs[pool]) == 0);
    }
    pause_for(SETTLING_SECONDS);
    for (int pool = 0; pool < POOLS; pool++) slot_time_ns[pool] = tasks_done[pool] = 0;
    pause_for(WINDOW_SECONDS);
    for (int pool = 0; pool < POOLS; pool++) {
        times[pool] = (double)slot_time_ns[pool];
        counts[pool] = (double)tasks_done[pool];
    }
    for (int pool = 0; pool < POOLS; pool++) must(cue_job_wait(jobs[pool], 0) == CUE_ETIMEOUT);
    for (int pool = 0; pool < POOLS; pool++) cue_job_destroy(&jobs[pool]);
}

/* Prints the amounts as a ratio, and returns how far the worst is from its weight. */
static double show_ratio(const char *title, const double *amounts) {
    const double unit = fmax(amounts[0] + amounts[1] + amounts[2], 1) / WEIGHT_SUM;
    double worst = 0;
    for (int pool = 0; pool < POOLS; pool++)
        worst = fmax(worst, fabs(amounts[pool] / unit / (1 << pool) - 1));
    printf("%s %.2f : %.2f : %.2f (%.1f %% off)", title, amounts[0] / unit, amounts[1] / unit,
           amounts[2] / unit, worst * 100);
    return worst;
}

/* The goal is for slot time. On a busy machine that includes the time for which tasks were
 * preempted, which the count of tasks does not. */
static bool show_shares(cue_conf_t *conf, const char *master, double task_seconds) {
    double times[POOLS], counts[POOLS];
    cue_engine_t *engine = start_with_pools(conf, master);
    measure(engine, task_seconds, times, counts);
    cue_engine_stop(&engine);
    printf("%-9s %4g ms tasks: ", master, task_seconds * 1e3);
    const bool is_met = show_ratio("slot time", times) <= TOLERANCE;
    show_ratio(", tasks", counts);
    printf("; goal %g %%: %s\n", TOLERANCE * 100, is_met ? "met" : "MISSED");
    return is_met;
}

/* ---- One long task ---- */

static _Atomic double long_start, last_tiny_end;
static atomic_bool long_has_ended;
static atomic_int held_tasks;

static int mostly_tiny(cue_task_t *task) {
    if (cue_task_partition(task) == TINY_TASKS / 2) {
        long_start = now_seconds();
        pause_for(LONG_SECONDS);
        long_has_ended = true;
    } else {
        last_tiny_end = now_seconds();
        if (long_has_ended) held_tasks++;
    }
    return 0;
}

static bool show_long_task(cue_conf_t *conf) {
    cue_engine_t *engine = start_with_pools(conf, "local[2]");
    cue_job_t *job = cue_collect(cue_generate(engine, "mostly_tiny", CUE_EMPTY, TINY_TASKS + 1));
    must(job != NULL);
    cue_job_destroy(&job);
    cue_engine_stop(&engine);
    printf("local[2]  a %g s task among %d tiny ones: the last ended %.0f ms into it, and %d after "
           "it (goal 0): %s\n",
           LONG_SECONDS, TINY_TASKS, (last_tiny_end - long_start) * 1e3, held_tasks,
           held_tasks == 0 ? "met" : "MISSED");
    return held_tasks == 0;
}

int main(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    cue_register_partition(conf, "occupy", occupy);
    cue_register_partition(conf, "mostly_tiny", mostly_tiny);
    cue_conf_listen(conf, CUE_DETAIL_WARNINGS, cue_print_notice, stderr);
    must(cue_conf_parse_args(conf, &argc, argv) == 0);
    bool is_met = show_shares(conf, "local[14]", 20e-3);
    is_met &= show_shares(conf, "local[14]", 20e-6);
    is_met &= show_shares(conf, "local[2]", 20e-6);
    is_met &= show_long_task(conf);
    cue_conf_destroy(&conf);
    return is_met ? 0 : 1;
}
