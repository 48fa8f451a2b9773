/* A map task sorts its records by reducer alone: the reducer orders keys and finishes combining.
 * So spills need no merge, and their frames are copied into the block as they are. */
#include "data/batch.h"
#include "data/partitioner.h"
#include "data/sinks.h"
#include <stdlib.h>

/* Larger outputs would crowd cached partitions out of memory, and the page cache serves as well. */
enum { KEPT_OUTPUT_BYTES = 1 << 20 };

/* One reducer's frames of one spill. */
typedef struct {
    uint64_t reducer;
    cue_extent_t frames;
} piece_t;

typedef struct {
    cue_task_sink_t sink;
    cue_body_t *body;
    cue_partitioner_t partitioner;
    cue_batch_t batch;
    size_t written; /* entries of the batch */
    cue_file_t **spills;
    CUE_VECTOR(piece_t) pieces;
} mapper_t;

static int sort_by_reducer(mapper_t *self) {
    cue_batch_t *batch = &self->batch;
    self->written = 0;
    int code = cue_batch_list(batch);
    if (code != 0) return code;
    for (size_t i = 0; i < batch->count; i++) {
        cue_bytes_t key = cue_item_record(batch->entries[i].item).key;
        int64_t reducer = cue_partition_of(&self->partitioner, key);
        if (reducer < 0) return (int)reducer;
        batch->entries[i].rank = (uint64_t)reducer;
    }
    return cue_batch_sort_by_rank(batch);
}

static int write_reducer(mapper_t *self, uint64_t reducer, cue_block_writer_t *writer) {
    const cue_batch_t *batch = &self->batch;
    int code = cue_body_check(self->body);
    while (code == 0 && self->written < batch->count &&
           batch->entries[self->written].rank == reducer) {
        cue_record_t record = cue_batch_record(batch, self->written++);
        code = cue_block_put(writer, record.key, record.value);
    }
    return code != 0 ? code : cue_block_end_frame(writer);
}

static int spill(mapper_t *self) {
    cue_body_t *body = self->body;
    int code = cue_body_need_scratch(body, &self->spills);
    if (code == 0) code = sort_by_reducer(self);
    if (code != 0) return code;
    cue_block_writer_t writer = cue_body_writer(body, *self->spills);
    while (code == 0 && self->written < self->batch.count) {
        if (!CUE_TRY_RESERVE(body->heap, &self->pieces, 1)) return cue_body_no_memory(body);
        uint64_t reducer = self->batch.entries[self->written].rank, start = cue_block_size(&writer);
        code = write_reducer(self, reducer, &writer);
        self->pieces.items[self->pieces.count++] =
            (piece_t){reducer, {start, cue_block_size(&writer)}};
    }
    if (code == 0) code = cue_block_flush(&writer);
    cue_block_writer_free(&writer);
    cue_batch_clear(&self->batch);
    return code;
}

static int put(cue_outlet_t *outlet, cue_bytes_t key, cue_bytes_t value) {
    mapper_t *self = (mapper_t *)outlet;
    int code = cue_batch_add(&self->batch, key, value);
    if (code != 0 || cue_batch_bytes(&self->batch) <= self->body->sorter_bytes) return code;
    return spill(self);
}

static int by_reducer_then_age(const void *first, const void *second) {
    const piece_t *a = first, *b = second;
    if (a->reducer != b->reducer) return a->reducer < b->reducer ? -1 : 1;
    return CUE_ORDER(a->frames.start, b->frames.start);
}

static int write_segments(mapper_t *self, uint32_t reducers, cue_block_writer_t *writer) {
    const piece_t *pieces = self->pieces.items;
    size_t count = self->pieces.count, copied = 0;
    if (count > 0) {
        qsort(self->pieces.items, count, sizeof *pieces, by_reducer_then_age);
        self->body->spilled_bytes += (*self->spills)->size;
    }
    int code = sort_by_reducer(self);
    for (uint32_t reducer = 0; reducer < reducers && code == 0; reducer++) {
        while (code == 0 && copied < count && pieces[copied].reducer == reducer)
            code = cue_block_copy(writer, *self->spills, pieces[copied++].frames);
        if (code == 0) code = write_reducer(self, reducer, writer);
        if (code == 0) code = cue_block_end_segment(writer);
    }
    return code != 0 ? code : cue_block_end(writer);
}

static int note_sizes(cue_body_t *body, const cue_block_writer_t *writer) {
    if (!CUE_TRY_RESERVE(body->report_heap, &body->reducer_bytes, writer->ends.count))
        return cue_body_no_memory(body);
    uint64_t start = 0;
    CUE_EACH(end, &writer->ends) {
        body->reducer_bytes.items[body->reducer_bytes.count++] = *end - start;
        start = *end;
    }
    return 0;
}

static int finish(cue_task_sink_t *sink, cue_report_t *report) {
    (void)report;
    mapper_t *self = (mapper_t *)sink;
    cue_body_t *body = self->body;
    const cue_recipe_t *recipe = self->partitioner.shuffle->recipe;
    cue_block_id_t id = {CUE_BLOCK_SHUFFLE, recipe->id, body->order->task};
    cue_file_t **file = cue_body_hold(body);
    if (file == NULL) return CUE_ENOMEM;
    uint64_t keep_bytes = CUE_MIN(body->order->keep_bytes, KEPT_OUTPUT_BYTES);
    int code = body->io->ops->create_block(body->io, id, keep_bytes, file, body->error);
    if (code != 0) return code;
    cue_block_writer_t writer = cue_body_writer(body, *file);
    code = write_segments(self, recipe->partitions, &writer);
    if (code == 0 && body->plan->wants_reducer_bytes) code = note_sizes(body, &writer);
    if (code != 0) return code;
    return cue_body_finish_block(body, *file, id, CUE_CACHE_MEMORY_AND_DISK, body->error);
}

cue_task_sink_t *cue_open_shuffle_sink(cue_body_t *body, const cue_program_t *program) {
    mapper_t *self = cue_body_place(body, sizeof *self);
    if (self == NULL) return NULL;
    *self = (mapper_t){
        {{put}, finish}, body, .batch = {{body, program->shuffle.combine, body->order->partition}}};
    return cue_partitioner_init(&self->partitioner, body, program) == 0 ? &self->sink : NULL;
}
