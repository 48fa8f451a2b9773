/* Following a run to its end, in this process or on a server: its progress, what it prints, and
 * the user's Ctrl-C. */
#pragma once

#include "run/run.h"

enum { CUE_BULLETIN_MS = 100 };

typedef struct {
    void *context;
    /* Waits about CUE_BULLETIN_MS at most for something to tell. Returns 0 or a code. */
    int (*fetch)(void *context, cue_bulletin_t *bulletin, cue_error_t *error);
    void (*cancel)(void *context, const char *reason);
} cue_followed_t;

/* Returns the exit status. */
int cue_follow(const cue_followed_t *followed, bool is_quiet);
