#pragma once

#include "config/settings.h"

/* The backend; or, if the settings ask for faults, a machine around it that injects them. */
const cue_machine_class_t *cue_backend_class_for(const cue_settings_t *settings);
