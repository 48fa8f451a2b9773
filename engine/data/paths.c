#include "data/paths.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int cue_path_format(cue_path_t *path, cue_error_t *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path->text, sizeof path->text, format, arguments);
    va_end(arguments);
    if ((size_t)length < sizeof path->text) return 0;
    return cue_error_set(error, CUE_EUSAGE, "a path is longer than %d bytes: %.200s...",
                         PATH_MAX - 1, path->text);
}

int cue_path_resolve(cue_path_t *path, const char *folder, const char *given, cue_error_t *error) {
    if (given == NULL || given[0] == '\0')
        return cue_error_set(error, CUE_EUSAGE, "a path cannot be empty");
    if (given[0] == '/') folder = "";
    const char *slash = given[0] == '/' || cue_path_ends_in(folder, "/") ? "" : "/";
    int code = cue_path_format(path, error, "%s%s%s", folder, slash, given);
    for (size_t length = strlen(path->text); length > 1 && path->text[length - 1] == '/';)
        path->text[--length] = '\0';
    return code;
}

const char *cue_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

bool cue_path_ends_in(const char *path, const char *suffix) {
    size_t length = strlen(path), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(path + length - suffix_length, suffix) == 0;
}

cue_block_name_t cue_block_name(cue_block_id_t id) {
    static const char *const KINDS[] = {"shuffle", "cache", "broadcast", "table", "result"};
    cue_block_name_t name;
    snprintf(name.text, sizeof name.text, "%s-%" PRIu64 "-%" PRIu64, KINDS[id.kind], id.owner,
             id.part);
    return name;
}
