/* The task, health and speculation machines with real executor machines, on a virtual clock. The
 * rig plays dag, the wires and the slots, and checks what must always hold. */
#pragma once

#include "config/settings.h"
#include <criterion/criterion.h>

#define MS UINT64_C(1000)
#define SECONDS (1000 * MS)
enum { MOST_EXECUTORS = 16, MOST_CORES = 16, MOST_SETS = 64, WIRE_US = 30 };

/* What a task does. */
typedef struct {
    uint64_t run_us;
    cue_outcome_t outcome;
    bool kills_executor;
} deed_t;
typedef deed_t script_fn(const cue_ev_slot_run_t *run);

typedef struct {
    uint32_t count;
    uint64_t run_us;                     /* of each task, if there is no script */
    script_fn *script;                   /* may be NULL */
    uint32_t *successes;                 /* by partition, less those that were resubmitted */
    uint32_t outcomes[CUE_RETURNED + 1]; /* that dag heard of */
    uint32_t booked, queued, given_up, stuck, unstuck;
    uint32_t runs_on[MOST_EXECUTORS + 1];
    uint64_t slot_us, retired_at_us;
    cue_needs_t needs; /* as executors were told, but for the resources */
    bool retired, aborted;
    char message[512]; /* the last of an abort, a stuck set or a task given up */
} set_t;

typedef struct {
    uint64_t set, counted_until_us, ends_us;
    deed_t deed;
    bool busy;
} slot_t;

typedef struct {
    cue_machine_t machine;
    slot_t slots[MOST_CORES];
    bool alive;
} executor_t;

typedef struct {
    uint64_t at_us;
    cue_address_t from, to;
    cue_bytes_t frame;
} parcel_t;

typedef struct {
    cue_heap_t heap;
    cue_settings_t settings, executor_settings;
    uint64_t now_us;
    cue_machine_t tasks, health, speculation;
    executor_t executors[MOST_EXECUTORS + 1]; /* by number */
    set_t sets[MOST_SETS + 1];                /* likewise */
    uint32_t executor_count, set_count, returned;
    CUE_VECTOR(parcel_t) parcels;
    size_t delivered;
    uint32_t heard[CUE_EVENT_TYPES]; /* events that left tasks, by type */
    uint32_t notices[CUE_FAULT_INJECTED + 1];
    uint32_t frames_to[CUE_EXECUTOR_BASE]; /* from tasks */
    char warning[512], answer[512];        /* the last of each */
} rig_t;

extern rig_t rig;

/* Takes keys and values, up to a NULL. The master is sim[1,16] unless they say otherwise. */
void rig_start(const char *const *pairs);
#define START(...) rig_start((const char *const[]){__VA_ARGS__ __VA_OPT__(, ) NULL})
/* Pools "1", "2" and "4" of those weights. Call before anything else happens. */
void rig_declare_weighted_pools(void);
void rig_stop(void);
#define RIG_SUITE(name) TestSuite(name, .fini = rig_stop, .timeout = 300)

/* Each executor has a host of its own, "hNUMBER". */
uint32_t rig_join(uint32_t cores, uint32_t gpus);
void rig_lose(uint32_t executor, bool blames_app);
void rig_drain(uint32_t executor);

/* Fills in the set's number; and its stage and job, as the same, where they are 0. */
set_t *rig_submit(uint64_t run_us, script_fn *script, cue_ev_set_submit_t submit);
#define SUBMIT(run_us, ...) rig_submit(run_us, NULL, (cue_ev_set_submit_t){__VA_ARGS__})
#define SUBMIT_SCRIPT(script, ...) rig_submit(0, script, (cue_ev_set_submit_t){__VA_ARGS__})
#define IN_POOL(name) .names_pool = true, .pool = (name)
/* Has every one of `count` tasks prefer that executor. */
cue_preference_list_t rig_prefer(uint32_t count, uint32_t executor);

/* Hands tasks an event at once. */
void rig_send(const cue_event_t *event);
const char *rig_why(const set_t *set);

void rig_run_for(uint64_t time_us);
void rig_run_until_retired(const set_t *set);
/* Runs until nothing is left to happen, and checks that no machine holds anything. */
void rig_finish(void);

void rig_assert_each_succeeded_once(const set_t *set);
#define HAS(text, part) cr_assert(strstr(text, part) != NULL, "'%s' lacks '%s'", text, part)
