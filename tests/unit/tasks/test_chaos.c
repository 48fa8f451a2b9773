/* Seeded mixes of settings, work and faults. Whatever happens, every set retires, no machine is
 * left holding anything, and a set that nothing stopped has each of its results once. */
#include "rig.h"

#include "base/random.h"
#include <stdio.h>

RIG_SUITE(chaos);

static cue_random_t dice;
static uint32_t below(uint32_t bound) { return (uint32_t)cue_random_below(&dice, bound); }
static bool one_in(uint32_t odds) { return below(odds) == 0; }
static const char *flag(void) { return one_in(2) ? "true" : "false"; }

static deed_t anything(const cue_ev_slot_run_t *run) {
    static const cue_outcome_t FAILURES[] = {CUE_RAISED, CUE_RAISED, CUE_RAISED, CUE_LOST};
    deed_t deed = {one_in(60) ? below(400 * MS) : below(run->set % 3 == 0 ? 30 * MS : 100)};
    if (one_in(30)) deed.outcome = FAILURES[below(CUE_LENGTH(FAILURES))];
    if (one_in(2000)) deed.outcome = one_in(2) ? CUE_FETCH_FAILED : CUE_UNRETRYABLE;
    return deed;
}

static void submit_anything(void) {
    static const char *const POOLS[] = {"1", "2", "4", "default", "new"};
    static const cue_resource_t GPU = {"gpu", 1};
    cue_ev_set_submit_t set = {.count = 1 + below(120), .signature = below(3)};
    set.names_pool = true;
    set.pool = POOLS[below(CUE_LENGTH(POOLS))];
    set.is_map = one_in(2);
    set.keep_going = !set.is_map && one_in(3);
    set.commits = !set.is_map && one_in(4);
    set.needs.cpus = one_in(6) ? 2 : 0;
    set.needs.resources = (cue_resource_list_t){&GPU, one_in(10)};
    set.needs.retry_delay_us = one_in(4) ? 5 * MS : 0;
    set.needs.side_effects = one_in(8);
    uint32_t placed = below(set.count + 1);
    if (one_in(2)) set.preferences = rig_prefer(placed, 1 + below(4));
    rig_submit(0, anything, set);
}

static void join_anything(void) {
    uint32_t cores = 1 + below(4);
    rig_join(cores, below(2));
}

/* Returns the set that it cancelled, or 0. */
static uint32_t disturb(void) {
    uint32_t executor = 1 + below(rig.executor_count), set = 1 + below(rig.set_count);
    switch (below(10)) {
    case 0: rig_lose(executor, one_in(2)); break;
    case 1: rig_drain(executor); break;
    case 2: join_anything(); break;
    case 3: rig_send(CUE_EVENT(stage_cancel, set)); return set;
    case 4: rig_send(CUE_EVENT(task_kill, .task = below(rig.heard[CUE_EV_LAUNCH] + 1))); break;
    case 5: cr_assert_str_not_empty(rig_why(&rig.sets[set])); break;
    default: submit_anything();
    }
    return 0;
}

static void start_anyhow(const char *seed) {
    const char *exclusion = flag(), *speculation = flag(), *per_launch = flag(), *legacy = flag();
    const char *mode = one_in(2) ? "FAIR" : "FIFO", *lookahead = one_in(4) ? "0" : "2ms";
    START("stagecue.seed", seed, "spark.scheduler.mode", mode, "stagecue.lookahead", lookahead,
          "stagecue.fair.perLaunch", per_launch, "spark.locality.wait", "20ms",
          "spark.locality.wait.legacyResetOnTaskLaunch", legacy, "spark.speculation", speculation,
          "spark.speculation.quantile", "0.3", "spark.speculation.minTaskRuntime", "1ms",
          "spark.speculation.interval", "20ms", "spark.excludeOnFailure.enabled", exclusion,
          "spark.excludeOnFailure.timeout", "1s",
          "spark.excludeOnFailure.application.fetchFailure.enabled", "true");
    rig.settings.detail = CUE_DETAIL_TASKS;
    rig_declare_weighted_pools();
}

static void assert_complete(const set_t *set) {
    uint32_t succeeded = 0;
    for (uint32_t i = 0; i < set->count; i++) succeeded += set->successes[i] == 1;
    cr_assert_eq(succeeded + set->given_up, set->count, "seed %d", (int)rig.settings.seed);
}

Test(chaos, every_set_retires_with_each_result_once) {
    for (int seed = 1; seed <= 150; seed++) {
        char text[16];
        snprintf(text, sizeof text, "%d", seed);
        dice.state = (uint64_t)seed;
        start_anyhow(text);
        join_anything();
        join_anything();
        submit_anything();
        bool cancelled[MOST_SETS + 1] = {0};
        for (int i = 0; i < 12; i++) {
            rig_run_for(below(one_in(2) ? 2 * MS : 100 * MS));
            cancelled[disturb()] = true;
        }
        rig_join(2, 1);
        rig_finish();
        cr_assert_eq(rig.notices[CUE_TASK_STARTED], rig.notices[CUE_TASK_ENDED], "seed %d", seed);
        for (uint32_t i = 1; i <= rig.set_count; i++) {
            const set_t *set = &rig.sets[i];
            if (!cancelled[i] && !set->aborted && set->outcomes[CUE_FETCH_FAILED] == 0)
                assert_complete(set);
        }
        rig_stop();
    }
}
