/* Mixed jobs from 32 threads on a local cluster whose executors are killed every few seconds.
 * One executor is spared, so that it has the time to show a leak.
 * Exits with 1 on a wrong result, a hang, or memory, descriptors or scratch space that grow.
 * usage: soak [SECONDS] */
#include "timing.h"
#include "usage.h"

#include <ftw.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CLIENTS = 32, SAMPLES = 10, KEYS = 1000, HANG_SECONDS = 300, KILL_PERIOD_SECONDS = 3 };

static cue_engine_t *engine;
static char folder[] = P_tmpdir "/soak-XXXXXX";
static _Atomic int64_t jobs_done, kills;
static _Atomic bool is_over;
/* Clients read-lock it for a job, so that samples are taken with none running. */
static pthread_rwlock_t pause_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void expect(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "soak: %s\n", what);
    _Exit(1);
}

/* ---- Jobs, each of which passes the numbers below a count through once, as values ---- */

static int scatter(cue_task_t *task, cue_record_t record) {
    cue_number_t room;
    return cue_emit(task, cue_int(&room, cue_to_int(record.key) * 7919 % KEYS), record.key);
}

static int add_half(cue_task_t *task, cue_bytes_t key, const cue_values_t *inputs) {
    int64_t sum = 0;
    for (int input = 0; input < 2; input++)
        for (size_t i = 0; i < inputs[input].count; i++) sum += cue_to_int(inputs[input].items[i]);
    cue_number_t room;
    return cue_emit(task, key, cue_int(&room, sum / 2));
}

static cue_dataset_t *pairs(int64_t count, int partitions) {
    cue_dataset_t *numbers = cue_range(engine, 0, count, partitions);
    return instead_of(numbers, cue_map(numbers, "scatter", CUE_EMPTY));
}

static void check_sum(cue_dataset_t *data, int64_t count, bool is_sorted) {
    cue_job_t *job = cue_stream(data);
    int64_t sum = 0, last_key = 0;
    cue_record_t record;
    int code;
    while ((code = cue_job_next(job, &record)) == 1) {
        sum += cue_to_int(record.value);
        expect(!is_sorted || cue_to_int(record.key) >= last_key, "keys came out of order");
        last_key = cue_to_int(record.key);
    }
    must(code == 0);
    expect(sum == count * (count - 1) / 2, "a job lost or doubled a record");
    cue_job_destroy(&job);
    jobs_done++;
}

static cue_dataset_t *transform(cue_dataset_t *data, int kind, int64_t count, int partitions) {
    switch (kind) {
    case 0: return cue_reduce_by_key(data, CUE_SUM_INT, partitions);
    case 1: return cue_sort_by_key(data, CUE_BYTEWISE, partitions);
    case 2:
        return cue_cogroup((cue_dataset_t *[]){data, data}, 2, "add_half", CUE_EMPTY, partitions);
    case 3:
        check_sum(cue_dataset_cache(data, CUE_CACHE_MEMORY), count, false);
        return cue_shuffle(data, partitions);
    case 4: {
        cue_job_t *cancelled = cue_stream(data);
        cue_job_destroy(&cancelled);
        return cue_coalesce(data, 1);
    }
    default: {
        cue_dataset_t *once = cue_shuffle(data, partitions + 1);
        return instead_of(once, cue_reduce_by_key(once, CUE_SUM_INT, partitions));
    }
    }
}

static void *be_client(void *seed) {
    while (!is_over) {
        const int kind = rand_r(seed) % 6, partitions = 1 + rand_r(seed) % 16;
        const int64_t count = 1000 + rand_r(seed) % 50000;
        pthread_rwlock_rdlock(&pause_lock);
        cue_dataset_t *data = pairs(count, rand_r(seed) % 8 == 0 ? 500 : partitions);
        data = instead_of(data, transform(data, kind, count, partitions));
        check_sum(data, count, kind == 1);
        cue_dataset_release(&data);
        pthread_rwlock_unlock(&pause_lock);
    }
    return NULL;
}

/* ---- Killing ---- */

static int tell_pid(cue_task_t *task) {
    cue_number_t room;
    return cue_emit(task, cue_int(&room, getpid()), CUE_EMPTY);
}

static pid_t find_executor(void) {
    cue_dataset_t *data = cue_generate(engine, "tell_pid", CUE_EMPTY, 1);
    cue_job_t *job = cue_collect(data);
    cue_record_t record;
    must(cue_job_next(job, &record) == 1);
    const pid_t pid = (pid_t)cue_to_int(record.key);
    cue_job_destroy(&job);
    cue_dataset_release(&data);
    return pid;
}

