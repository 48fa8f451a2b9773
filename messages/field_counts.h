/* FIELDS_OF_name for each record and FIELDS_OF_ev_name for each event. */
#pragma once

enum {
    FIELDS_OF_u32,
    FIELDS_OF_u64 = 0,
    FIELDS_OF_text = 0,
#define U32(field) +1
#define U64(field) +1
#define BOOL(field) +1
#define BYTES(field) +1
#define TEXT(field) +1
#define ENUM(type, field, last) +1
#define ONE(record, field) +1
#define LIST(item, field) +1
#define RECORD(name, fields) FIELDS_OF_##name = 0 fields,
#define EVENT(TYPE, name, fields) FIELDS_OF_ev_##name = 0 fields,
#include "table/table.def"
};
