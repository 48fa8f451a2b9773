#include "live/net/sockets.h"

#include "base/heap.h"
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>
#include <zmq.h>

/* libzmq's limit is on frames as sent: encrypted, and those of the key exchange among them. */
enum { CURVE_OVERHEAD_BYTES = 33, HANDSHAKE_BYTES = 1024 };

int cue_socket_failed(cue_error_t *error, const char *what) {
    return cue_error_set(error, CUE_ESYSTEM, "cannot %s: %s", what, zmq_strerror(errno));
}

bool cue_socket_set(void *socket, int option, int value) {
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

bool cue_socket_set_text(void *socket, int option, const char *text) {
    return zmq_setsockopt(socket, option, text, strlen(text)) == 0;
}

static bool lift_high_water_marks(void *socket) {
    return cue_socket_set(socket, ZMQ_SNDHWM, 0) && cue_socket_set(socket, ZMQ_RCVHWM, 0);
}

void *cue_socket_new(void *context, int type, cue_error_t *error) {
    void *socket = zmq_socket(context, type);
    if (socket != NULL && lift_high_water_marks(socket) && cue_socket_set(socket, ZMQ_LINGER, 0))
        return socket;
    cue_socket_failed(error, "make a socket");
    cue_socket_close(&socket);
    return NULL;
}

void cue_socket_close(void **socket_p) {
    if (*socket_p != NULL) zmq_close(*socket_p);
    *socket_p = NULL;
}

static int resolve_ipc(const char *endpoint, cue_endpoint_t *resolved, cue_error_t *error) {
    size_t length = strlen(endpoint) - strlen("ipc://");
    size_t longest = sizeof((struct sockaddr_un){0}.sun_path) - 1;
    if (length == 0 || length > longest)
        return cue_error_set(error, CUE_EUSAGE, "the path in '%.300s' must have 1 to %zu bytes",
                             endpoint, longest);
    snprintf(resolved->text, sizeof resolved->text, "%s", endpoint);
    return 0;
}

static int resolve_tcp(void *socket, const char *endpoint, cue_endpoint_t *resolved,
                       cue_error_t *error) {
    cue_tcp_t tcp = {0};
    char address[CUE_HOST_BYTES] = "*";
    int code = cue_endpoint_split(endpoint, &tcp, error);
    bool everywhere = strcmp(tcp.host, "*") == 0;
    if (code == 0 && !everywhere) code = cue_host_resolve(tcp.host, address, error);
    if (code != 0) return code;
    if (!cue_socket_set(socket, ZMQ_IPV6, everywhere || strchr(address, ':') != NULL))
        return cue_socket_failed(error, "set up a socket");
    return cue_endpoint_make(address, tcp.port, resolved, error);
}

int cue_socket_aim(void *socket, const char *endpoint, size_t frame_bytes, cue_endpoint_t *resolved,
                   cue_error_t *error) {
    int64_t limit = CUE_MAX((int64_t)frame_bytes + CURVE_OVERHEAD_BYTES, HANDSHAKE_BYTES);
    if (!lift_high_water_marks(socket) ||
        zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &limit, sizeof limit) != 0)
        return cue_socket_failed(error, "set up a socket");
    return cue_endpoint_is_ipc(endpoint) ? resolve_ipc(endpoint, resolved, error)
                                         : resolve_tcp(socket, endpoint, resolved, error);
}

/* The reader has no high-water mark, so one that is slow cannot stall the context's I/O thread. */
void *cue_monitor_new(void *context, void *watched, int events, cue_error_t *error) {
    static atomic_ullong made;
    char name[48];
    snprintf(name, sizeof name, "inproc://monitor-%llu", atomic_fetch_add(&made, 1));
    void *monitor = cue_socket_new(context, ZMQ_PAIR, error);
    if (monitor == NULL) return NULL;
    if (zmq_socket_monitor(watched, name, events) == 0 && zmq_connect(monitor, name) == 0)
        return monitor;
    cue_socket_failed(error, "watch a socket");
    cue_monitor_close(&monitor, watched);
    return NULL;
}

static int receive_now(void *socket, void *out, size_t capacity) {
    int size;
    do size = zmq_recv(socket, out, capacity, ZMQ_DONTWAIT);
    while (size < 0 && errno == EINTR);
    return size;
}

bool cue_monitor_next(void *monitor, int *event, int *value) {
    struct __attribute__((packed)) {
        uint16_t event;
        int32_t value;
    } head;
    if (receive_now(monitor, &head, sizeof head) != sizeof head) return false;
    *event = head.event;
    *value = head.value;
    receive_now(monitor, &head, 0); /* the endpoint, which the caller knows */
    return true;
}

void cue_monitor_close(void **monitor_p, void *watched) {
    if (*monitor_p == NULL) return;
    zmq_socket_monitor(watched, NULL, 0);
    cue_socket_close(monitor_p);
}
