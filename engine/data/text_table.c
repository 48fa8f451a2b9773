/* Lists text input and cuts it into splits, as Hadoop's FileInputFormat does. */
#include "data/driver.h"
#include "data/paths.h"
#include "data/sources.h"

enum { LARGEST_SPLIT_BYTES = 32 << 20, MOST_SPLITS = 10 * 1000 * 1000 };

static const char GLOB_MARKS[] = "*?[{";

typedef struct {
    const char *path;
    uint64_t size;
} text_file_t;

typedef struct {
    cue_io_t *io;
    cue_error_t *error;
    cue_heap_t heap;
    CUE_VECTOR(text_file_t) files;
    uint64_t total_bytes;
    size_t matches; /* of the glob at hand, that are not hidden */
} listing_t;

static bool is_hidden(const char *path) {
    const char *name = cue_path_name(path);
    return name[0] == '.' || name[0] == '_';
}

static int refuse(const listing_t *self, const char *path, const char *why) {
    return cue_error_set(self->error, CUE_EINPUT, "cannot read %s: %s", path, why);
}

static int add_file(listing_t *self, const char *path, cue_path_info_t info) {
    if (info.kind == CUE_PATH_MISSING) return refuse(self, path, "No such file or directory");
    if (info.kind == CUE_PATH_FOLDER)
        return refuse(self, path, "it is a folder within a folder; name it, or use a glob");
    if (info.kind != CUE_PATH_FILE) return refuse(self, path, "it is not a regular file");
    size_t size = strlen(path) + 1;
    char *copy = cue_try_alloc(&self->heap, size);
    if (copy == NULL || !CUE_TRY_RESERVE(&self->heap, &self->files, 1))
        return cue_error_no_memory(self->error);
    self->files.items[self->files.count++] = (text_file_t){memcpy(copy, path, size), info.size};
    self->total_bytes += info.size;
    return 0;
}

static int visit_child(void *context, const char *path) {
    listing_t *self = context;
    if (is_hidden(path)) return 0;
    cue_path_info_t info;
    int code = self->io->ops->describe(self->io, path, &info, self->error);
    return code != 0 ? code : add_file(self, path, info);
}

static int add_file_or_folder(listing_t *self, const char *path, cue_path_info_t info) {
    if (info.kind != CUE_PATH_FOLDER) return add_file(self, path, info);
    return self->io->ops->list(self->io, path, visit_child, self, self->error);
}

static int visit_match(void *context, const char *path) {
    listing_t *self = context;
    if (is_hidden(path)) return 0;
    self->matches++;
    cue_path_info_t info;
    int code = self->io->ops->describe(self->io, path, &info, self->error);
    return code != 0 ? code : add_file_or_folder(self, path, info);
}

static int add_matches(listing_t *self, const char *given) {
    /* The name of the working folder is no part of the pattern. */
    char folder[2 * PATH_MAX], *to = folder;
    for (const char *at = self->io->working_folder; *at && to < folder + sizeof folder - 2; at++) {
        if (*at == '\\' || strchr(GLOB_MARKS, *at) != NULL) *to++ = '\\';
        *to++ = *at;
    }
    *to = '\0';
    cue_path_t pattern;
    self->matches = 0;
    int code = cue_path_resolve(&pattern, folder, given, self->error);
    if (code == 0)
        code = self->io->ops->glob(self->io, pattern.text, visit_match, self, self->error);
    if (code != 0 || self->matches > 0) return code;
    return refuse(self, pattern.text, "the pattern matches no file that is not hidden");
}

static int add_given(listing_t *self, const char *given) {
    cue_path_t path;
    cue_path_info_t info;
    int code = cue_path_resolve(&path, self->io->working_folder, given, self->error);
    if (code == 0) code = self->io->ops->describe(self->io, path.text, &info, self->error);
    if (code != 0) return code;
    if (info.kind == CUE_PATH_MISSING && strpbrk(given, GLOB_MARKS) != NULL)
        return add_matches(self, given);
    if (info.kind == CUE_PATH_FILE && is_hidden(path.text))
        return refuse(self, path.text, "it is hidden, as its name begins with '.' or '_'");
    return add_file_or_folder(self, path.text, info);
}

