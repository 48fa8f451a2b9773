/* The workloads that are compared with JVM Spark, with the same inputs, partitions and checksums.
 * Each prints one line of JSON. */
#include "timing.h"

#include <getopt.h>
#include <inttypes.h>
#include <string.h>
#include <zlib.h>

enum { WORKERS = 2, WARM_UP_RUNS = 2 };

typedef struct {
    cue_engine_t *engine;
    int64_t count;
    const char *corpus;
} bench_t;

typedef struct {
    double seconds;
    uint64_t checksum;
} result_t;

typedef uint64_t program_fn(const bench_t *bench);

static uint64_t sum_of(cue_dataset_t *dataset, uint64_t (*term)(cue_record_t record)) {
    cue_job_t *job = cue_collect(dataset);
    cue_dataset_release(&dataset);
    cue_record_t record;
    uint64_t sum = 0;
    int code;
    while ((code = cue_job_next(job, &record)) == 1) sum += term(record);
    must(code == 0);
    cue_job_destroy(&job);
    return sum;
}

/* ---- Tasks that do nothing ---- */

static int identity(cue_task_t *task, cue_record_t record) {
    return cue_emit(task, record.key, record.value);
}

static uint64_t key_of(cue_record_t record) { return (uint64_t)cue_to_int(record.key); }

static uint64_t one_task_each(cue_engine_t *engine, const cue_record_t *records, int64_t count) {
    cue_dataset_t *items = cue_parallelize(engine, records, (size_t)count, (int)count);
    return sum_of(instead_of(items, cue_map(items, "identity", CUE_EMPTY)), key_of);
}

/* Sends the count there and back. */
static uint64_t round_trip(const bench_t *bench) {
    cue_number_t room;
    return one_task_each(bench->engine, &(cue_record_t){cue_int(&room, bench->count), CUE_EMPTY},
                         1);
}

static uint64_t run_tasks(const bench_t *bench) {
    cue_number_t *numbers = allocate(bench->count, sizeof *numbers);
    cue_record_t *records = allocate(bench->count, sizeof *records);
    for (int64_t i = 0; i < bench->count; i++)
        records[i] = (cue_record_t){cue_int(&numbers[i], i), CUE_EMPTY};
    uint64_t sum = one_task_each(bench->engine, records, bench->count);
    free(records);
    free(numbers);
    return sum;
}

/* ---- Word count ---- */

static int split_words(cue_task_t *task, cue_record_t line) {
    cue_number_t room;
    const cue_bytes_t one = cue_int(&room, 1);
    int code = 0;
    for (const char *word = line.key.data, *end = word + line.key.size; code == 0 && word < end;) {
        const char *space = memchr(word, ' ', (size_t)(end - word));
        const size_t size = (size_t)((space != NULL ? space : end) - word);
        if (size > 0) code = cue_emit(task, cue_bytes(word, size), one);
        word += size + (space != NULL);
    }
    return code;
}

static uint64_t weight_of_word(cue_record_t count) {
    return crc32_z(0, count.key.data, count.key.size) * (uint64_t)cue_to_int(count.value);
}

static uint64_t count_words(const bench_t *bench) {
    cue_dataset_t *data = cue_text(bench->engine, &bench->corpus, 1, 2 * WORKERS);
    data = instead_of(data, cue_map(data, "split_words", CUE_EMPTY));
    return sum_of(instead_of(data, cue_reduce_by_key(data, CUE_SUM_INT, WORKERS)), weight_of_word);
}

/* ---- Sort ---- */

static int scatter(cue_task_t *task, cue_record_t record) {
    cue_number_t room;
    return cue_emit(task, cue_int(&room, (uint32_t)(key_of(record) * 2654435761U)), record.key);
}

/* Checks a partition's order, and emits its first key, its last, and its part of the checksum. */
static int summarise_run(cue_task_t *task) {
    int64_t first = -1, last = -1;
    uint64_t term = 0;
    cue_record_t pair;
    int code;
    while ((code = cue_next(task, 0, &pair)) == 1) {
        const int64_t key = cue_to_int(pair.key);
        if (key <= last) return cue_fail(task, "key %" PRId64 " follows %" PRId64, key, last);
        if (first < 0) first = key;
        last = key;
        term += (uint64_t)key * (uint64_t)cue_to_int(pair.value);
    }
    if (code != 0 || first < 0) return code;
    cue_number_t bounds[2], room;
    cue_int(&bounds[0], first);
    cue_int(&bounds[1], last);
    return cue_emit(task, cue_bytes(bounds, sizeof bounds), cue_int(&room, (int64_t)term));
}

static int64_t last_key_so_far;

static uint64_t term_of_run(cue_record_t run) {
    const cue_number_t *bounds = run.key.data;
    if (cue_to_int(cue_bytes(&bounds[0], sizeof *bounds)) <= last_key_so_far)
        fputs("bench: the partitions are out of order\n", stderr), _Exit(1);
    last_key_so_far = cue_to_int(cue_bytes(&bounds[1], sizeof *bounds));
    return (uint64_t)cue_to_int(run.value);
}

