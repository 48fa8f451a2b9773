/* Whether two processes can talk. */
#pragma once

#include "base/error.h"

/* The release, and a digest of the event table: no change to an event can go unnoticed. */
typedef struct {
    char text[48];
} cue_protocol_t;
cue_protocol_t cue_protocol(void);

/* `whose` names the other end, and `ours` this one, in the error. */
int cue_protocol_check(const char *theirs, const char *whose, const char *ours, cue_error_t *error);
