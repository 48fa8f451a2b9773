/* A block of another process, as a file. It holds the last chunk that it did not use up. Once it
 * is being read from start to end, it asks for a few chunks ahead and no more, which is all the
 * back-pressure there is: a holder sends nothing that was not asked for. */
#include "live/net/transfer_links.h"

#include "live/net/transfer_wire.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WINDOW_CHUNKS = 4 };
/* A shorter run of reads may well be all that is wanted of the block. */
enum { LEAST_RUN_BYTES = 128 << 10 };

typedef struct {
    uint64_t start, end;
} range_t;

typedef struct {
    cue_file_t file;
    cue_block_client_t *client;
    uint32_t executor;
    cue_endpoint_t endpoint;
    cue_opened_t opened;

    range_t run;           /* the latest reads, which followed one another */
    size_t last_size;      /* of the latest read */
    bool tailing_off;      /* it was shorter than the one before, as the last of a run is */
    range_t coming;        /* asked for and not yet received */
    uint64_t next_request; /* the one that asked for the start of that */
    range_t held;
    uint8_t *bytes; /* of `held` */
} remote_t;

static int blame(const remote_t *self, cue_error_t *error) {
    char holder[32] = "the driver";
    if (self->executor != 0) snprintf(holder, sizeof holder, "executor %" PRIu32, self->executor);
    return cue_error_set(error, error->code, "cannot fetch a block from %s at %s: %s", holder,
                         self->endpoint.text, error->message);
}

static int damaged(cue_error_t *error) {
    return cue_error_set(error, CUE_EINPUT, "a chunk was damaged on its way");
}

static int hold(remote_t *self, const cue_ev_block_chunk_t *chunk, cue_error_t *error) {
    self->held = (range_t){0};
    if (chunk->size > CUE_CHUNK_BYTES) return damaged(error);
    uint8_t *bytes = realloc(self->bytes, CUE_MAX(chunk->size, 1));
    if (bytes == NULL) return cue_error_no_memory(error);
    self->bytes = bytes;
    if (!cue_chunk_unwrap(chunk, bytes)) return damaged(error);
    self->held = (range_t){chunk->offset, chunk->offset + chunk->size};
    return 0;
}

/* Part of a read that is still to do. */
typedef struct {
    uint64_t start, end;
    uint8_t *out;
} wanted_t;

static void advance(wanted_t *wanted, size_t size) {
    wanted->start += size;
    wanted->out += size;
}

static void take_held(const remote_t *self, wanted_t *wanted) {
    if (wanted->start < self->held.start || wanted->start >= self->held.end) return;
    size_t size = CUE_MIN(wanted->end, self->held.end) - wanted->start;
    memcpy(wanted->out, self->bytes + (wanted->start - self->held.start), size);
    advance(wanted, size);
}

/* How much to ask for next. Read-ahead goes no further than half the run so far, which bounds what
 * is wasted when the reader stops. */
static uint64_t next_size(const remote_t *self, const wanted_t *wanted) {
    uint64_t from = self->coming.end, run = wanted->start - self->run.start;
    uint64_t ahead = run >= LEAST_RUN_BYTES && !self->tailing_off ? run / 2 : 0;
    uint64_t step = CUE_MIN(ahead / 2, CUE_CHUNK_BYTES);
    if (from < wanted->end)
        step = CUE_MAX(step, CUE_MIN(wanted->end - from, CUE_CHUNK_BYTES));
    else if (from + step > wanted->end + ahead)
        return 0;
    return CUE_MIN(step, self->file.size - from);
}

static int fill_window(remote_t *self, cue_link_t *link, const wanted_t *wanted,
                       cue_error_t *error) {
    while (link->last_request + 1 - self->next_request < WINDOW_CHUNKS) {
        uint64_t size = next_size(self, wanted);
        if (size == 0) break;
        int code =
            cue_link_ask(link,
                         CUE_EVENT(block_read, ++link->last_request, self->opened, self->coming.end,
                                   (uint32_t)size, cue_link_compresses(self->client)),
                         error);
        if (code != 0) return code;
        self->coming.end += size;
    }
    return 0;
}

