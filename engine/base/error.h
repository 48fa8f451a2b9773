/* A failure from outside, as a code and a sentence. It needs no memory, so it can report none. */
#pragma once

#include <stagecue.h>
#include <stdarg.h>

enum { CUE_MESSAGE_BYTES = 4096 };

typedef struct {
    cue_code_t code;
    char message[CUE_MESSAGE_BYTES]; /* cut to fit */
} cue_error_t;

/* Each returns the code. The arguments may include the error's own message, to add to it. */
int cue_error_set(cue_error_t *error, cue_code_t code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
int cue_error_vset(cue_error_t *error, cue_code_t code, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));
int cue_error_no_memory(cue_error_t *error);
