/* Where a file is, as a user writes it: a path, or a URL. */
#pragma once

#include "data/paths.h"

/* Whether it begins with file: or SCHEME://. */
bool cue_is_url(const char *location);
/* A path as it is, or that of a file: URL with its %XX decoded. Refuses another scheme or host.
 * `what` names the location in that message. */
int cue_local_path(cue_path_t *path, const char *location, const char *what, cue_error_t *error);
