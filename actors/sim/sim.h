/* The simulator: the production machines on one thread and a virtual clock. */
#pragma once

#include "runtime.h"
#include <stdio.h>

/* The runtime of the master sim[W,C]: a calm world, in which users' files are the real ones. */
cue_runtime_t *cue_sim_start(const cue_client_t *client, cue_error_t *error);

/* ---- For `stagecue simulate` and tests, which direct a world from one thread ---- */

typedef struct cue_world cue_world_t;

#define CUE_HAZARDS(X)                                                                             \
    X(CRASH, "crash")                                                                              \
    X(DRAIN, "drain")                                                                              \
    X(FREEZE, "freeze")                                                                            \
    X(SLOWNESS, "slowness")                                                                        \
    X(PARTITION, "partition")                                                                      \
    X(DISCONNECTION, "disconnection")                                                              \
    X(DELAY, "delay")                                                                              \
    X(TASK_ERROR, "task error")                                                                    \
    X(SLOT_CRASH, "crash of a process slot")                                                       \
    X(STUBBORN_TASK, "task that will not stop")                                                    \
    X(BROKEN_FETCH, "broken block transfer")                                                       \
    X(LOST_BLOCK, "lost block")                                                                    \
    X(DAMAGED_BLOCK, "damaged block")                                                              \
    X(FULL_DISK, "full disk")

typedef enum {
#define X(name, words) CUE_HAZARD_##name,
    CUE_HAZARDS(X)
#undef X
        CUE_HAZARD_KINDS
} cue_hazard_t;

const char *cue_hazard_name(cue_hazard_t hazard);

typedef struct {
    uint64_t task_us;     /* how long a typical body takes */
    uint32_t stragglers;  /* one body in this many takes far longer; 0 for none */
    uint32_t late_frames; /* likewise for frames */
    uint32_t hazards;     /* a bit for each cue_hazard_t that may strike */
    uint32_t strikes;     /* how many more may */
    uint32_t strike_gap;  /* frames between them, on average */
    /* A frame with this event is often held up while a fault strikes, so that the two cross.
     * CUE_EV_HELLO, which is 0, stands for none. */
    cue_event_type_t ambushed;
} cue_climate_t;

/* Sees everything, in the order that it happens. Executor N is CUE_EXECUTOR_BASE + N. */
typedef struct {
    void *context;
    /* A machine is about to take this event; or has just put it in its outbox. A REST stands
     * for the TICK before it too. */
    void (*heard)(void *context, cue_address_t by, const cue_event_t *event, uint64_t now_us);
    void (*said)(void *context, cue_address_t to, const cue_event_t *event);
    /* A body has run. `harmed` if it met a fault, or a block that was not there. */
    void (*ran)(void *context, const cue_report_t *report, bool harmed);
    /* The executor is 0 if the fault is the driver's. */
    void (*struck)(void *context, cue_hazard_t hazard, uint32_t executor);
} cue_observer_t;

/* What an attempt does in place of its body. */
typedef struct {
    uint64_t duration_us;
    const char *failure; /* NULL for a success */
} cue_sim_act_t;

typedef struct {
    uint32_t executors_per_host, hosts_per_rack;
    cue_observer_t observer;
    FILE *trace; /* or NULL */
    /* If there is a script, no body runs. It takes the observer's context. */
    cue_sim_act_t (*script)(void *context, const cue_ev_slot_run_t *order);
} cue_direction_t;

/* Takes charge of a runtime from cue_sim_start that has not moved yet. Users' files are then in
 * memory too, and start as the one empty folder "/sim". */
cue_world_t *cue_sim_direct(cue_runtime_t *runtime, const cue_direction_t *direction);

/* An executor that comes and goes by itself, as one started by hand does. */
typedef struct {
    const char *host;
    uint32_t cores;
    uint64_t joins_us, leaves_us; /* the second may be CUE_NEVER */
    bool drains;                  /* it finishes its tasks before it leaves */
} cue_sim_guest_t;

/* Before the world moves. The guest must outlive it. Returns 0 or CUE_ENOMEM. */
int cue_sim_invite(cue_world_t *world, const cue_sim_guest_t *guest);
/* For an observer that has seen one of the driver's actors say something to another: holds that
 * frame back, and those behind it. */
void cue_sim_delay(cue_world_t *world, cue_address_t from, cue_address_t to, uint64_t delay_us);

void cue_sim_set_climate(cue_world_t *world, cue_climate_t climate);
/* Ends the faults in force, and lets no more strike. */
void cue_sim_heal(cue_world_t *world);
/* For a task's function to ask, as often as it likes: whether it is to fail now. */
bool cue_sim_task_errs(cue_world_t *world);

/* As `advance`, but also returns once *frames have arrived, heartbeats aside. Counts them down. */
void cue_sim_run(cue_world_t *world, uint64_t *frames, uint64_t timeout_us);

uint64_t cue_sim_now_us(const cue_world_t *world);
/* Of every frame that has arrived, with its time and its two ends. */
uint64_t cue_sim_digest(const cue_world_t *world);
/* Names something that a machine or a store still holds, or gives NULL. It lasts until the world
 * next moves. */
const char *cue_sim_leftover(cue_world_t *world);
