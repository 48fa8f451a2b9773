/* Starts and stops executors as the backend asks, through the system that the master URL names. */
#pragma once

#include "launch/system.h"
#include "live/inbox.h"

/* The caller fills in the first four fields of `app`, which outlive it. It must not move once
 * started. */
typedef struct {
    cue_application_t app;

    const cue_system_t *system;
    cue_inbox_t inbox;
    int exits; /* an epoll descriptor */
    cue_heap_t heap, passing;
    CUE_VECTOR(struct cue_launched) seats;
    cue_child_t guardian, service, surveyor;
    uint64_t changed_us, surveyed_us;
    bool any_accepted;     /* submission */
    cue_error_t breakdown; /* why nothing can be launched any more */
} cue_launcher_t;

int cue_launcher_start(cue_launcher_t *self, cue_exchange_t *exchange, cue_error_t *error);
/* No executor is left after this, or the manager has been told to end it. It may be all zeros. */
void cue_launcher_stop(cue_launcher_t *self);
