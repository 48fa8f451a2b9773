/* Which blocks an executor holds, and which leave memory when it is short: the least recently
 * used. The bytes are in the store, which does as it is told. */
#pragma once

#include "base/chain.h"
#include "base/map.h"
#include "base/outbox.h"

typedef struct {
    cue_heap_t *heap;
    uint64_t budget_bytes, memory_bytes;
    cue_map_t owners;      /* each is a cue_map_t of its entries, by part */
    cue_chain_t in_memory; /* least recently used first */
} cue_ledger_t;

/* Takes in what an attempt wrote and read. Of one that failed, only cached partitions are kept. */
void cue_ledger_note(cue_ledger_t *self, const cue_traffic_t *traffic, bool succeeded,
                     cue_outbox_t *outbox);

/* Takes one block out of memory if it is over the budget, and returns whether it did. *dropped
 * says that the block is gone for good and not on disk. */
bool cue_ledger_evict(cue_ledger_t *self, cue_block_id_t *id, bool *dropped, cue_outbox_t *outbox);

void cue_ledger_release(cue_ledger_t *self, cue_block_kind_t kind, uint64_t owner,
                        cue_outbox_t *outbox);
/* Removes every map output and cached partition. */
void cue_ledger_wipe(cue_ledger_t *self, cue_outbox_t *outbox);
