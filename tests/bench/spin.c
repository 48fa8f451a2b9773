/* usage: spin TASKS MICROSECONDS [--conf KEY=VALUE]...
 * Prints the seconds that one job takes. Its tasks use that much processor time each, so time for
 * which they are preempted counts as lost. */
#include "timing.h"

static int64_t used_us(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

static int spin(cue_task_t *task) {
    const int64_t until_us = used_us() + cue_to_int(cue_task_argument(task));
    while (used_us() < until_us) continue;
    return 0;
}

int main(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    must(cue_register_partition(conf, "spin", spin) == 0 &&
         cue_conf_parse_args(conf, &argc, argv) == 0);
    if (argc != 3) return fputs("usage: spin TASKS MICROSECONDS\n", stderr), 2;
    cue_engine_t *engine = cue_engine_start(conf);
    cue_number_t room;
    const double start = now_seconds();
    cue_job_t *job =
        cue_collect(cue_generate(engine, "spin", cue_int(&room, atoi(argv[2])), atoi(argv[1])));
    must(job != NULL);
    printf("%f\n", now_seconds() - start);
    cue_job_destroy(&job);
    cue_engine_stop(&engine);
    cue_conf_destroy(&conf);
    return 0;
}
