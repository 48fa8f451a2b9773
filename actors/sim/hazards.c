/* What goes wrong in a directed world. Faults strike as frames arrive, and so in the thick of
 * things, whether a task takes a microsecond or a second. */
#include "sim/store.h"

#include <inttypes.h>

enum { SHORTEST_SPELL_US = 1000, LONGEST_DELAY_US = 1000 * 1000, MOST_ERRORS = 8 };

const char *cue_hazard_name(cue_hazard_t hazard) {
    static const char *const NAMES[] = {
#define X(name, words) words,
        CUE_HAZARDS(X)
#undef X
    };
    return NAMES[hazard];
}

/* A third of them outlast the network timeout. */
static void begin_spell(cue_world_t *world, uint64_t *until_us) {
    uint64_t timeout_us = world->client.settings->network_timeout_us;
    uint64_t spell_us = cue_sim_one_in(world, 3)
                            ? timeout_us + cue_sim_below(world, timeout_us)
                            : cue_sim_any_size(world, SHORTEST_SPELL_US, timeout_us);
    *until_us = CUE_MAX(*until_us, world->now_us + spell_us);
}

static cue_sim_process_t *pick_process(cue_world_t *world) {
    cue_sim_process_t *picked = NULL;
    uint32_t seen = 0;
    CUE_EACH(process, &world->launched) {
        if ((*process)->life != CUE_SIM_ENDED && cue_sim_one_in(world, ++seen)) picked = *process;
    }
    return picked;
}

/* The copies of the driver's blocks are left alone, since they share its bytes. */
static cue_sim_blob_t *pick_block(cue_world_t *world, cue_sim_store_t *store, bool on_disk) {
    cue_sim_blob_t *picked = NULL;
    uint32_t seen = 0;
    CUE_EACH_VALUE(cue_sim_blob_t, blob, &store->blocks) {
        bool is_copy = blob->kind == CUE_BLOCK_BROADCAST || blob->kind == CUE_BLOCK_TABLE;
        if (!is_copy && (blob->on_disk || !on_disk) && cue_sim_one_in(world, ++seen)) picked = blob;
    }
    return picked;
}

static bool lose_block(cue_world_t *world, cue_sim_store_t *store) {
    const cue_sim_blob_t *blob = pick_block(world, store, false);
    if (blob == NULL) return false;
    cue_sim_trace(world, "block %s is lost", blob->name);
    cue_sim_shelf_remove(&store->blocks, blob->name);
    return true;
}

static bool damage_block(cue_world_t *world, cue_sim_store_t *store) {
    cue_sim_blob_t *blob = pick_block(world, store, true);
    if (blob == NULL || blob->size == 0 || blob->users > 1) return false;
    size_t at = cue_sim_below(world, blob->size);
    bool is_cut = cue_sim_one_in(world, 3);
    cue_sim_trace(world, "block %s is %s at byte %zu of %zu", blob->name,
                  is_cut ? "cut off" : "changed", at, blob->size);
    if (is_cut)
        blob->size = at;
    else
        blob->bytes[at] ^= (uint8_t)(1 << cue_sim_below(world, 8));
    blob->damaged = true;
    return true;
}

static bool delay_driver(cue_world_t *world) {
    cue_sim_actor_t *actor = &world->actors[CUE_DAG + cue_sim_below(world, CUE_BACKEND)];
    if (actor->held_until_us > world->now_us) return false;
    actor->held_until_us =
        world->now_us + cue_sim_any_size(world, SHORTEST_SPELL_US, LONGEST_DELAY_US);
    return true;
}

/* False if there was nothing for it to strike. */
static bool strike(cue_world_t *world, cue_hazard_t hazard, cue_sim_process_t *process) {
    if (hazard != CUE_HAZARD_CRASH && process->life != CUE_SIM_SERVING) return false;
    switch (hazard) {
    case CUE_HAZARD_CRASH: cue_sim_process_end_in(world, process, 0, "it crashed"); break;
    case CUE_HAZARD_DRAIN:
        cue_sim_wire_send_event(world, &process->inner, CUE_RUNTIME, CUE_EVENT(drain, 0));
        break;
    case CUE_HAZARD_FREEZE: begin_spell(world, &process->actor.held_until_us); break;
    case CUE_HAZARD_SLOWNESS: begin_spell(world, &process->slow_until_us); break;
    case CUE_HAZARD_PARTITION: begin_spell(world, &process->cut_until_us); break;
    case CUE_HAZARD_DISCONNECTION: cue_sim_process_disconnect(world, process); break;
    case CUE_HAZARD_DELAY: return delay_driver(world);
    case CUE_HAZARD_TASK_ERROR:
        process->errors_due += (uint32_t)cue_sim_any_size(world, 1, MOST_ERRORS);
        break;
    case CUE_HAZARD_SLOT_CRASH:
        if (world->client.settings->slot_kind != CUE_PROCESS_SLOTS) return false;
        process->slot_crashes_due++;
        break;
    case CUE_HAZARD_STUBBORN_TASK: process->stubborn_tasks_due++; break;
    case CUE_HAZARD_BROKEN_FETCH: process->broken_fetches_due = 1; break;
    case CUE_HAZARD_LOST_BLOCK: return lose_block(world, &process->store);
    case CUE_HAZARD_DAMAGED_BLOCK: return damage_block(world, &process->store);
    case CUE_HAZARD_FULL_DISK: begin_spell(world, &process->store.full_until_us); break;
    case CUE_HAZARD_KINDS: return false;
    }
    return true;
}

static void strike_anything(cue_world_t *world) {
    cue_climate_t *climate = &world->climate;
    if (climate->strikes == 0 || climate->hazards == 0) return;
    cue_hazard_t hazard;
    do hazard = (cue_hazard_t)cue_sim_below(world, CUE_HAZARD_KINDS);
    while ((climate->hazards >> hazard & 1) == 0);
    cue_sim_process_t *process = pick_process(world);
    if (process == NULL || !strike(world, hazard, process)) return;

    climate->strikes--;
    uint32_t executor = hazard == CUE_HAZARD_DELAY ? 0 : process->executor;
    cue_sim_trace(world, "fault: %s, executor %" PRIu32, cue_hazard_name(hazard), executor);
    const cue_observer_t *observer = &world->direction.observer;
    if (observer->struck != NULL) observer->struck(observer->context, hazard, executor);
}

void cue_sim_maybe_strike(cue_world_t *world) {
    if (cue_sim_one_in(world, world->climate.strike_gap)) strike_anything(world);
}

void cue_sim_maybe_ambush(cue_world_t *world, cue_sim_wire_t *wire, const cue_event_t *event) {
    if (event->type != world->climate.ambushed || world->climate.strikes == 0) return;
    if (!cue_sim_one_in(world, 2)) return;
    cue_sim_wire_delay_last(world, wire);
    strike_anything(world);
}

bool cue_sim_task_errs(cue_world_t *world) {
    cue_sim_process_t *process = world->in_body;
    if (process->errors_due == 0 || !cue_sim_one_in(world, 3)) return false;
    process->errors_due--;
    process->store.harmed = true;
    return true;
}

/* Freezes and partitions run out by themselves, since alarms have been put off until then. */
void cue_sim_heal(cue_world_t *world) {
    world->climate.strikes = 0;
    CUE_EACH(launched, &world->launched) {
        cue_sim_process_t *process = *launched;
        process->slow_until_us = process->store.full_until_us = 0;
        process->broken_fetches_due = 0;
        process->errors_due = process->slot_crashes_due = process->stubborn_tasks_due = 0;
    }
}
