/* The rows of settings.def, as data. */
#pragma once

#include "config/settings.h"

typedef enum {
    CUE_SETTING_FLAG,
    CUE_SETTING_COUNT,
    CUE_SETTING_SEED,
    CUE_SETTING_DECIMAL,
    CUE_SETTING_TIME,
    CUE_SETTING_SIZE,
    CUE_SETTING_CHOICE,
    CUE_SETTING_STRING
} cue_setting_kind_t;

typedef struct {
    cue_setting_kind_t kind;
    const char *key, *fallback;
    size_t offset;          /* of its field in cue_settings_t */
    int64_t least;          /* of a count, time or size */
    const char *unit;       /* of a time or size */
    double lowest, highest; /* of a decimal */
    const char *words;      /* a choice's choices, or a decimal's range */
} cue_setting_t;

extern const cue_setting_t cue_setting_table[];
extern const size_t cue_setting_count;

/* Each gives NULL if there is none. The second finds the setting that a mistaken key aimed at. */
const cue_setting_t *cue_setting_find(const char *key);
const cue_setting_t *cue_setting_meant(const char *key);

/* Whether the key is in our own namespace, as against Spark's. */
bool cue_setting_is_ours(const char *key);

/* Stores the value in the setting's field, or returns false. A string is borrowed. */
bool cue_setting_assign(const cue_setting_t *setting, const char *value, cue_settings_t *settings);
/* The values that it takes, as a phrase to follow "must be". */
const char *cue_setting_allowed(const cue_setting_t *setting, cue_heap_t *heap);
