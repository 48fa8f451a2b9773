/* What a server and its clients share: where they meet, and what a message is.
 *
 * A client sends a request and waits for its answer. Each is one frame: a JSON object, a NUL, and
 * then bytes that need not be text. Every object has "protocol". docs/command-line.md lists the
 * requests. A client ignores empty frames, which the server sends to see if it is still there. */
#pragma once

#include "live/net/endpoint.h"
#include "live/net/keys.h"
#include "run/run.h"
#include <zmq.h>

enum { CUE_SERVER_PROTOCOL = 1, CUE_SERVER_FRAME_BYTES = 128 << 20 };

typedef struct {
    cue_endpoint_t endpoint;
    cue_keys_t keys;
} cue_venue_t;

/* With no endpoint it is $STAGECUE_SERVER, or else the user's private socket. An ipc socket has a
 * key of its own beside it unless stagecue.keyFile is set, which a server makes if need be. */
int cue_venue_find(cue_venue_t *venue, const char *endpoint, const cue_conf_t *conf, bool is_server,
                   cue_error_t *error);

/* Takes over the object. False, with errno set, if the frame was not sent. */
bool cue_missive_send(void *socket, json_t *object, cue_bytes_t rest);
/* The object of a frame, for the caller to free; NULL if it is of no or of another protocol. */
json_t *cue_missive_open(zmq_msg_t *frame, cue_bytes_t *rest, cue_error_t *error);

/* A request to run, as the object and the rest of a missive. The caller frees *rest. */
json_t *cue_request_pack(const cue_request_t *request, bool detaches, char **rest, size_t *size);
/* The request borrows the bytes. */
bool cue_request_unpack(cue_request_t *request, const json_t *object, cue_bytes_t rest);
