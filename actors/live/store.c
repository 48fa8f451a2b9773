/* A block is either in the table, in memory, or a file of the scratch folder named by its id. The
 * lock covers the table and every move of a block between the two. Files need no table, so other
 * processes of this host find them by name alone. */
#include "live/store.h"

#include "base/map.h"
#include "live/clock.h"
#include "live/files.h"
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_BYTES = 56, COPY_BYTES = 1 << 20, KEPT_COPY_BYTES = 1 << 20 };

typedef struct {
    char text[NAME_BYTES];
} name_t;

typedef struct {
    char text[PATH_MAX];
} path_t;

/* Never changes once it is in the table. */
typedef struct {
    atomic_uint users;
    name_t name;
    uint8_t *bytes;
    size_t size, capacity;
} block_t;

typedef struct {
    cue_io_t io;
    bool borrowed; /* the folder is another store's, which cannot see this one's memory */
    cue_fetch_fn *fetch;
    void *fetch_context;
    pthread_mutex_t lock;
    pthread_mutex_t fetching; /* held while a block of the driver is copied; before `lock` */
    cue_heap_t heap;
    cue_map_t blocks; /* of block_t, by name */
    char *host, *working_folder;
    char scratch[PATH_MAX - NAME_BYTES - 1];
} store_t;

/* A block in memory that is open, or a block anywhere that is being written. */
typedef struct {
    cue_file_t file;
    store_t *store;
    block_t *block;
    uint64_t keep_bytes;
    cue_file_t *disk; /* has the bytes, once they outgrow keep_bytes */
} handle_t;

static name_t name_of(cue_block_id_t id) {
    static const char *const KINDS[] = {"shuffle", "cache", "broadcast", "table", "result"};
    name_t name;
    snprintf(name.text, sizeof name.text, "%s-%" PRIu64 "-%" PRIu64, KINDS[id.kind], id.owner,
             id.part);
    return name;
}

static const char *path_of(path_t *path, const char *folder, const name_t *name) {
    snprintf(path->text, sizeof path->text, "%s/%s", folder, name->text);
    return path->text;
}

static void release(block_t *block) {
    if (block == NULL || atomic_fetch_sub(&block->users, 1) > 1) return;
    free(block->bytes);
    free(block);
}

/* Under the lock. */
static block_t *acquire(store_t *self, const name_t *name) {
    block_t *block = cue_map_get_named(&self->blocks, name->text);
    if (block != NULL) atomic_fetch_add(&block->users, 1);
    return block;
}

/* ---- Moves between the table and the folder, each under the lock ---- */

static void drop(store_t *self, const name_t *name) {
    path_t path;
    release(cue_map_remove_named(&self->blocks, name->text));
    unlink(path_of(&path, self->scratch, name));
}

static int publish_in_memory(store_t *self, block_t *block, cue_error_t *error) {
    if (!cue_map_try_reserve(&self->heap, &self->blocks)) return cue_error_no_memory(error);
    atomic_fetch_add(&block->users, 1);
    drop(self, &block->name);
    cue_map_put_named(&self->heap, &self->blocks, block->name.text, block);
    return 0;
}

static int publish_on_disk(store_t *self, const name_t *name, cue_file_t *disk,
                           cue_error_t *error) {
    int code = disk->ops->finish(disk, error);
    if (code == 0) release(cue_map_remove_named(&self->blocks, name->text));
    return code;
}

/* ---- Handles ---- */

static int copy_to_disk(store_t *self, const block_t *block, cue_file_t **disk,
                        cue_error_t *error) {
    path_t path;
    int code = cue_files_create(NULL, path_of(&path, self->scratch, &block->name), disk, error);
    if (code != 0) return code;
    code = (*disk)->ops->append(*disk, cue_bytes(block->bytes, block->size), error);
    if (code != 0) {
        (*disk)->ops->close(*disk);
        *disk = NULL;
    }
    return code;
}

static int leave_memory(handle_t *self, cue_error_t *error) {
    int code = copy_to_disk(self->store, self->block, &self->disk, error);
    if (code != 0) return code;
    free(self->block->bytes);
    self->file.memory = self->block->bytes = NULL;
    return 0;
}

