/* The dialling end of a control connection: an executor's to the backend, or the driver's to an
 * actor that is hosted elsewhere. Both ends hold the same key pair. */
#pragma once

#include "base/frame.h"
#include "live/loop.h"
#include "live/net/dial.h"

/* The largest frame of a control connection. */
#define CUE_FRAME_BYTES ((size_t)1 << 30)
/* How long the last words on one may take to leave. */
enum { CUE_LINGER_MS = 1000 };

/* It must not move once attached. */
typedef struct {
    cue_dial_t dial;
    cue_watch_t *watch;
    void (*heard)(void *context, cue_bytes_t frame);
    void (*lost)(void *context, const char *reason);
    void *context;
} cue_uplink_t;

typedef struct {
    const char *endpoint;
    const cue_keys_t *keys;
    cue_bytes_t frame;
    uint64_t timeout_us;
} cue_greeting_t;

/* Connects, sends the greeting and waits for one event, which lives in the arena. CUE_ETIMEOUT
 * means that nobody answered, and a later try might do better. A GOODBYE is an error too. After a
 * failure it is closed. */
int cue_uplink_open(cue_uplink_t *self, void *zmq, const cue_greeting_t *greeting,
                    cue_arena_t *arena, cue_event_t *answer, cue_error_t *error);
/* From now on the loop hears each frame, and then the loss. */
void cue_uplink_attach(cue_uplink_t *self, cue_loop_t *loop,
                       void (*heard)(void *context, cue_bytes_t frame),
                       void (*lost)(void *context, const char *reason), void *context);
/* Under the loop's lock. Never blocks. */
void cue_uplink_send(cue_uplink_t *self, cue_bytes_t frame);
/* It may be all zeros. */
void cue_uplink_close(cue_uplink_t *self);
