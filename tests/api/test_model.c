/* Seeded random graphs of every operator, each beside a model on plain arrays. */
#include "fixture.h"

#include <stdlib.h>

SUITE(model);

enum { MOST_ROWS = 4000, NODES = 12, KEYS = 23 };

typedef struct {
    int64_t key, value;
    int partition;
} row_t;

/* Its rows are in the dataset's order, and know their partition, only while it `is_exact`. */
typedef struct {
    cue_dataset_t *dataset;
    int partitions, count;
    bool is_exact;
    row_t rows[MOST_ROWS];
} node_t;

static unsigned seed;
static int below(int bound) { return rand_r(&seed) % bound; }

static void add(node_t *node, int64_t key, int64_t value, int partition) {
    node->rows[node->count++] = (row_t){key, value, partition};
}

static int emit(cue_task_t *task, int64_t key, int64_t value) {
    return cue_emit(task, NUMBER(key), NUMBER(value));
}

/* ---- The functions ---- */

static int copies_of(int64_t key, int64_t value) { return (int)((key + value) % 3); }

static int spread(cue_task_t *task, cue_record_t record) {
    const int64_t key = cue_to_int(record.key), value = cue_to_int(record.value);
    int code = 0;
    for (int i = 0; code == 0 && i < copies_of(key, value); i++)
        code = emit(task, (key * 7 + i) % KEYS, value + i);
    return code;
}

/* Gives each of its inputs in turn, with the input's number added to the values. */
static int chain(cue_task_t *task) {
    int code = 0;
    cue_record_t record;
    for (int input = 0; code == 0 && input < cue_to_int(cue_task_argument(task)); input++)
        while (code == 0 && (code = cue_next(task, input, &record)) == 1)
            code = emit(task, cue_to_int(record.key), cue_to_int(record.value) + input);
    return code;
}

static int count_up(cue_task_t *task) {
    int code = 0;
    for (int i = 0; code == 0 && i < cue_task_partition(task); i++) code = emit(task, i, i * i);
    return code;
}

static int weigh(cue_task_t *task, cue_bytes_t key, const cue_values_t *inputs) {
    int64_t total = 0;
    for (int input = 0; input < 2; input++)
        for (size_t i = 0; i < inputs[input].count; i++)
            total += (input + 1) * (cue_to_int(inputs[input].items[i]) + 1);
    return cue_emit(task, key, NUMBER(total));
}

static int largest(cue_task_t *task, cue_total_t *total, cue_bytes_t value) {
    (void)task;
    if (cue_to_int(value) > cue_to_int(cue_bytes(total->data, total->size)))
        memcpy(total->data, value.data, value.size);
    return 0;
}

static int by_remainder(cue_task_t *task, cue_bytes_t key, int partitions) {
    (void)task;
    return (int)(cue_to_int(key) % partitions);
}

static int descending(cue_bytes_t a, cue_bytes_t b) { return memcmp(b.data, a.data, a.size); }

/* ---- Each operator, and its model ---- */

typedef void builder_fn(node_t *node, const node_t *a, const node_t *b);

/* Even slices, as Spark cuts them. */
static int slice_of(int index, int count, int slices) {
    int slice = 0;
    while ((slice + 1) * count / slices <= index) slice++;
    return slice;
}

static void from_range(node_t *node) {
    const int count = below(KEYS);
    node->dataset = cue_range(engine, 0, count, node->partitions);
    node->dataset = cue_map(node->dataset, "modulo", NUMBER(KEYS));
    for (int i = 0; i < count; i++) add(node, i, i, slice_of(i, count, node->partitions));
}

static void from_records(node_t *node) {
    enum { MOST = 300 };
    cue_number_t rooms[MOST][2];
    cue_record_t records[MOST];
    const int count = below(MOST);
    for (int i = 0; i < count; i++) {
        add(node, below(KEYS), below(1000), slice_of(i, count, node->partitions));
        records[i] = (cue_record_t){cue_int(&rooms[i][0], node->rows[i].key),
                                    cue_int(&rooms[i][1], node->rows[i].value)};
    }
    node->dataset = cue_parallelize(engine, records, (size_t)count, node->partitions);
}

static void from_generator(node_t *node) {
    node->dataset = cue_generate(engine, "count_up", CUE_EMPTY, node->partitions);
    for (int partition = 0; partition < node->partitions; partition++)
        for (int i = 0; i < partition; i++) add(node, i, i * i, partition);
}

#define EACH_ROW(row, node)                                                                        \
    for (const row_t *row = (node)->rows; row < (node)->rows + (node)->count; row++)

