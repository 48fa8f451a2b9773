/* The format of every block and spill: segments of checksummed frames of records, then an index.
 * docs/data.md has the layout. A reader trusts none of it: damage is CUE_EINPUT. */
#pragma once

#include "base/vector.h"
#include "data/io.h"

enum {
    CUE_FRAME_BYTES = 64 << 10, /* a frame ends with the record that brings it to this size */
    CUE_FRAME_HEAD_BYTES = 12,
    CUE_INDEX_ENTRY_BYTES = 12,
    CUE_READ_AHEAD_BYTES = 1 << 20
};

static inline void cue_close_file(cue_file_t **file_p) {
    if (file_p == NULL || *file_p == NULL) return;
    (*file_p)->ops->close(*file_p);
    *file_p = NULL;
}

/* Bytes of a file, from start up to but not including end. */
typedef struct {
    uint64_t start, end;
} cue_extent_t;

/* Bytes in memory that are still to be read. */
typedef struct {
    const uint8_t *at, *end;
} cue_span_t;

/* ---- Writing ---- */

/* Starts with its first four fields set, and the rest zero. */
typedef struct {
    cue_heap_t *heap;
    cue_error_t *error;
    cue_file_t *file; /* borrowed; with none, the whole block stays in the buffer */
    size_t frame_bytes;
    cue_buffer_t buffer;
    size_t records_at; /* where the open frame's records begin in the buffer; 0 if none is open */
    CUE_VECTOR(uint64_t) ends; /* of the segments so far */
} cue_block_writer_t;

int cue_block_put(cue_block_writer_t *writer, cue_bytes_t key, cue_bytes_t value);
int cue_block_end_frame(cue_block_writer_t *writer);
/* Adds whole frames of another file. */
int cue_block_copy(cue_block_writer_t *writer, cue_file_t *from, cue_extent_t frames);
int cue_block_end_segment(cue_block_writer_t *writer);
/* Ends the frame, and moves all that is buffered to the file. */
int cue_block_flush(cue_block_writer_t *writer);
/* Adds the index of the segments that have been ended, and flushes. */
int cue_block_end(cue_block_writer_t *writer);
/* For a writer with no file, whose work so far gave `code`: ends the block, moves it into an empty
 * buffer if all is well, and frees the writer. */
int cue_block_end_table(cue_block_writer_t *writer, int code, cue_buffer_t *table);
void cue_block_writer_free(cue_block_writer_t *writer);

static inline uint64_t cue_block_size(const cue_block_writer_t *writer) {
    return (writer->file != NULL ? writer->file->size : 0) + writer->buffer.count;
}

/* Ties a segment's extent to its number and to the shape of the block. */
uint32_t cue_index_check(cue_extent_t extent, uint32_t segment, uint32_t segments,
                         uint64_t index_at);

/* ---- Reading ---- */

/* Starts with its first two fields set, and the rest zero. It may be opened again and again. */
typedef struct {
    cue_heap_t *heap;
    size_t ahead_bytes; /* asked of the file at a time */
    cue_file_t *file;   /* borrowed */
    cue_extent_t unread;
    cue_span_t frames, records;
    cue_buffer_t buffer;
} cue_block_reader_t;

/* Each turns to one segment of a block that has `segments` in all. The first costs at most one
 * read; the second checks all of the segment before it turns to its start. */
typedef int cue_block_opener_fn(cue_block_reader_t *reader, cue_file_t *file, uint32_t segment,
                                uint32_t segments, cue_error_t *error);
cue_block_opener_fn cue_block_open, cue_block_open_checked;
/* Turns to frames of a file that has no index, and may still grow. */
void cue_block_open_frames(cue_block_reader_t *reader, cue_file_t *file, cue_extent_t frames);
/* Returns 1, 0 at the end, or a code. The record lasts until the next call. */
int cue_block_next(cue_block_reader_t *reader, cue_record_t *record, cue_error_t *error);
void cue_block_reader_free(cue_block_reader_t *reader);

/* The bytes of what is open that have not been checked yet: all of them, after an opening. */
static inline uint64_t cue_block_remaining(const cue_block_reader_t *reader) {
    return reader->unread.end - reader->unread.start +
           (uint64_t)(reader->frames.end - reader->frames.at);
}
