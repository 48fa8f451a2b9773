/* Where a file is, as a user writes it: a path, or a URL. */
#pragma once

#include "config/settings.h"
#include "data/paths.h"

/* Refuses a URL, and a ~ that no shell has expanded. Taken as written, they would make a folder
 * called s3: or ~, which is perilous to remove. `what` names the path in the message. */
int cue_check_path(const char *path, const char *what, cue_error_t *error);
/* Gives such a path as it is, or that of a file: URL of this host with its %XX decoded. */
int cue_local_path(cue_path_t *path, const char *location, const char *what, cue_error_t *error);
/* Where Spark would look for the file of this name: in SPARK_CONF_DIR, or else in SPARK_HOME/conf.
 * False if neither is set, or no path can be so long. */
bool cue_spark_conf_file(cue_path_t *path, const cue_surroundings_t *world, const char *name);
