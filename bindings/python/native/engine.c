#include "native.h"

typedef cue_py_engine_t engine_t;

bool cue_py_check_running(const engine_t *self) {
    if (cue_py_is_running(self)) return true;
    PyErr_SetString(PyExc_RuntimeError, self->engine == NULL
                                            ? "the SparkContext has been stopped"
                                            : "a SparkContext cannot be used in a forked process");
    return false;
}

static PyObject *none_unless(int code) {
    if (code != 0) return cue_py_raise();
    Py_RETURN_NONE;
}

/* ---- Starting and stopping ---- */

PyObject *cue_py_default_settings(PyObject *module, PyObject *path) {
    (void)module;
    PyObject *encoded = NULL;
    if (path != Py_None && !PyUnicode_FSConverter(path, &encoded)) return NULL;
    cue_conf_t *conf = cue_conf_new();
    int code = encoded != NULL ? cue_conf_load(conf, PyBytes_AS_STRING(encoded))
                               : cue_conf_parse_args(conf, &(int){1}, (char *[]){"python", NULL});
    PyObject *pairs = code == 0 ? PyList_New(0) : cue_py_raise();
    const char *key;
    for (size_t i = 0; pairs != NULL && (key = cue_conf_key(conf, i)) != NULL; i++) {
        PyObject *pair =
            Py_BuildValue("NN", cue_py_text(key), cue_py_text(cue_conf_get(conf, key)));
        if (pair == NULL || PyList_Append(pairs, pair) != 0) Py_CLEAR(pairs);
        Py_XDECREF(pair);
    }
    cue_conf_destroy(&conf);
    Py_XDECREF(encoded);
    return pairs;
}

static int set_setting(void *conf, const char *key, const char *value) {
    return cue_conf_set(conf, key, value);
}

static PyObject *start(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    PyObject *settings;
    if (!PyArg_ParseTuple(arguments, "O!", &PyDict_Type, &settings)) return NULL;
    engine_t *self = (engine_t *)type->tp_alloc(type, 0);
    if (self == NULL) return NULL;
    self->generation = cue_py_generation;
    cue_py_journal_open(&self->notices);
    cue_py_journal_open(&self->endings);
    cue_conf_t *conf = cue_py_conf_new();
    cue_conf_listen(conf, CUE_DETAIL_TASKS, cue_py_journal_notice, &self->notices);
    if (cue_py_set_all(settings, set_setting, conf) &&
        (self->engine = cue_engine_start(conf)) == NULL)
        cue_py_raise();
    cue_conf_destroy(&conf);
    if (self->engine == NULL) Py_CLEAR(self);
    return (PyObject *)self;
}

static void halt(engine_t *self) {
    if (!cue_py_is_running(self)) return;
    cue_engine_stop(&self->engine);
    cue_py_journal_close(&self->endings);
}

static PyObject *stop(engine_t *self, PyObject *unused) {
    (void)unused;
    halt(self);
    Py_RETURN_NONE;
}

static void destroy(engine_t *self) {
    halt(self);
    if (self->generation == cue_py_generation) {
        cue_py_journal_clear(&self->notices);
        cue_py_journal_clear(&self->endings);
    }
    Py_TYPE(self)->tp_free(self);
}

/* ---- Facts ---- */

static PyObject *is_running(engine_t *self, PyObject *unused) {
    (void)unused;
    return PyBool_FromLong(cue_py_is_running(self));
}

static PyObject *parallelism(engine_t *self, PyObject *unused) {
    (void)unused;
    return cue_py_check_running(self) ? PyLong_FromLong(cue_engine_parallelism(self->engine))
                                      : NULL;
}

static PyObject *folder(engine_t *self, PyObject *unused) {
    (void)unused;
    return cue_py_check_running(self) ? cue_py_text(cue_engine_folder(self->engine)) : NULL;
}

static PyObject *page_url(engine_t *self, PyObject *unused) {
    (void)unused;
    return cue_py_check_running(self) ? cue_py_text(cue_engine_page_url(self->engine)) : NULL;
}

static PyObject *notices(engine_t *self, PyObject *unused) {
    (void)unused;
    if (self->generation != cue_py_generation) return PyList_New(0);
    return cue_py_journal_take(&self->notices, false);
}

static PyObject *endings(engine_t *self, PyObject *unused) {
    (void)unused;
    return cue_py_journal_take(&self->endings, true);
}

/* ---- Files ---- */

/* The paths stay the list's. */
static const char **borrow_paths(engine_t *self, PyObject *list) {
    if (!cue_py_check_running(self)) return NULL;
    const char **paths = PyMem_New(const char *, PyList_GET_SIZE(list) + 1);
    if (paths == NULL) return PyErr_NoMemory(), NULL;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list); i++)
        if (!PyArg_Parse(PyList_GET_ITEM(list, i), "y", &paths[i])) return PyMem_Free(paths), NULL;
    return paths;
}

