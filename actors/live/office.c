#include "live/office.h"

#include "live/addresses.h"

cue_address_t cue_office_named(const char *name) {
    for (cue_address_t address = CUE_DAG; address <= CUE_BACKEND; address++)
        if (strcmp(cue_class_at(address)->name, name) == 0) return address;
    return CUE_CALLER;
}

const char *cue_office_endpoint(const cue_settings_t *settings, cue_address_t address) {
    static const char INPROC[] = "inproc://";
    const char *const endpoints[] = {[CUE_DAG] = settings->dag_endpoint,
                                     [CUE_TASKS] = settings->tasks_endpoint,
                                     [CUE_HEALTH] = settings->health_endpoint,
                                     [CUE_SPECULATION] = settings->speculation_endpoint,
                                     [CUE_BACKEND] = settings->backend_endpoint};
    return strncmp(endpoints[address], INPROC, strlen(INPROC)) == 0 ? NULL : endpoints[address];
}

static const char *hear_executor(void *context, uint32_t link, cue_bytes_t frame) {
    return cue_actor_feed(context, CUE_EXECUTOR_BASE + link, frame);
}

static void lose_executor(void *context, uint32_t link, const char *reason) {
    cue_actor_step(context, CUE_RUNTIME, CUE_EVENT(link_lost, link, reason));
}

static void warn(void *context, const char *sentence) {
    cue_exchange_warn(((cue_actor_t *)context)->exchange, sentence);
}

static bool carry(void *executors, cue_address_t to, cue_bytes_t frame) {
    if (to > CUE_EXECUTOR_BASE) cue_switchboard_send(executors, to - CUE_EXECUTOR_BASE, frame);
    return to > CUE_EXECUTOR_BASE;
}

static uint64_t rest(void *executors) { return cue_switchboard_rest(executors); }

static int admit_executors(cue_office_t *self, const cue_settings_t *settings, cue_gate_t *gate,
                           const cue_keys_t *keys, cue_error_t *error) {
    char host[CUE_HOST_BYTES];
    cue_driver_bind_host(settings, host);
    cue_endpoint_t endpoint;
    if (cue_endpoint_make(host, settings->master.port, &endpoint, error) != 0) return error->code;
    self->executors = (cue_switchboard_t){&self->actor, hear_executor, lose_executor, warn};
    self->actor.device = (cue_device_t){&self->executors, carry, rest};
    return cue_switchboard_open(&self->executors, &self->actor.loop, self->actor.exchange->zmq,
                                gate, endpoint.text, keys, error);
}

int cue_office_start(cue_office_t *self, cue_address_t address, cue_exchange_t *exchange,
                     const cue_settings_t *settings, cue_gate_t *gate, const cue_keys_t *keys,
                     cue_error_t *error) {
    int code = cue_actor_open(&self->actor, address, exchange, settings, error);
    if (code == 0 && address == CUE_BACKEND && settings->master.kind != CUE_MASTER_LOCAL)
        code = admit_executors(self, settings, gate, keys, error);
    return code != 0 ? code : cue_actor_start(&self->actor, error);
}

void cue_office_stop(cue_office_t *self, bool for_good) {
    cue_actor_close(&self->actor);
    cue_switchboard_close(&self->executors, for_good ? "the driver has finished" : NULL);
}
