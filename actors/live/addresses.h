/* Where a driver listens for its executors. */
#pragma once

#include "config/settings.h"
#include "live/net/endpoint.h"

void cue_driver_bind_host(const cue_settings_t *settings, char host[CUE_HOST_BYTES]);
/* What executors that we launch must dial, to reach a listener of this process at `bound`. */
int cue_driver_dial_endpoint(const cue_settings_t *settings, const char *bound,
                             cue_endpoint_t *endpoint, cue_error_t *error);
