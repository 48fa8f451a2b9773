#include "data/records.h"
#include "rig.h"

int same(cue_task_t *task, cue_record_t record) { return cue_emit(task, record.key, record.value); }

int increment(cue_task_t *task, cue_record_t record) {
    cue_number_t room;
    return cue_emit(task, cue_int(&room, cue_to_int(record.key) + 1), record.value);
}

int split_words(cue_task_t *task, cue_record_t record) {
    cue_number_t room;
    cue_bytes_t one = cue_int(&room, 1);
    const char *line = record.key.data;
    int code = 0;
    for (size_t start = 0, at = 0; at <= record.key.size && code == 0; at++) {
        if (at < record.key.size && line[at] != ' ') continue;
        if (at > start) code = cue_emit(task, cue_bytes(line + start, at - start), one);
        start = at + 1;
    }
    return code;
}

int copy_all(cue_task_t *task) {
    cue_record_t record;
    int code;
    while ((code = cue_next(task, 0, &record)) == 1 && (code = same(task, record)) == 0) {
    }
    return code;
}

/* Stops at the end of the shorter. */
int add_inputs(cue_task_t *task) {
    cue_record_t a, b;
    cue_number_t room;
    int code;
    while ((code = cue_next(task, 0, &a)) == 1 && (code = cue_next(task, 1, &b)) == 1) {
        code = cue_emit(task, cue_int(&room, cue_to_int(a.key) + cue_to_int(b.key)), CUE_EMPTY);
        if (code != 0) break;
    }
    return code;
}

int count_forever(cue_task_t *task) {
    cue_number_t room;
    int code = 0;
    for (int64_t i = 0; code == 0; i++) code = cue_emit(task, cue_int(&room, i), CUE_EMPTY);
    return code;
}

/* The value is ten times the count of the first input's values, plus the second's. */
int count_values(cue_task_t *task, cue_bytes_t key, const cue_values_t *inputs) {
    cue_number_t room;
    return cue_emit(task, key, cue_int(&room, (int64_t)(10 * inputs[0].count + inputs[1].count)));
}

int backwards(cue_bytes_t a, cue_bytes_t b) { return cue_compare_bytewise(b, a); }