static int take_chunk(remote_t *self, cue_link_t *link, wanted_t *wanted, cue_error_t *error) {
    cue_ev_block_chunk_t chunk;
    int code = cue_link_await(self->client, link, self->next_request++, &chunk, error);
    if (code != 0) return code;
    if (chunk.offset != wanted->start || chunk.size == 0 ||
        chunk.size > self->coming.end - self->coming.start)
        return damaged(error);
    self->coming.start += chunk.size;
    if (self->coming.start > wanted->end) {
        code = hold(self, &chunk, error);
        take_held(self, wanted);
        return code;
    }
    if (!cue_chunk_unwrap(&chunk, wanted->out)) return damaged(error);
    advance(wanted, chunk.size);
    return 0;
}

static int fetch_range(remote_t *self, wanted_t *wanted, cue_error_t *error) {
    bool kept;
    cue_link_t *link = cue_link_lease(self->client, self->endpoint.text, self, &kept, error);
    if (link == NULL) return error->code;
    if (!kept || self->coming.start != wanted->start) {
        /* Read-ahead that went to waste must be earned again. */
        if (self->coming.start < self->coming.end) self->run.start = wanted->start;
        self->coming = (range_t){wanted->start, wanted->start};
        self->next_request = link->last_request + 1;
    }
    int code = 0;
    while (code == 0 && wanted->start < wanted->end) {
        code = fill_window(self, link, wanted, error);
        if (code == 0) code = take_chunk(self, link, wanted, error);
    }
    bool expecting = code == 0 && self->coming.start < self->coming.end;
    cue_link_release(self->client, link, expecting ? self : NULL);
    return code;
}

static int read_remote(cue_file_t *file, uint64_t offset, void *out, size_t size,
                       cue_error_t *error) {
    remote_t *self = (remote_t *)file;
    if (offset > file->size || size > file->size - offset) {
        cue_error_set(error, CUE_EINPUT, "it is cut short");
        return blame(self, error);
    }
    if (size == 0) return 0;
    wanted_t wanted = {offset, offset + size, out};
    self->run = (range_t){offset == self->run.end ? self->run.start : offset, wanted.end};
    self->tailing_off = size < self->last_size;
    self->last_size = size;
    take_held(self, &wanted);
    if (wanted.start == wanted.end || fetch_range(self, &wanted, error) == 0) return 0;
    return blame(self, error);
}

static void close_remote(cue_file_t *file) {
    remote_t *self = (remote_t *)file;
    if (self->opened.handle != 0)
        cue_link_close_file(self->client, self->endpoint.text, self, self->opened.handle);
    free(self->bytes);
    free(self);
}

static int open_remote(remote_t *self, cue_block_id_t id, cue_error_t *error) {
    bool kept;
    cue_link_t *link = cue_link_lease(self->client, self->endpoint.text, self, &kept, error);
    if (link == NULL) return error->code;
    uint64_t request = ++link->last_request;
    cue_ev_block_chunk_t chunk = {0};
    int code = cue_link_ask(
        link, CUE_EVENT(block_open, request, id, cue_link_compresses(self->client)), error);
    if (code == 0) code = cue_link_await(self->client, link, request, &chunk, error);
    if (code == 0) code = hold(self, &chunk, error);
    cue_link_release(self->client, link, NULL);
    self->opened = chunk.opened;
    self->file.size = chunk.opened.size;
    if (code != 0) return code;
    bool whole = self->held.start == 0 && self->held.end == self->file.size;
    if (whole) self->file.memory = self->bytes;
    return whole || self->opened.handle != 0 ? 0 : damaged(error);
}

int cue_block_fetch(void *context, const cue_peer_t *holder, cue_block_id_t id, cue_file_t **file,
                    cue_error_t *error) {
    static const cue_file_ops_t OPS = {.read = read_remote, .close = close_remote};
    remote_t *self = malloc(sizeof *self);
    if (self == NULL) return cue_error_no_memory(error);
    *self = (remote_t){.file.ops = &OPS, .client = context, .executor = holder->executor};
    snprintf(self->endpoint.text, sizeof self->endpoint.text, "%s",
             holder->endpoint != NULL ? holder->endpoint : "");
    if (open_remote(self, id, error) == 0) {
        *file = &self->file;
        return 0;
    }
    int code = blame(self, error);
    close_remote(&self->file);
    return code;
}
