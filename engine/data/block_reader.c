#include "data/records.h"

enum {
    SMALL_BLOCK_BYTES = 32 << 10, /* cheaper to read whole than in two reads */
    LARGEST_FRAME_BYTES = CUE_FRAME_BYTES + CUE_RECORD_HEAD_BYTES + CUE_RECORD_BYTES
};

static int damaged(cue_error_t *error, const char *how) {
    return cue_error_set(error, CUE_EINPUT, "the block is damaged: %s", how);
}

void cue_block_open_frames(cue_block_reader_t *self, cue_file_t *file, cue_extent_t frames) {
    self->file = file;
    self->unread = frames;
    self->frames = self->records = (cue_span_t){0};
}

/* Reads more of the file, after the bytes in hand. */
static int read_more(cue_block_reader_t *self, size_t size, cue_error_t *error) {
    cue_buffer_t *buffer = &self->buffer;
    buffer->count = (size_t)(self->frames.end - self->frames.at);
    if (buffer->count > 0) memmove(buffer->items, self->frames.at, buffer->count);
    self->frames = (cue_span_t){0};
    if (!CUE_TRY_RESERVE(self->heap, buffer, size)) return cue_error_no_memory(error);
    int code = self->file->ops->read(self->file, self->unread.start, buffer->items + buffer->count,
                                     size, error);
    if (code != 0) return code;
    self->unread.start += size;
    self->frames = (cue_span_t){buffer->items, buffer->items + buffer->count + size};
    return 0;
}

static int need(cue_block_reader_t *self, size_t size, cue_error_t *error) {
    size_t in_hand = (size_t)(self->frames.end - self->frames.at);
    if (size <= in_hand) return 0;
    if (size > cue_block_remaining(self)) return damaged(error, "a frame is cut short");
    size_t wanted = CUE_MAX(size - in_hand, self->ahead_bytes);
    return read_more(self, CUE_MIN(wanted, self->unread.end - self->unread.start), error);
}

/* `whole` is the block's bytes, if they are at hand. */
static int look_up(cue_file_t *file, const uint8_t *whole, uint32_t segment, uint32_t segments,
                   cue_extent_t *extent, cue_error_t *error) {
    uint64_t index_at = file->size - (uint64_t)segments * CUE_INDEX_ENTRY_BYTES;
    /* A segment starts where the one before it ends, and the first at 0. */
    uint8_t entries[2 * CUE_INDEX_ENTRY_BYTES] = {0};
    size_t size = segment > 0 ? sizeof entries : CUE_INDEX_ENTRY_BYTES;
    uint64_t offset = index_at + ((uint64_t)segment + 1) * CUE_INDEX_ENTRY_BYTES - size;
    uint8_t *to = entries + sizeof entries - size;
    if (whole != NULL) memcpy(to, whole + offset, size);
    int code = whole != NULL ? 0 : file->ops->read(file, offset, to, size, error);
    if (code != 0) return code;

    const uint8_t *entry = entries + CUE_INDEX_ENTRY_BYTES;
    *extent = (cue_extent_t){cue_load_u64(entries), cue_load_u64(entry)};
    uint32_t check = cue_load_u32(entry + sizeof(uint64_t));
    if (check != cue_index_check(*extent, segment, segments, index_at) ||
        extent->start > extent->end || extent->end > index_at)
        return damaged(error, "its index is wrong");
    return 0;
}

int cue_block_open(cue_block_reader_t *self, cue_file_t *file, uint32_t segment, uint32_t segments,
                   cue_error_t *error) {
    cue_block_open_frames(self, file, (cue_extent_t){0});
    if (segment >= segments || file->size / CUE_INDEX_ENTRY_BYTES < segments)
        return damaged(error, "it is too short for its index");
    const uint8_t *whole = file->memory;
    int code = 0;
    if (whole == NULL && file->size <= SMALL_BLOCK_BYTES) {
        code = read_more(self, file->size, error);
        whole = self->buffer.items;
    }
    cue_extent_t extent = {0};
    if (code == 0) code = look_up(file, whole, segment, segments, &extent, error);
    cue_block_open_frames(self, file, code == 0 && whole == NULL ? extent : (cue_extent_t){0});
    if (code == 0 && whole != NULL)
        self->frames = (cue_span_t){whole + extent.start, whole + extent.end};
    return code;
}

static int next_frame(cue_block_reader_t *self, cue_error_t *error) {
    if (cue_block_remaining(self) == 0) return 0;
    int code = need(self, CUE_FRAME_HEAD_BYTES, error);
    if (code != 0) return code;
    size_t size = cue_load_u32(self->frames.at);
    if (size == 0 || size > LARGEST_FRAME_BYTES) return damaged(error, "a frame's size is wrong");
    code = need(self, CUE_FRAME_HEAD_BYTES + size, error);
    if (code != 0) return code;
    const uint8_t *records = self->frames.at + CUE_FRAME_HEAD_BYTES;
    if (cue_load_u64(records - sizeof(uint64_t)) != XXH3_64bits(records, size))
        return damaged(error, "a checksum is wrong");
    self->records = (cue_span_t){records, records + size};
    self->frames.at = self->records.end;
    return 1;
}

int cue_block_next(cue_block_reader_t *self, cue_record_t *record, cue_error_t *error) {
    if (self->records.at == self->records.end) {
        int code = next_frame(self, error);
        if (code != 1) return code;
    }
    return cue_decode(&self->records, record) ? 1 : damaged(error, "a record is cut short");
}

int cue_block_open_checked(cue_block_reader_t *self, cue_file_t *file, uint32_t segment,
                           uint32_t segments, cue_error_t *error) {
    int code = cue_block_open(self, file, segment, segments, error);
    if (code != 0) return code;
    while ((code = next_frame(self, error)) == 1) {
    }
    return code != 0 ? code : cue_block_open(self, file, segment, segments, error);
}

void cue_block_reader_free(cue_block_reader_t *self) {
    CUE_VECTOR_FREE(&self->buffer);
    cue_block_open_frames(self, NULL, (cue_extent_t){0});
}
