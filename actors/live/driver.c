#include "live/driver.h"

#include "config/master.h"
#include "config/sharing.h"
#include "launch/launcher.h"
#include "live/addresses.h"
#include "live/bridge.h"
#include "live/depot.h"
#include "live/office.h"
#include "live/shared_key.h"
#include "live/station.h"
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    cue_runtime_t runtime;
    cue_client_t client;
    cue_heap_t heap;

    cue_keys_t shared_keys;   /* from the key file */
    cue_keys_t executor_keys; /* those again, or fresh ones for executors that we launch */
    cue_keys_t block_keys;
    char host[CUE_HOST_BYTES];
    cue_terms_t terms;

    cue_exchange_t exchange;
    cue_gate_t *gate;
    cue_depot_t depot;
    cue_loop_t caller;
    cue_inbox_t history;
    cue_office_t offices[CUE_BACKEND + 1]; /* each actor is in one of these two */
    cue_bridge_t bridges[CUE_BACKEND + 1];
    cue_station_t station;
    cue_endpoint_t dialled; /* by the executors that we launch */
    cue_launcher_t launcher;
} driver_t;

static cue_master_kind_t master_kind(const driver_t *self) {
    return self->client.settings->master.kind;
}

static bool launches(const driver_t *self) {
    return master_kind(self) == CUE_MASTER_LOCAL_CLUSTER ||
           cue_master_is_managed(&self->client.settings->master);
}

static bool hosts_elsewhere(const driver_t *self) {
    for (cue_address_t address = CUE_DAG; address <= CUE_BACKEND; address++)
        if (cue_office_endpoint(self->client.settings, address) != NULL) return true;
    return false;
}

static int find_keys(driver_t *self, cue_error_t *error) {
    bool is_tcp = master_kind(self) == CUE_MASTER_TCP;
    if ((is_tcp || hosts_elsewhere(self)) &&
        cue_shared_key_load(self->client.settings, is_tcp ? "a tcp master" : "a hosted actor",
                            &self->shared_keys, error) != 0)
        return error->code;
    if (master_kind(self) == CUE_MASTER_LOCAL) return 0;
    if (is_tcp)
        self->executor_keys = self->shared_keys;
    else if (cue_keys_new(&self->executor_keys, error) != 0)
        return error->code;
    return cue_keys_new(&self->block_keys, error);
}

static int open_exchange(driver_t *self, cue_error_t *error) {
    unsigned addresses = 0;
    for (cue_address_t address = CUE_CALLER; address <= CUE_BACKEND; address++)
        addresses |= CUE_MAILBOX(address);
    if (self->client.settings->listening) addresses |= CUE_MAILBOX(CUE_HISTORY);
    if (master_kind(self) == CUE_MASTER_LOCAL) addresses |= CUE_STATION_MAILBOXES;
    if (launches(self)) addresses |= CUE_MAILBOX(CUE_LAUNCHER);
    bool networked = master_kind(self) != CUE_MASTER_LOCAL || hosts_elsewhere(self);
    return cue_exchange_open(&self->exchange, addresses, networked, error);
}

static int serve_blocks(driver_t *self, cue_error_t *error) {
    const cue_settings_t *settings = self->client.settings;
    char bound[CUE_HOST_BYTES];
    cue_driver_bind_host(settings, bound);
    const char *advertised = settings->driver_address != NULL ? settings->driver_address : "*";
    if (master_kind(self) == CUE_MASTER_LOCAL_CLUSTER) advertised = bound;
    self->gate = cue_gate_new(self->exchange.zmq, NULL, NULL, error);
    if (self->gate == NULL) return error->code;
    return cue_depot_serve(&self->depot, self->gate, bound, advertised, settings->driver_block_port,
                           error);
}

static int open_depot(driver_t *self, cue_error_t *error) {
    const cue_settings_t *settings = self->client.settings;
    bool is_local = master_kind(self) == CUE_MASTER_LOCAL;
    cue_store_options_t store = {.parent = settings->local_dir, .host = self->host};
    if (is_local)
        store.host = settings->executor_host != NULL ? settings->executor_host : "localhost";
    else
        gethostname(self->host, sizeof self->host - 1);
    if (cue_depot_open(&self->depot, store, settings, self->exchange.zmq,
                       self->block_keys.secret_key, error) != 0 ||
        (!is_local && serve_blocks(self, error) != 0))
        return error->code;
    cue_io_t *io = self->runtime.io = self->depot.io;
    self->terms.driver = io->driver = io->self;
    self->terms.block_key = self->block_keys.secret_key;
    return cue_settings_share(settings, &self->heap, &self->terms.settings, error);
}

static void deliver(void *context, const cue_letter_t *letter) {
    const cue_client_t *client = context;
    client->deliver(client->context, letter->frame);
}

static void notify(void *context, const cue_event_t *event) {
    const cue_client_t *client = context;
    if (event->type == CUE_EV_NOTICE) client->notify(client->context, &event->notice);
}

