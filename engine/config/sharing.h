/* The driver's settings on their way to another process. */
#pragma once

#include "config/settings.h"

/* The result borrows from the settings and the heap. */
int cue_settings_share(const cue_settings_t *settings, cue_heap_t *heap,
                       cue_shared_settings_t *shared, cue_error_t *error);

/* `own` outrank the driver's. No file is read. The result borrows from `shared` and the heap. */
int cue_settings_adopt(cue_settings_t *settings, cue_heap_t *heap,
                       const cue_shared_settings_t *shared, cue_property_list_t own,
                       cue_error_t *error);
