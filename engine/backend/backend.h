#pragma once

#include "base/machine.h"

/* Whether the executor is registered and connected. `backend` is a state of cue_backend_class. */
bool cue_backend_has_joined(const void *backend, uint32_t executor);
