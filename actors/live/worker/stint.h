/* One executor's time with one driver, from connecting to leaving. */
#pragma once

#include "live/depot.h"
#include "live/station.h"

typedef enum {
    CUE_STINT_DONE,        /* it drained, or its driver finished */
    CUE_STINT_INTERRUPTED, /* by SIGINT, or a second SIGTERM */
    CUE_STINT_CUT_OFF,     /* another try may do better */
    CUE_STINT_ORPHANED,    /* its launcher died */
    CUE_STINT_FAILED
} cue_stint_end_t;

/* The caller fills in the first three fields. It must not move. */
typedef struct {
    const cue_ev_be_executor_t *role;
    const cue_functions_t *functions;
    int line; /* to the launcher, or -1 */

    cue_stint_end_t end;
    cue_error_t reason;
    bool draining;

    cue_heap_t heap;
    cue_arena_t memory;
    cue_keys_t keys;
    cue_terms_t terms;
    cue_settings_t settings;
    cue_endpoint_t driver_blocks;
    char host[CUE_HOST_BYTES];

    cue_exchange_t exchange;
    cue_uplink_t uplink;
    cue_gate_t *gate;
    cue_depot_t depot;
    cue_station_t station;
    cue_inbox_t inbox;
    int signals;
} cue_stint_t;

/* Connects, and learns the driver's terms. If not, it sets `end` and `reason`. */
bool cue_stint_connect(cue_stint_t *self);
/* Registers; likewise. SIGTERM and SIGINT are held back from here until it is closed. */
bool cue_stint_join(cue_stint_t *self);
/* Runs until `end` and `reason` are set. */
void cue_stint_serve(cue_stint_t *self);
/* Returns false if a task would not stop. Its scratch folder is gone even so, but the process must
 * end without running any exit handler. */
bool cue_stint_close(cue_stint_t *self);
