/* The world as bodies see it: blocks, scratch files and users' files, all in memory. */
#pragma once

#include "sim/world.h"

/* The bytes of a file or block. They never change while it is on a shelf or open for reading. */
typedef struct {
    size_t users;
    char *name;
    uint8_t *bytes;
    size_t size, capacity;
    cue_block_kind_t kind; /* if it is a block */
    bool on_disk, is_folder, damaged;
    bool disowned; /* its executor never heard of it, so it stays until that ends */
} cue_sim_blob_t;

/* ---- blobs.c. Call these with the lock held ---- */

/* NULL if there is no memory. */
cue_sim_blob_t *cue_sim_blob_new(const char *name);
void cue_sim_blob_release(cue_sim_blob_t *blob);
/* Each of these three takes over the caller's use of the blob, and takes NULL for want of memory.
 */
int cue_sim_shelf_put(cue_world_t *world, cue_sim_shelf_t *shelf, cue_sim_blob_t *blob,
                      cue_error_t *error);
int cue_sim_blob_read(cue_sim_store_t *store, cue_sim_blob_t *blob, cue_file_t **file,
                      cue_error_t *error);
/* When it is finished it goes on the shelf, if one is given. */
int cue_sim_blob_write(cue_sim_store_t *store, cue_sim_blob_t *blob, cue_sim_shelf_t *shelf,
                       uint64_t keep_bytes, cue_file_t **file, cue_error_t *error);
void cue_sim_shelf_remove(cue_sim_shelf_t *shelf, const char *name);
void cue_sim_shelf_clear(cue_sim_shelf_t *shelf);

static inline cue_sim_blob_t *cue_sim_blob_use(cue_sim_blob_t *blob) {
    blob->users++;
    return blob;
}

/* For the operations of an io: the first takes the lock, and the second returns the code. */
static inline cue_sim_store_t *cue_sim_enter(cue_io_t *io) {
    cue_sim_store_t *store = (cue_sim_store_t *)io;
    pthread_mutex_lock(&store->world->lock);
    return store;
}

static inline int cue_sim_leave(const cue_sim_store_t *store, int code) {
    pthread_mutex_unlock(&store->world->lock);
    return code;
}

/* ---- store.c ---- */

/* With the real files as users' files. */
cue_io_ops_t cue_sim_io_ops(void);
void cue_sim_store_open(cue_world_t *world, cue_sim_store_t *store, cue_sim_process_t *process,
                        cue_peer_t self);
void cue_sim_store_hear(cue_sim_store_t *store, const cue_event_t *event);
void cue_sim_store_disown(cue_sim_store_t *store, cue_block_id_t id);

/* ---- folders.c ---- */

#define CUE_SIM_FOLDER "/sim"
/* Replaces the operations on users' files with those that keep them in the world's memory. */
void cue_sim_keep_files_in_memory(cue_io_ops_t *ops);
