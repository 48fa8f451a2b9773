/* The real world behind a cue_io_t: files, and one executor's blocks in memory and on disk. */
#pragma once

#include "data/io.h"

/* Opens a block that is not in this store and not in a scratch folder on this host. */
typedef int cue_fetch_fn(void *context, const cue_peer_t *holder, cue_block_id_t id,
                         cue_file_t **file, cue_error_t *error);

typedef struct {
    const char *parent;  /* of a new 0700 scratch folder, which goes with the store; NULL: the
                            system's place for temporary files */
    const char *scratch; /* or else another store's folder, for a process slot of its executor */
    const char *host;
    cue_fetch_fn *fetch; /* NULL if there is no network */
    void *fetch_context;
} cue_store_options_t;

/* The io's `driver` starts as its `self`. The owner may change both before it shares the io. */
cue_io_t *cue_store_new(const cue_store_options_t *options, cue_error_t *error);
/* Every file must have been closed. */
void cue_store_destroy(cue_io_t **io_p);
