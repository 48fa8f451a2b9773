/* Where a block is looked for: on this process's shelf, in a folder on this host, or at its holder.
 */
#include "live/store.h"

#include "live/clock.h"
#include "live/files.h"
#include "live/scratch.h"
#include "live/shelf.h"
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COPY_BYTES = 1 << 20, KEPT_COPY_BYTES = 1 << 20 };

typedef struct {
    cue_io_t io;
    bool borrowed; /* the folder is another store's, which cannot see this one's memory */
    cue_fetch_fn *fetch;
    void *fetch_context;
    pthread_mutex_t fetching; /* held while a block of the driver is copied */
    cue_shelf_t shelf;
    char *host, *working_folder;
    cue_scratch_folder_t scratch;
} store_t;

/* ---- Blocks ---- */

static int create_block(cue_io_t *io, cue_block_id_t id, uint64_t keep_bytes, cue_file_t **file,
                        cue_error_t *error) {
    store_t *self = (store_t *)io;
    return cue_shelf_create(&self->shelf, id, self->borrowed ? 0 : keep_bytes, file, error);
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
    if (code == 0) code = copy->ops->finish(copy, error);
    if (copy != NULL) copy->ops->close(copy);
    remote->ops->close(remote);
    return code;
}

static int fetch_once(store_t *self, const cue_peer_t *holder, cue_block_id_t id, cue_file_t **file,
                      cue_error_t *error) {
    pthread_mutex_lock(&self->fetching);
    int code = cue_shelf_open(&self->shelf, id, file, error);
    if (code == CUE_EINPUT) {
        code = fetch_and_keep(self, holder, id, error);
        if (code == 0) code = cue_shelf_open(&self->shelf, id, file, error);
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
    if (holder == NULL) return cue_shelf_open(&self->shelf, id, file, error);
    bool ours = same_text(holder->scratch, self->scratch.path);
    bool near = same_text(holder->host, io->self.host) && !same_text(holder->scratch, "");
    bool kept = cue_block_is_for_every_task(id);
    int code = CUE_EINPUT;
    if (ours || kept) code = cue_shelf_open(&self->shelf, id, file, error);
    if (code == CUE_EINPUT && near && !ours)
        code = cue_shelf_open_in(holder->scratch, id, file, error);
    if (code != CUE_EINPUT || (ours && !self->borrowed)) return code;
    if (self->fetch == NULL)
        return cue_error_set(error, CUE_EINPUT, "block %s cannot be had from executor %" PRIu32,
                             cue_block_name(id).text, holder->executor);
    return kept ? fetch_once(self, holder, id, file, error)
                : self->fetch(self->fetch_context, holder, id, file, error);
}

static void block_to_disk(cue_io_t *io, cue_block_id_t id) {
    cue_shelf_to_disk(&((store_t *)io)->shelf, id);
}

static void remove_block(cue_io_t *io, cue_block_id_t id) {
    cue_shelf_remove(&((store_t *)io)->shelf, id);
}

/* ---- The store ---- */

static int create_scratch(cue_io_t *io, cue_file_t **file, cue_error_t *error) {
    return cue_files_create_nameless(((store_t *)io)->scratch.path, file, error);
}

static uint64_t now_us(cue_io_t *io) {
    (void)io;
    return cue_clock_us();
}

static void free_store(store_t *self) {
    cue_shelf_close(&self->shelf);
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
    if (!self->borrowed)
        return cue_scratch_open(&self->scratch, options->parent, self->working_folder, error);
    snprintf(self->scratch.path, sizeof self->scratch.path, "%s", options->scratch);
    return 0;
}

cue_io_t *cue_store_new(const cue_store_options_t *options, cue_error_t *error) {
    static const cue_io_ops_t OPS = {
        CUE_REAL_FILES,           .create_scratch = create_scratch, .create_block = create_block,
        .open_block = open_block, .block_to_disk = block_to_disk,   .remove_block = remove_block,
        .now_us = now_us,         .sync = cue_files_sync,
    };
    store_t *self = malloc(sizeof *self);
    if (self == NULL) {
        cue_error_no_memory(error);
        return NULL;
    }
    *self = (store_t){.borrowed = !same_text(options->scratch, ""),
                      .fetch = options->fetch,
                      .fetch_context = options->fetch_context,
                      .shelf = {self->scratch.path, PTHREAD_MUTEX_INITIALIZER},
                      .fetching = PTHREAD_MUTEX_INITIALIZER};
    if (set_up(self, options, error) != 0) {
        free_store(self);
        return NULL;
    }
    cue_peer_t peer = {.host = self->host, .endpoint = "", .scratch = self->scratch.path};
    self->io = (cue_io_t){&OPS, self->working_folder, peer, peer};
    return &self->io;
}

void cue_store_destroy(cue_io_t **io_p) {
    store_t *self = (store_t *)*io_p;
    if (self == NULL) return;
    if (!self->borrowed) cue_scratch_close(&self->scratch);
    free_store(self);
    *io_p = NULL;
}
