/* A client's connections. A thread leases one for the length of a call, so that any number of
 * files can be open over a bounded number of them. */
#pragma once

#include "base/arena.h"
#include "live/net/dial.h"
#include "live/net/transfer.h"
#include <zmq.h>

enum { CUE_LINK_CLOSES = 32 };

typedef struct {
    /* Under the client's lock. */
    cue_endpoint_t endpoint; /* empty if it is not in use */
    bool leased;
    uint64_t last_lease;
    const void *reader; /* the file whose read-ahead is on its way, if any */
    uint64_t closes[CUE_LINK_CLOSES];
    size_t close_count;

    /* The lessee's. */
    cue_dial_t dial;
    uint64_t last_request;
    zmq_msg_t answer;
    cue_heap_t heap;
    cue_arena_t arena;
} cue_link_t;

/* Waits if all are leased. *kept says whether this is the link that the reader released last, and
 * nobody has had it since. NULL on failure. */
cue_link_t *cue_link_lease(cue_block_client_t *client, const char *endpoint, const void *reader,
                           bool *kept, cue_error_t *error);
/* `reader` is the file that still expects answers from it, or NULL. */
void cue_link_release(cue_block_client_t *client, cue_link_t *link, const void *reader);

bool cue_link_compresses(const cue_block_client_t *client);
int cue_link_ask(cue_link_t *link, const cue_event_t *request, cue_error_t *error);
/* Waits for the answer to that request, passing over earlier ones. Its bytes last until the link's
 * next use. */
int cue_link_await(cue_block_client_t *client, cue_link_t *link, uint64_t request,
                   cue_ev_block_chunk_t *chunk, cue_error_t *error);

/* Forgets the reader and tells its holder so, if that takes no wait and no new connection. */
void cue_link_close_file(cue_block_client_t *client, const char *endpoint, const void *reader,
                         uint64_t handle);
