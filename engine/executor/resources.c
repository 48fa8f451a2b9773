#include "executor/resources.h"

void cue_units_declare(cue_units_t *units, cue_heap_t *heap, cue_addresses_list_t resources) {
    CUE_EACH(resource, &resources) {
        const char *name = cue_copy_text(heap, resource->name);
        CUE_EACH(address, &resource->addresses)
            CUE_PUSH(heap, units, (cue_unit_t){name, cue_copy_text(heap, *address)});
    }
}

static bool is_free(const cue_unit_t *unit, const char *name) {
    return unit->holder == NULL && strcmp(unit->name, name) == 0;
}

bool cue_units_suffice(const cue_units_t *units, cue_resource_list_t wanted) {
    CUE_EACH(resource, &wanted) {
        uint32_t found = 0;
        CUE_EACH(unit, units) found += is_free(unit, resource->name);
        if (found < resource->amount) return false;
    }
    return true;
}

static const char *grant(cue_units_t *units, const cue_resource_t *resource, const void *holder,
                         cue_arena_t *arena) {
    size_t room = 1;
    CUE_EACH(unit, units) room += strlen(unit->address) + 1;
    char *joined = cue_arena_alloc(arena, room), *end = joined;
    uint32_t granted = 0;
    *end = '\0';
    CUE_EACH(unit, units) {
        if (granted == resource->amount || !is_free(unit, resource->name)) continue;
        unit->holder = holder;
        end = stpcpy(stpcpy(end, granted++ > 0 ? "," : ""), unit->address);
    }
    return joined;
}

cue_property_list_t cue_units_grant(cue_units_t *units, cue_resource_list_t wanted,
                                    const void *holder, cue_arena_t *arena) {
    if (wanted.count == 0) return (cue_property_list_t){0};
    cue_property_t *grants = cue_arena_alloc(arena, wanted.count * sizeof *grants);
    for (size_t i = 0; i < wanted.count; i++)
        grants[i] =
            (cue_property_t){wanted.items[i].name, grant(units, &wanted.items[i], holder, arena)};
    return (cue_property_list_t){grants, wanted.count};
}

void cue_units_take_back(cue_units_t *units, const void *holder) {
    CUE_EACH(unit, units) {
        if (unit->holder == holder) unit->holder = NULL;
    }
}
