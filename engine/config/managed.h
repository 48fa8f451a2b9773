/* The settings of a master whose executors another system starts. */
#pragma once

#include "config/settings.h"

/* Fills in the rest of settings->master, and the defaults that depend on it. Needs a guard. */
int cue_managed_resolve(cue_settings_t *settings, const cue_surroundings_t *world, cue_heap_t *heap,
                        cue_error_t *error);
