#include "live/scratch.h"

#include "data/driver.h"
#include "live/files.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A folder is made as stagecue-XXXXXX, and its name gains a mark once it is locked. */
#define PREFIX "stagecue-"
enum { MARK_DIGITS = 8 };

/* Names the running kernel, since a lock taken under another cannot be seen. */
typedef struct {
    char text[1 + MARK_DIGITS + 1];
} mark_t;

static bool read_mark(mark_t *mark) {
    *mark = (mark_t){"-"};
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    bool is_read = read(file, mark->text + 1, MARK_DIGITS) == MARK_DIGITS;
    close(file);
    return is_read;
}

/* ---- Removing ---- */

static int remove_if_noted(void *unused, const char *path) {
    (void)unused;
    cue_path_t staging;
    cue_io_t files = {.ops = &(cue_io_ops_t){CUE_REAL_FILES}};
    if (cue_output_read_note(&files, path, &staging)) cue_files_remove_tree(NULL, staging.text);
    return 0;
}

void cue_scratch_remove(const char *path) {
    cue_error_t ignored;
    cue_files_list(NULL, path, remove_if_noted, NULL, &ignored);
    cue_files_remove_tree(NULL, path);
}

/* Gives a descriptor, or -1 if the folder is another user's, or is locked. */
static int lock(const char *path) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) return -1;
    struct stat status;
    if (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
        flock(folder, LOCK_EX | LOCK_NB) == 0)
        return folder;
    close(folder);
    return -1;
}

static void sweep(const char *parent, const mark_t *mark) {
    DIR *entries = opendir(parent);
    if (entries == NULL) return;
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        cue_path_t path;
        cue_error_t ignored;
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) != 0 ||
            !cue_path_ends_in(entry->d_name, mark->text) ||
            cue_path_format(&path, &ignored, "%s/%s", parent, entry->d_name) != 0)
            continue;
        int folder = lock(path.text);
        if (folder < 0) continue;
        cue_scratch_remove(path.text);
        close(folder);
    }
    closedir(entries);
}

/* ---- Making ---- */

static int choose_parent(cue_path_t *parent, const char *given, const char *working_folder,
                         cue_error_t *error) {
    const bool is_set = given != NULL && given[0] != '\0';
    if (!is_set) given = getenv("TMPDIR");
    if (given == NULL || given[0] == '\0') given = P_tmpdir;
    int code = cue_path_resolve(parent, working_folder, given, error);
    /* Spark takes a list. A folder that exists is never taken as one. */
    if (code != 0 || !is_set || access(parent->text, F_OK) == 0) return code;
    cue_path_t first;
    snprintf(first.text, sizeof first.text, "%.*s", (int)strcspn(given, ","), given);
    return cue_path_resolve(parent, working_folder, first.text, error);
}

/* False, with errno set, if it cannot. */
static bool make(cue_scratch_folder_t *self, const char *parent) {
    int length = snprintf(self->path, sizeof self->path, "%s/" PREFIX "XXXXXX", parent);
    errno = ENAMETOOLONG;
    if ((size_t)length + sizeof(mark_t) > sizeof self->path) return false;
    for (char *slash = self->path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        if (mkdir(self->path, 0777) != 0 && errno != EEXIST && access(self->path, F_OK) != 0)
            return false;
    }
    return mkdtemp(self->path) != NULL;
}

static void add_mark(cue_scratch_folder_t *self, const mark_t *mark) {
    cue_path_t marked;
    cue_error_t ignored;
    if (cue_path_format(&marked, &ignored, "%s%s", self->path, mark->text) == 0 &&
        cue_files_rename(NULL, self->path, marked.text, &ignored) == 0)
        memcpy(self->path, marked.text, strlen(marked.text) + 1);
}

int cue_scratch_open(cue_scratch_folder_t *self, const char *parents, const char *working_folder,
                     cue_error_t *error) {
    cue_path_t parent;
    if (choose_parent(&parent, parents, working_folder, error) != 0) return error->code;
    mark_t mark;
    const bool has_mark = read_mark(&mark);
    if (has_mark) sweep(parent.text, &mark);
    if (!make(self, parent.text))
        return cue_files_refused(error, CUE_ESYSTEM, "make a scratch folder in", parent.text);
    /* Where the file system has no locks, the folder serves but is never swept. */
    self->lock = lock(self->path);
    if (self->lock >= 0 && has_mark) add_mark(self, &mark);
    return 0;
}

void cue_scratch_close(cue_scratch_folder_t *self) {
    cue_files_remove_tree(NULL, self->path);
    if (self->lock >= 0) close(self->lock);
}
