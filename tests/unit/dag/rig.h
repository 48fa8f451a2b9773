/* The stage scheduler alone, with the test playing both the caller and the task scheduler. Every
 * test ends by checking that nothing is left over. */
#pragma once

#include "base/map.h"
#include "config/settings.h"
#include <criterion/criterion.h>

/* Executors of two cores, on the hosts "a" to "d". */
enum { NOWHERE, A, B, C, D };

typedef const cue_ev_set_submit_t *set_t;

typedef struct {
    cue_heap_t heap;
    cue_arena_t memory;
    cue_settings_t settings; /* a test may change them before its first job */
    cue_machine_t dag;
    uint64_t now_us, jobs, tasks;
    CUE_VECTOR(cue_ev_dataset_define_t *) datasets; /* by id - 1 */
    size_t defined;
    CUE_VECTOR(const cue_event_t *) heard; /* all that dag has sent */
    size_t sets_seen;                      /* up to here, among those */
} rig_t;

extern rig_t rig;

void rig_start(void);
void rig_end(void);
#define RIG_SUITE(name) TestSuite(name, .init = rig_start, .fini = rig_end, .timeout = 120)

/* Steps one event, through the codec. TELL also ends the batch. */
void rig_step(const cue_event_t *event);
void rig_rest(void);
#define TELL(name, ...) (rig_step(CUE_EVENT(name, __VA_ARGS__)), rig_rest())
void pass_ms(uint64_t ms);

/* LIST(cue_u32_t, 1, 2) initialises a list. */
#define LIST(type, ...)                                                                            \
    { (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type) }

/* ---- The caller. Datasets are defined with the next job, and can be edited until then ---- */

uint64_t source(uint32_t partitions);
uint64_t mapped(uint64_t parent);
uint64_t zipped(uint64_t first, uint64_t second);
uint64_t shuffled(uint64_t parent, uint32_t partitions);
uint64_t repartitioned(uint64_t parent, uint32_t partitions);
cue_ev_dataset_define_t *edit(uint64_t dataset);
uint64_t cached(uint64_t dataset);
uint64_t declared(uint64_t dataset, cue_determinism_t level);
void define_new(void);
void redefine(uint64_t dataset);

uint64_t submit_order(cue_ev_job_submit_t order);
#define SUBMIT(...) submit_order((cue_ev_job_submit_t){.dataset = __VA_ARGS__})
#define PROPERTY(key, value) .properties = LIST(cue_property_t, {key, value})

/* ---- The task scheduler ---- */

void join(uint32_t executor, const char *host);
void lose(uint32_t executor);
/* The sets in the order of their submission. try_next_set gives NULL when there is no more. */
set_t try_next_set(void);
set_t next_set(void);
uint32_t partition_of(set_t set, uint32_t task);
cue_plan_t plan_of(set_t set);
cue_attempt_t attempt_at(set_t set, uint32_t partition, uint32_t executor);

/* Gives the task a fresh id unless the report has one, and returns it. */
uint64_t end_task(set_t set, uint32_t partition, uint32_t executor, cue_report_t report);
#define END_WITH(set, partition, executor, how, ...)                                               \
    end_task(set, partition, executor,                                                             \
             (cue_report_t){.outcome = (how), .traffic = {&(cue_traffic_t){__VA_ARGS__}, 1}})
uint64_t succeed(set_t set, uint32_t partition, uint32_t executor);
void succeed_caching(set_t set, uint32_t partition, uint32_t executor, uint64_t dataset);
void fail_fetch(set_t set, uint32_t partition, uint64_t shuffle, uint32_t map, uint32_t holder);
void retire(set_t set);
/* Every task succeeds, and the set retires. With `spread`, partition 0 is on A, 1 on B and so on.
 */
void complete(set_t set, uint32_t executor);
void spread(set_t set);
void abort_set(set_t set, const char *message);

/* ---- What dag has said ---- */

size_t count_of(cue_event_type_t type);
const cue_event_t *nth_of(cue_event_type_t type, size_t n);
#define COUNT(name) count_of((cue_event_type_t)CUE_TYPE_OF_##name)
#define NTH(name, n) (&nth_of((cue_event_type_t)CUE_TYPE_OF_##name, n)->name)
#define LAST(name) NTH(name, COUNT(name) - 1)
/* NULL while the job runs. */
const cue_ev_job_ended_t *end_of(uint64_t job);
/* Each lasts as long as the test. */
const char *partitions_of(set_t set);                /* "0 2" */
const char *places_of(set_t set, uint32_t task);     /* "a b/2": hosts, or host/executor */
const char *holders_of(set_t set, uint64_t shuffle); /* "AB-": by map partition */
const char *notices(void); /* since the last call: "job 0, plan 1<0, start 1.0, end 1.0, done 0" */
size_t releases_of(cue_block_kind_t kind, uint64_t owner);

/* Criterion's macros evaluate their arguments again on failure, so these take them once. */
void expect_text(const char *actual, const char *expected, bool whole, int line);
void expect_end(uint64_t job, cue_code_t code, const char *part, int line);
set_t expect_set(uint64_t stage, const char *partitions, int line);
#define SAME(actual, expected) expect_text(actual, expected, true, __LINE__)
#define HAS(actual, part) expect_text(actual, part, false, __LINE__)
#define SUCCEEDED(job) expect_end(job, CUE_OK, "", __LINE__)
#define FAILED(job, part) expect_end(job, CUE_EFAILED, part, __LINE__)
#define ENDED(job, code, part) expect_end(job, code, part, __LINE__)
#define NEXT_SET(stage, partitions) expect_set(stage, partitions, __LINE__)
#define NO_SET() cr_assert_null(try_next_set())
#define RUNNING(job) cr_assert_null(end_of(job))
