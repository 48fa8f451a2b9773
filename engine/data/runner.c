#include "data/blocks.h"
#include "data/flow.h"
#include "data/sinks.h"
#include <inttypes.h>
#include <stdlib.h>

enum {
    FRAMES_PER_BUDGET = 256,
    SMALLEST_FRAME_BYTES = 256,
    MOST_SHARES = 4, /* more sorters than this seldom fill at once; those that rest go to disk */
    SPOOL_SHARE = 4
};

typedef struct {
    cue_program_t program;
    cue_kept_table_t table;
    cue_code_t code; /* why it could not be loaded */
    char *message;
} loaded_set_t;

struct cue_runner {
    cue_io_t *io;
    const cue_functions_t *functions;
    const cue_settings_t *settings;
    cue_gauge_t *gauge;
    cue_heap_t heap, body_heap, report_heap;
    cue_map_t sets; /* of loaded_set_t */
    cue_arena_t arena;
    cue_buffer_t result;
    cue_report_t report;
    cue_failure_t failure;
    cue_traffic_t traffic;
    cue_error_t error, aside;
};

cue_runner_t *cue_runner_new(cue_io_t *io, const cue_functions_t *functions,
                             const cue_settings_t *settings, cue_gauge_t *gauge) {
    cue_runner_t *self = malloc(sizeof *self);
    if (self != NULL)
        *self = (cue_runner_t){io, functions, settings, gauge, .arena.heap = &self->heap};
    return self;
}

void cue_runner_destroy(cue_runner_t **self_p) {
    cue_runner_t *self = *self_p;
    if (self == NULL) return;
    CUE_EACH_VALUE(loaded_set_t, set, &self->sets) cue_close_file(&set->table.file);
    cue_heap_clear(&self->report_heap);
    cue_heap_clear(&self->heap);
    free(self);
    *self_p = NULL;
}

void cue_runner_load(cue_runner_t *self, uint64_t id, cue_bytes_t plan) {
    cue_runner_forget(self, id);
    if (!cue_map_try_reserve(&self->heap, &self->sets)) return;
    loaded_set_t *set = cue_try_alloc(&self->heap, sizeof *set);
    if (set == NULL) return;
    cue_map_put(&self->heap, &self->sets, id, set);
    set->program.arena.heap = &self->heap;
    set->code = cue_program_load(&set->program, plan, self->functions, &self->aside);
    if (set->code == 0) return;
    size_t size = strlen(self->aside.message) + 1;
    set->message = cue_try_alloc(&self->heap, size);
    if (set->message != NULL)
        memcpy(set->message, self->aside.message, size);
    else
        cue_runner_forget(self, id);
}

void cue_runner_forget(cue_runner_t *self, uint64_t id) {
    loaded_set_t *set = cue_map_remove(&self->sets, id);
    if (set == NULL) return;
    cue_close_file(&set->table.file);
    cue_program_free(&set->program);
    cue_free(set->message);
    cue_free(set);
}

static void share_memory(cue_body_t *body, const cue_program_t *program) {
    size_t budget = body->order->sort_bytes;
    body->sorter_bytes =
        program->sorters > 1 ? budget / CUE_MIN(program->sorters, MOST_SHARES) : budget;
    body->resting_bytes = program->sorters > MOST_SHARES ? budget / 2 : budget;
    body->spool_bytes = budget / SPOOL_SHARE;
    body->frame_bytes =
        CUE_MIN(CUE_MAX(budget / FRAMES_PER_BUDGET, SMALLEST_FRAME_BYTES), CUE_FRAME_BYTES);
}

static cue_task_sink_t *open_sink(cue_runner_t *self, cue_body_t *body,
                                  const cue_program_t *program) {
    switch (program->plan.sink) {
    case CUE_SINK_RESULT: break;
    case CUE_SINK_SHUFFLE: return cue_open_shuffle_sink(body, program);
    case CUE_SINK_FILES: return cue_open_file_sink(body);
    }
    return cue_open_result_sink(body, (uint64_t)self->settings->max_direct_result_bytes,
                                &self->heap, &self->result);
}

static int run(cue_runner_t *self, cue_body_t *body) {
    loaded_set_t *set = cue_map_get(&self->sets, body->order->set);
    if (set == NULL)
        return cue_body_fail(body, CUE_RAISED, CUE_ENOMEM, "out of memory for the stage's plan");
    if (set->code != 0)
        return cue_body_fail(body, set->code == CUE_ENOMEM ? CUE_RAISED : CUE_UNRETRYABLE,
                             set->code, "%s", set->message);
    const cue_program_t *program = &set->program;
    if (body->order->partition >= CUE_LAST(&program->plan.recipes).partitions)
        return cue_body_fail(body, CUE_UNRETRYABLE, CUE_EUSAGE,
                             "the stage has no partition %" PRIu32, body->order->partition);
    body->plan = &program->plan;
    body->table = &set->table;
    share_memory(body, program);
    if (cue_body_check(body) != 0) return body->error->code;
    cue_task_sink_t *sink = open_sink(self, body, program);
    if (sink == NULL || cue_flow_run(body, program, &sink->outlet) != 0) return body->error->code;
    return sink->finish(sink, &self->report);
}

static void report_traffic(cue_runner_t *self, cue_body_t *body) {
    if (body->written.count + body->reused.count + body->vanished.count + body->tallies.count +
            body->shuffle_read_bytes + body->spilled_bytes ==
        0)
        return;
    self->traffic = (cue_traffic_t){.written = CUE_AS_LIST(&body->written),
                                    .reused = CUE_AS_LIST(&body->reused),
                                    .vanished = CUE_AS_LIST(&body->vanished),
                                    .reducer_bytes = CUE_AS_LIST(&body->reducer_bytes),
                                    .shuffle_read_bytes = body->shuffle_read_bytes,
                                    .spilled_bytes = body->spilled_bytes};
    self->traffic.updates = cue_body_list_updates(body);
    self->report.traffic = (cue_traffic_list_t){&self->traffic, 1};
}

static void report_failure(cue_runner_t *self, const cue_body_t *body) {
    self->failure =
        (cue_failure_t){cue_code_to_wire(self->error.code), self->error.message, body->missing,
                        body->missing_holder, .attachment = cue_buffer_bytes(&body->attachment)};
    self->report.outcome = body->failing_as;
    self->report.failure = (cue_failure_list_t){&self->failure, 1};
}

const cue_report_t *cue_runner_run(cue_runner_t *self, const cue_ev_slot_run_t *order) {
    cue_heap_clear(&self->report_heap);
    cue_buffer_reset(&self->result);
    self->report = (cue_report_t){.task = order->task, .result = CUE_EMPTY};
    self->error.code = 0;
    atomic_store_explicit(&self->gauge->records_read, 0, memory_order_relaxed);
    cue_body_t body = {.io = self->io,
                       .functions = self->functions,
                       .gauge = self->gauge,
                       .order = order,
                       .error = &self->error,
                       .aside = &self->aside,
                       .heap = &self->body_heap,
                       .arena = &self->arena,
                       .report_heap = &self->report_heap,
                       .keeps_no_memory = self->settings->slot_kind == CUE_PROCESS_SLOTS,
                       .failing_as = CUE_RAISED};
    if (run(self, &body) != 0) report_failure(self, &body);
    self->report.records_read = body.records_read;
    report_traffic(self, &body);
    cue_body_close_files(&body);
    cue_heap_clear(&self->body_heap);
    cue_arena_reset(&self->arena);
    return &self->report;
}
