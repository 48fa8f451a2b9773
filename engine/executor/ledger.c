#include "executor/ledger.h"

typedef struct {
    cue_block_t block;
    cue_link_t use; /* linked unless the block is on disk */
} entry_t;

static uint64_t owner_key(cue_block_kind_t kind, uint64_t owner) {
    return owner * (CUE_BLOCK_RESULT + 1) + kind;
}

static entry_t *find(const cue_ledger_t *self, cue_block_id_t id) {
    const cue_map_t *parts = cue_map_get(&self->owners, owner_key(id.kind, id.owner));
    return parts != NULL ? cue_map_get(parts, id.part) : NULL;
}

static void count_in(cue_ledger_t *self, entry_t *entry) {
    if (entry->block.level == CUE_CACHE_DISK) return;
    cue_chain_append(&self->in_memory, &entry->use);
    self->memory_bytes += entry->block.size;
}

static void count_out(cue_ledger_t *self, entry_t *entry) {
    if (entry->block.level == CUE_CACHE_DISK) return;
    cue_chain_remove(&self->in_memory, &entry->use);
    self->memory_bytes -= entry->block.size;
}

static void add(cue_ledger_t *self, const cue_block_t *block) {
    uint64_t key = owner_key(block->id.kind, block->id.owner);
    cue_map_t *parts = cue_map_get(&self->owners, key);
    if (parts == NULL)
        cue_map_put(self->heap, &self->owners, key, parts = CUE_NEW(self->heap, cue_map_t));
    entry_t *entry = cue_map_get(parts, block->id.part);
    if (entry != NULL)
        count_out(self, entry);
    else
        cue_map_put(self->heap, parts, block->id.part, entry = CUE_NEW(self->heap, entry_t));
    entry->block = *block;
    count_in(self, entry);
}

void cue_ledger_note(cue_ledger_t *self, const cue_traffic_t *traffic, bool succeeded,
                     cue_outbox_t *outbox) {
    CUE_EACH(id, &traffic->reused) {
        entry_t *entry = find(self, *id);
        if (entry == NULL) continue;
        count_out(self, entry);
        count_in(self, entry);
    }
    CUE_EACH(block, &traffic->written) {
        if (succeeded || block->id.kind == CUE_BLOCK_CACHE)
            add(self, block);
        else
            CUE_SEND(outbox, CUE_STORE, block_remove, block->id);
    }
}

bool cue_ledger_evict(cue_ledger_t *self, cue_block_id_t *id, bool *dropped, cue_outbox_t *outbox) {
    if (self->memory_bytes <= self->budget_bytes) return false;
    entry_t *oldest = CUE_OWNER(self->in_memory.first, entry_t, use);
    count_out(self, oldest);
    *id = oldest->block.id;
    *dropped = oldest->block.level == CUE_CACHE_MEMORY;
    if (*dropped) {
        CUE_SEND(outbox, CUE_STORE, block_remove, *id);
        cue_map_t *parts = cue_map_get(&self->owners, owner_key(id->kind, id->owner));
        cue_free(cue_map_remove(parts, id->part));
    } else {
        CUE_SEND(outbox, CUE_STORE, block_to_disk, *id);
        oldest->block.level = CUE_CACHE_DISK;
    }
    return true;
}

void cue_ledger_release(cue_ledger_t *self, cue_block_kind_t kind, uint64_t owner,
                        cue_outbox_t *outbox) {
    /* The store keeps a copy of what it fetches from the driver, without telling the ledger. */
    if (kind == CUE_BLOCK_BROADCAST || kind == CUE_BLOCK_TABLE)
        CUE_SEND(outbox, CUE_STORE, block_remove, {.kind = kind, .owner = owner});
    cue_map_t *parts = cue_map_remove(&self->owners, owner_key(kind, owner));
    if (parts == NULL) return;
    CUE_EACH_VALUE(entry_t, entry, parts) {
        CUE_SEND(outbox, CUE_STORE, block_remove, entry->block.id);
        count_out(self, entry);
        cue_free(entry);
    }
    cue_map_free(parts);
    cue_free(parts);
}

void cue_ledger_wipe(cue_ledger_t *self, cue_outbox_t *outbox) {
    CUE_VECTOR(cue_block_id_t) owners = {0};
    CUE_EACH_VALUE(cue_map_t, parts, &self->owners) {
        const entry_t *any = cue_map_next(parts, &(size_t){0});
        if (any != NULL && any->block.id.kind != CUE_BLOCK_RESULT)
            CUE_PUSH(self->heap, &owners, any->block.id);
    }
    CUE_EACH(id, &owners) cue_ledger_release(self, id->kind, id->owner, outbox);
    CUE_VECTOR_FREE(&owners);
}
