#include "data/partitioner.h"

#include "data/records.h"
#include <inttypes.h>

static int read_bounds(cue_partitioner_t *self) {
    cue_body_t *body = self->task.body;
    const cue_recipe_t *recipe = self->shuffle->recipe;
    cue_span_t span = cue_span(recipe->shuffle.partitioner.argument);
    for (cue_record_t bound; cue_decode(&span, &bound);) {
        if (!CUE_TRY_RESERVE(body->heap, &self->bounds, 1)) return cue_body_no_memory(body);
        self->bounds.items[self->bounds.count++] = bound.key;
    }
    if (span.at == span.end && self->bounds.count < recipe->partitions) return 0;
    return cue_body_fail(body, CUE_UNRETRYABLE, CUE_EUSAGE,
                         "the bounds of shuffle %" PRIu64 " are malformed", recipe->id);
}

int cue_partitioner_init(cue_partitioner_t *self, cue_body_t *body, const cue_program_t *program) {
    const cue_recipe_t *recipe = program->shuffle.recipe;
    uint32_t map = body->order->partition, maps = CUE_LAST(&program->plan.recipes).partitions;
    /* Map tasks start dealing at even intervals, so that even short ones fill every reducer. */
    *self = (cue_partitioner_t){&program->shuffle,
                                {body, &program->shuffle.partitioner, map},
                                (uint32_t)((uint64_t)map * recipe->partitions / maps)};
    return recipe->shuffle.partitioning == CUE_BY_RANGE ? read_bounds(self) : 0;
}

static int64_t by_range(const cue_partitioner_t *self, cue_bytes_t key) {
    cue_compare_fn *compare = self->shuffle->compare;
    if (compare == NULL) compare = cue_compare_bytewise;
    size_t low = 0, high = self->bounds.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        bool beyond = compare(key, self->bounds.items[middle]) > 0;
        low = beyond ? middle + 1 : low;
        high = beyond ? high : middle;
    }
    return (int64_t)low;
}

static int64_t by_function(cue_partitioner_t *self, cue_bytes_t key, uint32_t partitions) {
    const cue_function_t *function = &self->task.call->function;
    int partition = function->partitioner(&self->task, key, (int)partitions);
    int code = cue_task_judge(&self->task, CUE_MIN(partition, 0));
    if (code != 0) return code;
    if ((uint32_t)partition < partitions) return partition;
    return cue_body_fail(self->task.body, CUE_UNRETRYABLE, CUE_EUSAGE,
                         "function '%s' chose partition %d, but there are only %" PRIu32,
                         function->name, partition, partitions);
}

int64_t cue_partition_of(cue_partitioner_t *self, cue_bytes_t key) {
    const cue_recipe_t *recipe = self->shuffle->recipe;
    switch (recipe->shuffle.partitioning) {
    case CUE_BY_HASH: break;
    case CUE_BY_RANGE: return by_range(self, key);
    case CUE_BY_FUNCTION: return by_function(self, key, recipe->partitions);
    case CUE_BY_POSITION:
        if (self->turn == recipe->partitions) self->turn = 0;
        return self->turn++;
    }
    return (int64_t)((cue_hash_key(key) >> 32) * recipe->partitions >> 32);
}
