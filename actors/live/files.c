/* A cue_file_t over a descriptor. A new file has a temporary name until it is finished. */
#include "live/files.h"

#include "data/paths.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    cue_file_t file;
    int descriptor;
    char *temporary; /* its name while it is unfinished, or NULL */
    char path[];
} disk_file_t;

int cue_files_refused(cue_error_t *error, cue_code_t code, const char *verb, const char *path) {
    int cause = errno;
    char room[128];
    if (cause == ENOMEM) code = CUE_ENOMEM;
    if (cause == EMFILE || cause == ENFILE) code = CUE_ESYSTEM;
    return cue_error_set(error, code, "cannot %s %s: %s%s", verb, path,
                         strerror_r(cause, room, sizeof room),
                         cause == ENOSPC ? " (the disk is full)" : "");
}

static int read_exactly(cue_file_t *file, uint64_t offset, void *out, size_t size,
                        cue_error_t *error) {
    disk_file_t *self = (disk_file_t *)file;
    if (file->memory != NULL && offset <= file->size && size <= file->size - offset) {
        memcpy(out, (const char *)file->memory + offset, size);
        return 0;
    }
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(self->descriptor, (char *)out + done, size - done, (off_t)(offset + done)));
        if (got < 0) return cue_files_refused(error, CUE_EINPUT, "read", self->path);
        if (got == 0)
            return cue_error_set(error, CUE_EINPUT, "cannot read %s: it is cut short", self->path);
        done += (size_t)got;
    }
    return 0;
}

/* Writing past the limit raises SIGXFSZ, which would end the program that we are a guest in. */
static bool within_size_limit(uint64_t size) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur) return true;
    errno = EFBIG;
    return false;
}

static int append(cue_file_t *file, cue_bytes_t bytes, cue_error_t *error) {
    disk_file_t *self = (disk_file_t *)file;
    if (!within_size_limit(file->size + bytes.size))
        return cue_files_refused(error, CUE_ESYSTEM, "write", self->path);
    for (size_t done = 0; done < bytes.size;) {
        ssize_t put = TEMP_FAILURE_RETRY(pwrite(self->descriptor, (const char *)bytes.data + done,
                                                bytes.size - done, (off_t)(file->size + done)));
        if (put < 0) return cue_files_refused(error, CUE_ESYSTEM, "write", self->path);
        done += (size_t)put;
    }
    file->size += bytes.size;
    return 0;
}

static int finish(cue_file_t *file, cue_error_t *error) {
    disk_file_t *self = (disk_file_t *)file;
    if (self->temporary == NULL) return 0;
    /* A network file system tells of a full disk only when a descriptor is closed. */
    int copy = fcntl(self->descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0 || (close(copy) != 0 && errno != EINTR) ||
        rename(self->temporary, self->path) != 0)
        return cue_files_refused(error, CUE_ESYSTEM, "write", self->path);
    free(self->temporary);
    self->temporary = NULL;
    return 0;
}

static void close_file(cue_file_t *file) {
    disk_file_t *self = (disk_file_t *)file;
    if (file->memory != NULL) munmap((void *)file->memory, file->size);
    if (self->descriptor >= 0) close(self->descriptor);
    if (self->descriptor >= 0 && self->temporary != NULL) unlink(self->temporary);
    free(self->temporary);
    free(self);
}

static disk_file_t *new_file(const char *path) {
    static const cue_file_ops_t OPS = {read_exactly, append, finish, close_file};
    size_t size = strlen(path) + 1;
    disk_file_t *self = malloc(sizeof *self + size);
    if (self == NULL) return NULL;
    *self = (disk_file_t){.file.ops = &OPS, .descriptor = -1};
    memcpy(self->path, path, size);
    return self;
}

static int hand_over(disk_file_t *self, int code, cue_file_t **file) {
    if (code != 0) close_file(&self->file);
    *file = code == 0 ? &self->file : NULL;
    return code;
}

int cue_files_open(cue_io_t *io, const char *path, cue_file_t **file, cue_error_t *error) {
    (void)io;
    disk_file_t *self = new_file(path);
    if (self == NULL) return cue_error_no_memory(error);
    /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
    self->descriptor = (int)TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status;
    int code = 0;
    if (self->descriptor < 0 || fstat(self->descriptor, &status) != 0)
        code = cue_files_refused(error, CUE_EINPUT, "open", path);
    else if (!S_ISREG(status.st_mode))
        code = cue_error_set(error, CUE_EINPUT, "cannot read %s: it is not a regular file", path);
    else
        self->file.size = (uint64_t)status.st_size;
    return hand_over(self, code, file);
}

int cue_files_sync(cue_io_t *io, const char *path, cue_error_t *error) {
    (void)io;
    const int file = (int)TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC));
    if (file < 0) return cue_files_refused(error, CUE_ESYSTEM, "open", path);
    /* EINVAL comes from a file system that has nothing to sync. */
    const bool is_synced = TEMP_FAILURE_RETRY(fsync(file)) == 0 || errno == EINVAL;
    const int code = is_synced ? 0 : cue_files_refused(error, CUE_ESYSTEM, "sync", path);
    close(file);
    return code;
}

void cue_files_map(cue_file_t *file) {
    disk_file_t *self = (disk_file_t *)file;
    void *memory = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, self->descriptor, 0);
    if (memory == MAP_FAILED) return;
    file->memory = memory;
    close(self->descriptor);
    self->descriptor = -1;
}

/* How the temporary names of one process end. */
#define UNFINISHED ".%d.tmp"

static int remove_if_it_ends_in(void *suffix, const char *path) {
    if (cue_path_ends_in(path, suffix)) unlink(path);
    return 0;
}

void cue_files_remove_unfinished(const char *folder, pid_t writer) {
    char suffix[32];
    cue_error_t ignored;
    snprintf(suffix, sizeof suffix, UNFINISHED, writer);
    cue_files_list(NULL, folder, remove_if_it_ends_in, suffix, &ignored);
}

/* Not mkstemp, whose files ignore the umask and could be read by their owner alone. */
static int open_temporary(disk_file_t *self, cue_error_t *error) {
    size_t size = strlen(self->path) + sizeof ".4294967295.2147483647.tmp";
    self->temporary = malloc(size);
    if (self->temporary == NULL) return cue_error_no_memory(error);
    for (unsigned number = 0; self->descriptor < 0; number++) {
        snprintf(self->temporary, size, "%s.%u" UNFINISHED, self->path, number, getpid());
        self->descriptor = (int)TEMP_FAILURE_RETRY(
            open(self->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
        if (self->descriptor < 0 && errno != EEXIST)
            return cue_files_refused(error, CUE_ESYSTEM, "create", self->path);
    }
    return 0;
}

int cue_files_create(cue_io_t *io, const char *path, cue_file_t **file, cue_error_t *error) {
    (void)io;
    disk_file_t *self = new_file(path);
    if (self == NULL) return cue_error_no_memory(error);
    return hand_over(self, open_temporary(self, error), file);
}

int cue_files_create_nameless(const char *folder, cue_file_t **file, cue_error_t *error) {
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/spill-XXXXXX", folder);
    disk_file_t *self = new_file(pattern);
    if (self == NULL) return cue_error_no_memory(error);
    self->descriptor = mkostemp(self->path, O_CLOEXEC);
    if (self->descriptor < 0)
        return hand_over(self, cue_files_refused(error, CUE_ESYSTEM, "spill to", folder), file);
    unlink(self->path);
    return hand_over(self, 0, file);
}
