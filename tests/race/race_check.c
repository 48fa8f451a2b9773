/* Uses two engines from many threads, in every way that the header allows, for ThreadSanitizer to
 * watch. It checks its answers too. */
#include <ftw.h>
#include <pthread.h>
#include <stagecue.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { ENGINES = 2, CALLERS = 6, ROUNDS = 12, RECORDS = 600, SUM = RECORDS * (RECORDS - 1) / 2 };

#define CHECK(condition)                                                                           \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "line %d: %s: %s\n", __LINE__, #condition, cue_error()), abort()))
#define NUMBER(value) cue_int(&(cue_number_t){0}, value)

typedef struct {
    cue_engine_t *engine;
    cue_dataset_t *shared;
    int notices; /* not atomic: the listener is called one notice at a time */
} site_t;

static char folder[] = "/tmp/stagecue-race-XXXXXX";
static atomic_int saves;

static int fold_keys(cue_task_t *task, cue_record_t record) {
    cue_bytes_t modulus;
    int code = cue_task_broadcast(task, cue_to_int(cue_task_argument(task)), &modulus);
    if (code == 0) code = cue_counter_add(task, "records", 1);
    if (code != 0) return code;
    return cue_emit(task, NUMBER(cue_to_int(record.key) % cue_to_int(modulus)), record.key);
}

static int flaky(cue_task_t *task, cue_record_t record) {
    if (cue_to_int(record.key) == 7 && cue_task_attempt(task) == 0) return cue_fail(task, "once");
    return cue_emit(task, record.key, record.key);
}

static void count_notice(void *site, const cue_notice_t *notice) {
    (void)notice;
    ((site_t *)site)->notices++;
}

static void note_end(void *ends, cue_job_t *job) { *(int *)ends += cue_job_wait(job, 0) <= 0; }

static void check_values(cue_job_t *job) {
    int64_t sum = 0;
    cue_record_t record;
    int code;
    while ((code = cue_job_next(job, &record)) == 1) sum += cue_to_int(record.value);
    CHECK(code == 0 && sum == SUM);
    cue_job_destroy(&job);
}

static void reduce(const site_t *site, int round) {
    const int64_t modulus = cue_broadcast(site->engine, NUMBER(1 + 40 * round));
    cue_dataset_t *pairs = cue_map(site->shared, "fold_keys", NUMBER(modulus));
    cue_dataset_t *sums = cue_reduce_by_key(pairs, CUE_SUM_INT, 3);
    cue_dataset_release(&pairs);
    check_values(round % 2 ? cue_collect(sums) : cue_stream(sums));
    cue_dataset_release(&sums);
    CHECK(cue_broadcast_release(site->engine, modulus) == 0);
    int64_t counted;
    CHECK(cue_counter(site->engine, "records", &counted) == 0 && counted >= RECORDS);
}

static void sort_and_save(const site_t *site) {
    char path[64];
    snprintf(path, sizeof path, "%s/%d", folder, saves++);
    cue_dataset_t *retried = cue_map(site->shared, "flaky", CUE_EMPTY);
    cue_dataset_t *sorted = cue_sort_by_key(retried, CUE_BYTEWISE, 2);
    CHECK(cue_save(sorted, path) == 0);
    check_values(cue_stream(sorted));
    cue_dataset_release(&sorted);
    cue_dataset_release(&retried);
}

static void ask_and_cancel(const site_t *site, int round) {
    int ends = 0;
    char why[200];
    cue_dataset_t *tiny = cue_range(site->engine, 0, 300, 300);
    cue_job_t *job = cue_job_new(tiny);
    cue_dataset_release(&tiny);
    CHECK(cue_job_set(job, "spark.scheduler.pool", round % 2 ? "odd" : "even") == 0);
    CHECK(cue_job_on_end(job, note_end, &ends) == 0 && cue_job_start(job) == 0);
    CHECK(cue_job_why(job, why, sizeof why) == 0);
    cue_job_wait(job, round % 3);
    if (round % 2) CHECK(cue_job_cancel(job, NULL) == 0);
    cue_job_destroy(&job);
    CHECK(ends == 1);
}

static void *call(void *context) {
    const site_t *site = context;
    for (int round = 0; round < ROUNDS; round++) {
        reduce(site, round);
        ask_and_cancel(site, round);
        if (round % 4 == 0) sort_and_save(site);
        CHECK(cue_dataset_cache(site->shared, (cue_cache_level_t)(round % 4)) != NULL);
    }
    return NULL;
}

static void *read_until_stopped(void *stream) {
    cue_job_t *job = stream;
    while (cue_job_next(job, &(cue_record_t){0}) == 1) {
    }
    cue_job_destroy(&job);
    return NULL;
}

static void *run_engine(void *unused) {
    site_t site = {0};
    cue_conf_t *conf = cue_conf_new();
    cue_conf_set(conf, "spark.master", "local[3,2]");
    cue_conf_set(conf, "spark.scheduler.mode", "FAIR");
    cue_conf_set(conf, "spark.speculation", "true");
    cue_conf_set(conf, "spark.task.maxDirectResultSize", "1k");
    cue_conf_set(conf, "stagecue.storage.memory", "16k");
    cue_conf_set(conf, "stagecue.shuffle.memory", "8k");
    cue_register_map(conf, "fold_keys", fold_keys);
    cue_register_map(conf, "flaky", flaky);
    cue_conf_listen(conf, CUE_DETAIL_TASKS, count_notice, &site);
    site.engine = cue_engine_start(conf);
    cue_conf_destroy(&conf);
    site.shared = cue_shuffle(cue_range(site.engine, 0, RECORDS, 4), 4);
    CHECK(site.shared != NULL);

    pthread_t threads[CALLERS];
    for (int i = 0; i < CALLERS; i++) pthread_create(&threads[i], NULL, call, &site);
    for (int i = 0; i < CALLERS; i++) pthread_join(threads[i], NULL);

    cue_job_t *stream = cue_stream(cue_range(site.engine, 0, 1000000, 200));
    CHECK(cue_job_next(stream, &(cue_record_t){0}) == 1);
    pthread_create(&threads[0], NULL, read_until_stopped, stream);
    cue_engine_stop(&site.engine);
    pthread_join(threads[0], NULL);
    CHECK(site.notices > CALLERS * ROUNDS);
    return unused;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *where) {
    (void)info, (void)kind, (void)where;
    return remove(path);
}

int main(void) {
    CHECK(mkdtemp(folder) != NULL);
    pthread_t threads[ENGINES];
    for (int i = 0; i < ENGINES; i++) pthread_create(&threads[i], NULL, run_engine, NULL);
    for (int i = 0; i < ENGINES; i++) pthread_join(threads[i], NULL);
    return nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 ? 0 : 1;
}