static bool resize(handle_t *self, size_t capacity) {
    uint8_t *bytes = realloc(self->block->bytes, CUE_MAX(capacity, 1));
    if (bytes == NULL) return false;
    self->file.memory = self->block->bytes = bytes;
    self->block->capacity = capacity;
    return true;
}

static int append_in_memory(handle_t *self, cue_bytes_t bytes, cue_error_t *error) {
    block_t *block = self->block;
    size_t size = block->size + bytes.size;
    if (size > block->capacity && !resize(self, CUE_MAX(size, 2 * block->capacity)))
        return cue_error_no_memory(error);
    if (bytes.size > 0) memcpy(block->bytes + block->size, bytes.data, bytes.size);
    block->size = size;
    return 0;
}

static int append_block(cue_file_t *file, cue_bytes_t bytes, cue_error_t *error) {
    handle_t *self = (handle_t *)file;
    int code = 0;
    if (self->disk == NULL && file->size + bytes.size > self->keep_bytes)
        code = leave_memory(self, error);
    if (code != 0) return code;
    code = self->disk != NULL ? self->disk->ops->append(self->disk, bytes, error)
                              : append_in_memory(self, bytes, error);
    if (code == 0) file->size += bytes.size;
    return code;
}

static int read_block(cue_file_t *file, uint64_t offset, void *out, size_t size,
                      cue_error_t *error) {
    handle_t *self = (handle_t *)file;
    if (self->disk != NULL) return self->disk->ops->read(self->disk, offset, out, size, error);
    if (offset > file->size || size > file->size - offset)
        return cue_error_set(error, CUE_EINPUT, "block %s is cut short", self->block->name.text);
    if (size > 0) memcpy(out, self->block->bytes + offset, size);
    return 0;
}

static int finish_block(cue_file_t *file, cue_error_t *error) {
    handle_t *self = (handle_t *)file;
    store_t *store = self->store;
    int code = 0;
    if (self->disk == NULL && self->keep_bytes == 0) code = leave_memory(self, error);
    if (code != 0) return code;
    if (self->disk == NULL && !resize(self, self->block->size)) return cue_error_no_memory(error);
    pthread_mutex_lock(&store->lock);
    code = self->disk != NULL ? publish_on_disk(store, &self->block->name, self->disk, error)
                              : publish_in_memory(store, self->block, error);
    pthread_mutex_unlock(&store->lock);
    return code;
}

static void close_block(cue_file_t *file) {
    handle_t *self = (handle_t *)file;
    if (self->disk != NULL) self->disk->ops->close(self->disk);
    release(self->block);
    free(self);
}

/* Takes over the caller's use of the block. */
static int new_handle(store_t *store, block_t *block, uint64_t keep_bytes, cue_file_t **file,
                      cue_error_t *error) {
    static const cue_file_ops_t OPS = {read_block, append_block, finish_block, close_block};
    handle_t *self = malloc(sizeof *self);
    if (self == NULL) {
        release(block);
        return cue_error_no_memory(error);
    }
    *self = (handle_t){{&OPS, block->size, block->bytes}, store, block, keep_bytes};
    *file = &self->file;
    return 0;
}

/* ---- Blocks ---- */

static int create_block(cue_io_t *io, cue_block_id_t id, uint64_t keep_bytes, cue_file_t **file,
                        cue_error_t *error) {
    store_t *self = (store_t *)io;
    block_t *block = malloc(sizeof *block);
    if (block == NULL) return cue_error_no_memory(error);
    *block = (block_t){.users = 1, .name = name_of(id)};
    return new_handle(self, block, self->borrowed ? 0 : keep_bytes, file, error);
}

static bool is_for_every_task(cue_block_id_t id) {
    return id.kind == CUE_BLOCK_BROADCAST || id.kind == CUE_BLOCK_TABLE;
}

