/* The worker's side. Whenever the engine refuses a call it has settled the task's fate already,
 * and TaskStopped only unwinds the Python code. */
#include "native.h"

enum { LINES_AT_ONCE = 256, LINE_BYTES_AT_ONCE = 64 << 10 };

typedef struct {
    PyObject base;
    cue_task_t *task; /* NULL once its function has returned */
    unsigned generation;
} task_t;

static PyObject *runner;

/* ---- Running ---- */

static int run_program(cue_task_t *task) {
    if (runner == NULL)
        return cue_fail_for_good(task, "Python tasks need stagecue.executor.slots=processes");
    PyGILState_STATE held = PyGILState_Ensure();
    task_t *self = PyObject_New(task_t, &cue_py_task_type);
    PyObject *returned = NULL;
    if (self != NULL) {
        self->task = task;
        self->generation = cue_py_generation;
        cue_bytes_t program = cue_task_argument(task);
        returned = PyObject_CallFunction(runner, "Oy#i", self, program.data,
                                         (Py_ssize_t)program.size, cue_task_partition(task));
        self->task = NULL;
        Py_DECREF(self);
    }
    if (returned == NULL) PyErr_WriteUnraisable(runner);
    int code = returned != NULL ? 0 : cue_fail(task, "its worker could not report an exception");
    Py_XDECREF(returned);
    PyGILState_Release(held);
    return code;
}

cue_conf_t *cue_py_conf_new(void) {
    cue_conf_t *conf = cue_conf_new();
    if (cue_register_partition(conf, CUE_PY_RUN, run_program) != 0 ||
        cue_register_partitioner(conf, CUE_PY_ROUTE, cue_py_block_target) != 0)
        cue_conf_destroy(&conf);
    return conf;
}

PyObject *cue_py_work(PyObject *module, PyObject *function) {
    (void)module;
    if (!cue_is_worker()) Py_RETURN_NONE;
    cue_conf_t *conf = cue_py_conf_new();
    if (conf == NULL) return cue_py_raise();
    runner = function;
    cue_py_keep_memory();
    PyThreadState *thread = PyEval_SaveThread();
    int status = cue_worker_main(conf);
    PyEval_RestoreThread(thread);
    runner = NULL;
    cue_conf_destroy(&conf);
    return PyLong_FromLong(status);
}

static bool is_live(const task_t *self) {
    if (self->task != NULL && self->generation == cue_py_generation) return true;
    PyErr_SetString(PyExc_RuntimeError, "the task has ended, or belongs to another process");
    return false;
}

static PyObject *stopped(void) {
    if (!PyErr_Occurred()) PyErr_SetNone(cue_py_task_stopped);
    return NULL;
}

static PyObject *none_unless(int code) {
    if (code != 0) return stopped();
    Py_RETURN_NONE;
}

/* ---- Records ---- */

static PyObject *read_block(task_t *self, PyObject *number) {
    int input;
    if (!is_live(self) || !PyArg_Parse(number, "i", &input)) return NULL;
    cue_py_assembly_t assembly = {0};
    cue_record_t record;
    PyObject *block = NULL;
    int code;
    while ((code = cue_next(self->task, input, &record)) == 1 &&
           cue_py_block_join(&assembly, record, &block) == 0)
        continue;
    cue_py_assembly_clear(&assembly);
    if (code == 0) Py_RETURN_NONE;
    return block != NULL ? block : stopped();
}

static PyObject *read_lines(task_t *self, PyObject *as_text) {
    PyObject *lines = is_live(self) ? PyList_New(0) : NULL;
    cue_record_t record;
    for (size_t size = 0;
         lines != NULL && size < LINE_BYTES_AT_ONCE && PyList_GET_SIZE(lines) < LINES_AT_ONCE;
         size += record.key.size) {
        int code = cue_next(self->task, 0, &record);
        if (code == 0) break;
        PyObject *line;
        if (code < 0)
            line = stopped();
        else if (as_text == Py_True)
            line = PyUnicode_DecodeUTF8(record.key.data, (Py_ssize_t)record.key.size, "replace");
        else
            line = PyBytes_FromStringAndSize(record.key.data, (Py_ssize_t)record.key.size);
        if (line == NULL || PyList_Append(lines, line) != 0) Py_CLEAR(lines);
        Py_XDECREF(line);
    }
    return lines;
}

static int emit_piece(void *task, cue_py_label_t label, cue_bytes_t piece) {
    return cue_emit(task, cue_bytes(&label, sizeof label), piece);
}