int cue_list_input(cue_io_t *io, const char *const *paths, size_t count, cue_file_fn *visit,
                   void *context, cue_error_t *error) {
    listing_t listing = {io, error};
    int code = 0;
    for (size_t i = 0; i < count && code == 0; i++) code = add_given(&listing, paths[i]);
    for (size_t i = 0; i < listing.files.count && code == 0; i++)
        code = visit(context, listing.files.items[i].path, (int64_t)listing.files.items[i].size);
    cue_heap_clear(&listing.heap);
    return code;
}

static int check_readable(const listing_t *self, const char *path) {
    static const char *const PACKED[] = {".bz2", ".xz", ".zst", ".lz4", ".snappy", ".deflate"};
    for (size_t i = 0; i < CUE_LENGTH(PACKED); i++)
        if (cue_path_ends_in(path, PACKED[i]))
            return refuse(self, path, "it is compressed, and only gzip (.gz) can be unpacked");
    return 0;
}

static int put_split(cue_block_writer_t *writer, const text_file_t *file, cue_extent_t extent) {
    if (writer->ends.count == MOST_SPLITS)
        return cue_error_set(writer->error, CUE_EUSAGE,
                             "text input would have more than %d partitions", MOST_SPLITS);
    cue_split_t split;
    cue_int(&split.start, (int64_t)extent.start);
    cue_int(&split.end, (int64_t)extent.end);
    cue_int(&split.file_size, (int64_t)file->size);
    int code = cue_block_put(writer, cue_bytes(file->path, strlen(file->path) + 1),
                             cue_bytes(&split, sizeof split));
    return code != 0 ? code : cue_block_end_segment(writer);
}

static int cut(cue_block_writer_t *writer, const text_file_t *file, uint64_t split_bytes) {
    bool whole = cue_path_ends_in(file->path, CUE_GZIP_SUFFIX);
    uint64_t at = 0;
    int code = 0;
    /* The last split may be a tenth larger than the rest. */
    for (; code == 0 && !whole && (file->size - at) * 10 > split_bytes * 11; at += split_bytes)
        code = put_split(writer, file, (cue_extent_t){at, at + split_bytes});
    return code != 0 ? code : put_split(writer, file, (cue_extent_t){at, file->size});
}

int cue_text_table(cue_io_t *io, const char *const *paths, size_t count, uint32_t *partitions,
                   cue_heap_t *heap, cue_buffer_t *table, cue_error_t *error) {
    listing_t listing = {io, error};
    int code = count > 0 ? 0 : cue_error_set(error, CUE_EUSAGE, "text input needs a path");
    for (size_t i = 0; i < count && code == 0; i++) code = add_given(&listing, paths[i]);
    for (size_t i = 0; i < listing.files.count && code == 0; i++)
        code = check_readable(&listing, listing.files.items[i].path);

    cue_block_writer_t writer = {heap, error, NULL, CUE_FRAME_BYTES};
    uint64_t goal_bytes = listing.total_bytes / CUE_MAX(*partitions, 1);
    uint64_t split_bytes = CUE_MAX(CUE_MIN(goal_bytes, LARGEST_SPLIT_BYTES), 1);
    for (size_t i = 0; i < listing.files.count && code == 0; i++)
        code = cut(&writer, &listing.files.items[i], split_bytes);
    if (code == 0 && listing.files.count == 0) code = cue_block_end_segment(&writer);
    if (code == 0) *partitions = (uint32_t)writer.ends.count;
    cue_heap_clear(&listing.heap);
    return cue_block_end_table(&writer, code, table);
}
