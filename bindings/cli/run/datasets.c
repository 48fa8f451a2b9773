/* A leg as datasets. A call that fails leaves NULL, which the next calls pass on. */
#include "run/state.h"

#include "command/command.h"

/* Map tasks for each slot, where committed stdout is read for a shuffle. */
enum { READERS_PER_SLOT = 4 };

static void grow(cue_walk_t *walk, cue_dataset_t *child) {
    cue_dataset_release(&walk->dataset);
    walk->dataset = child;
}

static int wanted_partitions(const cue_walk_t *walk, const cue_stage_t *stage) {
    return stage->partitions > 0 ? stage->partitions : walk->journal.parallelism;
}

/* ---- What the first stage reads ---- */

static void list_items(cue_walk_t *walk) {
    const size_t count = walk->texts.count;
    cue_record_t *records = CUE_NEW_ARRAY(&walk->heap, cue_record_t, count);
    for (size_t i = 0; i < count; i++)
        records[i] = (cue_record_t){cue_bytes(walk->texts.items[i], strlen(walk->texts.items[i])),
                                    CUE_EMPTY};
    grow(walk, cue_parallelize(walk->run->runs->engine, records, count, (int)count));
    cue_free(records);
}

static void read_input(cue_walk_t *walk) {
    const cue_stage_t *stage = walk->first;
    const int wanted = stage->shuffles ? walk->journal.parallelism : wanted_partitions(walk, stage);
    grow(walk, cue_text(walk->run->runs->engine, walk->texts.items, walk->texts.count, wanted));
    if (walk->dataset != NULL && !stage->shuffles && stage->partitions > 0 &&
        cue_dataset_partitions(walk->dataset) > wanted)
        grow(walk, cue_coalesce(walk->dataset, wanted));
}

typedef CUE_VECTOR(cue_record_t) records_t;

static int list_receipts(cue_walk_t *walk, const cue_leg_t *leg, cue_arena_t *arena,
                         records_t *records) {
    if (cue_journal_open(&walk->upstream, leg->folder, &walk->error) != 0) return walk->error.code;
    for (int i = 0; i < leg->count; i++) {
        cue_receipt_t receipt;
        if (cue_journal_read(&walk->upstream, leg->entries[i], &receipt, &walk->error) != 0)
            return walk->error.code;
        cue_bytes_t bytes = cue_receipt_bytes(&receipt);
        bytes.data = memcpy(cue_arena_alloc(arena, bytes.size), bytes.data, bytes.size);
        size_t folder_size = cue_receipt_has_file(&receipt) ? strlen(leg->folder) : 0;
        CUE_PUSH(&walk->heap, records, (cue_record_t){cue_bytes(leg->folder, folder_size), bytes});
    }
    return 0;
}

static cue_form_t read_committed(cue_walk_t *walk) {
    const cue_stage_t *stage = walk->first;
    cue_arena_t arena = {.heap = &walk->heap};
    records_t records = {0};
    CUE_EACH(writer, &stage->from)
        if (list_receipts(walk, &walk->run->legs[(*writer)->leg], &arena, &records) != 0)
            return CUE_AS_NOTHING;
    const int count = (int)CUE_MIN(CUE_MAX(records.count, 1), INT32_MAX);
    const bool needs_lines = stage->shuffles || stage->partitions > count;
    const int most = needs_lines             ? READERS_PER_SLOT * walk->journal.parallelism
                     : stage->partitions > 0 ? stage->partitions
                                             : count;
    grow(walk, cue_parallelize(walk->run->runs->engine, records.items, records.count,
                               CUE_MIN(count, most)));
    CUE_VECTOR_FREE(&records);
    cue_arena_free(&arena);
    if (!needs_lines) return CUE_AS_RECEIPTS;
    grow(walk, cue_map(walk->dataset, CUE_REPLAY_LINES, CUE_EMPTY));
    if (!stage->shuffles) grow(walk, cue_repartition(walk->dataset, stage->partitions));
    return CUE_AS_LINES;
}

static cue_form_t open_source(cue_walk_t *walk) {
    switch (walk->first->feed) {
    case CUE_FEED_LIST:
    case CUE_FEED_GLOB: return list_items(walk), CUE_AS_ITEM;
    case CUE_FEED_RANGE: return CUE_AS_NUMBER;
    case CUE_FEED_INPUT: return read_input(walk), CUE_AS_LINES;
    case CUE_FEED_STAGES: return read_committed(walk);
    default: return CUE_AS_NOTHING;
    }
}

/* ---- Its stages ---- */

