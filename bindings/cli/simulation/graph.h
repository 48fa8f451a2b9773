/* A random graph of datasets, with the rows that each must come to hold. */
#pragma once

#include "base/random.h"
#include "base/vector.h"
#include "sim/sim.h"

enum { CUE_GRAPH_MOST_NODES = 14, CUE_GRAPH_KEYS = 23 };

typedef struct {
    int64_t key, value;
    int partition; /* 0 if the node's layout is not known */
} cue_row_t;
typedef CUE_VECTOR(cue_row_t) cue_rows_t;

typedef enum {
    CUE_NODE_GENERATE,
    CUE_NODE_RANGE,
    CUE_NODE_PARALLELIZE,
    CUE_NODE_MAP, /* the first that has a parent */
    CUE_NODE_MAP_VALUES,
    CUE_NODE_COALESCE,
    CUE_NODE_SHUFFLE,
    CUE_NODE_PLACE, /* a shuffle by a function */
    CUE_NODE_REDUCE,
    CUE_NODE_SORT,
    CUE_NODE_REPARTITION,
    CUE_NODE_SCATTER, /* a shuffle that sends a row elsewhere at each attempt */
    CUE_NODE_UNION,   /* the first that has two */
    CUE_NODE_ZIP,
    CUE_NODE_COGROUP,
    CUE_NODE_KINDS
} cue_node_kind_t;

typedef struct cue_node cue_node_t;
struct cue_node {
    cue_node_kind_t kind;
    cue_node_t *parents[2];
    int partitions;
    int64_t salt;
    int rows_per_partition; /* of a source */

    cue_rows_t rows;
    bool has_layout;   /* each row's partition is known */
    bool is_unsettled; /* which rows a partition holds may differ from run to run */

    cue_dataset_t *dataset;
    int64_t broadcast; /* holds the salt of a CUE_NODE_MAP_VALUES */
    char counter[16];  /* of the rows that a CUE_NODE_MAP reads */
    bool is_computed;  /* wholly, by a job that succeeded */
};

typedef struct {
    cue_node_t nodes[CUE_GRAPH_MOST_NODES]; /* parents first */
    size_t count;
} cue_graph_t;

static inline int cue_draw(cue_random_t *random, int least, int most) {
    return least + (int)cue_random_below(random, (uint64_t)(most - least) + 1);
}

static inline bool cue_one_in(cue_random_t *random, int odds) {
    return cue_draw(random, 1, odds) == 1;
}

#define CUE_PICK(random, ...)                                                                      \
    ((__typeof__(CUE_FIRST_OF(__VA_ARGS__, 0) + 0)[]){__VA_ARGS__}[cue_random_below(               \
        random, CUE_LENGTH(((__typeof__(CUE_FIRST_OF(__VA_ARGS__, 0) + 0)[]){__VA_ARGS__})))])
#define CUE_FIRST_OF(first, ...) first

/* ---- graph.c: plain loops, with nothing of the engine ---- */

void cue_graph_draw(cue_graph_t *graph, cue_random_t *random, cue_heap_t *heap);
void cue_rows_sort(cue_rows_t *rows);
int cue_rows_compare(const void *a, const void *b);

/* What the functions do to one row. */
int cue_rows_in_partition(int64_t salt, int most, int partition);
cue_row_t cue_row_made(int64_t salt, int64_t index);
/* Returns how many rows it gave, up to 2. */
int cue_row_mapped(int64_t salt, cue_row_t row, cue_row_t *out);
static inline int64_t cue_value_salted(int64_t salt, int64_t value) { return (value ^ salt) + 1; }

/* ---- datasets.c: the same graph through the public header ---- */

/* Tasks ask that world whether they are to fail. */
void cue_graph_run_in(cue_world_t *world);
void cue_graph_register(cue_conf_t *conf);
/* Sets the node's dataset, or leaves it NULL. Its parents have theirs. */
void cue_graph_build(cue_node_t *node, cue_engine_t *engine, cue_heap_t *heap);
/* A dataset whose tasks do nothing but take their time. */
cue_dataset_t *cue_graph_idle(cue_engine_t *engine, int partitions);
