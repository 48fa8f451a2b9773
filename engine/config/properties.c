#include "config/properties.h"

#include "base/vector.h"
#include "config/text.h"
#include <stdlib.h>

static const char BLANKS[] = " \t\f";

enum { HIGH_SURROGATES = 0xD800, LOW_SURROGATES = 0xDC00, SURROGATES_EACH = 0x400 };

typedef struct {
    cue_heap_t *heap;
    const char *path;
    cue_error_t *error;
    int code;
    cue_span_t rest;
    size_t line;         /* the last one taken */
    cue_buffer_t joined; /* the current entry, without its line breaks */
    CUE_VECTOR(cue_property_t) properties;
} parser_t;

static cue_span_t take_unindented_line(parser_t *self) {
    self->line++;
    cue_span_t line = cue_span_take_line(&self->rest);
    cue_span_take_while(&line, BLANKS);
    return line;
}

static bool is_continued(cue_span_t line) {
    const char *first = line.end;
    while (first > line.at && first[-1] == '\\') first--;
    return (line.end - first) % 2 == 1;
}

/* The entry that begins with this line. Every backslash in it has a character after it. */
static cue_span_t join_lines(parser_t *self, cue_span_t line) {
    self->joined.count = 0;
    for (; is_continued(line); line = take_unindented_line(self))
        cue_append(self->heap, &self->joined, cue_bytes(line.at, cue_span_size(line) - 1));
    cue_append(self->heap, &self->joined, cue_bytes(line.at, cue_span_size(line)));
    const char *start = cue_buffer_bytes(&self->joined).data;
    return (cue_span_t){start, start + self->joined.count};
}

static bool take_code_unit(cue_span_t *rest, uint32_t *unit) {
    char digits[5] = {0};
    if (!cue_span_take(rest, "\\u") || cue_span_size(*rest) < 4) return false;
    memcpy(digits, rest->at, 4);
    rest->at += 4;
    *unit = (uint32_t)strtoul(digits, NULL, 16);
    return strspn(digits, "0123456789abcdefABCDEF") == 4;
}

/* Takes one \uXXXX, or the two that make a surrogate pair. */
static bool take_code_point(cue_span_t *rest, uint32_t *point) {
    if (!take_code_unit(rest, point) || *point == 0) return false;
    if (*point - LOW_SURROGATES < SURROGATES_EACH) return false;
    if (*point - HIGH_SURROGATES >= SURROGATES_EACH) return true;
    uint32_t low;
    if (!take_code_unit(rest, &low) || low - LOW_SURROGATES >= SURROGATES_EACH) return false;
    *point = 0x10000 + (*point - HIGH_SURROGATES) * SURROGATES_EACH + (low - LOW_SURROGATES);
    return true;
}

static char *put_utf8(char *out, uint32_t point) {
    static const uint8_t LEADS[] = {0x00, 0xC0, 0xE0, 0xF0};
    int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *out++ = (char)(LEADS[following] | point >> (6 * following));
    while (following-- > 0) *out++ = (char)(0x80 | (point >> (6 * following) & 0x3F));
    return out;
}

static char escaped(char letter) {
    switch (letter) {
    case 't': return '\t';
    case 'n': return '\n';
    case 'r': return '\r';
    case 'f': return '\f';
    default: return letter;
    }
}

static char *unescape(parser_t *self, cue_span_t rest) {
    char *text = cue_alloc(self->heap, cue_span_size(rest) + 1), *out = text;
    while (rest.at < rest.end && self->code == 0) {
        uint32_t point;
        if (rest.at[0] != '\\') {
            *out++ = *rest.at++;
        } else if (rest.at[1] != 'u') {
            *out++ = escaped(rest.at[1]);
            rest.at += 2;
        } else if (take_code_point(&rest, &point)) {
            out = put_utf8(out, point);
        } else {
            self->code = cue_error_set(self->error, CUE_EINPUT,
                                       "%s:%zu: \\u must be followed by the four hexadecimal "
                                       "digits of a character; a backslash is written \\\\",
                                       self->path, self->line);
        }
    }
    return text;
}

static cue_span_t take_key(cue_span_t *rest) {
    const char *start = rest->at;
    while (rest->at < rest->end && strchr(" \t\f=:", *rest->at) == NULL)
        rest->at += *rest->at == '\\' ? 2 : 1;
    return (cue_span_t){start, rest->at};
}

/* Spark trims a value once it is unescaped, but keeps line breaks, which must have been meant. */
static const char *trim_value(char *value) {
    char *end = value + strlen(value);
    while (end > value && strchr(BLANKS, end[-1]) != NULL) *--end = '\0';
    return value + strspn(value, BLANKS);
}

static void parse(void *context) {
    parser_t *self = context;
    while (self->rest.at < self->rest.end && self->code == 0) {
        cue_span_t entry = take_unindented_line(self);
        if (cue_span_take(&entry, "#") || cue_span_take(&entry, "!")) continue;
        entry = join_lines(self, entry);
        if (entry.at == entry.end) continue;

        const char *key = unescape(self, take_key(&entry));
        cue_span_take_while(&entry, BLANKS);
        if (!cue_span_take(&entry, "=")) cue_span_take(&entry, ":");
        const char *value = trim_value(unescape(self, entry));
        CUE_PUSH(self->heap, &self->properties, (cue_property_t){key, value});
    }
    CUE_VECTOR_FREE(&self->joined);
}

int cue_properties_parse(cue_bytes_t text, const char *path, cue_heap_t *heap,
                         cue_property_list_t *properties, cue_error_t *error) {
    *properties = (cue_property_list_t){0};
    if (text.size > CUE_PROPERTIES_MAX_BYTES)
        return cue_error_set(error, CUE_EINPUT, "%s is larger than the limit of %d MiB", path,
                             CUE_PROPERTIES_MAX_BYTES >> 20);
    parser_t parser = {.heap = heap, .path = path, .error = error};
    if (cue_span_of_file(text, path, &parser.rest, error) != 0) return error->code;
    if (!cue_guard(heap, parse, &parser)) return cue_error_no_memory(error);
    if (parser.code == 0) *properties = (cue_property_list_t)CUE_AS_LIST(&parser.properties);
    return parser.code;
}
