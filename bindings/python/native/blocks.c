/* Blocks as records. A label's shape is twice the size of the piece's part, plus 1 for the pickle.
 * Records without a label are padding. */
#include "native.h"

/* Far below the limit on a record, and small enough for the engine's buffers not to matter. */
enum { PIECE_BYTES = 1 << 20 };

static bool split_part(PyObject *part, bool is_pickle, int target, cue_py_piece_fn *put,
                       void *context) {
    Py_buffer view;
    if (PyObject_GetBuffer(part, &view, PyBUF_SIMPLE) != 0) return false;
    cue_py_label_t label;
    cue_int(&label.target, target);
    cue_int(&label.shape, 2 * (int64_t)view.len + is_pickle);
    int code;
    Py_ssize_t at = 0;
    do {
        size_t size = (size_t)Py_MIN(view.len - at, PIECE_BYTES);
        code = put(context, label, cue_bytes((char *)view.buf + at, size));
    } while (code == 0 && (at += PIECE_BYTES) < view.len);
    PyBuffer_Release(&view);
    return code == 0;
}

bool cue_py_block_split(PyObject *block, int target, cue_py_piece_fn *put, void *context) {
    if (!PyList_Check(block)) return split_part(block, true, target, put, context);
    const Py_ssize_t count = PyList_GET_SIZE(block);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!split_part(PyList_GET_ITEM(block, i), i == count - 1, target, put, context))
            return false;
    return true;
}

int cue_py_block_target(cue_task_t *task, cue_bytes_t key, int partitions) {
    (void)partitions;
    if (key.size != sizeof(cue_py_label_t)) return cue_fail_for_good(task, "a block has no label");
    return (int)cue_to_int(cue_bytes(key.data, sizeof(cue_number_t)));
}

void cue_py_assembly_clear(cue_py_assembly_t *self) {
    Py_CLEAR(self->parts);
    Py_CLEAR(self->part);
}

static int damaged(void) {
    PyErr_SetString(PyExc_ValueError, "the pieces of a block do not fit together");
    return -1;
}

/* Buffers become the memory of arrays, so they must be writable. */
static int add_piece(cue_py_assembly_t *self, cue_bytes_t piece, Py_ssize_t part_size) {
    if (self->part == NULL) {
        if ((self->part = PyByteArray_FromStringAndSize(NULL, part_size)) == NULL) return -1;
        self->filled = 0;
    }
    if (PyByteArray_GET_SIZE(self->part) != part_size ||
        self->filled + piece.size > (size_t)part_size)
        return damaged();
    memcpy(PyByteArray_AS_STRING(self->part) + self->filled, piece.data, piece.size);
    self->filled += piece.size;
    return self->filled == (size_t)part_size;
}

int cue_py_block_join(cue_py_assembly_t *self, cue_record_t record, PyObject **block) {
    if (record.key.size == 0) return 0;
    if (record.key.size != sizeof(cue_py_label_t)) return damaged();
    const cue_py_label_t *label = record.key.data;
    const int64_t shape = cue_to_int(cue_bytes(&label->shape, sizeof label->shape));
    const bool is_pickle = shape & 1;
    int whole = shape >= 0 ? add_piece(self, record.value, shape / 2) : damaged();
    if (whole != 1) return whole;

    PyObject **finished = &self->part;
    if (!is_pickle || self->parts != NULL) {
        if (self->parts == NULL && (self->parts = PyList_New(0)) == NULL) return -1;
        if (PyList_Append(self->parts, self->part) != 0) return -1;
        Py_CLEAR(self->part);
        finished = &self->parts;
    }
    if (!is_pickle) return 0;
    *block = *finished;
    *finished = NULL;
    return 1;
}
