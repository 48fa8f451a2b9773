/* Who holds blocks, and what is forgotten when one is lost. A loss starts no stage: a gap is
 * noticed when a child is submitted, or a reader fails to fetch.
 *
 * An executor that fails a fetch lives on, so its reports need dating. Each set carries the epoch
 * of its submission, which rises with each loss and each completed map stage. A set that is no
 * newer than the one whose failure wiped an executor can neither place output on it nor wipe it
 * again. */
#include "dag/dag.h"

void cue_dag_executor_joined(cue_dag_t *self, const cue_ev_executor_joined_t *joined) {
    uint32_t number = joined->peer.executor;
    if (number == 0 || cue_map_get(&self->executors, number) != NULL) return;
    cue_dag_executor_t *executor = CUE_NEW(self->heap, cue_dag_executor_t);
    *executor = (cue_dag_executor_t){.memory.heap = self->heap, .cores = joined->cores};
    CUE_KEEP(&executor->memory, peer, &joined->peer, &executor->peer);
    cue_map_put(self->heap, &self->executors, number, executor);
    self->cores += executor->cores;
    CUE_SEND(self->outbox, CUE_CALLER, capacity, self->cores);
}

cue_dag_executor_t *cue_dag_live_executor(const cue_dag_t *self, uint32_t number) {
    cue_dag_executor_t *executor = cue_map_get(&self->executors, number);
    return executor != NULL && !executor->gone ? executor : NULL;
}

static void forget_cache(cue_dag_t *self, uint32_t number) {
    CUE_EACH_LINKED(cue_dag_dataset_t, dataset, &self->dataset_order, link)
        cue_dag_forget_cache_on(self, dataset, number);
}

static void forget_outputs(cue_dag_t *self, uint32_t number) {
    CUE_EACH_LINKED(cue_dag_dataset_t, dataset, &self->dataset_order, link)
        cue_dag_forget_outputs_on(dataset, number);
}

static void destroy(cue_dag_t *self, cue_dag_executor_t *executor) {
    cue_map_remove(&self->executors, executor->peer.executor);
    cue_arena_free(&executor->memory);
    cue_free(executor);
}

void cue_dag_executor_lost(cue_dag_t *self, uint32_t number) {
    cue_dag_executor_t *executor = cue_dag_live_executor(self, number);
    if (executor == NULL) return;
    executor->gone = true;
    self->epoch++;
    self->cores -= executor->cores;
    CUE_SEND(self->outbox, CUE_CALLER, capacity, self->cores);
    forget_cache(self, number);
    if (self->settings->shuffle_service) return;
    forget_outputs(self, number);
    destroy(self, executor);
}

void cue_dag_executor_failed_fetch(cue_dag_t *self, uint32_t number, uint64_t epoch) {
    cue_dag_executor_t *executor = cue_map_get(&self->executors, number);
    if (executor == NULL || epoch <= executor->lost_epoch) return;
    executor->lost_epoch = epoch;
    self->epoch++;
    forget_cache(self, number);
    forget_outputs(self, number);
    if (self->settings->shuffle_service && self->settings->fetch_failure_wipes_host) {
        CUE_EACH_VALUE(cue_dag_executor_t, other, &self->executors)
            if (other != executor && strcmp(other->peer.host, executor->peer.host) == 0)
                forget_outputs(self, other->peer.executor);
    }
    if (executor->gone) destroy(self, executor);
}
