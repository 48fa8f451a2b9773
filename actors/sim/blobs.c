/* Files in memory. Bodies call these, so they use malloc and not a guarded heap. */
#include "sim/store.h"

#include <stdlib.h>

typedef struct {
    cue_file_t file;
    cue_sim_store_t *store;
    cue_sim_blob_t *blob;
    cue_sim_shelf_t *shelf;
    uint64_t keep_bytes;
} handle_t;

cue_sim_blob_t *cue_sim_blob_new(const char *name) {
    cue_sim_blob_t *blob = malloc(sizeof *blob + strlen(name) + 1);
    if (blob == NULL) return NULL;
    *blob = (cue_sim_blob_t){.users = 1, .name = (char *)(blob + 1)};
    memcpy(blob->name, name, strlen(name) + 1);
    return blob;
}

void cue_sim_blob_release(cue_sim_blob_t *blob) {
    if (blob == NULL || --blob->users > 0) return;
    free(blob->bytes);
    free(blob);
}

void cue_sim_shelf_remove(cue_sim_shelf_t *shelf, const char *name) {
    cue_sim_blob_release(cue_map_remove_named(shelf, name));
}

int cue_sim_shelf_put(cue_world_t *world, cue_sim_shelf_t *shelf, cue_sim_blob_t *blob,
                      cue_error_t *error) {
    if (blob == NULL || !cue_map_try_reserve(&world->heap, shelf)) {
        cue_sim_blob_release(blob);
        return cue_error_no_memory(error);
    }
    cue_sim_shelf_remove(shelf, blob->name);
    cue_map_put_named(&world->heap, shelf, blob->name, blob);
    return 0;
}

void cue_sim_shelf_clear(cue_sim_shelf_t *shelf) {
    CUE_EACH_VALUE(cue_sim_blob_t, blob, shelf) cue_sim_blob_release(blob);
    cue_map_free(shelf);
}

static int read_bytes(cue_file_t *file, uint64_t offset, void *out, size_t size,
                      cue_error_t *error) {
    const cue_sim_blob_t *blob = ((handle_t *)file)->blob;
    if (offset > blob->size || size > blob->size - offset)
        return cue_error_set(error, CUE_EINPUT, "%s is cut short", blob->name);
    if (size > 0) memcpy(out, blob->bytes + offset, size);
    return 0;
}

static int append(cue_file_t *file, cue_bytes_t bytes, cue_error_t *error) {
    handle_t *self = (handle_t *)file;
    cue_sim_blob_t *blob = self->blob;
    cue_sim_store_t *store = self->store;
    size_t size = blob->size + bytes.size;
    blob->on_disk = size > self->keep_bytes;
    if (blob->on_disk && store->process != NULL && store->full_until_us > store->world->now_us) {
        store->harmed = true;
        return cue_error_set(error, CUE_ESYSTEM, "cannot write %s: No space left on device",
                             blob->name);
    }
    if (size > blob->capacity) {
        size_t capacity = CUE_MAX(size, 2 * blob->capacity);
        uint8_t *larger = realloc(blob->bytes, capacity);
        if (larger == NULL) return cue_error_no_memory(error);
        blob->bytes = larger;
        blob->capacity = capacity;
    }
    if (bytes.size > 0) memcpy(blob->bytes + blob->size, bytes.data, bytes.size);
    file->size = blob->size = size;
    file->memory = blob->on_disk ? NULL : blob->bytes;
    return 0;
}

static int finish(cue_file_t *file, cue_error_t *error) {
    handle_t *self = (handle_t *)file;
    if (self->shelf == NULL) return 0;
    cue_sim_store_t *store = cue_sim_enter(&self->store->io);
    return cue_sim_leave(
        store, cue_sim_shelf_put(store->world, self->shelf, cue_sim_blob_use(self->blob), error));
}

static void close_handle(cue_file_t *file) {
    handle_t *self = (handle_t *)file;
    cue_sim_store_t *store = cue_sim_enter(&self->store->io);
    cue_sim_blob_release(self->blob);
    cue_sim_leave(store, 0);
    free(self);
}

int cue_sim_blob_write(cue_sim_store_t *store, cue_sim_blob_t *blob, cue_sim_shelf_t *shelf,
                       uint64_t keep_bytes, cue_file_t **file, cue_error_t *error) {
    static const cue_file_ops_t OPS = {read_bytes, append, finish, close_handle};
    handle_t *self = blob != NULL ? malloc(sizeof *self) : NULL;
    if (self == NULL) {
        cue_sim_blob_release(blob);
        return cue_error_no_memory(error);
    }
    *self = (handle_t){
        {&OPS, blob->size, blob->on_disk ? NULL : blob->bytes}, store, blob, shelf, keep_bytes};
    *file = &self->file;
    return 0;
}

int cue_sim_blob_read(cue_sim_store_t *store, cue_sim_blob_t *blob, cue_file_t **file,
                      cue_error_t *error) {
    return cue_sim_blob_write(store, blob, NULL, 0, file, error);
}
