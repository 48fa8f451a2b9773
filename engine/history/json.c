#include "history/json.h"

#include <stdlib.h>

/* Enough for a microsecond in a year of milliseconds. */
enum { DIGITS = 14 };

struct cue_jansson cue_jansson;

/* The bytes of the character that the text starts with; 0 if it is malformed. */
static size_t character_size(const uint8_t *text) {
    static const uint32_t LEAST[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0x80) return 1;
    size_t size = (size_t)__builtin_clz(~((uint32_t)text[0] << 24));
    if (size < 2 || size > 4) return 0;
    uint32_t code = text[0] & 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if ((text[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    return code < LEAST[size] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : size;
}

json_t *cue_json_utf8(const char *text) {
    static const char REPLACEMENT[] = "\xef\xbf\xbd";
    if (text == NULL) text = "";
    json_t *string = cue_jansson.json_string(text);
    char *mended = string == NULL ? malloc(strlen(text) * strlen(REPLACEMENT) + 1) : NULL;
    if (mended == NULL) return string;
    char *end = mended;
    for (size_t size; *text != '\0'; text += CUE_MAX(size, 1)) {
        size = character_size((const uint8_t *)text);
        end = size > 0 ? mempcpy(end, text, size) : stpcpy(end, REPLACEMENT);
    }
    *end = '\0';
    string = cue_jansson.json_string_nocheck(mended);
    free(mended);
    return string;
}

void cue_json_free(json_t *value) { cue_jansson.json_delete(value); }

static json_t *unless_failed(json_t *value, int status) {
    if (status == 0) return value;
    cue_json_free(value);
    return NULL;
}

json_t *cue_json_set(json_t *object, const char *key, json_t *value) {
    json_t *name = cue_json_utf8(key);
    int status =
        cue_jansson.json_object_set_new_nocheck(object, cue_jansson.json_string_value(name), value);
    cue_json_free(name);
    return unless_failed(object, status);
}

json_t *cue_json_merge(json_t *object, json_t *more) {
    int status = cue_jansson.json_object_update(object, more);
    cue_json_free(more);
    return unless_failed(object, status);
}

json_t *cue_json_push(json_t *array, json_t *value) {
    return unless_failed(array, cue_jansson.json_array_append_new(array, value));
}

typedef struct {
    cue_heap_t *heap;
    cue_buffer_t *out;
} printer_t;

static int append(const char *text, size_t size, void *context) {
    const printer_t *printer = context;
    return cue_try_append(printer->heap, printer->out, cue_bytes(text, size)) ? 0 : -1;
}

bool cue_json_print(json_t *value, cue_heap_t *heap, cue_buffer_t *out) {
    size_t mark = out->count;
    printer_t printer = {heap, out};
    bool printed = cue_jansson.json_dump_callback(
                       value, append, &printer, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS)) == 0 &&
                   append("\n", 1, &printer) == 0;
    if (!printed) out->count = mark;
    cue_json_free(value);
    return printed;
}

const char *cue_json_string(const json_t *object, const char *key) {
    const char *text = cue_jansson.json_string_value(cue_json_get(object, key));
    return text != NULL ? text : "";
}

uint64_t cue_json_count(const json_t *number, uint64_t most) {
    double value = cue_jansson.json_number_value(number);
    return value <= 0 ? 0 : value >= (double)most ? most : (uint64_t)value;
}
