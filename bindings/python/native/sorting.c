/* A stable radix sort for pairs whose keys are all machine integers, or all floats. It never
 * follows a pointer to compare, which is where list.sort spends its time. */
#include "native.h"

#include <math.h>

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, FEW = 256, AHEAD = 8 };
#define SIGN (UINT64_C(1) << 63)

typedef struct {
    uint64_t rank;
    PyObject *pair;
} entry_t;

static bool rank_key(PyObject *key, uint64_t *rank) {
    if (PyLong_CheckExact(key)) {
        int overflow;
        *rank = (uint64_t)PyLong_AsLongLongAndOverflow(key, &overflow) ^ SIGN;
        return overflow == 0;
    }
    if (!PyFloat_CheckExact(key)) return false;
    const double number = PyFloat_AS_DOUBLE(key) + 0.0; /* which makes the two zeros one */
    memcpy(rank, &number, sizeof number);
    *rank = *rank & SIGN ? ~*rank : *rank | SIGN;
    return !isnan(number);
}

static bool rank_all(PyObject *pairs, bool descending, entry_t *entries, uint64_t *differing) {
    const PyTypeObject *type = NULL;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(pairs); i++) {
        PyObject *pair = entries[i].pair = PyList_GET_ITEM(pairs, i);
        if (!PyTuple_CheckExact(pair) || PyTuple_GET_SIZE(pair) == 0) return false;
        PyObject *key = PyTuple_GET_ITEM(pair, 0);
        if (i == 0) type = Py_TYPE(key);
        if (Py_TYPE(key) != type || !rank_key(key, &entries[i].rank)) return false;
        if (descending) entries[i].rank = ~entries[i].rank;
        *differing |= entries[i].rank ^ entries[0].rank;
    }
    return true;
}

static void sort_by_digit(const entry_t *from, entry_t *to, size_t count, unsigned shift) {
    size_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++) starts[(from[i].rank >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++) to[starts[(from[i].rank >> shift) % DIGITS]++] = from[i];
}

static PyObject *sort_numbers(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *pairs;
    int descending;
    if (!PyArg_ParseTuple(arguments, "O!p", &PyList_Type, &pairs, &descending)) return NULL;
    const size_t count = (size_t)PyList_GET_SIZE(pairs);
    entry_t *memory = count >= FEW ? PyMem_New(entry_t, 2 * count) : NULL;
    uint64_t differing = 0;
    if (memory == NULL || !rank_all(pairs, descending, memory, &differing)) {
        PyMem_Free(memory);
        Py_RETURN_FALSE;
    }
    entry_t *sorted = memory;
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((differing >> shift) % DIGITS == 0) continue;
        entry_t *spare = sorted == memory ? memory + count : memory;
        sort_by_digit(sorted, spare, count, shift);
        sorted = spare;
    }
    for (size_t i = 0; i < count; i++) PyList_SET_ITEM(pairs, i, sorted[i].pair);
    PyMem_Free(memory);
    Py_RETURN_TRUE;
}

/* ---- Reading a sorted list, whose pairs lie all over memory ---- */

typedef struct {
    PyObject base;
    PyObject *pairs;
    Py_ssize_t next;
} drain_t;

static PyObject *make_drain(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    PyObject *pairs;
    if (!PyArg_ParseTuple(arguments, "O!", &PyList_Type, &pairs)) return NULL;
    drain_t *self = (drain_t *)type->tp_alloc(type, 0);
    if (self != NULL) self->pairs = Py_NewRef(pairs);
    return (PyObject *)self;
}

static void destroy_drain(drain_t *self) {
    Py_DECREF(self->pairs);
    Py_TYPE(self)->tp_free(self);
}

/* The list lets go of each pair, so that it is freed while it is still in the cache. */
static PyObject *drain_one(drain_t *self) {
    const Py_ssize_t left = PyList_GET_SIZE(self->pairs) - self->next;
    if (left <= 0) return NULL;
    PyObject **at = PySequence_Fast_ITEMS(self->pairs) + self->next++, *pair = *at;
    if (left > 2 * AHEAD) {
        __builtin_prefetch((char *)at[2 * AHEAD] - sizeof(PyObject)); /* the collector's links */
        __builtin_prefetch((char *)at[2 * AHEAD] + sizeof(PyTupleObject));
        if (PyTuple_CheckExact(at[AHEAD]) && PyTuple_GET_SIZE(at[AHEAD]) == 2) {
            __builtin_prefetch(PyTuple_GET_ITEM(at[AHEAD], 0));
            __builtin_prefetch(PyTuple_GET_ITEM(at[AHEAD], 1));
        }
    }
    *at = Py_NewRef(Py_None);
    return pair;
}

PyTypeObject cue_py_drain_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL)},
    .tp_name = "stagecue._native.Drain",
    .tp_basicsize = sizeof(drain_t),
    .tp_new = make_drain,
    .tp_dealloc = (destructor)destroy_drain,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = (iternextfunc)drain_one,
};

PyMethodDef cue_py_sorting_functions[] = {{"sort_numbers", sort_numbers, METH_VARARGS}, {NULL}};
