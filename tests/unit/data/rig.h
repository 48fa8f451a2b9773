/* The least driver that can run stages: one runner, on a real store in a folder of its own. */
#pragma once

#include "data/driver.h"
#include "data/runner.h"
#include <criterion/criterion.h>

typedef uint64_t dataset_t;

typedef struct {
    cue_heap_t heap;
    char folder[64];
    cue_io_t *store, *io;
    cue_functions_t functions;
    cue_settings_t settings;
    cue_gauge_t gauge;
    cue_runner_t *runner;
    CUE_VECTOR(cue_recipe_t) recipes;
    CUE_VECTOR(cue_map_outputs_t) outputs;
    CUE_VECTOR(cue_peer_t) peers;
    cue_plan_t plan;          /* what every stage's plan starts as */
    cue_ev_slot_run_t order;  /* likewise for tasks */
    const cue_report_t *last; /* of the last task */
    uint64_t spilled_bytes;
    cue_error_t error;
} rig_t;

extern rig_t rig;
void rig_start(void);
void rig_stop(void);
#define RIG_SUITE(name) TestSuite(name, .init = rig_start, .fini = rig_stop, .timeout = 120)

/* REGISTER(MAP, map, f) makes f known as "f". */
#define REGISTER(KIND, member, f)                                                                  \
    register_function((cue_function_t){#f, CUE_FN_##KIND, .member = f})
void register_function(cue_function_t function);

cue_bytes_t text(const char *string);
char *path_to(const char *name);
char *write_file(const char *name, cue_bytes_t contents);
char *read_file(const char *path);
/* The names in a folder, each followed by a space. */
char *names_in(const char *folder);
size_t open_descriptors(void);

cue_recipe_t *recipe_of(dataset_t dataset);
dataset_t define(cue_recipe_t recipe);
dataset_t range(int64_t start, int64_t end, uint32_t partitions);
dataset_t records(const cue_record_t *items, size_t count, uint32_t partitions);
/* 0 if it is refused, with rig.error set. */
dataset_t lines(const char *path, uint32_t partitions);
dataset_t generate(const char *function, uint32_t partitions);
/* Over the same partition of one parent, or of two if `second` is not 0. */
dataset_t derive(cue_operator_t op, const char *function, dataset_t first, dataset_t second);
dataset_t map(dataset_t parent, const char *function);
dataset_t unite(dataset_t first, dataset_t second);
dataset_t coalesce(dataset_t parent, uint32_t partitions);
dataset_t shuffle(dataset_t parent, uint32_t partitions, cue_shuffle_t how);
dataset_t sort_by_key(dataset_t parent, const char *compare, uint32_t partitions);

/* Loads the stage that computes the dataset, and writes `shuffled` unless that is 0. */
void load_stage(dataset_t dataset, dataset_t shuffled);
/* True if it succeeded; rig.last is its report. */
bool run_task(uint32_t partition);
/* Runs the map stages that have not run yet. */
bool run_shuffles(void);
cue_map_outputs_t *outputs_of(dataset_t shuffled);

typedef struct {
    cue_record_t record;
    uint32_t partition;
} row_t;
typedef CUE_VECTOR(row_t) rows_t;

/* False if a task failed. */
bool try_collect(dataset_t dataset, rows_t *rows);
rows_t collect(dataset_t dataset);
/* As "key=value key | key ", with bars between partitions and eight bytes shown as a number. */
char *show(dataset_t dataset);
const cue_failure_t *expect_failure(dataset_t dataset, cue_outcome_t outcome, const char *words);
const cue_traffic_t *traffic(void);

#define assert_has(string, words)                                                                  \
    cr_assert(strstr(string, words) != NULL, "'%s' lacks '%s'", string, words)

/* Functions that every rig has. */
cue_map_fn same, increment, split_words;
cue_partition_fn copy_all, add_inputs, count_forever;
cue_group_fn count_values;
cue_compare_fn backwards;

/* ---- Faults ---- */

typedef struct {
    uint64_t calls;   /* of allocation and io so far */
    uint64_t fail_at; /* the call that fails; 0 for none */
    uint64_t reads;
    bool is_armed;
} faults_t;
extern faults_t faults;
/* Counts and fails calls of the io, and hides whether its files are in memory. */
cue_io_t *faulty_io(cue_io_t *inner);
