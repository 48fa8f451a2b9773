/* Accumulators. A tally is what one function has added to one of them over one partition. */
#include "data/driver.h"
#include "data/records.h"
#include "data/task.h"
#include <stdalign.h>

static const alignas(max_align_t) char NO_ARGUMENT[1];

struct cue_tally {
    const cue_task_t *owner;
    cue_bound_call_t call;
    cue_task_t combiner;
    cue_buffer_t total;
    char name[];
};

static int start_tally(cue_task_t *task, const char *name, const char *combine, cue_bytes_t value) {
    cue_body_t *body = task->body;
    const cue_function_t *function =
        cue_functions_find(body->functions, combine, CUE_FN_COMBINE, body->aside);
    if (function == NULL)
        return cue_body_fail(body, CUE_UNRETRYABLE, CUE_EUSAGE, "accumulator '%s': %s", name,
                             body->aside->message);
    size_t name_size = strlen(name) + 1;
    cue_tally_t *tally = cue_try_alloc(body->report_heap, sizeof *tally + name_size);
    if (tally == NULL || !cue_try_append(body->report_heap, &tally->total, value) ||
        !cue_map_try_reserve(body->heap, &task->tallies) ||
        !CUE_TRY_RESERVE(body->heap, &body->tallies, 1) ||
        !CUE_TRY_RESERVE(body->report_heap, &body->updates, body->tallies.count + 1))
        return cue_body_no_memory(body);
    tally->owner = task;
    tally->call = (cue_bound_call_t){*function, {NO_ARGUMENT, 0}};
    tally->combiner = (cue_task_t){body, &tally->call, task->partition};
    cue_map_put_named(body->heap, &task->tallies, memcpy(tally->name, name, name_size), tally);
    body->tallies.items[body->tallies.count++] = tally;
    return 0;
}

int cue_accumulate(cue_task_t *task, const char *name, const char *combine, cue_bytes_t value) {
    cue_body_t *body = task->body;
    if (body->error->code != 0) return body->error->code;
    if (task->dataset == 0)
        return cue_body_fail(body, CUE_UNRETRYABLE, CUE_EUSAGE,
                             "function '%s' is of a kind that cannot add to accumulators",
                             task->call->function.name);
    if (name == NULL || name[0] == '\0' || combine == NULL)
        return cue_body_fail(body, CUE_UNRETRYABLE, CUE_EUSAGE,
                             "an accumulator needs a name and a combine function");
    int code = cue_task_check_size(task, 0, value.size);
    if (code != 0) return code;
    cue_tally_t *tally = cue_map_get_named(&task->tallies, name);
    if (tally == NULL) return start_tally(task, name, combine, value);
    if (strcmp(tally->call.function.name, combine) != 0)
        return cue_body_fail(body, CUE_UNRETRYABLE, CUE_EUSAGE,
                             "accumulator '%s' is combined with both '%s' and '%s'", name,
                             tally->call.function.name, combine);
    return cue_task_fold(&tally->combiner, body->report_heap, &tally->total, value);
}

int cue_counter_add(cue_task_t *task, const char *name, int64_t amount) {
    cue_number_t room;
    return cue_accumulate(task, name, CUE_SUM_INT, cue_int(&room, amount));
}

cue_update_list_t cue_body_list_updates(cue_body_t *body) {
    for (size_t i = 0; i < body->tallies.count; i++) {
        const cue_tally_t *tally = body->tallies.items[i];
        if (!tally->owner->is_complete) continue;
        body->updates.items[body->updates.count++] =
            (cue_update_t){tally->owner->dataset, tally->owner->partition, tally->name,
                           tally->call.function.name, cue_buffer_bytes(&tally->total)};
    }
    return (cue_update_list_t)CUE_AS_LIST(&body->updates);
}

int cue_merge_update(const cue_functions_t *functions, const cue_update_t *update, cue_heap_t *heap,
                     cue_buffer_t *total, cue_error_t *error) {
    const cue_function_t *function =
        cue_functions_find(functions, update->combine, CUE_FN_COMBINE, error);
    if (function == NULL) return error->code;
    error->code = 0;
    cue_heap_t scratch = {0};
    cue_body_t body = {.functions = functions,
                       .gauge = &(cue_gauge_t){0},
                       .order = &(cue_ev_slot_run_t){.partition = update->partition},
                       .plan = &(cue_plan_t){0},
                       .error = error,
                       .heap = &scratch};
    cue_task_t task = {&body, &(cue_bound_call_t){*function, {NO_ARGUMENT, 0}}, update->partition};
    /* A user's function may change the total and then fail, so it works on a copy. */
    bool in_place = function->combine == cue_concat;
    cue_buffer_t copy = {0};
    int code = in_place || cue_try_append(heap, &copy, cue_buffer_bytes(total))
                   ? cue_task_fold(&task, heap, in_place ? total : &copy, update->value)
                   : cue_error_no_memory(error);
    if (code == 0 && !in_place) {
        cue_buffer_t old = *total;
        *total = copy;
        copy = old;
    }
    CUE_VECTOR_FREE(&copy);
    cue_heap_clear(&scratch);
    return code;
}
