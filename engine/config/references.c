#include "config/references.h"

#include "base/vector.h"
#include "config/table.h"
#include "config/text.h"

/* The Java properties that settings files use, and where the JVM would get them. */
static const struct {
    const char *name, *variable, *fallback;
} SYSTEM_PROPERTIES[] = {{"user.name", "USER", NULL},
                         {"user.home", "HOME", NULL},
                         {"user.dir", "PWD", NULL},
                         {"java.io.tmpdir", "TMPDIR", "/tmp"}};

/* A value that is being copied out, and the name that led to it. */
typedef struct {
    const char *name;
    cue_span_t rest;
} level_t;

static const char *setting_value(const cue_references_t *self, const char *key) {
    const cue_property_t *given = cue_map_get_named(&self->given, key);
    if (given != NULL) return given->value;
    const cue_setting_t *setting = cue_setting_find(key);
    return setting != NULL ? setting->fallback : NULL;
}

static const char *system_property(const cue_references_t *self, const char *name) {
    for (size_t i = 0; i < CUE_LENGTH(SYSTEM_PROPERTIES); i++) {
        if (strcmp(SYSTEM_PROPERTIES[i].name, name) != 0) continue;
        const char *value = cue_variable(self->surroundings, SYSTEM_PROPERTIES[i].variable);
        return value != NULL ? value : SYSTEM_PROPERTIES[i].fallback;
    }
    /* Spark's launcher makes each key that was set a system property. */
    const cue_property_t *given = cue_map_get_named(&self->given, name);
    return given != NULL ? given->value : NULL;
}

static const char *look_up(const cue_references_t *self, const char *name) {
    cue_span_t rest = cue_span_of(name);
    if (cue_span_take(&rest, "env:")) return cue_variable(self->surroundings, rest.at);
    if (cue_span_take(&rest, "system:")) return system_property(self, rest.at);
    return setting_value(self, name);
}

/* Takes a reference, and gives its name; or else a stretch of plain text, and gives NULL. */
static char *take_piece(cue_heap_t *heap, cue_span_t *rest) {
    if (cue_span_take(rest, "${")) {
        cue_span_t name = cue_span_take_until(rest, "} \t\r\n");
        return cue_span_take(rest, "}") ? cue_span_copy(heap, name) : NULL;
    }
    cue_span_take(rest, "$");
    cue_span_take_until(rest, "$");
    return NULL;
}

static int check_descent(const cue_references_t *self, const level_t *levels, size_t depth,
                         const char *name, cue_error_t *error) {
    const char *key = levels[0].name;
    for (size_t i = 0; i < depth; i++)
        if (strcmp(levels[i].name, name) == 0)
            return cue_error_set(error, CUE_EUSAGE,
                                 "%.200s has a circular reference: ${%.200s} leads back to itself",
                                 key, name);
    if (depth > CUE_REFERENCES_MAX_DEPTH)
        return cue_error_set(error, CUE_EUSAGE, "%.200s has references nested more than %d deep",
                             key, CUE_REFERENCES_MAX_DEPTH);
    if (self->followed_bytes > CUE_REFERENCES_MAX_BYTES)
        return cue_error_set(error, CUE_EUSAGE,
                             "%.200s takes what references stand for past the limit of %d MiB", key,
                             CUE_REFERENCES_MAX_BYTES >> 20);
    return 0;
}

int cue_references_expand(cue_references_t *self, const char *key, const char **value,
                          cue_error_t *error) {
    *value = setting_value(self, key);
    if (*value == NULL) return 0;

    cue_buffer_t text = {0};
    level_t levels[CUE_REFERENCES_MAX_DEPTH + 1] = {{key, cue_span_of(*value)}};
    for (size_t depth = 1; depth > 0;) {
        cue_span_t *rest = &levels[depth - 1].rest;
        if (rest->at == rest->end) {
            if (--depth > 0) cue_free(levels[depth].name);
            continue;
        }
        const char *piece = rest->at;
        const char *name = take_piece(self->heap, rest);
        const char *found = name != NULL ? look_up(self, name) : NULL;
        if (found == NULL) {
            cue_append(self->heap, &text, cue_bytes(piece, (size_t)(rest->at - piece)));
            cue_free(name);
            continue;
        }
        self->followed_bytes += strlen(name) + strlen(found);
        if (check_descent(self, levels, depth, name, error) != 0) return error->code;
        levels[depth++] = (level_t){name, cue_span_of(found)};
    }
    cue_append(self->heap, &text, cue_bytes("", 1));
    *value = (const char *)text.items;
    return 0;
}
