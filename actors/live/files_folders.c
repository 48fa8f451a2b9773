/* Paths and folders: describing, listing, renaming and removing. */
#include "live/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { WALK_DESCRIPTORS = 8, REMOVAL_PASSES = 4 };

static bool is_absence(int cause) { return cause == ENOENT || cause == ENOTDIR; }

int cue_files_describe(cue_io_t *io, const char *path, cue_path_info_t *info, cue_error_t *error) {
    (void)io;
    struct stat status;
    *info = (cue_path_info_t){CUE_PATH_MISSING};
    if (stat(path, &status) != 0)
        return is_absence(errno) ? 0 : cue_files_refused(error, CUE_EINPUT, "look at", path);
    if (S_ISREG(status.st_mode))
        *info = (cue_path_info_t){CUE_PATH_FILE, (uint64_t)status.st_size};
    else
        info->kind = S_ISDIR(status.st_mode) ? CUE_PATH_FOLDER : CUE_PATH_OTHER;
    return 0;
}

static int is_child(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

int cue_files_list(cue_io_t *io, const char *folder, cue_visit_fn *visit, void *context,
                   cue_error_t *error) {
    (void)io;
    struct dirent **entries;
    int count = scandir(folder, &entries, is_child, by_name), code = 0;
    if (count < 0) return cue_files_refused(error, CUE_EINPUT, "list", folder);
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX + 1];
        snprintf(path, sizeof path, "%s%s%s", folder, slash, entries[i]->d_name);
        if (code == 0) code = visit(context, path);
        free(entries[i]);
    }
    free((void *)entries);
    return code;
}

/* A folder that cannot be read may hold matches, which must not be left out in silence. */
static int stops_glob(const char *path, int cause) {
    (void)path;
    return !is_absence(cause);
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int cue_files_glob(cue_io_t *io, const char *pattern, cue_visit_fn *visit, void *context,
                   cue_error_t *error) {
    (void)io;
    glob_t found = {0};
    int result = glob(pattern, GLOB_NOSORT | GLOB_BRACE, stops_glob, &found), code = 0;
    if (result == GLOB_NOSPACE) code = cue_error_no_memory(error);
    if (result == GLOB_ABORTED) code = cue_files_refused(error, CUE_EINPUT, "list", pattern);
    if (result == 0) {
        qsort((void *)found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, by_text);
        for (size_t i = 0; i < found.gl_pathc && code == 0; i++)
            code = visit(context, found.gl_pathv[i]);
    }
    globfree(&found);
    return code;
}

int cue_files_make_folder(cue_io_t *io, const char *path, cue_error_t *error) {
    (void)io;
    return mkdir(path, 0777) == 0 ? 0 : cue_files_refused(error, CUE_ESYSTEM, "make", path);
}

int cue_files_rename(cue_io_t *io, const char *from, const char *to, cue_error_t *error) {
    (void)io;
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return 0;
    if (errno == EINVAL) { /* NFS, where clusters keep their output, lacks that flag */
        struct stat status;
        if (lstat(to, &status) == 0)
            errno = EEXIST;
        else if (rename(from, to) == 0)
            return 0;
    }
    char verb[PATH_MAX];
    int cause = errno;
    snprintf(verb, sizeof verb, "rename %s to", from);
    errno = cause;
    return cue_files_refused(error, CUE_ESYSTEM, verb, to);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void cue_files_remove_tree(cue_io_t *io, const char *path) {
    (void)io;
    struct stat status;
    /* A late attempt may add a file between the walk and the removal of its folder. */
    for (int pass = 0; pass < REMOVAL_PASSES && remove(path) != 0 && lstat(path, &status) == 0;
         pass++)
        nftw(path, remove_one, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS);
}
