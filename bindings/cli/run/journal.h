/* What a leg has committed, in a file that only grows.
 *
 *   journal = "stagecue journal 1\n" record*
 *   record  = checksum size kind key payload       numbers as cue_int makes them
 *
 * The first record begins the leg, and the rest are receipts and stamps of published output. The
 * journal ends before the first record that is torn or damaged. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "command/receipt.h"
#include "data/paths.h"

/* Where a receipt is. An offset of 0 means that there is none. */
typedef struct {
    uint64_t offset;
    uint32_t size;
    bool is_empty; /* its stdout */
} cue_entry_t;

/* Starts as zeros. */
typedef struct {
    cue_path_t path;
    bool is_open;
    int file;
    uint64_t size;

    /* What was found in it. */
    bool has_begun;
    uint64_t signature; /* of the commands and inputs that its receipts are for */
    int parallelism;    /* the default that the leg's partitions were cut by */
    uint64_t stamp;     /* of the output last published, or 0 */
    cue_heap_t heap;
    cue_arena_t arena;
    cue_map_t unclaimed;
} cue_journal_t;

/* Reads the folder's journal, if it has one, and readies it for more. */
int cue_journal_load(cue_journal_t *self, const char *folder, cue_error_t *error);
/* Empties the folder, and starts a journal in it. */
int cue_journal_begin(cue_journal_t *self, const char *folder, uint64_t signature, int parallelism,
                      cue_error_t *error);
/* Gives each receipt that was found for a key once, the latest first. */
cue_entry_t cue_journal_claim(cue_journal_t *self, uint64_t key);
int cue_journal_add(cue_journal_t *self, uint64_t key, const cue_receipt_t *receipt,
                    cue_entry_t *entry, cue_error_t *error);
int cue_journal_stamp(cue_journal_t *self, uint64_t stamp, cue_error_t *error);

/* Opens it for cue_journal_read alone, which may run beside the writer. */
int cue_journal_open(cue_journal_t *self, const char *folder, cue_error_t *error);
int cue_journal_read(const cue_journal_t *self, cue_entry_t entry, cue_receipt_t *receipt,
                     cue_error_t *error);
/* Leaves it as zeros. */
void cue_journal_close(cue_journal_t *self);
