/* The loops that put records into tables and buckets. Each takes up to a number of records from an
 * iterator and says how many there were, so that Python can watch memory between the rounds. */
#include "native.h"

#include <malloc.h>

/* Python counts its small objects but does not weigh them. */
enum { USUAL_OBJECT_BYTES = 56 };

typedef struct {
    PyObject *target, *first, *second;
} feed_t;

/* Returns 0, or -1 with an exception. */
typedef int take_fn(const feed_t *feed, PyObject *pair);

PyObject *cue_py_as_pair(PyObject *record) {
    if (PyTuple_CheckExact(record) && PyTuple_GET_SIZE(record) == 2) return record;
    bool is_iterable = Py_TYPE(record)->tp_iter != NULL || PySequence_Check(record);
    PyObject *pair = is_iterable ? PySequence_Tuple(record) : NULL;
    if (!is_iterable || (pair != NULL && PyTuple_GET_SIZE(pair) != 2)) {
        PyErr_Format(is_iterable ? PyExc_ValueError : PyExc_TypeError,
                     "expected a (key, value) pair, not %.200R", record);
        Py_CLEAR(pair);
    }
    Py_DECREF(record);
    return pair;
}

static inline PyObject *feed(const feed_t *feed, take_fn *take, PyObject *records,
                             Py_ssize_t most) {
    if (!PyIter_Check(records)) return PyErr_BadArgument(), NULL;
    Py_ssize_t count = 0;
    for (PyObject *record; count < most && (record = PyIter_Next(records)) != NULL; count++) {
        PyObject *pair = cue_py_as_pair(record);
        int code = pair != NULL ? take(feed, pair) : -1;
        Py_XDECREF(pair);
        if (code != 0) return NULL;
    }
    return PyErr_Occurred() ? NULL : PyLong_FromSsize_t(count);
}

/* Takes the value over. */
static int store(PyObject *table, PyObject *key, PyObject *value) {
    int code = value != NULL ? PyDict_SetItem(table, key, value) : -1;
    Py_XDECREF(value);
    return code;
}

static int combine_pair(const feed_t *feed, PyObject *pair) {
    PyObject *key = PyTuple_GET_ITEM(pair, 0), *value = PyTuple_GET_ITEM(pair, 1);
    PyObject *total = PyDict_GetItemWithError(feed->target, key);
    if (total != NULL)
        return store(feed->target, key, cue_py_call(feed->second, (PyObject *[]){total, value}, 2));
    if (PyErr_Occurred()) return -1;
    return store(feed->target, key,
                 feed->first != Py_None ? cue_py_call(feed->first, &value, 1) : Py_NewRef(value));
}

static PyObject *combine(PyObject *module, PyObject *arguments) {
    (void)module;
    feed_t how;
    PyObject *records;
    Py_ssize_t most;
    if (!PyArg_ParseTuple(arguments, "OOO!On", &how.first, &how.second, &PyDict_Type, &how.target,
                          &records, &most))
        return NULL;
    return feed(&how, combine_pair, records, most);
}

static int group_pair(const feed_t *feed, PyObject *pair) {
    PyObject *key = PyTuple_GET_ITEM(pair, 0), *value = PyTuple_GET_ITEM(pair, 1);
    PyObject *values = PyDict_GetItemWithError(feed->target, key);
    if (values != NULL) return PyList_Append(values, value);
    if (PyErr_Occurred()) return -1;
    values = PyList_New(1);
    if (values != NULL) PyList_SET_ITEM(values, 0, Py_NewRef(value));
    return store(feed->target, key, values);
}

static PyObject *group(PyObject *module, PyObject *arguments) {
    (void)module;
    feed_t how;
    PyObject *records;
    Py_ssize_t most;
    if (!PyArg_ParseTuple(arguments, "O!On", &PyDict_Type, &how.target, &records, &most))
        return NULL;
    return feed(&how, group_pair, records, most);
}

/* The remainder as Python takes it; -1 with an exception. */
static Py_ssize_t choose_bucket(PyObject *route, PyObject *key, Py_ssize_t count) {
    Py_ssize_t number;
    if (route == Py_None) {
        number = cue_py_hash(key);
    } else {
        PyObject *chosen = cue_py_call(route, &key, 1);
        number = chosen != NULL ? PyNumber_AsSsize_t(chosen, NULL) : -1;
        if (number == PY_SSIZE_T_MAX || number == PY_SSIZE_T_MIN) { /* It may have been cut. */
            Py_SETREF(chosen, PyObject_CallMethod(chosen, "__mod__", "n", count));
            number = chosen != NULL ? PyNumber_AsSsize_t(chosen, NULL) : -1;
        }
        Py_XDECREF(chosen);
    }
    if (number == -1 && PyErr_Occurred()) return -1;
    number %= count;
    return number < 0 ? number + count : number;
}

static int deal_pair(const feed_t *feed, PyObject *pair) {
    Py_ssize_t bucket =
        choose_bucket(feed->first, PyTuple_GET_ITEM(pair, 0), PyTuple_GET_SIZE(feed->target));
    return bucket >= 0 ? PyList_Append(PyTuple_GET_ITEM(feed->target, bucket), pair) : -1;
}

static PyObject *deal(PyObject *module, PyObject *arguments) {
    (void)module;
    feed_t how;
    PyObject *records;
    Py_ssize_t most;
    if (!PyArg_ParseTuple(arguments, "OO!On", &how.first, &PyTuple_Type, &how.target, &records,
                          &most))
        return NULL;
    if (PyTuple_GET_SIZE(how.target) == 0) return PyErr_BadArgument(), NULL;
    return feed(&how, deal_pair, records, most);
}

static PyObject *count(PyObject *module, PyObject *iterable) {
    (void)module;
    PyObject *records = PyObject_GetIter(iterable);
    if (records == NULL) return NULL;
    Py_ssize_t total = 0;
    for (PyObject *record; (record = PyIter_Next(records)) != NULL; total++) Py_DECREF(record);
    Py_DECREF(records);
    return PyErr_Occurred() ? NULL : PyLong_FromSsize_t(total);
}

/* Unlike the resident size this falls again after a spill. */
static PyObject *memory_in_use(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyObject *counter = PySys_GetObject("getallocatedblocks");
    PyObject *objects = counter != NULL ? PyObject_CallNoArgs(counter) : PyLong_FromLong(0);
    if (objects == NULL) return NULL;
    const struct mallinfo2 heap = mallinfo2();
    size_t bytes = heap.uordblks + heap.hblkhd + PyLong_AsSize_t(objects) * USUAL_OBJECT_BYTES;
    Py_DECREF(objects);
    return PyLong_FromSize_t(bytes);
}

PyMethodDef cue_py_table_functions[] = {{"combine", combine, METH_VARARGS},
                                        {"group", group, METH_VARARGS},
                                        {"deal", deal, METH_VARARGS},
                                        {"count", count, METH_O},
                                        {"memory_in_use", memory_in_use, METH_NOARGS},
                                        {NULL}};