static void follow(node_t *node, cue_dataset_t *dataset, const node_t *parent) {
    node->dataset = dataset;
    node->partitions = parent->partitions;
    node->is_exact = parent->is_exact;
}

static void mapped(node_t *node, const node_t *a, const node_t *b) {
    (void)b;
    follow(node, cue_map(a->dataset, "spread", CUE_EMPTY), a);
    EACH_ROW(row, a)
    for (int i = 0; i < copies_of(row->key, row->value); i++)
        add(node, (row->key * 7 + i) % KEYS, row->value + i, row->partition);
}

static void passed(node_t *node, const node_t *a, const node_t *b) {
    (void)b;
    follow(node, cue_dataset_keeps_keys(cue_map_partitions(a->dataset, "chain", NUMBER(1))), a);
    EACH_ROW(row, a) add(node, row->key, row->value, row->partition);
}

static void zipped(node_t *node, const node_t *a, const node_t *b) {
    if (a->partitions != b->partitions) b = a;
    cue_dataset_t *parents[] = {a->dataset, b->dataset};
    follow(node, cue_zip_partitions(parents, 2, "chain", NUMBER(2)), a);
    node->is_exact = a->is_exact && b->is_exact;
    for (int partition = 0; partition < node->partitions; partition++)
        for (int input = 0; input < 2; input++) EACH_ROW(row, input == 0 ? a : b)
    if (row->partition == partition) add(node, row->key, row->value + input, partition);
}

static void united(node_t *node, const node_t *a, const node_t *b) {
    node->dataset = cue_union((cue_dataset_t *[]){a->dataset, b->dataset}, 2);
    node->partitions = a->partitions + b->partitions;
    node->is_exact = a->is_exact && b->is_exact;
    EACH_ROW(row, a) add(node, row->key, row->value, row->partition);
    EACH_ROW(row, b) add(node, row->key, row->value, a->partitions + row->partition);
}

static void coalesced(node_t *node, const node_t *a, const node_t *b) {
    (void)b;
    node->dataset = cue_coalesce(a->dataset, node->partitions);
    if (node->partitions > a->partitions) node->partitions = a->partitions;
    node->is_exact = a->is_exact;
    EACH_ROW(row, a)
    add(node, row->key, row->value, slice_of(row->partition, a->partitions, node->partitions));
}

static void moved(node_t *node, const node_t *a, const node_t *b) {
    (void)b;
    const int way = below(4);
    node->dataset = way == 0   ? cue_repartition(a->dataset, node->partitions)
                    : way == 1 ? cue_sort_by_key(a->dataset, CUE_BYTEWISE, node->partitions)
                               : cue_shuffle(a->dataset, node->partitions);
    if (way == 2) MADE(cue_shuffle_order(node->dataset, below(2) ? CUE_BYTEWISE : "descending"));
    EACH_ROW(row, a) add(node, row->key, row->value, 0);
}

static void add_by_key(node_t *node, const int64_t *totals, const bool *is_there) {
    for (int key = 0; key < KEYS; key++)
        if (is_there[key]) add(node, key, totals[key], 0);
}

static void reduced(node_t *node, const node_t *a, const node_t *b) {
    (void)b;
    int64_t totals[KEYS] = {0};
    bool is_there[KEYS] = {0};
    node->dataset = cue_reduce_by_key(a->dataset, CUE_SUM_INT, node->partitions);
    EACH_ROW(row, a) totals[row->key] += row->value, is_there[row->key] = true;
    add_by_key(node, totals, is_there);
}

/* A combiner, a partitioner and an order together fix every row's place. */
static void placed(node_t *node, const node_t *a, const node_t *b) {
    (void)b;
    node->dataset =
        cue_shuffle_combine(cue_shuffle(a->dataset, node->partitions), "largest", CUE_EMPTY);
    node->dataset = cue_shuffle_partitioner(node->dataset, "by_remainder", CUE_EMPTY);
    node->dataset = cue_shuffle_order(node->dataset, "descending");
    node->is_exact = true;
    for (int partition = 0; partition < node->partitions; partition++)
        for (int key = KEYS - 1; key >= 0; key--) {
            int64_t most = -1;
            EACH_ROW(row, a)
            if (row->key == key && row->value > most) most = row->value;
            if (most >= 0 && key % node->partitions == partition) add(node, key, most, partition);
        }
}

