/* What the parts of a running task body share.
 *
 * A body has failed once its error has a code. The first cause stands: every call that a user's
 * function can make returns it from then on, so ignoring a failure does not hide it. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "data/runner.h"

typedef struct cue_body cue_body_t;
typedef struct cue_node cue_node_t;
typedef struct cue_input cue_input_t;
typedef struct cue_scratch_file cue_scratch_file_t;
typedef struct cue_tally cue_tally_t;

/* Records are pushed into an outlet, which returns 0, CUE_ENOUGH or the body's failure. */
typedef struct cue_outlet cue_outlet_t;
struct cue_outlet {
    int (*put)(cue_outlet_t *self, cue_bytes_t key, cue_bytes_t value);
};

/* Records are pulled from a source, which returns 1, 0 at its end or the body's failure. A
 * record lasts until the next call. */
typedef struct cue_source cue_source_t;
struct cue_source {
    int (*next)(cue_source_t *self, cue_record_t *record);
    void (*close)(cue_source_t *self);
    bool is_input; /* its records count as read by the task */
};

typedef struct {
    int64_t id;
    cue_bytes_t value;
    cue_file_t *file; /* that lends the value, or NULL if it was copied */
} cue_shared_value_t;

struct cue_body {
    cue_io_t *io;
    const cue_functions_t *functions;
    cue_gauge_t *gauge;
    const cue_ev_slot_run_t *order;
    const cue_plan_t *plan;
    cue_error_t *error;
    cue_error_t *aside; /* for failures that the task outlives */

    cue_heap_t *heap;   /* cleared when the body ends */
    cue_arena_t *arena; /* reset then; it spares small tasks every malloc */
    cue_heap_t *report_heap;

    size_t sorter_bytes;              /* the budget of each sorter */
    size_t piece_bytes;               /* what spools write and read at a time */
    size_t spool_bytes;               /* that spools may still keep in memory */
    cue_scratch_file_t *scratch_file; /* the one that spools append to */
    unsigned scratch_files;
    CUE_VECTOR(cue_shared_value_t) broadcasts;

    /* For the report. */
    cue_outcome_t failing_as;
    cue_block_id_t missing;
    uint32_t missing_holder;
    uint64_t records_read, shuffle_read_bytes, spilled_bytes;
    CUE_VECTOR(cue_block_t) written;
    CUE_VECTOR(cue_block_id_t) reused, vanished;
    CUE_VECTOR(uint64_t) reducer_bytes;
    CUE_VECTOR(cue_tally_t *) tallies;
};

/* A function, found, with its argument aligned. */
typedef struct {
    cue_function_t function;
    cue_bytes_t argument;
} cue_bound_call_t;

/* One function at work on one partition. */
struct cue_task {
    cue_body_t *body;
    const cue_bound_call_t *call;
    uint32_t partition;
    cue_node_t *node;  /* owns what it accumulates; NULL if it may not */
    cue_outlet_t *out; /* NULL if it may not emit */
    bool has_enough;   /* an emit was answered with CUE_ENOUGH */
    cue_input_t *inputs;
    size_t input_count;
    cue_buffer_t scratch;
};

/* Fails the body, unless it has failed already, and returns its code. */
int cue_body_fail(cue_body_t *body, cue_outcome_t outcome, cue_code_t code, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
int cue_body_no_memory(cue_body_t *body);
int cue_body_stopped(cue_body_t *body);
/* Adds to the error of a user's file which host it was that failed. */
int cue_body_name_host(cue_body_t *body);
/* Zeroed memory from the arena and from the heap. NULL fails the body. */
void *cue_body_place(cue_body_t *body, size_t size);
void *cue_body_alloc(cue_body_t *body, size_t size);
void cue_body_close_broadcasts(cue_body_t *body);

/* Finishes a block and lists it as written; `level` is where it may go if it is in memory. */
int cue_body_finish_block(cue_body_t *body, cue_file_t *file, cue_block_id_t id,
                          cue_cache_level_t level, cue_error_t *error);

/* 0 if the body should go on. */
static inline int cue_body_check(cue_body_t *body) {
    if (atomic_load_explicit(&body->gauge->stop, memory_order_relaxed))
        return cue_body_stopped(body);
    return body->error->code;
}

/* The gauge costs a load and a store, so even a task of few, slow records keeps it current. */
static inline int cue_source_next(cue_body_t *body, cue_source_t *source, cue_record_t *record) {
    int code = cue_body_check(body);
    if (code != 0) return code;
    code = source->next(source, record);
    if (code == 1 && source->is_input)
        atomic_store_explicit(&body->gauge->records_read, ++body->records_read,
                              memory_order_relaxed);
    return code;
}

/* Moves all of a source's records into an outlet, and closes the source. */
int cue_source_drain(cue_body_t *body, cue_source_t *source, cue_outlet_t *out);

int cue_task_fail_unexplained(cue_task_t *task, int returned);

/* What a function's return means for the body: 0, CUE_ENOUGH or its failure. */
static inline int cue_task_judge(cue_task_t *task, int returned) {
    if (task->body->error->code != 0) return task->body->error->code;
    if (task->has_enough) return CUE_ENOUGH;
    return returned == 0 ? 0 : cue_task_fail_unexplained(task, returned);
}

/* Refuses a record past the limit. */
int cue_task_check_size(cue_task_t *task, size_t key_size, size_t value_size);

/* Combines a value into a total with the task's function. The total's buffer is in `heap`. */
int cue_task_fold(cue_task_t *task, cue_heap_t *heap, cue_buffer_t *total, cue_bytes_t value);
