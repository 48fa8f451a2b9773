#pragma once

#include "base/error.h"

/* Loads a shared object for good, and calls its cue_plugin_register. */
int cue_plugin_load(const char *path, cue_conf_t *conf, cue_error_t *error);
