/* Lists of keys with values: settings, a job's properties, a task's resources. */
#pragma once

#include "base/vector.h"
#include "events.h"

/* The last value that the key has, or NULL. */
static inline const char *cue_property_value(cue_property_list_t properties, const char *key) {
    const char *value = NULL;
    CUE_EACH(property, &properties)
        if (strcmp(property->key, key) == 0) value = property->value;
    return value;
}
