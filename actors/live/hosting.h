/* A process that hosts one driver-side actor. bridge.h is the other end. */
#pragma once

#include "config/settings.h"

/* Listens where the settings put that actor, serves the first driver that comes, and returns when
 * it has gone: 0 if it had finished. `say` gets what a person at the terminal should know. */
int cue_host_actor(cue_address_t address, const cue_settings_t *settings,
                   void (*say)(const char *sentence), cue_error_t *error);
