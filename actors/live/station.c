#include "live/station.h"

static void keep(void *context, const cue_event_t *event) {
    cue_io_t *io = context;
    if (event->type == CUE_EV_BLOCK_TO_DISK) io->ops->block_to_disk(io, event->block_to_disk.id);
    if (event->type == CUE_EV_BLOCK_REMOVE) io->ops->remove_block(io, event->block_remove.id);
}

static bool carry(void *context, cue_address_t to, cue_bytes_t frame) {
    cue_station_t *self = context;
    if (to == CUE_SLOTS)
        cue_slots_order(self->slots, frame);
    else if (to == CUE_BACKEND && self->uplink != NULL)
        cue_uplink_send(self->uplink, frame);
    else
        return false;
    return true;
}

static void lose_driver(void *context, const char *reason) {
    cue_station_t *self = context;
    cue_actor_step(&self->actor, CUE_RUNTIME, CUE_EVENT(link_lost, .reason = reason));
}

static void hear_driver(void *context, cue_bytes_t frame) {
    cue_station_t *self = context;
    if (cue_actor_feed(&self->actor, CUE_BACKEND, frame) != NULL)
        lose_driver(self, "the driver sent a malformed frame");
}

int cue_station_start(cue_station_t *self, cue_exchange_t *exchange,
                      const cue_slots_options_t *options, cue_uplink_t *uplink,
                      cue_error_t *error) {
    const cue_settings_t *settings = options->settings;
    *self = (cue_station_t){.uplink = uplink};
    if (cue_actor_open(&self->actor, CUE_STATION_ADDRESS, exchange, settings, error) != 0 ||
        cue_inbox_open(&self->keeper, exchange, CUE_STORE, keep, options->io, error) != 0 ||
        cue_loop_start(&self->keeper.loop, "store", error) != 0)
        return error->code;
    self->slots = cue_slots_new(&self->actor, options);
    if (self->slots == NULL) return cue_error_no_memory(error);
    self->actor.device = (cue_device_t){.context = self, .carry = carry};
    if (uplink != NULL)
        cue_uplink_attach(uplink, &self->actor.loop, hear_driver, lose_driver, self);
    cue_actor_step(&self->actor, CUE_RUNTIME,
                   CUE_EVENT(enrol, options->io->self, settings->executor_rack, options->cores,
                             settings->resources));
    return cue_actor_start(&self->actor, error);
}

bool cue_station_stop(cue_station_t *self, uint64_t deadline_us) {
    if (self->slots != NULL && !cue_slots_stop(self->slots, deadline_us)) return false;
    cue_actor_close(&self->actor);
    cue_inbox_close(&self->keeper);
    cue_slots_destroy(&self->slots);
    return true;
}