static void add_text(cue_walk_t *walk, cue_buffer_t *list, const char *text) {
    cue_append(&walk->heap, list, cue_bytes(text, strlen(text) + 1));
}

static cue_bytes_t pack(cue_walk_t *walk, const cue_stage_t *stage, cue_form_t reads,
                        cue_form_t writes) {
    const cue_run_t *run = walk->run;
    cue_buffer_t resources = {0}, environment = {0};
    CUE_EACH(resource, &stage->resources) add_text(walk, &resources, resource->name);
    CUE_EACH(entry, &stage->environment) add_text(walk, &environment, *entry);
    const cue_command_t command = {.reads = reads,
                                   .writes = writes,
                                   .timeout_ms = stage->timeout_ms,
                                   .grace_ms = run->runs->grace_ms,
                                   .is_retried = stage->retries >= 0 || run->runs->asks_for_retries,
                                   .nonce = run->nonce,
                                   .stage = stage->name,
                                   .command = stage->command,
                                   .folder = run->request.folder,
                                   .log_folder = cue_walk_log_folder(walk, stage),
                                   .stdout_folder = walk->leg->folder,
                                   .resources = cue_buffer_bytes(&resources),
                                   .environment = cue_buffer_bytes(&environment)};
    return cue_command_pack(&command, &walk->heap);
}

static cue_dataset_t *advise(cue_dataset_t *dataset, const cue_stage_t *stage) {
    if (!stage->speculates) dataset = cue_dataset_side_effects(dataset);
    if (!stage->is_deterministic) dataset = cue_dataset_determinism(dataset, CUE_INDETERMINATE);
    if (stage->retries >= 0) dataset = cue_dataset_retries(dataset, stage->retries);
    if (stage->cpus > 0) dataset = cue_dataset_require(dataset, "cpus", stage->cpus);
    CUE_EACH(resource, &stage->resources)
        dataset = cue_dataset_require(dataset, resource->name, resource->amount);
    CUE_EACH(host, &stage->hosts)
        for (int i = 0; dataset != NULL && i < cue_dataset_partitions(dataset); i++)
            dataset = cue_dataset_prefer(dataset, i, *host);
    return dataset;
}

static bool add_shuffle(cue_walk_t *walk, const cue_stage_t *stage) {
    if (stage == walk->first &&
        cue_dataset_name(walk->dataset, cue_format(&walk->heap, "%s|input", stage->name)) == NULL)
        return false;
    grow(walk, cue_shuffle(walk->dataset, wanted_partitions(walk, stage)));
    return cue_shuffle_order(cue_shuffle_partitioner(walk->dataset, CUE_BY_FIRST_FIELD, CUE_EMPTY),
                             CUE_BYTEWISE) != NULL;
}

static bool add_stage(cue_walk_t *walk, const cue_stage_t *stage, cue_form_t reads,
                      cue_form_t writes) {
    if (stage->shuffles && !add_shuffle(walk, stage)) return false;
    const cue_bytes_t command = pack(walk, stage, reads, writes);
    if (reads == CUE_AS_NOTHING || reads == CUE_AS_NUMBER)
        grow(walk,
             cue_generate(walk->run->runs->engine, CUE_RUN_COMMAND, command,
                          reads == CUE_AS_NUMBER ? stage->range : CUE_MAX(stage->partitions, 1)));
    else
        grow(walk, cue_map_partitions(walk->dataset, CUE_RUN_COMMAND, command));
    cue_headcount_t *count = cue_headcount_of(walk->run, stage);
    if (cue_dataset_name(advise(walk->dataset, stage), count->name) == NULL) return false;
    cue_runs_lock(walk->run->runs);
    count->total = cue_dataset_partitions(walk->dataset);
    cue_runs_unlock(walk->run->runs);
    return true;
}

int cue_walk_build(cue_walk_t *walk) {
    cue_form_t reads = open_source(walk);
    if (walk->error.code != 0) return walk->error.code;
    for (const cue_stage_t *stage = walk->first; stage != NULL; stage = stage->next) {
        const cue_form_t writes = stage->next == NULL     ? CUE_AS_RECEIPTS
                                  : stage->next->shuffles ? CUE_AS_LINES
                                                          : CUE_AS_CHUNKS;
        if (!add_stage(walk, stage, reads, writes))
            return cue_error_set(&walk->error, cue_error_code(), "%s:%d: stage '%s': %s",
                                 walk->run->request.path, stage->written->line, stage->name,
                                 cue_error());
        reads = writes;
    }
    return 0;
}
