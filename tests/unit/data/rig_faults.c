/* The heap and the store are compiled again here, with an allocator that can fail, and the linker
 * takes these in place of the library's. */
#include "rig.h"
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

faults_t faults;

static bool is_due(void) { return faults.is_armed && ++faults.calls == faults.fail_at; }

static void *faulty_realloc(void *memory, size_t size) {
    if (!is_due()) return realloc(memory, size);
    errno = ENOMEM;
    return NULL;
}

#define malloc(size) faulty_realloc(NULL, size)
#define realloc faulty_realloc
#include "base/heap.c"
#include "live/files.c"
#include "live/store.c"
#undef malloc
#undef realloc

static cue_io_t *real;

typedef struct {
    cue_file_t file;
    cue_file_t *inner;
} wrapper_t;

#define UNLESS_DUE(call) (is_due() ? cue_error_set(error, CUE_ESYSTEM, "injected fault") : (call))

static int faulty_read(cue_file_t *file, uint64_t offset, void *out, size_t size,
                       cue_error_t *error) {
    cue_file_t *inner = ((wrapper_t *)file)->inner;
    faults.reads++;
    return UNLESS_DUE(inner->ops->read(inner, offset, out, size, error));
}

static int faulty_append(cue_file_t *file, cue_bytes_t bytes, cue_error_t *error) {
    cue_file_t *inner = ((wrapper_t *)file)->inner;
    int code = UNLESS_DUE(inner->ops->append(inner, bytes, error));
    file->size = inner->size;
    return code;
}

static int faulty_finish(cue_file_t *file, cue_error_t *error) {
    cue_file_t *inner = ((wrapper_t *)file)->inner;
    return UNLESS_DUE(inner->ops->finish(inner, error));
}

static void faulty_close(cue_file_t *file) {
    cue_file_t *inner = ((wrapper_t *)file)->inner;
    inner->ops->close(inner);
    free(file);
}

static int wrap(int code, cue_file_t **file) {
    static const cue_file_ops_t OPS = {faulty_read, faulty_append, faulty_finish, faulty_close};
    if (code != 0) return code;
    wrapper_t *wrapper = malloc(sizeof *wrapper);
    *wrapper = (wrapper_t){{&OPS, (*file)->size}, *file};
    *file = &wrapper->file;
    return 0;
}

#define FAULTY(name, parameters, ...)                                                              \
    static int faulty_##name parameters {                                                          \
        (void)io;                                                                                  \
        return wrap(UNLESS_DUE(real->ops->name(real, __VA_ARGS__, error)), file);                  \
    }
#define REST cue_file_t **file, cue_error_t *error
FAULTY(open, (cue_io_t * io, const char *path, REST), path, file)
FAULTY(create, (cue_io_t * io, const char *path, REST), path, file)
FAULTY(create_scratch, (cue_io_t * io, REST), file)
FAULTY(create_block, (cue_io_t * io, cue_block_id_t id, uint64_t keep, REST), id, keep, file)
FAULTY(open_block, (cue_io_t * io, const cue_peer_t *holder, cue_block_id_t id, REST), holder, id,
       file)

static int faulty_make_folder(cue_io_t *io, const char *path, cue_error_t *error) {
    return UNLESS_DUE(cue_files_make_folder(io, path, error));
}

static int faulty_rename(cue_io_t *io, const char *from, const char *to, cue_error_t *error) {
    return UNLESS_DUE(cue_files_rename(io, from, to, error));
}

cue_io_t *faulty_io(cue_io_t *inner) {
    static cue_io_ops_t ops;
    static cue_io_t io;
    real = inner;
    ops = *inner->ops;
    ops.open = faulty_open;
    ops.create = faulty_create;
    ops.create_scratch = faulty_create_scratch;
    ops.create_block = faulty_create_block;
    ops.open_block = faulty_open_block;
    ops.make_folder = faulty_make_folder;
    ops.rename = faulty_rename;
    ops.block_to_disk = ops.remove_block = NULL; /* they take the io for the store */
    io = *inner;
    io.ops = &ops;
    return &io;
}
