/* Random graphs, faults and delays. DAG_SEEDS=N in the environment runs more of them. */
#include "cluster.h"

#include <inttypes.h>

enum { JOBS = 4, FAULTY_STEPS = 1500, MOST_STEPS = 100000 };

typedef struct {
    origin_t origin;
    int results[PARTITIONS];
} outcome_t;

static struct {
    uint64_t seed;
    cue_random_t random;
    bool indeterminate[MOST_DATASETS];
    outcome_t outcomes[JOBS];
    size_t heard, ended;
} run;
static size_t recovered, rolled_back;

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) cr_assert_fail("seed %" PRIu64 ": %s", run.seed, #condition);            \
    } while (0)

static uint64_t draw(uint64_t bound) { return cue_random_below(&run.random, bound); }

static uint64_t recent_dataset(void) {
    return rig.datasets.count - draw(CUE_MIN(rig.datasets.count, 4));
}

static void draw_graph(void) {
    source(PARTITIONS);
    for (uint64_t more = 3 + draw(MOST_DATASETS - 5); more > 0; more--) {
        uint64_t first = recent_dataset(), second = draw(2) == 0 ? first : recent_dataset();
        uint64_t dataset = first == second ? shuffled(first, PARTITIONS) : zipped(first, second);
        bool is_random = draw(8) == 0;
        if (is_random) declared(dataset, CUE_INDETERMINATE);
        if (draw(3) == 0) cached(dataset);
        run.indeterminate[dataset] =
            is_random || run.indeterminate[first] || run.indeterminate[second];
    }
}

static void take(const cue_ev_job_result_t *result, bool faulty) {
    bool taken = result->holder.count == 0 || !faulty || draw(3) > 0;
    if (result->holder.count > 0) TELL(result_taken, result->job, result->partition, taken);
    if (!taken) return;
    outcome_t *outcome = &run.outcomes[result->job];
    origin_merge(&outcome->origin, cluster_output_of(result->task));
    CHECK(!outcome->origin.mixed);
    CHECK(++outcome->results[result->partition] == 1);
}

static void judge(const cue_ev_job_ended_t *end) {
    run.ended++;
    bool cannot_roll_back = strstr(end->message, "cannot rollback") != NULL;
    rolled_back += cannot_roll_back;
    if (end->code == 0)
        for (int i = 0; i < PARTITIONS; i++) CHECK(run.outcomes[end->job].results[i] == 1);
    else
        CHECK(cannot_roll_back || strstr(end->message, "injected") != NULL);
}

static void act_as_caller(bool faulty) {
    if (rig.jobs < JOBS && draw(100) == 0) SUBMIT(recent_dataset());
    if (faulty && draw(2000) == 0) TELL(cancel, CUE_CANCEL_JOB, draw(JOBS), .reason = "injected");
    if (draw(10) == 0) pass_ms(50);
    if (run.heard == rig.heard.count || draw(2) == 0) return;
    const cue_event_t *event = rig.heard.items[run.heard++];
    if (event->type == CUE_EV_JOB_RESULT) take(&event->job_result, faulty);
    if (event->type == CUE_EV_JOB_ENDED) judge(&event->job_ended);
    if (event->type == CUE_EV_SET_SUBMIT) recovered += event->set_submit.stage_attempt > 0;
}

static void run_seed(uint64_t seed) {
    run = (__typeof__(run)){seed, {seed}};
    rig_start();
    rig.settings.listening = false;
    rig.settings.max_consecutive_attempts = 100;
    rig.settings.shuffle_service = draw(4) == 0;
    draw_graph();
    cluster_start(&run.random, run.indeterminate);
    for (int step = 0; run.ended < JOBS || !cluster_is_idle(); step++) {
        CHECK(step < MOST_STEPS);
        act_as_caller(step < FAULTY_STEPS);
        cluster_act(step < FAULTY_STEPS);
    }
    CHECK(cue_dag_class.leftover(rig.dag.state) == NULL);
    for (uint64_t dataset = rig.datasets.count; dataset > 0; dataset--)
        TELL(dataset_release, dataset);
    while (!cluster_is_idle()) cluster_act(false);
    CHECK(cluster_cached_blocks() == 0);
    rig_end();
}

Test(random, every_job_ends_with_each_partition_once_and_never_mixes_two_runs) {
    const char *wanted = getenv("DAG_SEEDS");
    uint64_t seeds = wanted != NULL ? strtoull(wanted, NULL, 10) : 300;
    for (uint64_t seed = 0; seed < seeds; seed++) run_seed(seed);
    cr_assert(recovered > seeds && rolled_back > 0, "too few faults bit");
}
