/* One run of a system's own client, such as ssh or sbatch. Its words are never read by a shell. It
 * has a session of its own, so that no signal meant for the driver reaches it. */
#pragma once

#include "base/vector.h"
#include "launch/child.h"

typedef struct {
    CUE_VECTOR(const char *) words;
    const char *input; /* or NULL */
    bool tethered;     /* its input stays open, as the child's line */
    bool relayed;      /* its output goes to our stderr, and is not kept */
} cue_errand_t;

/* Adds words, leaving out those that are NULL. */
#define CUE_SAY(heap, errand, ...)                                                                 \
    cue_errand_say(heap, errand, (const char *[]){__VA_ARGS__},                                    \
                   CUE_LENGTH(((const char *[]){__VA_ARGS__})))
void cue_errand_say(cue_heap_t *heap, cue_errand_t *errand, const char *const *words, size_t count);
/* Adds the words of a setting, as cue_words_split finds them. */
void cue_errand_say_each(cue_heap_t *heap, cue_errand_t *errand, const char *text);
/* Makes --NAME=VALUE, or NULL if there is no value. */
const char *cue_option(cue_heap_t *heap, const char *name, const char *value);
/* Begins an errand that runs a fixed shell script. The words that follow are its arguments. */
cue_errand_t cue_errand_of_script(cue_heap_t *heap, const char *script);

/* Needs a guard. The process keeps `held` open, unless that is -1. */
int cue_errand_start(cue_heap_t *heap, cue_errand_t errand, int held, cue_child_t *child,
                     cue_error_t *error);
/* All that it has printed. Needs a guard. */
const char *cue_errand_output(cue_heap_t *heap, const cue_child_t *child);
