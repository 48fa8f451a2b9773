/* Fault plans: what is to go wrong, and at which point of a job's progress. The sentences are in
 * docs/fault-injection.md. */
#pragma once

#include "config/settings.h"

enum { CUE_PLAN_MOST_FAULTS = 1000 };

typedef enum { CUE_FAULT_FAIL, CUE_FAULT_KILL, CUE_FAULT_WIPE, CUE_FAULT_STALL } cue_fault_kind_t;

/* As a target: whichever task or executor is at hand; and each task. */
enum { CUE_FAULT_ANY = -1, CUE_FAULT_EVERY = -2 };

typedef struct {
    cue_fault_kind_t kind;
    int32_t target; /* a partition for CUE_FAULT_FAIL, else an executor */
    uint64_t stage;
    uint32_t percent;  /* of the stage's tasks that must have succeeded first */
    uint32_t times;    /* that a task fails */
    uint64_t stall_us; /* for CUE_FAULT_STALL */
    uint32_t number;   /* its place in the plan, from 1; 0 if it was drawn from a seed */
    const char *sentence;
} cue_fault_t;

typedef CUE_VECTOR(cue_fault_t) cue_fault_plan_t;

static inline bool cue_faults_wanted(const cue_settings_t *settings) {
    return settings->faults_seeded || settings->faults_plan != NULL;
}

/* Appends the faults of the plan in the settings, if any. The heap must be guarded. */
int cue_fault_plan_parse(const cue_settings_t *settings, cue_heap_t *heap, cue_fault_plan_t *plan,
                         cue_error_t *error);

/* Appends the faults that a seed gives a stage: at least one, and always the same. */
void cue_fault_plan_draw(uint64_t seed, const cue_plan_t *stage, cue_heap_t *heap,
                         cue_fault_plan_t *plan);
