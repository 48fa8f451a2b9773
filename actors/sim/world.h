/* What the files of the simulator share.
 *
 * 1. Everything happens when an alarm rings, and every choice is drawn from one generator.
 * 2. A wire keeps its frames in order. Nothing orders one wire against another.
 * 3. A broken wire loses its tail, never its middle.
 * 4. What an actor sends to one address between two rests arrives as one frame.
 *
 * The lock is held while the world's own code runs, and released around bodies and the client's
 * functions. Those, and other threads, enter through `send` and the io, which never jump out of a
 * guard. */
#pragma once

#include "base/chain.h"
#include "base/random.h"
#include "sim/agenda.h"
#include "sim/sim.h"
#include <limits.h>
#include <pthread.h>

typedef struct cue_sim_process cue_sim_process_t;

typedef struct {
    cue_machine_t machine;
    cue_address_t address;
    cue_sim_process_t *process; /* NULL on the driver */
    cue_alarm_t alarm;          /* ends its batch, or is its timer */
    uint64_t batch;             /* 0 between batches */
    uint64_t held_until_us;     /* it gets no processor before then */
} cue_sim_actor_t;

/* One direction of a connection. */
typedef struct {
    cue_address_t to;
    cue_sim_actor_t *receiver;  /* NULL for the caller, history and the launcher */
    cue_sim_process_t *crosses; /* whose network it goes through, if any */
    cue_chain_t parcels;
    cue_alarm_t alarm; /* for the first of them */
    bool closed;
} cue_sim_wire_t;

/* Blocks, or users' files: cue_sim_blob_t by name. */
typedef cue_map_t cue_sim_shelf_t;

typedef struct {
    cue_io_t io;
    cue_world_t *world;
    cue_sim_process_t *process; /* NULL on the driver */
    cue_sim_shelf_t blocks;
    uint64_t full_until_us;
    bool harmed;        /* since the body began */
    uint64_t waited_us; /* likewise, for holders that were slow to answer */
} cue_sim_store_t;

typedef struct cue_sim_slot cue_sim_slot_t;

typedef enum { CUE_SIM_LAUNCHED, CUE_SIM_DIALLED, CUE_SIM_SERVING, CUE_SIM_ENDED } cue_sim_life_t;

/* An executor's process, with its one connection. */
struct cue_sim_process {
    cue_sim_life_t life;
    uint32_t launch, seat, cores;
    const cue_sim_guest_t *guest; /* NULL if it was launched */
    uint32_t executor;            /* 0 until it has dialled */
    cue_alarm_t birth, leave, death;
    const char *cause_of_death;
    cue_sim_actor_t actor;
    cue_sim_wire_t up, down, inner; /* to the backend; from it; from its slots and runtime */
    cue_sim_store_t store;
    cue_sim_slot_t *slots;
    uint64_t cut_until_us, slow_until_us;
    uint32_t errors_due, slot_crashes_due, stubborn_tasks_due, broken_fetches_due;
};

enum { CUE_SIM_DRIVER_ENDS = CUE_LAUNCHER + 1 };

struct cue_world {
    cue_runtime_t runtime;
    cue_client_t client;
    cue_direction_t direction;
    cue_climate_t climate;

    pthread_mutex_t lock;
    cue_heap_t heap;
    bool exhausted;
    cue_random_t random;
    cue_agenda_t agenda;
    uint64_t now_us, batches, digest;
    uint64_t frames, pause_at_frame, stirred_us; /* these three leave heartbeats out */
    bool delivered;                              /* to the caller, in this `advance` */

    cue_sim_actor_t actors[CUE_BACKEND + 1]; /* by address, from CUE_DAG on */
    cue_sim_wire_t wires[CUE_SIM_DRIVER_ENDS][CUE_SIM_DRIVER_ENDS]; /* by sender and receiver */
    CUE_VECTOR(cue_sim_process_t *) launched, dialled; /* by launch and by executor, less 1 */
    CUE_VECTOR(const char *) functions;
    cue_sim_process_t *in_body;
    cue_sim_store_t store;
    cue_sim_shelf_t files;
    cue_io_ops_t io_ops;

    cue_arena_t heard, said; /* for events being decoded */
    char leftover[128], working_folder[PATH_MAX];
};

