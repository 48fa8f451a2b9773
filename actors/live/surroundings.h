#pragma once

#include "config/settings.h"

/* This process's processors, environment and files. `warn` and `context` are the caller's to set.
 */
cue_surroundings_t cue_live_surroundings(void);
