#include "live/net/endpoint.h"

#include "config/master.h"
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool begins(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool cue_endpoint_is_ipc(const char *endpoint) { return begins(endpoint, "ipc://"); }

typedef struct {
    const char *endpoint;
    cue_tcp_t *tcp;
    cue_error_t *error;
    cue_heap_t heap;
    bool good;
} splitting_t;

/* An endpoint is written as a tcp master is. */
static void split(void *context) {
    splitting_t *self = context;
    const char *scheme = begins(self->endpoint, "tcp://") ? "" : "tcp://";
    const char *url = cue_format(&self->heap, "%s%s", scheme, self->endpoint);
    cue_master_t master;
    int unused;
    self->good = cue_master_parse(url, 1, &self->heap, &master, &unused, self->error) == 0;
    if (!self->good) return;
    snprintf(self->tcp->host, sizeof self->tcp->host, "%s", master.host);
    self->tcp->port = master.port;
}

int cue_endpoint_split(const char *endpoint, cue_tcp_t *tcp, cue_error_t *error) {
    splitting_t splitting = {.endpoint = endpoint, .tcp = tcp, .error = error};
    bool finished = cue_guard(&splitting.heap, split, &splitting);
    cue_heap_clear(&splitting.heap);
    if (!finished) return cue_error_no_memory(error);
    if (splitting.good) return 0;
    return cue_error_set(error, CUE_EUSAGE,
                         "'%.300s' is not HOST:PORT or tcp://HOST:PORT, with a port up to %d and "
                         "any IPv6 address in brackets",
                         endpoint, UINT16_MAX);
}

int cue_endpoint_make(const char *host, int port, cue_endpoint_t *endpoint, cue_error_t *error) {
    bool bracket = strchr(host, ':') != NULL && host[0] != '[';
    snprintf(endpoint->text, sizeof endpoint->text, bracket ? "tcp://[%s]:%d" : "tcp://%s:%d", host,
             port);
    cue_tcp_t checked;
    return cue_endpoint_split(endpoint->text, &checked, error);
}

int cue_endpoint_move(const char *endpoint, const char *host, cue_endpoint_t *moved,
                      cue_error_t *error) {
    cue_tcp_t tcp = {0};
    int code = cue_endpoint_split(endpoint, &tcp, error);
    return code != 0 ? code : cue_endpoint_make(host, tcp.port, moved, error);
}

typedef struct {
    union {
        struct sockaddr any;
        struct sockaddr_storage room;
    };
    socklen_t size;
} address_t;

static int look_up(const char *host, address_t *address, cue_error_t *error) {
    struct addrinfo *found;
    /* Any port will do for choosing a route. */
    int failure = getaddrinfo(host, "9", &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &found);
    if (failure != 0)
        return cue_error_set(error, CUE_ESYSTEM, "cannot find the host %s: %s", host,
                             gai_strerror(failure));
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *each = found; each != NULL; each = each->ai_next)
        if (chosen->ai_family != AF_INET && each->ai_family == AF_INET) chosen = each;
    address->size = chosen->ai_addrlen;
    memcpy(&address->room, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return 0;
}

static int spell(const address_t *address, char text[CUE_HOST_BYTES], cue_error_t *error) {
    int failure =
        getnameinfo(&address->any, address->size, text, CUE_HOST_BYTES, NULL, 0, NI_NUMERICHOST);
    if (failure == 0) return 0;
    return cue_error_set(error, CUE_ESYSTEM, "cannot write an address: %s", gai_strerror(failure));
}

int cue_host_resolve(const char *host, char address[CUE_HOST_BYTES], cue_error_t *error) {
    address_t found = {0};
    int code = look_up(host, &found, error);
    return code != 0 ? code : spell(&found, address, error);
}

int cue_host_toward(const char *host, char address[CUE_HOST_BYTES], cue_error_t *error) {
    address_t there = {0}, here = {.size = sizeof here.room};
    int code = look_up(host, &there, error);
    if (code != 0) return code;
    int probe = socket(there.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe >= 0 && connect(probe, &there.any, there.size) == 0 &&
        getsockname(probe, &here.any, &here.size) == 0)
        code = spell(&here, address, error);
    else
        code = cue_error_set(error, CUE_ESYSTEM, "no route to %s: %s", host, strerror(errno));
    if (probe >= 0) close(probe);
    return code;
}
