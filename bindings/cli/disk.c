#include "disk.h"

#include "data/paths.h"
#include "live/files.h"
#include <errno.h>
#include <string.h>
#include <unistd.h>

int cue_disk_refused(cue_error_t *error, const char *verb, const char *path) {
    return cue_files_refused(error, CUE_ESYSTEM, verb, path);
}

bool cue_write_all(int file, cue_bytes_t bytes) {
    for (size_t done = 0; done < bytes.size;) {
        ssize_t size = write(file, (const char *)bytes.data + done, bytes.size - done);
        if (size < 0) return false;
        done += (size_t)size;
    }
    return true;
}

static bool make_folder(const char *path) { return mkdir(path, 0777) == 0 || errno == EEXIST; }

int cue_make_folders(const char *path, cue_error_t *error) {
    if (make_folder(path)) return 0;
    cue_path_t parent;
    if (cue_path_format(&parent, error, "%s/", path) != 0) return error->code;
    for (char *slash = parent.text; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        if (!make_folder(parent.text)) return cue_disk_refused(error, "make", parent.text);
    }
    return 0;
}

int cue_sync_path(const char *path, cue_error_t *error) {
    return cue_files_sync(NULL, path, error);
}

void cue_remove_tree(const char *path) { cue_files_remove_tree(NULL, path); }
