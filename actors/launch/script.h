/* The shell script that runs an executor on another host and clears up after it. It holds the key,
 * so it travels only by a private way. The executor reads a ticket from it; see worker/ticket.h. */
#pragma once

#include "launch/system.h"

/* A system's own parts, as shell code. Each may be NULL. */
typedef struct {
    const char *scratch;  /* a word for where scratch folders go, unless spark.local.dir says */
    const char *before;   /* may end the script, and may set $cue_gpus */
    const char *settings; /* lines of KEY=VALUE, in which variables are replaced */
    const char *during;   /* has the process in $cue_executor, and the script's input on 3 */
    const char *after;
} cue_script_parts_t;

/* Refuses a command that is too long for a script. */
int cue_script_check(const cue_application_t *app, cue_error_t *error);
const char *cue_launch_script(const cue_application_t *app, const cue_launch_t *launch,
                              const cue_script_parts_t *parts);
/* The text as one word of shell code. */
const char *cue_script_quote(cue_heap_t *heap, const char *text);
/* The shell command that runs those words. */
const char *cue_script_join(cue_heap_t *heap, const char *const *words, size_t count);
