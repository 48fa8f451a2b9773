#include "rig.h"

#include "base/frame.h"
#include "live/files.h"
#include "live/store.h"
#include <inttypes.h>
#include <stdlib.h>

rig_t rig;

void register_function(cue_function_t function) {
    cr_assert_eq(cue_functions_add(&rig.functions, &rig.heap, &function, &rig.error), 0);
}

void rig_start(void) {
    rig = (rig_t){.folder = "/tmp/stagecue-test-XXXXXX",
                  .settings.max_direct_result_bytes = 1 << 20,
                  .order = {.executor = 1, .sort_bytes = 64 << 20, .keep_bytes = 64 << 20}};
    cr_assert_not_null(mkdtemp(rig.folder));
    rig.store = cue_store_new(&(cue_store_options_t){rig.folder, .host = "alpha"}, &rig.error);
    cr_assert_not_null(rig.store);
    rig.store->self.executor = 1;
    CUE_PUSH(&rig.heap, &rig.peers, rig.store->self);
    rig.io = rig.store;
    REGISTER(MAP, map, same);
    REGISTER(MAP, map, increment);
    REGISTER(MAP, map, split_words);
    REGISTER(PARTITION, partition, copy_all);
    REGISTER(PARTITION, partition, add_inputs);
    REGISTER(PARTITION, partition, count_forever);
    REGISTER(GROUP, group, count_values);
    REGISTER(COMPARE, compare, backwards);
}

void rig_stop(void) {
    cue_runner_destroy(&rig.runner);
    cue_store_destroy(&rig.store);
    cue_files_remove_tree(NULL, rig.folder);
    cue_heap_clear(&rig.heap);
}

/* ---- Files ---- */

cue_bytes_t text(const char *string) { return cue_bytes(string, strlen(string)); }

char *path_to(const char *name) { return cue_format(&rig.heap, "%s/%s", rig.folder, name); }

char *write_file(const char *name, cue_bytes_t contents) {
    FILE *file = fopen(path_to(name), "wb");
    cr_assert_not_null(file);
    cr_assert_eq(fwrite(contents.data, 1, contents.size, file), contents.size);
    cr_assert_eq(fclose(file), 0);
    return path_to(name);
}

char *read_file(const char *path) {
    cue_file_t *file;
    cr_assert_eq(cue_files_open(NULL, path, &file, &rig.error), 0, "%s", rig.error.message);
    char *contents = cue_alloc(&rig.heap, file->size + 1);
    cr_assert_eq(file->ops->read(file, 0, contents, file->size, &rig.error), 0);
    file->ops->close(file);
    return contents;
}

static int add_name(void *names, const char *path) {
    cue_append(&rig.heap, names, text(strrchr(path, '/') + 1));
    cue_append(&rig.heap, names, text(" "));
    return 0;
}

char *names_in(const char *folder) {
    cue_buffer_t names = {0};
    cr_assert_eq(cue_files_list(NULL, folder, add_name, &names, &rig.error), 0);
    CUE_PUSH(&rig.heap, &names, 0);
    return (char *)names.items;
}

size_t open_descriptors(void) {
    size_t count = 0;
    for (const char *at = names_in("/proc/self/fd"); *at != '\0'; at++) count += *at == ' ';
    return count;
}

/* ---- Datasets ---- */

cue_recipe_t *recipe_of(dataset_t dataset) { return &rig.recipes.items[dataset - 1]; }

dataset_t define(cue_recipe_t recipe) {
    recipe.id = rig.recipes.count + 1;
    recipe.parents.items =
        cue_copy(&rig.heap, recipe.parents.items, recipe.parents.count * sizeof(cue_dependency_t));
    CUE_PUSH(&rig.heap, &rig.recipes, recipe);
    return recipe.id;
}

static cue_bytes_t two_numbers(int64_t first, int64_t second) {
    cue_number_t *numbers = CUE_NEW_ARRAY(&rig.heap, cue_number_t, 2);
    cue_int(&numbers[0], first);
    cue_int(&numbers[1], second);
    return cue_bytes(numbers, 2 * sizeof *numbers);
}

static dataset_t source(cue_operator_t op, uint32_t partitions, cue_bytes_t argument) {
    return define((cue_recipe_t){.op = op, .partitions = partitions, .call.argument = argument});
}

dataset_t range(int64_t start, int64_t end, uint32_t partitions) {
    return source(CUE_OP_RANGE, partitions, two_numbers(start, end));
}

dataset_t records(const cue_record_t *items, size_t count, uint32_t partitions) {
    cue_buffer_t table = {0};
    cr_assert_eq(cue_records_table(items, count, partitions, &rig.heap, &table, &rig.error), 0);
    return source(CUE_OP_RECORDS, partitions, cue_buffer_bytes(&table));
}

