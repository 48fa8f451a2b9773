#include "codec.h"

#include <inttypes.h>

enum { ITEMS_SHOWN = 16 };

static void print_u32(FILE *out, const uint32_t *number) { fprintf(out, "%" PRIu32, *number); }
static void print_u64(FILE *out, const uint64_t *number) { fprintf(out, "%" PRIu64, *number); }
static void print_text(FILE *out, const cue_text_t *text) { fprintf(out, "\"%s\"", *text); }

/* Starts a field, if it is worth showing. */
static bool label(FILE *out, const char **gap, const char *name, bool shown) {
    if (!shown) return false;
    fprintf(out, "%s%s=", *gap, name);
    *gap = " ";
    return true;
}

#define SHOW(field, shown) if (label(out, &gap, #field, shown))
#define U32(field) SHOW(field, self->field != 0) print_u32(out, &self->field);
#define U64(field) SHOW(field, self->field != 0) print_u64(out, &self->field);
#define BOOL(field) SHOW(field, self->field) fputs("true", out);
#define BYTES(field) SHOW(field, self->field.size > 0) fprintf(out, "%zuB", self->field.size);
#define TEXT(field) SHOW(field, self->field && * self->field) print_text(out, &self->field);
#define ENUM(type, field, last) SHOW(field, self->field != 0) fprintf(out, "%d", (int)self->field);
#define ONE(record, field) SHOW(field, true) print_##record(out, &self->field);
#define LIST(item, field)                                                                          \
    SHOW(field, self->field.count > 0) {                                                           \
        for (size_t i = 0; i < self->field.count && i < ITEMS_SHOWN; i++) {                        \
            fputs(i == 0 ? "[" : " ", out);                                                        \
            print_##item(out, &self->field.items[i]);                                              \
        }                                                                                          \
        fputs(self->field.count > ITEMS_SHOWN ? " ...]" : "]", out);                               \
    }
#define RECORD(name, fields)                                                                       \
    static __attribute__((unused)) void print_##name(FILE *out, const cue_##name##_t *self) {      \
        const char *gap = "";                                                                      \
        (void)self, (void)gap;                                                                     \
        fputc('(', out);                                                                           \
        fields fputc(')', out);                                                                    \
    }
#define EVENT(TYPE, name, fields) RECORD(ev_##name, fields)
#include "table/table.def"

const char *cue_table_text(void) {
    return
#define RECORD(name, fields) #name #fields
#define EVENT(TYPE, name, fields) #name #fields
#include "table/table.def"
        ;
}

const char *cue_event_name(cue_event_type_t type) {
    static const char *const names[] = {
#define RECORD(name, fields)
#define EVENT(TYPE, name, fields) #TYPE,
#include "table/table.def"
    };
    return names[type];
}

void cue_print_event(FILE *out, const cue_event_t *event) {
    fputs(cue_event_name(event->type), out);
    switch (event->type) {
#define RECORD(name, fields)
#define EVENT(TYPE, name, fields)                                                                  \
    case CUE_EV_##TYPE:                                                                            \
        print_ev_##name(out, &event->name);                                                        \
        break;
#include "table/table.def"
    case CUE_EVENT_TYPES: break;
    }
}
