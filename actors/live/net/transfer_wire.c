#include "live/net/transfer_wire.h"

#include "codec.h"
#include <errno.h>
#include <lz4.h>
#include <string.h>
#include <xxhash.h>
#include <zmq.h>

/* Below this a chunk is a packet or two anyway. A larger one is judged by this much of it. */
enum { SAMPLE_BYTES = 4 << 10 };

static bool send_routing_id(void *socket, cue_bytes_t id) {
    while (zmq_send(socket, id.data, id.size, ZMQ_SNDMORE | ZMQ_DONTWAIT) < 0)
        if (errno != EINTR) return false;
    return true;
}

bool cue_transfer_send(void *socket, cue_bytes_t routing_id, const cue_event_t *event) {
    const void *body = &event->hello; /* every body starts where the union does */
    size_t size = cue_pack_event(event->type, body, NULL, 0);
    zmq_msg_t message;
    if (zmq_msg_init_size(&message, size) != 0) return false;
    cue_pack_event(event->type, body, zmq_msg_data(&message), size);
    bool good = routing_id.size == 0 || send_routing_id(socket, routing_id);
    while (good && zmq_msg_send(&message, socket, ZMQ_DONTWAIT) < 0) good = errno == EINTR;
    zmq_msg_close(&message);
    return good;
}

uint64_t cue_transfer_digest(cue_bytes_t bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data, bytes.size, seed);
}

/* 0 unless it saves a quarter. */
static int compress(const char *plain, size_t size, void *room) {
    return LZ4_compress_default(plain, room, (int)size, (int)(size - size / 4));
}

static int compress_if_it_pays(cue_bytes_t plain, void *room) {
    if (room == NULL || plain.size < SAMPLE_BYTES) return 0;
    const char *middle = (const char *)plain.data + (plain.size - SAMPLE_BYTES) / 2;
    return compress(middle, SAMPLE_BYTES, room) > 0 ? compress(plain.data, plain.size, room) : 0;
}

void cue_chunk_wrap(cue_ev_block_chunk_t *chunk, cue_bytes_t plain, void *room) {
    int packed_size = compress_if_it_pays(plain, room);
    chunk->size = (uint32_t)plain.size;
    chunk->checksum = cue_transfer_digest(plain, chunk->offset);
    chunk->bytes = packed_size > 0 ? cue_bytes(room, (size_t)packed_size) : plain;
}

bool cue_chunk_unwrap(const cue_ev_block_chunk_t *chunk, void *out) {
    int size = (int)chunk->size;
    if (chunk->size > CUE_CHUNK_BYTES || chunk->bytes.size > chunk->size) return false;
    if (chunk->bytes.size == chunk->size)
        memcpy(out, chunk->bytes.data, chunk->size);
    else if (LZ4_decompress_safe(chunk->bytes.data, out, (int)chunk->bytes.size, size) != size)
        return false;
    return cue_transfer_digest(cue_bytes(out, chunk->size), chunk->offset) == chunk->checksum;
}
