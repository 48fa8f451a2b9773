#include "fixture.h"

#include <dirent.h>
#include <ftw.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

cue_conf_t *conf;
cue_engine_t *engine;
atomic_int calls, at_gate;
atomic_bool gate_is_open;

static char home[] = "/tmp/stagecue-test-XXXXXX", scratch[64];
static char text[1 << 16];

void nap(void) { nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL); }

int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* ---- Functions ---- */

static int64_t number_given(const cue_task_t *task) { return cue_to_int(cue_task_argument(task)); }

static int same(cue_task_t *task, cue_record_t record) {
    calls++;
    return cue_emit(task, record.key, record.value);
}

static int modulo(cue_task_t *task, cue_record_t record) {
    return cue_emit(task, NUMBER(cue_to_int(record.key) % number_given(task)), record.key);
}

static int padded(cue_task_t *task, cue_record_t record) {
    const size_t size = (size_t)number_given(task);
    void *padding = cue_scratch(task, size);
    if (padding == NULL) return CUE_ENOMEM;
    memset(padding, 'a' + (int)(cue_to_int(record.key) % 26), size);
    return cue_emit(task, record.key, cue_bytes(padding, size));
}

int wait_at_gate(cue_task_t *task) {
    at_gate++;
    UNTIL(gate_is_open || cue_task_cancelled(task));
    at_gate--;
    return cue_emit(task, NUMBER(cue_task_partition(task)), CUE_EMPTY);
}

static int fail_at(cue_task_t *task, cue_record_t record) {
    if (cue_to_int(record.key) != number_given(task))
        return cue_emit(task, record.key, record.value);
    return cue_fail(task, "record %d is rotten", (int)number_given(task));
}

/* ---- The engine ---- */

void set(const char *key, const char *value) { OK(cue_conf_set(conf, key, value)); }

void start(const char *master) {
    set("spark.master", master);
    MADE(engine = cue_engine_start(conf));
}

void set_up(void) {
    cr_assert(mkdtemp(home) != NULL && chdir(home) == 0 && mkdir("scratch", 0700) == 0);
    snprintf(scratch, sizeof scratch, "%s/scratch", home);
    unsetenv("SPARK_CONF_DIR");
    unsetenv("SPARK_HOME");
    conf = cue_conf_new();
    set("spark.local.dir", scratch);
    OK(cue_register_map(conf, "same", same));
    OK(cue_register_map(conf, "modulo", modulo));
    OK(cue_register_map(conf, "padded", padded));
    OK(cue_register_map(conf, "fail_at", fail_at));
    OK(cue_register_partition(conf, "gated", wait_at_gate));
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *where) {
    (void)info, (void)kind, (void)where;
    return remove(path);
}

void tear_down(void) {
    cue_engine_stop(&engine);
    cue_conf_destroy(&conf);
    const int left = entries_in(scratch);
    nftw(home, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    cr_expect_eq(left, 0, "a stopped engine left its scratch folder");
}

/* ---- Jobs ---- */

cue_job_t *started_with(cue_dataset_t *dataset, const char *key, const char *value) {
    cue_job_t *job = cue_job_new(dataset);
    if (key != NULL) OK(cue_job_set(job, key, value));
    OK(cue_job_start(job));
    return job;
}

cue_job_t *started(cue_dataset_t *dataset) { return started_with(dataset, NULL, NULL); }

static bool next(cue_job_t **job_p, cue_record_t *record) {
    const int code = cue_job_next(*job_p, record);
    if (code == 1) return true;
    OK(code);
    cue_job_destroy(job_p);
    return false;
}

int64_t sum_of_keys(cue_job_t *job) {
    int64_t sum = 0;
    for (cue_record_t record; next(&job, &record);) sum += cue_to_int(record.key);
    return sum;
}

static FILE *open_text(void) {
    text[0] = '\0';
    return fmemopen(text, sizeof text, "w");
}

static const char *joined_keys(cue_job_t *job, bool are_numbers) {
    FILE *out = open_text();
    const char *separator = "";
    for (cue_record_t record; next(&job, &record); separator = "|") {
        fputs(separator, out);
        if (are_numbers)
            fprintf(out, "%lld", (long long)cue_to_int(record.key));
        else
            fwrite(record.key.data, 1, record.key.size, out);
    }
    fclose(out);
    return text;
}

const char *int_keys(cue_job_t *job) { return joined_keys(job, true); }
const char *text_keys(cue_job_t *job) { return joined_keys(job, false); }

int outcome_of(cue_dataset_t *dataset) {
    cue_job_t *job = cue_collect(dataset);
    const int code = job != NULL ? 0 : cue_error_code();
    cue_job_destroy(&job);
    return code;
}

void assert_next_job_runs(void) {
    cr_assert_eq(sum_of_keys(cue_collect(cue_shuffle(cue_range(engine, 0, 10, 3), 2))), 45);
}

/* ---- Files ---- */

void write_file(const char *path, cue_bytes_t contents) {
    FILE *file = fopen(path, "w");
    cr_assert(file != NULL && fwrite(contents.data, 1, contents.size, file) == contents.size);
    fclose(file);
}

const char *read_file(const char *path) {
    FILE *file = fopen(path, "r");
    cr_assert_not_null(file, "cannot open %s", path);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

static int is_entry(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

int entries_in(const char *folder) {
    struct dirent **entries;
    const int count = scandir(folder, &entries, is_entry, alphasort);
    cr_assert_geq(count, 0, "cannot list %s", folder);
    FILE *out = open_text();
    for (int i = 0; i < count; i++) {
        fprintf(out, "%s%s", i > 0 ? " " : "", entries[i]->d_name);
        free(entries[i]);
    }
    fclose(out);
    free(entries);
    return count;
}

const char *listing(const char *folder) {
    entries_in(folder);
    return text;
}

static int files_seen;

static int count_file(const char *path, const struct stat *info, int kind, struct FTW *where) {
    (void)path, (void)where;
    files_seen += kind == FTW_F && S_ISREG(info->st_mode);
    return 0;
}

int scratch_files(void) {
    files_seen = 0;
    nftw(scratch, count_file, 16, FTW_PHYS);
    return files_seen;
}

#ifdef __SANITIZE_ADDRESS__
size_t __sanitizer_get_current_allocated_bytes(void);
size_t allocated_bytes(void) { return __sanitizer_get_current_allocated_bytes(); }
#else
size_t allocated_bytes(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }
#endif
