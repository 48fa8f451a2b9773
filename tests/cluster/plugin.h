#pragma once

#include <stagecue.h>

CUE_API int cue_plugin_register(cue_conf_t *conf);
