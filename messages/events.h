/* The structs of table/table.def. They own nothing: text, bytes and lists are borrowed. */
#pragma once

#include "choices.h"
#include <stagecue.h>

/* Who an event is from or for. Executor N is CUE_EXECUTOR_BASE + N. */
typedef uint32_t cue_address_t;
enum {
    CUE_CALLER,
    CUE_DAG,
    CUE_TASKS,
    CUE_HEALTH,
    CUE_SPECULATION,
    CUE_BACKEND,
    CUE_HISTORY,
    CUE_LAUNCHER,
    CUE_SLOTS,   /* of the executor that speaks */
    CUE_STORE,   /* likewise */
    CUE_RUNTIME, /* of the machine that speaks: its clock, process and connections */
    CUE_EXECUTOR_BASE
};

typedef uint32_t cue_u32_t;
typedef uint64_t cue_u64_t;
typedef const char *cue_text_t;

#define CUE_LIST_OF(name)                                                                          \
    typedef struct {                                                                               \
        const cue_##name##_t *items;                                                               \
        size_t count;                                                                              \
    } cue_##name##_list_t;
CUE_LIST_OF(u32)
CUE_LIST_OF(u64)
CUE_LIST_OF(text)

#define U32(field) uint32_t field;
#define U64(field) uint64_t field;
#define BOOL(field) bool field;
#define BYTES(field) cue_bytes_t field;
#define TEXT(field) const char *field;
#define ENUM(type, field, last) type field;
#define ONE(record, field) cue_##record##_t field;
#define LIST(item, field) cue_##item##_list_t field;
#define RECORD(name, fields)                                                                       \
    typedef struct {                                                                               \
        fields                                                                                     \
    } cue_##name##_t;                                                                              \
    CUE_LIST_OF(name)
/* C has no empty struct, and some events have no field. */
#define EVENT(TYPE, name, fields)                                                                  \
    typedef struct {                                                                               \
        fields char unused;                                                                        \
    } cue_ev_##name##_t;
#include "table/table.def"

typedef enum {
#define RECORD(name, fields)
#define EVENT(TYPE, name, fields) CUE_EV_##TYPE,
#include "table/table.def"
    CUE_EVENT_TYPES
} cue_event_type_t;

/* Lets a macro that is given an event's name find its type. */
enum {
#define RECORD(name, fields)
#define EVENT(TYPE, name, fields) CUE_TYPE_OF_##name = CUE_EV_##TYPE,
#include "table/table.def"
};

typedef struct {
    cue_event_type_t type;
    cue_address_t from;
    cue_bytes_t encoded; /* if it came from a frame; lets it be passed on as it is */
    union {
#define RECORD(name, fields)
#define EVENT(TYPE, name, fields) cue_ev_##name##_t name;
#include "table/table.def"
    };
} cue_event_t;

/* CUE_EVENT(task_kill, .task = 7) is a pointer to such an event, until the end of the block. */
#define CUE_EVENT(name, ...)                                                                       \
    (&(cue_event_t){.type = (cue_event_type_t)CUE_TYPE_OF_##name, .name = {__VA_ARGS__}})

/* Codes are negative and the wire has no signed numbers. */
static inline uint32_t cue_code_to_wire(int code) { return (uint32_t)-code; }
static inline cue_code_t cue_code_from_wire(uint32_t code) {
    return code <= (uint32_t)-CUE_ENOUGH ? (cue_code_t)(-(int)code) : CUE_EFAILED;
}
