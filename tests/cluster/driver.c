/* A driver that a test steers. Each line of its input is a job, as words of the form KEY=VALUE,
 * and it stops at their end. Each line of its output is a notice or a job's end, as tab-separated
 * KEY=VALUE. Every word becomes a property (see functions.c), and these shape the job:
 *
 *   maps=N        or text=PATH, which is read instead
 *   prefer=PLACE  for every map partition
 *   cache=1       the map partitions are kept, for later jobs that say so too
 *   reduces=N     after a shuffle; 0 for no reduce phase; or gather=1 for one task and no shuffle
 *   share=BYTES   broadcasts so many
 *   limit=MS      for each task
 *   abandon=N     first starts N other jobs, and cancels each at once
 *   save=FOLDER   in place of collecting */
#include "digest.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_WORDS = 64, GLANCE_MS = 20 };

typedef struct {
    char *keys[MOST_WORDS], *values[MOST_WORDS];
    size_t count;
} words_t;

static words_t split(char *line) {
    words_t words = {0};
    for (char *word; words.count < MOST_WORDS && (word = strsep(&line, " \n")) != NULL;) {
        words.keys[words.count] = strsep(&word, "=");
        if (word != NULL) words.values[words.count++] = word;
    }
    return words;
}

static const char *text(const words_t *words, const char *key) {
    for (size_t i = 0; i < words->count; i++)
        if (strcmp(words->keys[i], key) == 0) return words->values[i];
    return NULL;
}

static int number(const words_t *words, const char *key, int otherwise) {
    return text(words, key) != NULL ? (int)strtol(text(words, key), NULL, 10) : otherwise;
}

/* Ends a line that was begun under flockfile. */
static void end_with(const char *message) {
    fputs("\tmessage=", stdout);
    for (; *message != '\0'; message++)
        putchar(*message == '\n' || *message == '\t' ? ' ' : *message);
    putchar('\n');
    fflush(stdout);
    funlockfile(stdout);
}

static void print_notice(void *context, const cue_notice_t *notice) {
    static const char *const KINDS[] = {
        "warning",     "job_started",  "job_ended",  "stage_planned", "stage_started",
        "stage_ended", "task_started", "task_ended", "joined",        "lost",
        "excluded",    "readmitted",   "fault"};
    static const char *const LOCALITIES[] = {"PROCESS_LOCAL", "NODE_LOCAL", "NO_PREF", "RACK_LOCAL",
                                             "ANY"};
    (void)context;
    flockfile(stdout);
    printf("kind=%s\tcode=%d\ttask=%" PRId64 "\tpartition=%d\texecutor=%d\thost=%s\tcount=%d\t"
           "locality=%s\tspeculative=%d",
           KINDS[notice->kind], notice->code, notice->task, notice->partition, notice->executor,
           notice->host, notice->count, LOCALITIES[notice->locality], notice->speculative);
    end_with(notice->message);
}

static cue_dataset_t *source(cue_engine_t *engine, const words_t *words) {
    static cue_dataset_t *cached;
    const char *path = text(words, "text");
    int maps = number(words, "maps", 6);
    if (path != NULL) return cue_text(engine, &path, 1, maps);
    if (text(words, "cache") != NULL && cached != NULL) return cached;
    cue_dataset_t *made = cue_generate(engine, "test.map", CUE_EMPTY, maps);
    for (int i = 0; i < maps && text(words, "prefer") != NULL; i++)
        made = cue_dataset_prefer(made, i, text(words, "prefer"));
    if (text(words, "limit") != NULL)
        made = cue_dataset_time_limit(made, number(words, "limit", 0));
    if (text(words, "cache") != NULL) made = cached = cue_dataset_cache(made, CUE_CACHE_MEMORY);
    return made;
}

