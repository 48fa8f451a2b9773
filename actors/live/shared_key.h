#pragma once

#include "config/settings.h"
#include "live/net/keys.h"

/* Reads stagecue.keyFile. If that is not set, the error says that `who` needs it, and how. */
int cue_shared_key_load(const cue_settings_t *settings, const char *who, cue_keys_t *keys,
                        cue_error_t *error);
