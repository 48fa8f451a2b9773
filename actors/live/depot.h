/* A process's blocks: its store and, where there is a network, the means to fetch and to serve. */
#pragma once

#include "config/settings.h"
#include "live/net/transfer.h"

/* It must not move once open. */
typedef struct {
    cue_io_t *io;
    void *zmq;
    cue_keys_t keys;
    cue_block_client_t *client;
    cue_block_server_t *server;
    cue_endpoint_t endpoint;
} cue_depot_t;

/* An empty block key means that there is no network. */
int cue_depot_open(cue_depot_t *self, cue_store_options_t options, const cue_settings_t *settings,
                   void *zmq, const char *block_key, cue_error_t *error);
/* Listens at one host, and names another as the way there. */
int cue_depot_serve(cue_depot_t *self, cue_gate_t *gate, const char *bound_host,
                    const char *advertised_host, int port, cue_error_t *error);
/* Breaks off every fetch. */
void cue_depot_interrupt(cue_depot_t *self);
/* It may be all zeros. */
void cue_depot_close(cue_depot_t *self);
