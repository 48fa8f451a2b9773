/* The decisions of one step, which are printed in the order that README.md gives. */
#pragma once

#include "base/vector.h"

typedef struct {
    cue_heap_t *heap;
    CUE_VECTOR(char *) lines;
} decisions_t;

void decide(decisions_t *decisions, const char *format, ...) __attribute__((format(printf, 2, 3)));
void decisions_print(decisions_t *decisions);
