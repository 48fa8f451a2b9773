#include "config/table.h"

#include "config/values.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Any further, and real Spark keys such as spark.executor.memory would pass for slips. */
enum { MOST_SLIPS_IN_SPARK_KEY = 2, MOST_SLIPS_IN_OUR_KEY = 4 };

#define ROW(KIND, field, name, value, ...)                                                         \
    {CUE_SETTING_##KIND, name, value, offsetof(cue_settings_t, field), __VA_ARGS__},
#define SECTION(title)
#define FLAG(field, name, value, help) ROW(FLAG, field, name, value, )
#define COUNT(field, name, value, low, help) ROW(COUNT, field, name, value, low)
#define SEED(field, name, value, help) ROW(SEED, field, name, value, )
#define DECIMAL(field, name, value, low, high, help)                                               \
    ROW(DECIMAL, field, name, value, .lowest = (low), .highest = (high), .words = #low " to " #high)
#define TIME(field, name, value, suffix, low, help) ROW(TIME, field, name, value, low, suffix)
#define SIZE(field, name, value, suffix, low, help) ROW(SIZE, field, name, value, low, suffix)
#define CHOICE(field, name, value, list, help) ROW(CHOICE, field, name, value, .words = (list))
#define STRING(field, name, value, help) ROW(STRING, field, name, value, )
const cue_setting_t cue_setting_table[] = {
#include "config/settings.def"
};
const size_t cue_setting_count = CUE_LENGTH(cue_setting_table);

const cue_setting_t *cue_setting_find(const char *key) {
    for (size_t i = 0; i < cue_setting_count; i++)
        if (strcmp(cue_setting_table[i].key, key) == 0) return &cue_setting_table[i];
    return NULL;
}

bool cue_setting_is_ours(const char *key) {
    cue_span_t rest = cue_span_of(key);
    return cue_span_take(&rest, "stagecue.");
}

static const char *without_namespace(const char *key) {
    cue_span_t rest = cue_span_of(key);
    if (!cue_span_take(&rest, "spark.")) cue_span_take(&rest, "stagecue.");
    return rest.at;
}

const cue_setting_t *cue_setting_meant(const char *key) {
    size_t most = cue_setting_is_ours(key) ? MOST_SLIPS_IN_OUR_KEY : MOST_SLIPS_IN_SPARK_KEY;
    size_t nearest_distance = most + 1;
    const cue_setting_t *nearest = NULL;
    for (size_t i = 0; i < cue_setting_count; i++) {
        const cue_setting_t *setting = &cue_setting_table[i];
        if (strcmp(without_namespace(key), without_namespace(setting->key)) == 0) return setting;
        if (labs((long)strlen(key) - (long)strlen(setting->key)) > (long)most) continue;
        size_t distance = cue_spelling_distance(key, setting->key);
        if (distance < nearest_distance) {
            nearest_distance = distance;
            nearest = setting;
        }
    }
    return nearest;
}

static bool assign_count(const cue_setting_t *setting, cue_span_t text, int *field) {
    int64_t count;
    if (!cue_parse_integer(text, &count) || count < setting->least || count > INT32_MAX)
        return false;
    *field = (int)count;
    return true;
}

static bool assign_decimal(const cue_setting_t *setting, cue_span_t text, double *field) {
    return cue_parse_decimal(text, field) && *field >= setting->lowest &&
           *field <= setting->highest;
}

static bool assign_time(const cue_setting_t *setting, cue_span_t text, uint64_t *field) {
    int64_t time_us, unit_us = cue_time_unit_us(cue_span_of(setting->unit));
    const bool is_ours = cue_setting_is_ours(setting->key);
    if (!cue_parse_time(text, is_ours ? NULL : setting->unit, &time_us)) return false;
    /* Spark keeps a time as a whole number of its unit. */
    if (!is_ours) time_us -= time_us % unit_us;
    *field = (uint64_t)CUE_MAX(time_us, 0);
    return (double)time_us >= (double)setting->least * (double)unit_us;
}

static bool assign_size(const cue_setting_t *setting, cue_span_t text, uint64_t *field) {
    int64_t bytes, unit_bytes = cue_size_unit_bytes(cue_span_of(setting->unit));
    if (!cue_parse_size(text, setting->unit, &bytes)) return false;
    *field = (uint64_t)CUE_MAX(bytes, 0);
    return (double)bytes >= (double)setting->least * (double)unit_bytes;
}

bool cue_setting_assign(const cue_setting_t *setting, const char *value, cue_settings_t *settings) {
    void *field = (char *)settings + setting->offset;
    cue_span_t text = cue_span_of(value);
    switch (setting->kind) {
    case CUE_SETTING_FLAG: return cue_parse_flag(text, field);
    case CUE_SETTING_COUNT: return assign_count(setting, text, field);
    case CUE_SETTING_SEED: return cue_parse_unsigned(text, field);
    case CUE_SETTING_DECIMAL: return assign_decimal(setting, text, field);
    case CUE_SETTING_TIME: return assign_time(setting, text, field);
    case CUE_SETTING_SIZE: return assign_size(setting, text, field);
    case CUE_SETTING_CHOICE: return cue_parse_choice(text, setting->words, field);
    case CUE_SETTING_STRING: *(const char **)field = value; return true;
    }
    return false;
}

static const char *allowed_quantity(const cue_setting_t *setting, const char *suffixes,
                                    cue_heap_t *heap) {
    const char *bound = setting->least == INT64_MIN ? ""
                                                    : cue_format(heap, ", at least %" PRId64 "%s",
                                                                 setting->least, setting->unit);
    const char *bare = setting->kind == CUE_SETTING_TIME && cue_setting_is_ours(setting->key)
                           ? ""
                           : cue_format(heap, " (a bare number means %s)", setting->unit);
    return cue_format(heap, "a whole number followed by %s%s%s", suffixes, bare, bound);
}

const char *cue_setting_allowed(const cue_setting_t *setting, cue_heap_t *heap) {
    switch (setting->kind) {
    case CUE_SETTING_FLAG: return "true or false";
    case CUE_SETTING_COUNT:
        return cue_format(heap, "a whole number from %" PRId64 " to %d", setting->least, INT32_MAX);
    case CUE_SETTING_SEED: return cue_format(heap, "a whole number from 0 to %" PRIu64, UINT64_MAX);
    case CUE_SETTING_DECIMAL: return cue_format(heap, "a number from %s", setting->words);
    case CUE_SETTING_TIME: return allowed_quantity(setting, "us, ms, s, m, min, h or d", heap);
    case CUE_SETTING_SIZE:
        return allowed_quantity(setting, "b, k, kb, m, mb, g, gb, t, tb, p or pb", heap);
    case CUE_SETTING_CHOICE: return cue_format(heap, "one of: %s", setting->words);
    case CUE_SETTING_STRING: break;
    }
    return "any text";
}
