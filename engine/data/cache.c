#include "data/cache.h"

#include "data/sources.h"
#include "data/spool.h"

/* A block can be read before its writer has reported it, and that report may never come. That
 * matters if the report has accumulator updates, or if the scheduler may have to discard the block
 * with the rest of an indeterminate run. Such a block is reserved: it is read only where a plan
 * places it. The mark is a second, empty segment, which makes it unreadable as a plain block. */
enum { PLAIN_SEGMENTS = 1, RESERVED_SEGMENTS = 2 };

static int open_records(cue_block_reader_t *reader, cue_file_t *file, bool is_placed,
                        cue_block_opener_fn *open, cue_error_t *error) {
    int code = open(reader, file, 0, PLAIN_SEGMENTS, error);
    return code == CUE_EINPUT && is_placed ? open(reader, file, 0, RESERVED_SEGMENTS, error) : code;
}

/* ---- Reading ----
 * Once a record has been passed on it is too late to compute the partition instead. So a block is
 * checked whole beforehand, and one from another executor, which may die, is copied first. */

typedef struct {
    cue_source_t source;
    cue_body_t *body;
    cue_file_t **file;
    cue_block_reader_t reader;
    cue_spool_t copy;
    cue_spool_reader_t copy_reader;
} cached_t;

static int next_in_block(cue_source_t *source, cue_record_t *record) {
    cached_t *self = (cached_t *)source;
    return cue_block_next(&self->reader, record, self->body->error);
}

static int next_in_copy(cue_source_t *source, cue_record_t *record) {
    cue_source_t *copy = &((cached_t *)source)->copy_reader.source;
    return copy->next(copy, record);
}

static void close_block(cached_t *self) {
    cue_block_reader_free(&self->reader);
    cue_close_file(self->file);
}

static void close_cached(cue_source_t *source) {
    cached_t *self = (cached_t *)source;
    close_block(self);
    cue_block_reader_free(&self->copy_reader.overflow);
    cue_spool_free(&self->copy);
}

static int copy_block(cached_t *self) {
    cue_body_t *body = self->body;
    cue_outlet_t *copy = &self->copy.outlet;
    int code = open_records(&self->reader, *self->file, true, cue_block_open, body->aside);
    cue_record_t record;
    while (code == 0 && (code = cue_block_next(&self->reader, &record, body->aside)) == 1) {
        code = cue_body_check(body);
        if (code == 0) code = copy->put(copy, record.key, record.value);
    }
    if (code != 0) return code;
    close_block(self);
    self->source.next = next_in_copy;
    return cue_spool_read(&self->copy, &self->copy_reader);
}

/* Whether an opening that gave `code` succeeded. Only a loss of the block leaves the body going. */
static bool is_open(cached_t *self, int code) {
    if (code == 0) return true;
    close_cached(&self->source);
    if (code != CUE_EINPUT) cue_body_adopt(self->body, code);
    return false;
}

static bool open_own(cached_t *self, cue_block_id_t id, bool is_placed) {
    cue_body_t *body = self->body;
    int code = body->io->ops->open_block(body->io, NULL, id, self->file, body->aside);
    if (code == 0)
        code = open_records(&self->reader, *self->file, is_placed, cue_block_open_checked,
                            body->aside);
    return is_open(self, code);
}

static bool open_other(cached_t *self, const cue_program_t *program, uint32_t holder,
                       cue_block_id_t id) {
    int code = cue_open_placed(self->body, program, holder, id, self->file);
    return is_open(self, code != 0 ? code : copy_block(self));
}

static bool note(cue_body_t *body, cue_block_ids_t *ids, cue_block_id_t id) {
    if (!CUE_TRY_RESERVE(body->report_heap, ids, 1)) return cue_body_no_memory(body) == 0;
    ids->items[ids->count++] = id;
    return true;
}

