#include "data/blocks.h"
#include "live/store.h"
#include "rig.h"
#include <pthread.h>
#include <sys/stat.h>

RIG_SUITE(store);

static int fetches;

static int fetch(void *context, const cue_peer_t *holder, cue_block_id_t id, cue_file_t **file,
                 cue_error_t *error) {
    (void)context, (void)holder;
    fetches++;
    return rig.store->ops->open_block(rig.store, NULL, id, file, error);
}

static cue_io_t *other_store(const char *host, const char *scratch) {
    return cue_store_new(&(cue_store_options_t){rig.folder, scratch, host, fetch}, &rig.error);
}

static void put(cue_io_t *io, cue_block_id_t id, const char *contents, uint64_t keep_bytes) {
    cr_assert_eq(cue_share_block(io, id, text(contents), keep_bytes, &rig.error), 0);
}

static char *contents_of(cue_file_t *file) {
    char *contents = cue_alloc(&rig.heap, file->size + 1);
    cr_assert_eq(file->ops->read(file, 0, contents, file->size, &rig.error), 0);
    file->ops->close(file);
    return contents;
}

static const char *get(cue_io_t *io, cue_block_id_t id) {
    cue_file_t *file;
    int code = io->ops->open_block(io, &rig.store->self, id, &file, &rig.error);
    return code == CUE_EINPUT ? "(lost)" : contents_of(file);
}

static const cue_block_id_t BLOCK = {CUE_BLOCK_SHUFFLE, 1, 2};

Test(store, an_open_block_outlives_its_replacement_eviction_and_removal) {
    cue_io_t *io = rig.store;
    cue_file_t *in_memory, *on_disk;
    put(io, BLOCK, "first", 100);
    cr_assert_eq(io->ops->open_block(io, NULL, BLOCK, &in_memory, &rig.error), 0);
    put(io, BLOCK, "second", 100);
    cr_assert_str_eq(names_in(io->self.scratch), "");
    io->ops->block_to_disk(io, BLOCK);
    cr_assert_str_eq(names_in(io->self.scratch), "shuffle-1-2 ");
    cr_assert_eq(io->ops->open_block(io, NULL, BLOCK, &on_disk, &rig.error), 0);
    io->ops->remove_block(io, BLOCK);
    cr_assert_str_eq(get(io, BLOCK), "(lost)");
    cr_assert_str_eq(contents_of(in_memory), "first");
    cr_assert_str_eq(contents_of(on_disk), "second");
}

Test(store, blocks_on_disk_hold_no_descriptor_and_go_with_their_private_folder) {
    cue_io_t *io = other_store("alpha", NULL);
    size_t descriptors = open_descriptors();
    for (uint64_t part = 0; part < 200; part++) put(io, (cue_block_id_t){.part = part}, "x", 0);
    cr_assert_eq(open_descriptors(), descriptors);
    char *scratch = cue_copy_text(&rig.heap, io->self.scratch);
    struct stat status;
    cr_assert(stat(scratch, &status) == 0 && (status.st_mode & 0777) == 0700);
    cue_store_destroy(&io);
    cr_assert_neq(stat(scratch, &status), 0);
}

Test(store, only_a_block_on_disk_on_the_same_host_is_read_without_a_fetch) {
    cue_io_t *near = other_store("alpha", NULL), *far = other_store("beta", NULL);
    put(rig.store, BLOCK, "block", 0);
    cr_assert_str_eq(get(near, BLOCK), "block");
    cr_assert_eq(fetches, 0);
    cr_assert_str_eq(get(far, BLOCK), "block");
    put(rig.store, BLOCK, "in memory", 100);
    cr_assert_str_eq(get(near, BLOCK), "in memory");
    cr_assert_eq(fetches, 2);
    cue_store_destroy(&near);
    cue_store_destroy(&far);
}

Test(store, broadcasts_and_tables_are_fetched_once_until_removed) {
    cue_io_t *far = other_store("beta", NULL);
    for (cue_block_id_t id = {CUE_BLOCK_BROADCAST}; id.kind <= CUE_BLOCK_TABLE; id.kind++) {
        fetches = 0;
        put(rig.store, id, "shared", 100);
        for (int i = 0; i < 3; i++) cr_assert_str_eq(get(far, id), "shared");
        cr_assert_eq(fetches, 1);
        far->ops->remove_block(far, id);
        rig.store->ops->remove_block(rig.store, id);
        cr_assert_str_eq(get(far, id), "(lost)");
    }
    cue_store_destroy(&far);
}

Test(store, a_process_slots_blocks_are_its_executors_and_outlive_it) {
    cue_io_t *slot = other_store("alpha", rig.store->self.scratch);
    put(slot, BLOCK, "from the slot", 100);
    cue_store_destroy(&slot);
    cr_assert_str_eq(get(rig.store, BLOCK), "from the slot");
}

Test(store, a_result_is_copied_to_the_driver_unless_it_is_lost_or_damaged) {
    rig.settings.max_direct_result_bytes = 0;
    collect(range(0, 1000, 1));
    cue_io_t *driver = other_store("beta", NULL);
    cue_block_id_t id = traffic()->written.items->id;
    for (int i = 0; i < 2; i++)
        cr_assert_eq(cue_take_result(driver, &rig.store->self, id, &rig.error), 0);
    cr_assert_eq(fetches, 1);
    id.part++;
    cr_assert_eq(cue_take_result(driver, &rig.store->self, id, &rig.error), CUE_EINPUT);
    put(rig.store, id, "not a block of records", 0);
    cr_assert_eq(cue_take_result(driver, &rig.store->self, id, &rig.error), CUE_EINPUT);
    cr_assert_str_eq(names_in(driver->self.scratch), "result-0-1 ");
    cue_store_destroy(&driver);
}

/* Returns NULL if every opening found the block whole. */
static void *churn(void *failure) {
    cue_io_t *io = rig.store;
    cue_error_t error;
    for (uint64_t i = 0; i < 300; i++) {
        char contents[6] = "";
        cue_file_t *file = NULL;
        if (cue_share_block(io, BLOCK, text("whole"), i % 3 * 100, &error) != 0) return failure;
        if (i % 2 == 0) io->ops->block_to_disk(io, BLOCK);
        if (io->ops->open_block(io, NULL, BLOCK, &file, &error) == 0)
            file->ops->read(file, 0, contents, 5, &error);
        cue_close_file(&file);
        if (strcmp(contents, "whole") != 0) return failure;
    }
    return NULL;
}

Test(store, a_block_that_threads_replace_and_evict_is_always_there) {
    pthread_t threads[3];
    void *failures[3];
    for (int i = 0; i < 3; i++) cr_assert_eq(pthread_create(&threads[i], NULL, churn, &rig), 0);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], &failures[i]);
    for (int i = 0; i < 3; i++) cr_assert_null(failures[i]);
}