static void cogrouped(node_t *node, const node_t *a, const node_t *b) {
    int64_t totals[KEYS] = {0};
    bool is_there[KEYS] = {0};
    if (below(2)) node->partitions = a->partitions;
    node->dataset = cue_dataset_keeps_keys(cue_cogroup((cue_dataset_t *[]){a->dataset, b->dataset},
                                                       2, "weigh", CUE_EMPTY, node->partitions));
    EACH_ROW(row, a) totals[row->key] += row->value + 1, is_there[row->key] = true;
    EACH_ROW(row, b) totals[row->key] += 2 * (row->value + 1), is_there[row->key] = true;
    add_by_key(node, totals, is_there);
}

static void build(node_t *nodes, int index) {
    static void (*const SOURCES[])(node_t *) = {from_range, from_records, from_generator};
    static builder_fn *const OPERATORS[] = {mapped, passed,  zipped, united,   coalesced,
                                            moved,  reduced, placed, cogrouped};
    node_t *node = &nodes[index];
    const node_t *a = &nodes[below(index + !index)], *b = &nodes[below(index + !index)];
    node->partitions = 1 + below(5);
    node->count = 0;
    node->is_exact = index < 2 || a->count > MOST_ROWS / 2 || b->count > MOST_ROWS / 2;
    if (node->is_exact)
        SOURCES[below(LENGTH(SOURCES))](node);
    else
        OPERATORS[below(LENGTH(OPERATORS))](node, a, b);
    if (below(4) == 0) node->dataset = cue_dataset_cache(node->dataset, 1 + below(3));
    MADE(node->dataset);
}

/* ---- Comparing ---- */

static int compare_rows(const void *left, const void *right) {
    const row_t *a = left, *b = right;
    if (a->key != b->key) return a->key < b->key ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

static void check(const node_t *node, unsigned run, int index) {
    static node_t got, wanted;
    wanted = *node;
    got.count = 0;
    cue_job_t *job = below(2) ? cue_collect(node->dataset) : cue_stream(node->dataset);
    cue_record_t record;
    int code;
    while ((code = cue_job_next(job, &record)) == 1 && got.count < MOST_ROWS)
        add(&got, cue_to_int(record.key), cue_to_int(record.value), cue_job_partition(job));
    cue_job_destroy(&job);
    cr_assert_eq(code, 0, "seed %u, node %d: %s", run, index, cue_error());
    if (!node->is_exact) {
        qsort(got.rows, (size_t)got.count, sizeof(row_t), compare_rows);
        qsort(wanted.rows, (size_t)wanted.count, sizeof(row_t), compare_rows);
    }
    bool agrees =
        got.count == wanted.count && cue_dataset_partitions(node->dataset) == node->partitions;
    for (int i = 0; agrees && i < got.count; i++)
        agrees = compare_rows(&got.rows[i], &wanted.rows[i]) == 0 &&
                 (!node->is_exact || got.rows[i].partition == wanted.rows[i].partition);
    cr_assert(agrees, "seed %u, node %d differs from its model", run, index);
}

static void run_seeds(const char *master, unsigned first, unsigned count) {
    static node_t nodes[NODES];
    OK(cue_register_map(conf, "spread", spread));
    OK(cue_register_partition(conf, "chain", chain));
    OK(cue_register_partition(conf, "count_up", count_up));
    OK(cue_register_group(conf, "weigh", weigh));
    OK(cue_register_combine(conf, "largest", largest));
    OK(cue_register_partitioner(conf, "by_remainder", by_remainder));
    OK(cue_register_compare(conf, "descending", descending));
    start(master);
    for (unsigned run = first; run < first + count; run++) {
        seed = run;
        for (int i = 0; i < NODES; i++) build(nodes, i);
        /* Later nodes first, so that stages are as often run as found done. */
        for (int i = NODES - 1; i >= 0; i--) check(&nodes[i], run, i);
        for (int i = 0; i < NODES; i++) cue_dataset_release(&nodes[i].dataset);
    }
}

Test(model, random_graphs_agree_with_plain_arrays) { run_seeds("local[3]", 0, 80); }

Test(model, they_agree_when_everything_spills_and_every_result_is_a_block) {
    set("stagecue.shuffle.memory", "1k");
    set("stagecue.storage.memory", "2k");
    set("spark.task.maxDirectResultSize", "16");
    run_seeds("local[2]", 100, 30);
}

Test(model, they_agree_on_simulated_hosts) {
    set("spark.task.maxDirectResultSize", "200");
    run_seeds("sim[3,2]", 300, 30);
}

Test(model, they_agree_without_lookahead) {
    set("stagecue.lookahead", "0");
    run_seeds("local", 200, 20);
}
