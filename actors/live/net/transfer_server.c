/* The holder's end. It keeps a block open for each reader, so that the block stays readable when
 * the store drops it. Readers die without closing, and may be more than there are descriptors, so
 * a hold is given up when it is idle or crowded out. The next read then opens the block again, and
 * is refused if it has changed. */
#include "live/net/transfer.h"

#include "base/frame.h"
#include "live/clock.h"
#include "live/net/service.h"
#include "live/net/sockets.h"
#include "live/net/transfer_wire.h"
#include <stdlib.h>
#include <zmq.h>

/* Sending WHOLE_BYTES takes about as long as a second round trip. */
enum { WHOLE_BYTES = 64 << 10, END_BYTES = 8 << 10 };
enum { HOLDS = 128, IDLE_US = 120 * 1000 * 1000 };

typedef struct {
    cue_file_t *file; /* NULL if this one is free */
    uint64_t handle, used_us;
} hold_t;

struct cue_block_server {
    cue_service_t service;
    cue_io_t *io;
    cue_heap_t heap;
    cue_arena_t arena;
    cue_error_t error;
    uint64_t last_handle;
    hold_t holds[HOLDS];
    /* Last, and never cleared, so that they cost no memory until they are used. */
    uint8_t plain[CUE_CHUNK_BYTES], packed[CUE_CHUNK_BYTES];
};

/* ---- Holds ---- */

static void let_go(hold_t *hold) {
    if (hold != NULL && hold->file != NULL) hold->file->ops->close(hold->file);
    if (hold != NULL) *hold = (hold_t){0};
}

static hold_t *find_hold(cue_block_server_t *self, uint64_t handle) {
    for (hold_t *hold = self->holds; hold < self->holds + HOLDS; hold++)
        if (hold->file != NULL && hold->handle == handle) return hold;
    return NULL;
}

/* Takes over the file. */
static hold_t *add_hold(cue_block_server_t *self, cue_file_t *file) {
    uint64_t now_us = cue_clock_us();
    hold_t *oldest = self->holds;
    for (hold_t *hold = self->holds; hold < self->holds + HOLDS; hold++) {
        if (hold->file != NULL && now_us - hold->used_us > IDLE_US) let_go(hold);
        if (hold->used_us < oldest->used_us) oldest = hold;
    }
    let_go(oldest);
    *oldest = (hold_t){.file = file, .used_us = now_us};
    return oldest;
}

/* ---- Reading ---- */

/* The bytes last until the next call. */
static int view(cue_block_server_t *self, cue_file_t *file, uint64_t offset, size_t size,
                cue_bytes_t *bytes) {
    if (size > CUE_CHUNK_BYTES || offset > file->size || size > file->size - offset)
        return cue_error_set(&self->error, CUE_EINPUT, "the read is out of bounds");
    const uint8_t *memory = file->memory;
    *bytes = cue_bytes(memory != NULL ? memory + offset : self->plain, size);
    return memory != NULL ? 0 : file->ops->read(file, offset, self->plain, size, &self->error);
}

/* A digest of the size and both ends of a block that is not small. */
static int stamp(cue_block_server_t *self, cue_file_t *file, uint64_t *digest) {
    const uint64_t offsets[] = {0, file->size - END_BYTES};
    *digest = file->size;
    for (size_t i = 0; i < CUE_LENGTH(offsets); i++) {
        cue_bytes_t end = {0};
        int code = view(self, file, offsets[i], END_BYTES, &end);
        if (code != 0) return code;
        *digest = cue_transfer_digest(end, *digest);
    }
    return 0;
}

static int send_chunk(cue_block_server_t *self, cue_bytes_t peer, cue_file_t *file,
                      const cue_ev_block_read_t *read) {
    cue_bytes_t plain = {0};
    int code = view(self, file, read->offset, read->size, &plain);
    if (code != 0) return code;
    cue_event_t *answer = CUE_EVENT(block_chunk, read->request, read->opened, read->offset);
    cue_chunk_wrap(&answer->block_chunk, plain, read->compress ? self->packed : NULL);
    return cue_transfer_send(self->service.socket, peer, answer)
               ? 0
               : cue_error_no_memory(&self->error);
}

static int open_block(cue_block_server_t *self, cue_bytes_t peer, const cue_ev_block_open_t *open) {
    cue_file_t *file;
    int code = self->io->ops->open_block(self->io, NULL, open->id, &file, &self->error);
    if (code != 0) return code;
    bool whole = file->size <= WHOLE_BYTES;
    cue_ev_block_read_t read = {.request = open->request,
                                .opened = {open->id, whole ? 0 : ++self->last_handle, file->size},
                                .offset = whole ? 0 : file->size - END_BYTES,
                                .size = whole ? (uint32_t)file->size : END_BYTES,
                                .compress = open->compress};
    if (!whole) code = stamp(self, file, &read.opened.stamp);
    if (code == 0) code = send_chunk(self, peer, file, &read);
    if (code == 0 && !whole)
        add_hold(self, file)->handle = read.opened.handle;
    else
        file->ops->close(file);
    return code;
}

