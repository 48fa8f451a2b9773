/* Starts and stops the executors of a local-cluster master, as the backend asks. */
#pragma once

#include "config/settings.h"
#include "live/inbox.h"

/* The caller fills in the first four fields, which outlive it. It must not move once started. */
typedef struct {
    const cue_settings_t *settings;
    const char *driver_endpoint;
    const char *secret_key;
    const char *scratch; /* each executor gets a folder in this one */

    cue_inbox_t inbox;
    int exits; /* an epoll descriptor */
    cue_heap_t heap;
    struct cue_launched *seats;
} cue_launcher_t;

int cue_launcher_start(cue_launcher_t *self, cue_exchange_t *exchange, cue_error_t *error);
/* No executor is left after this. It may be all zeros. */
void cue_launcher_stop(cue_launcher_t *self);
