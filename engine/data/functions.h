/* Code by name. A registry is filled in before it is shared, and is read-only after that. */
#pragma once

#include "base/error.h"
#include "base/map.h"

typedef enum {
    CUE_FN_MAP,
    CUE_FN_PARTITION,
    CUE_FN_GROUP,
    CUE_FN_COMBINE,
    CUE_FN_PARTITIONER,
    CUE_FN_COMPARE
} cue_function_kind_t;

typedef struct {
    const char *name;
    cue_function_kind_t kind;
    union {
        cue_map_fn *map;
        cue_partition_fn *partition;
        cue_group_fn *group;
        cue_combine_fn *combine;
        cue_partitioner_fn *partitioner;
        cue_compare_fn *compare;
    };
} cue_function_t;

/* Starts as all zeros. It holds users' functions; those that begin "cue." are found without it. */
typedef struct {
    cue_map_t by_name; /* of cue_function_t */
} cue_functions_t;

/* Copies the function and its name into the heap. Refuses a name that is empty, taken or ours. */
int cue_functions_add(cue_functions_t *functions, cue_heap_t *heap, const cue_function_t *function,
                      cue_error_t *error);

/* NULL, with CUE_EUSAGE, if there is none of that name and kind. */
const cue_function_t *cue_functions_find(const cue_functions_t *functions, const char *name,
                                         cue_function_kind_t kind, cue_error_t *error);
