/* Values of the commonest built-in types go by marshal, which is several times as fast as pickle
 * and keeps shared parts shared as well. It would turn some other types into these, so each value
 * is looked through first. */
#include "native.h"

#include <marshal.h>

/* Beyond these a value may be cyclic, or hold the same parts over and over. */
enum { DEEPEST = 8, MOST_PARTS = 1 << 22, LONGEST_STRING = 1 << 24 };

typedef struct {
    PyObject *container, *value; /* of a dict's last key, if it is still to be visited */
    Py_ssize_t next;
} level_t;

static bool is_plain_leaf(PyObject *value) {
    if (PyUnicode_CheckExact(value)) return PyUnicode_GET_LENGTH(value) <= LONGEST_STRING;
    if (PyBytes_CheckExact(value)) return PyBytes_GET_SIZE(value) <= LONGEST_STRING;
    return PyLong_CheckExact(value) || PyFloat_CheckExact(value) || PyBool_Check(value) ||
           value == Py_None;
}

static PyObject *next_part(level_t *level) {
    PyObject *part = level->value, *container = level->container;
    level->value = NULL;
    if (!PyDict_CheckExact(container))
        return level->next < Py_SIZE(container) ? PySequence_Fast_ITEMS(container)[level->next++]
                                                : NULL;
    return part != NULL || PyDict_Next(container, &level->next, &part, &level->value) ? part : NULL;
}

static bool is_plain(PyObject *value) {
    level_t levels[DEEPEST];
    int depth = 0;
    for (int parts = 0; parts < MOST_PARTS; parts++) {
        if (PyTuple_CheckExact(value) || PyList_CheckExact(value) || PyDict_CheckExact(value)) {
            if (depth == DEEPEST) return false;
            levels[depth++] = (level_t){value};
        } else if (!is_plain_leaf(value)) {
            return false;
        }
        while (depth > 0 && (value = next_part(&levels[depth - 1])) == NULL) depth--;
        if (depth == 0) return true;
    }
    return false;
}

PyObject *cue_py_marshal_plain(PyObject *module, PyObject *value) {
    (void)module;
    if (!is_plain(value)) Py_RETURN_NONE;
    return PyMarshal_WriteObjectToString(value, Py_MARSHAL_VERSION);
}
