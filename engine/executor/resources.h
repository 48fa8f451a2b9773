/* Which slot holds each address of an executor's named resources. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "events.h"

typedef struct {
    const char *name, *address;
    const void *holder; /* NULL while it is free */
} cue_unit_t;

typedef CUE_VECTOR(cue_unit_t) cue_units_t;

void cue_units_declare(cue_units_t *units, cue_heap_t *heap, cue_addresses_list_t resources);
bool cue_units_suffice(const cue_units_t *units, cue_resource_list_t wanted);
/* Gives the holder the first free addresses. Returns, in the arena, each name with them joined. */
cue_property_list_t cue_units_grant(cue_units_t *units, cue_resource_list_t wanted,
                                    const void *holder, cue_arena_t *arena);
void cue_units_take_back(cue_units_t *units, const void *holder);
