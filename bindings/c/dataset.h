/* Datasets as the caller keeps them. dag hears of one only when a job first needs it. */
#pragma once

#include "engine.h"

enum { CUE_MOST_PARTITIONS = 1 << 24 };

typedef struct {
    uint32_t partition, turn; /* the turn keeps one partition's places in the order given */
    cue_place_t place;
} cue_wish_t;

struct cue_dataset {
    cue_engine_t *engine;
    cue_arena_t arena; /* all that the recipe and the advice point to */
    cue_recipe_t recipe;
    cue_determinism_t determinism;
    cue_needs_t needs; /* but for its resources */
    CUE_VECTOR(cue_resource_t) resources;
    CUE_VECTOR(cue_wish_t) wishes;

    bool is_hashed;   /* each key is in the partition that a shuffle by hash would give it */
    bool is_built_on; /* so what it computes can change no more */
    bool is_defined;  /* to dag */
    bool is_changed;  /* since then, and so among the engine's changed datasets */
    bool was_cached;
    cue_link_t link;

    size_t users; /* the caller's handle, its children and its jobs */
    /* Graphs can be any depth, so walks keep their stack in the datasets themselves. */
    cue_dataset_t *below;
    size_t next_parent;

    cue_dataset_t *parents[];
};

/* Whether it is a shuffle, or stands in for one whose keys were in place. */
static inline bool cue_dataset_arranges(const cue_dataset_t *dataset) {
    return dataset->recipe.op == CUE_OP_SHUFFLE || dataset->recipe.op == CUE_OP_SORT;
}

/* ---- These take the lock ---- */

uint64_t cue_dataset_take_id(cue_engine_t *engine);
/* Copies the recipe, which gets an id if it has none. Its dependencies, one for each parent, need
 * name no dataset. */
cue_dataset_t *cue_dataset_new(cue_engine_t *engine, const cue_recipe_t *recipe,
                               cue_dataset_t *const *parents);
/* Replaces 0 by the default. Returns the number, or a code. */
int cue_check_partitions(cue_engine_t *engine, int partitions);

/* ---- These need no lock ---- */

/* 0, or a code if no such function is registered. */
int cue_check_call(const cue_engine_t *engine, cue_call_t call, cue_function_kind_t kind);

/* ---- These are called with the lock held ---- */

/* Posts what dag does not know yet of this dataset and its ancestors, and every change. */
bool cue_dataset_define(cue_dataset_t *dataset);
void cue_dataset_mark_changed(cue_dataset_t *dataset);
void cue_dataset_use(cue_dataset_t *dataset);
void cue_dataset_drop(cue_dataset_t *dataset);
