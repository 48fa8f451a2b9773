/* The executors that the driver launches for itself: each has a seat, which is filled again when
 * it falls empty, a bounded number of times.
 *
 *   VACANT -> STARTING -> TAKEN -> VACANT or, after too many launches in vain, ABANDONED */
#pragma once

#include "config/settings.h"

typedef enum { CUE_VACANT, CUE_STARTING, CUE_TAKEN, CUE_ABANDONED } cue_seat_state_t;

typedef struct {
    cue_seat_state_t state;
    uint32_t launch;
    uint32_t executor;    /* whose connection is from this launch, or 0 */
    int launches_in_vain; /* since a task last succeeded here, or an executor drained */
    int false_starts;     /* since an executor last registered here */
    bool ever_taken;
    uint64_t due_us;      /* for one to register */
    uint64_t deadline_us; /* to be filled, or for its executor to register */
    const char *ending;   /* why the backend ended this launch, if it did */
} cue_seat_t;

typedef struct {
    cue_heap_t *heap;
    const cue_settings_t *settings;
    CUE_VECTOR(cue_seat_t) seats;
    uint32_t launches;
    size_t abandoned;
} cue_seats_t;

void cue_seats_open(cue_seats_t *self, uint64_t now_us, cue_outbox_t *outbox);
/* The seat whose present launch this is, or NULL. */
cue_seat_t *cue_seats_find(const cue_seats_t *self, uint32_t launch);
/* Ends the seat's process, which is of no use any more. */
void cue_seats_evict(cue_seats_t *self, cue_seat_t *seat, const char *reason, cue_outbox_t *outbox);
/* Its process has exited. */
void cue_seats_vacate(cue_seats_t *self, cue_seat_t *seat, const char *reason, uint64_t now_us,
                      cue_outbox_t *outbox);
void cue_seats_tick(cue_seats_t *self, uint64_t now_us, cue_outbox_t *outbox);
