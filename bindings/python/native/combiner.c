/* The table of a combine, where most records of most programs go. Like a dict it has entries in the
 * order that their keys first came, and an index into them. It differs so as to miss the cache
 * less:
 *
 * - It takes pairs in a window at a time, and fetches what they will need beforehand. Only a pair
 *   whose value cannot change may wait in the window.
 * - It holds numbers itself. As objects they would lie all over memory, and once freed would
 * scatter every object that is made after them. */
#include "native.h"

enum { WINDOW = 32, FIRST_BITS = 8, MOST_BITS = 32 };

typedef struct {
    enum { OBJECT, INTEGER, REAL } kind;
    union {
        PyObject *object;
        long long integer;
        double real;
    };
} value_t;

typedef struct {
    Py_hash_t hash;
    PyObject *key; /* NULL for an int that is its own hash */
    value_t total;
} entry_t;

typedef uint32_t slot_t; /* an entry's number from 1, or 0 */

typedef struct {
    PyObject base;
    PyObject *create, *merge;
    bool merges_by_adding;
    slot_t *slots; /* NULL while it is empty */
    unsigned bits;
    entry_t *entries;
    Py_ssize_t count, given; /* Those that it has given out hold nothing. */
} combiner_t;

typedef struct {
    PyObject *pair;
    Py_hash_t hash;
    bool is_own_hash;
    value_t value; /* borrowed */
} waiting_t;

/* ---- Values ---- */

static inline value_t unboxed(PyObject *object) {
    if (PyLong_CheckExact(object)) {
        int overflow;
        const long long integer = PyLong_AsLongLongAndOverflow(object, &overflow);
        if (overflow == 0) return (value_t){INTEGER, .integer = integer};
    }
    if (PyFloat_CheckExact(object)) return (value_t){REAL, .real = PyFloat_AS_DOUBLE(object)};
    return (value_t){OBJECT, .object = object};
}

static PyObject *boxed(value_t value) {
    if (value.kind == OBJECT) return Py_NewRef(value.object);
    return value.kind == REAL ? PyFloat_FromDouble(value.real) : PyLong_FromLongLong(value.integer);
}

/* Takes the object over. */
static value_t kept(PyObject *object) {
    const value_t value = unboxed(object);
    if (value.kind != OBJECT) Py_DECREF(object);
    return value;
}

static void drop(value_t value) {
    if (value.kind == OBJECT) Py_DECREF(value.object);
}

/* False if only Python can do it. */
static bool add(value_t *total, value_t term) {
    if (total->kind != term.kind || term.kind == OBJECT) return false;
    long long sum;
    if (term.kind == REAL)
        total->real += term.real;
    else if (__builtin_add_overflow(total->integer, term.integer, &sum))
        return false;
    else
        total->integer = sum;
    return true;
}

static PyObject *key_of(const entry_t *entry) {
    return entry->key != NULL ? Py_NewRef(entry->key) : PyLong_FromSsize_t(entry->hash);
}

/* ---- The index ---- */

static size_t capacity(const combiner_t *self) {
    return self->slots != NULL ? (size_t)1 << self->bits : 0;
}

/* Integers hash to themselves, so their bits are mixed first. */
static slot_t *home(const combiner_t *self, Py_hash_t hash) {
    return &self->slots[(uint64_t)hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - self->bits)];
}

static slot_t *after(const combiner_t *self, slot_t *slot) {
    return slot + 1 < self->slots + capacity(self) ? slot + 1 : self->slots;
}

/* Keeps it at most a quarter full, with a window of new keys to spare. */
static bool make_room(combiner_t *self) {
    if ((size_t)self->count + WINDOW <= capacity(self) / 4) return true;
    const unsigned bits = self->slots != NULL ? self->bits + 1 : FIRST_BITS;
    const size_t size = (size_t)1 << bits;
    entry_t *entries =
        bits <= MOST_BITS ? PyMem_Realloc(self->entries, size / 4 * sizeof *entries) : NULL;
    if (entries != NULL) self->entries = entries;
    slot_t *slots = entries != NULL ? PyMem_Calloc(size, sizeof *slots) : NULL;
    if (slots == NULL) return PyErr_NoMemory() != NULL;
    PyMem_Free(self->slots);
    self->slots = slots;
    self->bits = bits;
    for (Py_ssize_t i = 0; i < self->count; i++) {
        if (i + WINDOW < self->count) __builtin_prefetch(home(self, entries[i + WINDOW].hash));
        slot_t *slot = home(self, entries[i].hash);
        while (*slot != 0) slot = after(self, slot);
        *slot = (slot_t)i + 1;
    }
    return true;
}

/* ---- Taking pairs in ---- */

/* -1 with an exception. */
static int has_key(const entry_t *entry, const waiting_t *next) {
    if (entry->hash != next->hash) return 0;
    if (entry->key == NULL && next->is_own_hash) return 1;
    PyObject *key = key_of(entry);
    if (key == NULL) return -1;
    const int equal = PyObject_RichCompareBool(key, PyTuple_GET_ITEM(next->pair, 0), Py_EQ);
    Py_DECREF(key);
    return equal;
}

static bool merge_into(const combiner_t *self, value_t *total, const waiting_t *next) {
    if (self->merges_by_adding && add(total, next->value)) return true;
    PyObject *both[] = {boxed(*total), PyTuple_GET_ITEM(next->pair, 1)};
    PyObject *merged = both[0] != NULL ? cue_py_call(self->merge, both, 2) : NULL;
    Py_XDECREF(both[0]);
    if (merged == NULL) return false;
    drop(*total);
    *total = kept(merged);
    return true;
}

