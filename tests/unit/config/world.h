/* Surroundings that a test makes up: one file, a few variables, and the warnings given so far. */
#pragma once

#include "config/settings.h"
#include <criterion/criterion.h>
#include <string.h>

typedef struct {
    cue_heap_t heap;
    cue_settings_t settings;
    cue_error_t error;
    cue_surroundings_t surroundings;
    const char *path;
    cue_bytes_t contents;
    const char *variables[4]; /* each NAME=VALUE */
    char warnings[1 << 16];   /* one a line */
    int warning_count;
} world_t;

extern world_t world;

void world_start(void);
void world_end(void);
void world_put_file(const char *path, const char *text);
/* Resolves KEY=VALUE pairs, up to a NULL, into world.settings. */
int world_resolve(const char *const *pairs);

#define WORLD_SUITE(name) TestSuite(name, .init = world_start, .fini = world_end)
#define RESOLVE(...) world_resolve((const char *const[]){__VA_ARGS__, NULL})
#define ACCEPTS(...) cr_assert_eq(RESOLVE(__VA_ARGS__), 0, "%s", world.error.message)
#define HAS(text, part) cr_assert(strstr(text, part) != NULL, "'%s' lacks '%s'", text, part)
#define REFUSES(part, ...)                                                                         \
    do {                                                                                           \
        cr_assert_lt(RESOLVE(__VA_ARGS__), 0, "accepted, where '%s' was expected", part);          \
        HAS(world.error.message, part);                                                            \
    } while (0)
