#include "graph.h"

typedef struct {
    int64_t salt, extra;
    char counter[16];
} argument_t;

/* Not in the argument, where its address would change the digest. */
static cue_world_t *world;

void cue_graph_run_in(cue_world_t *directed) { world = directed; }

static const argument_t *argument_of(const cue_task_t *task) {
    return cue_task_argument(task).data;
}

static cue_row_t row_of(cue_record_t record) {
    return (cue_row_t){cue_to_int(record.key), cue_to_int(record.value)};
}

static int emit(cue_task_t *task, cue_row_t row) {
    if (cue_sim_task_errs(world))
        return row.value % 16 == 0 ? cue_fail_for_good(task, "a simulated error, for good")
                                   : cue_fail(task, "a simulated error");
    cue_number_t key, value;
    return cue_emit(task, cue_int(&key, row.key), cue_int(&value, row.value));
}

/* ---- Functions ---- */

static int idle(cue_task_t *task) {
    (void)task;
    return 0;
}

static int generate(cue_task_t *task) {
    const argument_t *argument = argument_of(task);
    int partition = cue_task_partition(task), code = 0;
    int count = cue_rows_in_partition(argument->salt, (int)argument->extra, partition);
    for (int i = 0; i < count && code == 0; i++)
        code = emit(task, cue_row_made(argument->salt, partition * argument->extra + i));
    return code;
}

static int fill(cue_task_t *task, cue_record_t record) {
    return emit(task, cue_row_made(argument_of(task)->salt, cue_to_int(record.key)));
}

static int map(cue_task_t *task, cue_record_t record) {
    cue_row_t rows[2];
    int count = cue_row_mapped(argument_of(task)->salt, row_of(record), rows);
    int code = cue_counter_add(task, argument_of(task)->counter, 1);
    for (int i = 0; i < count && code == 0; i++) code = emit(task, rows[i]);
    return code;
}

static int map_values(cue_task_t *task, cue_record_t record) {
    cue_bytes_t salt;
    int code = cue_task_broadcast(task, argument_of(task)->extra, &salt);
    if (code != 0) return code;
    cue_row_t row = row_of(record);
    return emit(task, (cue_row_t){row.key, cue_value_salted(cue_to_int(salt), row.value)});
}

static int scatter(cue_task_t *task, cue_record_t record) {
    cue_row_t row = row_of(record);
    return emit(task, (cue_row_t){row.key + CUE_GRAPH_KEYS * cue_task_id(task), row.value});
}

static int gather(cue_task_t *task, cue_record_t record) {
    cue_row_t row = row_of(record);
    return emit(task, (cue_row_t){row.key % CUE_GRAPH_KEYS, row.value});
}

/* Reads its inputs by turns. */
static int zip(cue_task_t *task) {
    bool open[2] = {true, true};
    for (int input = 0; open[0] || open[1]; input = !input) {
        cue_record_t record;
        int code = open[input] ? cue_next(task, input, &record) : 0;
        open[input] = code == 1;
        if (code == 1) {
            cue_row_t row = row_of(record);
            if (input == 1) row.value = cue_value_salted(argument_of(task)->salt, row.value);
            code = emit(task, row);
        }
        if (code != 0) return code;
    }
    return 0;
}

static int cogroup(cue_task_t *task, cue_bytes_t key, const cue_values_t *inputs) {
    cue_row_t row = {cue_to_int(key)};
    for (int input = 0; input < 2; input++)
        CUE_EACH(value, &inputs[input]) row.value += cue_to_int(*value) * (1 + 2 * input);
    return emit(task, row);
}

static int place(cue_task_t *task, cue_bytes_t key, int partitions) {
    (void)task;
    return (int)(cue_to_int(key) % partitions);
}

void cue_graph_register(cue_conf_t *conf) {
    cue_register_partition(conf, "idle", idle);
    cue_register_partition(conf, "generate", generate);
    cue_register_partition(conf, "zip", zip);
    cue_register_map(conf, "fill", fill);
    cue_register_map(conf, "map", map);
    cue_register_map(conf, "map_values", map_values);
    cue_register_map(conf, "scatter", scatter);
    cue_register_map(conf, "gather", gather);
    cue_register_group(conf, "cogroup", cogroup);
    cue_register_partitioner(conf, "place", place);
}

