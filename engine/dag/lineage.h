/* Which partitions of a parent a partition of its child reads. The scheduler and the data path
 * both ask here, so that they cannot disagree. */
#pragma once

#include "events.h"

/* From first up to but not including end. */
typedef struct {
    uint32_t first, end;
} cue_partition_span_t;

/* Always within the parent, whatever the arguments. Empty if the partition reads nothing of this
 * parent, or reads it through a shuffle. */
static inline cue_partition_span_t cue_parent_partitions(const cue_dependency_t *dependency,
                                                         uint32_t partition,
                                                         uint32_t child_partitions,
                                                         uint32_t parent_partitions) {
    const cue_partition_span_t none = {0, 0};
    if (partition >= child_partitions) return none;
    switch (dependency->mapping) {
    case CUE_READS_SAME: break;
    case CUE_READS_OFFSET:
        if (partition < dependency->offset) return none;
        partition -= dependency->offset;
        break;
    case CUE_READS_NEIGHBOURS: {
        const uint64_t start = (uint64_t)partition * parent_partitions;
        const cue_partition_span_t share = {
            (uint32_t)(start / child_partitions),
            (uint32_t)((start + parent_partitions) / child_partitions)};
        return share;
    }
    case CUE_READS_SHUFFLE: return none;
    }
    const cue_partition_span_t one = {partition, partition + 1};
    return partition < parent_partitions ? one : none;
}
