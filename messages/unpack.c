/* msgpack-c's own decoder allocates whatever a count declares, so peers' bytes are read with this
 * cursor instead. After a fault every read gives zero, and the caller checks once, at the end. */
#include "codec.h"

#include "field_counts.h"
#include <string.h>

/* How a msgpack family marks a number or length that fits in the marker, and the wider ones. */
typedef struct {
    uint8_t fixed, fixed_count;
    uint8_t first_wide, last_wide, first_width;
} family_t;

static const family_t UNSIGNED = {0x00, 128, 0xcc, 0xcf, 1};
static const family_t STRING = {0xa0, 32, 0xd9, 0xdb, 1};
static const family_t BINARY = {0x00, 0, 0xc4, 0xc6, 1};
static const family_t ARRAY = {0x90, 16, 0xdc, 0xdd, 2};
static const family_t BOOLEAN = {0xc2, 2, 1, 0, 0};

const char cue_fault_no_memory[] = "out of memory";

static uint64_t fail(cue_cursor_t *cursor, const char *fault) {
    if (cursor->fault == NULL) cursor->fault = fault;
    cursor->at = cursor->end;
    return 0;
}

static size_t remaining(const cue_cursor_t *cursor) { return (size_t)(cursor->end - cursor->at); }

static inline uint64_t read_head(cue_cursor_t *cursor, family_t family) {
    if (cursor->at == cursor->end) return fail(cursor, "it is cut short");
    uint8_t marker = *cursor->at++;
    if ((uint8_t)(marker - family.fixed) < family.fixed_count) return marker - family.fixed;
    if (marker < family.first_wide || marker > family.last_wide)
        return fail(cursor, "a field has the wrong type");
    size_t width = (size_t)family.first_width << (marker - family.first_wide);
    if (width > remaining(cursor)) return fail(cursor, "it is cut short");
    uint64_t number = 0;
    while (width-- > 0) number = number << 8 | *cursor->at++;
    return number;
}

static inline uint32_t read_at_most(cue_cursor_t *cursor, uint32_t most) {
    uint64_t number = read_head(cursor, UNSIGNED);
    return (uint32_t)(number <= most ? number : fail(cursor, "a number is out of range"));
}

static void read_u32(cue_cursor_t *cursor, uint32_t *out) {
    *out = read_at_most(cursor, UINT32_MAX);
}
static void read_u64(cue_cursor_t *cursor, uint64_t *out) { *out = read_head(cursor, UNSIGNED); }

static inline cue_bytes_t read_span(cue_cursor_t *cursor, family_t family) {
    uint64_t size = read_head(cursor, family);
    if (size > remaining(cursor)) size = fail(cursor, "it is cut short");
    cursor->at += size;
    return cue_bytes(cursor->at - size, size);
}

static void *allocate(cue_cursor_t *cursor, size_t size) {
    void *memory = cursor->allocate(cursor->context, size);
    if (memory == NULL) fail(cursor, cue_fault_no_memory);
    return memory;
}

static void read_text(cue_cursor_t *cursor, cue_text_t *out) {
    cue_bytes_t span = read_span(cursor, STRING);
    char *text = span.size > 0 ? allocate(cursor, span.size + 1) : NULL;
    *out = text != NULL ? text : "";
    if (text == NULL) return;
    memcpy(text, span.data, span.size);
    text[span.size] = '\0';
}

/* An item takes at least a byte, and one for each of its fields. */
static inline void *read_list(cue_cursor_t *cursor, size_t item_size, size_t fields,
                              size_t *count) {
    *count = read_head(cursor, ARRAY);
    if (*count > remaining(cursor) / (1 + fields))
        *count = fail(cursor, "a list is longer than the bytes that remain");
    void *items = *count > 0 ? allocate(cursor, *count * item_size) : NULL;
    if (items == NULL) *count = 0;
    return items;
}

#define U32(field) read_u32(cursor, &self->field);
#define U64(field) read_u64(cursor, &self->field);
#define BOOL(field) self->field = read_head(cursor, BOOLEAN) != 0;
#define BYTES(field) self->field = read_span(cursor, BINARY);
#define TEXT(field) read_text(cursor, &self->field);
#define ENUM(type, field, last) self->field = (type)read_at_most(cursor, last);
#define ONE(record, field) read_##record(cursor, &self->field);
#define LIST(item, field)                                                                          \
    {                                                                                              \
        cue_##item##_t *items =                                                                    \
            read_list(cursor, sizeof *items, FIELDS_OF_##item, &self->field.count);                \
        for (size_t i = 0; i < self->field.count; i++) read_##item(cursor, &items[i]);             \
        self->field.items = items;                                                                 \
    }
#define READER(name, fields)                                                                       \
    static void read_##name(cue_cursor_t *cursor, cue_##name##_t *self) {                          \
        (void)self;                                                                                \
        if (read_head(cursor, ARRAY) != FIELDS_OF_##name)                                          \
            fail(cursor, "it has the wrong number of fields");                                     \
        fields                                                                                     \
    }
#define RECORD(name, fields)                                                                       \
    READER(name, fields)                                                                           \
    bool cue_unpack_##name(cue_cursor_t *cursor, cue_##name##_t *record) {                         \
        read_##name(cursor, record);                                                               \
        return cursor->fault == NULL;                                                              \
    }
#define EVENT(TYPE, name, fields) READER(ev_##name, fields)
#include "table/table.def"

bool cue_unpack_event(cue_cursor_t *cursor, cue_event_t *event) {
    const uint8_t *start = cursor->at;
    event->type = (cue_event_type_t)read_at_most(cursor, CUE_EVENT_TYPES - 1);
    switch (event->type) {
#define RECORD(name, fields)
#define EVENT(TYPE, name, fields)                                                                  \
    case CUE_EV_##TYPE:                                                                            \
        read_ev_##name(cursor, &event->name);                                                      \
        break;
#include "table/table.def"
    case CUE_EVENT_TYPES: break;
    }
    event->encoded = cue_bytes(start, (size_t)(cursor->at - start));
    return cursor->fault == NULL;
}
