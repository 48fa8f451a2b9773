/* Each batch that fills the budget becomes a sorted run of one scratch file. */
#include "data/sorter.h"

#include "data/merge.h"
#include "data/records.h"

/* A run's reader holds up to this many frames, and reads of fewer runs stay in the caches. */
enum { FRAMES_PER_RUN = 4, FEWEST_MERGED = 4, MOST_MERGED = 256 };

struct cue_sorter {
    cue_source_t source;
    struct inlet {
        cue_outlet_t outlet;
        cue_sorter_t *sorter;
    } inlet;
    cue_body_t *body;
    cue_compare_fn *compare; /* NULL if any order will do */
    cue_batch_t batch;
    size_t position, resting_bytes; /* while the batch is read */
    size_t largest_bytes;           /* of the records spilled */
    cue_file_t **file, **next_file;
    CUE_VECTOR(cue_extent_t) runs;
    cue_merge_t merge;
};

static cue_compare_fn *order_of_runs(const cue_sorter_t *self) {
    return self->compare != NULL ? self->compare : cue_compare_bytewise;
}

static int spill(cue_sorter_t *self) {
    cue_body_t *body = self->body;
    if (!CUE_TRY_RESERVE(body->heap, &self->runs, 1)) return cue_body_no_memory(body);
    int code = cue_body_need_scratch(body, &self->file);
    if (code == 0) code = cue_batch_list(&self->batch);
    if (code == 0) code = cue_batch_sort_by_key(&self->batch, order_of_runs(self));
    if (code != 0) return code;
    cue_block_writer_t writer = cue_body_writer(body, *self->file);
    uint64_t start = writer.file->size;
    for (size_t i = 0; i < self->batch.count && code == 0; i++) {
        cue_record_t record = cue_batch_record(&self->batch, i);
        self->largest_bytes = CUE_MAX(self->largest_bytes, record.key.size + record.value.size);
        code = cue_block_put(&writer, record.key, record.value);
    }
    if (code == 0) code = cue_block_flush(&writer);
    self->runs.items[self->runs.count++] = (cue_extent_t){start, writer.file->size};
    body->spilled_bytes += writer.file->size - start;
    cue_block_writer_free(&writer);
    cue_batch_clear(&self->batch);
    return code;
}

static int put(cue_outlet_t *outlet, cue_bytes_t key, cue_bytes_t value) {
    cue_sorter_t *self = ((struct inlet *)outlet)->sorter;
    int code = cue_batch_add(&self->batch, key, value);
    if (code != 0 || cue_batch_bytes(&self->batch) <= self->body->sorter_bytes) return code;
    return spill(self);
}

static int next_in_memory(cue_source_t *source, cue_record_t *record) {
    cue_sorter_t *self = (cue_sorter_t *)source;
    if (self->position == self->batch.count) return 0;
    *record = cue_batch_record(&self->batch, self->position++);
    return 1;
}

static int next_merged(cue_source_t *source, cue_record_t *record) {
    cue_source_t *merge = &((cue_sorter_t *)source)->merge.source;
    return merge->next(merge, record);
}

static void close_sorter(cue_source_t *source) {
    cue_sorter_t *self = (cue_sorter_t *)source;
    if (self->runs.count > 0) self->merge.source.close(&self->merge.source);
    self->body->resting_bytes += self->resting_bytes;
    cue_batch_free(&self->batch);
    CUE_VECTOR_FREE(&self->runs);
    cue_close_file(self->file);
}

cue_sorter_t *cue_sorter_new(cue_body_t *body, uint32_t partition, const cue_bound_call_t *combine,
                             cue_compare_fn *compare) {
    cue_sorter_t *self = cue_body_place(body, sizeof *self);
    if (self == NULL) return NULL;
    *self = (cue_sorter_t){
        {next_in_memory, close_sorter}, {{put}, self}, body, compare, {{body, combine, partition}}};
    return self;
}

cue_outlet_t *cue_sorter_outlet(cue_sorter_t *self) { return &self->inlet.outlet; }

static int open_merge(cue_sorter_t *self, size_t first, size_t count) {
    return cue_merge_open(&self->merge, &self->batch, order_of_runs(self), *self->file,
                          self->runs.items + first, count);
}

static int merge_into(cue_sorter_t *self, size_t first, size_t count, cue_block_writer_t *writer) {
    int code = open_merge(self, first, count);
    cue_record_t record;
    while (code == 0 && (code = cue_source_next(self->body, &self->merge.source, &record)) == 1)
        code = cue_block_put(writer, record.key, record.value);
    if (code != 0) return code;
    self->merge.source.close(&self->merge.source);
    return cue_block_flush(writer);
}

/* Merges neighbours, `width` at a time, so that equal keys keep their order. */
static int merge_pass(cue_sorter_t *self, size_t width) {
    int code = cue_body_need_scratch(self->body, &self->next_file);
    if (code != 0) return code;
    cue_block_writer_t writer = cue_body_writer(self->body, *self->next_file);
    size_t made = 0;
    for (size_t first = 0; first < self->runs.count && code == 0; first += width) {
        uint64_t start = writer.file->size;
        code = merge_into(self, first, CUE_MIN(width, self->runs.count - first), &writer);
        self->runs.items[made++] = (cue_extent_t){start, writer.file->size};
    }
    self->runs.count = made;
    self->body->spilled_bytes += writer.file->size;
    cue_block_writer_free(&writer);
    cue_close_file(self->file);
    *self->file = *self->next_file;
    *self->next_file = NULL;
    return code;
}

static int finish_on_disk(cue_sorter_t *self) {
    cue_body_t *body = self->body;
    int code = self->batch.count > 0 ? spill(self) : 0;
    cue_batch_free(&self->batch);
    size_t width = body->sorter_bytes / FRAMES_PER_RUN / (body->frame_bytes + self->largest_bytes);
    width = CUE_MIN(CUE_MAX(width, FEWEST_MERGED), MOST_MERGED);
    while (code == 0 && self->runs.count > width) code = merge_pass(self, width);
    self->source.next = next_merged;
    return code != 0 ? code : open_merge(self, 0, self->runs.count);
}

static int finish_in_memory(cue_sorter_t *self) {
    self->resting_bytes = cue_batch_bytes(&self->batch);
    self->body->resting_bytes -= self->resting_bytes;
    int code = cue_batch_list(&self->batch);
    if (code != 0 || self->compare == NULL) return code;
    return cue_batch_sort_by_key(&self->batch, self->compare);
}

cue_source_t *cue_sorter_finish(cue_sorter_t *self) {
    bool stays =
        self->runs.count == 0 && cue_batch_bytes(&self->batch) <= self->body->resting_bytes;
    return (stays ? finish_in_memory(self) : finish_on_disk(self)) == 0 ? &self->source : NULL;
}
