/* Refuses the 1st, 2nd, ... nth allocation, once and then for good, under the calls that
 * tests/sim/scarcity.c does not make. The simulator makes the count repeat. Each run must give the
 * right answer or say that memory ran out, and the sanitizers see to crashes and leaks. */
#include "../../sim/refusals.h"

#include <stagecue.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RECORDS = 12, WRONG = 1 };

static int keep_pairs(cue_task_t *task, cue_bytes_t key, const cue_values_t *inputs) {
    return inputs[0].count == 1 && inputs[1].count == 2 ? cue_emit(task, key, CUE_EMPTY) : 0;
}

static cue_engine_t *start(void) {
    char *argv[] = {"x", "--master=sim[1,2]", "--conf=spark.task.maxDirectResultSize=32", NULL};
    cue_conf_t *conf = cue_conf_new();
    cue_engine_t *engine = NULL;
    if (cue_conf_parse_args(conf, &(int){3}, argv) == 0 &&
        cue_register_group(conf, "keep_pairs", keep_pairs) == 0)
        engine = cue_engine_start(conf);
    cue_conf_destroy(&conf);
    return engine;
}

static cue_dataset_t *build(cue_engine_t *engine) {
    cue_dataset_t *numbers = cue_dataset_name(cue_range(engine, 0, RECORDS, 1), "numbers");
    numbers = cue_dataset_require(cue_dataset_prefer(numbers, 0, "executor_far_9"), "cpus", 2);
    cue_dataset_t *parents[] = {cue_shuffle_order(cue_shuffle(numbers, 1), CUE_BYTEWISE),
                                cue_union((cue_dataset_t *[]){numbers, numbers}, 2)};
    cue_dataset_t *grouped = cue_cogroup(parents, 2, "keep_pairs", CUE_EMPTY, 1);
    cue_dataset_release(&numbers);
    cue_dataset_release(&parents[0]);
    cue_dataset_release(&parents[1]);
    cue_dataset_t *sorted = cue_sort_by_key(grouped, CUE_BYTEWISE, 2);
    cue_dataset_release(&grouped);
    return sorted;
}

static void count_end(void *ends, cue_job_t *job) { *(int *)ends += job != NULL; }

static int read_all(cue_job_t *job) {
    char why[100];
    int code = cue_job_why(job, why, sizeof why);
    if (code != 0) return code;
    int64_t keys_seen = 0;
    for (cue_record_t record; (code = cue_job_next(job, &record)) == 1;)
        keys_seen += INT64_C(1) << cue_to_int(record.key);
    return code != 0 || keys_seen == (1 << RECORDS) - 1 ? code : WRONG;
}

static int run(void) {
    cue_engine_t *engine = start();
    cue_job_t *job = cue_job_new(build(engine));
    int ends = 0, code = cue_job_only(job, (int[]){1, 0}, 2);
    if (code == 0) code = cue_job_set(job, "spark.jobGroup.id", "group");
    if (code == 0) code = cue_job_stream(job, CUE_AS_FINISHED);
    if (code == 0) code = cue_job_on_end(job, count_end, &ends);
    if (code == 0) code = cue_job_start(job);
    const bool has_started = code == 0;
    if (has_started) code = read_all(job);
    cue_job_destroy(&job);
    cue_engine_stop(&engine);
    return ends == has_started ? code : WRONG;
}

int main(void) {
    for (int lasting = 0; lasting < 2; lasting++) {
        long nth = 0, failures = 0;
        for (bool came = true; came;) {
            refuse(REFUSE_MEMORY, ++nth, lasting);
            const int code = run();
            came = relent();
            failures += code != 0;
            if (code == 0 || (came && code < 0 && strstr(cue_error(), "memory") != NULL)) continue;
            fprintf(stderr, "allocation %ld gave %d: %s\n", nth, code, cue_error());
            return 1;
        }
        printf("%ld of %ld refusals failed the run cleanly\n", failures, nth - 1);
        if (failures == 0) return 1;
    }
    return 0;
}
