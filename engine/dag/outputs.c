/* Where map output is. The table of a shuffle outlives jobs and stages. */
#include "dag/dag.h"

/* Spark's bound. It also keeps the only table that grows as maps times reducers under 4 MB. */
enum { LOCALITY_PARTITIONS_BELOW = 1000 };

bool cue_dag_wants_reducer_bytes(const cue_dag_t *self, const cue_dag_dataset_t *shuffle) {
    return self->settings->reducer_locality && shuffle->recipe.shuffle.reducer_locality &&
           cue_dag_maps(shuffle) < LOCALITY_PARTITIONS_BELOW &&
           shuffle->recipe.partitions < LOCALITY_PARTITIONS_BELOW;
}

void cue_dag_open_outputs(cue_dag_t *self, cue_dag_dataset_t *shuffle) {
    cue_dag_outputs_t *outputs = &shuffle->outputs;
    if (outputs->executors != NULL) return;
    size_t maps = cue_dag_maps(shuffle);
    outputs->executors = CUE_NEW_ARRAY(self->heap, uint32_t, maps);
    outputs->tasks = CUE_NEW_ARRAY(self->heap, uint64_t, maps);
    if (cue_dag_wants_reducer_bytes(self, shuffle))
        outputs->bytes = CUE_NEW_ARRAY(self->heap, float, maps * shuffle->recipe.partitions);
}

static void record_bytes(cue_dag_dataset_t *shuffle, uint32_t map, const cue_report_t *report) {
    cue_u64_list_t bytes = {0};
    CUE_EACH(traffic, &report->traffic) bytes = traffic->reducer_bytes;
    size_t maps = cue_dag_maps(shuffle);
    for (size_t reducer = 0; reducer < shuffle->recipe.partitions; reducer++)
        shuffle->outputs.bytes[reducer * maps + map] =
            reducer < bytes.count ? (float)bytes.items[reducer] : 0;
}

static void record(cue_dag_dataset_t *shuffle, const cue_ev_task_finished_t *end) {
    cue_dag_outputs_t *outputs = &shuffle->outputs;
    uint32_t map = end->attempt.partition;
    outputs->count += outputs->executors[map] == 0;
    outputs->executors[map] = end->attempt.executor;
    outputs->tasks[map] = end->report.task;
    if (outputs->bytes != NULL) record_bytes(shuffle, map, &end->report);
    if (cue_dag_has_all_outputs(shuffle)) outputs->exposed = true;
}

void cue_dag_map_succeeded(cue_dag_t *self, cue_dag_set_t *set, const cue_ev_task_finished_t *end) {
    cue_dag_dataset_t *shuffle = set->stage->shuffle;
    uint32_t map = end->attempt.partition;
    if (map >= set->stage->size) return;
    const cue_dag_executor_t *executor = cue_dag_live_executor(self, end->attempt.executor);
    bool may_be_lost = executor == NULL || set->epoch <= executor->lost_epoch;
    bool may_differ_from_what_was_read = shuffle->outputs.indeterminate && shuffle->outputs.exposed;
    if (!may_be_lost && !may_differ_from_what_was_read) record(shuffle, end);
    cue_dag_output_reported(self, set, map, map);
}

void cue_dag_forget_output(cue_dag_dataset_t *shuffle, uint64_t map, uint32_t executor) {
    cue_dag_outputs_t *outputs = &shuffle->outputs;
    if (outputs->count == 0 || executor == 0 || map >= cue_dag_maps(shuffle)) return;
    if (outputs->executors[map] != executor) return;
    outputs->executors[map] = 0;
    outputs->count--;
}

void cue_dag_forget_outputs_on(cue_dag_dataset_t *shuffle, uint32_t executor) {
    for (uint32_t map = 0; shuffle->outputs.count > 0 && map < cue_dag_maps(shuffle); map++)
        cue_dag_forget_output(shuffle, map, executor);
}

void cue_dag_forget_outputs(cue_dag_dataset_t *shuffle) {
    cue_dag_outputs_t *outputs = &shuffle->outputs;
    if (outputs->count > 0)
        memset(outputs->executors, 0, cue_dag_maps(shuffle) * sizeof *outputs->executors);
    outputs->count = 0;
    outputs->exposed = false;
}
