/* Making and reading the JSON that describes runs. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <string.h>

/* Any text as a string that is safe to print. */
json_t *cue_json_text(const char *text);

/* Fields of an object: "" or 0 if they are missing. */
const char *cue_json_field(const json_t *object, const char *key);
static inline double cue_json_number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

/* Points `item` at each value of an array. */
#define CUE_EACH_JSON(item, array)                                                                 \
    for (size_t item##_at = 0, item##_once = 1; item##_once; item##_once = 0)                      \
        for (json_t * item; (item = json_array_get(array, item##_at)) != NULL; item##_at++)

static inline bool cue_status_is_final(const json_t *status) {
    return json_is_integer(json_object_get(status, "exit_status"));
}
