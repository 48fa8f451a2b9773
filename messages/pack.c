#include "codec.h"

#include <assert.h>
#include <msgpack.h>
#include <string.h>

typedef struct {
    char *out;
    size_t size, capacity;
} writer_t;

/* Past the capacity it only counts. */
static inline void append(writer_t *writer, const void *bytes, size_t size) {
    if (size > 0 && writer->size + size <= writer->capacity)
        memcpy(writer->out + writer->size, bytes, size);
    writer->size += size;
}

/* msgpack-c's packer, instantiated on our writer so that no field costs an indirect call. */
#define msgpack_pack_inline_func(name) static inline __attribute__((unused)) int put##name
#define msgpack_pack_inline_func_cint msgpack_pack_inline_func
#define msgpack_pack_inline_func_fixint(name) msgpack_pack_inline_func(_fix##name)
#define msgpack_pack_user writer_t *
#define msgpack_pack_append_buffer(writer, bytes, size) return (append(writer, bytes, size), 0)
#include <msgpack/pack_template.h>

static void write_u32(writer_t *writer, const uint32_t *number) { put_uint32(writer, *number); }
static void write_u64(writer_t *writer, const uint64_t *number) { put_uint64(writer, *number); }

static void write_bool(writer_t *writer, bool truth) { (truth ? put_true : put_false)(writer); }

static void write_bytes(writer_t *writer, cue_bytes_t bytes) {
    assert(bytes.size <= UINT32_MAX);
    put_bin(writer, bytes.size);
    append(writer, bytes.data, bytes.size);
}

static void write_text(writer_t *writer, const cue_text_t *text) {
    size_t size = *text != NULL ? strlen(*text) : 0;
    put_str(writer, size);
    append(writer, *text, size);
}

#include "field_counts.h"

#define U32(field) write_u32(writer, &self->field);
#define U64(field) write_u64(writer, &self->field);
#define BOOL(field) write_bool(writer, self->field);
#define BYTES(field) write_bytes(writer, self->field);
#define TEXT(field) write_text(writer, &self->field);
#define ENUM(type, field, last) put_uint32(writer, (uint32_t)self->field);
#define ONE(record, field) write_##record(writer, &self->field);
#define LIST(item, field)                                                                          \
    put_array(writer, self->field.count);                                                          \
    for (size_t i = 0; i < self->field.count; i++) write_##item(writer, &self->field.items[i]);
#define WRITER(name, fields)                                                                       \
    static void write_##name(writer_t *writer, const cue_##name##_t *self) {                       \
        (void)self;                                                                                \
        put_array(writer, FIELDS_OF_##name);                                                       \
        fields                                                                                     \
    }
#define RECORD(name, fields)                                                                       \
    WRITER(name, fields)                                                                           \
    size_t cue_pack_##name(const void *value, void *out, size_t capacity) {                        \
        writer_t writer = {.out = out, .capacity = capacity};                                      \
        write_##name(&writer, value);                                                              \
        return writer.size;                                                                        \
    }
#define EVENT(TYPE, name, fields) WRITER(ev_##name, fields)
#include "table/table.def"

size_t cue_pack_event(cue_event_type_t type, const void *body, void *out, size_t capacity) {
    writer_t writer = {.out = out, .capacity = capacity};
    put_uint32(&writer, type);
    switch (type) {
#define RECORD(name, fields)
#define EVENT(TYPE, name, fields)                                                                  \
    case CUE_EV_##TYPE:                                                                            \
        write_ev_##name(&writer, body);                                                            \
        break;
#include "table/table.def"
    case CUE_EVENT_TYPES: assert(!"not an event type");
    }
    return writer.size;
}
