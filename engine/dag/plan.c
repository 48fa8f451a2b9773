/* A stage as its tasks see it. It has every recipe back to the shuffles, even behind a cache, so
 * that a task can compute a partition that has vanished. Locations are those of this moment. */
#include "dag/dag.h"

typedef struct {
    cue_dag_t *dag;
    CUE_VECTOR(cue_map_outputs_t) inputs;
    CUE_VECTOR(cue_cached_t) cached;
    CUE_VECTOR(cue_peer_t) peers;
} locations_t;

static void add_peers(locations_t *locations, cue_u32_list_t executors) {
    cue_dag_t *self = locations->dag;
    CUE_EACH(number, &executors) {
        cue_dag_executor_t *executor = cue_map_get(&self->executors, *number);
        if (executor == NULL || executor->mark == self->mark) continue;
        executor->mark = self->mark;
        CUE_PUSH(self->heap, &locations->peers, executor->peer);
    }
}

static void add_input(locations_t *locations, cue_dag_dataset_t *shuffle) {
    cue_dag_open_outputs(locations->dag, shuffle);
    size_t maps = cue_dag_maps(shuffle);
    cue_map_outputs_t input = {
        shuffle->recipe.id, {shuffle->outputs.executors, maps}, {shuffle->outputs.tasks, maps}};
    CUE_PUSH(locations->dag->heap, &locations->inputs, input);
    add_peers(locations, input.executors);
}

static void add_cached(locations_t *locations, const cue_dag_dataset_t *dataset) {
    size_t count = dataset->recipe.partitions;
    uint32_t *executors = CUE_ARENA_ARRAY(&locations->dag->scratch, uint32_t, count);
    for (size_t i = 0; i < count; i++) executors[i] = dataset->cache.partitions[i].executors[0];
    cue_cached_t cached = {dataset->recipe.id, {executors, count}};
    CUE_PUSH(locations->dag->heap, &locations->cached, cached);
    add_peers(locations, cached.executors);
}

static cue_recipe_list_t list_recipes(cue_dag_t *self) {
    cue_recipe_t *recipes = CUE_ARENA_ARRAY(&self->scratch, cue_recipe_t, self->walked.count);
    for (size_t i = 0; i < self->walked.count; i++) {
        cue_dag_dataset_t *dataset = self->walked.items[i];
        recipes[i] = dataset->recipe;
        if (cue_dag_uses_cache(dataset))
            dataset->cache.used = true;
        else
            recipes[i].cache = CUE_CACHE_NONE;
    }
    return (cue_recipe_list_t){recipes, self->walked.count};
}

static void describe_sink(const cue_dag_t *self, const cue_dag_stage_t *stage, cue_plan_t *plan) {
    if (stage->shuffle != NULL) {
        plan->sink = CUE_SINK_SHUFFLE;
        plan->shuffle = (cue_recipe_list_t){&stage->shuffle->recipe, 1};
        plan->indeterminate = plan->indeterminate || stage->shuffle->outputs.indeterminate;
        plan->wants_reducer_bytes = stage->shuffle->outputs.bytes != NULL;
        return;
    }
    plan->sink = stage->job->order.sink;
    plan->limit = stage->job->order.limit;
    plan->folder = stage->job->order.folder;
    plan->saves_bytes = stage->job->order.saves_bytes;
    plan->max_result_size = cue_dag_result_limit(self, stage->job);
}

cue_bytes_t cue_dag_plan(cue_dag_t *self, const cue_dag_stage_t *stage) {
    locations_t locations = {.dag = self};
    self->mark++;
    CUE_EACH(dataset, &self->walked) {
        if (cue_dag_is_shuffle(*dataset)) add_input(&locations, *dataset);
        if ((*dataset)->cache.count > 0) add_cached(&locations, *dataset);
    }
    const cue_ev_job_submit_t *order = &cue_dag_oldest_job(stage)->order;
    cue_plan_t plan = {.stage = stage->id,
                       .stage_attempt = stage->next_attempt - 1,
                       .recipes = list_recipes(self),
                       .job = order->job,
                       .inputs = CUE_AS_LIST(&locations.inputs),
                       .cached = CUE_AS_LIST(&locations.cached),
                       .peers = CUE_AS_LIST(&locations.peers),
                       .properties = order->properties,
                       .tasks = stage->attempt_size,
                       .indeterminate = stage->dataset->level == CUE_INDETERMINATE};
    describe_sink(self, stage, &plan);
    cue_bytes_t bytes = cue_pack_in(&self->scratch, cue_pack_plan, &plan);
    CUE_VECTOR_FREE(&locations.inputs);
    CUE_VECTOR_FREE(&locations.cached);
    CUE_VECTOR_FREE(&locations.peers);
    return bytes;
}
