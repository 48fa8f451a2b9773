/* Users' text on its way to a terminal or into JSON. */
#pragma once

#include <stagecue.h>

/* Copies the bytes as valid UTF-8 with no control characters, which become \n, \x1b and the like.
 * With `keeps_lines`, line ends and tabs stay. What does not fit gives way to "...". */
void cue_show(char *out, size_t capacity, cue_bytes_t bytes, bool keeps_lines);

typedef struct {
    char text[256];
} cue_shown_t;

/* A name or an item as a piece of one line. */
cue_shown_t cue_shown(const char *text);
/* Such as 0.4s, 3m05s or 2h10m. */
cue_shown_t cue_shown_time(double seconds);