static int open_in_folder(const char *folder, cue_block_id_t id, cue_file_t **file,
                          cue_error_t *error) {
    name_t name = name_of(id);
    path_t path;
    int code = cue_files_open(NULL, path_of(&path, folder, &name), file, error);
    if (code == 0 && is_for_every_task(id)) cue_files_map(*file); /* so that they share one copy */
    return code;
}

static int open_own(store_t *self, cue_block_id_t id, cue_file_t **file, cue_error_t *error) {
    name_t name = name_of(id);
    pthread_mutex_lock(&self->lock);
    block_t *block = acquire(self, &name);
    int code = block != NULL ? new_handle(self, block, 0, file, error)
                             : open_in_folder(self->scratch, id, file, error);
    pthread_mutex_unlock(&self->lock);
    return code;
}

static int copy_bytes(cue_file_t *from, cue_file_t *to, cue_error_t *error) {
    void *buffer = malloc(CUE_MIN(from->size + 1, COPY_BYTES));
    int code = buffer != NULL ? 0 : cue_error_no_memory(error);
    while (code == 0 && to->size < from->size) {
        size_t size = CUE_MIN(from->size - to->size, COPY_BYTES);
        code = from->ops->read(from, to->size, buffer, size, error);
        if (code == 0) code = to->ops->append(to, cue_bytes(buffer, size), error);
    }
    free(buffer);
    return code;
}

static int fetch_and_keep(store_t *self, const cue_peer_t *holder, cue_block_id_t id,
                          cue_error_t *error) {
    cue_file_t *remote = NULL, *copy = NULL;
    int code = self->fetch(self->fetch_context, holder, id, &remote, error);
    if (code != 0) return code;
    code = create_block(&self->io, id, KEPT_COPY_BYTES, &copy, error);
    if (code == 0) code = copy_bytes(remote, copy, error);
    if (code == 0) code = finish_block(copy, error);
    if (copy != NULL) close_block(copy);
    remote->ops->close(remote);
    return code;
}

static int fetch_once(store_t *self, const cue_peer_t *holder, cue_block_id_t id, cue_file_t **file,
                      cue_error_t *error) {
    pthread_mutex_lock(&self->fetching);
    int code = open_own(self, id, file, error);
    if (code == CUE_EINPUT) {
        code = fetch_and_keep(self, holder, id, error);
        if (code == 0) code = open_own(self, id, file, error);
    }
    pthread_mutex_unlock(&self->fetching);
    return code;
}

static bool same_text(const char *a, const char *b) {
    return strcmp(a != NULL ? a : "", b != NULL ? b : "") == 0;
}

static int open_block(cue_io_t *io, const cue_peer_t *holder, cue_block_id_t id, cue_file_t **file,
                      cue_error_t *error) {
    store_t *self = (store_t *)io;
    if (holder == NULL) return open_own(self, id, file, error);
    bool ours = same_text(holder->scratch, self->scratch);
    bool near = same_text(holder->host, io->self.host) && !same_text(holder->scratch, "");
    bool kept = is_for_every_task(id);
    int code = CUE_EINPUT;
    if (ours || kept) code = open_own(self, id, file, error);
    if (code == CUE_EINPUT && near && !ours)
        code = open_in_folder(holder->scratch, id, file, error);
    if (code != CUE_EINPUT || (ours && !self->borrowed)) return code;
    if (self->fetch == NULL)
        return cue_error_set(error, CUE_EINPUT, "block %s cannot be had from executor %" PRIu32,
                             name_of(id).text, holder->executor);
    return kept ? fetch_once(self, holder, id, file, error)
                : self->fetch(self->fetch_context, holder, id, file, error);
}

static void block_to_disk(cue_io_t *io, cue_block_id_t id) {
    store_t *self = (store_t *)io;
    name_t name = name_of(id);
    pthread_mutex_lock(&self->lock);
    block_t *block = acquire(self, &name);
    pthread_mutex_unlock(&self->lock);
    cue_file_t *disk;
    cue_error_t ignored;
    if (block != NULL && copy_to_disk(self, block, &disk, &ignored) == 0) {
        pthread_mutex_lock(&self->lock);
        bool current = cue_map_get_named(&self->blocks, name.text) == block;
        if (current) publish_on_disk(self, &name, disk, &ignored);
        pthread_mutex_unlock(&self->lock);
        disk->ops->close(disk);
    }
    release(block);
}

