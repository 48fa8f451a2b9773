/* A live executor: its machine, its slots, and a thread that does the store's slow work. */
#pragma once

#include "live/inbox.h"
#include "live/net/uplink.h"
#include "live/slots/slots.h"

/* An executor in the driver's process is the backend's first connection. */
#define CUE_STATION_ADDRESS (CUE_EXECUTOR_BASE + 1)
#define CUE_STATION_MAILBOXES (CUE_MAILBOX(CUE_EXECUTOR_BASE) | CUE_MAILBOX(CUE_STORE))

/* It must not move once started. */
typedef struct {
    cue_actor_t actor;
    cue_slots_t *slots;
    cue_inbox_t keeper;
    cue_uplink_t *uplink;
} cue_station_t;

/* It registers through the uplink, or with NULL through the exchange. */
int cue_station_start(cue_station_t *self, cue_exchange_t *exchange,
                      const cue_slots_options_t *options, cue_uplink_t *uplink, cue_error_t *error);
/* Frees it, unless it returns false as cue_slots_stop does. It may be all zeros. */
bool cue_station_stop(cue_station_t *self, uint64_t deadline_us);
