/* jansson, and our ways with it. What builds a value gives NULL when memory runs out, and what is
 * handed that NULL passes it on, so one check at the end is enough. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include <jansson.h>

/* clang-format off */
#define CUE_JANSSON(X) \
    X(json_pack) X(json_null) X(json_real) X(json_string_nocheck) X(json_string) X(json_object) \
    X(json_array) X(json_object_set_new_nocheck) X(json_object_update) X(json_array_append_new) \
    X(json_delete) X(json_loadb) X(json_dump_callback) X(json_object_get) X(json_object_iter) \
    X(json_object_iter_next) X(json_object_iter_key) X(json_object_iter_value) \
    X(json_array_size) X(json_array_get) X(json_string_value) X(json_number_value) \
    X(json_integer)
/* clang-format on */

#define CUE_LIBRARY_POINTER(name) __typeof__(name) *name;

/* The runtime fills it in, with cue_json_load, before anything here is used. */
extern struct cue_jansson { CUE_JANSSON(CUE_LIBRARY_POINTER) } cue_jansson;

/* ---- Building. Each call takes over the values that it is given ---- */

/* As json_pack, whose "I" takes CUE_INT(number), and whose "s" is for our own words only. */
#define CUE_JSON(...) cue_jansson.json_pack(__VA_ARGS__)
#define CUE_INT(number) ((json_int_t)(number))

/* Text from outside, in which a byte that is not UTF-8 becomes U+FFFD. NULL is "". */
json_t *cue_json_utf8(const char *text);
/* These three return their first argument. */
json_t *cue_json_set(json_t *object, const char *key, json_t *value);
json_t *cue_json_merge(json_t *object, json_t *more);
json_t *cue_json_push(json_t *array, json_t *value);
/* Appends the value and a newline. False if there is no memory. */
bool cue_json_print(json_t *value, cue_heap_t *heap, cue_buffer_t *out);
void cue_json_free(json_t *value);

/* ---- Reading. What is absent, or of another type, is NULL, "", false or 0 ---- */

static inline const json_t *cue_json_get(const json_t *object, const char *key) {
    return cue_jansson.json_object_get(object, key);
}

static inline bool cue_json_flag(const json_t *object, const char *key) {
    return json_is_true(cue_json_get(object, key));
}

const char *cue_json_string(const json_t *object, const char *key);
/* Brought within 0 and `most`. */
uint64_t cue_json_count(const json_t *number, uint64_t most);

#define CUE_EACH_JSON(item, array)                                                                 \
    for (size_t item##_at = 0, item##_once = 1; item##_once; item##_once = 0)                      \
        for (const json_t *item; (item = cue_jansson.json_array_get(array, item##_at++)) != NULL;)
