/* Fails the 1st, 2nd, ... nth allocation or file call of a small job, once and then for good.
 * Each run must give the right answer or a message, and leave no file or descriptor behind. The
 * sanitizers see to crashes and leaks. */
#include "refusals.h"

#include <dirent.h>
#include <limits.h>
#include <stagecue.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LINES = 60, HANG_S = 60 };

static const char *master;
static long nth;
static bool lasting;

static void require(bool holds, const char *what) {
    if (holds) return;
    relent();
    fprintf(stderr, "with call %ld%s refused: %s (the last error: %s)\n", nth,
            lasting ? " and all after it" : "", what, cue_error());
    abort();
}

static int count_entries(const char *path) {
    DIR *folder = opendir(path);
    if (folder == NULL) return -1;
    int count = 0;
    while (readdir(folder) != NULL) count++;
    closedir(folder);
    return count - 2;
}

/* A thread of czmq's closes an actor's pipe a moment after the actor has gone. */
static bool descriptors_are_closed(void) {
    static int fewest = INT_MAX;
    for (int waited_ms = 0; waited_ms < HANG_S * 1000 / 2; waited_ms++) {
        int count = count_entries("/proc/self/fd");
        if (count <= fewest) {
            fewest = count;
            return true;
        }
        usleep(1000);
    }
    return false;
}

static int weigh(cue_task_t *task, cue_record_t line) {
    cue_bytes_t weight;
    int code = cue_task_broadcast(task, cue_to_int(cue_task_argument(task)), &weight);
    if (code == 0) code = cue_counter_add(task, "lines", 1);
    return code != 0 ? code : cue_emit(task, line.key, weight);
}

static cue_engine_t *start(void) {
    const char *const settings[][2] = {{"spark.master", master},
                                       {"spark.local.dir", "scratch"},
                                       {"stagecue.shuffle.memory", "1k"},
                                       {"spark.task.maxDirectResultSize", "64"}};
    cue_conf_t *conf = cue_conf_new();
    int code = cue_register_map(conf, "weigh", weigh);
    for (size_t i = 0; i < sizeof settings / sizeof *settings && code == 0; i++)
        code = cue_conf_set(conf, settings[i][0], settings[i][1]);
    cue_engine_t *engine = code == 0 ? cue_engine_start(conf) : NULL;
    cue_conf_destroy(&conf);
    return engine;
}

/* Reads text, spills, shuffles, caches on disk, saves, and collects a result that is a block. */
static int compute(cue_engine_t *engine, bool *is_saved) {
    cue_number_t room;
    int64_t weight = cue_broadcast(engine, cue_int(&room, 3));
    if (weight < 0) return (int)weight;
    cue_dataset_t *lines = cue_text(engine, (const char *[]){"input"}, 1, 2);
    cue_dataset_t *sums =
        cue_reduce_by_key(cue_map(lines, "weigh", cue_int(&room, weight)), CUE_SUM_INT, 1);
    sums = cue_dataset_cache(sums, CUE_CACHE_DISK);
    int code = cue_save(sums, "output/sums");
    *is_saved = code == 0;
    if (code != 0) return code;

    cue_job_t *job = cue_collect(sums);
    cue_record_t record;
    int keys = 0;
    for (; (code = cue_job_next(job, &record)) == 1; keys++)
        require(cue_to_int(record.value) == 6, "a sum is wrong");
    cue_job_destroy(&job);
    if (code != 0) return code;
    require(keys == LINES / 2, "keys are missing");
    int64_t counted;
    code = cue_counter(engine, "lines", &counted);
    require(code != 0 || counted == LINES, "the accumulator is wrong");
    return code;
}

static void remove_output(bool is_saved) {
    require(count_entries("output") == is_saved, "part of the output is left");
    if (!is_saved) return;
    require(unlink("output/sums/part-00000") == 0 && unlink("output/sums/_SUCCESS") == 0 &&
                rmdir("output/sums") == 0,
            "the output is not whole");
}

/* Says whether the nth call came. */
static bool run(refusal_t calls, int *failures) {
    bool is_saved = false;
    alarm(HANG_S);
    refuse(calls, nth, lasting);
    cue_engine_t *engine = start();
    int code = engine != NULL ? compute(engine, &is_saved) : cue_error_code();
    const char *cause = calls == REFUSE_MEMORY ? "memory" : "Input/output error";
    require(code == 0 || strstr(cue_error(), cause) != NULL, "the message does not name the cause");
    cue_engine_stop(&engine);
    bool came = relent();

    require(came || code == 0, "it failed by itself");
    require(count_entries("scratch") == 0, "scratch files are left");
    require(descriptors_are_closed(), "a descriptor is left open");
    remove_output(is_saved);
    *failures += code != 0;
    return came;
}

static void write_input(void) {
    FILE *file = fopen("input/lines", "w");
    require(file != NULL, "the input cannot be written");
    for (int line = 0; line < LINES; line++) fprintf(file, "line number %d\n", line % (LINES / 2));
    fclose(file);
}

int main(int argc, char **argv) {
    require(argc == 3, "usage: scarcity memory|files MASTER");
    refusal_t calls = strcmp(argv[1], "memory") == 0 ? REFUSE_MEMORY : REFUSE_FILES;
    master = argv[2];
    char folder[] = "/tmp/scarcity-XXXXXX";
    require(mkdtemp(folder) != NULL && chdir(folder) == 0 && mkdir("input", 0700) == 0 &&
                mkdir("scratch", 0700) == 0 && mkdir("output", 0700) == 0,
            "there is no folder to work in");
    write_input();
    /* The first engine of a process opens what czmq keeps until the exit. */
    cue_engine_t *first = start();
    cue_engine_stop(&first);

    for (int pass = 0; pass < 2; pass++) {
        int failures = 0;
        lasting = pass == 1;
        for (nth = 1; run(calls, &failures);) nth++;
        printf("%s: %ld calls refused %s; %d runs failed cleanly, and the rest recovered\n",
               argv[1], nth - 1, lasting ? "for good" : "once", failures);
        require(failures > 0, "no refusal had any effect");
    }
    require(unlink("input/lines") == 0 && rmdir("input") == 0 && rmdir("scratch") == 0 &&
                rmdir("output") == 0 && rmdir(folder) == 0,
            "files are left");
    return 0;
}
