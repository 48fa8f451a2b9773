/* The gate answers ZAP (ZeroMQ RFC 27). It keeps no list: a listener's ZAP domain, which peers
 * neither see nor set, is the key that it admits. */
#include "live/net/gate.h"

#include "live/net/service.h"
#include "live/net/sockets.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <zmq.h>

/* ZMQ_ZAP_ENFORCE_DOMAIN, which libzmq 4.3 obeys but declares only among its drafts. */
enum { REFUSE_WITHOUT_HANDLER = 93 };
enum { BACKLOG = 4096 };

struct cue_gate {
    void *zmq_context;
    cue_refused_fn *refused;
    void *context;
    cue_service_t service;
};

enum { VERSION, REQUEST, DOMAIN, ADDRESS, ROUTING_ID, MECHANISM, CLIENT_KEY, FIELDS };
typedef struct {
    char text[CUE_HOST_BYTES]; /* terminated */
    size_t size;
} field_t;

static void receive_request(void *socket, field_t fields[FIELDS]) {
    int more = 1;
    for (size_t i = 0; more; i++) {
        field_t field = {0};
        int size = zmq_recv(socket, field.text, sizeof field.text - 1, 0);
        if (size < 0 || zmq_getsockopt(socket, ZMQ_RCVMORE, &more, &(size_t){sizeof more}) != 0)
            return;
        field.size = (size_t)size;
        if (i < FIELDS && field.size < sizeof field.text) fields[i] = field;
    }
}

static bool is_admitted(const field_t fields[FIELDS]) {
    char key[CUE_KEY_CHARACTERS + 1];
    return strcmp(fields[MECHANISM].text, "CURVE") == 0 &&
           fields[CLIENT_KEY].size == CUE_KEY_BYTES &&
           zmq_z85_encode(key, (const uint8_t *)fields[CLIENT_KEY].text, CUE_KEY_BYTES) != NULL &&
           strcmp(key, fields[DOMAIN].text) == 0;
}

static void answer(void *context) {
    cue_gate_t *self = context;
    void *socket = self->service.socket;
    field_t fields[FIELDS] = {0};
    receive_request(socket, fields);
    bool admitted = is_admitted(fields);
    if (!admitted && self->refused != NULL) self->refused(self->context, fields[ADDRESS].text);
    zmq_send(socket, "1.0", 3, ZMQ_SNDMORE);
    zmq_send(socket, fields[REQUEST].text, fields[REQUEST].size, ZMQ_SNDMORE);
    zmq_send(socket, admitted ? "200" : "400", 3, ZMQ_SNDMORE);
    zmq_send(socket, "", 0, ZMQ_SNDMORE); /* status */
    zmq_send(socket, fields[DOMAIN].text, admitted ? CUE_KEY_CHARACTERS : 0,
             ZMQ_SNDMORE);      /* user */
    zmq_send(socket, "", 0, 0); /* metadata */
}

static int open_gate(cue_gate_t *self, cue_error_t *error) {
    void *socket = cue_socket_new(self->zmq_context, ZMQ_REP, error);
    if (socket == NULL) return error->code;
    self->service = (cue_service_t){.socket = socket, .answer = answer, .context = self};
    if (zmq_bind(socket, "inproc://zeromq.zap.01") != 0)
        return cue_socket_failed(error, "start checking keys");
    return cue_service_start(&self->service, "cue-gate", error);
}

cue_gate_t *cue_gate_new(void *zmq_context, cue_refused_fn *refused, void *context,
                         cue_error_t *error) {
    cue_gate_t *self = malloc(sizeof *self);
    if (self == NULL) {
        cue_error_no_memory(error);
        return NULL;
    }
    *self = (cue_gate_t){.zmq_context = zmq_context, .refused = refused, .context = context};
    if (open_gate(self, error) != 0) cue_gate_destroy(&self);
    return self;
}

