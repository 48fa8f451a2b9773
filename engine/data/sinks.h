/* Where a task's records end up. Each opener gives NULL when it fails the body. */
#pragma once

#include "data/program.h"

typedef struct cue_task_sink cue_task_sink_t;
struct cue_task_sink {
    cue_outlet_t outlet;
    int (*finish)(cue_task_sink_t *self, cue_report_t *report);
};

/* A small result is left in `direct`, an empty buffer of the heap given, for the report. */
cue_task_sink_t *cue_open_result_sink(cue_body_t *body, uint64_t most_direct_bytes,
                                      cue_heap_t *heap, cue_buffer_t *direct);
cue_task_sink_t *cue_open_shuffle_sink(cue_body_t *body, const cue_program_t *program);
cue_task_sink_t *cue_open_file_sink(cue_body_t *body);
