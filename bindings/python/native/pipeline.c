/* An iterator that passes records through any number of per-record steps, at one depth of the
 * stack. A step that expands a record leaves an open iterator, which is finished before the ones
 * above it are read again. */
#include "native.h"

typedef enum { MAP, FILTER, FLAT_MAP, MAP_VALUES, FLAT_MAP_VALUES } kind_t;

/* The first is the input, and has only an iterator. */
typedef struct {
    kind_t kind;
    PyObject *function;
    PyObject *open, *key; /* what it is expanding, and the key that goes with those values */
    Py_ssize_t above;     /* the nearest earlier step that is open, or -1 */
} step_t;

typedef struct {
    PyVarObject base;
    Py_ssize_t innermost; /* of the open steps, or -1 */
    bool is_running;
    step_t steps[];
} pipeline_t;

static void disarm_stop_iteration(void) {
    if (!PyErr_ExceptionMatches(PyExc_StopIteration)) return;
    PyObject *type, *cause, *traceback;
    PyErr_Fetch(&type, &cause, &traceback);
    PyErr_NormalizeException(&type, &cause, &traceback);
    if (traceback != NULL) PyException_SetTraceback(cause, traceback);
    Py_DECREF(type);
    Py_XDECREF(traceback);
    PyObject *error =
        PyObject_CallFunction(PyExc_RuntimeError, "s", "a function raised StopIteration");
    if (error == NULL) return Py_DECREF(cause);
    PyException_SetCause(error, cause);
    PyErr_SetObject(PyExc_RuntimeError, error);
    Py_DECREF(error);
}

PyObject *cue_py_call(PyObject *function, PyObject *const *arguments, size_t count) {
    PyObject *returned =
        PyFunction_Check(function)
            ? ((PyFunctionObject *)function)->vectorcall(function, arguments, count, NULL)
            : PyObject_Vectorcall(function, arguments, count, NULL);
    if (returned == NULL) disarm_stop_iteration();
    return returned;
}

/* ---- Steps. Each takes its record over. ---- */

static PyObject *apply(const step_t *step, PyObject *record) {
    PyObject *returned = cue_py_call(step->function, &record, 1);
    Py_DECREF(record);
    return returned;
}

static PyObject *item(PyObject *record, Py_ssize_t index) {
    if (PyTuple_CheckExact(record) && PyTuple_GET_SIZE(record) > index)
        return Py_NewRef(PyTuple_GET_ITEM(record, index));
    return PySequence_GetItem(record, index);
}

static PyObject *apply_to_value(const step_t *step, PyObject *record, PyObject **key) {
    *key = item(record, 0);
    PyObject *value = *key != NULL ? item(record, 1) : NULL;
    Py_DECREF(record);
    return value != NULL ? apply(step, value) : NULL;
}

static PyObject *filter(const step_t *step, PyObject *record) {
    PyObject *verdict = cue_py_call(step->function, &record, 1);
    if (verdict == NULL || PyObject_IsTrue(verdict) != 1) Py_CLEAR(record);
    Py_XDECREF(verdict);
    return record;
}

static PyObject *expand(pipeline_t *self, step_t *step, PyObject *key, PyObject *values) {
    step->open = values != NULL ? PyObject_GetIter(values) : NULL;
    Py_XDECREF(values);
    if (step->open == NULL) return Py_XDECREF(key), NULL;
    step->key = key;
    step->above = self->innermost;
    self->innermost = step - self->steps;
    return NULL;
}

/* NULL if nothing is to be passed on, or with an exception. */
static PyObject *take_step(pipeline_t *self, step_t *step, PyObject *record) {
    if (step->kind == MAP) return apply(step, record);
    if (step->kind == FILTER) return filter(step, record);
    if (step->kind == FLAT_MAP) return expand(self, step, NULL, apply(step, record));
    PyObject *key, *returned = apply_to_value(step, record, &key);
    return step->kind == MAP_VALUES ? cue_py_pair(key, returned)
                                    : expand(self, step, key, returned);
}

/* ---- The iterator ---- */

static PyObject *draw(pipeline_t *self, step_t *step) {
    PyObject *record = PyIter_Next(step->open);
    if (record != NULL)
        return step->key != NULL ? cue_py_pair(Py_NewRef(step->key), record) : record;
    self->innermost = step->above;
    Py_CLEAR(step->open);
    Py_CLEAR(step->key);
    return NULL;
}

static PyObject *next(pipeline_t *self) {
    if (self->is_running) return PyErr_Format(PyExc_ValueError, "the iterator is already running");
    self->is_running = true;
    PyObject *record = NULL;
    while (self->innermost >= 0) {
        step_t *step = &self->steps[self->innermost], *end = self->steps + Py_SIZE(self);
        record = draw(self, step);
        while (record != NULL && ++step < end) record = take_step(self, step, record);
        if (record != NULL || PyErr_Occurred()) break;
    }
    if (record == NULL) disarm_stop_iteration(); /* from a record's __bool__ or __iter__ */
    self->is_running = false;
    return record;
}

static PyObject *make(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    PyObject *steps, *records;
    if (!PyArg_ParseTuple(arguments, "O!O", &PyTuple_Type, &steps, &records)) return NULL;
    pipeline_t *self = (pipeline_t *)type->tp_alloc(type, PyTuple_GET_SIZE(steps) + 1);
    if (self == NULL) return NULL;
    self->steps[0] = (step_t){.open = PyObject_GetIter(records), .above = -1};
    if (self->steps[0].open == NULL) Py_CLEAR(self);
    for (Py_ssize_t i = 1; self != NULL && i < Py_SIZE(self); i++) {
        int kind;
        PyObject *function;
        if (PyArg_Parse(PyTuple_GET_ITEM(steps, i - 1), "(iO)", &kind, &function))
            self->steps[i] = (step_t){kind, Py_NewRef(function)};
        else
            Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static int traverse(pipeline_t *self, visitproc visit, void *arg) {
    for (step_t *step = self->steps; step < self->steps + Py_SIZE(self); step++) {
        Py_VISIT(step->function);
        Py_VISIT(step->open);
        Py_VISIT(step->key);
    }
    return 0;
}

static int clear(pipeline_t *self) {
    self->innermost = -1;
    for (step_t *step = self->steps; step < self->steps + Py_SIZE(self); step++) {
        Py_CLEAR(step->function);
        Py_CLEAR(step->open);
        Py_CLEAR(step->key);
    }
    return 0;
}

static void destroy(pipeline_t *self) {
    PyObject_GC_UnTrack(self);
    clear(self);
    PyObject_GC_Del(self);
}

PyTypeObject cue_py_pipeline_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL)},
    .tp_name = "stagecue._native.Pipeline",
    .tp_basicsize = sizeof(pipeline_t),
    .tp_itemsize = sizeof(step_t),
    .tp_flags = Py_TPFLAGS_HAVE_GC,
    .tp_new = make,
    .tp_dealloc = (destructor)destroy,
    .tp_traverse = (traverseproc)traverse,
    .tp_clear = (inquiry)clear,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = (iternextfunc)next,
};
