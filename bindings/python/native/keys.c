/* A hash that is the same in every worker for keys that Python calls equal. Workers all run with
 * one hash seed, so only hashes that come from an address need replacing: those of None, NaN and
 * whatever may hold them. Numbers, strings and tuples land where PySpark puts them. */
#include "native.h"

#include <math.h>

/* A tuple that is nested deeper counts by its length alone. */
enum { DEEPEST = 32 };

typedef struct {
    PyObject *tuple;
    Py_ssize_t next;
    uint64_t hash;
} level_t;

static Py_hash_t hash_foreign(PyObject *key) {
    static PyObject *function;
    if (function == NULL) function = cue_py_import("stagecue._keys", "hash_foreign");
    PyObject *number = function != NULL ? PyObject_CallOneArg(function, key) : NULL;
    Py_hash_t hash = number != NULL ? PyLong_AsSsize_t(number) : -1;
    Py_XDECREF(number);
    return hash;
}

static bool hashes_as(PyObject *key, const PyTypeObject *type) {
    return Py_TYPE(key)->tp_hash == type->tp_hash;
}

static Py_hash_t hash_leaf(PyObject *key) {
    if (hashes_as(key, &PyUnicode_Type) || hashes_as(key, &PyLong_Type) ||
        hashes_as(key, &PyBytes_Type))
        return PyObject_Hash(key);
    if (key == Py_None) return 0;
    if (hashes_as(key, &PyFloat_Type))
        return isnan(PyFloat_AS_DOUBLE(key)) ? 0 : PyObject_Hash(key);
    return hashes_as(key, &PyTuple_Type) ? PyTuple_GET_SIZE(key) : hash_foreign(key);
}

static void mix(level_t *level, Py_hash_t hash) {
    level->hash = ((level->hash ^ (uint64_t)hash) * 1000003) & INT64_MAX;
}

Py_hash_t cue_py_hash(PyObject *key) {
    level_t levels[DEEPEST];
    for (int depth = 0;;) {
        if (hashes_as(key, &PyTuple_Type) && depth < DEEPEST) {
            levels[depth++] = (level_t){key, 0, 0x345678};
        } else {
            Py_hash_t hash = hash_leaf(key);
            if (hash == -1 || depth == 0) return hash;
            mix(&levels[depth - 1], hash);
        }
        level_t *level = &levels[depth - 1];
        for (; level->next == PyTuple_GET_SIZE(level->tuple); level--) {
            Py_hash_t hash = (Py_hash_t)(level->hash ^ (uint64_t)level->next);
            if (--depth == 0) return hash;
            mix(level - 1, hash);
        }
        key = PyTuple_GET_ITEM(level->tuple, level->next++);
    }
}

static PyObject *portable_hash(PyObject *module, PyObject *key) {
    (void)module;
    Py_hash_t hash = cue_py_hash(key);
    return hash != -1 ? PyLong_FromSsize_t(hash) : NULL;
}

PyMethodDef cue_py_key_functions[] = {
    {"portable_hash", portable_hash, METH_O, "The hash by which workers choose a key's partition."},
    {NULL}};
