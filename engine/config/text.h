/* What the readers of settings and their files share. Nothing here depends on the locale. */
#pragma once

#include "base/error.h"
#include "base/heap.h"

/* A stretch of text that is not terminated. */
typedef struct {
    const char *at, *end;
} cue_span_t;

cue_span_t cue_span_of(const char *text);
static inline size_t cue_span_size(cue_span_t span) { return (size_t)(span.end - span.at); }
char *cue_span_copy(cue_heap_t *heap, cue_span_t span);
/* Drops spaces and control characters from both ends, as Java does. */
cue_span_t cue_span_trim(cue_span_t span);
/* Whether it is the word, in any letter case. */
bool cue_span_spells(cue_span_t span, cue_span_t word);

/* Each of these takes something off the front of *rest. */
bool cue_span_take(cue_span_t *rest, const char *prefix);
cue_span_t cue_span_take_while(cue_span_t *rest, const char *characters);
cue_span_t cue_span_take_until(cue_span_t *rest, const char *characters);
/* A line without its end, which is LF, CRLF or CR. */
cue_span_t cue_span_take_line(cue_span_t *rest);

/* The text of a UTF-8 file, after any byte-order mark. Refuses UTF-16 and binary files. */
int cue_span_of_file(cue_bytes_t contents, const char *path, cue_span_t *text, cue_error_t *error);

/* The fewest insertions, deletions, replacements and swaps that make one word the other, letter
 * case aside. Words that are too long to be names are SIZE_MAX apart. */
size_t cue_spelling_distance(const char *a, const char *b);