cue_source_t *cue_open_cached(cue_body_t *body, const cue_program_t *program,
                              const cue_step_t *step, uint32_t partition) {
    cached_t *self = cue_body_place(body, sizeof *self);
    cue_file_t **file = cue_body_hold(body);
    if (self == NULL || file == NULL) return NULL;
    *self = (cached_t){
        {next_in_block, close_cached, true}, body, file, {body->heap, CUE_READ_AHEAD_BYTES}};
    cue_spool_init(&self->copy, body);
    cue_block_id_t id = {CUE_BLOCK_CACHE, step->recipe->id, partition};
    const cue_u32_list_t *holders = step->cached != NULL ? &step->cached->executors : NULL;
    uint32_t holder = holders != NULL && partition < holders->count ? holders->items[partition] : 0;
    if (open_own(self, id, holder != 0 && holder == body->order->executor))
        return note(body, &body->reused, id) ? &self->source : NULL;
    if (holder == 0 || body->error->code != 0) return NULL;
    if (holder != body->order->executor && open_other(self, program, holder, id))
        return &self->source;
    if (body->error->code == 0) note(body, &body->vanished, id);
    return NULL;
}

/* ---- Writing ---- */

static void close_tap(cue_tap_t *self) {
    cue_block_writer_free(&self->writer);
    cue_close_file(self->file);
    self->most_bytes = 0;
}

/* Not before its first record or its end, or a long chain would hold a file for every tap. */
static bool is_writing(cue_tap_t *self) {
    if (*self->file != NULL) return true;
    if (self->most_bytes == 0) return false;
    cue_body_t *body = self->body;
    uint64_t keep_bytes = self->level == CUE_CACHE_DISK ? 0 : body->order->keep_bytes;
    if (body->io->ops->create_block(body->io, self->id, keep_bytes, self->file, body->aside) != 0)
        close_tap(self);
    self->writer = (cue_block_writer_t){body->heap, body->aside, *self->file, CUE_FRAME_BYTES};
    return *self->file != NULL;
}

static bool fits(const cue_tap_t *self) {
    return cue_block_size(&self->writer) + RESERVED_SEGMENTS * CUE_INDEX_ENTRY_BYTES <=
           self->most_bytes;
}

static int put(cue_outlet_t *outlet, cue_bytes_t key, cue_bytes_t value) {
    cue_tap_t *self = (cue_tap_t *)outlet;
    if (is_writing(self) && (cue_block_put(&self->writer, key, value) != 0 || !fits(self)))
        close_tap(self);
    if (self->out_has_enough) return self->most_bytes > 0 ? 0 : CUE_ENOUGH;
    int code = self->out->put(self->out, key, value);
    self->out_has_enough = code == CUE_ENOUGH;
    return self->out_has_enough && self->most_bytes > 0 ? 0 : code;
}

cue_tap_t *cue_tap_new(cue_body_t *body, const cue_step_t *step, uint32_t partition,
                       cue_outlet_t *out) {
    cue_tap_t *self = cue_body_place(body, sizeof *self);
    cue_file_t **file = cue_body_hold(body);
    if (self == NULL || file == NULL) return NULL;
    cue_cache_level_t level = step->recipe->cache;
    bool may_use_disk = level != CUE_CACHE_MEMORY || body->keeps_no_memory;
    *self = (cue_tap_t){
        {put},          out,
        .body = body,   .id = {CUE_BLOCK_CACHE, step->recipe->id, partition},
        .level = level, .most_bytes = may_use_disk ? UINT64_MAX : body->order->keep_bytes,
        .file = file};
    return self;
}

void cue_tap_finish(cue_tap_t *self) {
    bool is_reserved = self->body->tallies.count > 0 || self->body->plan->indeterminate;
    if (is_writing(self) && fits(self) && cue_block_end_segment(&self->writer) == 0 &&
        (!is_reserved || cue_block_end_segment(&self->writer) == 0) &&
        cue_block_end(&self->writer) == 0)
        cue_body_finish_block(self->body, *self->file, self->id, self->level, self->body->aside);
    close_tap(self);
}
