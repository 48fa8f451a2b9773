/* The listening end of control connections, which it numbers from 1 as each first speaks. */
#pragma once

#include "base/chain.h"
#include "base/map.h"
#include "live/net/gate.h"
#include "live/net/uplink.h"

/* The caller fills in the first four fields. It must not move once open. */
typedef struct {
    void *context;
    /* Returns why the frame is malformed, which ends that connection; or NULL. */
    const char *(*heard)(void *context, uint32_t link, cue_bytes_t frame);
    /* Once for each link, after its last frame. */
    void (*lost)(void *context, uint32_t link, const char *reason);
    void (*warn)(void *context, const char *sentence);

    cue_endpoint_t endpoint;
    void *socket, *monitor;
    cue_watch_t *watch;
    cue_heap_t heap;
    cue_map_t by_number, by_route;
    cue_chain_t suspects;
    uint32_t links;
    uint64_t probe_at_us, quiet_until_us;
} cue_switchboard_t;

int cue_switchboard_open(cue_switchboard_t *self, cue_loop_t *loop, void *zmq, cue_gate_t *gate,
                         const char *endpoint, const cue_keys_t *keys, cue_error_t *error);

/* The rest are for the loop's thread, or for after it has ended. None blocks. */
void cue_switchboard_send(cue_switchboard_t *self, uint32_t link, cue_bytes_t frame);
void cue_switchboard_say_goodbye(cue_switchboard_t *self, uint32_t link, const char *reason);
/* Call it from the loop's rest, and be woken when it says. */
uint64_t cue_switchboard_rest(cue_switchboard_t *self);
/* Says goodbye to every link, for good, if there is a reason. It may be all zeros. */
void cue_switchboard_close(cue_switchboard_t *self, const char *reason);