static void remove_block(cue_io_t *io, cue_block_id_t id) {
    store_t *self = (store_t *)io;
    name_t name = name_of(id);
    pthread_mutex_lock(&self->lock);
    drop(self, &name);
    pthread_mutex_unlock(&self->lock);
}

/* ---- The store ---- */

static int create_scratch(cue_io_t *io, cue_file_t **file, cue_error_t *error) {
    return cue_files_create_nameless(((store_t *)io)->scratch, file, error);
}

static uint64_t now_us(cue_io_t *io) {
    (void)io;
    return cue_clock_us();
}

static int make_scratch(store_t *self, const char *parent, cue_error_t *error) {
    if (same_text(parent, "")) parent = getenv("TMPDIR");
    if (same_text(parent, "")) parent = P_tmpdir;
    bool relative = parent[0] != '/';
    int length = snprintf(self->scratch, sizeof self->scratch, "%s%s%s/stagecue-XXXXXX",
                          relative ? self->working_folder : "", relative ? "/" : "", parent);
    errno = ENAMETOOLONG;
    if ((size_t)length < sizeof self->scratch) {
        for (char *slash = self->scratch; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
            *slash = '\0';
            if (mkdir(self->scratch, 0777) != 0 && errno != EEXIST && access(self->scratch, F_OK))
                return cue_files_refused(error, CUE_ESYSTEM, "make a scratch folder in", parent);
        }
        if (mkdtemp(self->scratch) != NULL) return 0;
    }
    return cue_files_refused(error, CUE_ESYSTEM, "make a scratch folder in", parent);
}

static void free_store(store_t *self) {
    CUE_EACH_VALUE(block_t, block, &self->blocks) release(block);
    cue_heap_clear(&self->heap);
    pthread_mutex_destroy(&self->lock);
    pthread_mutex_destroy(&self->fetching);
    free(self->host);
    free(self->working_folder);
    free(self);
}

static int set_up(store_t *self, const cue_store_options_t *options, cue_error_t *error) {
    self->host = strdup(options->host != NULL ? options->host : "");
    self->working_folder = getcwd(NULL, 0);
    /* A program whose folder has been removed can still use absolute paths. */
    if (self->working_folder == NULL && errno != ENOMEM) self->working_folder = strdup(".");
    if (self->host == NULL || self->working_folder == NULL) return cue_error_no_memory(error);
    if (!self->borrowed) return make_scratch(self, options->parent, error);
    snprintf(self->scratch, sizeof self->scratch, "%s", options->scratch);
    return 0;
}

cue_io_t *cue_store_new(const cue_store_options_t *options, cue_error_t *error) {
    static const cue_io_ops_t OPS = {
        CUE_REAL_FILES,           .create_scratch = create_scratch, .create_block = create_block,
        .open_block = open_block, .block_to_disk = block_to_disk,   .remove_block = remove_block,
        .now_us = now_us,
    };
    store_t *self = malloc(sizeof *self);
    if (self == NULL) {
        cue_error_no_memory(error);
        return NULL;
    }
    *self = (store_t){.borrowed = !same_text(options->scratch, ""),
                      .fetch = options->fetch,
                      .fetch_context = options->fetch_context,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .fetching = PTHREAD_MUTEX_INITIALIZER};
    if (set_up(self, options, error) != 0) {
        free_store(self);
        return NULL;
    }
    cue_peer_t peer = {.host = self->host, .endpoint = "", .scratch = self->scratch};
    self->io = (cue_io_t){&OPS, self->working_folder, peer, peer};
    return &self->io;
}

void cue_store_destroy(cue_io_t **io_p) {
    store_t *self = (store_t *)*io_p;
    if (self == NULL) return;
    if (!self->borrowed) cue_files_remove_tree(NULL, self->scratch);
    free_store(self);
    *io_p = NULL;
}
