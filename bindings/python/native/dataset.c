#include "native.h"

typedef cue_py_dataset_t dataset_t;

PyObject *cue_py_dataset_new(cue_py_engine_t *owner, cue_dataset_t *dataset) {
    if (dataset == NULL) return cue_py_raise();
    dataset_t *self = PyObject_New(dataset_t, &cue_py_dataset_type);
    if (self == NULL) return cue_dataset_release(&dataset), NULL;
    self->owner = (cue_py_engine_t *)Py_NewRef(owner);
    self->dataset = dataset;
    return (PyObject *)self;
}

static void destroy(dataset_t *self) {
    if (cue_py_is_running(self->owner)) cue_dataset_release(&self->dataset);
    Py_DECREF(self->owner);
    PyObject_Free(self);
}

/* ---- From blocks. The engine shares records out evenly, so every partition gets as many. ---- */

typedef struct {
    cue_record_t *records; /* NULL while they are being counted */
    cue_py_label_t *labels;
    size_t count;
} table_t;

static int add_piece(void *context, cue_py_label_t label, cue_bytes_t piece) {
    table_t *table = context;
    size_t at = table->count++;
    if (table->records == NULL) return 0;
    table->labels[at] = label;
    table->records[at] = (cue_record_t){cue_bytes(&table->labels[at], sizeof label), piece};
    return 0;
}

static bool add_partition(table_t *table, PyObject *blocks) {
    if (!PyTuple_Check(blocks)) return PyErr_BadArgument();
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(blocks); i++)
        if (!cue_py_block_split(PyTuple_GET_ITEM(blocks, i), 0, add_piece, table)) return false;
    return true;
}

static bool fill(table_t *table, PyObject *partitions) {
    const size_t count = (size_t)PyList_GET_SIZE(partitions);
    size_t longest = 0;
    for (size_t i = 0; i < count; i++, table->count = 0) {
        if (!add_partition(table, PyList_GET_ITEM(partitions, i))) return false;
        longest = Py_MAX(longest, table->count);
    }
    table->records = PyMem_New(cue_record_t, longest * count + 1);
    table->labels = PyMem_New(cue_py_label_t, longest * count + 1);
    if (table->records == NULL || table->labels == NULL) return PyErr_NoMemory() != NULL;
    for (size_t i = 0; i < count; i++) {
        if (!add_partition(table, PyList_GET_ITEM(partitions, i))) return false;
        while (table->count < longest * (i + 1))
            table->records[table->count++] = (cue_record_t){CUE_EMPTY, CUE_EMPTY};
    }
    return true;
}

PyObject *cue_py_parallelize(cue_py_engine_t *self, PyObject *arguments) {
    PyObject *partitions, *made = NULL;
    if (!PyArg_ParseTuple(arguments, "O!", &PyList_Type, &partitions) ||
        !cue_py_check_running(self))
        return NULL;
    table_t table = {0};
    const int count = (int)Py_MIN(PyList_GET_SIZE(partitions), INT_MAX);
    if (fill(&table, partitions))
        made = cue_py_dataset_new(self,
                                  cue_parallelize(self->engine, table.records, table.count, count));
    PyMem_Free(table.records);
    PyMem_Free(table.labels);
    return made;
}

/* ---- From other datasets ---- */

static cue_dataset_t **borrow_parents(cue_py_engine_t *self, PyObject *list) {
    if (!cue_py_check_running(self)) return NULL;
    cue_dataset_t **parents = PyMem_New(cue_dataset_t *, PyList_GET_SIZE(list) + 1);
    if (parents == NULL) return PyErr_NoMemory(), NULL;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list); i++) {
        dataset_t *parent = (dataset_t *)PyList_GET_ITEM(list, i);
        if (!Py_IS_TYPE(parent, &cue_py_dataset_type) || parent->owner != self) {
            PyErr_SetString(PyExc_ValueError, "RDDs of different SparkContexts cannot be combined");
            return PyMem_Free(parents), NULL;
        }
        parents[i] = parent->dataset;
    }
    return parents;
}

