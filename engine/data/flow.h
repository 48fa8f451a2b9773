/* How one task computes its partition.
 *
 * A node is one partition of one dataset. A pipe is a head, which makes records, and the maps and
 * cache taps that they then pass through by plain calls. A pipe is either pushed, from head to
 * outlet in one go, or pulled, a record of its head at a time, by a function that reads it.
 *
 * Invariants:
 * 1. No node is computed twice: one with several readers goes into a spool first.
 * 2. Calls nest to a bounded depth: a longer chain is cut by a spool.
 * 3. The head of a pulled pipe is a source. Any other head can only push, and so is spooled. */
#pragma once

#include "data/cache.h"
#include "data/sorter.h"
#include "data/spool.h"

typedef struct cue_node cue_node_t;
struct cue_node {
    cue_outlet_t inlet; /* calls its map function */
    cue_task_t task;
    const cue_step_t *step;
    cue_node_t *below;  /* the next in its pipe */
    cue_tap_t *tap;     /* or NULL */
    cue_spool_t *spool; /* once it is, or is being, computed into one */
    size_t readers;     /* that have not finished with it */
};

typedef struct {
    cue_body_t *body;
    const cue_program_t *program;
    cue_map_t nodes; /* all that the task may need, if the program forks */
} cue_flow_t;

/* Pushes the partition of the program's last dataset into the outlet. */
int cue_flow_run(cue_body_t *body, const cue_program_t *program, cue_outlet_t *out);

/* ---- Nodes ---- */

/* A walk over the partitions that a node reads. It starts as zeros. */
typedef struct {
    size_t dependency;
    uint32_t taken; /* of that dependency's partitions */
} cue_parents_t;

/* Each gives NULL when it fails the body; the last also when no parent is left. */
cue_node_t *cue_last_node(cue_flow_t *flow);
cue_node_t *cue_next_parent(cue_flow_t *flow, const cue_node_t *node, cue_parents_t *walk);
size_t cue_count_parents(const cue_node_t *node);

/* ---- Pipes ---- */

typedef enum {
    CUE_HEAD_CACHED,  /* its source is open already */
    CUE_HEAD_SPOOLED, /* its node is computed by another pipe */
    CUE_HEAD_SOURCE,
    CUE_HEAD_SORT,
    CUE_HEAD_CONCAT,
    CUE_HEAD_FUNCTION
} cue_head_t;

/* A node to be pushed into an outlet, through which `depth` calls nest. */
typedef struct {
    cue_node_t *node;
    cue_outlet_t *out;
    unsigned depth;
} cue_demand_t;

typedef struct {
    cue_head_t head;
    cue_demand_t at_head;
    cue_node_t *first; /* of the nodes that it computes, or NULL */
    bool has_taps;
    cue_sorter_t *sorter;
    cue_source_t *source;
} cue_pipe_t;

/* Lays a pipe, from its end up to its head. If something must be pushed before its source can be
 * opened, *first gets a node. */
int cue_pipe_lay(cue_pipe_t *pipe, cue_flow_t *flow, cue_demand_t end, bool pulled,
                 cue_demand_t *first);
int cue_pipe_open(cue_pipe_t *pipe, cue_flow_t *flow);
/* Opens the source, pushes all that is left of it, and ends the pipe. */
int cue_pipe_drain(cue_pipe_t *pipe, cue_flow_t *flow);
/* The head has ended with 0 or CUE_ENOUGH, or failed. Returns the same of the pipe's outlet. */
int cue_pipe_end(cue_pipe_t *pipe, int code);

/* ---- Inputs: the pulled pipes of a partition or group function ---- */

struct cue_input {
    cue_spool_t queue; /* what the maps made of the head's last record */
    cue_spool_reader_t queued;
    cue_flow_t *flow;
    cue_pipe_t pipe;
    bool has_ended;
};

/* As cue_next. */
int cue_input_next(cue_input_t *input, cue_record_t *record);
/* Runs a node's function over its inputs, whose pipes have been laid. */
int cue_run_function(cue_node_t *node);
int cue_run_groups(cue_task_t *task);
