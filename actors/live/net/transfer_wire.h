/* What the two ends of a block transfer share. A message is one event of table/transfer.def. */
#pragma once

#include "base/error.h"
#include "events.h"

enum {
    CUE_CHUNK_BYTES = 256 << 10,
    CUE_REQUEST_FRAME_BYTES = 1 << 10,
    CUE_ANSWER_FRAME_BYTES = CUE_CHUNK_BYTES + (1 << 10)
};

/* Sends the event as one frame, after `routing_id` unless that is empty. Never waits. */
bool cue_transfer_send(void *socket, cue_bytes_t routing_id, const cue_event_t *event);

uint64_t cue_transfer_digest(cue_bytes_t bytes, uint64_t seed);

/* Fills in the size, checksum and bytes of a chunk that has its offset. If there is `room`, which
 * holds CUE_CHUNK_BYTES, they are compressed into it where that saves a quarter. */
void cue_chunk_wrap(cue_ev_block_chunk_t *chunk, cue_bytes_t plain, void *room);
/* Writes the chunk's `size` bytes. Returns false if it is damaged. */
bool cue_chunk_unwrap(const cue_ev_block_chunk_t *chunk, void *out);
