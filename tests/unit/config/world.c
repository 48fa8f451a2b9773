#include "world.h"

#include <errno.h>
#include <stdio.h>

world_t world;

static const char *variable(void *context, const char *name) {
    (void)context;
    size_t size = strlen(name);
    for (size_t i = 0; i < CUE_LENGTH(world.variables) && world.variables[i] != NULL; i++)
        if (strncmp(world.variables[i], name, size) == 0 && world.variables[i][size] == '=')
            return world.variables[i] + size + 1;
    return NULL;
}

static int read_file(void *context, const char *path, size_t limit, cue_heap_t *heap,
                     cue_bytes_t *contents) {
    (void)context;
    if (world.path == NULL || strcmp(path, world.path) != 0) return ENOENT;
    if (world.contents.size > limit) return EFBIG;
    *contents =
        cue_bytes(cue_copy(heap, world.contents.data, world.contents.size), world.contents.size);
    return 0;
}

static void warn(void *context, const char *sentence) {
    (void)context;
    size_t used = strlen(world.warnings);
    snprintf(world.warnings + used, sizeof world.warnings - used, "%s\n", sentence);
    world.warning_count++;
}

void world_start(void) {
    world.surroundings = (cue_surroundings_t){NULL, 8, variable, read_file, warn};
}

void world_end(void) { cue_heap_clear(&world.heap); }

void world_put_file(const char *path, const char *text) {
    world.path = path;
    world.contents = cue_bytes(text, strlen(text));
}

int world_resolve(const char *const *pairs) {
    size_t count = 0;
    while (pairs[count] != NULL) count++;
    /* The pairs are gone afterwards, so that the sanitizer sees any that the settings borrow. */
    cue_heap_t passing = {0};
    cue_property_t *given = CUE_NEW_ARRAY(&passing, cue_property_t, count);
    for (size_t i = 0; i < count; i++) {
        char *key = cue_copy_text(&passing, pairs[i]), *equals = strchr(key, '=');
        *equals = '\0';
        given[i] = (cue_property_t){key, equals + 1};
    }
    world.warnings[0] = '\0';
    world.warning_count = 0;
    int code =
        cue_settings_resolve(&world.settings, &world.heap, (cue_property_list_t){given, count},
                             &world.surroundings, &world.error);
    cue_heap_clear(&passing);
    return code;
}
