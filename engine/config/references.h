/* Replaces ${KEY}, ${env:NAME} and ${system:NAME} in values. As in Spark, what is put in may hold
 * references too, and a reference to nothing stays as it is written. */
#pragma once

#include "base/map.h"
#include "config/settings.h"

enum { CUE_REFERENCES_MAX_DEPTH = 32, CUE_REFERENCES_MAX_BYTES = 4 << 20 };

typedef struct {
    cue_heap_t *heap;
    const cue_surroundings_t *surroundings;
    cue_map_t given;       /* each key that was set, and its cue_property_t */
    size_t followed_bytes; /* of the references followed and what they stood for, in all values */
} cue_references_t;

/* The value of a key that is set or has a default, with its references replaced; else NULL. */
int cue_references_expand(cue_references_t *references, const char *key, const char **value,
                          cue_error_t *error);
