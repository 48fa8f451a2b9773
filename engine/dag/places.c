/* Where a task is best run. For a partition the first answer wins: where it is cached; what its
 * dataset prefers; the same for the partitions that it reads, depth first. */
#include "dag/dag.h"
#include "dag/lineage.h"

#include <stdlib.h>

/* A reducer prefers the host of each executor that has one part in this many of its input. */
enum { REDUCER_SHARES = 5 };

static cue_place_list_t where_cached(cue_dag_t *self, const cue_dag_dataset_t *dataset,
                                     uint32_t partition) {
    if (dataset->cache.count == 0) return (cue_place_list_t){0};
    const cue_dag_copies_t *copies = &dataset->cache.partitions[partition];
    size_t count = (copies->executors[0] != 0) + (copies->executors[1] != 0);
    cue_place_t *places = CUE_ARENA_ARRAY(&self->scratch, cue_place_t, count);
    for (size_t i = 0; i < count; i++) {
        const cue_dag_executor_t *executor = cue_map_get(&self->executors, copies->executors[i]);
        places[i] = (cue_place_t){executor->peer.host, executor->peer.executor};
    }
    return (cue_place_list_t){places, count};
}

static int by_index(const void *partition, const void *preference) {
    uint32_t wanted = *(const uint32_t *)partition;
    uint32_t index = ((const cue_preference_t *)preference)->index;
    return CUE_ORDER(wanted, index);
}

static cue_place_list_t where_preferred(const cue_dag_dataset_t *dataset, uint32_t partition) {
    const cue_preference_t *found = bsearch(&partition, dataset->preferences.items,
                                            dataset->preferences.count, sizeof *found, by_index);
    return found != NULL ? found->places : (cue_place_list_t){0};
}

/* Lists the holders, leaves each one's share with it, and returns the total. */
static double sum_input(cue_dag_t *self, const cue_dag_dataset_t *shuffle, uint32_t reducer) {
    size_t maps = cue_dag_maps(shuffle);
    double total = 0;
    self->mark++;
    self->holders.count = 0;
    for (size_t map = 0; map < maps; map++) {
        cue_dag_executor_t *holder = cue_map_get(&self->executors, shuffle->outputs.executors[map]);
        if (holder == NULL) continue;
        if (holder->mark != self->mark) {
            holder->mark = self->mark;
            holder->reducer_bytes = 0;
            CUE_PUSH(self->heap, &self->holders, holder);
        }
        double bytes = shuffle->outputs.bytes[reducer * maps + map];
        holder->reducer_bytes += bytes;
        total += bytes;
    }
    return total;
}

static cue_place_list_t where_input_is(cue_dag_t *self, const cue_dag_dataset_t *shuffle,
                                       uint32_t reducer) {
    double total = shuffle->outputs.bytes != NULL ? sum_input(self, shuffle, reducer) : 0;
    if (total == 0) return (cue_place_list_t){0};
    cue_place_t *places = CUE_ARENA_ARRAY(&self->scratch, cue_place_t, REDUCER_SHARES);
    size_t count = 0;
    CUE_EACH(item, &self->holders) {
        const cue_dag_executor_t *holder = *item;
        if (holder->reducer_bytes * REDUCER_SHARES < total) continue;
        bool known = false;
        for (size_t i = 0; i < count; i++)
            known = known || strcmp(places[i].host, holder->peer.host) == 0;
        if (!known && count < REDUCER_SHARES) places[count++] = (cue_place_t){holder->peer.host};
    }
    return (cue_place_list_t){places, count};
}

static cue_place_list_t own_places(cue_dag_t *self, const cue_dag_dataset_t *dataset,
                                   uint32_t partition) {
    cue_place_list_t places = where_cached(self, dataset, partition);
    if (places.count == 0) places = where_preferred(dataset, partition);
    return places.count > 0 ? places : where_input_is(self, dataset, partition);
}

static void push_parents(cue_dag_t *self, const cue_dag_dataset_t *dataset, uint32_t partition) {
    for (size_t i = cue_dag_narrow_parents(dataset); i-- > 0;) {
        const cue_dag_dataset_t *parent = dataset->parents[i];
        if (!parent->may_prefer) continue;
        cue_partition_span_t span =
            cue_parent_partitions(&dataset->recipe.parents.items[i], partition,
                                  dataset->recipe.partitions, parent->recipe.partitions);
        if (span.first < span.end)
            CUE_PUSH(self->heap, &self->spans, (cue_dag_span_t){parent, span.first, span.end});
    }
}

/* Only a dataset with several readers can be reached twice. */
static bool visit_once(cue_dag_t *self, cue_map_t *visited, const cue_dag_dataset_t *dataset,
                       uint32_t partition) {
    if (dataset->readers < 2) return true;
    size_t before = visited->count;
    cue_map_put(self->heap, visited, dataset->recipe.id << 32 | partition, visited);
    return visited->count > before;
}

static cue_place_list_t search(cue_dag_t *self, const cue_dag_dataset_t *last, uint32_t first) {
    cue_place_list_t places = {0};
    cue_map_t visited = {0};
    self->spans.count = 0;
    CUE_PUSH(self->heap, &self->spans, (cue_dag_span_t){last, first, first + 1});
    while (places.count == 0 && self->spans.count > 0) {
        cue_dag_span_t *span = &CUE_LAST(&self->spans);
        const cue_dag_dataset_t *dataset = span->dataset;
        uint32_t partition = span->first++;
        if (span->first == span->end) self->spans.count--;
        places = own_places(self, dataset, partition);
        if (places.count == 0 && visit_once(self, &visited, dataset, partition))
            push_parents(self, dataset, partition);
    }
    cue_map_free(&visited);
    return places;
}

/* Most stages have no places at all, and are spared a search for each task. */
static void mark_what_may_prefer(cue_dag_t *self) {
    CUE_EACH(item, &self->walked) {
        cue_dag_dataset_t *dataset = *item;
        dataset->may_prefer = dataset->cache.count > 0 || dataset->preferences.count > 0 ||
                              dataset->outputs.bytes != NULL;
        for (size_t i = 0; i < cue_dag_narrow_parents(dataset); i++)
            dataset->may_prefer = dataset->may_prefer || dataset->parents[i]->may_prefer;
    }
}

cue_preference_list_t cue_dag_preferences(cue_dag_t *self, cue_u32_list_t partitions) {
    mark_what_may_prefer(self);
    const cue_dag_dataset_t *last = CUE_LAST(&self->walked);
    if (!last->may_prefer) return (cue_preference_list_t){0};
    cue_preference_t *found = CUE_ARENA_ARRAY(&self->scratch, cue_preference_t, partitions.count);
    size_t count = 0;
    for (uint32_t task = 0; task < partitions.count; task++) {
        cue_place_list_t places = search(self, last, partitions.items[task]);
        if (places.count > 0) found[count++] = (cue_preference_t){task, places};
    }
    return (cue_preference_list_t){found, count};
}