static uint64_t sort_pairs(const bench_t *bench) {
    cue_dataset_t *data = cue_range(bench->engine, 0, bench->count, WORKERS);
    data = instead_of(data, cue_map(data, "scatter", CUE_EMPTY));
    data = instead_of(data, cue_sort_by_key(data, CUE_BYTEWISE, WORKERS));
    data = instead_of(data, cue_map_partitions(data, "summarise_run", CUE_EMPTY));
    last_key_so_far = -1;
    return sum_of(data, term_of_run);
}

/* ---- Ways to time a program ---- */

static result_t once(const bench_t *bench, program_fn *program) {
    const double start = now_seconds();
    const uint64_t sum = program(bench);
    return (result_t){now_seconds() - start, sum & INT64_MAX};
}

static result_t warm(const bench_t *bench, program_fn *program) {
    for (int run = 0; run < WARM_UP_RUNS; run++) program(bench);
    return once(bench, program);
}

/* The median of one run for each number below the count, after as many unmeasured. */
static result_t median(const bench_t *bench, program_fn *program) {
    double *samples = allocate(bench->count, sizeof *samples);
    result_t result = {0};
    for (int64_t i = 0; i < bench->count; i++) program(&(bench_t){bench->engine, i});
    for (int64_t i = 0; i < bench->count; i++) {
        const result_t sample = once(&(bench_t){bench->engine, i}, program);
        samples[i] = sample.seconds;
        result.checksum += sample.checksum;
    }
    result.seconds = median_of(samples, (size_t)bench->count);
    free(samples);
    return result;
}

/* ---- The command ---- */

typedef struct {
    const char *name;
    result_t (*timing)(const bench_t *bench, program_fn *program);
    program_fn *program;
    int64_t usual_count;
} workload_t;

static const workload_t WORKLOADS[] = {
    {"cold", once, round_trip, 1},       {"latency", median, round_trip, 5000},
    {"tasks", warm, run_tasks, 200000},  {"wordcount", warm, count_words, 1},
    {"sort", warm, sort_pairs, 2000000}, {NULL}};

/* NULL if the arguments make no sense. */
static const workload_t *parse(int argc, char **argv, bench_t *bench) {
    static const struct option OPTIONS[] = {
        {"count", required_argument, NULL, 'n'}, {"corpus", required_argument, NULL, 'f'}, {NULL}};
    for (int option; (option = getopt_long(argc, argv, "", OPTIONS, NULL)) != -1;) {
        char *end = "";
        if (option == 'f') bench->corpus = optarg;
        if (option == 'n') bench->count = strtoll(optarg, &end, 10);
        if (option == '?' || *end != '\0') return NULL;
        if (option == 'n' && (bench->count < 1 || bench->count > INT32_MAX)) return NULL;
    }
    for (const workload_t *work = WORKLOADS; optind == argc - 1 && work->name != NULL; work++) {
        if (strcmp(work->name, argv[optind]) != 0) continue;
        if (bench->count == 0) bench->count = work->usual_count;
        return work->program != count_words || bench->corpus != NULL ? work : NULL;
    }
    return NULL;
}

int main(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    cue_register_map(conf, "identity", identity);
    cue_register_map(conf, "split_words", split_words);
    cue_register_map(conf, "scatter", scatter);
    cue_register_partition(conf, "summarise_run", summarise_run);
    if (cue_is_worker()) return cue_worker_main(conf);
    cue_conf_listen(conf, CUE_DETAIL_WARNINGS, cue_print_notice, stderr);
    must(cue_conf_parse_args(conf, &argc, argv) == 0);
    if (cue_conf_get(conf, "spark.master") == NULL) cue_conf_set(conf, "spark.master", "local[2]");

    bench_t bench = {0};
    const workload_t *work = parse(argc, argv, &bench);
    if (work == NULL) {
        fputs("usage: bench cold|latency|tasks|sort [--count N]\n"
              "       bench wordcount --corpus FILE\n"
              "Each also takes --master URL, --conf KEY=VALUE and --properties-file FILE.\n",
              stderr);
        cue_conf_destroy(&conf);
        return 2;
    }
    bench.engine = cue_engine_start(conf);
    must(bench.engine != NULL);
    const result_t result = work->timing(&bench, work->program);
    printf("{\"engine\": \"stagecue %s\", \"workload\": \"%s\", \"seconds\": %.9g, ",
           cue_conf_get(conf, "spark.master"), work->name, result.seconds);
    if (work->program == run_tasks)
        printf("\"tasks_per_second\": %.1f, ", (double)bench.count / result.seconds);
    printf("\"checksum\": %" PRIu64 "}\n", result.checksum);
    cue_engine_stop(&bench.engine);
    cue_conf_destroy(&conf);
    return 0;
}
