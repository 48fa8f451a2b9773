/* The table of a map-side combine, where most records of most programs go. It does what `combine`
 * does with a dict, but takes pairs in a window at a time and fetches their slots and keys
 * beforehand, so that their cache misses overlap.
 *
 * Only a pair whose value cannot change may wait in the window. */
#include "native.h"

enum { WINDOW = 32, FIRST_BITS = 6 };

typedef struct {
    Py_hash_t hash;
    PyObject *key, *total; /* the key is NULL in a free slot */
    Py_ssize_t turn;       /* among the keys, as they first came */
} slot_t;

typedef struct {
    PyObject base;
    PyObject *create, *merge;
    slot_t *slots; /* NULL while it is empty */
    unsigned bits;
    Py_ssize_t count;
} combiner_t;

typedef struct {
    PyObject *pair;
    Py_hash_t hash;
} waiting_t;

static size_t capacity(const combiner_t *self) {
    return self->slots != NULL ? (size_t)1 << self->bits : 0;
}

/* Integers hash to themselves, so their bits are mixed first. */
static slot_t *home(const combiner_t *self, Py_hash_t hash) {
    return &self->slots[(uint64_t)hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - self->bits)];
}

/* The first slot from here that is free or has this hash. */
static slot_t *probe(const combiner_t *self, slot_t *slot, Py_hash_t hash) {
    for (const slot_t *end = self->slots + capacity(self);; slot++) {
        if (slot == end) slot = self->slots;
        if (slot->key == NULL || slot->hash == hash) return slot;
    }
}

/* Keeps it at most half full, with a window of new keys to spare. */
static bool make_room(combiner_t *self) {
    if (2 * (size_t)(self->count + WINDOW) <= capacity(self)) return true;
    const size_t old_capacity = capacity(self);
    const unsigned bits = old_capacity > 0 ? self->bits + 1 : FIRST_BITS;
    slot_t *old = self->slots, *slots = PyMem_Calloc((size_t)1 << bits, sizeof *slots);
    if (slots == NULL) return PyErr_NoMemory() != NULL;
    self->slots = slots;
    self->bits = bits;
    for (size_t i = 0; i < old_capacity; i++) /* No key has the hash -1. */
        if (old[i].key != NULL) *probe(self, home(self, old[i].hash), -1) = old[i];
    PyMem_Free(old);
    return true;
}

static bool fold(combiner_t *self, waiting_t next) {
    PyObject *key = PyTuple_GET_ITEM(next.pair, 0), *value = PyTuple_GET_ITEM(next.pair, 1);
    slot_t *slot = home(self, next.hash);
    for (; (slot = probe(self, slot, next.hash))->key != NULL; slot++) {
        int equal = PyObject_RichCompareBool(slot->key, key, Py_EQ);
        if (equal == 0) continue;
        PyObject *total =
            equal > 0 ? cue_py_call(self->merge, (PyObject *[]){slot->total, value}, 2) : NULL;
        if (total != NULL) Py_SETREF(slot->total, total);
        return total != NULL;
    }
    PyObject *total =
        self->create != Py_None ? cue_py_call(self->create, &value, 1) : Py_NewRef(value);
    if (total != NULL) *slot = (slot_t){next.hash, Py_NewRef(key), total, self->count++};
    return total != NULL;
}

static bool is_constant(PyObject *value) {
    return PyLong_CheckExact(value) || PyFloat_CheckExact(value) || PyUnicode_CheckExact(value) ||
           value == Py_None;
}

/* False if the records have run out, or with an exception. */
static bool fill_window(combiner_t *self, PyObject *records, waiting_t *window, int most,
                        int *count) {
    for (bool may_wait = true; may_wait && *count < most;) {
        PyObject *pair = PyIter_Next(records);
        if (pair == NULL || (pair = cue_py_as_pair(pair)) == NULL) return false;
        const Py_hash_t hash = PyObject_Hash(PyTuple_GET_ITEM(pair, 0));
        window[(*count)++] = (waiting_t){pair, hash};
        if (hash == -1) return false;
        __builtin_prefetch(home(self, hash));
        may_wait = is_constant(PyTuple_GET_ITEM(pair, 1));
    }
    return true;
}

static bool fold_window(combiner_t *self, const waiting_t *window, int count) {
    bool is_well = PyErr_Occurred() == NULL;
    for (int i = 0; i < count; i++) {
        const slot_t *slot = probe(self, home(self, window[i].hash), window[i].hash);
        if (slot->key == NULL) continue;
        __builtin_prefetch(slot->key);
        __builtin_prefetch((char *)slot->key + sizeof(PyASCIIObject));
        __builtin_prefetch(slot->total);
    }
    for (int i = 0; i < count; i++) {
        is_well = is_well && fold(self, window[i]);
        Py_DECREF(window[i].pair);
    }
    return is_well;
}

static PyObject *absorb(combiner_t *self, PyObject *arguments) {
    PyObject *records;
    Py_ssize_t most, taken = 0;
    if (!PyArg_ParseTuple(arguments, "On", &records, &most)) return NULL;
    if (!PyIter_Check(records)) return PyErr_BadArgument(), NULL;
    for (bool has_more = true; has_more && taken < most;) {
        waiting_t window[WINDOW];
        int count = 0;
        if (!make_room(self)) return NULL;
        has_more = fill_window(self, records, window, (int)Py_MIN(most - taken, WINDOW), &count);
        if (!fold_window(self, window, count)) return NULL;
        taken += count;
    }
    return PyLong_FromSsize_t(taken);
}

static void empty(combiner_t *self) {
    for (size_t i = 0; i < capacity(self); i++) {
        Py_XDECREF(self->slots[i].key);
        Py_XDECREF(self->slots[i].total);
    }
    PyMem_Free(self->slots);
    self->slots = NULL;
    self->count = 0;
}

static PyObject *take_all(combiner_t *self, PyObject *unused) {
    (void)unused;
    PyObject *pairs = PyList_New(self->count);
    for (size_t i = 0; pairs != NULL && i < capacity(self); i++) {
        slot_t *slot = &self->slots[i];
        PyObject *pair = slot->key != NULL ? PyTuple_New(2) : NULL;
        if (slot->key != NULL && pair == NULL) Py_CLEAR(pairs);
        if (pair == NULL) continue;
        PyTuple_SET_ITEM(pair, 0, slot->key);
        PyTuple_SET_ITEM(pair, 1, slot->total);
        PyList_SET_ITEM(pairs, slot->turn, pair);
        *slot = (slot_t){0};
    }
    empty(self);
    return pairs;
}

static PyObject *make(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    PyObject *create, *merge;
    if (!PyArg_ParseTuple(arguments, "OO", &create, &merge)) return NULL;
    combiner_t *self = (combiner_t *)type->tp_alloc(type, 0);
    if (self == NULL) return NULL;
    self->create = Py_NewRef(create);
    self->merge = Py_NewRef(merge);
    return (PyObject *)self;
}

static void destroy(combiner_t *self) {
    empty(self);
    Py_DECREF(self->create);
    Py_DECREF(self->merge);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef METHODS[] = {{"absorb", CUE_PY_METHOD(absorb), METH_VARARGS},
                                {"take_all", CUE_PY_METHOD(take_all), METH_NOARGS},
                                {NULL}};

PyTypeObject cue_py_combiner_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL)},
    .tp_name = "stagecue._native.Combiner",
    .tp_basicsize = sizeof(combiner_t),
    .tp_new = make,
    .tp_dealloc = (destructor)destroy,
    .tp_methods = METHODS,
};
