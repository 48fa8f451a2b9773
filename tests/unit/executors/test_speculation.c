#include "probe.h"

TestSuite(speculation, .fini = probe_stop);

static void survey_one_task(void) {
    const cue_contender_t running = {.task = 7, .age_us = 1000};
    tell(CUE_TASKS,
         CUE_EVENT(survey, .set = 1, .tasks = 1, .cpus = 1, .contenders = {&running, 1}));
}

Test(speculation, a_lone_task_is_never_slow_without_a_threshold) {
    PROBE(cue_speculation_class, "spark.speculation", "true");
    survey_one_task();
    EXPECT_NOT_SENT("TASK_SLOW");
}

Test(speculation, a_threshold_of_zero_is_a_threshold) {
    PROBE(cue_speculation_class, "spark.speculation.task.duration.threshold", "0");
    survey_one_task();
    EXPECT_SENT("TASK_SLOW(task=7)");
}
