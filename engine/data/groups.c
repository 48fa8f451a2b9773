/* Walks inputs that are sorted bytewise side by side, and calls a group function for each key. */
#include "data/flow.h"
#include "data/records.h"

typedef struct {
    cue_record_t record;
    bool is_left;
} ahead_t;

typedef struct {
    cue_task_t *task;
    ahead_t *ahead;       /* for each input */
    cue_values_t *groups; /* likewise */
    cue_buffer_t key, bytes;
    CUE_VECTOR(cue_bytes_t) values; /* only sizes, until `bytes` has stopped moving */
} grouper_t;

static int read_ahead(grouper_t *self, size_t input) {
    int code = cue_input_next(&self->task->inputs[input], &self->ahead[input].record);
    self->ahead[input].is_left = code == 1;
    return CUE_MIN(code, 0);
}

static const cue_bytes_t *least_key(const grouper_t *self) {
    const cue_bytes_t *least = NULL;
    for (size_t i = 0; i < self->task->input_count; i++) {
        const ahead_t *ahead = &self->ahead[i];
        if (ahead->is_left &&
            (least == NULL || cue_compare_bytewise(ahead->record.key, *least) < 0))
            least = &ahead->record.key;
    }
    return least;
}

static int gather(grouper_t *self, size_t input) {
    cue_body_t *body = self->task->body;
    const ahead_t *ahead = &self->ahead[input];
    self->groups[input].count = 0;
    while (ahead->is_left) {
        int order = cue_compare_bytewise(ahead->record.key, cue_buffer_bytes(&self->key));
        if (order > 0) break;
        if (order < 0)
            return cue_body_fail(body, CUE_UNRETRYABLE, CUE_EUSAGE,
                                 "the keys of input %zu of function '%s' are out of order", input,
                                 self->task->call->function.name);
        if (!CUE_TRY_RESERVE(body->heap, &self->values, 1) ||
            !cue_try_append(body->heap, &self->bytes, ahead->record.value))
            return cue_body_no_memory(body);
        self->values.items[self->values.count++].size = ahead->record.value.size;
        self->groups[input].count++;
        int code = read_ahead(self, input);
        if (code != 0) return code;
    }
    return 0;
}

static int run_group(grouper_t *self, cue_bytes_t key) {
    cue_task_t *task = self->task;
    self->key.count = self->bytes.count = self->values.count = 0;
    if (!cue_try_append(task->body->heap, &self->key, key)) return cue_body_no_memory(task->body);
    for (size_t i = 0; i < task->input_count; i++) {
        int code = gather(self, i);
        if (code != 0) return code;
    }
    const uint8_t *at = cue_buffer_bytes(&self->bytes).data;
    CUE_EACH(value, &self->values) {
        value->data = at;
        at += value->size;
    }
    for (size_t i = 0, first = 0; i < task->input_count; first += self->groups[i++].count)
        self->groups[i].items = self->values.items + first;
    return cue_task_judge(
        task, task->call->function.group(task, cue_buffer_bytes(&self->key), self->groups));
}

int cue_run_groups(cue_task_t *task) {
    grouper_t self = {task, cue_body_place(task->body, task->input_count * sizeof *self.ahead),
                      cue_body_place(task->body, task->input_count * sizeof *self.groups)};
    if (self.ahead == NULL || self.groups == NULL) return CUE_ENOMEM;
    int code = 0;
    for (size_t i = 0; i < task->input_count && code == 0; i++) code = read_ahead(&self, i);
    for (const cue_bytes_t *key; code == 0 && (key = least_key(&self)) != NULL;)
        code = run_group(&self, *key);
    CUE_VECTOR_FREE(&self.key);
    CUE_VECTOR_FREE(&self.bytes);
    CUE_VECTOR_FREE(&self.values);
    return code;
}
