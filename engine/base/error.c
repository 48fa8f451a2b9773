#include "base/error.h"

#include <stdio.h>
#include <string.h>

int cue_error_vset(cue_error_t *error, cue_code_t code, const char *format, va_list arguments) {
    char message[sizeof error->message];
    vsnprintf(message, sizeof message, format, arguments);
    memcpy(error->message, message, strlen(message) + 1);
    return error->code = code;
}

int cue_error_set(cue_error_t *error, cue_code_t code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    cue_error_vset(error, code, format, arguments);
    va_end(arguments);
    return code;
}

int cue_error_no_memory(cue_error_t *error) {
    return cue_error_set(error, CUE_ENOMEM, "out of memory");
}
