/* The lines of one split. A split has the lines that begin after its start and no later than its
 * end; the first has the line at 0 too. So it skips one line, and reads past its end for its last.
 */
#include "data/gunzip.h"
#include "data/paths.h"
#include "data/records.h"
#include "data/sources.h"

enum { READ_BYTES = 256 << 10, TAIL_BYTES = 4 << 10, MARK_BYTES = 3 };

typedef struct {
    cue_source_t source;
    cue_body_t *body;
    cue_source_t *table; /* lends the path */
    const char *path;
    cue_file_t **file;
    cue_gunzip_t *gunzip;
    uint64_t file_size, split_end;
    uint64_t buffer_offset; /* of the buffer's first byte, in the file */
    cue_buffer_t buffer;
    size_t at;             /* where the next line begins in the buffer */
    size_t feed, carriage; /* no LF, and no CR, lies from `at` up to these */
    bool exhausted;
} text_t;

static int read_plain(text_t *self, uint8_t *out, size_t *size) {
    uint64_t offset = self->buffer_offset + self->buffer.count;
    /* Little is needed past the split's end, unless its last line is long. */
    uint64_t wanted = offset < self->split_end ? self->split_end - offset : self->buffer.count;
    *size = CUE_MIN(CUE_MIN(*size, wanted + TAIL_BYTES), self->file_size - offset);
    cue_file_t *file = *self->file;
    if (*size == 0 || file->ops->read(file, offset, out, *size, self->body->error) == 0) return 0;
    return cue_body_name_host(self->body);
}

/* Drops the bytes before `at`, and reads more. */
static int refill(text_t *self) {
    cue_body_t *body = self->body;
    cue_buffer_t *buffer = &self->buffer;
    int code = cue_body_check(body);
    if (code != 0) return code;
    buffer->count -= self->at;
    if (self->at > 0) memmove(buffer->items, buffer->items + self->at, buffer->count);
    self->buffer_offset += self->at;
    self->feed = CUE_MAX(self->feed, self->at) - self->at;
    self->carriage = CUE_MAX(self->carriage, self->at) - self->at;
    self->at = 0;
    size_t size = self->gunzip != NULL ? READ_BYTES : CUE_MIN(self->file_size + 1, READ_BYTES);
    if (!CUE_TRY_RESERVE(body->heap, buffer, size)) return cue_body_no_memory(body);
    uint8_t *out = buffer->items + buffer->count;
    code = self->gunzip != NULL ? cue_gunzip_read(self->gunzip, out, &size)
                                : read_plain(self, out, &size);
    if (code != 0) return code;
    buffer->count += size;
    self->exhausted = size == 0;
    return 0;
}

/* Moves *known to the next such byte, or to the end of the buffer. */
static size_t seek(const text_t *self, size_t *known, uint8_t byte) {
    const cue_buffer_t *buffer = &self->buffer;
    size_t from = CUE_MAX(*known, self->at);
    if (from == buffer->count || buffer->items[from] == byte) return *known = from;
    const uint8_t *found = memchr(buffer->items + from, byte, buffer->count - from);
    return *known = found != NULL ? (size_t)(found - buffer->items) : buffer->count;
}

/* Sets *end to where the line at `at` ends in the buffer; false if that needs more bytes. */
static bool find_line_end(text_t *self, size_t *end) {
    size_t feed = seek(self, &self->feed, '\n'), carriage = seek(self, &self->carriage, '\r');
    *end = CUE_MIN(feed, carriage);
    return feed < carriage || carriage + 1 < self->buffer.count || self->exhausted;
}

static void pass_line_end(text_t *self, size_t end) {
    bool is_crlf = end == self->carriage && end + 1 == self->feed;
    self->at = CUE_MIN(end + (is_crlf ? 2 : 1), self->buffer.count);
}