/* ---- Datasets ---- */

cue_dataset_t *cue_graph_idle(cue_engine_t *engine, int partitions) {
    return cue_generate(engine, "idle", CUE_EMPTY, partitions);
}

/* Leaves the child as the only holder of its parent. */
static cue_dataset_t *only(cue_dataset_t *child, cue_dataset_t *parent) {
    cue_dataset_release(&parent);
    return child;
}

static cue_dataset_t *parallelize(const cue_node_t *node, cue_engine_t *engine, cue_heap_t *heap) {
    size_t count = node->rows.count;
    cue_record_t *records = CUE_NEW_ARRAY(heap, cue_record_t, count);
    cue_number_t *room = CUE_NEW_ARRAY(heap, cue_number_t, 2 * count);
    for (size_t i = 0; i < count; i++)
        records[i] = (cue_record_t){cue_int(&room[2 * i], node->rows.items[i].key),
                                    cue_int(&room[2 * i + 1], node->rows.items[i].value)};
    return cue_parallelize(engine, records, count, node->partitions);
}

static cue_dataset_t *scatter_and_gather(cue_dataset_t *parent, int partitions) {
    cue_dataset_t *scattered =
        cue_dataset_determinism(cue_map(parent, "scatter", CUE_EMPTY), CUE_INDETERMINATE);
    cue_dataset_t *shuffled = only(cue_shuffle(scattered, partitions), scattered);
    return only(cue_map(shuffled, "gather", CUE_EMPTY), shuffled);
}

static cue_dataset_t *build(cue_node_t *node, cue_engine_t *engine, cue_heap_t *heap) {
    argument_t argument = {node->salt, node->rows_per_partition};
    memcpy(argument.counter, node->counter, sizeof argument.counter);
    cue_bytes_t bytes = cue_bytes(&argument, sizeof argument);
    cue_dataset_t *parents[2] = {0};
    for (int i = 0; i < 2 && node->parents[i] != NULL; i++) parents[i] = node->parents[i]->dataset;
    cue_dataset_t *parent = parents[0];
    int partitions = node->partitions;
    cue_number_t room;
    switch (node->kind) {
    case CUE_NODE_GENERATE: return cue_generate(engine, "generate", bytes, partitions);
    case CUE_NODE_RANGE:
        parent = cue_range(engine, 0, (int64_t)node->rows.count, partitions);
        return only(cue_map(parent, "fill", bytes), parent);
    case CUE_NODE_PARALLELIZE: return parallelize(node, engine, heap);
    case CUE_NODE_MAP: return cue_map(parent, "map", bytes);
    case CUE_NODE_MAP_VALUES:
        argument.extra = node->broadcast = cue_broadcast(engine, cue_int(&room, node->salt));
        return cue_dataset_keeps_keys(cue_map(parent, "map_values", bytes));
    case CUE_NODE_COALESCE: return cue_coalesce(parent, partitions);
    case CUE_NODE_SHUFFLE: return cue_shuffle(parent, partitions);
    case CUE_NODE_PLACE:
        return cue_shuffle_partitioner(cue_shuffle(parent, partitions), "place", CUE_EMPTY);
    case CUE_NODE_REDUCE:
        parent = cue_reduce_by_key(parent, CUE_SUM_INT, partitions);
        return node->salt % 2 == 0 ? parent : cue_shuffle_order(parent, CUE_BYTEWISE);
    case CUE_NODE_SORT: return cue_sort_by_key(parent, CUE_BYTEWISE, partitions);
    case CUE_NODE_REPARTITION: return cue_repartition(parent, partitions);
    case CUE_NODE_SCATTER: return scatter_and_gather(parent, partitions);
    case CUE_NODE_UNION: return cue_union(parents, 2);
    case CUE_NODE_ZIP: return cue_zip_partitions(parents, 2, "zip", bytes);
    case CUE_NODE_COGROUP: return cue_cogroup(parents, 2, "cogroup", bytes, partitions);
    case CUE_NODE_KINDS: break;
    }
    return NULL;
}

void cue_graph_build(cue_node_t *node, cue_engine_t *engine, cue_heap_t *heap) {
    node->dataset = build(node, engine, heap);
}
