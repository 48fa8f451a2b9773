/* Who may connect. A libzmq context has one gate, which checks the key of every peer of its
 * listeners on a thread of its own. With no gate running, a listener admits nobody. */
#pragma once

#include "live/net/endpoint.h"
#include "live/net/keys.h"

typedef struct cue_gate cue_gate_t;

/* Called on the gate's thread, for a peer that knew the listener's public key but whose own key is
 * not the one admitted. `address` is its host's. */
typedef void cue_refused_fn(void *context, const char *address);

/* `refused` may be NULL. */
cue_gate_t *cue_gate_new(void *zmq_context, cue_refused_fn *refused, void *context,
                         cue_error_t *error);
/* Call it after closing the listeners, and before ending the context. */
void cue_gate_destroy(cue_gate_t **self_p);

typedef struct {
    const char *endpoint;     /* tcp or ipc */
    const cue_keys_t *keys;   /* the listener's own */
    const char *admitted_key; /* the public key of its peers */
    size_t frame_bytes;       /* a larger frame costs its sender the connection */
} cue_listening_t;

/* Binds the socket as a CURVE server with no high-water mark. *bound is the endpoint as it was
 * given, name or * included, with the port that it got. Any thread may call it. */
int cue_gate_listen(cue_gate_t *self, void *socket, const cue_listening_t *listening,
                    cue_endpoint_t *bound, cue_error_t *error);

/* ---- What a listener sees of its peers ---- */

typedef enum {
    CUE_PEER_NO_NEWS,
    CUE_PEER_WRONG_KEY, /* it has another key file, or no key; libzmq does not say who it was */
    CUE_PEER_GONE       /* admitted or not. Only a hint: descriptors are reused at once */
} cue_peer_news_t;

/* A socket to poll for news; make it before listening. End it with cue_monitor_close. */
void *cue_gate_watch(cue_gate_t *self, void *socket, cue_error_t *error);
/* Takes the next news, without waiting. A peer that is gone had *descriptor as its ZMQ_SRCFD. */
cue_peer_news_t cue_gate_news(void *monitor, int *descriptor);
