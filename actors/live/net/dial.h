/* One connection to a listener: a CURVE DEALER with no high-water mark. It is never made again,
 * since a reconnect silently loses messages; to try again, close the dial and open another.
 *
 *   WAITING -> CONNECTED -> CLOSED
 *           -> NOBODY, REFUSED or CLOSED
 *
 * It may be sent to at once and in any state, and never blocks. What came before the connection
 * closed can still be received. A listener that is frozen leaves it WAITING or CONNECTED. */
#pragma once

#include "live/net/endpoint.h"
#include "live/net/keys.h"

typedef enum {
    CUE_DIAL_WAITING,
    CUE_DIAL_CONNECTED,
    CUE_DIAL_NOBODY,  /* nothing listens there, or the host cannot be reached */
    CUE_DIAL_REFUSED, /* the listener broke off the key exchange */
    CUE_DIAL_CLOSED
} cue_dial_state_t;

typedef struct {
    void *socket;
    void *monitor; /* when it polls as readable, call cue_dial_check */
    cue_dial_state_t state;
} cue_dial_t;

typedef struct {
    const char *endpoint;   /* tcp or ipc */
    const cue_keys_t *keys; /* the caller's own */
    const char *server_key; /* the listener's public key */
    size_t frame_bytes;     /* a larger frame from the listener closes the connection */
} cue_dialling_t;

/* Waits only to look up a name. On failure there is nothing to close. */
int cue_dial_open(cue_dial_t *self, void *zmq_context, const cue_dialling_t *dialling,
                  cue_error_t *error);
/* Takes in all that the monitor has, without waiting, and returns the state. */
cue_dial_state_t cue_dial_check(cue_dial_t *self);
/* While connected, what is still unsent gets linger_ms to leave, in the background. A dial that is
 * all zeros or closed already is left alone. */
void cue_dial_close(cue_dial_t *self, int linger_ms);

static inline bool cue_dial_is_over(cue_dial_state_t state) { return state > CUE_DIAL_CONNECTED; }
/* Such as "nothing is listening there", to follow an endpoint and a colon. */
const char *cue_dial_explain(cue_dial_state_t state);
