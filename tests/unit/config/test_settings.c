#include "world.h"

#include "config/table.h"
#include "config/values.h"

WORLD_SUITE(settings);

static const cue_settings_t *const got = &world.settings;

Test(settings, the_defaults_are_sparks_and_need_no_surroundings) {
    cr_assert_eq(cue_settings_resolve(&world.settings, &world.heap, (cue_property_list_t){0}, NULL,
                                      &world.error),
                 0, "%s", world.error.message);
    cr_assert_eq(got->master.cores, 2);
    cr_assert_eq(got->scheduler_mode, CUE_FIFO);
    cr_assert_eq(got->pools.count, 0);
    cr_assert_eq(got->rack_wait_us, 3000000);
    cr_assert_eq(got->exclusion_timeout_us, 3600000000);
    cr_assert_eq(got->max_result_bytes, 1 << 30);
    cr_assert_eq(got->max_stage_attempts, INT32_MAX);
    cr_assert_eq(got->speculation_quantile, 0.9);
    cr_assert_eq(got->time_limit_us, 0);
    cr_assert_null(got->local_dir);
    cr_assert(got->reducer_locality && !got->speculation);
}

Test(settings, every_row_has_a_key_of_its_own_and_a_known_unit) {
    for (size_t i = 0; i < cue_setting_count; i++) {
        const cue_setting_t *row = &cue_setting_table[i];
        cr_assert_eq(cue_setting_find(row->key), row, "%s", row->key);
        if (row->kind == CUE_SETTING_TIME) cr_assert(cue_time_unit_us(cue_span_of(row->unit)));
        if (row->kind == CUE_SETTING_SIZE) cr_assert(cue_size_unit_bytes(cue_span_of(row->unit)));
    }
}

Test(settings, the_last_pair_for_a_key_wins) {
    ACCEPTS("spark.task.cpus=bad", "spark.app.name=a", "spark.task.cpus=3");
    cr_assert_eq(got->task_cpus, 3);
    cr_assert_eq(got->given.count, 2);
    cr_assert_str_eq(got->given.items[1].value, "3");
}

Test(settings, a_default_follows_the_key_that_it_names) {
    ACCEPTS("spark.locality.wait=1s", "spark.locality.wait.node=0",
            "spark.excludeOnFailure.enabled=TRUE",
            "spark.excludeOnFailure.application.enabled=false");
    cr_assert_eq(got->process_wait_us, 1000000);
    cr_assert_eq(got->node_wait_us, 0);
    cr_assert(got->set_exclusion && !got->app_exclusion);
}

Test(settings, only_sparks_times_are_cut_to_their_unit) {
    ACCEPTS("spark.scheduler.excludeOnFailure.unschedulableTaskSetTimeout=999ms",
            "spark.locality.wait=1500us", "stagecue.lookahead=500us", "spark.network.timeout=30");
    cr_assert_eq(got->unschedulable_timeout_us, 0);
    cr_assert_eq(got->locality_wait_us, 1000);
    cr_assert_eq(got->lookahead_us, 500);
    cr_assert_eq(got->network_timeout_us, 30000000);
}

Test(settings, a_time_of_our_own_needs_its_unit_unless_it_is_0) {
    REFUSES("stagecue.task.timeLimit is '60', but must be a whole number followed by us, ms, s, m, "
            "min, h or d, at least",
            "stagecue.task.timeLimit=60");
    ACCEPTS("stagecue.task.timeLimit=60s", "stagecue.lookahead=0");
    cr_assert_eq(got->time_limit_us, 60000000);
    cr_assert_eq(got->lookahead_us, 0);
}

Test(settings, a_negative_result_limit_means_none) {
    ACCEPTS("spark.driver.maxResultSize=-1");
    cr_assert_eq(got->max_result_bytes, 0);
}

Test(settings, a_bad_value_is_refused_with_key_value_and_what_is_allowed) {
    REFUSES("spark.speculation is 'yes', but must be true or false", "spark.speculation=yes");
    REFUSES("spark.task.cpus is '0', but must be a whole number from 1 to", "spark.task.cpus=0");
    REFUSES("from 1 to 2147483647", "spark.task.maxFailures=2147483648");
    REFUSES("'NONE', but must be one of: FIFO FAIR", "spark.scheduler.mode=NONE");
    REFUSES("'1.1', but must be a number from 0 to 1", "spark.speculation.quantile=1.1");
    REFUSES("spark.locality.wait is '3 s', but must be a whole number followed by us, ms",
            "spark.locality.wait=3 s");
    REFUSES("at least 0ms", "spark.locality.wait=-1");
    REFUSES("at least 1ms", "spark.excludeOnFailure.timeout=999us");
    REFUSES("at least 1024b", "stagecue.shuffle.memory=128");
    REFUSES("stagecue.seed is '-1'", "stagecue.seed=-1");
    cr_assert_eq(world.error.code, CUE_EUSAGE);
}

Test(settings, an_unknown_key_of_ours_is_refused) {
    REFUSES("did you mean stagecue.lookahead?", "stagecue.lookAhead=0");
    REFUSES("did you mean stagecue.shuffle.memory?", "stagecue.shuffle.mem=1g");
    REFUSES("did you mean spark.task.cpus?", "stagecue.task.cpus=1");
    REFUSES("stagecue.colour.of.the.shed is no setting", "stagecue.colour.of.the.shed=red");
    cr_assert_null(strstr(world.error.message, "did you mean"));
}

Test(settings, a_near_miss_of_another_key_draws_a_warning) {
    ACCEPTS("spark.speculaiton=true", "spark.lookahead=0", "spak.master=local");
    cr_assert_str_eq(world.warnings,
                     "spark.speculaiton has no effect; did you mean spark.speculation?\n"
                     "spark.lookahead has no effect; did you mean stagecue.lookahead?\n"
                     "spak.master has no effect; did you mean spark.master?\n");
    cr_assert_not(got->speculation);
}

Test(settings, other_keys_are_listed_once_in_one_warning) {
    ACCEPTS("spark.memory.fraction=1g", "spark.driver.supervise=2", "spark.memory.fraction=2g",
            "spark.app.id=7", "spark.task.cpus=1");
    cr_assert_str_eq(world.warnings,
                     "these settings have no effect in stagecue: "
                     "spark.driver.supervise, spark.memory.fraction, spark.app.id\n");
}

Test(settings, exclusion_must_leave_an_attempt_for_another_host) {
    REFUSES("must be below spark.task.maxFailures (2)", "spark.excludeOnFailure.enabled=true",
            "spark.task.maxFailures=2");
    ACCEPTS("spark.excludeOnFailure.taskAndStage.enabled=true", "spark.task.maxFailures=2");
    ACCEPTS("spark.excludeOnFailure.enabled=true", "spark.master=local");
}

Test(settings, the_heartbeat_must_be_below_the_timeout) {
    REFUSES("is '10s', but must be below spark.network.timeout ('10')", "spark.network.timeout=10");
    ACCEPTS("spark.network.timeout=11");
}

Test(settings, a_task_must_fit_on_an_executor) {
    REFUSES("which local[2] sets to 2", "spark.master=local[2]", "spark.task.cpus=3");
    REFUSES("which spark.executor.cores sets to 2", "spark.master=tcp://*:0", "spark.task.cpus=3",
            "spark.executor.cores=2");
    ACCEPTS("spark.master=tcp://*:0", "spark.task.cpus=300");
    ACCEPTS("spark.master=sim[1,3]", "spark.task.cpus=3", "spark.executor.cores=2");
}
