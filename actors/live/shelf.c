/* A block is either in the table, in memory, or a file of the folder named by its id. The lock
 * covers the table and every move of a block between the two. Files need no table, so other
 * processes of this host find them by name alone. */
#include "live/shelf.h"

#include "data/paths.h"
#include "live/files.h"
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Never changes once it is in the table. */
typedef struct {
    atomic_uint users;
    cue_block_name_t name;
    uint8_t *bytes;
    size_t size, capacity;
} block_t;

/* A block in memory that is open, or a block anywhere that is being written. */
typedef struct {
    cue_file_t file;
    cue_shelf_t *shelf;
    block_t *block;
    uint64_t keep_bytes;
    cue_file_t *disk; /* has the bytes, once they outgrow keep_bytes */
} handle_t;

static const char *path_of(cue_path_t *path, const char *folder, const cue_block_name_t *name) {
    snprintf(path->text, sizeof path->text, "%s/%s", folder, name->text);
    return path->text;
}

static void release(block_t *block) {
    if (block == NULL || atomic_fetch_sub(&block->users, 1) > 1) return;
    free(block->bytes);
    free(block);
}

/* Under the lock. */
static block_t *acquire(cue_shelf_t *self, const cue_block_name_t *name) {
    block_t *block = cue_map_get_named(&self->blocks, name->text);
    if (block != NULL) atomic_fetch_add(&block->users, 1);
    return block;
}

/* ---- Moves between the table and the folder, each under the lock ---- */

static void drop(cue_shelf_t *self, const cue_block_name_t *name) {
    cue_path_t path;
    release(cue_map_remove_named(&self->blocks, name->text));
    unlink(path_of(&path, self->folder, name));
}

static int publish_in_memory(cue_shelf_t *self, block_t *block, cue_error_t *error) {
    if (!cue_map_try_reserve(&self->heap, &self->blocks)) return cue_error_no_memory(error);
    atomic_fetch_add(&block->users, 1);
    drop(self, &block->name);
    cue_map_put_named(&self->heap, &self->blocks, block->name.text, block);
    return 0;
}

static int publish_on_disk(cue_shelf_t *self, const cue_block_name_t *name, cue_file_t *disk,
                           cue_error_t *error) {
    int code = disk->ops->finish(disk, error);
    if (code == 0) release(cue_map_remove_named(&self->blocks, name->text));
    return code;
}

/* ---- Handles ---- */

static int copy_to_disk(cue_shelf_t *self, const block_t *block, cue_file_t **disk,
                        cue_error_t *error) {
    cue_path_t path;
    int code = cue_files_create(NULL, path_of(&path, self->folder, &block->name), disk, error);
    if (code != 0) return code;
    code = (*disk)->ops->append(*disk, cue_bytes(block->bytes, block->size), error);
    if (code != 0) {
        (*disk)->ops->close(*disk);
        *disk = NULL;
    }
    return code;
}

static int leave_memory(handle_t *self, cue_error_t *error) {
    int code = copy_to_disk(self->shelf, self->block, &self->disk, error);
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
    cue_shelf_t *shelf = self->shelf;
    int code = 0;
    if (self->disk == NULL && self->keep_bytes == 0) code = leave_memory(self, error);
    if (code != 0) return code;
    if (self->disk == NULL && !resize(self, self->block->size)) return cue_error_no_memory(error);
    pthread_mutex_lock(&shelf->lock);
    code = self->disk != NULL ? publish_on_disk(shelf, &self->block->name, self->disk, error)
                              : publish_in_memory(shelf, self->block, error);
    pthread_mutex_unlock(&shelf->lock);
    return code;
}

static void close_block(cue_file_t *file) {
    handle_t *self = (handle_t *)file;
    if (self->disk != NULL) self->disk->ops->close(self->disk);
    release(self->block);
    free(self);
}

/* Takes over the caller's use of the block. */
static int new_handle(cue_shelf_t *shelf, block_t *block, uint64_t keep_bytes, cue_file_t **file,
                      cue_error_t *error) {
    static const cue_file_ops_t OPS = {read_block, append_block, finish_block, close_block};
    handle_t *self = malloc(sizeof *self);
    if (self == NULL) {
        release(block);
        return cue_error_no_memory(error);
    }
    *self = (handle_t){{&OPS, block->size, block->bytes}, shelf, block, keep_bytes};
    *file = &self->file;
    return 0;
}

/* ---- Blocks ---- */

int cue_shelf_create(cue_shelf_t *self, cue_block_id_t id, uint64_t keep_bytes, cue_file_t **file,
                     cue_error_t *error) {
    block_t *block = malloc(sizeof *block);
    if (block == NULL) return cue_error_no_memory(error);
    *block = (block_t){.users = 1, .name = cue_block_name(id)};
    return new_handle(self, block, keep_bytes, file, error);
}

int cue_shelf_open_in(const char *folder, cue_block_id_t id, cue_file_t **file,
                      cue_error_t *error) {
    cue_block_name_t name = cue_block_name(id);
    cue_path_t path;
    int code = cue_files_open(NULL, path_of(&path, folder, &name), file, error);
    if (code == 0 && cue_block_is_for_every_task(id))
        cue_files_map(*file); /* so that they share one copy */
    return code;
}

int cue_shelf_open(cue_shelf_t *self, cue_block_id_t id, cue_file_t **file, cue_error_t *error) {
    cue_block_name_t name = cue_block_name(id);
    pthread_mutex_lock(&self->lock);
    block_t *block = acquire(self, &name);
    int code = block != NULL ? new_handle(self, block, 0, file, error)
                             : cue_shelf_open_in(self->folder, id, file, error);
    pthread_mutex_unlock(&self->lock);
    return code;
}

void cue_shelf_to_disk(cue_shelf_t *self, cue_block_id_t id) {
    cue_block_name_t name = cue_block_name(id);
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

void cue_shelf_remove(cue_shelf_t *self, cue_block_id_t id) {
    cue_block_name_t name = cue_block_name(id);
    pthread_mutex_lock(&self->lock);
    drop(self, &name);
    pthread_mutex_unlock(&self->lock);
}

void cue_shelf_close(cue_shelf_t *self) {
    CUE_EACH_VALUE(block_t, block, &self->blocks) release(block);
    cue_heap_clear(&self->heap);
    pthread_mutex_destroy(&self->lock);
}
