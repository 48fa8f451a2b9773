/* A reducer reads its segment of each map output, in the order of the map partitions. */
#include "data/sorter.h"
#include "data/sources.h"
#include <inttypes.h>

enum { FRAMES_PER_READ = CUE_READ_AHEAD_BYTES / CUE_FRAME_BYTES };

typedef struct {
    cue_source_t source;
    cue_body_t *body;
    const cue_program_t *program;
    const cue_step_t *step;
    uint32_t partition;
    size_t opened; /* map outputs so far */
    cue_file_t **file;
    cue_block_reader_t reader;
} fetcher_t;

/* Only a block that is missing or damaged is for lineage to repair. */
static int fail_on(fetcher_t *self, int code, size_t map, uint32_t holder) {
    cue_body_t *body = self->body;
    if (code != CUE_EINPUT) return cue_body_adopt(body, code);
    body->missing = (cue_block_id_t){CUE_BLOCK_SHUFFLE, self->step->recipe->id, map};
    body->missing_holder = holder;
    return cue_body_fail(body, CUE_FETCH_FAILED, code,
                         "cannot fetch map output %zu of shuffle %" PRIu64 ": %s", map,
                         self->step->recipe->id, body->aside->message);
}

static int open_next(fetcher_t *self) {
    cue_body_t *body = self->body;
    const cue_recipe_t *recipe = self->step->recipe;
    const cue_map_outputs_t *outputs = self->step->map_outputs;
    size_t map = self->opened++;
    cue_block_id_t id = {CUE_BLOCK_SHUFFLE, recipe->id, outputs->tasks.items[map]};
    cue_close_file(self->file);
    int code = cue_open_placed(body, self->program, outputs->executors.items[map], id, self->file);
    if (code != 0) return code;
    code = cue_block_open(&self->reader, *self->file, self->partition, recipe->partitions,
                          body->aside);
    body->shuffle_read_bytes += cue_block_remaining(&self->reader);
    return code;
}

static int next(cue_source_t *source, cue_record_t *record) {
    fetcher_t *self = (fetcher_t *)source;
    const cue_u32_list_t *holders = &self->step->map_outputs->executors;
    int code;
    while ((code = cue_block_next(&self->reader, record, self->body->aside)) == 0) {
        if (self->opened == holders->count) return 0;
        code = cue_body_check(self->body);
        if (code != 0) return code;
        code = open_next(self);
        if (code != 0) break;
    }
    return code == 1 ? 1 : fail_on(self, code, self->opened - 1, holders->items[self->opened - 1]);
}

static void close_fetcher(cue_source_t *source) {
    fetcher_t *self = (fetcher_t *)source;
    cue_block_reader_free(&self->reader);
    cue_close_file(self->file);
}

cue_source_t *cue_open_shuffle(cue_body_t *body, const cue_program_t *program,
                               const cue_step_t *step, uint32_t partition) {
    fetcher_t *self = cue_body_place(body, sizeof *self);
    cue_file_t **file = cue_body_hold(body);
    if (self == NULL || file == NULL) return NULL;
    *self = (fetcher_t){{next, close_fetcher, true},
                        body,
                        program,
                        step,
                        partition,
                        .file = file,
                        .reader = {body->heap, FRAMES_PER_READ * body->frame_bytes}};
    if (step->map_outputs == NULL) {
        fail_on(self, cue_error_set(body->aside, CUE_EINPUT, "the plan does not place it"), 0, 0);
        return NULL;
    }
    if (step->combine == NULL && step->compare == NULL) return &self->source;
    cue_sorter_t *sorter = cue_sorter_new(body, partition, step->combine, step->compare);
    if (sorter == NULL || cue_source_drain(body, &self->source, cue_sorter_outlet(sorter)) != 0)
        return NULL;
    return cue_sorter_finish(sorter);
}
