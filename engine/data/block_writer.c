#include "data/records.h"

enum { FRAMES_PER_WRITE = 4 };

static int write_out(cue_block_writer_t *self) {
    if (self->file == NULL || self->buffer.count == 0) return 0;
    cue_bytes_t bytes = cue_buffer_bytes(&self->buffer);
    self->buffer.count = 0;
    return self->file->ops->append(self->file, bytes, self->error);
}

static int write_out_if_full(cue_block_writer_t *self) {
    return self->buffer.count >= FRAMES_PER_WRITE * self->frame_bytes ? write_out(self) : 0;
}

/* Adds that many bytes to the buffer, for the caller to fill. */
static uint8_t *extend(cue_block_writer_t *self, size_t size) {
    if (!CUE_TRY_RESERVE(self->heap, &self->buffer, size)) return NULL;
    self->buffer.count += size;
    return self->buffer.items + self->buffer.count - size;
}

int cue_block_end_frame(cue_block_writer_t *self) {
    if (self->records_at == 0) return 0;
    uint8_t *records = self->buffer.items + self->records_at;
    size_t size = self->buffer.count - self->records_at;
    cue_store_u32(records - CUE_FRAME_HEAD_BYTES, (uint32_t)size);
    cue_store_u64(records - sizeof(uint64_t), XXH3_64bits(records, size));
    self->records_at = 0;
    return write_out_if_full(self);
}

int cue_block_put(cue_block_writer_t *self, cue_bytes_t key, cue_bytes_t value) {
    if (self->records_at == 0) {
        if (extend(self, CUE_FRAME_HEAD_BYTES) == NULL) return cue_error_no_memory(self->error);
        self->records_at = self->buffer.count;
    }
    if (!cue_try_encode(self->heap, &self->buffer, key, value))
        return cue_error_no_memory(self->error);
    bool full = self->buffer.count - self->records_at >= self->frame_bytes;
    return full ? cue_block_end_frame(self) : 0;
}

int cue_block_copy(cue_block_writer_t *self, cue_file_t *from, cue_extent_t frames) {
    int code = cue_block_end_frame(self);
    while (code == 0 && frames.start < frames.end) {
        size_t size = CUE_MIN(frames.end - frames.start, FRAMES_PER_WRITE * self->frame_bytes);
        uint8_t *to = extend(self, size);
        if (to == NULL) return cue_error_no_memory(self->error);
        code = from->ops->read(from, frames.start, to, size, self->error);
        if (code == 0) code = write_out_if_full(self);
        frames.start += size;
    }
    return code;
}

int cue_block_end_segment(cue_block_writer_t *self) {
    if (!CUE_TRY_RESERVE(self->heap, &self->ends, 1)) return cue_error_no_memory(self->error);
    self->ends.items[self->ends.count++] = cue_block_size(self);
    return cue_block_end_frame(self);
}

int cue_block_flush(cue_block_writer_t *self) {
    int code = cue_block_end_frame(self);
    return code != 0 ? code : write_out(self);
}

uint32_t cue_index_check(cue_extent_t extent, uint32_t segment, uint32_t segments,
                         uint64_t index_at) {
    const uint64_t facts[] = {htobe64(extent.start), htobe64(extent.end),
                              htobe64((uint64_t)segment << 32 | segments), htobe64(index_at)};
    return (uint32_t)XXH3_64bits(facts, sizeof facts);
}

int cue_block_end(cue_block_writer_t *self) {
    uint64_t index_at = cue_block_size(self);
    uint32_t segments = (uint32_t)self->ends.count;
    if (segments > 0) {
        uint8_t *entry = extend(self, (size_t)segments * CUE_INDEX_ENTRY_BYTES);
        if (entry == NULL) return cue_error_no_memory(self->error);
        cue_extent_t extent = {0};
        for (uint32_t i = 0; i < segments; i++, entry += CUE_INDEX_ENTRY_BYTES) {
            extent = (cue_extent_t){extent.end, self->ends.items[i]};
            cue_store_u64(entry, extent.end);
            cue_store_u32(entry + sizeof(uint64_t), cue_index_check(extent, i, segments, index_at));
        }
    }
    return write_out(self);
}

int cue_block_end_table(cue_block_writer_t *self, int code, cue_buffer_t *table) {
    if (code == 0) code = cue_block_end(self);
    if (code == 0) {
        cue_buffer_t empty = *table;
        *table = self->buffer;
        self->buffer = empty;
    }
    cue_block_writer_free(self);
    return code;
}

void cue_block_writer_free(cue_block_writer_t *self) {
    CUE_VECTOR_FREE(&self->buffer);
    CUE_VECTOR_FREE(&self->ends);
    self->records_at = 0;
}
