/* Events and records as msgpack. An event is its type, then an array of its fields; a record is
 * just the array. Nothing here allocates by itself. */
#pragma once

#include "events.h"
#include <stdio.h>

/* Packers work as snprintf does: they return the size needed, and wrote it only if it fits. */
typedef size_t cue_packer_fn(const void *value, void *out, size_t capacity);

/* `body` is the cue_ev_NAME_t of that type. */
size_t cue_pack_event(cue_event_type_t type, const void *body, void *out, size_t capacity);

/* Reads bytes from anywhere. Every count is checked against the bytes that remain, so memory is
 * bounded by a small multiple of the input, and nesting by the table. Decoded bytes point into the
 * input; text and lists live in memory from `allocate`, which may return NULL. */
typedef struct {
    const uint8_t *at, *end;
    void *(*allocate)(void *context, size_t size);
    void *context;
    const char *fault; /* why decoding failed, or NULL */
} cue_cursor_t;

/* The one fault that is not the input's. */
extern const char cue_fault_no_memory[];

/* Leaves `from` alone. Returns false on a fault. */
bool cue_unpack_event(cue_cursor_t *cursor, cue_event_t *event);

#define RECORD(name, fields)                                                                       \
    cue_packer_fn cue_pack_##name;                                                                 \
    bool cue_unpack_##name(cue_cursor_t *cursor, cue_##name##_t *record);
#define EVENT(TYPE, name, fields)
#include "table/table.def"

/* The whole table as text, without its comments. Peers whose tables differ cannot talk. */
const char *cue_table_text(void);

const char *cue_event_name(cue_event_type_t type);
/* One line, without its end, leaving out the fields that are zero or empty. */
void cue_print_event(FILE *out, const cue_event_t *event);
