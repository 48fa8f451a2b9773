/* How the script that starts an executor on another host tells it what to be. A ticket is lines:
 * the launch's number, the driver's endpoint, the secret key, and then settings as KEY=VALUE. */
#pragma once

#include "base/heap.h"
#include "events.h"

/* Reads the descriptor to its end. Returns whether that was a ticket. */
bool cue_ticket_read(int file, cue_heap_t *heap, cue_ev_be_executor_t *role);
