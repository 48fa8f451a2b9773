/* The enumerations that events carry, beside those of the public header. */
#pragma once

typedef enum {
    CUE_SUCCEEDED,
    CUE_RAISED,       /* counts toward the task's attempts; so does running out of time */
    CUE_UNRETRYABLE,  /* aborts the set */
    CUE_FETCH_FAILED, /* a shuffle block could not be read */
    CUE_KILLED,
    CUE_DENIED,      /* another attempt has the right to commit */
    CUE_LOST_BLAMED, /* went with its executor, and counts */
    CUE_LOST,        /* went with its executor, and does not */
    CUE_RETURNED     /* was queued and never started, so it was no attempt at all */
} cue_outcome_t;

/* With what a block's owner and part are. */
typedef enum {
    CUE_BLOCK_SHUFFLE,   /* the shuffled dataset; the map task */
    CUE_BLOCK_CACHE,     /* the dataset; the partition */
    CUE_BLOCK_BROADCAST, /* the broadcast; 0 */
    CUE_BLOCK_TABLE,     /* the source dataset; 0 */
    CUE_BLOCK_RESULT     /* the job; the task */
} cue_block_kind_t;

typedef enum {
    CUE_OP_RANGE,     /* the argument is two cue_int numbers: start and end */
    CUE_OP_RECORDS,   /* its table has the records of each partition */
    CUE_OP_TEXT,      /* its table has the piece of a file that each partition reads */
    CUE_OP_MAP,       /* a cue_map_fn */
    CUE_OP_PARTITION, /* a cue_partition_fn, with an input for each parent */
    CUE_OP_GROUP,     /* a cue_group_fn, over parents whose partitions are sorted bytewise */
    CUE_OP_CONCAT,    /* the parents' partitions that it reads, one after another */
    CUE_OP_SORT,      /* sorts or combines within each partition */
    CUE_OP_SHUFFLE    /* its id names the shuffle too */
} cue_operator_t;

typedef enum {
    CUE_READS_SAME,       /* the partition of the same number */
    CUE_READS_OFFSET,     /* a union's: that number less the offset, if the parent has it */
    CUE_READS_NEIGHBOURS, /* an even share of the parent's partitions */
    CUE_READS_SHUFFLE
} cue_mapping_t;

typedef enum { CUE_BY_HASH, CUE_BY_RANGE, CUE_BY_POSITION, CUE_BY_FUNCTION } cue_partitioning_t;

typedef enum { CUE_SINK_RESULT, CUE_SINK_SHUFFLE, CUE_SINK_FILES } cue_sink_t;

typedef enum {
    CUE_CANCEL_JOB,
    CUE_CANCEL_STAGE,
    CUE_CANCEL_GROUP,
    CUE_CANCEL_GROUP_AND_FUTURE,
    CUE_CANCEL_TAG,
    CUE_CANCEL_SHUTDOWN,
    CUE_CANCEL_ALL
} cue_cancel_scope_t;

typedef enum {
    CUE_LEAVE_DONE,    /* it drained, or its driver has finished */
    CUE_LEAVE_CUT_OFF, /* one end gave the other up; it may register anew */
    CUE_LEAVE_STUCK    /* a task will not stop, so its process must end */
} cue_leaving_t;

/* What the task scheduler tells a test that drives it by hand. */
typedef enum {
    CUE_MARKED,
    CUE_DISCARDED,
    CUE_KILLED_AS_LOSER,
    CUE_KILLED_WITH_STAGE,
    CUE_KILLED_ON_REQUEST,
    CUE_EXECUTOR_EXCLUDED_FOR_SET,
    CUE_HOST_EXCLUDED_FOR_SET,
    CUE_FOUND_UNSCHEDULABLE,
    CUE_ABORTED_FOR_FAILURES,
    CUE_ABORTED_AS_UNRETRYABLE,
    CUE_ABORTED_AS_UNSCHEDULABLE,
    CUE_ABORTED_FOR_NEEDS
} cue_decision_t;
