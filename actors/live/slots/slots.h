/* An executor's slots. Each is a thread, which runs bodies itself or has a child process run them.
 *
 * A slot that ends a task takes the executor's lock and steps the machine itself. So it finds its
 * next queued task waiting, and no thread is woken between two short tasks. */
#pragma once

#include "data/runner.h"
#include "live/actor.h"

typedef struct cue_slots cue_slots_t;

/* All of it outlives the slots. */
typedef struct {
    const cue_settings_t *settings;
    const cue_functions_t *functions;
    cue_io_t *io;
    const cue_terms_t *terms; /* for child processes */
    uint32_t cores;
} cue_slots_options_t;

/* NULL if there is no memory. A thread starts when its slot is first used. */
cue_slots_t *cue_slots_new(cue_actor_t *executor, const cue_slots_options_t *options);
/* Takes a frame for CUE_SLOTS, under the executor's lock. */
void cue_slots_order(cue_slots_t *self, cue_bytes_t frame);
/* Stops the bodies and waits for them, until the deadline by cue_clock_us. If one still runs then,
 * this returns false, and neither the slots nor anything that they use may be freed. */
bool cue_slots_stop(cue_slots_t *self, uint64_t deadline_us);
void cue_slots_destroy(cue_slots_t **self_p);
