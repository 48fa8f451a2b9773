/* Users' files in memory: one shelf, by whole path, that every host sees. */
#include "sim/store.h"

#include <fnmatch.h>
#include <limits.h>

static cue_sim_blob_t *find(const cue_sim_store_t *self, const char *path) {
    return cue_map_get_named(&self->world->files, path);
}

static bool is_within(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

static cue_sim_blob_t *any_within(const cue_sim_store_t *self, const char *folder) {
    CUE_EACH_VALUE(cue_sim_blob_t, blob, &self->world->files) {
        if (is_within(blob->name, folder)) return blob;
    }
    return NULL;
}

static int check_vacant(cue_sim_store_t *self, const char *path, cue_error_t *error) {
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s", (int)(strrchr(path, '/') - path), path);
    const char *cause = find(self, path) != NULL ? "File exists" : NULL;
    if (strcmp(parent, CUE_SIM_FOLDER) != 0 && find(self, parent) == NULL)
        cause = "No such file or directory";
    if (cause == NULL) return 0;
    self->harmed = true;
    return cue_error_set(error, CUE_ESYSTEM, "cannot create %s: %s", path, cause);
}

static int open_file(cue_io_t *io, const char *path, cue_file_t **file, cue_error_t *error) {
    cue_sim_store_t *self = cue_sim_enter(io);
    cue_sim_blob_t *blob = find(self, path);
    return cue_sim_leave(self, blob != NULL
                                   ? cue_sim_blob_read(self, cue_sim_blob_use(blob), file, error)
                                   : cue_error_set(error, CUE_EINPUT, "there is no file %s", path));
}

static int create_file(cue_io_t *io, const char *path, cue_file_t **file, cue_error_t *error) {
    cue_sim_store_t *self = cue_sim_enter(io);
    int code = check_vacant(self, path, error);
    if (code == 0)
        code =
            cue_sim_blob_write(self, cue_sim_blob_new(path), &self->world->files, 0, file, error);
    return cue_sim_leave(self, code);
}

static int describe(cue_io_t *io, const char *path, cue_path_info_t *info, cue_error_t *error) {
    (void)error;
    const cue_sim_store_t *self = cue_sim_enter(io);
    const cue_sim_blob_t *blob = find(self, path);
    *info = (cue_path_info_t){is_within(CUE_SIM_FOLDER, path) ? CUE_PATH_FOLDER : CUE_PATH_MISSING};
    if (blob != NULL)
        *info = (cue_path_info_t){blob->is_folder ? CUE_PATH_FOLDER : CUE_PATH_FILE, blob->size};
    return cue_sim_leave(self, 0);
}

/* Replaces `path` with the next one that matches, in bytewise order. */
static bool next_match(cue_io_t *io, const char *pattern, char path[PATH_MAX]) {
    const cue_sim_store_t *self = cue_sim_enter(io);
    const char *next = NULL;
    CUE_EACH_VALUE(cue_sim_blob_t, blob, &self->world->files) {
        if (strcmp(blob->name, path) > 0 && (next == NULL || strcmp(blob->name, next) < 0) &&
            fnmatch(pattern, blob->name, FNM_PATHNAME) == 0)
            next = blob->name;
    }
    if (next != NULL) snprintf(path, PATH_MAX, "%s", next);
    return cue_sim_leave(self, next != NULL);
}

static int glob_files(cue_io_t *io, const char *pattern, cue_visit_fn *visit, void *context,
                      cue_error_t *error) {
    (void)error;
    int code = 0;
    for (char path[PATH_MAX] = ""; code == 0 && next_match(io, pattern, path);)
        code = visit(context, path);
    return code;
}

static int list(cue_io_t *io, const char *folder, cue_visit_fn *visit, void *context,
                cue_error_t *error) {
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    return glob_files(io, pattern, visit, context, error);
}

static int make_folder(cue_io_t *io, const char *path, cue_error_t *error) {
    cue_sim_store_t *self = cue_sim_enter(io);
    int code = check_vacant(self, path, error);
    if (code != 0) return cue_sim_leave(self, code);
    cue_sim_blob_t *folder = cue_sim_blob_new(path);
    if (folder != NULL) folder->is_folder = true;
    return cue_sim_leave(self, cue_sim_shelf_put(self->world, &self->world->files, folder, error));
}

/* Nobody has it open: files are renamed only between bodies. */
static int move(cue_sim_store_t *self, cue_sim_blob_t *blob, const char *path, cue_error_t *error) {
    cue_sim_blob_t *moved = cue_sim_blob_new(path);
    if (moved == NULL) return cue_error_no_memory(error);
    char *name = moved->name;
    *moved = *blob;
    moved->name = name;
    blob->bytes = NULL;
    cue_sim_shelf_remove(&self->world->files, blob->name);
    return cue_sim_shelf_put(self->world, &self->world->files, moved, error);
}

static int rename_tree(cue_io_t *io, const char *from, const char *to, cue_error_t *error) {
    cue_sim_store_t *self = cue_sim_enter(io);
    int code = find(self, from) != NULL
                   ? check_vacant(self, to, error)
                   : cue_error_set(error, CUE_ESYSTEM, "there is no file %s to rename", from);
    for (cue_sim_blob_t *blob; code == 0 && (blob = any_within(self, from)) != NULL;) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s", to, blob->name + strlen(from));
        code = move(self, blob, path, error);
    }
    return cue_sim_leave(self, code);
}

static void remove_tree(cue_io_t *io, const char *path) {
    const cue_sim_store_t *self = cue_sim_enter(io);
    for (const cue_sim_blob_t *blob; (blob = any_within(self, path)) != NULL;)
        cue_sim_shelf_remove(&self->world->files, blob->name);
    cue_sim_leave(self, 0);
}

void cue_sim_keep_files_in_memory(cue_io_ops_t *ops) {
    ops->open = open_file;
    ops->create = create_file;
    ops->describe = describe;
    ops->list = list;
    ops->glob = glob_files;
    ops->make_folder = make_folder;
    ops->rename = rename_tree;
    ops->remove_tree = remove_tree;
}