PyObject *cue_py_compute(cue_py_engine_t *self, PyObject *arguments) {
    PyObject *list;
    const char *program, *name;
    Py_ssize_t size;
    int partitions, determinism;
    if (!PyArg_ParseTuple(arguments, "O!iy#si", &PyList_Type, &list, &partitions, &program, &size,
                          &name, &determinism))
        return NULL;
    cue_dataset_t **parents = borrow_parents(self, list);
    if (parents == NULL) return NULL;
    const size_t count = (size_t)PyList_GET_SIZE(list);
    const cue_bytes_t argument = cue_bytes(program, (size_t)size);
    cue_dataset_t *made = count > 0 ? cue_zip_partitions(parents, count, CUE_PY_RUN, argument)
                                    : cue_generate(self->engine, CUE_PY_RUN, argument, partitions);
    PyMem_Free(parents);
    if (cue_dataset_name(cue_dataset_determinism(made, determinism), name) == NULL)
        cue_dataset_release(&made);
    return cue_py_dataset_new(self, made);
}

PyObject *cue_py_union(cue_py_engine_t *self, PyObject *arguments) {
    PyObject *list;
    if (!PyArg_ParseTuple(arguments, "O!", &PyList_Type, &list)) return NULL;
    cue_dataset_t **parents = borrow_parents(self, list);
    if (parents == NULL) return NULL;
    cue_dataset_t *made = cue_union(parents, (size_t)PyList_GET_SIZE(list));
    PyMem_Free(parents);
    return cue_py_dataset_new(self, made);
}

static bool take_number(dataset_t *self, PyObject *number, int *taken) {
    return cue_py_check_running(self->owner) && PyArg_Parse(number, "i", taken);
}

static PyObject *coalesce(dataset_t *self, PyObject *number) {
    int partitions;
    if (!take_number(self, number, &partitions)) return NULL;
    return cue_py_dataset_new(self->owner, cue_coalesce(self->dataset, partitions));
}

static PyObject *shuffle(dataset_t *self, PyObject *number) {
    int partitions;
    if (!take_number(self, number, &partitions)) return NULL;
    cue_dataset_t *made = cue_shuffle(self->dataset, partitions);
    if (cue_shuffle_partitioner(made, CUE_PY_ROUTE, CUE_EMPTY) == NULL) cue_dataset_release(&made);
    return cue_py_dataset_new(self->owner, made);
}

/* ---- Advice ---- */

static PyObject *none_unless(const cue_dataset_t *advised) {
    if (advised == NULL) return cue_py_raise();
    Py_RETURN_NONE;
}

static PyObject *cache(dataset_t *self, PyObject *number) {
    int level;
    if (!take_number(self, number, &level)) return NULL;
    return none_unless(cue_dataset_cache(self->dataset, level));
}

static PyObject *require(dataset_t *self, PyObject *arguments) {
    const char *resource;
    int amount;
    if (!PyArg_ParseTuple(arguments, "si", &resource, &amount) ||
        !cue_py_check_running(self->owner))
        return NULL;
    return none_unless(cue_dataset_require(self->dataset, resource, amount));
}

static PyObject *limit(dataset_t *self, PyObject *arguments) {
    int retries;
    long long time_ms;
    if (!PyArg_ParseTuple(arguments, "iL", &retries, &time_ms) ||
        !cue_py_check_running(self->owner))
        return NULL;
    return none_unless(
        cue_dataset_time_limit(cue_dataset_retries(self->dataset, retries), time_ms));
}

static PyObject *partitions(dataset_t *self, PyObject *unused) {
    (void)unused;
    if (!cue_py_check_running(self->owner)) return NULL;
    return PyLong_FromLong(cue_dataset_partitions(self->dataset));
}

static PyMethodDef METHODS[] = {
    {"coalesce", CUE_PY_METHOD(coalesce), METH_O},
    {"shuffle", CUE_PY_METHOD(shuffle), METH_O},
    {"cache", CUE_PY_METHOD(cache), METH_O},
    {"require", CUE_PY_METHOD(require), METH_VARARGS},
    {"limit", CUE_PY_METHOD(limit), METH_VARARGS},
    {"partitions", CUE_PY_METHOD(partitions), METH_NOARGS},
    {"start", CUE_PY_METHOD(cue_py_job_start), METH_VARARGS | METH_KEYWORDS},
    {NULL}};

PyTypeObject cue_py_dataset_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL)},
    .tp_name = "stagecue._native.Dataset",
    .tp_basicsize = sizeof(dataset_t),
    .tp_dealloc = (destructor)destroy,
    .tp_methods = METHODS,
};