/* ---- Chance and time ---- */

static inline uint64_t cue_sim_below(cue_world_t *world, uint64_t bound) {
    return cue_random_below(&world->random, CUE_MAX(bound, 1));
}

static inline bool cue_sim_one_in(cue_world_t *world, uint32_t odds) {
    return odds > 0 && cue_sim_below(world, odds) == 0;
}

/* Up to `most`, with each power of two above `least` about as likely as the next. */
static inline uint64_t cue_sim_any_size(cue_world_t *world, uint64_t least, uint64_t most) {
    uint64_t doublings = (uint64_t)(64 - __builtin_clzll(most / least | 1));
    uint64_t size = least << cue_sim_below(world, doublings);
    size += cue_sim_below(world, size);
    return CUE_MIN(size, most);
}

static inline void cue_sim_set_in(cue_world_t *world, cue_alarm_t *alarm, uint64_t delay_us) {
    cue_agenda_set(&world->agenda, alarm, world->now_us + delay_us);
}

/* Sets the alarm again, if that time has not come. */
static inline bool cue_sim_put_off(cue_world_t *world, cue_alarm_t *alarm, uint64_t until_us) {
    if (until_us <= world->now_us) return false;
    cue_agenda_set(&world->agenda, alarm, until_us);
    return true;
}

/* ---- wires.c ---- */

void cue_sim_wire_lay(cue_world_t *world, cue_sim_wire_t *wire, cue_address_t to,
                      cue_sim_actor_t *receiver);
/* Sends at the end of the sender's batch; with no sender, now. False if there is no memory. */
bool cue_sim_wire_try_send(cue_world_t *world, cue_sim_wire_t *wire, const cue_sim_actor_t *sender,
                           cue_address_t from, cue_bytes_t frame);
void cue_sim_wire_send_event(cue_world_t *world, cue_sim_wire_t *wire, cue_address_t from,
                             const cue_event_t *event);
void cue_sim_wire_delay_last(cue_world_t *world, cue_sim_wire_t *wire);
/* Keeps some of the frames that are on their way: the first few, or none. */
void cue_sim_wire_lose_tail(cue_world_t *world, cue_sim_wire_t *wire);
/* Drops what is on it, and whatever is sent from now on. */
void cue_sim_wire_remove(cue_world_t *world, cue_sim_wire_t *wire);

/* ---- actors.c ---- */

void cue_sim_actor_start(cue_world_t *world, cue_sim_actor_t *actor, cue_address_t address,
                         const cue_machine_class_t *class);
void cue_sim_actor_stop(cue_world_t *world, cue_sim_actor_t *actor);
/* Hands a frame that has come off a wire to whoever is at its end. */
void cue_sim_arrive(cue_world_t *world, const cue_sim_wire_t *wire, cue_address_t from,
                    cue_bytes_t frame);
void cue_sim_trace(const cue_world_t *world, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* ---- processes.c ---- */

void cue_sim_launcher_hear(cue_world_t *world, const cue_event_t *event);
/* Takes an event for a process whose executor has not started yet. */
void cue_sim_process_hear(cue_world_t *world, cue_sim_process_t *process, const cue_event_t *event);
void cue_sim_process_end_in(cue_world_t *world, cue_sim_process_t *process, uint64_t delay_us,
                            const char *cause);
void cue_sim_process_disconnect(cue_world_t *world, cue_sim_process_t *process);
void cue_sim_process_free(cue_world_t *world, cue_sim_process_t *process);
/* NULL if no executor has had that number. */
cue_sim_process_t *cue_sim_process_of(const cue_world_t *world, uint32_t executor);

/* ---- slots.c ---- */

void cue_sim_slots_open(cue_world_t *world, cue_sim_process_t *process);
void cue_sim_slots_close(cue_world_t *world, cue_sim_process_t *process);
void cue_sim_slots_hear(cue_world_t *world, cue_sim_process_t *process, const cue_event_t *event);

/* ---- hazards.c ---- */

void cue_sim_maybe_strike(cue_world_t *world);
/* The event has just been put on that wire. */
void cue_sim_maybe_ambush(cue_world_t *world, cue_sim_wire_t *wire, const cue_event_t *event);
