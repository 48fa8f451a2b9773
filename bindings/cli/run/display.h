/* A run's progress on stderr: on a terminal a line for each stage, drawn again and again, and
 * otherwise a plain line when a stage starts or ends, and now and then between. */
#pragma once

#include "fields.h"
#include <stdint.h>

/* Starts as zeros but for the first field. */
typedef struct {
    bool is_quiet; /* only news and failures */
    bool has_begun, is_live;
    int lines;      /* that are on the terminal now */
    json_t *before; /* the stages as they were last told */
    uint64_t told_us;
} cue_display_t;

void cue_display_update(cue_display_t *self, const json_t *status, const json_t *news);
/* Takes the lines off the terminal, so that something else can be written there. */
void cue_display_clear(cue_display_t *self);
/* The last word on a run that has ended. */
void cue_display_conclude(cue_display_t *self, const json_t *status);
void cue_display_close(cue_display_t *self);

/* A line for each stage, and then the failures. */
void cue_print_stages(FILE *out, const json_t *status);
void cue_print_failures(FILE *out, const json_t *status);
