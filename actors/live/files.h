/* Real files and folders, for the store. */
#pragma once

#include "data/io.h"
#include <sys/types.h>

/* The operations of a cue_io_t on users' files. None of them looks at the io. */
int cue_files_open(cue_io_t *io, const char *path, cue_file_t **file, cue_error_t *error);
int cue_files_create(cue_io_t *io, const char *path, cue_file_t **file, cue_error_t *error);
int cue_files_describe(cue_io_t *io, const char *path, cue_path_info_t *info, cue_error_t *error);
int cue_files_list(cue_io_t *io, const char *folder, cue_visit_fn *visit, void *context,
                   cue_error_t *error);
int cue_files_glob(cue_io_t *io, const char *pattern, cue_visit_fn *visit, void *context,
                   cue_error_t *error);
int cue_files_make_folder(cue_io_t *io, const char *path, cue_error_t *error);
int cue_files_rename(cue_io_t *io, const char *from, const char *to, cue_error_t *error);
void cue_files_remove_tree(cue_io_t *io, const char *path);
/* Those eight, in the initialiser of a cue_io_ops_t. */
#define CUE_REAL_FILES                                                                             \
    .open = cue_files_open, .create = cue_files_create, .describe = cue_files_describe,            \
    .list = cue_files_list, .glob = cue_files_glob, .make_folder = cue_files_make_folder,          \
    .rename = cue_files_rename, .remove_tree = cue_files_remove_tree

int cue_files_sync(cue_io_t *io, const char *path, cue_error_t *error);
int cue_files_create_nameless(const char *folder, cue_file_t **file, cue_error_t *error);
/* Removes the files that a process had created in the folder, and not finished, when it died. */
void cue_files_remove_unfinished(const char *folder, pid_t writer);
/* Gives a file from cue_files_open its `memory`, in place of its descriptor, if it can. */
void cue_files_map(cue_file_t *file);

/* Sets the error to "cannot VERB PATH: " and errno's sentence. A want of memory or descriptors has
 * a code of its own, whatever is asked for, since it says nothing about the path. */
int cue_files_refused(cue_error_t *error, cue_code_t code, const char *verb, const char *path);