static bool fold(combiner_t *self, const waiting_t *next) {
    slot_t *slot = home(self, next->hash);
    for (; *slot != 0; slot = after(self, slot)) {
        entry_t *entry = &self->entries[*slot - 1];
        const int equal = has_key(entry, next);
        if (equal != 0) return equal > 0 && merge_into(self, &entry->total, next);
    }
    PyObject *value = PyTuple_GET_ITEM(next->pair, 1);
    PyObject *first =
        self->create != Py_None ? cue_py_call(self->create, &value, 1) : Py_NewRef(value);
    if (first == NULL) return false;
    PyObject *key = next->is_own_hash ? NULL : Py_NewRef(PyTuple_GET_ITEM(next->pair, 0));
    self->entries[self->count++] = (entry_t){next->hash, key, kept(first)};
    *slot = (slot_t)self->count;
    return true;
}

static waiting_t look_over(PyObject *pair) {
    PyObject *key = PyTuple_GET_ITEM(pair, 0);
    const value_t number = unboxed(key);
    const bool is_own_hash = number.kind == INTEGER && number.integer >= 0 &&
                             number.integer < (long long)_PyHASH_MODULUS;
    return (waiting_t){pair, is_own_hash ? (Py_hash_t)number.integer : PyObject_Hash(key),
                       is_own_hash, unboxed(PyTuple_GET_ITEM(pair, 1))};
}

static bool is_constant(value_t value) {
    return value.kind != OBJECT || PyUnicode_CheckExact(value.object) || value.object == Py_None;
}

/* False if the records have run out, or with an exception. */
static bool fill_window(combiner_t *self, PyObject *records, waiting_t *window, int most,
                        int *count) {
    for (bool may_wait = true; may_wait && *count < most;) {
        PyObject *pair = PyIter_Next(records);
        if (pair == NULL || (pair = cue_py_as_pair(pair)) == NULL) return false;
        const waiting_t next = window[(*count)++] = look_over(pair);
        if (next.hash == -1) return false;
        __builtin_prefetch(home(self, next.hash));
        may_wait = is_constant(next.value);
    }
    return true;
}

static void fetch_ahead(const combiner_t *self, const waiting_t *window, int count) {
    const entry_t *likely[WINDOW];
    int found = 0;
    for (int i = 0; i < count; i++) {
        const slot_t slot = *home(self, window[i].hash);
        if (slot == 0) continue;
        __builtin_prefetch(&self->entries[slot - 1]);
        if (!window[i].is_own_hash) likely[found++] = &self->entries[slot - 1];
    }
    for (int i = 0; i < found; i++) {
        if (likely[i]->key == NULL) continue;
        __builtin_prefetch(likely[i]->key);
        __builtin_prefetch((char *)likely[i]->key + sizeof(PyASCIIObject));
    }
}

static bool fold_window(combiner_t *self, const waiting_t *window, int count) {
    bool is_well = PyErr_Occurred() == NULL;
    fetch_ahead(self, window, count);
    for (int i = 0; i < count; i++) {
        is_well = is_well && fold(self, &window[i]);
        Py_DECREF(window[i].pair);
    }
    return is_well;
}

static PyObject *absorb(combiner_t *self, PyObject *arguments) {
    PyObject *records;
    Py_ssize_t most, taken = 0;
    if (!PyArg_ParseTuple(arguments, "On", &records, &most)) return NULL;
    if (!PyIter_Check(records) || self->given > 0) return PyErr_BadArgument(), NULL;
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

/* ---- Giving them out. It is an iterator, and once that has ended it can be filled again. ---- */

static void release(entry_t entry) {
    Py_XDECREF(entry.key);
    drop(entry.total);
}

static void empty(combiner_t *self) {
    while (self->given < self->count) release(self->entries[self->given++]);
    PyMem_Free(self->slots);
    PyMem_Free(self->entries);
    self->slots = NULL;
    self->entries = NULL;
    self->count = self->given = 0;
}

static PyObject *give(combiner_t *self) {
    if (self->given == self->count) return empty(self), NULL;
    const entry_t entry = self->entries[self->given++];
    PyObject *pair = cue_py_pair(key_of(&entry), boxed(entry.total));
    release(entry);
    return pair;
}

static Py_ssize_t length(combiner_t *self) { return self->count - self->given; }

static PyObject *make(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    PyObject *create, *merge;
    if (!PyArg_ParseTuple(arguments, "OO", &create, &merge)) return NULL;
    PyObject *sum = cue_py_import("operator", "add");
    combiner_t *self = sum != NULL ? (combiner_t *)type->tp_alloc(type, 0) : NULL;
    if (self != NULL) {
        self->create = Py_NewRef(create);
        self->merge = Py_NewRef(merge);
        self->merges_by_adding = merge == sum;
    }
    Py_XDECREF(sum);
    return (PyObject *)self;
}

static void destroy(combiner_t *self) {
    empty(self);
    Py_DECREF(self->create);
    Py_DECREF(self->merge);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef METHODS[] = {{"absorb", CUE_PY_METHOD(absorb), METH_VARARGS}, {NULL}};
static PySequenceMethods AS_SEQUENCE = {.sq_length = (lenfunc)length};

PyTypeObject cue_py_combiner_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL)},
    .tp_name = "stagecue._native.Combiner",
    .tp_basicsize = sizeof(combiner_t),
    .tp_new = make,
    .tp_dealloc = (destructor)destroy,
    .tp_as_sequence = &AS_SEQUENCE,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = (iternextfunc)give,
    .tp_methods = METHODS,
};
