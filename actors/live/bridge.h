/* The driver's end of an actor that another process hosts. It takes that actor's mailbox, and
 * letters between two hosted actors pass through the driver. hosting.c is the other end. */
#pragma once

#include "config/settings.h"
#include "live/exchange.h"
#include "live/net/uplink.h"

/* It must not move once started. */
typedef struct {
    cue_address_t address;
    const char *endpoint;
    const cue_settings_t *settings;
    cue_exchange_t *exchange;
    cue_loop_t loop;
    cue_uplink_t uplink;
    cue_heap_t heap;
    cue_buffer_t message;
    cue_endpoint_t listening; /* where a backend listens for executors */
    uint64_t heard_us, beat_at_us;
    bool lost;
} cue_bridge_t;

/* The role is a BE_ACTOR. Waits a few seconds for the other process to be there. */
int cue_bridge_start(cue_bridge_t *self, cue_exchange_t *exchange, const cue_settings_t *settings,
                     const cue_keys_t *keys, const cue_event_t *role, cue_error_t *error);
/* It may be all zeros. */
void cue_bridge_stop(cue_bridge_t *self);

/* A letter as a message, in the buffer. False if there is no memory. */
bool cue_letter_message(const cue_letter_t *letter, cue_heap_t *heap, cue_buffer_t *message);
