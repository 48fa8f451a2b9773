/* Each executor's blocks, and what it takes to read another's. */
#include "sim/store.h"

#include "data/paths.h"
#include "live/files.h"
#include <inttypes.h>

static int create_block(cue_io_t *io, cue_block_id_t id, uint64_t keep_bytes, cue_file_t **file,
                        cue_error_t *error) {
    cue_sim_store_t *self = cue_sim_enter(io);
    cue_sim_blob_t *blob = cue_sim_blob_new(cue_block_name(id).text);
    if (blob != NULL) blob->kind = id.kind;
    return cue_sim_leave(self,
                         cue_sim_blob_write(self, blob, &self->blocks, keep_bytes, file, error));
}

static int create_scratch(cue_io_t *io, cue_file_t **file, cue_error_t *error) {
    cue_sim_store_t *self = cue_sim_enter(io);
    return cue_sim_leave(
        self, cue_sim_blob_write(self, cue_sim_blob_new("a scratch file"), NULL, 0, file, error));
}

/* A reader waits for a holder that is frozen or cut off, until its patience runs out. */
static bool reach(cue_sim_store_t *self, const cue_sim_process_t *holder) {
    const cue_world_t *world = self->world;
    uint64_t answers_us = self->process != NULL ? self->process->cut_until_us : 0;
    if (holder != NULL)
        answers_us =
            CUE_MAX(answers_us, CUE_MAX(holder->cut_until_us, holder->actor.held_until_us));
    if (answers_us <= world->now_us) return true;
    uint64_t patience_us = world->client.settings->network_timeout_us;
    self->waited_us = CUE_MAX(self->waited_us, CUE_MIN(answers_us - world->now_us, patience_us));
    return answers_us - world->now_us < patience_us;
}

static cue_sim_blob_t *fetch(cue_sim_store_t *self, uint32_t executor, const char *name) {
    cue_sim_process_t *holder = cue_sim_process_of(self->world, executor);
    if (!reach(self, holder)) return NULL;
    if (self->process != NULL && self->process->broken_fetches_due > 0) {
        self->process->broken_fetches_due--;
        return NULL;
    }
    return cue_map_get_named(holder != NULL ? &holder->store.blocks : &self->world->store.blocks,
                             name);
}

static int open_block(cue_io_t *io, const cue_peer_t *holder, cue_block_id_t id, cue_file_t **file,
                      cue_error_t *error) {
    cue_sim_store_t *self = cue_sim_enter(io);
    cue_block_name_t name = cue_block_name(id);
    bool is_own = holder == NULL || strcmp(holder->scratch, io->self.scratch) == 0;
    bool is_kept = id.kind == CUE_BLOCK_BROADCAST || id.kind == CUE_BLOCK_TABLE;
    cue_sim_blob_t *blob = is_own || is_kept ? cue_map_get_named(&self->blocks, name.text) : NULL;
    if (blob == NULL && !is_own) {
        blob = fetch(self, holder->executor, name.text);
        if (blob != NULL && is_kept &&
            cue_sim_shelf_put(self->world, &self->blocks, cue_sim_blob_use(blob), error) != 0)
            return cue_sim_leave(self, error->code);
    }
    /* Looking for a partition in its own cache is no mishap. */
    if (blob == NULL ? holder != NULL || id.kind != CUE_BLOCK_CACHE : blob->damaged)
        self->harmed = true;
    if (blob == NULL)
        return cue_sim_leave(
            self, cue_error_set(error, CUE_EINPUT, "block %s cannot be had from executor %" PRIu32,
                                name.text, holder != NULL ? holder->executor : io->self.executor));
    return cue_sim_leave(self, cue_sim_blob_read(self, cue_sim_blob_use(blob), file, error));
}

void cue_sim_store_hear(cue_sim_store_t *store, const cue_event_t *event) {
    if (event->type == CUE_EV_BLOCK_REMOVE) {
        cue_sim_shelf_remove(&store->blocks, cue_block_name(event->block_remove.id).text);
    } else if (event->type == CUE_EV_BLOCK_TO_DISK) {
        cue_block_name_t name = cue_block_name(event->block_to_disk.id);
        cue_sim_blob_t *blob = cue_map_get_named(&store->blocks, name.text);
        if (blob != NULL && store->full_until_us <= store->world->now_us) blob->on_disk = true;
    }
}

void cue_sim_store_disown(cue_sim_store_t *store, cue_block_id_t id) {
    cue_sim_blob_t *blob = cue_map_get_named(&store->blocks, cue_block_name(id).text);
    if (blob != NULL) blob->disowned = true;
}

static void block_to_disk(cue_io_t *io, cue_block_id_t id) {
    cue_sim_store_t *self = cue_sim_enter(io);
    cue_sim_store_hear(self, CUE_EVENT(block_to_disk, id));
    cue_sim_leave(self, 0);
}

static void remove_block(cue_io_t *io, cue_block_id_t id) {
    cue_sim_store_t *self = cue_sim_enter(io);
    cue_sim_store_hear(self, CUE_EVENT(block_remove, id));
    cue_sim_leave(self, 0);
}

static uint64_t now_us(cue_io_t *io) {
    const cue_sim_store_t *self = cue_sim_enter(io);
    uint64_t time_us = self->world->now_us;
    cue_sim_leave(self, 0);
    return time_us;
}

void cue_sim_store_open(cue_world_t *world, cue_sim_store_t *store, cue_sim_process_t *process,
                        cue_peer_t self) {
    const cue_io_t *driver = &world->store.io;
    *store = (cue_sim_store_t){.io = {.ops = &world->io_ops,
                                      .working_folder = driver->working_folder,
                                      .self = self,
                                      .driver = process != NULL ? driver->self : self},
                               .world = world,
                               .process = process};
}

/* No simulated fault cuts the power. */
static int sync_nothing(cue_io_t *io, const char *path, cue_error_t *error) {
    (void)io, (void)path, (void)error;
    return 0;
}

cue_io_ops_t cue_sim_io_ops(void) {
    return (cue_io_ops_t){CUE_REAL_FILES,
                          .create_scratch = create_scratch,
                          .create_block = create_block,
                          .open_block = open_block,
                          .block_to_disk = block_to_disk,
                          .remove_block = remove_block,
                          .now_us = now_us,
                          .sync = sync_nothing};
}
