/* The reading side of partition and group functions. */
#include "data/flow.h"

static void empty_queue(cue_input_t *self) {
    if (self->queued.source.close != NULL) self->queued.source.close(&self->queued.source);
    self->queued.source.close = NULL;
    cue_spool_clear(&self->queue);
}

/* Passes records of the head through the maps, until something comes of one. */
static int next_mapped(cue_input_t *self, cue_record_t *record) {
    cue_body_t *body = self->flow->body;
    cue_source_t *queued = &self->queued.source;
    cue_outlet_t *maps = self->pipe.at_head.out;
    int code = 0;
    while (queued->close == NULL || (code = queued->next(queued, record)) == 0) {
        empty_queue(self);
        code = cue_source_next(body, self->pipe.source, record);
        if (code != 1) return code;
        code = maps->put(maps, record->key, record->value);
        if (code == 0) code = cue_spool_read(&self->queue, &self->queued);
        if (code != 0) return code;
    }
    return code;
}

int cue_next(cue_task_t *task, int input, cue_record_t *record) {
    cue_body_t *body = task->body;
    int code = cue_body_check(body);
    if (code != 0) return code;
    if (task->call->function.kind != CUE_FN_PARTITION || (size_t)input >= task->input_count)
        return cue_body_fail(body, CUE_UNRETRYABLE, CUE_EUSAGE,
                             "function '%s' has no input %d to read", task->call->function.name,
                             input);
    return cue_input_next(&task->inputs[input], record);
}

int cue_input_next(cue_input_t *self, cue_record_t *record) {
    if (self->has_ended) return 0;
    int code = self->pipe.source == NULL ? cue_pipe_open(&self->pipe, self->flow) : 0;
    if (code != 0) return code;
    code = self->pipe.at_head.out == &self->queue.outlet
               ? cue_source_next(self->flow->body, self->pipe.source, record)
               : next_mapped(self, record);
    if (code != 0) return code;
    self->has_ended = true;
    return cue_pipe_end(&self->pipe, 0);
}

static int refuse_more(cue_outlet_t *outlet, cue_bytes_t key, cue_bytes_t value) {
    (void)outlet, (void)key, (void)value;
    return CUE_ENOUGH;
}

/* What the function left unread is computed only if a cache is waiting for it. */
static int close_input(cue_input_t *self) {
    empty_queue(self);
    cue_spool_free(&self->queue);
    if (self->has_ended) return 0;
    self->queue.outlet.put = refuse_more;
    int code = self->pipe.has_taps ? cue_pipe_drain(&self->pipe, self->flow)
                                   : cue_pipe_end(&self->pipe, CUE_ENOUGH);
    return code == CUE_ENOUGH ? 0 : code;
}

int cue_run_function(cue_node_t *node) {
    cue_task_t *task = &node->task;
    const cue_function_t *function = &task->call->function;
    int code = function->kind == CUE_FN_GROUP ? cue_run_groups(task)
                                              : cue_task_judge(task, function->partition(task));
    for (size_t i = 0; i < task->input_count && (code == 0 || code == CUE_ENOUGH); i++) {
        int closed = close_input(&task->inputs[i]);
        if (closed != 0) code = closed;
    }
    return code;
}
