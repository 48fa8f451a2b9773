/* Blocks between processes. Every store has a server, and a client as its cue_fetch_fn. Both ends
 * hold the same key pair, and nobody else is served. */
#pragma once

#include "live/net/gate.h"
#include "live/store.h"
#include <stdatomic.h>

typedef struct cue_block_server cue_block_server_t;
typedef struct cue_block_client cue_block_client_t;

/* Listens at once, and serves the io's own blocks from a thread of its own. The io and the gate
 * must outlive it. *bound is as for cue_gate_listen. */
cue_block_server_t *cue_block_server_new(void *zmq_context, cue_gate_t *gate, cue_io_t *io,
                                         const char *endpoint, const cue_keys_t *keys,
                                         cue_endpoint_t *bound, cue_error_t *error);
void cue_block_server_destroy(cue_block_server_t **self_p);

enum { CUE_BLOCK_CLIENT_CONNECTIONS = 64 };

typedef struct {
    cue_keys_t keys;
    uint64_t timeout_us; /* spark.network.timeout */
    bool compress;       /* spark.shuffle.compress */
    int connections;     /* the most open at once, to all holders; 0 for the number above */
} cue_block_client_options_t;

/* Has no thread, and no socket until it is used. Any number of threads may use it at once. */
cue_block_client_t *cue_block_client_new(void *zmq_context,
                                         const cue_block_client_options_t *options,
                                         cue_error_t *error);
/* Breaks off every wait, now and from now on. */
void cue_block_client_stop(cue_block_client_t *self);
/* Every file must have been closed. */
void cue_block_client_destroy(cue_block_client_t **self_p);

/* Its context is the client. Opening and reading give CUE_EINPUT if the holder is dead, refuses,
 * lacks the block or is silent past the timeout, and CUE_ECANCELLED if they were broken off. */
cue_fetch_fn cue_block_fetch;

/* While *stop is true, this thread's waits for blocks are broken off. NULL forgets the flag. */
void cue_block_fetch_heed(const atomic_bool *stop);
