/* libzmq tells of a closed connection only by its descriptor, which may have been reused already,
 * and before its last messages have been read. So the links with that descriptor become suspects,
 * and are probed for a while: sending to one that is really gone fails. */
#include "live/net/switchboard.h"

#include "base/outbox.h"
#include "live/clock.h"
#include "live/net/sockets.h"
#include <errno.h>
#include <zmq.h>

enum { PROBE_PERIOD_US = 5000, MOST_PROBES = 400, WARNING_PERIOD_US = 1000 * 1000 };
/* Of the names that a ROUTER gives its peers. Ours choose none themselves. */
enum { ROUTE_BYTES = 5 };

typedef struct {
    uint32_t number;
    uint64_t route;
    int descriptor;
    const char *fault; /* if set, nothing more passes either way */
    bool reported;
    int probes_left; /* above 0 while it is among the suspects */
    cue_link_t suspicion;
} link_t;

static void suspect(cue_switchboard_t *self, link_t *link) {
    if (link->probes_left == 0) cue_chain_append(&self->suspects, &link->suspicion);
    link->probes_left = MOST_PROBES;
    self->probe_at_us = 0;
}

/* Returns 0 or an errno value. The message is made first, so that no route is left without one. */
static int transmit(cue_switchboard_t *self, const link_t *link, cue_bytes_t frame) {
    zmq_msg_t message;
    if (zmq_msg_init_size(&message, frame.size) != 0) return ENOMEM;
    memcpy(zmq_msg_data(&message), frame.data, frame.size);
    self->watch->stirred = true;
    int sent;
    while ((sent = zmq_send(self->socket, &link->route, ROUTE_BYTES, ZMQ_SNDMORE | ZMQ_DONTWAIT)) <
               0 &&
           errno == EINTR)
        continue;
    int number = sent < 0 ? errno : 0;
    while (sent >= 0 && zmq_msg_send(&message, self->socket, ZMQ_DONTWAIT) < 0 && errno == EINTR)
        continue;
    zmq_msg_close(&message);
    return number;
}

static void part_with(cue_switchboard_t *self, const link_t *link, const char *reason, bool final) {
    cue_buffer_t frame = {0};
    if (CUE_TRY_PACK(&self->heap, &frame, goodbye, reason, final))
        transmit(self, link, cue_buffer_bytes(&frame));
    CUE_VECTOR_FREE(&frame);
}

/* A ROUTER cannot close one connection, but a peer that is told this closes its own end. */
static void cut_off(cue_switchboard_t *self, link_t *link, const char *fault) {
    link->fault = fault;
    part_with(self, link, fault, false);
    suspect(self, link);
}

void cue_switchboard_send(cue_switchboard_t *self, uint32_t number, cue_bytes_t frame) {
    link_t *link = cue_map_get(&self->by_number, number);
    if (link == NULL || link->fault != NULL) return;
    int failure = frame.size <= CUE_FRAME_BYTES ? transmit(self, link, frame) : EMSGSIZE;
    if (failure == ENOMEM || failure == EMSGSIZE)
        cut_off(self, link, "a frame for it was too large to send");
    else if (failure != 0)
        suspect(self, link);
}

void cue_switchboard_say_goodbye(cue_switchboard_t *self, uint32_t number, const char *reason) {
    const link_t *link = cue_map_get(&self->by_number, number);
    if (link != NULL) part_with(self, link, reason, true);
}

static link_t *find_link(cue_switchboard_t *self, zmq_msg_t *route, zmq_msg_t *frame) {
    if (zmq_msg_size(route) != ROUTE_BYTES) return NULL;
    uint64_t key = 0;
    memcpy(&key, zmq_msg_data(route), ROUTE_BYTES);
    link_t *link = cue_map_get(&self->by_route, key);
    if (link != NULL) return link;
    if (!cue_map_try_reserve(&self->heap, &self->by_route) ||
        !cue_map_try_reserve(&self->heap, &self->by_number) ||
        (link = cue_try_alloc(&self->heap, sizeof *link)) == NULL)
        return NULL;
    *link = (link_t){++self->links, key, zmq_msg_get(frame, ZMQ_SRCFD)};
    cue_map_put(&self->heap, &self->by_route, key, link);
    cue_map_put(&self->heap, &self->by_number, link->number, link);
    return link;
}

static void hear(cue_switchboard_t *self, link_t *link, zmq_msg_t *frame) {
    if (link->fault != NULL) return;
    const char *fault = zmq_msg_more(frame)
                            ? "a message has several parts"
                            : self->heard(self->context, link->number,
                                          cue_bytes(zmq_msg_data(frame), zmq_msg_size(frame)));
    if (fault == NULL) return;
    cue_error_t reason;
    cue_error_set(&reason, CUE_EINPUT, "a peer was cut off for a malformed frame: %s", fault);
    self->warn(self->context, reason.message);
    cut_off(self, link, "it sent a malformed frame");
}

