/* A set's plan, made ready to run: checked, with its functions found and its lists joined up. */
#pragma once

#include "data/task.h"

typedef struct cue_step cue_step_t;
struct cue_step {
    const cue_recipe_t *recipe;
    const cue_step_t **parents; /* one for each dependency; NULL if the plan leaves it out */
    bool is_read;               /* by a later step */
    cue_bound_call_t call, partitioner;
    const cue_bound_call_t *combine;      /* or NULL */
    cue_compare_fn *compare;              /* or NULL */
    const cue_map_outputs_t *map_outputs; /* or NULL */
    const cue_cached_t *cached;           /* or NULL */
};

typedef struct {
    cue_arena_t arena;
    cue_plan_t plan;
    cue_step_t *steps;  /* one for each recipe */
    cue_step_t shuffle; /* that the sink writes */
    cue_map_t peers;    /* of cue_peer_t, by executor */
    size_t sorters;     /* that one task may need */
    bool forks;         /* some dataset is read more than once */
} cue_program_t;

/* The program starts as zeros but for its arena's heap, and must be freed even if this fails. */
int cue_program_load(cue_program_t *program, cue_bytes_t plan, const cue_functions_t *functions,
                     cue_error_t *error);
void cue_program_free(cue_program_t *program);
