#include "data/functions.h"

#include "data/driver.h"
#include "data/records.h"

static const char OURS[] = "cue.";

static const cue_function_t BUILT_IN[] = {
    {CUE_SUM_INT, CUE_FN_COMBINE, .combine = cue_sum_int},
    {CUE_SUM_DOUBLE, CUE_FN_COMBINE, .combine = cue_sum_double},
    {CUE_CONCAT, CUE_FN_COMBINE, .combine = cue_concat},
    {CUE_SAMPLE_KEYS, CUE_FN_PARTITION, .partition = cue_sample_keys},
    {CUE_BYTEWISE, CUE_FN_COMPARE, .compare = cue_compare_bytewise},
};

static const char *const KINDS[] = {"map",     "partition",   "group",
                                    "combine", "partitioner", "compare"};

int cue_compare_bytewise(cue_bytes_t a, cue_bytes_t b) {
    size_t shared = CUE_MIN(a.size, b.size);
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return order != 0 ? order : CUE_ORDER(a.size, b.size);
}

int cue_concat(cue_task_t *task, cue_total_t *total, cue_bytes_t value) {
    uint8_t *joined = cue_scratch(task, total->size + value.size);
    if (joined == NULL) return CUE_ENOMEM;
    cue_put_bytes(cue_put_bytes(joined, cue_bytes(total->data, total->size)), value);
    *total = (cue_total_t){joined, total->size + value.size};
    return 0;
}

static bool is_ours(const char *name) { return strncmp(name, OURS, sizeof OURS - 1) == 0; }

int cue_functions_add(cue_functions_t *functions, cue_heap_t *heap, const cue_function_t *function,
                      cue_error_t *error) {
    const char *name = function->name;
    if (name == NULL || name[0] == '\0')
        return cue_error_set(error, CUE_EUSAGE, "a function needs a name");
    if (function->map == NULL)
        return cue_error_set(error, CUE_EUSAGE, "the function to register as '%s' is NULL", name);
    if (is_ours(name))
        return cue_error_set(error, CUE_EUSAGE,
                             "cannot register '%s': names that begin '%s' are reserved", name,
                             OURS);
    if (cue_map_get_named(&functions->by_name, name) != NULL)
        return cue_error_set(error, CUE_EUSAGE, "a function named '%s' is already registered",
                             name);

    size_t name_size = strlen(name) + 1;
    if (!cue_map_try_reserve(heap, &functions->by_name)) return cue_error_no_memory(error);
    cue_function_t *copy = cue_try_alloc(heap, sizeof *copy + name_size);
    if (copy == NULL) return cue_error_no_memory(error);
    *copy = *function;
    copy->name = memcpy(copy + 1, name, name_size);
    cue_map_put_named(heap, &functions->by_name, copy->name, copy);
    return 0;
}

static const cue_function_t *find_named(const cue_functions_t *functions, const char *name) {
    if (!is_ours(name)) return cue_map_get_named(&functions->by_name, name);
    for (size_t i = 0; i < CUE_LENGTH(BUILT_IN); i++)
        if (strcmp(BUILT_IN[i].name, name) == 0) return &BUILT_IN[i];
    return NULL;
}

const cue_function_t *cue_functions_find(const cue_functions_t *functions, const char *name,
                                         cue_function_kind_t kind, cue_error_t *error) {
    if (name == NULL) name = "";
    const cue_function_t *function = find_named(functions, name);
    if (function != NULL && function->kind == kind) return function;
    if (function == NULL)
        cue_error_set(error, CUE_EUSAGE, "no %s function named '%s' is registered", KINDS[kind],
                      name);
    else
        cue_error_set(error, CUE_EUSAGE, "'%s' is registered as a %s function, not a %s function",
                      name, KINDS[function->kind], KINDS[kind]);
    return NULL;
}
