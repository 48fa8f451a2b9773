#include "data/program.h"

#include "base/frame.h"
#include "data/records.h"
#include <stdalign.h>
#include <stdlib.h>

typedef struct {
    cue_program_t *program;
    const cue_functions_t *functions;
    cue_error_t *error;
} loader_t;

static int refuse(const loader_t *self, const char *fault) {
    return cue_error_set(self->error, CUE_EUSAGE, "the stage's plan is malformed: %s", fault);
}

static void *place(const loader_t *self, size_t size) {
    void *memory = cue_arena_try_alloc(&self->program->arena, size);
    if (memory != NULL) return memset(memory, 0, size);
    cue_error_no_memory(self->error);
    return NULL;
}

static int copy(const loader_t *self, cue_bytes_t *bytes) {
    uint8_t *memory = cue_arena_try_alloc(&self->program->arena, bytes->size);
    if (memory == NULL) return cue_error_no_memory(self->error);
    cue_put_bytes(memory, *bytes);
    bytes->data = memory;
    return 0;
}

static int bind(const loader_t *self, const cue_call_t *call, cue_function_kind_t kind,
                cue_bound_call_t *bound) {
    const cue_function_t *function =
        cue_functions_find(self->functions, call->function, kind, self->error);
    if (function == NULL) return self->error->code;
    *bound = (cue_bound_call_t){*function, call->argument};
    return copy(self, &bound->argument); /* to align it */
}

static int bind_order(const loader_t *self, cue_step_t *step) {
    const cue_shuffle_t *shuffle = &step->recipe->shuffle;
    if (shuffle->compare[0] != '\0') {
        const cue_function_t *function =
            cue_functions_find(self->functions, shuffle->compare, CUE_FN_COMPARE, self->error);
        if (function == NULL) return self->error->code;
        step->compare = function->compare;
    }
    if (shuffle->combine.function[0] == '\0') return 0;
    cue_bound_call_t *combine = place(self, sizeof *combine);
    step->combine = combine;
    return combine != NULL ? bind(self, &shuffle->combine, CUE_FN_COMBINE, combine) : CUE_ENOMEM;
}

static int bind_step(const loader_t *self, cue_step_t *step) {
    const cue_recipe_t *recipe = step->recipe;
    if ((recipe->op == CUE_OP_MAP || recipe->op == CUE_OP_SORT) && recipe->parents.count != 1)
        return refuse(self, "a map or a sort needs one parent");
    switch (recipe->op) {
    case CUE_OP_MAP: return bind(self, &recipe->call, CUE_FN_MAP, &step->call);
    case CUE_OP_PARTITION: return bind(self, &recipe->call, CUE_FN_PARTITION, &step->call);
    case CUE_OP_GROUP: return bind(self, &recipe->call, CUE_FN_GROUP, &step->call);
    case CUE_OP_SORT:
        if (recipe->shuffle.combine.function[0] == '\0') step->compare = cue_compare_bytewise;
        return bind_order(self, step);
    case CUE_OP_SHUFFLE: return bind_order(self, step);
    case CUE_OP_RANGE:
        if (recipe->call.argument.size == 2 * sizeof(cue_number_t)) return 0;
        return refuse(self, "a range needs two numbers");
    default: return 0;
    }
}

static int by_id(const void *id, const void *step) {
    uint64_t wanted = *(const uint64_t *)id, found = ((const cue_step_t *)step)->recipe->id;
    return CUE_ORDER(wanted, found);
}

/* Among the first `count` steps; or NULL. */
static cue_step_t *find(const cue_program_t *program, uint64_t id, size_t count) {
    return bsearch(&id, program->steps, count, sizeof *program->steps, by_id);
}

static int load_step(const loader_t *self, size_t index) {
    cue_program_t *program = self->program;
    cue_step_t *step = &program->steps[index];
    const cue_recipe_t *recipe = step->recipe = &program->plan.recipes.items[index];
    if (recipe->id <= (index > 0 ? recipe[-1].id : 0))
        return refuse(self, "its datasets are out of order");
    step->parents = (const cue_step_t **)place(self, recipe->parents.count * sizeof(cue_step_t *));
    if (step->parents == NULL) return CUE_ENOMEM;
    for (size_t i = 0; i < recipe->parents.count && recipe->op != CUE_OP_SHUFFLE; i++) {
        cue_step_t *parent = find(program, recipe->parents.items[i].dataset, index);
        if (parent == NULL) continue;
        program->forks |= parent->is_read;
        parent->is_read = true;
        step->parents[i] = parent;
    }
    int code = bind_step(self, step);
    program->sorters += step->combine != NULL || step->compare != NULL;
    return code;
}

static int load_places(const loader_t *self) {
    cue_program_t *program = self->program;
    const cue_plan_t *plan = &program->plan;
    CUE_EACH(outputs, &plan->inputs) {
        if (outputs->executors.count != outputs->tasks.count)
            return refuse(self, "a map output lacks its task");
        cue_step_t *step = find(program, outputs->shuffle, plan->recipes.count);
        if (step != NULL) step->map_outputs = outputs;
    }
    CUE_EACH(cached, &plan->cached) {
        cue_step_t *step = find(program, cached->dataset, plan->recipes.count);
        if (step != NULL) step->cached = cached;
    }
    CUE_EACH(peer, &plan->peers) {
        cue_heap_t *heap = program->arena.heap;
        if (!cue_map_try_reserve(heap, &program->peers)) return cue_error_no_memory(self->error);
        cue_map_put(heap, &program->peers, peer->executor, (void *)peer);
    }
    return 0;
}

static int load_shuffle(const loader_t *self) {
    cue_program_t *program = self->program;
    cue_step_t *step = &program->shuffle;
    if (program->plan.shuffle.count != 1 || program->plan.shuffle.items[0].partitions == 0)
        return refuse(self, "it names no shuffle to write");
    step->recipe = program->plan.shuffle.items;
    program->sorters++;
    const cue_shuffle_t *shuffle = &step->recipe->shuffle;
    int code = bind_order(self, step);
    if (code != 0 || shuffle->partitioning != CUE_BY_FUNCTION) return code;
    return bind(self, &shuffle->partitioner, CUE_FN_PARTITIONER, &step->partitioner);
}

int cue_program_load(cue_program_t *program, cue_bytes_t plan, const cue_functions_t *functions,
                     cue_error_t *error) {
    const loader_t self = {program, functions, error};
    if (copy(&self, &plan) != 0) return CUE_ENOMEM;
    cue_cursor_t cursor = cue_cursor(plan, &program->arena);
    if (!cue_unpack_plan(&cursor, &program->plan))
        return cursor.fault == cue_fault_no_memory ? cue_error_no_memory(error)
                                                   : refuse(&self, cursor.fault);
    size_t count = program->plan.recipes.count;
    if (count == 0) return refuse(&self, "it has no dataset");
    program->steps = place(&self, count * sizeof *program->steps);
    int code = program->steps != NULL ? 0 : CUE_ENOMEM;
    for (size_t i = 0; i < count && code == 0; i++) code = load_step(&self, i);
    if (code == 0) code = load_places(&self);
    return code == 0 && program->plan.sink == CUE_SINK_SHUFFLE ? load_shuffle(&self) : code;
}

void cue_program_free(cue_program_t *program) {
    cue_map_free(&program->peers);
    cue_arena_free(&program->arena);
}
