/* Datasets without parents. */
#include "dataset.h"

#include "config/location.h"
#include "data/driver.h"

/* A larger table would swell the description of every stage that reads it. */
enum { MOST_INLINE_TABLE_BYTES = 64 << 10 };

/* Starts the recipe. False, with this thread's error set, if the arguments are refused. */
static bool begin(cue_recipe_t *recipe, cue_engine_t *engine, const char *name, cue_operator_t op,
                  int partitions) {
    partitions = engine != NULL ? cue_check_partitions(engine, partitions) : cue_missing("engine");
    *recipe = (cue_recipe_t){.name = name, .op = op, .partitions = (uint32_t)partitions};
    return partitions > 0;
}

static cue_dataset_t *with_table(cue_engine_t *engine, cue_recipe_t *recipe, cue_bytes_t table) {
    if (table.size <= MOST_INLINE_TABLE_BYTES) {
        recipe->call.argument = table;
        return cue_dataset_new(engine, recipe, NULL);
    }
    recipe->id = cue_dataset_take_id(engine);
    recipe->table_on_driver = true;
    const cue_block_id_t block = {CUE_BLOCK_TABLE, recipe->id, 0};
    if (cue_share_block(engine->io, block, table, cue_engine_keep_bytes(engine),
                        cue_last_error()) != 0)
        return NULL;
    cue_dataset_t *dataset = cue_dataset_new(engine, recipe, NULL);
    if (dataset == NULL) engine->io->ops->remove_block(engine->io, block);
    return dataset;
}

cue_dataset_t *cue_range(cue_engine_t *engine, int64_t start, int64_t end, int partitions) {
    cue_recipe_t recipe;
    if (!begin(&recipe, engine, "range", CUE_OP_RANGE, partitions)) return NULL;
    cue_number_t bounds[2];
    cue_int(&bounds[0], start);
    cue_int(&bounds[1], CUE_MAX(start, end));
    recipe.call.argument = cue_bytes(bounds, sizeof bounds);
    return cue_dataset_new(engine, &recipe, NULL);
}

cue_dataset_t *cue_parallelize(cue_engine_t *engine, const cue_record_t *records, size_t count,
                               int partitions) {
    cue_recipe_t recipe;
    if (!begin(&recipe, engine, "parallelize", CUE_OP_RECORDS, partitions)) return NULL;
    if (records == NULL && count > 0) return cue_refuse("the records are NULL"), NULL;
    cue_heap_t heap = {0};
    cue_buffer_t table = {0};
    cue_dataset_t *dataset = NULL;
    if (cue_records_table(records, count, recipe.partitions, &heap, &table, cue_last_error()) == 0)
        dataset = with_table(engine, &recipe, cue_buffer_bytes(&table));
    cue_heap_clear(&heap);
    return dataset;
}

static int check_paths(const char *const *paths, size_t count) {
    if (paths == NULL || count == 0) return cue_refuse("there is no path to read text from");
    for (size_t i = 0; i < count; i++) {
        if (paths[i] == NULL) return cue_refuse("path %zu to read text from is NULL", i);
        if (cue_check_path(paths[i], "the input", cue_last_error()) != 0) return cue_error_code();
    }
    return 0;
}

int cue_list_files(cue_engine_t *engine, const char *const *paths, size_t count, cue_file_fn *visit,
                   void *context) {
    if (engine == NULL) return cue_missing("engine");
    if (visit == NULL) return cue_refuse("the function to visit files with is NULL");
    if (check_paths(paths, count) != 0) return cue_error_code();
    return cue_list_input(engine->io, paths, count, visit, context, cue_last_error());
}

cue_dataset_t *cue_text(cue_engine_t *engine, const char *const *paths, size_t count,
                        int partitions) {
    cue_recipe_t recipe;
    if (!begin(&recipe, engine, "text", CUE_OP_TEXT, partitions)) return NULL;
    if (check_paths(paths, count) != 0) return NULL;
    cue_heap_t heap = {0};
    cue_buffer_t table = {0};
    cue_dataset_t *dataset = NULL;
    if (cue_text_table(engine->io, paths, count, &recipe.partitions, &heap, &table,
                       cue_last_error()) == 0)
        dataset = with_table(engine, &recipe, cue_buffer_bytes(&table));
    cue_heap_clear(&heap);
    return dataset;
}

cue_dataset_t *cue_generate(cue_engine_t *engine, const char *function, cue_bytes_t argument,
                            int partitions) {
    cue_recipe_t recipe;
    if (!begin(&recipe, engine, function, CUE_OP_PARTITION, partitions)) return NULL;
    recipe.call = (cue_call_t){function, argument};
    if (cue_check_call(engine, recipe.call, CUE_FN_PARTITION) != 0) return NULL;
    return cue_dataset_new(engine, &recipe, NULL);
}
