/* Libraries that are loaded when first needed, so that an engine without them pays nothing. */
#pragma once

#include "history/json.h"

/* With a macro that applies X to each function of a library, CUE_LIBRARY_POINTER makes a struct of
 * pointers to them, and this the list of their names. */
#define CUE_LIBRARY_NAME(name) #name,

typedef struct {
    const char *file, *purpose;
    const char *const *names; /* ends with NULL */
    void *pointers;
    bool is_loaded;
} cue_library_t;

/* From any thread, as often as it likes. A library stays until the process ends. */
int cue_library_load(cue_library_t *library, cue_error_t *error);
int cue_json_load(cue_error_t *error);
