/* Paths as text. */
#pragma once

#include "base/error.h"
#include "events.h"
#include <limits.h>

typedef struct {
    char text[PATH_MAX];
} cue_path_t;

/* Refuses a path that is too long. */
int cue_path_format(cue_path_t *path, cue_error_t *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Puts a relative path under the folder, and drops slashes at its end. */
int cue_path_resolve(cue_path_t *path, const char *folder, const char *given, cue_error_t *error);

/* What follows the last slash. */
const char *cue_path_name(const char *path);
bool cue_path_ends_in(const char *path, const char *suffix);

/* What a block is called, in messages and on disk. */
typedef struct {
    char text[56];
} cue_block_name_t;
cue_block_name_t cue_block_name(cue_block_id_t id);