dataset_t lines(const char *path, uint32_t partitions) {
    cue_buffer_t table = {0};
    if (cue_text_table(rig.io, &path, 1, &partitions, &rig.heap, &table, &rig.error) != 0) return 0;
    return source(CUE_OP_TEXT, partitions, cue_buffer_bytes(&table));
}

dataset_t generate(const char *function, uint32_t partitions) {
    return define(
        (cue_recipe_t){.op = CUE_OP_PARTITION, .partitions = partitions, .call = {function}});
}

dataset_t derive(cue_operator_t op, const char *function, dataset_t first, dataset_t second) {
    return define(
        (cue_recipe_t){.op = op,
                       .partitions = recipe_of(first)->partitions,
                       .parents = {(cue_dependency_t[]){{first}, {second}}, second ? 2 : 1},
                       .call = {function}});
}

dataset_t map(dataset_t parent, const char *function) {
    return derive(CUE_OP_MAP, function, parent, 0);
}

dataset_t unite(dataset_t first, dataset_t second) {
    uint32_t offset = recipe_of(first)->partitions;
    cue_dependency_t parents[] = {{first, CUE_READS_OFFSET}, {second, CUE_READS_OFFSET, offset}};
    return define((cue_recipe_t){.op = CUE_OP_CONCAT,
                                 .partitions = offset + recipe_of(second)->partitions,
                                 .parents = {parents, 2}});
}

dataset_t coalesce(dataset_t parent, uint32_t partitions) {
    return define(
        (cue_recipe_t){.op = CUE_OP_CONCAT,
                       .partitions = partitions,
                       .parents = {&(cue_dependency_t){parent, CUE_READS_NEIGHBOURS}, 1}});
}

dataset_t shuffle(dataset_t parent, uint32_t partitions, cue_shuffle_t how) {
    return define((cue_recipe_t){.op = CUE_OP_SHUFFLE,
                                 .partitions = partitions,
                                 .parents = {&(cue_dependency_t){parent, CUE_READS_SHUFFLE}, 1},
                                 .shuffle = how});
}

dataset_t sort_by_key(dataset_t parent, const char *compare, uint32_t partitions) {
    dataset_t sample = derive(CUE_OP_PARTITION, CUE_SAMPLE_KEYS, parent, 0);
    recipe_of(sample)->call.argument = two_numbers(partitions, recipe_of(parent)->partitions);
    rows_t rows = collect(sample);
    cue_record_t *samples = CUE_NEW_ARRAY(&rig.heap, cue_record_t, rows.count);
    for (size_t i = 0; i < rows.count; i++) samples[i] = rows.items[i].record;
    cue_compare_fn *order =
        cue_functions_find(&rig.functions, compare, CUE_FN_COMPARE, &rig.error)->compare;
    cue_buffer_t bounds = {0};
    cr_assert_eq(
        cue_range_bounds(samples, rows.count, order, partitions, &rig.heap, &bounds, &rig.error),
        0);
    return shuffle(
        parent, partitions,
        (cue_shuffle_t){CUE_BY_RANGE, {"", cue_buffer_bytes(&bounds)}, .compare = compare});
}

/* ---- Running ---- */

static cue_recipe_list_t recipes_of_stage(dataset_t last) {
    bool *needed = CUE_NEW_ARRAY(&rig.heap, bool, last + 1);
    cue_recipe_t *end = CUE_NEW_ARRAY(&rig.heap, cue_recipe_t, last) + last, *first = end;
    needed[last] = true;
    for (dataset_t id = last; id > 0; id--) {
        if (!needed[id]) continue;
        *--first = *recipe_of(id);
        CUE_EACH(parent, &first->parents) needed[parent->dataset] |= first->op != CUE_OP_SHUFFLE;
    }
    return (cue_recipe_list_t){first, (size_t)(end - first)};
}

void load_stage(dataset_t dataset, dataset_t shuffled) {
    cue_plan_t plan = rig.plan;
    plan.recipes = recipes_of_stage(dataset);
    plan.inputs = (cue_map_outputs_list_t)CUE_AS_LIST(&rig.outputs);
    plan.peers = (cue_peer_list_t)CUE_AS_LIST(&rig.peers);
    if (shuffled != 0) {
        plan.sink = CUE_SINK_SHUFFLE;
        plan.shuffle = (cue_recipe_list_t){recipe_of(shuffled), 1};
    }
    cue_buffer_t packed = {0};
    cr_assert(cue_try_pack(&rig.heap, &packed, cue_pack_plan, &plan));
    if (rig.runner == NULL)
        rig.runner = cue_runner_new(rig.io, &rig.functions, &rig.settings, &rig.gauge);
    cue_runner_forget(rig.runner, rig.order.set++);
    faults.is_armed = true;
    cue_runner_load(rig.runner, rig.order.set, cue_buffer_bytes(&packed));
    faults.is_armed = false;
    CUE_VECTOR_FREE(&packed);
}