void cue_gate_destroy(cue_gate_t **self_p) {
    if (*self_p == NULL) return;
    cue_service_stop(&(*self_p)->service);
    free(*self_p);
    *self_p = NULL;
}

/* libzmq removes whatever is at an ipc path. Only a socket that nobody listens on may go. */
static bool is_taken(const char *ipc_endpoint) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path, ipc_endpoint + strlen("ipc://"), sizeof address.sun_path - 1);
    struct stat status;
    if (lstat(address.sun_path, &status) != 0) return false;
    if (!S_ISSOCK(status.st_mode)) return true;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0) return true;
    bool stale =
        connect(probe, (struct sockaddr *)&address, sizeof address) != 0 && errno == ECONNREFUSED;
    close(probe);
    return !stale;
}

static bool guard(void *socket, const cue_listening_t *listening) {
    return cue_socket_set(socket, ZMQ_CURVE_SERVER, 1) &&
           cue_socket_set_text(socket, ZMQ_CURVE_SECRETKEY, listening->keys->secret_key) &&
           cue_socket_set_text(socket, ZMQ_ZAP_DOMAIN, listening->admitted_key) &&
           cue_socket_set(socket, REFUSE_WITHOUT_HANDLER, 1) &&
           cue_socket_set(socket, ZMQ_BACKLOG, BACKLOG);
}

static int learn_port(void *socket, const char *asked, cue_endpoint_t *bound, cue_error_t *error) {
    cue_tcp_t tcp = {0};
    cue_endpoint_t got;
    if (zmq_getsockopt(socket, ZMQ_LAST_ENDPOINT, got.text, &(size_t){sizeof got.text}) != 0)
        return cue_socket_failed(error, "learn a listener's port");
    int code = cue_endpoint_split(asked, &tcp, error);
    return code != 0 ? code : cue_endpoint_move(got.text, tcp.host, bound, error);
}

int cue_gate_listen(cue_gate_t *self, void *socket, const cue_listening_t *listening,
                    cue_endpoint_t *bound, cue_error_t *error) {
    (void)self; /* It is asked for so that no listener is made without one. */
    const char *endpoint = listening->endpoint;
    if (!cue_is_key(listening->admitted_key) || !cue_is_key(listening->keys->secret_key))
        return cue_error_set(error, CUE_EUSAGE, "cannot listen on %s without keys", endpoint);
    cue_endpoint_t resolved;
    int code = cue_socket_aim(socket, endpoint, listening->frame_bytes, &resolved, error);
    if (code != 0) return code;
    if (!guard(socket, listening)) return cue_socket_failed(error, "set up a CURVE listener");
    bool ipc = cue_endpoint_is_ipc(endpoint), taken = ipc && is_taken(endpoint);
    if (taken || zmq_bind(socket, resolved.text) != 0)
        return cue_error_set(error, CUE_ESYSTEM, "cannot listen on %s: %s", endpoint,
                             zmq_strerror(taken ? EADDRINUSE : errno));
    if (!ipc) return learn_port(socket, endpoint, bound, error);
    *bound = resolved;
    return 0;
}

void *cue_gate_watch(cue_gate_t *self, void *socket, cue_error_t *error) {
    return cue_monitor_new(self->zmq_context, socket,
                           ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_DISCONNECTED, error);
}

cue_peer_news_t cue_gate_news(void *monitor, int *descriptor) {
    int event, value;
    while (cue_monitor_next(monitor, &event, &value)) {
        if (event == ZMQ_EVENT_DISCONNECTED) {
            *descriptor = value;
            return CUE_PEER_GONE;
        }
        if (value == ZMQ_PROTOCOL_ERROR_ZMTP_CRYPTOGRAPHIC ||
            value == ZMQ_PROTOCOL_ERROR_ZMTP_MECHANISM_MISMATCH)
            return CUE_PEER_WRONG_KEY;
    }
    return CUE_PEER_NO_NEWS;
}