static PyObject *text(engine_t *self, PyObject *arguments) {
    PyObject *list;
    int partitions;
    if (!PyArg_ParseTuple(arguments, "O!i", &PyList_Type, &list, &partitions)) return NULL;
    const char **paths = borrow_paths(self, list);
    if (paths == NULL) return NULL;
    cue_dataset_t *lines = cue_text(self->engine, paths, (size_t)PyList_GET_SIZE(list), partitions);
    PyMem_Free(paths);
    return cue_py_dataset_new(self, lines);
}

static int add_file(void *files, const char *path, int64_t size) {
    PyObject *file = Py_BuildValue("NL", PyUnicode_DecodeFSDefault(path), (long long)size);
    int code = file != NULL ? PyList_Append(files, file) : -1;
    Py_XDECREF(file);
    return code;
}

static PyObject *list_files(engine_t *self, PyObject *arguments) {
    PyObject *list;
    if (!PyArg_ParseTuple(arguments, "O!", &PyList_Type, &list)) return NULL;
    const char **paths = borrow_paths(self, list);
    PyObject *files = paths != NULL ? PyList_New(0) : NULL;
    if (files != NULL &&
        cue_list_files(self->engine, paths, (size_t)PyList_GET_SIZE(list), add_file, files) != 0) {
        if (!PyErr_Occurred()) cue_py_raise();
        Py_CLEAR(files);
    }
    PyMem_Free(paths);
    return files;
}

/* ---- Shared values ---- */

static PyObject *broadcast(engine_t *self, PyObject *value) {
    Py_buffer view;
    if (!cue_py_check_running(self) || PyObject_GetBuffer(value, &view, PyBUF_SIMPLE) != 0)
        return NULL;
    int64_t id = cue_broadcast(self->engine, cue_bytes(view.buf, (size_t)view.len));
    PyBuffer_Release(&view);
    return id >= 0 ? PyLong_FromLongLong(id) : cue_py_raise();
}

static PyObject *release(engine_t *self, PyObject *arguments) {
    long long id;
    if (!PyArg_ParseTuple(arguments, "L", &id)) return NULL;
    return none_unless(cue_py_is_running(self) ? cue_broadcast_release(self->engine, id) : 0);
}

static PyObject *updates(engine_t *self, PyObject *unused) {
    (void)unused;
    PyObject *taken = PyByteArray_FromStringAndSize(NULL, 0);
    while (taken != NULL && cue_py_is_running(self)) {
        const Py_ssize_t room = PyByteArray_GET_SIZE(taken);
        int64_t size = cue_accumulator_drain(self->engine, CUE_PY_UPDATES,
                                             PyByteArray_AS_STRING(taken), (size_t)room);
        if (size < 0) cue_py_raise();
        if (size < 0 || PyByteArray_Resize(taken, size) != 0) Py_CLEAR(taken);
        if (size <= room) break;
    }
    return taken;
}

/* ---- Cancelling ---- */

static PyObject *cancel(engine_t *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"group", "tag", NULL};
    const char *group = NULL, *tag = NULL;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|$ss", names, &group, &tag) ||
        !cue_py_check_running(self))
        return NULL;
    if (group != NULL) return none_unless(cue_cancel_group(self->engine, group, false, NULL));
    if (tag != NULL) return none_unless(cue_cancel_tag(self->engine, tag, NULL));
    return none_unless(cue_cancel_all(self->engine, NULL));
}

static PyMethodDef METHODS[] = {{"stop", CUE_PY_METHOD(stop), METH_NOARGS},
                                {"is_running", CUE_PY_METHOD(is_running), METH_NOARGS},
                                {"parallelism", CUE_PY_METHOD(parallelism), METH_NOARGS},
                                {"folder", CUE_PY_METHOD(folder), METH_NOARGS},
                                {"page_url", CUE_PY_METHOD(page_url), METH_NOARGS},
                                {"notices", CUE_PY_METHOD(notices), METH_NOARGS},
                                {"endings", CUE_PY_METHOD(endings), METH_NOARGS},
                                {"text", CUE_PY_METHOD(text), METH_VARARGS},
                                {"list_files", CUE_PY_METHOD(list_files), METH_VARARGS},
                                {"parallelize", CUE_PY_METHOD(cue_py_parallelize), METH_VARARGS},
                                {"compute", CUE_PY_METHOD(cue_py_compute), METH_VARARGS},
                                {"union", CUE_PY_METHOD(cue_py_union), METH_VARARGS},
                                {"broadcast", CUE_PY_METHOD(broadcast), METH_O},
                                {"release", CUE_PY_METHOD(release), METH_VARARGS},
                                {"updates", CUE_PY_METHOD(updates), METH_NOARGS},
                                {"cancel", CUE_PY_METHOD(cancel), METH_VARARGS | METH_KEYWORDS},
                                {NULL}};

PyTypeObject cue_py_engine_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL)},
    .tp_name = "stagecue._native.Engine",
    .tp_basicsize = sizeof(engine_t),
    .tp_new = start,
    .tp_dealloc = (destructor)destroy,
    .tp_methods = METHODS,
};
