/* A YAML file as a tree of texts, lists and maps. Nothing is typed: 007 and no stay as written. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

enum {
    CUE_YAML_MOST_BYTES = 64 << 20,
    CUE_YAML_MOST_DEPTH = 16,
    CUE_YAML_MOST_KEYS = 1000,        /* of one map */
    CUE_YAML_MOST_ALIASED = 64 << 20, /* bytes that aliases stand for, in all */
};

typedef enum { CUE_YAML_TEXT, CUE_YAML_LIST, CUE_YAML_MAP } cue_yaml_kind_t;

typedef struct cue_yaml cue_yaml_t;
struct cue_yaml {
    cue_yaml_kind_t kind;
    int line;
    bool is_blank; /* nothing was written where a value belongs */
    const char *text;
    CUE_VECTOR(const cue_yaml_t *) children; /* of a map: key, value, key, value */
    size_t bytes;                            /* with its aliases written out */
};

typedef struct {
    const char *path;
    cue_arena_t *arena;
    cue_error_t *error;
} cue_yaml_source_t;

/* NULL on failure. Merge keys (<<) are applied, and every key of a map is a text of its own. */
const cue_yaml_t *cue_yaml_read(const cue_yaml_source_t *source, cue_bytes_t contents);
/* Sets the error to "PATH:LINE: ..." and returns false. */
bool cue_yaml_refuse(const cue_yaml_source_t *source, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Points `entry` at each key of a map; entry[1] is its value. */
#define CUE_EACH_ENTRY(entry, map)                                                                 \
    for (const cue_yaml_t *const *entry = (map)->children.items;                                   \
         entry != NULL && entry < (map)->children.items + (map)->children.count; entry += 2)

/* A map's value for the key, or NULL. */
const cue_yaml_t *cue_yaml_get(const cue_yaml_t *map, const char *key);
