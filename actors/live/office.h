/* One of the five driver-side actors, in whichever process it lives. A backend whose executors are
 * elsewhere has a switchboard for them. */
#pragma once

#include "config/settings.h"
#include "live/actor.h"
#include "live/net/switchboard.h"

/* It must not move once started. */
typedef struct {
    cue_actor_t actor;
    cue_switchboard_t executors;
} cue_office_t;

/* The address of "dag" and so on, or CUE_CALLER for any other name. */
cue_address_t cue_office_named(const char *name);
/* Where the settings put it, or NULL for the driver's own process. */
const char *cue_office_endpoint(const cue_settings_t *settings, cue_address_t address);

/* The gate and keys are for a backend to listen with. */
int cue_office_start(cue_office_t *self, cue_address_t address, cue_exchange_t *exchange,
                     const cue_settings_t *settings, cue_gate_t *gate, const cue_keys_t *keys,
                     cue_error_t *error);
/* With `for_good`, executors are told that their driver has finished. It may be all zeros. */
void cue_office_stop(cue_office_t *self, bool for_good);
