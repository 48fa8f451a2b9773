/* What the parts of a running task body share.
 *
 * A body has failed once its error has a code. The first cause stands: every call that a user's
 * function can make returns it from then on, so ignoring a failure does not hide it. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "data/blocks.h"
#include "data/runner.h"

typedef struct cue_body cue_body_t;
typedef struct cue_input cue_input_t;
typedef struct cue_held_file cue_held_file_t;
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
} cue_shared_value_t;

typedef CUE_VECTOR(cue_block_id_t) cue_block_ids_t;

/* A source's table in memory, which stays open from one task of a set to the next. */
typedef struct {
    uint64_t dataset;
    cue_file_t *file;
} cue_kept_table_t;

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

    cue_held_file_t *files;
    cue_kept_table_t *table;

    size_t sorter_bytes;  /* the budget of each sorter */
    size_t resting_bytes; /* that sorters which are being read may still keep in memory */
    size_t spool_bytes;   /* that spools may still keep in memory */
    size_t frame_bytes;   /* what is written to a file, and read back, as one */
    bool keeps_no_memory; /* it is in a process slot, whose blocks all go to disk */
    CUE_VECTOR(cue_shared_value_t) broadcasts;

    /* For the report. */
    cue_outcome_t failing_as;
    cue_block_id_t missing;
    uint32_t missing_holder;
    cue_buffer_t attachment;
    uint64_t records_read, shuffle_read_bytes, spilled_bytes;
    CUE_VECTOR(cue_block_t) written;
    cue_block_ids_t reused, vanished;
    CUE_VECTOR(uint64_t) reducer_bytes;
    CUE_VECTOR(cue_tally_t *) tallies;
    CUE_VECTOR(cue_update_t) updates; /* has room for every tally, so that listing cannot fail */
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
    cue_outlet_t *out; /* NULL if it may not emit */
    bool has_enough;   /* an emit was answered with CUE_ENOUGH */
    bool is_complete;  /* it has computed its partition to the end */
    uint64_t dataset;  /* 0 if it may not accumulate */
    cue_map_t tallies; /* of cue_tally_t, by name */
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
/* A place for a file, which is closed when the body ends if it is still there. As all else that a
 * body holds is in its heap, a failure needs no unwinding. NULL fails the body. */
cue_file_t **cue_body_hold(cue_body_t *body);
void cue_body_close_files(cue_body_t *body);
/* Gives *held a place, if it has none, and opens a scratch file there unless one is open. */
int cue_body_need_scratch(cue_body_t *body, cue_file_t ***held);
/* Fails the body with the error that was set aside. */
int cue_body_adopt(cue_body_t *body, int code);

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
    /* A function that saw the stop may return 0 with its work half done. */
    int code = cue_body_check(task->body);
    if (code != 0) return code;
    if (task->has_enough) return CUE_ENOUGH;
    return returned == 0 ? 0 : cue_task_fail_unexplained(task, returned);
}

static inline cue_block_writer_t cue_body_writer(const cue_body_t *body, cue_file_t *file) {
    return (cue_block_writer_t){body->heap, body->error, file, body->frame_bytes};
}

/* Lists what the functions that came to their end have accumulated. */
cue_update_list_t cue_body_list_updates(cue_body_t *body);

/* Refuses a record past the limit. */
int cue_task_check_size(cue_task_t *task, size_t key_size, size_t value_size);

/* Combines a value into a total with the task's function. The total's buffer is in `heap`. */
int cue_task_fold(cue_task_t *task, cue_heap_t *heap, cue_buffer_t *total, cue_bytes_t value);