static bool receive_part(cue_switchboard_t *self, zmq_msg_t *part) {
    int size;
    while ((size = zmq_msg_recv(part, self->socket, ZMQ_DONTWAIT)) < 0 && errno == EINTR) continue;
    return size >= 0;
}

static bool take_frame(void *context) {
    cue_switchboard_t *self = context;
    zmq_msg_t route, frame;
    zmq_msg_init(&route);
    zmq_msg_init(&frame);
    bool took = receive_part(self, &route) && receive_part(self, &frame);
    link_t *link = took ? find_link(self, &route, &frame) : NULL;
    if (link != NULL) hear(self, link, &frame);
    while (took && zmq_msg_more(&frame) && receive_part(self, &frame)) continue;
    zmq_msg_close(&frame);
    zmq_msg_close(&route);
    return took;
}

static void warn_of_wrong_key(cue_switchboard_t *self) {
    uint64_t now_us = cue_clock_us();
    if (now_us < self->quiet_until_us) return;
    self->quiet_until_us = now_us + WARNING_PERIOD_US;
    cue_error_t warning;
    cue_error_set(&warning, CUE_EINPUT,
                  "a connection to %s was refused: it has the wrong key, or none; both ends need "
                  "the same stagecue.keyFile",
                  self->endpoint.text);
    self->warn(self->context, warning.message);
}

static bool take_news(void *context) {
    cue_switchboard_t *self = context;
    int descriptor;
    cue_peer_news_t news = cue_gate_news(self->monitor, &descriptor);
    if (news == CUE_PEER_WRONG_KEY) warn_of_wrong_key(self);
    if (news == CUE_PEER_GONE) {
        while (take_frame(self)) continue;
        CUE_EACH_VALUE(link_t, link, &self->by_number) {
            if (link->descriptor == descriptor) suspect(self, link);
        }
    }
    return news != CUE_PEER_NO_NEWS;
}

int cue_switchboard_open(cue_switchboard_t *self, cue_loop_t *loop, void *zmq, cue_gate_t *gate,
                         const char *endpoint, const cue_keys_t *keys, cue_error_t *error) {
    self->socket = cue_socket_new(zmq, ZMQ_ROUTER, error);
    if (self->socket == NULL) return error->code;
    cue_socket_set(self->socket, ZMQ_ROUTER_MANDATORY, 1);
    self->monitor = cue_gate_watch(gate, self->socket, error);
    if (self->monitor == NULL) return error->code;
    cue_listening_t listening = {endpoint, keys, keys->public_key, CUE_FRAME_BYTES};
    if (cue_gate_listen(gate, self->socket, &listening, &self->endpoint, error) != 0)
        return error->code;
    self->watch = cue_loop_watch(
        loop, (cue_watch_t){.socket = self->socket, .take = take_frame, .context = self});
    cue_loop_watch(loop,
                   (cue_watch_t){.socket = self->monitor, .take = take_news, .context = self});
    return 0;
}

static void probe(cue_switchboard_t *self, link_t *link) {
    bool gone = transmit(self, link, CUE_EMPTY) == EHOSTUNREACH;
    if ((gone || link->fault != NULL) && !link->reported) {
        link->reported = true;
        self->lost(self->context, link->number,
                   link->fault != NULL ? link->fault : "its connection closed");
    }
    link->probes_left = gone || link->fault != NULL ? 0 : link->probes_left - 1;
    if (link->probes_left == 0) cue_chain_remove(&self->suspects, &link->suspicion);
    if (!gone) return;
    cue_map_remove(&self->by_route, link->route);
    cue_free(cue_map_remove(&self->by_number, link->number));
}

uint64_t cue_switchboard_rest(cue_switchboard_t *self) {
    if (self->suspects.count == 0) return CUE_NEVER;
    uint64_t now_us = cue_clock_us();
    if (now_us >= self->probe_at_us) {
        while (take_frame(self)) continue;
        self->probe_at_us = now_us + PROBE_PERIOD_US;
        CUE_EACH_LINKED(link_t, link, &self->suspects, suspicion) probe(self, link);
    }
    return self->probe_at_us;
}

void cue_switchboard_close(cue_switchboard_t *self, const char *reason) {
    if (self->socket == NULL) return;
    CUE_EACH_VALUE(link_t, link, &self->by_number) {
        if (reason != NULL) part_with(self, link, reason, true);
    }
    cue_monitor_close(&self->monitor, self->socket);
    cue_socket_set(self->socket, ZMQ_LINGER, CUE_LINGER_MS);
    cue_socket_close(&self->socket);
    cue_heap_clear(&self->heap);
}
