/* Calls a function on many items in parallel, and prints the results in order: for each number
 * from 1 to 1,000, the steps that its Collatz sequence takes to reach 1. */
#include <inttypes.h>
#include <stagecue.h>
#include <stdio.h>

enum { ITEMS = 1000 };

static int collatz(cue_task_t *task, cue_record_t item) {
    int64_t steps = 0;
    for (int64_t n = cue_to_int(item.key); n > 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) steps++;
    cue_number_t room;
    return cue_emit(task, item.key, cue_int(&room, steps));
}

int main(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    cue_register_map(conf, "collatz", collatz);
    if (cue_is_worker()) return cue_worker_main(conf);
    cue_conf_listen(conf, CUE_DETAIL_WARNINGS, cue_print_notice, stderr);

    cue_engine_t *engine =
        cue_conf_parse_args(conf, &argc, argv) == 0 ? cue_engine_start(conf) : NULL;
    /* Tasks cost microseconds, so each item can be a partition of its own. */
    cue_dataset_t *items = cue_range(engine, 1, ITEMS + 1, ITEMS);
    cue_job_t *job = cue_stream(cue_map(items, "collatz", CUE_EMPTY));
    cue_record_t result;
    int code;
    while ((code = cue_job_next(job, &result)) == 1)
        printf("%" PRId64 "\t%" PRId64 "\n", cue_to_int(result.key), cue_to_int(result.value));
    if (code != 0) fprintf(stderr, "parallel_map: %s\n", cue_error());

    cue_job_destroy(&job);
    cue_engine_stop(&engine);
    cue_conf_destroy(&conf);
    return code == 0 ? 0 : code == CUE_EUSAGE || code == CUE_EINPUT ? 2 : 1;
}
