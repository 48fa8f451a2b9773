/* A reader of events that is no machine, on a loop of its own: history, a store, the launcher. */
#pragma once

#include "live/exchange.h"

/* It must not move once open. */
typedef struct {
    void (*handle)(void *context, const cue_event_t *event);
    void *context;
    cue_exchange_t *exchange;
    cue_loop_t loop;
    cue_heap_t heap;
    cue_arena_t decoded;
} cue_inbox_t;

/* Start or run its loop next. */
int cue_inbox_open(cue_inbox_t *inbox, cue_exchange_t *exchange, cue_address_t address,
                   void (*handle)(void *context, const cue_event_t *event), void *context,
                   cue_error_t *error);
/* It may be all zeros. */
void cue_inbox_close(cue_inbox_t *inbox);
