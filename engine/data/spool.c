#include "data/spool.h"

#include "data/records.h"

/* Every spool may hold a frame's worth, so that many small ones need no descriptor each. */
static bool may_hold(cue_spool_t *self, size_t size) {
    cue_body_t *body = self->body;
    size_t allowed = body->frame_bytes + self->granted_bytes;
    if (size <= allowed) return true;
    size_t wanted = CUE_MAX(size - allowed, body->frame_bytes);
    if (wanted > body->spool_bytes) return false;
    body->spool_bytes -= wanted;
    self->granted_bytes += wanted;
    return true;
}

static int put(cue_outlet_t *outlet, cue_bytes_t key, cue_bytes_t value) {
    cue_spool_t *self = (cue_spool_t *)outlet;
    cue_body_t *body = self->body;
    if (self->overflow.file == NULL) {
        if (self->memory.count == 0 || may_hold(self, self->memory.count + key.size + value.size))
            return cue_try_encode(body->heap, &self->memory, key, value) ? 0
                                                                         : cue_body_no_memory(body);
        int code = cue_body_need_scratch(body, &self->file);
        if (code != 0) return code;
        self->overflow = cue_body_writer(body, *self->file);
    }
    return cue_block_put(&self->overflow, key, value);
}

void cue_spool_init(cue_spool_t *self, cue_body_t *body) { *self = (cue_spool_t){{put}, body}; }

static int next(cue_source_t *source, cue_record_t *record) {
    cue_spool_reader_t *self = (cue_spool_reader_t *)source;
    if (self->memory.at != self->memory.end) return cue_decode(&self->memory, record);
    if (self->overflow.file == NULL) return 0;
    return cue_block_next(&self->overflow, record, self->body->error);
}

static void close_reader(cue_source_t *source) {
    cue_spool_reader_t *self = (cue_spool_reader_t *)source;
    if (self->overflow.file != NULL) cue_block_reader_free(&self->overflow);
}

int cue_spool_read(cue_spool_t *self, cue_spool_reader_t *reader) {
    cue_body_t *body = self->body;
    reader->source = (cue_source_t){next, close_reader};
    reader->body = body;
    reader->memory = cue_span(cue_buffer_bytes(&self->memory));
    cue_file_t *file = self->overflow.file;
    if (file == NULL) return 0;
    int code = cue_block_flush(&self->overflow);
    cue_block_writer_free(&self->overflow);
    reader->overflow = (cue_block_reader_t){body->heap, body->frame_bytes};
    cue_block_open_frames(&reader->overflow, file, (cue_extent_t){0, file->size});
    return code;
}

void cue_spool_clear(cue_spool_t *self) {
    self->memory.count = 0;
    if (self->overflow.file == NULL) return;
    self->body->spilled_bytes += self->overflow.file->size;
    cue_block_writer_free(&self->overflow);
    self->overflow.file = NULL;
    cue_close_file(self->file);
}

void cue_spool_free(cue_spool_t *self) {
    cue_spool_clear(self);
    CUE_VECTOR_FREE(&self->memory);
    self->body->spool_bytes += self->granted_bytes;
    self->granted_bytes = 0;
}
