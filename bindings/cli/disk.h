/* Small chores on files. */
#pragma once

#include "base/error.h"
#include <sys/stat.h>

/* Sets the error to "cannot VERB PATH: " and errno's sentence. */
int cue_disk_refused(cue_error_t *error, const char *verb, const char *path);
/* False with errno set. A signal that has a handler makes it fail with EINTR. */
bool cue_write_all(int file, cue_bytes_t bytes);
/* Makes the folder, and its parents, where they are missing. */
int cue_make_folders(const char *path, cue_error_t *error);
/* Waits until a file, or a folder's list of names, is on the disk. */
int cue_sync_path(const char *path, cue_error_t *error);
/* Follows no links, and leaves what it cannot remove. */
void cue_remove_tree(const char *path);

static inline int64_t cue_modified_ns(const struct stat *info) {
    return (int64_t)((uint64_t)info->st_mtim.tv_sec * 1000000000 + (uint64_t)info->st_mtim.tv_nsec);
}
