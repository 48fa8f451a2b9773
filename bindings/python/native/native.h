/* stagecue._native: the public C API as Python objects, and the loops that run for every record.
 * _native.pyi describes it for its callers.
 *
 * Calls into the engine keep the interpreter's lock, unless they wait for a job. So none can
 * overlap the engine's stopping, and the engine's own threads never need that lock. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <pthread.h>
#include <stagecue.h>

#define CUE_PY_RUN "python"         /* runs a pickled program over a partition */
#define CUE_PY_ROUTE "python.route" /* sends a block to the partition that it is marked for */
#define CUE_PY_UPDATES "python"     /* the one accumulator, which all updates are joined in */
#define CUE_PY_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* ---- module.c ---- */

extern PyObject *cue_py_engine_error, *cue_py_task_stopped;
/* Counts forks: an engine's threads are not in a child, so the child must leave it alone. */
extern unsigned cue_py_generation;

/* Raises this thread's cue_error, and returns NULL. */
PyObject *cue_py_raise(void);
/* Bytes that are not UTF-8 survive, as they do in file names. */
PyObject *cue_py_text(const char *text);
PyObject *cue_py_import(const char *module, const char *name);
/* Calls `set` with each item of a dict of strings. False, with an exception, if one fails. */
typedef int cue_py_setter_fn(void *target, const char *key, const char *value);
bool cue_py_set_all(PyObject *pairs, cue_py_setter_fn *set, void *target);

/* ---- blocks.c and plain.c ----
 * A block is a pickle, or a list of its out-of-band buffers and then it. It travels as one record
 * for each piece of each part. */

typedef struct {
    cue_number_t target, shape;
} cue_py_label_t;

/* Returns 0 to go on. The piece lasts as long as the block. */
typedef int cue_py_piece_fn(void *context, cue_py_label_t label, cue_bytes_t piece);
/* False if `put` refused a piece, or else with an exception. */
bool cue_py_block_split(PyObject *block, int target, cue_py_piece_fn *put, void *context);

/* A block on its way in. It starts as zeros. */
typedef struct {
    PyObject *parts, *part;
    size_t filled;
} cue_py_assembly_t;

/* Returns 1 with a new reference in *block, 0 if more is needed, or -1 with an exception. */
int cue_py_block_join(cue_py_assembly_t *assembly, cue_record_t record, PyObject **block);
void cue_py_assembly_clear(cue_py_assembly_t *assembly);
cue_partitioner_fn cue_py_block_target;
PyObject *cue_py_marshal_plain(PyObject *module, PyObject *value);

/* ---- journal.c: what the engine's threads leave for Python to take ---- */

typedef struct cue_py_entry cue_py_entry_t;
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t written;
    cue_py_entry_t *first, *last;
    bool is_closed;
} cue_py_journal_t;

void cue_py_journal_open(cue_py_journal_t *journal);
/* Wakes those who wait. What is left can still be taken. */
void cue_py_journal_close(cue_py_journal_t *journal);
void cue_py_journal_clear(cue_py_journal_t *journal);
cue_listener_fn cue_py_journal_notice;
cue_job_end_fn cue_py_journal_ending;
/* A list of tuples. With `waits` it is empty only once the journal is closed. */
PyObject *cue_py_journal_take(cue_py_journal_t *journal, bool waits);

/* ---- engine.c, dataset.c and job.c ---- */

typedef struct {
    PyObject base;
    cue_engine_t *engine; /* NULL once stopped */
    unsigned generation;
    cue_py_journal_t notices, endings;
} cue_py_engine_t;

typedef struct {
    PyObject base;
    cue_py_engine_t *owner;
    cue_dataset_t *dataset;
} cue_py_dataset_t;

extern PyTypeObject cue_py_engine_type, cue_py_dataset_type, cue_py_job_type;

static inline bool cue_py_is_running(const cue_py_engine_t *self) {
    return self->engine != NULL && self->generation == cue_py_generation;
}
/* False, with an exception, if it is not running. */
bool cue_py_check_running(const cue_py_engine_t *self);
PyObject *cue_py_default_settings(PyObject *module, PyObject *path);
/* Takes the dataset over; for NULL it raises the engine's error. */
PyObject *cue_py_dataset_new(cue_py_engine_t *owner, cue_dataset_t *dataset);
PyObject *cue_py_parallelize(cue_py_engine_t *self, PyObject *arguments);
PyObject *cue_py_compute(cue_py_engine_t *self, PyObject *arguments);
PyObject *cue_py_union(cue_py_engine_t *self, PyObject *arguments);
PyObject *cue_py_job_start(cue_py_dataset_t *self, PyObject *arguments, PyObject *keywords);

/* ---- task.c ---- */

extern PyTypeObject cue_py_task_type;
/* A configuration that has the functions above, or NULL. */
cue_conf_t *cue_py_conf_new(void);
PyObject *cue_py_work(PyObject *module, PyObject *runner);

/* ---- memory.c ---- */

/* For a worker, once. */
void cue_py_keep_memory(void);
PyObject *cue_py_memory_in_use(PyObject *module, PyObject *unused);

/* ---- pipeline.c, keys.c, tables.c, combiner.c and sorting.c ---- */

extern PyTypeObject cue_py_pipeline_type, cue_py_combiner_type, cue_py_drain_type;
extern PyMethodDef cue_py_key_functions[], cue_py_table_functions[], cue_py_sorting_functions[];

/* Calls a user's function. A StopIteration that escaped would silently end its caller's input. */
PyObject *cue_py_call(PyObject *function, PyObject *const *arguments, size_t count);
/* Takes both over. Either may be NULL, with an exception. */
PyObject *cue_py_pair(PyObject *key, PyObject *value);
/* Takes the record over, and gives it as a tuple of two. */
PyObject *cue_py_as_pair(PyObject *record);
/* -1 with an exception. */
Py_hash_t cue_py_hash(PyObject *key);