static hold_t *hold_again(cue_block_server_t *self, const cue_opened_t *opened) {
    cue_file_t *file;
    if (self->io->ops->open_block(self->io, NULL, opened->id, &file, &self->error) != 0)
        return NULL;
    uint64_t digest;
    if (stamp(self, file, &digest) != 0 || digest != opened->stamp) {
        cue_error_set(&self->error, CUE_EINPUT, "the block was replaced while it was being read");
        file->ops->close(file);
        return NULL;
    }
    hold_t *hold = add_hold(self, file);
    hold->handle = opened->handle;
    return hold;
}

static int read_block(cue_block_server_t *self, cue_bytes_t peer, const cue_ev_block_read_t *read) {
    hold_t *hold = find_hold(self, read->opened.handle);
    if (hold == NULL) hold = hold_again(self, &read->opened);
    if (hold == NULL) return self->error.code;
    hold->used_us = cue_clock_us();
    return send_chunk(self, peer, hold->file, read);
}

/* ---- Requests ---- */

static void refuse(cue_block_server_t *self, cue_bytes_t peer, uint64_t request) {
    cue_transfer_send(self->service.socket, peer,
                      CUE_EVENT(block_refused, request, self->error.message));
}

static void obey(cue_block_server_t *self, cue_bytes_t peer, cue_bytes_t frame) {
    cue_cursor_t cursor = cue_cursor(frame, &self->arena);
    cue_event_t event;
    if (!cue_unpack_event(&cursor, &event) || cursor.at != cursor.end) return;
    if (event.type == CUE_EV_BLOCK_OPEN && open_block(self, peer, &event.block_open) != 0)
        refuse(self, peer, event.block_open.request);
    if (event.type == CUE_EV_BLOCK_READ && read_block(self, peer, &event.block_read) != 0)
        refuse(self, peer, event.block_read.request);
    if (event.type == CUE_EV_BLOCK_CLOSE) let_go(find_hold(self, event.block_close.handle));
}

static cue_bytes_t bytes_of(zmq_msg_t *message) {
    return cue_bytes(zmq_msg_data(message), zmq_msg_size(message));
}

/* Takes one whole message, and ignores it unless it is one frame that holds one request. */
static void answer(void *context) {
    cue_block_server_t *self = context;
    zmq_msg_t peer, frame;
    zmq_msg_init(&peer);
    zmq_msg_init(&frame);
    size_t frames = 0;
    bool more = zmq_msg_recv(&peer, self->service.socket, 0) >= 0;
    for (; more && zmq_msg_recv(&frame, self->service.socket, 0) >= 0; frames++)
        more = zmq_msg_more(&frame);
    if (frames == 1) obey(self, bytes_of(&peer), bytes_of(&frame));
    zmq_msg_close(&peer);
    zmq_msg_close(&frame);
    cue_arena_reset(&self->arena);
}

cue_block_server_t *cue_block_server_new(void *zmq_context, cue_gate_t *gate, cue_io_t *io,
                                         const char *endpoint, const cue_keys_t *keys,
                                         cue_endpoint_t *bound, cue_error_t *error) {
    cue_block_server_t *self = malloc(sizeof *self);
    if (self == NULL) {
        cue_error_no_memory(error);
        return NULL;
    }
    memset(self, 0, offsetof(cue_block_server_t, plain));
    self->io = io;
    self->arena.heap = &self->heap;
    /* A later server on the same port must not mistake this one's handles for its own. */
    self->last_handle = cue_clock_us();
    void *socket = cue_socket_new(zmq_context, ZMQ_ROUTER, error);
    self->service = (cue_service_t){.socket = socket, .answer = answer, .context = self};
    cue_listening_t listening = {endpoint, keys, keys->public_key, CUE_REQUEST_FRAME_BYTES};
    if (socket == NULL || cue_gate_listen(gate, socket, &listening, bound, error) != 0 ||
        cue_service_start(&self->service, "cue-blocks", error) != 0)
        cue_block_server_destroy(&self);
    return self;
}

void cue_block_server_destroy(cue_block_server_t **self_p) {
    cue_block_server_t *self = *self_p;
    if (self == NULL) return;
    cue_service_stop(&self->service);
    for (size_t i = 0; i < HOLDS; i++) let_go(&self->holds[i]);
    cue_heap_clear(&self->heap);
    free(self);
    *self_p = NULL;
}