static PyObject *emit(task_t *self, PyObject *arguments) {
    PyObject *block;
    int target = 0;
    if (!is_live(self) || !PyArg_ParseTuple(arguments, "O|i", &block, &target)) return NULL;
    return none_unless(!cue_py_block_split(block, target, emit_piece, self->task));
}

static int emit_unlabelled(void *task, cue_py_label_t label, cue_bytes_t piece) {
    (void)label;
    return cue_emit(task, piece, CUE_EMPTY);
}

static PyObject *write_bytes(task_t *self, PyObject *bytes) {
    if (!is_live(self)) return NULL;
    return none_unless(!cue_py_block_split(bytes, 0, emit_unlabelled, self->task));
}

/* ---- Shared values and failure ---- */

static PyObject *broadcast(task_t *self, PyObject *number) {
    long long id;
    cue_bytes_t value;
    if (!is_live(self) || !PyArg_Parse(number, "L", &id)) return NULL;
    if (cue_task_broadcast(self->task, id, &value) != 0) return stopped();
    return PyByteArray_FromStringAndSize(value.data, (Py_ssize_t)value.size);
}

static PyObject *accumulate(task_t *self, PyObject *update) {
    const char *bytes;
    Py_ssize_t size;
    if (!is_live(self) || !PyArg_Parse(update, "y#", &bytes, &size)) return NULL;
    return none_unless(
        cue_accumulate(self->task, CUE_PY_UPDATES, CUE_CONCAT, cue_bytes(bytes, (size_t)size)));
}

static PyObject *fail(task_t *self, PyObject *arguments) {
    const char *message, *attachment;
    Py_ssize_t size;
    if (!is_live(self) || !PyArg_ParseTuple(arguments, "yy#", &message, &attachment, &size))
        return NULL;
    cue_fail(self->task, "%s", message);
    cue_task_attach(self->task, cue_bytes(attachment, (size_t)size));
    Py_RETURN_NONE;
}

/* ---- Facts ---- */

static PyObject *look_up(task_t *self, PyObject *name,
                         const char *(*find)(const cue_task_t *, const char *)) {
    const char *key;
    return is_live(self) && PyArg_Parse(name, "s", &key) ? cue_py_text(find(self->task, key))
                                                         : NULL;
}

static PyObject *property(task_t *self, PyObject *name) {
    return look_up(self, name, cue_task_property);
}

static PyObject *resource(task_t *self, PyObject *name) {
    return look_up(self, name, cue_task_resource);
}

static PyObject *identity(task_t *self, PyObject *unused) {
    (void)unused;
    if (!is_live(self)) return NULL;
    const cue_task_t *task = self->task;
    return Py_BuildValue("LiiL", (long long)cue_task_stage(task), cue_task_stage_partition(task),
                         cue_task_attempt(task), (long long)cue_task_id(task));
}

static PyObject *folder(task_t *self, PyObject *unused) {
    (void)unused;
    return is_live(self) ? cue_py_text(cue_task_folder(self->task)) : NULL;
}

static PyObject *is_cancelled(task_t *self, PyObject *unused) {
    (void)unused;
    return PyBool_FromLong(self->task != NULL && cue_task_cancelled(self->task));
}

static PyMethodDef METHODS[] = {{"read", CUE_PY_METHOD(read_block), METH_O},
                                {"read_lines", CUE_PY_METHOD(read_lines), METH_O},
                                {"emit", CUE_PY_METHOD(emit), METH_VARARGS},
                                {"write", CUE_PY_METHOD(write_bytes), METH_O},
                                {"broadcast", CUE_PY_METHOD(broadcast), METH_O},
                                {"accumulate", CUE_PY_METHOD(accumulate), METH_O},
                                {"fail", CUE_PY_METHOD(fail), METH_VARARGS},
                                {"property", CUE_PY_METHOD(property), METH_O},
                                {"resource", CUE_PY_METHOD(resource), METH_O},
                                {"identity", CUE_PY_METHOD(identity), METH_NOARGS},
                                {"folder", CUE_PY_METHOD(folder), METH_NOARGS},
                                {"is_cancelled", CUE_PY_METHOD(is_cancelled), METH_NOARGS},
                                {NULL}};

PyTypeObject cue_py_task_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL)},
    .tp_name = "stagecue._native.Task",
    .tp_basicsize = sizeof(task_t),
    .tp_methods = METHODS,
};
