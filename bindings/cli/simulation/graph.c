#include "graph.h"

#include <stdlib.h>

enum { MOST_PARTITIONS = 64, MOST_ROWS = 1500 };

static int64_t mix(int64_t a, int64_t b) {
    cue_random_t random = {(uint64_t)a * 1000003 + (uint64_t)b};
    return (int64_t)(cue_random(&random) >> 40);
}

int cue_rows_in_partition(int64_t salt, int most, int partition) {
    return (int)(mix(salt, partition) % (most + 1));
}

cue_row_t cue_row_made(int64_t salt, int64_t index) {
    return (cue_row_t){mix(salt + 1, index) % CUE_GRAPH_KEYS, mix(salt + 2, index)};
}

int cue_row_mapped(int64_t salt, cue_row_t row, cue_row_t *out) {
    int64_t bits = mix(salt + row.key, row.value);
    out[0] = (cue_row_t){bits % CUE_GRAPH_KEYS, bits, row.partition};
    out[1] = (cue_row_t){row.key, bits + 1, row.partition};
    return (int)(bits % 4 + 1) / 2;
}

int cue_rows_compare(const void *a, const void *b) {
    const cue_row_t *first = a, *second = b;
    if (first->partition != second->partition) return first->partition - second->partition;
    if (first->key != second->key) return first->key < second->key ? -1 : 1;
    return CUE_ORDER(first->value, second->value);
}

void cue_rows_sort(cue_rows_t *rows) {
    if (rows->count > 1) qsort(rows->items, rows->count, sizeof *rows->items, cue_rows_compare);
}

/* ---- Sequential evaluation ---- */

static void make_rows(cue_node_t *node, cue_heap_t *heap) {
    int most = node->rows_per_partition;
    for (int partition = 0; partition < node->partitions; partition++) {
        int count = node->kind == CUE_NODE_GENERATE
                        ? cue_rows_in_partition(node->salt, most, partition)
                        : most;
        for (int i = 0; i < count; i++) {
            cue_row_t row = cue_row_made(node->salt, partition * most + i);
            row.partition = partition;
            CUE_PUSH(heap, &node->rows, row);
        }
    }
}

/* One row for each key. The second input counts three times, so that the two cannot be swapped. */
static void sum_by_key(cue_node_t *node, cue_heap_t *heap) {
    int64_t sums[CUE_GRAPH_KEYS] = {0};
    bool present[CUE_GRAPH_KEYS] = {0};
    for (int input = 0; input < 2 && node->parents[input] != NULL; input++) {
        CUE_EACH(row, &node->parents[input]->rows) {
            sums[row->key] += row->value * (1 + 2 * input);
            present[row->key] = true;
        }
    }
    for (int key = 0; key < CUE_GRAPH_KEYS; key++)
        if (present[key]) CUE_PUSH(heap, &node->rows, (cue_row_t){key, sums[key]});
}

static void pass_row(cue_node_t *node, int input, cue_row_t row, cue_heap_t *heap) {
    cue_row_t out[2] = {row};
    int count = node->kind == CUE_NODE_MAP ? cue_row_mapped(node->salt, row, out) : 1;
    if (node->kind == CUE_NODE_MAP_VALUES || (node->kind == CUE_NODE_ZIP && input == 1))
        out[0].value = cue_value_salted(node->salt, row.value);
    if (node->kind == CUE_NODE_UNION && input == 1)
        out[0].partition += node->parents[0]->partitions;
    if (node->kind == CUE_NODE_PLACE) out[0].partition = (int)(row.key % node->partitions);
    for (int i = 0; i < count; i++) CUE_PUSH(heap, &node->rows, out[i]);
}

static bool is_narrow(cue_node_kind_t kind) {
    return kind == CUE_NODE_MAP || kind == CUE_NODE_MAP_VALUES || kind == CUE_NODE_UNION ||
           kind == CUE_NODE_ZIP;
}

static void evaluate(cue_node_t *node, cue_heap_t *heap) {
    cue_node_kind_t kind = node->kind;
    bool by_key = kind == CUE_NODE_REDUCE || kind == CUE_NODE_COGROUP;
    node->has_layout = kind == CUE_NODE_GENERATE || kind == CUE_NODE_PLACE || is_narrow(kind);
    node->is_unsettled = kind == CUE_NODE_REPARTITION || kind == CUE_NODE_SCATTER;
    if (kind < CUE_NODE_MAP) make_rows(node, heap);
    if (by_key) sum_by_key(node, heap);
    for (int input = 0; input < 2 && node->parents[input] != NULL; input++) {
        const cue_node_t *parent = node->parents[input];
        if (is_narrow(kind) && !parent->has_layout) node->has_layout = false;
        if (parent->is_unsettled) node->is_unsettled = true;
        for (size_t i = 0; i < parent->rows.count && !by_key; i++)
            pass_row(node, input, parent->rows.items[i], heap);
    }
    CUE_EACH(row, &node->rows) row->partition *= node->has_layout;
}

/* ---- Drawing ---- */

/* The newer of two, so that graphs grow deep as well as wide. */
static cue_node_t *draw_parent(cue_graph_t *graph, cue_random_t *random) {
    int first = cue_draw(random, 0, (int)graph->count - 1);
    int second = cue_draw(random, 0, (int)graph->count - 1);
    return &graph->nodes[CUE_MAX(first, second)];
}

/* False if its parents do not suit it. */
static bool draw_node(cue_graph_t *graph, cue_random_t *random, int width, cue_node_t *node) {
    int last_kind = graph->count == 0 ? CUE_NODE_MAP - 1 : CUE_NODE_KINDS - 1;
    *node = (cue_node_t){.kind = (cue_node_kind_t)cue_draw(random, 0, last_kind)};
    node->partitions = cue_draw(random, 1, width);
    node->salt = cue_draw(random, 0, 1 << 20);
    node->rows_per_partition = cue_draw(random, 1, cue_one_in(random, 8) ? 400 / width : 4);
    if (node->kind < CUE_NODE_MAP) return true;
    const cue_node_t *first = node->parents[0] = draw_parent(graph, random);
    if (is_narrow(node->kind)) node->partitions = first->partitions;
    if (node->kind == CUE_NODE_COALESCE) node->partitions = cue_draw(random, 1, first->partitions);
    if (node->kind < CUE_NODE_UNION) return true;

    const cue_node_t *second = node->parents[1] = draw_parent(graph, random);
    if (node->kind == CUE_NODE_UNION) node->partitions += second->partitions;
    if (node->kind == CUE_NODE_COGROUP && cue_one_in(random, 2))
        node->partitions = first->partitions; /* which may spare it a shuffle */
    return (node->kind != CUE_NODE_ZIP || first->partitions == second->partitions) &&
           node->partitions <= MOST_PARTITIONS &&
           first->rows.count + second->rows.count <= MOST_ROWS;
}

void cue_graph_draw(cue_graph_t *graph, cue_random_t *random, cue_heap_t *heap) {
    size_t count = (size_t)cue_draw(random, 3, CUE_GRAPH_MOST_NODES);
    int width = CUE_PICK(random, 3, 6, 12, 12, 32);
    for (graph->count = 0; graph->count < count;) {
        cue_node_t *node = &graph->nodes[graph->count];
        if (!draw_node(graph, random, width, node)) continue;
        snprintf(node->counter, sizeof node->counter, "node %d", (int)graph->count++);
        evaluate(node, heap);
    }
}
