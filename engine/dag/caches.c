/* Where cached partitions are. This is only advice: a task that finds none computes it again. */
#include "dag/dag.h"

/* NULL unless the block is a partition of a dataset that is known. */
static cue_dag_dataset_t *owner_of(const cue_dag_t *self, cue_block_id_t id) {
    if (id.kind != CUE_BLOCK_CACHE) return NULL;
    cue_dag_dataset_t *dataset = cue_map_get(&self->datasets, id.owner);
    return dataset != NULL && id.part < dataset->recipe.partitions ? dataset : NULL;
}

static void add_copy(cue_dag_t *self, cue_dag_dataset_t *dataset, uint64_t partition,
                     uint32_t executor) {
    cue_dag_cache_t *cache = &dataset->cache;
    if (cache->partitions == NULL)
        cache->partitions = CUE_NEW_ARRAY(self->heap, cue_dag_copies_t, dataset->recipe.partitions);
    cue_dag_copies_t *copies = &cache->partitions[partition];
    cache->count += copies->executors[0] == 0;
    if (copies->executors[0] != executor) copies->executors[1] = copies->executors[0];
    copies->executors[0] = executor;
    copies->named_from_set = self->next_set;
}

static void remove_copy(cue_dag_t *self, cue_dag_cache_t *cache, uint64_t partition,
                        uint32_t executor) {
    if (cache->count == 0 || executor == 0) return;
    cue_dag_copies_t *copies = &cache->partitions[partition];
    if (copies->executors[1] == executor) copies->executors[1] = 0;
    if (copies->executors[0] != executor) return;
    *copies = (cue_dag_copies_t){{copies->executors[1]}, self->next_set};
    cache->count -= copies->executors[0] == 0;
}

/* The report is about the copy that its set's plan named, and a newer one may be on record. */
static void note_vanished(cue_dag_t *self, const cue_dag_set_t *set, cue_block_id_t id) {
    cue_dag_dataset_t *dataset = owner_of(self, id);
    if (dataset == NULL || dataset->cache.count == 0) return;
    const cue_dag_copies_t *copies = &dataset->cache.partitions[id.part];
    if (set->id >= copies->named_from_set)
        remove_copy(self, &dataset->cache, id.part, copies->executors[0]);
}

static void note_present(cue_dag_t *self, cue_block_id_t id, uint32_t executor) {
    cue_dag_dataset_t *dataset = owner_of(self, id);
    if (dataset == NULL) return;
    if (cue_dag_uses_cache(dataset))
        add_copy(self, dataset, id.part, executor);
    else /* The task was planned before the cache was dropped. */
        cue_dag_drop_cache(self, dataset);
}

void cue_dag_note_caching(cue_dag_t *self, const cue_dag_set_t *set, uint32_t executor,
                          const cue_traffic_t *traffic) {
    CUE_EACH(id, &traffic->vanished) note_vanished(self, set, *id);
    const cue_dag_executor_t *holder = cue_dag_live_executor(self, executor);
    if (holder == NULL) return;
    CUE_EACH(block, &traffic->written) note_present(self, block->id, executor);
    /* A fetch failure made us forget its cache; this is how what it still has comes back. */
    if (holder->lost_epoch > 0)
        CUE_EACH(id, &traffic->reused) note_present(self, *id, executor);
}

void cue_dag_block_dropped(cue_dag_t *self, const cue_ev_block_dropped_t *dropped) {
    cue_dag_dataset_t *dataset = owner_of(self, dropped->id);
    if (dataset != NULL) remove_copy(self, &dataset->cache, dropped->id.part, dropped->executor);
}

void cue_dag_forget_cache_on(cue_dag_t *self, cue_dag_dataset_t *dataset, uint32_t executor) {
    for (uint32_t i = 0; dataset->cache.count > 0 && i < dataset->recipe.partitions; i++)
        remove_copy(self, &dataset->cache, i, executor);
}

void cue_dag_drop_cache(cue_dag_t *self, cue_dag_dataset_t *dataset) {
    if (dataset->cache.used)
        CUE_SEND(self->outbox, CUE_TASKS, blocks_release, CUE_BLOCK_CACHE, dataset->recipe.id);
    cue_free(dataset->cache.partitions);
    dataset->cache.partitions = NULL;
    dataset->cache.count = 0;
}
