/* Java properties files, such as spark-defaults.conf. */
#pragma once

#include "base/error.h"
#include "base/heap.h"
#include "events.h"

enum { CUE_PROPERTIES_MAX_BYTES = 1 << 20 };

/* Gives the pairs in order, in memory from the heap. `path` is for messages. */
int cue_properties_parse(cue_bytes_t text, const char *path, cue_heap_t *heap,
                         cue_property_list_t *properties, cue_error_t *error);
