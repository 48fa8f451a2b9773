#include "config/location.h"

#include "config/text.h"
#include <libxml/uri.h>
#include <string.h>

static bool is_url(const char *location) {
    cue_span_t rest = cue_span_of(location);
    const cue_span_t scheme = cue_span_take_until(&rest, ":/");
    return cue_span_take(&rest, cue_span_spells(scheme, cue_span_of("file")) ? ":" : "://");
}

int cue_check_path(const char *path, const char *what, cue_error_t *error) {
    if (is_url(path))
        return cue_error_set(error, CUE_EUSAGE, "%s is '%.200s', but must be a path and not a URL",
                             what, path);
    if (strcmp(path, "~") != 0 && strncmp(path, "~/", 2) != 0) return 0;
    return cue_error_set(error, CUE_EUSAGE,
                         "%s is '%.200s', but ~ is not expanded there; write the path in full",
                         what, path);
}

/* Not xmlParseURI, which refuses the raw spaces and letters beyond ASCII that people type. */
static const char *escaped_path(const char *url) {
    cue_span_t rest = cue_span_of(url);
    if (!cue_span_spells(cue_span_take_until(&rest, ":"), cue_span_of("file"))) return NULL;
    if (!cue_span_take(&rest, "://")) return rest.at + strlen(":");
    cue_span_take(&rest, "localhost");
    return rest.at[0] == '/' ? rest.at : NULL;
}

int cue_local_path(cue_path_t *path, const char *location, const char *what, cue_error_t *error) {
    if (!is_url(location))
        return cue_check_path(location, what, error) != 0
                   ? error->code
                   : cue_path_format(path, error, "%s", location);
    const char *escaped = escaped_path(location);
    if (escaped == NULL)
        return cue_error_set(error, CUE_EUSAGE,
                             "%s is '%s', but must be on this host: a path or file:///PATH", what,
                             location);
    if (strstr(escaped, "%00") != NULL)
        return cue_error_set(error, CUE_EUSAGE, "%s is '%s', but no path can hold %%00", what,
                             location);
    /* Decoding only shortens, so what fits before fits after. */
    if (cue_path_format(path, error, "%s", escaped) != 0) return error->code;
    xmlURIUnescapeString(escaped, 0, path->text);
    return 0;
}

bool cue_spark_conf_file(cue_path_t *path, const cue_surroundings_t *world, const char *name) {
    const char *folder = cue_variable(world, "SPARK_CONF_DIR");
    const char *home = cue_variable(world, "SPARK_HOME");
    cue_error_t too_long;
    if (folder != NULL) return cue_path_format(path, &too_long, "%s/%s", folder, name) == 0;
    return home != NULL && cue_path_format(path, &too_long, "%s/conf/%s", home, name) == 0;
}
