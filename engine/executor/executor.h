/* The executor: its queue, its slots and its blocks.
 *
 * The executor:  JOINING -> SERVING -> DRAINING -> GONE, or from any of them straight to GONE.
 * A task:        WAITING -> RUNNING -> COMMITTING -> reported, skipping what does not apply.
 *                RUNNING -> STOPPING -> reported, when it is killed or out of time.
 *
 * 1. Every launch is reported exactly once, unless the executor is gone first.
 * 2. The tasks in slots never hold more cores or resources than there are.
 * 3. Booked tasks start before queued ones, and each kind in the order of launch.
 * 4. The backend hears of everything in the order that it happened. */
#pragma once

#include "config/settings.h"
#include "executor/ledger.h"
#include "executor/resources.h"

typedef struct {
    uint64_t id;
    cue_arena_t memory;
    cue_needs_t needs;
    cue_bytes_t plan;
    bool commits, closed;
    bool *loaded; /* by slot */
    size_t tasks; /* that are here now */
} cue_open_set_t;

typedef enum { CUE_WAITING, CUE_RUNNING, CUE_STOPPING, CUE_COMMITTING } cue_work_state_t;

/* A task that was launched here. */
typedef struct {
    uint64_t task;
    cue_open_set_t *set;
    uint32_t partition, number, slot;
    cue_work_state_t state;
    bool queued, announced, out_of_time;
    uint64_t started_us;
    uint64_t deadline_us; /* to start, to finish or to stop, as its state goes */
    cue_link_t link;      /* in booked, queued or spare */
} cue_work_t;

typedef struct {
    cue_work_t *work;
    cue_arena_t memory;  /* for the task that it holds */
    cue_report_t report; /* while that one is committing */
} cue_slot_t;

typedef enum { CUE_JOINING, CUE_SERVING, CUE_DRAINING, CUE_GONE } cue_executor_state_t;

typedef struct {
    cue_heap_t *heap;
    const cue_settings_t *settings;
    cue_outbox_t *outbox; /* of this step */
    uint64_t now_us;      /* likewise */

    cue_executor_state_t state;
    uint32_t number, cores, free_cores;
    uint64_t heard_us, beat_at_us;

    cue_slot_t *slots; /* one for each core */
    CUE_VECTOR(uint32_t) idle_slots;
    cue_units_t units;
    cue_map_t sets, work;
    cue_chain_t booked, queued, spare;
    cue_ledger_t ledger;

    cue_buffer_t reports; /* events for the backend that are being held */
    uint64_t report_by_us;
    size_t deepest_queue; /* since reports were last sent */
} cue_executor_t;

/* ---- executor.c ---- */

/* Whatever goes to the backend is packed here, and sent as cue_executor_report_by says. */
#define CUE_REPORT(self, name, ...)                                                                \
    CUE_PACK((self)->heap, &(self)->reports, name, .executor = (self)->number, __VA_ARGS__)
void cue_executor_report_by(cue_executor_t *self, uint64_t delay_us);
void cue_executor_leave(cue_executor_t *self, cue_leaving_t why, const char *reason);

/* ---- work.c ---- */

void cue_work_open_set(cue_executor_t *self, const cue_ev_set_open_t *open);
void cue_work_close_set(cue_executor_t *self, uint64_t id);
void cue_work_launch(cue_executor_t *self, const cue_ev_launch_t *launch);
void cue_work_body_ended(cue_executor_t *self, const cue_ev_slot_ended_t *ended);
void cue_work_commit_answered(cue_executor_t *self, const cue_ev_commit_answer_t *answer);
void cue_work_kill(cue_executor_t *self, uint64_t task);
void cue_work_return_all(cue_executor_t *self, cue_chain_t *waiting);
/* Acts on the deadlines that have passed, and asks to be woken for the rest. */
void cue_work_check_deadlines(cue_executor_t *self);
