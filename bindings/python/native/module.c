#include "native.h"

PyObject *cue_py_engine_error, *cue_py_task_stopped;
unsigned cue_py_generation;

PyObject *cue_py_text(const char *text) {
    if (text == NULL) Py_RETURN_NONE;
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

PyObject *cue_py_raise(void) {
    PyObject *error = PyObject_CallFunction(cue_py_engine_error, "Ni", cue_py_text(cue_error()),
                                            cue_error_code());
    if (error != NULL) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

PyObject *cue_py_import(const char *module, const char *name) {
    PyObject *imported = PyImport_ImportModule(module);
    PyObject *found = imported != NULL ? PyObject_GetAttrString(imported, name) : NULL;
    Py_XDECREF(imported);
    return found;
}

bool cue_py_set_all(PyObject *pairs, cue_py_setter_fn *set, void *target) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(pairs, &at, &key, &value);) {
        const char *key_text, *value_text;
        if (!PyArg_Parse(key, "s", &key_text) || !PyArg_Parse(value, "s", &value_text))
            return false;
        if (set(target, key_text, value_text) != 0) return cue_py_raise() != NULL;
    }
    return true;
}

static void count_fork(void) { cue_py_generation++; }

static PyMethodDef FUNCTIONS[] = {{"default_settings", cue_py_default_settings, METH_O},
                                  {"marshal_plain", cue_py_marshal_plain, METH_O},
                                  {"memory_in_use", cue_py_memory_in_use, METH_NOARGS},
                                  {"work", cue_py_work, METH_O},
                                  {NULL}};

static PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, "stagecue._native", NULL, -1, FUNCTIONS};

static bool fill(PyObject *module) {
    PyTypeObject *types[] = {&cue_py_engine_type, &cue_py_dataset_type,  &cue_py_job_type,
                             &cue_py_task_type,   &cue_py_pipeline_type, &cue_py_combiner_type,
                             &cue_py_drain_type};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(types); i++)
        if (PyModule_AddType(module, types[i]) != 0) return false;
    return (cue_py_engine_error = cue_py_import("stagecue.errors", "_from_engine")) != NULL &&
           (cue_py_task_stopped = cue_py_import("stagecue.errors", "TaskStopped")) != NULL &&
           PyModule_AddFunctions(module, cue_py_key_functions) == 0 &&
           PyModule_AddFunctions(module, cue_py_table_functions) == 0 &&
           PyModule_AddFunctions(module, cue_py_sorting_functions) == 0 &&
           PyModule_AddStringConstant(module, "VERSION", cue_version()) == 0;
}

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void) {
    pthread_atfork(NULL, NULL, count_fork);
    PyObject *module = PyModule_Create(&MODULE);
    if (module != NULL && !fill(module)) Py_CLEAR(module);
    return module;
}
