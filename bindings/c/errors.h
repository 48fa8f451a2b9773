/* How the public calls fail. */
#pragma once

#include "base/error.h"

/* What cue_error and cue_error_code read on this thread. */
cue_error_t *cue_last_error(void);

/* Each returns its code. */
#define cue_refuse(...) cue_error_set(cue_last_error(), CUE_EUSAGE, __VA_ARGS__)
int cue_no_memory(void);
/* For a call that was handed NULL. An earlier cause stands, since it explains the NULL. */
int cue_missing(const char *what);
