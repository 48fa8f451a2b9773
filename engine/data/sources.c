/* Ranges and tables. */
#include "data/sources.h"

#include "data/driver.h"
#include "data/records.h"

/* Where the part-th of `parts` even shares of `count` begins. */
static uint64_t share_start(uint64_t count, uint32_t part, uint32_t parts) {
    return count / parts * part + count % parts * part / parts;
}

/* ---- Ranges ---- */

typedef struct {
    cue_source_t source;
    uint64_t at, end; /* as cue_int writes them, so that they count up without a sign */
    cue_number_t key;
} range_t;

static int next_number(cue_source_t *source, cue_record_t *record) {
    range_t *self = (range_t *)source;
    if (self->at == self->end) return 0;
    cue_store_u64(&self->key, self->at++);
    *record = (cue_record_t){{&self->key, sizeof self->key}, CUE_EMPTY};
    return 1;
}

static void close_range(cue_source_t *source) { (void)source; }

cue_source_t *cue_open_range(cue_body_t *body, const cue_step_t *step, uint32_t partition) {
    range_t *self = cue_body_place(body, sizeof *self);
    if (self == NULL) return NULL;
    const cue_number_t *limits = step->recipe->call.argument.data;
    uint64_t start = cue_load_u64(&limits[0]), end = cue_load_u64(&limits[1]);
    uint64_t count = end > start ? end - start : 0;
    *self = (range_t){{next_number, close_range, true},
                      start + share_start(count, partition, step->recipe->partitions),
                      start + share_start(count, partition + 1, step->recipe->partitions)};
    return &self->source;
}

/* ---- Tables ---- */

int cue_records_table(const cue_record_t *records, size_t count, uint32_t partitions,
                      cue_heap_t *heap, cue_buffer_t *table, cue_error_t *error) {
    cue_block_writer_t writer = {heap, error, NULL, CUE_FRAME_BYTES};
    int code = 0;
    size_t at = 0;
    for (uint32_t partition = 0; partition < partitions && code == 0; partition++) {
        for (size_t end = share_start(count, partition + 1, partitions); at < end && code == 0;
             at++)
            code = cue_record_fits(records[at].key.size, records[at].value.size)
                       ? cue_block_put(&writer, records[at].key, records[at].value)
                       : cue_error_set(error, CUE_EUSAGE, "record %zu holds more than 1 GiB", at);
        if (code == 0) code = cue_block_end_segment(&writer);
    }
    return cue_block_end_table(&writer, code, table);
}

int cue_share_block(cue_io_t *io, cue_block_id_t id, cue_bytes_t bytes, uint64_t keep_bytes,
                    cue_error_t *error) {
    cue_file_t *file = NULL;
    int code = io->ops->create_block(io, id, keep_bytes, &file, error);
    if (code != 0) return code;
    code = file->ops->append(file, bytes, error);
    if (code == 0) code = file->ops->finish(file, error);
    cue_close_file(&file);
    return code;
}

typedef struct {
    cue_source_t source;
    cue_body_t *body;
    cue_file_t **held;   /* the table, if it is on the driver */
    cue_file_t argument; /* or else this */
    cue_block_reader_t reader;
} table_t;

static int next_in_table(cue_source_t *source, cue_record_t *record) {
    table_t *self = (table_t *)source;
    return cue_block_next(&self->reader, record, self->body->error);
}

static void close_table(cue_source_t *source) {
    table_t *self = (table_t *)source;
    cue_block_reader_free(&self->reader);
    cue_close_file(self->held);
}

static cue_file_t *fetch_table(table_t *self, uint64_t dataset) {
    cue_body_t *body = self->body;
    cue_io_t *io = body->io;
    cue_kept_table_t *kept = body->table;
    if (kept->file != NULL && kept->dataset == dataset) return kept->file;
    self->held = cue_body_hold(body);
    if (self->held == NULL) return NULL;
    cue_block_id_t id = {CUE_BLOCK_TABLE, dataset, 0};
    int code = io->ops->open_block(io, &io->driver, id, self->held, body->aside);
    if (code != 0) {
        cue_body_adopt(body, code);
        return NULL;
    }
    if (kept->file != NULL || (*self->held)->memory == NULL) return *self->held;
    *kept = (cue_kept_table_t){dataset, *self->held};
    *self->held = NULL;
    return kept->file;
}

cue_source_t *cue_open_table(cue_body_t *body, const cue_step_t *step, uint32_t partition) {
    const cue_recipe_t *recipe = step->recipe;
    table_t *self = cue_body_place(body, sizeof *self);
    if (self == NULL) return NULL;
    cue_bytes_t argument = recipe->call.argument.size > 0 ? recipe->call.argument : CUE_EMPTY;
    *self = (table_t){{next_in_table, close_table, true},
                      body,
                      .argument = {.size = argument.size, .memory = argument.data},
                      .reader = {body->heap, CUE_READ_AHEAD_BYTES}};
    cue_file_t *file = recipe->table_on_driver ? fetch_table(self, recipe->id) : &self->argument;
    if (file == NULL) return NULL;
    int code = cue_block_open(&self->reader, file, partition, recipe->partitions, body->error);
    return code == 0 ? &self->source : NULL;
}

/* ---- Blocks of other tasks ---- */

int cue_open_placed(cue_body_t *body, const cue_program_t *program, uint32_t executor,
                    cue_block_id_t id, cue_file_t **file) {
    const cue_peer_t *holder = cue_map_get(&program->peers, executor);
    if (executor == 0 || (holder == NULL && executor != body->order->executor))
        return cue_error_set(body->aside, CUE_EINPUT, "no executor is known to hold it");
    return body->io->ops->open_block(body->io, holder, id, file, body->aside);
}
