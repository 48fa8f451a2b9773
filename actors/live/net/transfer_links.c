#include "live/net/transfer_links.h"

#include "base/frame.h"
#include "live/clock.h"
#include "live/net/sockets.h"
#include "live/net/transfer_wire.h"
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

/* How often a wait looks at the flags that break it off. */
enum { GLANCE_MS = 50 };

struct cue_block_client {
    void *zmq_context;
    cue_block_client_options_t options;
    atomic_bool stopped;
    pthread_mutex_t lock;
    pthread_cond_t released;
    uint64_t leases;
    cue_link_t links[];
};

static _Thread_local const atomic_bool *heeded;

void cue_block_fetch_heed(const atomic_bool *stop) { heeded = stop; }

static int check_stop(cue_block_client_t *self, cue_error_t *error) {
    if (!atomic_load(&self->stopped) && (heeded == NULL || !atomic_load(heeded))) return 0;
    return cue_error_set(error, CUE_ECANCELLED, "the wait was broken off");
}

/* ---- Leases ---- */

/* From best to worst. */
typedef enum { OWN, IDLE, UNUSED, READING_AHEAD, ELSEWHERE, LEASED } fit_t;

static fit_t fit(const cue_link_t *link, const char *endpoint, const void *reader) {
    if (link->leased) return LEASED;
    if (link->endpoint.text[0] == '\0') return UNUSED;
    if (strcmp(link->endpoint.text, endpoint) != 0) return ELSEWHERE;
    if (link->reader == NULL) return IDLE;
    return link->reader == reader ? OWN : READING_AHEAD;
}

/* Of links that fit equally well, the one unused for longest, then the first. */
static fit_t choose(cue_block_client_t *self, const char *endpoint, const void *reader,
                    cue_link_t **chosen) {
    fit_t best = LEASED;
    *chosen = self->links;
    for (cue_link_t *link = self->links; link < self->links + self->options.connections; link++) {
        fit_t this = fit(link, endpoint, reader);
        if (this > best || (this == best && link->last_lease >= (*chosen)->last_lease)) continue;
        best = this;
        *chosen = link;
    }
    return best;
}

static void await_release(cue_block_client_t *self) {
    uint64_t until_us = cue_clock_us() + GLANCE_MS * 1000;
    struct timespec until = {(time_t)(until_us / 1000000), (long)(until_us % 1000000 * 1000)};
    pthread_cond_clockwait(&self->released, &self->lock, CLOCK_MONOTONIC, &until);
}

static fit_t take(cue_block_client_t *self, const char *endpoint, const void *reader,
                  cue_link_t **link, cue_error_t *error) {
    pthread_mutex_lock(&self->lock);
    fit_t found;
    while ((found = choose(self, endpoint, reader, link)) == LEASED && check_stop(self, error) == 0)
        await_release(self);
    if (found != LEASED) {
        (*link)->leased = true;
        (*link)->reader = NULL;
        (*link)->last_lease = ++self->leases;
        snprintf((*link)->endpoint.text, sizeof(cue_endpoint_t), "%s", endpoint);
    }
    pthread_mutex_unlock(&self->lock);
    return found;
}

/* A new holder often replaces one that has died, whose links would keep their descriptors. */
static void close_dead_links(cue_block_client_t *self) {
    pthread_mutex_lock(&self->lock);
    for (cue_link_t *link = self->links; link < self->links + self->options.connections; link++) {
        if (link->leased || link->dial.socket == NULL) continue;
        if (!cue_dial_is_over(cue_dial_check(&link->dial))) continue;
        cue_dial_close(&link->dial, 0);
        link->endpoint.text[0] = '\0';
        link->reader = NULL;
    }
    pthread_mutex_unlock(&self->lock);
}

cue_link_t *cue_link_lease(cue_block_client_t *client, const char *endpoint, const void *reader,
                           bool *kept, cue_error_t *error) {
    cue_link_t *link;
    fit_t found = take(client, endpoint, reader, &link, error);
    if (found == LEASED) return NULL;
    bool usable =
        found != UNUSED && found != ELSEWHERE && !cue_dial_is_over(cue_dial_check(&link->dial));
    *kept = usable && found == OWN;
    if (usable) return link;
    close_dead_links(client);
    cue_dial_close(&link->dial, 0);
    const cue_keys_t *keys = &client->options.keys;
    cue_dialling_t dialling = {endpoint, keys, keys->public_key, CUE_ANSWER_FRAME_BYTES};
    if (cue_dial_open(&link->dial, client->zmq_context, &dialling, error) == 0) return link;
    if (error->code == CUE_EUSAGE) error->code = CUE_EINPUT;
    cue_link_release(client, link, NULL);
    return NULL;
}

/* Under the lock, by whoever may use the socket. */
static void send_closes(cue_link_t *link) {
    for (size_t i = 0; i < link->close_count && link->dial.socket != NULL; i++)
        cue_transfer_send(link->dial.socket, CUE_EMPTY, CUE_EVENT(block_close, link->closes[i]));
    link->close_count = 0;
}

void cue_link_release(cue_block_client_t *client, cue_link_t *link, const void *reader) {
    zmq_msg_close(&link->answer);
    zmq_msg_init(&link->answer);
    pthread_mutex_lock(&client->lock);
    send_closes(link);
    if (link->dial.socket == NULL) link->endpoint.text[0] = '\0';
    link->leased = false;
    link->reader = reader;
    pthread_cond_signal(&client->released);
    pthread_mutex_unlock(&client->lock);
}

