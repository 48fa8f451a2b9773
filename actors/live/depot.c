#include "live/depot.h"

int cue_depot_open(cue_depot_t *self, cue_store_options_t options, const cue_settings_t *settings,
                   void *zmq, const char *block_key, cue_error_t *error) {
    *self = (cue_depot_t){.zmq = zmq};
    if (block_key[0] != '\0') {
        if (cue_keys_from_secret(&self->keys, block_key, error) != 0) return error->code;
        self->client = cue_block_client_new(
            zmq,
            &(cue_block_client_options_t){self->keys, settings->network_timeout_us,
                                          settings->compress_blocks},
            error);
        if (self->client == NULL) return error->code;
        options.fetch = cue_block_fetch;
        options.fetch_context = self->client;
    }
    self->io = cue_store_new(&options, error);
    return self->io != NULL ? 0 : error->code;
}

int cue_depot_serve(cue_depot_t *self, cue_gate_t *gate, const char *bound_host,
                    const char *advertised_host, int port, cue_error_t *error) {
    cue_endpoint_t wanted, bound;
    if (cue_endpoint_make(bound_host, port, &wanted, error) != 0) return error->code;
    self->server =
        cue_block_server_new(self->zmq, gate, self->io, wanted.text, &self->keys, &bound, error);
    if (self->server == NULL) return error->code;
    self->io->self.endpoint = self->endpoint.text;
    return cue_endpoint_move(bound.text, advertised_host, &self->endpoint, error);
}

void cue_depot_interrupt(cue_depot_t *self) {
    if (self->client != NULL) cue_block_client_stop(self->client);
}

void cue_depot_close(cue_depot_t *self) {
    if (self->server != NULL) cue_block_server_destroy(&self->server);
    if (self->io != NULL) cue_store_destroy(&self->io);
    if (self->client != NULL) cue_block_client_destroy(&self->client);
}
