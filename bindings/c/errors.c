#include "errors.h"

static _Thread_local cue_error_t last_error;

cue_error_t *cue_last_error(void) { return &last_error; }
const char *cue_error(void) { return last_error.message; }
cue_code_t cue_error_code(void) { return last_error.code; }

int cue_no_memory(void) { return cue_error_no_memory(&last_error); }

int cue_missing(const char *what) {
    return last_error.code != CUE_OK ? last_error.code : cue_refuse("the %s is NULL", what);
}