/* ---- Samples ---- */

typedef struct {
    double mb, descriptors;
} usage_t;

typedef struct {
    usage_t driver, spared;
    double scratch_mb;
} sample_t;

static usage_t usage_of(pid_t pid) {
    const usage_t usage = {status_mb(pid, "VmRSS:"), count_descriptors(pid)};
    expect(usage.mb > 0, "the executor that was spared has died");
    return usage;
}

static bool is_level(usage_t warm, usage_t last) {
    return last.mb < 1.25 * warm.mb && last.descriptors < warm.descriptors + CLIENTS;
}

static double bytes_found;

static int add_size(const char *path, const struct stat *status, int kind) {
    (void)path;
    if (kind == FTW_F) bytes_found += (double)status->st_size;
    return 0;
}

static sample_t take_sample(double seconds, pid_t spared) {
    pthread_rwlock_wrlock(&pause_lock);
    find_executor(); /* A job lets the releases before it through. */
    bytes_found = 0;
    ftw(folder, add_size, 16);
    sample_t sample = {usage_of(getpid()), usage_of(spared), bytes_found / 1e6};
    printf("%5.0f s: %7" PRId64 " jobs, %4" PRId64 " kills; driver %.1f MB and %.0f descriptors, "
           "the spared executor %.1f MB and %.0f, scratch %.1f MB\n",
           seconds, jobs_done, kills, sample.driver.mb, sample.driver.descriptors, sample.spared.mb,
           sample.spared.descriptors, sample.scratch_mb);
    fflush(stdout);
    pthread_rwlock_unlock(&pause_lock);
    return sample;
}

static void run(double seconds) {
    const double start = now_seconds();
    sample_t samples[SAMPLES];
    const pid_t spared = find_executor();
    double kill_at = 1;
    const int wanted = seconds < 60 ? 1 : SAMPLES; /* A short run has hardly warmed up. */
    for (int taken = 0; taken < wanted; usleep(20000)) {
        const double elapsed = now_seconds() - start;
        alarm(HANG_SECONDS);
        if (elapsed >= seconds * (taken + 1) / wanted)
            samples[taken++] = take_sample(elapsed, spared);
        if (elapsed < kill_at) continue;
        const pid_t victim = find_executor();
        if (victim == spared) continue;
        kills += kill(victim, SIGKILL) == 0;
        kill_at = elapsed + KILL_PERIOD_SECONDS;
    }
    if (wanted < SAMPLES) return;
    const sample_t *warm = &samples[SAMPLES / 3], *last = &samples[SAMPLES - 1];
    expect(is_level(warm->driver, last->driver), "the driver's memory or descriptors grow");
    expect(is_level(warm->spared, last->spared), "an executor's memory or descriptors grow");
    expect(last->scratch_mb < warm->scratch_mb + 10, "scratch space grows");
}

int main(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    cue_register_map(conf, "scatter", scatter);
    cue_register_group(conf, "add_half", add_half);
    cue_register_partition(conf, "tell_pid", tell_pid);
    if (cue_is_worker()) return cue_worker_main(conf);
    expect(mkdtemp(folder) != NULL, "cannot make a folder");
    cue_conf_set(conf, "spark.local.dir", folder);
    cue_conf_set(conf, "spark.master", "local-cluster[3,2,16]");
    cue_conf_set(conf, "spark.scheduler.mode", "FAIR");
    /* No job may fail, however often it is hit. */
    cue_conf_set(conf, "spark.task.maxFailures", "100");
    cue_conf_set(conf, "spark.stage.maxConsecutiveAttempts", "100");
    must(cue_conf_parse_args(conf, &argc, argv) == 0);
    engine = cue_engine_start(conf);
    must(engine != NULL);

    pthread_t clients[CLIENTS];
    unsigned seeds[CLIENTS];
    for (unsigned i = 0; i < CLIENTS; i++) {
        seeds[i] = i;
        expect(pthread_create(&clients[i], NULL, be_client, &seeds[i]) == 0, "no thread");
    }
    run(argc > 1 ? strtod(argv[1], NULL) : 20 * 60);
    is_over = true;
    for (int i = 0; i < CLIENTS; i++) pthread_join(clients[i], NULL);
    cue_engine_stop(&engine);
    cue_conf_destroy(&conf);
    expect(kills > 0, "no executor was killed");
    expect(rmdir(folder) == 0, "scratch files are left");
    return 0;
}
