/* What listeners and dials share. These are libzmq's own sockets, since czmq aborts where libzmq
 * returns an error. */
#pragma once

#include "live/net/endpoint.h"

/* One with no high-water mark and no linger; NULL on failure. */
void *cue_socket_new(void *context, int type, cue_error_t *error);
void cue_socket_close(void **socket_p);

/* Sets the error from errno, as "cannot WHAT: cause". */
int cue_socket_failed(cue_error_t *error, const char *what);

bool cue_socket_set(void *socket, int option, int value);
bool cue_socket_set_text(void *socket, int option, const char *text);

/* Readies a socket for a tcp or ipc endpoint, on which a frame over frame_bytes ends the
 * connection. Gives the endpoint as libzmq must be told it. */
int cue_socket_aim(void *socket, const char *endpoint, size_t frame_bytes, cue_endpoint_t *resolved,
                   cue_error_t *error);

/* A socket to poll, which has the ZMQ_EVENTs of the one watched. NULL on failure. */
void *cue_monitor_new(void *context, void *watched, int events, cue_error_t *error);
/* Never waits. Returns false if there is no event. */
bool cue_monitor_next(void *monitor, int *event, int *value);
/* Call it before closing the socket watched. */
void cue_monitor_close(void **monitor_p, void *watched);
