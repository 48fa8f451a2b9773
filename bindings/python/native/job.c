#include "native.h"

typedef struct {
    PyObject base;
    cue_py_engine_t *owner;
    cue_job_t *job;
    cue_py_assembly_t assembly;
    bool is_being_read;
} job_t;

static bool is_ours(const job_t *self) { return self->owner->generation == cue_py_generation; }

/* A job can be used after its engine has stopped, but not after a fork. */
static bool check_usable(const job_t *self) {
    return is_ours(self) || cue_py_check_running(self->owner);
}

static void destroy(job_t *self) {
    if (is_ours(self)) cue_job_destroy(&self->job);
    cue_py_assembly_clear(&self->assembly);
    Py_DECREF(self->owner);
    PyObject_Free(self);
}

/* ---- Starting ---- */

static int set_property(void *job, const char *key, const char *value) {
    return cue_job_set(job, key, value);
}

static bool choose_partitions(cue_job_t *job, PyObject *list) {
    if (list == Py_None) return true;
    if (!PyList_Check(list)) return PyErr_BadArgument();
    const Py_ssize_t count = PyList_GET_SIZE(list);
    int *partitions = PyMem_New(int, count + 1);
    bool chosen = partitions != NULL || PyErr_NoMemory() != NULL;
    for (Py_ssize_t i = 0; chosen && i < count; i++)
        chosen = PyArg_Parse(PyList_GET_ITEM(list, i), "i", &partitions[i]);
    if (chosen && cue_job_only(job, partitions, (size_t)count) != 0)
        chosen = cue_py_raise() != NULL;
    PyMem_Free(partitions);
    return chosen;
}

PyObject *cue_py_job_start(cue_py_dataset_t *dataset, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"properties", "partitions", "folder",    "suffix",
                            "streamed",   "keep_going", "announced", NULL};
    PyObject *properties, *partitions = Py_None;
    const char *folder = NULL, *suffix = "";
    int streamed = 0, keep_going = 0, announced = 0;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O!|O$ysppp", names, &PyDict_Type,
                                     &properties, &partitions, &folder, &suffix, &streamed,
                                     &keep_going, &announced) ||
        !cue_py_check_running(dataset->owner))
        return NULL;
    job_t *self = (job_t *)PyType_GenericAlloc(&cue_py_job_type, 0);
    if (self == NULL) return NULL;
    self->owner = (cue_py_engine_t *)Py_NewRef(dataset->owner);
    cue_job_t *job = self->job = cue_job_new(dataset->dataset);
    if (!cue_py_set_all(properties, set_property, job) || !choose_partitions(job, partitions)) {
        Py_CLEAR(self);
    } else if ((folder != NULL && cue_job_save_bytes_to(job, folder, suffix) != 0) ||
               (streamed && cue_job_stream(job, CUE_IN_ORDER) != 0) ||
               (keep_going && cue_job_keep_going(job) != 0) ||
               (announced &&
                cue_job_on_end(job, cue_py_journal_ending, &self->owner->endings) != 0) ||
               cue_job_start(job) != 0) {
        cue_py_raise();
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

/* ---- Its end ---- */

static PyObject *id(job_t *self, PyObject *unused) {
    (void)unused;
    return PyLong_FromLongLong(cue_job_id(self->job));
}

static PyObject *await_end(job_t *self, PyObject *number) {
    long long timeout_ms;
    if (!check_usable(self) || !PyArg_Parse(number, "L", &timeout_ms)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    int code = cue_job_wait(self->job, timeout_ms);
    PyEval_RestoreThread(thread);
    if (code != 0 && code != CUE_ETIMEOUT) return cue_py_raise();
    return PyBool_FromLong(code == 0);
}

static PyObject *attachment(job_t *self, PyObject *unused) {
    (void)unused;
    if (!check_usable(self)) return NULL;
    cue_bytes_t bytes = cue_job_attachment(self->job);
    return PyBytes_FromStringAndSize(bytes.data, (Py_ssize_t)bytes.size);
}

static PyObject *partition_error(job_t *self, PyObject *number) {
    int partition;
    if (!check_usable(self) || !PyArg_Parse(number, "i", &partition)) return NULL;
    return cue_py_text(cue_job_partition_error(self->job, partition));
}

static PyObject *why(job_t *self, PyObject *unused) {
    (void)unused;
    char sentence[1024];
    if (!check_usable(self)) return NULL;
    if (cue_job_why(self->job, sentence, sizeof sentence) != 0) return cue_py_raise();
    return cue_py_text(sentence);
}

static PyObject *cancel(job_t *self, PyObject *unused) {
    (void)unused;
    if (cue_py_is_running(self->owner) && cue_job_cancel(self->job, NULL) != 0)
        return cue_py_raise();
    Py_RETURN_NONE;
}

/* ---- Reading ---- */

/* Giving up the interpreter's lock can cost milliseconds, so that is done only to wait. */
static int next_record(job_t *self, cue_record_t *record, int64_t timeout_ms) {
    int code = cue_job_next_within(self->job, record, 0);
    if (code != CUE_ETIMEOUT || timeout_ms == 0) return code;
    self->is_being_read = true;
    PyThreadState *thread = PyEval_SaveThread();
    code = cue_job_next_within(self->job, record, timeout_ms);
    PyEval_RestoreThread(thread);
    self->is_being_read = false;
    return code;
}

static PyObject *read_block(job_t *self, PyObject *number) {
    long long timeout_ms;
    if (!check_usable(self) || !PyArg_Parse(number, "L", &timeout_ms)) return NULL;
    if (self->is_being_read) return PyErr_Format(PyExc_ValueError, "another thread reads this job");
    for (cue_record_t record;;) {
        int code = next_record(self, &record, timeout_ms);
        if (code == 0 || code == CUE_ETIMEOUT) Py_RETURN_NONE;
        if (code < 0) return cue_py_raise();
        PyObject *block;
        code = cue_py_block_join(&self->assembly, record, &block);
        if (code < 0) return NULL;
        if (code == 1) return Py_BuildValue("iN", cue_job_partition(self->job), block);
    }
}

static PyMethodDef METHODS[] = {{"id", CUE_PY_METHOD(id), METH_NOARGS},
                                {"wait", CUE_PY_METHOD(await_end), METH_O},
                                {"attachment", CUE_PY_METHOD(attachment), METH_NOARGS},
                                {"partition_error", CUE_PY_METHOD(partition_error), METH_O},
                                {"why", CUE_PY_METHOD(why), METH_NOARGS},
                                {"cancel", CUE_PY_METHOD(cancel), METH_NOARGS},
                                {"read", CUE_PY_METHOD(read_block), METH_O},
                                {NULL}};

PyTypeObject cue_py_job_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL)},
    .tp_name = "stagecue._native.Job",
    .tp_basicsize = sizeof(job_t),
    .tp_dealloc = (destructor)destroy,
    .tp_methods = METHODS,
};
