/* The start and the end of a job. */
#include "dag/dag.h"

static void *copy_into(cue_arena_t *arena, const void *memory, size_t size) {
    return size > 0 ? memcpy(cue_arena_alloc(arena, size), memory, size) : NULL;
}

static void keep_order(cue_dag_job_t *job, const cue_ev_job_submit_t *order) {
    cue_arena_t *memory = &job->memory;
    job->order = *order;
    job->order.partitions.items =
        copy_into(memory, order->partitions.items, order->partitions.count * sizeof(uint32_t));
    if (order->folder != NULL)
        job->order.folder = copy_into(memory, order->folder, strlen(order->folder) + 1);
    cue_property_t *properties = CUE_ARENA_ARRAY(memory, cue_property_t, order->properties.count);
    for (size_t i = 0; i < order->properties.count; i++)
        CUE_KEEP(memory, property, &order->properties.items[i], &properties[i]);
    job->order.properties.items = properties;
}

static cue_dag_job_t *add(cue_dag_t *self, const cue_ev_job_submit_t *order,
                          cue_dag_dataset_t *dataset) {
    cue_dag_job_t *job = CUE_NEW(self->heap, cue_dag_job_t);
    job->memory.heap = self->heap;
    keep_order(job, order);
    job->started_us = self->now_us;
    job->dataset = dataset;
    dataset->holds++;
    job->size = job->missing =
        order->only_listed ? (uint32_t)order->partitions.count : dataset->recipe.partitions;
    job->results = memset(cue_arena_alloc(&job->memory, job->size), CUE_RESULT_MISSING, job->size);
    cue_map_put(self->heap, &self->jobs, order->job, job);
    cue_chain_append(&self->job_order, &job->link);
    return job;
}

static void destroy(cue_dag_t *self, cue_dag_job_t *job) {
    cue_map_remove(&self->jobs, job->order.job);
    cue_chain_remove(&self->job_order, &job->link);
    cue_dag_let_go(self, job->dataset);
    cue_dag_reset_commits(&job->commits);
    cue_map_free(&job->listed);
    cue_arena_free(&job->memory);
    cue_free(job->block_bytes);
    cue_free(job->first_error);
    cue_free(job->last_loss);
    cue_free(job);
}

/* False if a partition is out of range, or there twice. */
static bool index_partitions(cue_dag_t *self, cue_dag_job_t *job) {
    if (!job->order.only_listed) return true;
    for (uint32_t output = 0; output < job->size; output++) {
        uint32_t partition = job->order.partitions.items[output];
        if (partition >= job->dataset->recipe.partitions) return false;
        cue_map_put(self->heap, &job->listed, partition, &job->results[output]);
    }
    return job->listed.count == job->size;
}

static void refuse(cue_dag_t *self, uint64_t job, const char *message) {
    CUE_SEND(self->outbox, CUE_CALLER, job_ended, job, cue_code_to_wire(CUE_EUSAGE), message);
}

void cue_dag_start_job(cue_dag_t *self, const cue_ev_job_submit_t *order) {
    if (cue_map_get(&self->jobs, order->job) != NULL || cue_dag_turn_away(self, order)) return;
    cue_dag_dataset_t *dataset = cue_map_get(&self->datasets, order->dataset);
    if (dataset == NULL) {
        refuse(self, order->job, "the job's dataset, or one that it is built on, is not defined");
        return;
    }
    cue_dag_job_t *job = add(self, order, dataset);
    if (!index_partitions(self, job)) {
        refuse(self, order->job, "the job lists a partition twice, or one that its dataset lacks");
        destroy(self, job);
        return;
    }
    if (job->size > 0) cue_dag_make_stages(self, job);
    cue_dag_notify_job_started(self, job);
    if (job->size > 0)
        cue_dag_submit(self, job->stage);
    else
        cue_dag_end_job(self, job, CUE_OK, NULL);
}

void cue_dag_end_job(cue_dag_t *self, cue_dag_job_t *job, cue_code_t code, const char *message) {
    cue_dag_release_strays(self, job);
    cue_dag_leave_stages(self, job, code, message);
    CUE_SEND(self->outbox, CUE_CALLER, job_ended, job->order.job, cue_code_to_wire(code), message,
             self->attachment);
    cue_dag_notify_job_ended(self, job, code, message);
    destroy(self, job);
}