static cue_dataset_t *shape(cue_engine_t *engine, const words_t *words) {
    cue_dataset_t *mapped = source(engine, words);
    int reduces = number(words, "reduces", 4);
    if (reduces == 0) return mapped;
    return cue_map_partitions(text(words, "gather") != NULL ? cue_coalesce(mapped, 1)
                                                            : cue_shuffle(mapped, reduces),
                              "test.reduce", CUE_EMPTY);
}

static int share(cue_engine_t *engine, cue_job_t *job, size_t size) {
    uint8_t *value = malloc(size);
    for (size_t i = 0; i < size; i++) value[i] = (uint8_t)(i * i >> 9);
    int64_t id = cue_broadcast(engine, cue_bytes(value, size));
    free(value);
    char id_text[24];
    snprintf(id_text, sizeof id_text, "%" PRId64, id);
    return id < 0 ? (int)id : cue_job_set(job, "broadcast", id_text);
}

static int start(cue_engine_t *engine, cue_job_t *job, const words_t *words) {
    int code = 0;
    for (size_t i = 0; i < words->count && code == 0; i++)
        code = cue_job_set(job, words->keys[i], words->values[i]);
    if (code == 0 && text(words, "share") != NULL)
        code = share(engine, job, (size_t)number(words, "share", 0));
    if (code == 0 && text(words, "save") != NULL) code = cue_job_save_to(job, text(words, "save"));
    return code != 0 ? code : cue_job_start(job);
}

/* Cancels the job once its folder has a file named so. */
static int await_end(cue_job_t *job, const words_t *words) {
    char path[4096];
    snprintf(path, sizeof path, "%s/cancel", text(words, "folder"));
    int code;
    while ((code = cue_job_wait(job, GLANCE_MS)) == CUE_ETIMEOUT)
        if (access(path, F_OK) == 0) cue_job_cancel(job, NULL);
    return code;
}

/* Pauses of many lengths let the cancellation meet a task at each step of its launch. */
static void abandon(cue_engine_t *engine, int count) {
    for (int i = 0; i < count; i++) {
        cue_dataset_t *numbers = cue_range(engine, 0, 4, 4);
        cue_job_t *job = cue_stream(numbers);
        usleep((useconds_t)(i % 50 * 4));
        cue_job_destroy(&job);
        cue_dataset_release(&numbers);
    }
}

/* The digest is of each record and its partition, in any order. */
static void run(cue_engine_t *engine, const words_t *words) {
    abandon(engine, number(words, "abandon", 0));
    cue_job_t *job = cue_job_new(shape(engine, words));
    int code = start(engine, job, words);
    if (code == 0) code = await_end(job, words);
    uint64_t count = 0, digest = 0;
    cue_record_t record;
    while (code >= 0 && text(words, "save") == NULL && (code = cue_job_next(job, &record)) == 1) {
        digest += digest_of(digest_of((uint64_t)cue_job_partition(job), record.key), record.value);
        count++;
    }
    flockfile(stdout);
    printf("kind=result\tcode=%d\tcount=%" PRIu64 "\tdigest=x%" PRIx64, code, count, digest);
    end_with(code != 0 ? cue_error() : "");
    cue_job_destroy(&job);
}

static int drive(cue_conf_t *conf, int argc, char **argv) {
    cue_engine_t *engine = NULL;
    if (cue_conf_parse_args(conf, &argc, argv) != 0 ||
        cue_conf_listen(conf, CUE_DETAIL_TASKS, print_notice, NULL) != 0 ||
        (engine = cue_engine_start(conf)) == NULL) {
        fprintf(stderr, "%s\n", cue_error());
        return 2;
    }
    flockfile(stdout);
    fputs("kind=ready", stdout);
    end_with("");
    for (char line[4096]; fgets(line, sizeof line, stdin) != NULL;) {
        words_t words = split(line);
        run(engine, &words);
    }
    cue_engine_stop(&engine);
    return 0;
}

int main(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    cue_plugin_register(conf);
    if (cue_is_worker()) return cue_worker_main(conf);
    int status = drive(conf, argc, argv);
    cue_conf_destroy(&conf);
    return status;
}
