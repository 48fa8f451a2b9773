/* The loops that put records into tables and buckets. Each takes up to a number of records from an
 * iterator and says how many there were, so that Python can watch memory between the rounds. */
#include "native.h"

typedef struct {
    PyObject *target, *route;
} feed_t;

/* Returns 0, or -1 with an exception. */
typedef int take_fn(const feed_t *feed, PyObject *pair);

PyObject *cue_py_pair(PyObject *key, PyObject *value) {
    PyObject *pair = key != NULL && value != NULL ? PyTuple_New(2) : NULL;
    if (pair == NULL) return Py_XDECREF(key), Py_XDECREF(value), NULL;
    PyTuple_SET_ITEM(pair, 0, key);
    PyTuple_SET_ITEM(pair, 1, value);
    return pair;
}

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

static int append_value(const feed_t *feed, PyObject *pair) {
    PyObject *key = PyTuple_GET_ITEM(pair, 0), *value = PyTuple_GET_ITEM(pair, 1);
    PyObject *values = PyDict_GetItemWithError(feed->target, key);
    if (values != NULL) return PyList_Append(values, value);
    if (PyErr_Occurred() || (values = PyList_New(1)) == NULL) return -1;
    PyList_SET_ITEM(values, 0, Py_NewRef(value));
    const int code = PyDict_SetItem(feed->target, key, values);
    Py_DECREF(values);
    return code;
}

static int append_list(const feed_t *feed, PyObject *pair) {
    PyObject *list = PyTuple_GET_ITEM(pair, 1);
    PyObject *values = PyDict_SetDefault(feed->target, PyTuple_GET_ITEM(pair, 0), list);
    if (values == NULL) return -1;
    return values == list ? 0 : PyList_SetSlice(values, PY_SSIZE_T_MAX, PY_SSIZE_T_MAX, list);
}

static PyObject *group(PyObject *module, PyObject *arguments) {
    (void)module;
    feed_t how;
    int are_lists;
    PyObject *records;
    Py_ssize_t most;
    if (!PyArg_ParseTuple(arguments, "pO!On", &are_lists, &PyDict_Type, &how.target, &records,
                          &most))
        return NULL;
    return feed(&how, are_lists ? append_list : append_value, records, most);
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
        choose_bucket(feed->route, PyTuple_GET_ITEM(pair, 0), PyTuple_GET_SIZE(feed->target));
    return bucket >= 0 ? PyList_Append(PyTuple_GET_ITEM(feed->target, bucket), pair) : -1;
}

static PyObject *deal(PyObject *module, PyObject *arguments) {
    (void)module;
    feed_t how;
    PyObject *records;
    Py_ssize_t most;
    if (!PyArg_ParseTuple(arguments, "OO!On", &how.route, &PyTuple_Type, &how.target, &records,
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

PyMethodDef cue_py_table_functions[] = {
    {"group", group, METH_VARARGS}, {"deal", deal, METH_VARARGS}, {"count", count, METH_O}, {NULL}};
