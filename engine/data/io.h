/* The world as task bodies and the driver's data code see it: files, blocks and time. The live
 * runtime gives the real ones and the simulator its own. Any thread may use a cue_io_t; a
 * cue_file_t belongs to one. Each int is 0, or a code with the error set to name path and cause. */
#pragma once

#include "base/error.h"
#include "events.h"

typedef struct cue_file cue_file_t;
typedef struct cue_io cue_io_t;

typedef struct {
    /* Reads exactly `size` bytes. What has been appended can be read back. */
    int (*read)(cue_file_t *file, uint64_t offset, void *out, size_t size, cue_error_t *error);
    int (*append)(cue_file_t *file, cue_bytes_t bytes, cue_error_t *error);
    /* Makes what was created whole and visible. It must still be closed. */
    int (*finish)(cue_file_t *file, cue_error_t *error);
    /* Discards what was created and not finished. */
    void (*close)(cue_file_t *file);
} cue_file_ops_t;

struct cue_file {
    const cue_file_ops_t *ops;
    uint64_t size;
    const void *memory; /* all its bytes if they are in memory, until it grows or is closed */
};

typedef enum { CUE_PATH_MISSING, CUE_PATH_FILE, CUE_PATH_FOLDER, CUE_PATH_OTHER } cue_path_kind_t;
typedef struct {
    cue_path_kind_t kind;
    uint64_t size;
} cue_path_info_t;

/* Anything but 0 ends the walk, and is its result. */
typedef int cue_visit_fn(void *context, const char *path);

typedef struct {
    /* Users' files. */
    int (*open)(cue_io_t *io, const char *path, cue_file_t **file, cue_error_t *error);
    int (*create)(cue_io_t *io, const char *path, cue_file_t **file, cue_error_t *error);
    int (*describe)(cue_io_t *io, const char *path, cue_path_info_t *info, cue_error_t *error);
    /* These two give whole paths, in bytewise order. */
    int (*list)(cue_io_t *io, const char *folder, cue_visit_fn *visit, void *context,
                cue_error_t *error);
    int (*glob)(cue_io_t *io, const char *pattern, cue_visit_fn *visit, void *context,
                cue_error_t *error);
    int (*make_folder)(cue_io_t *io, const char *path, cue_error_t *error);
    /* Never replaces. */
    int (*rename)(cue_io_t *io, const char *from, const char *to, cue_error_t *error);
    /* Waits until a file, or a folder's list of names, is on the disk. */
    int (*sync)(cue_io_t *io, const char *path, cue_error_t *error);
    void (*remove_tree)(cue_io_t *io, const char *path);

    /* A nameless file for spills, gone when it is closed. */
    int (*create_scratch)(cue_io_t *io, cue_file_t **file, cue_error_t *error);

    /* Blocks. One that is open stays readable, whatever happens to it in the store.
     * A new one stays in memory unless keep_bytes is 0 or it outgrows that, and on finishing
     * replaces any other of its id. A holder of NULL is this executor. A block that cannot be had
     * from its holder gives CUE_EINPUT. */
    int (*create_block)(cue_io_t *io, cue_block_id_t id, uint64_t keep_bytes, cue_file_t **file,
                        cue_error_t *error);
    int (*open_block)(cue_io_t *io, const cue_peer_t *holder, cue_block_id_t id, cue_file_t **file,
                      cue_error_t *error);
    /* If the disk refuses it, the block stays in memory. */
    void (*block_to_disk)(cue_io_t *io, cue_block_id_t id);
    void (*remove_block)(cue_io_t *io, cue_block_id_t id);

    uint64_t (*now_us)(cue_io_t *io);
} cue_io_ops_t;

struct cue_io {
    const cue_io_ops_t *ops;
    const char *working_folder; /* makes relative paths absolute, on the driver */
    cue_peer_t self;            /* a holder with the same scratch folder is this store */
    cue_peer_t driver;          /* holds broadcast values and large tables */
};

/* The scratch folder, if users' code can reach it: a simulated one has no path from the root. */
static inline const char *cue_io_folder(const cue_io_t *io) {
    return io->self.scratch != NULL && io->self.scratch[0] == '/' ? io->self.scratch : NULL;
}
