/* A machine on a loop: letters in, one frame out for each destination. */
#pragma once

#include "base/machine.h"
#include "live/exchange.h"

/* What an actor drives itself, with no mailbox between. Either function may be NULL. */
typedef struct {
    void *context;
    /* Returns whether the frame was for it. It must not step the machine. */
    bool (*carry)(void *context, cue_address_t to, cue_bytes_t frame);
    /* Before the machine's rest, and as cue_loop_t's. */
    uint64_t (*rest)(void *context);
} cue_device_t;

/* It must not move once open. */
typedef struct {
    cue_address_t address;
    cue_exchange_t *exchange;
    cue_machine_t machine;
    cue_loop_t loop;
    cue_device_t device;
    bool failed;
} cue_actor_t;

/* The machine of a driver-side actor, or of an executor. */
const cue_machine_class_t *cue_class_at(cue_address_t address);

/* Give it its device and any further watches next, and then start it. */
int cue_actor_open(cue_actor_t *actor, cue_address_t address, cue_exchange_t *exchange,
                   const cue_settings_t *settings, cue_error_t *error);
int cue_actor_start(cue_actor_t *actor, cue_error_t *error);
/* It may be all zeros. */
void cue_actor_close(cue_actor_t *actor);

/* These two are for whoever holds the loop's lock. A malformed frame gives its fault, else NULL. */
const char *cue_actor_feed(cue_actor_t *actor, cue_address_t from, cue_bytes_t frame);
void cue_actor_step(cue_actor_t *actor, cue_address_t from, cue_event_t *event);
