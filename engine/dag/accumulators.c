/* Each partition of each dataset adds to accumulators once: the first report to tell of it counts,
 * with all that it has for that partition. The caller does the merging. */
#include "dag/dag.h"

/* NULL if there is no such partition. */
static bool *flag_of(cue_dag_t *self, const cue_update_t *update) {
    cue_dag_dataset_t *dataset = cue_map_get(&self->datasets, update->dataset);
    if (dataset == NULL || update->partition >= dataset->recipe.partitions) return NULL;
    if (dataset->accumulated == NULL)
        dataset->accumulated = CUE_NEW_ARRAY(self->heap, bool, dataset->recipe.partitions);
    return &dataset->accumulated[update->partition];
}

void cue_dag_accumulate(cue_dag_t *self, cue_update_list_t updates) {
    CUE_EACH(update, &updates) {
        const bool *counted = flag_of(self, update);
        if (counted != NULL && !*counted) CUE_SEND(self->outbox, CUE_CALLER, accumulated, *update);
    }
    CUE_EACH(update, &updates) {
        bool *counted = flag_of(self, update);
        if (counted != NULL) *counted = true;
    }
}
