/* A result is plain records in the report or, if it is large, a block of one segment on disk. */
#include "data/driver.h"
#include "data/records.h"
#include "data/sinks.h"
#include <inttypes.h>
#include <stdlib.h>

/* ---- In the task ---- */

typedef struct {
    cue_task_sink_t sink;
    cue_body_t *body;
    uint64_t most_direct_bytes, count;
    cue_heap_t *heap;
    cue_buffer_t *direct;
    cue_block_writer_t writer; /* has a file once the result is large */
} collector_t;

static cue_block_id_t id_of(const cue_body_t *body) {
    return (cue_block_id_t){CUE_BLOCK_RESULT, body->plan->job, body->order->task};
}

static int move_to_block(collector_t *self) {
    cue_body_t *body = self->body;
    cue_file_t **file = cue_body_hold(body);
    if (file == NULL) return CUE_ENOMEM;
    int code = body->io->ops->create_block(body->io, id_of(body), 0, file, body->error);
    if (code != 0) return code;
    self->writer = cue_body_writer(body, *file);
    cue_span_t span = cue_span(cue_buffer_bytes(self->direct));
    for (cue_record_t record; code == 0 && cue_decode(&span, &record);)
        code = cue_block_put(&self->writer, record.key, record.value);
    cue_buffer_reset(self->direct);
    return code;
}

static int check_size(const collector_t *self) {
    uint64_t most = self->body->plan->max_result_size;
    if (most == 0 || self->direct->count + cue_block_size(&self->writer) <= most) return 0;
    return cue_body_fail(self->body, CUE_UNRETRYABLE, CUE_EFAILED,
                         "its result is larger than spark.driver.maxResultSize (%" PRIu64 " bytes)",
                         most);
}

static int put(cue_outlet_t *outlet, cue_bytes_t key, cue_bytes_t value) {
    collector_t *self = (collector_t *)outlet;
    int code = 0;
    if (self->writer.file != NULL)
        code = cue_block_put(&self->writer, key, value);
    else if (!cue_try_encode(self->heap, self->direct, key, value))
        code = cue_body_no_memory(self->body);
    else if (self->direct->count > self->most_direct_bytes)
        code = move_to_block(self);
    if (code == 0) code = check_size(self);
    return code == 0 && ++self->count == self->body->plan->limit ? CUE_ENOUGH : code;
}

static int finish(cue_task_sink_t *sink, cue_report_t *report) {
    collector_t *self = (collector_t *)sink;
    cue_body_t *body = self->body;
    cue_file_t *file = self->writer.file;
    if (file == NULL) {
        report->result = cue_buffer_bytes(self->direct);
        report->result_size = self->direct->count;
        return 0;
    }
    int code = cue_block_end_segment(&self->writer);
    if (code == 0) code = cue_block_end(&self->writer);
    if (code == 0)
        code = cue_body_finish_block(body, file, id_of(body), CUE_CACHE_DISK, body->error);
    if (code == 0) report->result_size = file->size;
    return code;
}

cue_task_sink_t *cue_open_result_sink(cue_body_t *body, uint64_t most_direct_bytes,
                                      cue_heap_t *heap, cue_buffer_t *direct) {
    collector_t *self = cue_body_place(body, sizeof *self);
    if (self == NULL) return NULL;
    self->sink = (cue_task_sink_t){{put}, finish};
    self->body = body;
    self->most_direct_bytes = most_direct_bytes;
    self->heap = heap;
    self->direct = direct;
    return &self->sink;
}

/* ---- On the driver ---- */

static int copy_result(cue_io_t *io, const cue_peer_t *holder, cue_block_id_t id, cue_heap_t *heap,
                       cue_error_t *error) {
    cue_file_t *from = NULL, *to = NULL;
    int code = io->ops->open_block(io, holder, id, &from, error);
    if (code == 0) code = io->ops->create_block(io, id, 0, &to, error);
    cue_block_writer_t writer = {heap, error, to, CUE_READ_AHEAD_BYTES / 4};
    if (code == 0) code = cue_block_copy(&writer, from, (cue_extent_t){0, from->size});
    if (code == 0) code = cue_block_flush(&writer);
    if (code == 0) code = to->ops->finish(to, error);
    cue_close_file(&to);
    cue_close_file(&from);
    return code;
}

int cue_take_result(cue_io_t *io, const cue_peer_t *holder, cue_block_id_t id, cue_error_t *error) {
    cue_heap_t heap = {0};
    cue_file_t *file = NULL;
    int code = io->ops->open_block(io, NULL, id, &file, error);
    if (code == CUE_EINPUT) {
        code = copy_result(io, holder, id, &heap, error);
        if (code == 0) code = io->ops->open_block(io, NULL, id, &file, error);
    }
    /* Damage found now is mended by running the task again; found later, it fails the job. */
    cue_block_reader_t reader = {&heap, CUE_READ_AHEAD_BYTES};
    if (code == 0) code = cue_block_open_checked(&reader, file, 0, 1, error);
    cue_close_file(&file);
    cue_heap_clear(&heap);
    if (code != 0) io->ops->remove_block(io, id);
    return code;
}

struct cue_result_reader {
    cue_heap_t heap;
    cue_span_t direct;
    cue_file_t *file;
    cue_block_reader_t block;
};

cue_result_reader_t *cue_result_reader_new(void) {
    cue_result_reader_t *self = malloc(sizeof *self);
    if (self != NULL) *self = (cue_result_reader_t){.block = {&self->heap, CUE_READ_AHEAD_BYTES}};
    return self;
}

void cue_result_reader_destroy(cue_result_reader_t **self_p) {
    if (*self_p == NULL) return;
    cue_result_open_bytes(*self_p, CUE_EMPTY);
    free(*self_p);
    *self_p = NULL;
}

void cue_result_open_bytes(cue_result_reader_t *self, cue_bytes_t result) {
    cue_close_file(&self->file);
    cue_block_reader_free(&self->block);
    self->direct = cue_span(result);
}

int cue_result_open_block(cue_result_reader_t *self, cue_io_t *io, cue_block_id_t id,
                          cue_error_t *error) {
    cue_result_open_bytes(self, CUE_EMPTY);
    int code = io->ops->open_block(io, NULL, id, &self->file, error);
    return code != 0 ? code : cue_block_open(&self->block, self->file, 0, 1, error);
}

int cue_result_next(cue_result_reader_t *self, cue_record_t *record, cue_error_t *error) {
    if (self->direct.at == self->direct.end) return cue_block_next(&self->block, record, error);
    if (cue_decode(&self->direct, record)) return 1;
    return cue_error_set(error, CUE_EINPUT, "a task's result is damaged: a record is cut short");
}