bool run_task(uint32_t partition) {
    rig.order.task++;
    rig.order.partition = partition;
    faults.is_armed = true;
    rig.last = cue_runner_run(rig.runner, &rig.order);
    faults.is_armed = false;
    rig.spilled_bytes += traffic()->spilled_bytes;
    return rig.last->outcome == CUE_SUCCEEDED;
}

const cue_traffic_t *traffic(void) {
    static const cue_traffic_t NONE;
    return rig.last->traffic.count > 0 ? rig.last->traffic.items : &NONE;
}

cue_map_outputs_t *outputs_of(dataset_t shuffled) {
    CUE_EACH(outputs, &rig.outputs) {
        if (outputs->shuffle == shuffled) return outputs;
    }
    return NULL;
}

static bool run_maps(dataset_t shuffled) {
    dataset_t parent = recipe_of(shuffled)->parents.items[0].dataset;
    uint32_t maps = recipe_of(parent)->partitions;
    uint32_t *executors = CUE_NEW_ARRAY(&rig.heap, uint32_t, maps);
    uint64_t *tasks = CUE_NEW_ARRAY(&rig.heap, uint64_t, maps);
    load_stage(parent, shuffled);
    for (uint32_t i = 0; i < maps; i++) {
        if (!run_task(i)) return false;
        executors[i] = rig.order.executor;
        tasks[i] = rig.order.task;
    }
    CUE_PUSH(&rig.heap, &rig.outputs,
             (cue_map_outputs_t){shuffled, {executors, maps}, {tasks, maps}});
    return true;
}

bool run_shuffles(void) {
    for (dataset_t id = 1; id <= rig.recipes.count; id++)
        if (recipe_of(id)->op == CUE_OP_SHUFFLE && outputs_of(id) == NULL && !run_maps(id))
            return false;
    return true;
}

static cue_bytes_t keep(cue_bytes_t bytes) {
    return cue_bytes(cue_copy(&rig.heap, bytes.data, bytes.size), bytes.size);
}

static void read_result(rows_t *rows) {
    cue_result_reader_t *reader = cue_result_reader_new();
    cue_result_open_bytes(reader, rig.last->result);
    if (rig.last->result.size < rig.last->result_size) {
        cue_block_id_t id = {CUE_BLOCK_RESULT, rig.plan.job, rig.order.task};
        cr_assert_eq(cue_take_result(rig.store, &rig.store->self, id, &rig.error), 0);
        cr_assert_eq(cue_result_open_block(reader, rig.store, id, &rig.error), 0);
    }
    cue_record_t record;
    int code;
    while ((code = cue_result_next(reader, &record, &rig.error)) == 1)
        CUE_PUSH(&rig.heap, rows,
                 (row_t){{keep(record.key), keep(record.value)}, rig.order.partition});
    cr_assert_eq(code, 0);
    cue_result_reader_destroy(&reader);
}

bool try_collect(dataset_t dataset, rows_t *rows) {
    if (!run_shuffles()) return false;
    load_stage(dataset, 0);
    for (uint32_t i = 0; i < recipe_of(dataset)->partitions; i++) {
        if (!run_task(i)) return false;
        read_result(rows);
    }
    return true;
}

rows_t collect(dataset_t dataset) {
    rows_t rows = {0};
    cr_assert_neq(dataset, 0, "%s", rig.error.message);
    if (!try_collect(dataset, &rows)) cr_assert_fail("%s", rig.last->failure.items->message);
    return rows;
}

static void show_bytes(cue_buffer_t *out, cue_bytes_t bytes) {
    bool is_number = bytes.size == 8 && *(const uint8_t *)bytes.data >= 0x7f;
    if (is_number) bytes = text(cue_format(&rig.heap, "%" PRId64, cue_to_int(bytes)));
    cue_append(&rig.heap, out, bytes);
}

char *show(dataset_t dataset) {
    rows_t rows = collect(dataset);
    cue_buffer_t out = {0};
    uint32_t partition = 0;
    CUE_EACH(row, &rows) {
        for (; partition < row->partition; partition++) show_bytes(&out, text("| "));
        show_bytes(&out, row->record.key);
        if (row->record.value.size > 0) show_bytes(&out, text("="));
        show_bytes(&out, row->record.value);
        show_bytes(&out, text(" "));
    }
    CUE_PUSH(&rig.heap, &out, 0);
    return (char *)out.items;
}

const cue_failure_t *expect_failure(dataset_t dataset, cue_outcome_t outcome, const char *words) {
    cr_assert_not(try_collect(dataset, &(rows_t){0}));
    const cue_failure_t *failure = rig.last->failure.items;
    assert_has(failure->message, words);
    cr_assert_eq(rig.last->outcome, outcome, "%s", failure->message);
    return failure;
}
