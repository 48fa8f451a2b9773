#include "data/merge.h"

#include "data/records.h"

struct cue_merge_run {
    cue_block_reader_t reader;
    cue_record_t record;
    uint64_t prefix; /* spares most comparisons of bytewise keys */
};

static bool precedes(const cue_merge_t *self, const cue_merge_run_t *a, const cue_merge_run_t *b) {
    if (a->prefix != b->prefix) return a->prefix < b->prefix;
    int order = cue_batch_compare(self->batch, self->compare, a->record.key, b->record.key);
    return order != 0 ? order < 0 : a < b;
}

static void sift_down(cue_merge_t *self, size_t at) {
    cue_merge_run_t **heap = self->heap, *run = heap[at];
    for (size_t child; (child = 2 * at + 1) < self->heap_count; at = child) {
        if (child + 1 < self->heap_count && precedes(self, heap[child + 1], heap[child])) child++;
        if (precedes(self, run, heap[child])) break;
        heap[at] = heap[child];
    }
    heap[at] = run;
}

static int read_run(cue_merge_t *self, cue_merge_run_t *run) {
    int code = cue_block_next(&run->reader, &run->record, self->batch->combiner.body->error);
    if (code == 1 && self->compare == cue_compare_bytewise)
        run->prefix = cue_key_prefix(run->record.key, 0);
    return code;
}

/* Moves past the record last taken, and gives the next without taking it. */
static int peek(cue_merge_t *self, cue_record_t *record) {
    if (self->top_is_taken) {
        self->top_is_taken = false;
        int code = read_run(self, self->heap[0]);
        if (code < 0) return code;
        if (code == 0) self->heap[0] = self->heap[--self->heap_count];
        sift_down(self, 0);
    }
    if (self->heap_count == 0) return 0;
    *record = self->heap[0]->record;
    return 1;
}

static int take(cue_source_t *source, cue_record_t *record) {
    cue_merge_t *self = (cue_merge_t *)source;
    int code = peek(self, record);
    self->top_is_taken = code == 1;
    return code;
}

static int take_combined(cue_source_t *source, cue_record_t *record) {
    cue_merge_t *self = (cue_merge_t *)source;
    cue_task_t *combiner = &self->batch->combiner;
    cue_heap_t *heap = combiner->body->heap;
    int code = take(source, record);
    if (code != 1) return code;
    self->key.count = self->total.count = 0;
    if (!cue_try_append(heap, &self->key, record->key) ||
        !cue_try_append(heap, &self->total, record->value))
        return cue_body_no_memory(combiner->body);
    cue_bytes_t key = cue_buffer_bytes(&self->key);
    while ((code = peek(self, record)) == 1 && cue_same_bytes(record->key, key)) {
        self->top_is_taken = true;
        code = cue_task_fold(combiner, heap, &self->total, record->value);
        if (code == 0) code = cue_task_check_size(combiner, key.size, self->total.count);
        if (code != 0) return code;
    }
    *record = (cue_record_t){key, cue_buffer_bytes(&self->total)};
    return code < 0 ? code : 1;
}

static void close_merge(cue_source_t *source) {
    cue_merge_t *self = (cue_merge_t *)source;
    for (size_t i = 0; i < self->run_count; i++) cue_block_reader_free(&self->runs[i].reader);
    cue_free(self->runs);
    cue_free((void *)self->heap);
    CUE_VECTOR_FREE(&self->key);
    CUE_VECTOR_FREE(&self->total);
}

int cue_merge_open(cue_merge_t *self, cue_batch_t *batch, cue_compare_fn *compare, cue_file_t *file,
                   const cue_extent_t *runs, size_t count) {
    cue_body_t *body = batch->combiner.body;
    *self = (cue_merge_t){
        {batch->combiner.call != NULL ? take_combined : take, close_merge}, batch, compare};
    self->runs = cue_body_alloc(body, count * sizeof *self->runs);
    self->heap = (cue_merge_run_t **)cue_body_alloc(body, count * sizeof(cue_merge_run_t *));
    if (self->runs == NULL || self->heap == NULL) return CUE_ENOMEM;
    self->run_count = count;
    for (size_t i = 0; i < count; i++) {
        cue_merge_run_t *run = &self->runs[i];
        run->reader = (cue_block_reader_t){body->heap, body->frame_bytes};
        cue_block_open_frames(&run->reader, file, runs[i]);
        int code = read_run(self, run);
        if (code < 0) return code;
        if (code == 1) self->heap[self->heap_count++] = run;
    }
    for (size_t at = self->heap_count / 2; at-- > 0;) sift_down(self, at);
    return 0;
}
