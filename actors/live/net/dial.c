#include "live/net/dial.h"

#include "live/net/sockets.h"
#include <errno.h>
#include <zmq.h>

/* Six days, by when the dial has long been closed. With -1, which means never, libzmq throws away
 * the messages that arrived before the connection closed and had not been read yet. */
enum { RECONNECT_MS = 1 << 29 };

enum {
    EVENTS = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL |
             ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
             ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED
};

/* The key exchange has no time limit, since running into one would look like a refusal. */
static bool set_up(void *socket, const cue_dialling_t *dialling) {
    return cue_socket_set_text(socket, ZMQ_CURVE_SERVERKEY, dialling->server_key) &&
           cue_socket_set_text(socket, ZMQ_CURVE_PUBLICKEY, dialling->keys->public_key) &&
           cue_socket_set_text(socket, ZMQ_CURVE_SECRETKEY, dialling->keys->secret_key) &&
           cue_socket_set(socket, ZMQ_RECONNECT_IVL, RECONNECT_MS) &&
           cue_socket_set(socket, ZMQ_HANDSHAKE_IVL, 0) && cue_socket_set(socket, ZMQ_SNDTIMEO, 0);
}

static int dial(cue_dial_t *self, void *zmq_context, const cue_dialling_t *dialling,
                cue_error_t *error) {
    if (!cue_is_key(dialling->server_key) || !cue_is_key(dialling->keys->secret_key))
        return cue_error_set(error, CUE_EUSAGE, "cannot connect to %s without keys",
                             dialling->endpoint);
    self->socket = cue_socket_new(zmq_context, ZMQ_DEALER, error);
    if (self->socket == NULL) return error->code;
    cue_endpoint_t resolved;
    int code =
        cue_socket_aim(self->socket, dialling->endpoint, dialling->frame_bytes, &resolved, error);
    if (code != 0) return code;
    if (!set_up(self->socket, dialling)) return cue_socket_failed(error, "set up a CURVE socket");
    self->monitor = cue_monitor_new(zmq_context, self->socket, EVENTS, error);
    if (self->monitor == NULL) return error->code;
    if (zmq_connect(self->socket, resolved.text) == 0) return 0;
    return cue_error_set(error, CUE_EUSAGE, "cannot connect to %s: %s", dialling->endpoint,
                         zmq_strerror(errno));
}

int cue_dial_open(cue_dial_t *self, void *zmq_context, const cue_dialling_t *dialling,
                  cue_error_t *error) {
    *self = (cue_dial_t){.state = CUE_DIAL_WAITING};
    int code = dial(self, zmq_context, dialling, error);
    if (code != 0) cue_dial_close(self, 0);
    return code;
}

static cue_dial_state_t after_waiting(int event, int value) {
    switch (event) {
    case ZMQ_EVENT_HANDSHAKE_SUCCEEDED: return CUE_DIAL_CONNECTED;
    case ZMQ_EVENT_CONNECT_RETRIED: return CUE_DIAL_NOBODY;
    case ZMQ_EVENT_DISCONNECTED: return CUE_DIAL_CLOSED;
    /* A listener that cannot decrypt the greeting reads it all and hangs up without a word. One
     * that dies leaves it unread, which resets the connection. */
    case ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL:
        return value == ECONNRESET ? CUE_DIAL_CLOSED : CUE_DIAL_REFUSED;
    default: return CUE_DIAL_REFUSED;
    }
}

cue_dial_state_t cue_dial_check(cue_dial_t *self) {
    int event, value;
    while (cue_monitor_next(self->monitor, &event, &value)) {
        if (self->state == CUE_DIAL_WAITING)
            self->state = after_waiting(event, value);
        else if (self->state == CUE_DIAL_CONNECTED)
            self->state = CUE_DIAL_CLOSED;
    }
    return self->state;
}

void cue_dial_close(cue_dial_t *self, int linger_ms) {
    if (self->monitor != NULL && cue_dial_check(self) == CUE_DIAL_CONNECTED)
        cue_socket_set(self->socket, ZMQ_LINGER, linger_ms);
    cue_monitor_close(&self->monitor, self->socket);
    cue_socket_close(&self->socket);
}

const char *cue_dial_explain(cue_dial_state_t state) {
    static const char *const SENTENCES[] = {
        [CUE_DIAL_WAITING] = "it has not answered",
        [CUE_DIAL_CONNECTED] = "it has gone silent",
        [CUE_DIAL_NOBODY] = "nothing is listening there",
        [CUE_DIAL_REFUSED] = "it refused the key (both ends need the same key file)",
        [CUE_DIAL_CLOSED] = "it closed the connection",
    };
    return SENTENCES[state];
}
