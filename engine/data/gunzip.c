#include "data/gunzip.h"

#include <zlib.h>

enum { INPUT_BYTES = 64 << 10, GZIP_ONLY = 16 };

struct cue_gunzip {
    cue_body_t *body;
    cue_file_t *file;
    const char *path;
    cue_extent_t unread;
    bool between_members;
    z_stream stream;
    uint8_t input[INPUT_BYTES];
};

/* In the body's heap, so that a failed task need not end the stream. */
static void *allocate(void *heap, unsigned count, unsigned size) {
    return cue_try_resize(heap, NULL, (size_t)count * size);
}

static void release(void *heap, void *memory) {
    (void)heap;
    cue_free(memory);
}

cue_gunzip_t *cue_gunzip_new(cue_body_t *body, cue_file_t *file, uint64_t size, const char *path) {
    cue_gunzip_t *self = cue_body_alloc(body, sizeof *self);
    if (self == NULL) return NULL;
    self->body = body;
    self->file = file;
    self->path = path;
    self->unread.end = size;
    self->stream = (z_stream){.zalloc = allocate, .zfree = release, .opaque = body->heap};
    if (inflateInit2(&self->stream, GZIP_ONLY + MAX_WBITS) == Z_OK) return self;
    cue_body_no_memory(body);
    return NULL;
}

static int read_input(cue_gunzip_t *self) {
    size_t size = CUE_MIN(self->unread.end - self->unread.start, sizeof self->input);
    cue_file_t *file = self->file;
    if (file->ops->read(file, self->unread.start, self->input, size, self->body->error) != 0)
        return cue_body_name_host(self->body);
    self->unread.start += size;
    self->stream.next_in = self->input;
    self->stream.avail_in = (unsigned)size;
    return 0;
}

static int unpack_some(cue_gunzip_t *self) {
    z_stream *stream = &self->stream;
    if (self->between_members && *stream->next_in == 0) { /* padding, as tape archives leave */
        stream->next_in++;
        stream->avail_in--;
        return 0;
    }
    int result = inflate(stream, Z_NO_FLUSH);
    self->between_members = result == Z_STREAM_END;
    if (result == Z_STREAM_END) result = inflateReset(stream);
    if (result == Z_MEM_ERROR) return cue_body_no_memory(self->body);
    if (result == Z_BUF_ERROR)
        return cue_body_fail(self->body, CUE_UNRETRYABLE, CUE_EINPUT,
                             "cannot unpack %s: the gzip data is cut off", self->path);
    if (result == Z_OK) return 0;
    return cue_body_fail(self->body, CUE_UNRETRYABLE, CUE_EINPUT,
                         "cannot unpack %s: it is damaged, or not gzip (%s)", self->path,
                         stream->msg != NULL ? stream->msg : zError(result));
}

int cue_gunzip_read(cue_gunzip_t *self, void *out, size_t *size) {
    z_stream *stream = &self->stream;
    stream->next_out = out;
    stream->avail_out = (unsigned)*size;
    int code = 0;
    while (code == 0 && stream->avail_out == *size) {
        if (stream->avail_in == 0 && self->unread.start < self->unread.end)
            code = read_input(self);
        else if (stream->avail_in == 0 && self->between_members)
            break;
        else
            code = unpack_some(self);
    }
    *size -= stream->avail_out;
    return code;
}

void cue_gunzip_free(cue_gunzip_t *self) {
    if (self == NULL) return;
    inflateEnd(&self->stream);
    cue_free(self);
}
