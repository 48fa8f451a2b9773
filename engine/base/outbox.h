/* All that a machine may do to the world: send events, and ask to be woken. An event is encoded
 * as it is sent, so it may borrow from anything. */
#pragma once

#include "base/frame.h"

#define CUE_NEVER UINT64_MAX

typedef struct {
    cue_heap_t *heap;
    CUE_VECTOR(cue_buffer_t) frames;     /* by address */
    CUE_VECTOR(cue_address_t) addressed; /* those that are not empty, in order of first use */
    uint64_t wake_at_us;
} cue_outbox_t;

/* The frame for an address, to append one event or more to before anything else is sent. */
cue_buffer_t *cue_outbox_frame(cue_outbox_t *outbox, cue_address_t to);

/* CUE_SEND(outbox, CUE_BACKEND, task_kill, .task = 7) */
#define CUE_SEND(outbox, to, name, ...)                                                            \
    CUE_PACK((outbox)->heap, cue_outbox_frame(outbox, to), name, __VA_ARGS__)

/* Sends an event on, unchanged. */
void cue_forward(cue_outbox_t *outbox, cue_address_t to, const cue_event_t *event);

/* Asks for a TICK at that time. There is one timer: the earliest request wins, and a TICK clears
 * it, so on each TICK a machine asks again for every deadline that it still has. */
static inline void cue_wake_at(cue_outbox_t *outbox, uint64_t time_us) {
    outbox->wake_at_us = CUE_MIN(outbox->wake_at_us, time_us);
}

/* Hands over each frame, which lasts for that call, and empties the outbox. History's goes first,
 * so that it hears of a cause before another machine can tell it of the effect. */
typedef void cue_carrier_fn(void *context, cue_address_t to, cue_bytes_t frame);
void cue_outbox_drain(cue_outbox_t *outbox, cue_carrier_fn *carry, void *context);