static int next_line(cue_source_t *source, cue_record_t *record) {
    text_t *self = (text_t *)source;
    if (self->buffer_offset + self->at > self->split_end) return 0;
    size_t end;
    while (!find_line_end(self, &end) && end - self->at <= CUE_RECORD_BYTES) {
        int code = refill(self);
        if (code != 0) return code;
    }
    if (end - self->at > CUE_RECORD_BYTES)
        return cue_body_fail(self->body, CUE_UNRETRYABLE, CUE_EINPUT,
                             "cannot read %s: a line is longer than 1 GiB", self->path);
    if (self->at == self->buffer.count) return 0;
    *record = (cue_record_t){{self->buffer.items + self->at, end - self->at}, CUE_EMPTY};
    pass_line_end(self, end);
    return 1;
}

static int skip_line(text_t *self) {
    size_t end;
    while (!find_line_end(self, &end)) {
        self->at = end;
        if (self->buffer_offset + end > self->split_end) return 0;
        int code = refill(self);
        if (code != 0) return code;
    }
    pass_line_end(self, end);
    return 0;
}

static bool begins_with(const cue_buffer_t *buffer, const char *mark) {
    return buffer->count >= strlen(mark) && memcmp(buffer->items, mark, strlen(mark)) == 0;
}

static int skip_mark(text_t *self) {
    while (self->buffer.count < MARK_BYTES && !self->exhausted) {
        int code = refill(self);
        if (code != 0) return code;
    }
    if (begins_with(&self->buffer, "\xff\xfe") || begins_with(&self->buffer, "\xfe\xff"))
        return cue_body_fail(self->body, CUE_UNRETRYABLE, CUE_EINPUT,
                             "cannot read %s: it is UTF-16; convert it to UTF-8", self->path);
    if (!begins_with(&self->buffer, "\xef\xbb\xbf")) return 0;
    self->at = MARK_BYTES;
    self->split_end = CUE_MAX(self->split_end, MARK_BYTES); /* the first line is still ours */
    return 0;
}

static void close_text(cue_source_t *source) {
    text_t *self = (text_t *)source;
    cue_gunzip_free(self->gunzip);
    cue_close_file(self->file);
    CUE_VECTOR_FREE(&self->buffer);
    self->table->close(self->table);
}

static uint64_t offset_of(const cue_number_t *number) {
    return (uint64_t)cue_to_int(cue_bytes(number, sizeof *number));
}

static int read_split(text_t *self, cue_record_t record) {
    const cue_split_t *split = record.value.data;
    self->path = record.key.data;
    if (record.value.size == sizeof *split && memchr(self->path, '\0', record.key.size) != NULL) {
        self->buffer_offset = offset_of(&split->start);
        self->split_end = offset_of(&split->end);
        self->file_size = offset_of(&split->file_size);
        if (self->buffer_offset <= self->file_size) return 0;
    }
    return cue_body_fail(self->body, CUE_UNRETRYABLE, CUE_EUSAGE, "a text split is malformed");
}

static int open_file(text_t *self) {
    cue_body_t *body = self->body;
    self->file = cue_body_hold(body);
    if (self->file == NULL) return CUE_ENOMEM;
    int code = body->io->ops->open(body->io, self->path, self->file, body->error);
    if (code == 0 && (*self->file)->size < self->file_size)
        code = cue_error_set(body->error, CUE_EINPUT,
                             "cannot read %s: it is shorter than when it was listed", self->path);
    if (code != 0) return cue_body_name_host(body);
    if (cue_path_ends_in(self->path, CUE_GZIP_SUFFIX)) {
        self->split_end = UINT64_MAX;
        self->gunzip = cue_gunzip_new(body, *self->file, self->file_size, self->path);
        if (self->gunzip == NULL) return CUE_ENOMEM;
    }
    return self->buffer_offset == 0 ? skip_mark(self) : skip_line(self);
}

cue_source_t *cue_open_text(cue_body_t *body, const cue_step_t *step, uint32_t partition) {
    text_t *self = cue_body_place(body, sizeof *self);
    cue_source_t *table = self != NULL ? cue_open_table(body, step, partition) : NULL;
    if (table == NULL) return NULL;
    *self = (text_t){{next_line, close_text, true}, body, table};
    cue_record_t split;
    int code = table->next(table, &split);
    if (code == 0) return table; /* an empty folder has one partition, of no file */
    return code == 1 && read_split(self, split) == 0 && open_file(self) == 0 ? &self->source : NULL;
}