void cue_link_close_file(cue_block_client_t *client, const char *endpoint, const void *reader,
                         uint64_t handle) {
    pthread_mutex_lock(&client->lock);
    cue_link_t *carrier = NULL;
    for (cue_link_t *link = client->links; link < client->links + client->options.connections;
         link++) {
        if (strcmp(link->endpoint.text, endpoint) != 0) continue;
        /* Behind its own read-ahead, or the holder would open the block again for that. */
        if (carrier == NULL || link->reader == reader) carrier = link;
        if (link->reader == reader) link->reader = NULL;
    }
    if (carrier != NULL && carrier->close_count < CUE_LINK_CLOSES)
        carrier->closes[carrier->close_count++] = handle;
    if (carrier != NULL && !carrier->leased) send_closes(carrier);
    pthread_mutex_unlock(&client->lock);
}

/* ---- Requests and answers ---- */

bool cue_link_compresses(const cue_block_client_t *client) { return client->options.compress; }

int cue_link_ask(cue_link_t *link, const cue_event_t *request, cue_error_t *error) {
    if (cue_transfer_send(link->dial.socket, CUE_EMPTY, request)) return 0;
    if (errno == ENOMEM) return cue_error_no_memory(error);
    return 0; /* The connection is over, and the wait for the answer will say how. */
}

static int receive(cue_block_client_t *self, cue_link_t *link, cue_error_t *error) {
    uint64_t since_us = cue_clock_us();
    zmq_pollitem_t items[] = {{.socket = link->dial.socket, .events = ZMQ_POLLIN},
                              {.socket = link->dial.monitor, .events = ZMQ_POLLIN}};
    while (zmq_msg_recv(&link->answer, link->dial.socket, ZMQ_DONTWAIT) < 0) {
        if (errno != EAGAIN && errno != EINTR) return cue_socket_failed(error, "receive");
        if (check_stop(self, error) != 0) return error->code;
        if (cue_dial_is_over(link->dial.state))
            return cue_error_set(error, CUE_EINPUT, "%s", cue_dial_explain(link->dial.state));
        if (cue_clock_us() - since_us > self->options.timeout_us)
            return cue_error_set(error, CUE_EINPUT, "no answer in %g s (spark.network.timeout)",
                                 (double)self->options.timeout_us / 1e6);
        if (zmq_poll(items, 2, GLANCE_MS) > 0 && items[1].revents != 0) cue_dial_check(&link->dial);
    }
    return 0;
}

/* 0 if the answer is malformed, since requests count from 1. */
static uint64_t decode(cue_link_t *link, cue_event_t *event) {
    cue_arena_reset(&link->arena);
    cue_cursor_t cursor = cue_cursor(
        cue_bytes(zmq_msg_data(&link->answer), zmq_msg_size(&link->answer)), &link->arena);
    if (zmq_msg_more(&link->answer) || !cue_unpack_event(&cursor, event)) return 0;
    if (event->type == CUE_EV_BLOCK_CHUNK) return event->block_chunk.request;
    return event->type == CUE_EV_BLOCK_REFUSED ? event->block_refused.request : 0;
}

int cue_link_await(cue_block_client_t *client, cue_link_t *link, uint64_t request,
                   cue_ev_block_chunk_t *chunk, cue_error_t *error) {
    cue_event_t event = {0};
    for (uint64_t answered = 0; answered != request;) {
        int code = receive(client, link, error);
        if (code == 0) answered = decode(link, &event);
        if (code == 0 && (answered == 0 || answered > request))
            code = cue_error_set(error, CUE_EINPUT, "its answer is malformed");
        if (code != 0) {
            cue_dial_close(&link->dial, 0);
            return code;
        }
    }
    if (event.type == CUE_EV_BLOCK_REFUSED)
        return cue_error_set(error, CUE_EINPUT, "%s", event.block_refused.reason);
    *chunk = event.block_chunk;
    return 0;
}

/* ---- The client ---- */

cue_block_client_t *cue_block_client_new(void *zmq_context,
                                         const cue_block_client_options_t *options,
                                         cue_error_t *error) {
    int count = options->connections > 0 ? options->connections : CUE_BLOCK_CLIENT_CONNECTIONS;
    cue_block_client_t *self = calloc(1, sizeof *self + (size_t)count * sizeof(cue_link_t));
    if (self == NULL) {
        cue_error_no_memory(error);
        return NULL;
    }
    self->zmq_context = zmq_context;
    self->options = *options;
    self->options.connections = count;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->released, NULL);
    for (cue_link_t *link = self->links; link < self->links + count; link++) {
        link->arena.heap = &link->heap;
        zmq_msg_init(&link->answer);
    }
    return self;
}

void cue_block_client_stop(cue_block_client_t *self) { atomic_store(&self->stopped, true); }

void cue_block_client_destroy(cue_block_client_t **self_p) {
    cue_block_client_t *self = *self_p;
    if (self == NULL) return;
    for (cue_link_t *link = self->links; link < self->links + self->options.connections; link++) {
        cue_dial_close(&link->dial, 0);
        cue_heap_clear(&link->heap);
    }
    pthread_mutex_destroy(&self->lock);
    pthread_cond_destroy(&self->released);
    free(self);
    *self_p = NULL;
}
