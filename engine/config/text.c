#include "config/text.h"

#include <string.h>

enum { LONGEST_NAME = 127 };

static int lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

cue_span_t cue_span_of(const char *text) { return (cue_span_t){text, text + strlen(text)}; }

char *cue_span_copy(cue_heap_t *heap, cue_span_t span) {
    return memcpy(cue_alloc(heap, cue_span_size(span) + 1), span.at, cue_span_size(span));
}

cue_span_t cue_span_trim(cue_span_t span) {
    while (span.at < span.end && (unsigned char)span.at[0] <= ' ') span.at++;
    while (span.at < span.end && (unsigned char)span.end[-1] <= ' ') span.end--;
    return span;
}

bool cue_span_spells(cue_span_t span, cue_span_t word) {
    if (cue_span_size(span) != cue_span_size(word)) return false;
    while (span.at < span.end)
        if (lower(*span.at++) != lower(*word.at++)) return false;
    return true;
}

bool cue_span_take(cue_span_t *rest, const char *prefix) {
    size_t size = strlen(prefix);
    if (size > cue_span_size(*rest) || memcmp(rest->at, prefix, size) != 0) return false;
    rest->at += size;
    return true;
}

static cue_span_t take_run(cue_span_t *rest, const char *characters, bool among) {
    const char *start = rest->at;
    while (rest->at < rest->end && (strchr(characters, *rest->at) != NULL) == among) rest->at++;
    return (cue_span_t){start, rest->at};
}

cue_span_t cue_span_take_while(cue_span_t *rest, const char *characters) {
    return take_run(rest, characters, true);
}

cue_span_t cue_span_take_until(cue_span_t *rest, const char *characters) {
    return take_run(rest, characters, false);
}

cue_span_t cue_span_take_line(cue_span_t *rest) {
    cue_span_t line = cue_span_take_until(rest, "\r\n");
    cue_span_take(rest, "\r");
    cue_span_take(rest, "\n");
    return line;
}

int cue_span_of_file(cue_bytes_t contents, const char *path, cue_span_t *text, cue_error_t *error) {
    const char *start = contents.size > 0 ? contents.data : "";
    *text = (cue_span_t){start, start + contents.size};
    if (cue_span_take(text, "\xFF\xFE") || cue_span_take(text, "\xFE\xFF"))
        return cue_error_set(error, CUE_EINPUT, "%s is in UTF-16; save it as UTF-8", path);
    if (memchr(start, 0, contents.size) != NULL)
        return cue_error_set(error, CUE_EINPUT,
                             "%s has zero bytes, as UTF-16 and binary files do; save it as UTF-8",
                             path);
    cue_span_take(text, "\xEF\xBB\xBF");
    return 0;
}

size_t cue_spelling_distance(const char *a, const char *b) {
    size_t a_size = strlen(a), b_size = strlen(b);
    if (a_size > LONGEST_NAME || b_size > LONGEST_NAME) return SIZE_MAX;
    /* rows[i % 3][j] is the distance between the first i letters of a and the first j of b. */
    size_t rows[3][LONGEST_NAME + 1] = {0};
    for (size_t j = 0; j <= b_size; j++) rows[0][j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_size; j++) {
            size_t replaced = above[j - 1] + (lower(a[i - 1]) != lower(b[j - 1]));
            row[j] = CUE_MIN(replaced, CUE_MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && lower(a[i - 1]) == lower(b[j - 2]) &&
                lower(a[i - 2]) == lower(b[j - 1]))
                row[j] = CUE_MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}