static int start_caller(driver_t *self, cue_error_t *error) {
    if (cue_loop_open(&self->caller, NULL, NULL, error) != 0) return error->code;
    cue_exchange_deliver(&self->exchange, CUE_CALLER, &self->caller, deliver, &self->client);
    return cue_loop_start(&self->caller, "caller", error);
}

static int start_history(driver_t *self, cue_error_t *error) {
    if (!self->client.settings->listening) return 0;
    if (cue_inbox_open(&self->history, &self->exchange, CUE_HISTORY, notify, &self->client,
                       error) != 0)
        return error->code;
    self->history.loop.takes_all_before_stopping = true;
    return cue_loop_start(&self->history.loop, "history", error);
}

/* Before the backend starts, so that no executor comes first. */
static int post_terms(driver_t *self, cue_error_t *error) {
    const cue_map_t *functions = &self->client.functions->by_name;
    const char **names = cue_try_alloc(&self->heap, functions->count * sizeof *names);
    if (names == NULL) return cue_error_no_memory(error);
    size_t count = 0;
    CUE_EACH_VALUE(cue_function_t, function, functions) names[count++] = function->name;
    cue_exchange_post(&self->exchange, CUE_BACKEND,
                      CUE_EVENT(backend_open, self->terms, {names, count}));
    return 0;
}

static int start_actors(driver_t *self, cue_error_t *error) {
    const cue_settings_t *settings = self->client.settings;
    int code = 0;
    for (cue_address_t address = CUE_DAG; address <= CUE_BACKEND && code == 0; address++) {
        const char *key = address == CUE_BACKEND ? self->executor_keys.secret_key : "";
        if (cue_office_endpoint(settings, address) == NULL)
            code = cue_office_start(&self->offices[address], address, &self->exchange, settings,
                                    self->gate, &self->executor_keys, error);
        else
            code = cue_bridge_start(&self->bridges[address], &self->exchange, settings,
                                    &self->shared_keys,
                                    CUE_EVENT(be_actor, address, self->terms.settings, key), error);
    }
    return code;
}

static int start_executors(driver_t *self, cue_error_t *error) {
    const cue_settings_t *settings = self->client.settings;
    if (master_kind(self) == CUE_MASTER_LOCAL)
        return cue_station_start(&self->station, &self->exchange,
                                 &(cue_slots_options_t){settings, self->client.functions,
                                                        self->depot.io, &self->terms,
                                                        (uint32_t)settings->master.cores},
                                 NULL, error);
    if (!launches(self)) return 0;
    if (cue_office_endpoint(settings, CUE_BACKEND) != NULL)
        self->dialled = self->bridges[CUE_BACKEND].listening;
    else if (cue_driver_dial_endpoint(settings, self->offices[CUE_BACKEND].executors.endpoint.text,
                                      &self->dialled, error) != 0)
        return error->code;
    self->launcher.app = (cue_application_t){
        settings, self->dialled.text, self->executor_keys.secret_key, self->depot.io->self.scratch};
    return cue_launcher_start(&self->launcher, &self->exchange, error);
}

static int send_to_dag(cue_runtime_t *runtime, cue_bytes_t frame) {
    driver_t *self = CUE_OWNER(runtime, driver_t, runtime);
    return cue_exchange_try_send(&self->exchange, &(cue_letter_t){CUE_CALLER, CUE_DAG, frame});
}

static void stop(cue_runtime_t *runtime) {
    driver_t *self = CUE_OWNER(runtime, driver_t, runtime);
    cue_station_stop(&self->station, CUE_NEVER);
    for (cue_address_t address = CUE_DAG; address <= CUE_BACKEND; address++) {
        cue_office_stop(&self->offices[address], true);
        cue_bridge_stop(&self->bridges[address]);
    }
    cue_launcher_stop(&self->launcher);
    cue_loop_close(&self->caller);
    cue_inbox_close(&self->history);
    cue_depot_close(&self->depot);
    if (self->gate != NULL) cue_gate_destroy(&self->gate);
    cue_exchange_close(&self->exchange);
    cue_heap_clear(&self->heap);
    free(self);
}

cue_runtime_t *cue_live_start(const cue_client_t *client, cue_error_t *error) {
    static int (*const STEPS[])(driver_t *, cue_error_t *) = {
        find_keys,     open_exchange, open_depot,   start_caller,
        start_history, post_terms,    start_actors, start_executors};
    driver_t *self = calloc(1, sizeof *self);
    if (self == NULL) {
        cue_error_no_memory(error);
        return NULL;
    }
    self->runtime = (cue_runtime_t){.send = send_to_dag, .stop = stop};
    self->client = *client;
    for (size_t i = 0; i < CUE_LENGTH(STEPS); i++) {
        if (STEPS[i](self, error) == 0) continue;
        stop(&self->runtime);
        return NULL;
    }
    return &self->runtime;
}
