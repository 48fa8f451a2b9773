#include "errors.h"

static _Thread_local cue_error_t last_error;

cue_error_t *cue_last_error(void) { return &last_error; }
const char *cue_error(void) { return last_error.message; }
cue_code_t cue_error_code(void) { return last_error.code; }

int cue_no_memory(void) { return cue_error_no_memory(&last_error); }

int cue_missing(const char *what) {
    /* A wait that ran out explains no NULL, and its code would keep a loop waiting for ever. */
    bool is_explained = last_error.code != CUE_OK && last_error.code != CUE_ETIMEOUT;
    return is_explained ? last_error.code : cue_refuse("the %s is NULL", what);
}
