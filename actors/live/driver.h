/* The live runtime: threads, sockets, processes and real time. */
#pragma once

#include "runtime.h"

cue_runtime_t *cue_live_start(const cue_client_t *client, cue_error_t *error);
