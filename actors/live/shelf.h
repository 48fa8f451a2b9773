/* The blocks that one process holds, in memory or as files of a scratch folder. Any thread may use
 * it. The operations are those of cue_io_ops_t. */
#pragma once

#include "base/map.h"
#include "data/io.h"
#include <pthread.h>

/* Starts as zeros but for its first two fields. */
typedef struct {
    const char *folder;
    pthread_mutex_t lock;
    cue_heap_t heap;
    cue_map_t blocks; /* those in memory, by name */
} cue_shelf_t;

int cue_shelf_create(cue_shelf_t *self, cue_block_id_t id, uint64_t keep_bytes, cue_file_t **file,
                     cue_error_t *error);
int cue_shelf_open(cue_shelf_t *self, cue_block_id_t id, cue_file_t **file, cue_error_t *error);
void cue_shelf_to_disk(cue_shelf_t *self, cue_block_id_t id);
void cue_shelf_remove(cue_shelf_t *self, cue_block_id_t id);
/* Frees the blocks in memory, and leaves the files. */
void cue_shelf_close(cue_shelf_t *self);

/* Opens a block that another shelf of this host has on disk. */
int cue_shelf_open_in(const char *folder, cue_block_id_t id, cue_file_t **file, cue_error_t *error);

static inline bool cue_block_is_for_every_task(cue_block_id_t id) {
    return id.kind == CUE_BLOCK_BROADCAST || id.kind == CUE_BLOCK_TABLE;
}
