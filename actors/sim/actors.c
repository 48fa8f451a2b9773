/* The actor loop: take frames as they come, rest a moment later, and send. */
#include "sim/store.h"

#include <assert.h>
#include <inttypes.h>
#include <xxhash.h>

enum { LONGEST_BATCH_US = 40, TIMER_SLACK_US = 200 };

/* ---- The trace ---- */

static void print_time(const cue_world_t *world) {
    fprintf(world->direction.trace, "%4" PRIu64 ".%06" PRIu64 " ", world->now_us / 1000000,
            world->now_us % 1000000);
}

static void print_address(FILE *out, cue_address_t address) {
    static const char *const NAMES[] = {"caller",      "dag",     "tasks",   "health",
                                        "speculation", "backend", "history", "launcher",
                                        "slots",       "store",   "runtime"};
    if (address < CUE_EXECUTOR_BASE)
        fputs(NAMES[address], out);
    else
        fprintf(out, "executor%" PRIu32, address - CUE_EXECUTOR_BASE);
}

static void trace_event(const cue_world_t *world, cue_address_t to, const cue_event_t *event) {
    FILE *out = world->direction.trace;
    if (out == NULL) return;
    print_time(world);
    print_address(out, event->from);
    fputs(" > ", out);
    print_address(out, to);
    fputc(' ', out);
    cue_print_event(out, event);
    fputc('\n', out);
}

void cue_sim_trace(const cue_world_t *world, const char *format, ...) {
    if (world->direction.trace == NULL) return;
    va_list arguments;
    va_start(arguments, format);
    print_time(world);
    vfprintf(world->direction.trace, format, arguments);
    fputc('\n', world->direction.trace);
    va_end(arguments);
}

/* The event lasts until the next call. Every frame here is our own, so none is malformed. */
static bool next_event(cue_cursor_t *cursor, cue_event_t *event) {
    cue_arena_t *arena = cursor->context;
    cue_arena_reset(arena);
    if (cursor->at == cursor->end) return false;
    if (cue_unpack_event(cursor, event)) return true;
    assert(cursor->fault == cue_fault_no_memory);
    cue_heap_exhausted(arena->heap);
}

/* ---- Sending ---- */

typedef struct {
    cue_world_t *world;
    cue_sim_actor_t *actor;
} sender_t;

/* NULL for the parts of an executor's own process, which it tells directly. */
static cue_sim_wire_t *wire_to(cue_world_t *world, cue_sim_actor_t *sender, cue_address_t to) {
    if (sender->process != NULL) return to == CUE_BACKEND ? &sender->process->up : NULL;
    if (to > CUE_EXECUTOR_BASE) return &cue_sim_process_of(world, to - CUE_EXECUTOR_BASE)->down;
    assert(to < CUE_SIM_DRIVER_ENDS);
    return &world->wires[sender->address][to];
}

static void tell_own_process(cue_world_t *world, cue_sim_process_t *process, cue_address_t to,
                             const cue_event_t *event) {
    trace_event(world, to, event);
    if (to == CUE_SLOTS)
        cue_sim_slots_hear(world, process, event);
    else if (to == CUE_STORE)
        cue_sim_store_hear(&process->store, event);
    else if (event->type == CUE_EV_LEAVE)
        cue_sim_process_end_in(world, process, cue_sim_any_size(world, 100, 10000), "it left");
}

static void carry(void *context, cue_address_t to, cue_bytes_t frame) {
    cue_world_t *world = ((sender_t *)context)->world;
    cue_sim_actor_t *actor = ((sender_t *)context)->actor;
    const cue_observer_t *observer = &world->direction.observer;
    cue_sim_wire_t *wire = wire_to(world, actor, to);
    if (wire != NULL && !cue_sim_wire_try_send(world, wire, actor, actor->address, frame))
        cue_heap_exhausted(&world->heap);
    if (wire != NULL && observer->said == NULL) return;

    cue_cursor_t cursor = cue_cursor(frame, &world->said);
    for (cue_event_t event = {.from = actor->address}; next_event(&cursor, &event);) {
        if (observer->said != NULL) observer->said(observer->context, to, &event);
        if (wire == NULL)
            tell_own_process(world, actor->process, to, &event);
        else
            cue_sim_maybe_ambush(world, wire, &event);
    }
}

/* Done after every step, so that an observer sees each answer beside its cause. */
static void empty_outbox(cue_world_t *world, cue_sim_actor_t *actor) {
    if (actor->machine.exhausted) cue_heap_exhausted(&world->heap);
    cue_outbox_drain(&actor->machine.outbox, carry, &(sender_t){world, actor});
}

/* ---- Actors ---- */

static void rest(void *context, cue_alarm_t *alarm) {
    cue_world_t *world = context;
    cue_sim_actor_t *actor = CUE_OWNER(alarm, cue_sim_actor_t, alarm);
    if (cue_sim_put_off(world, alarm, actor->held_until_us)) return;
    if (actor->batch == 0) actor->batch = ++world->batches;
    const cue_observer_t *observer = &world->direction.observer;
    if (observer->heard != NULL)
        observer->heard(observer->context, actor->address, CUE_EVENT(rest, 0), world->now_us);
    cue_machine_rest(&actor->machine, world->now_us);
    empty_outbox(world, actor);
    actor->batch = 0;
    uint64_t wake_at_us = CUE_MAX(actor->machine.outbox.wake_at_us, world->now_us + 1);
    if (wake_at_us != CUE_NEVER)
        cue_agenda_set(&world->agenda, alarm, wake_at_us + cue_sim_below(world, TIMER_SLACK_US));
}

static void step(cue_world_t *world, cue_sim_actor_t *actor, const cue_event_t *event) {
    const cue_observer_t *observer = &world->direction.observer;
    if (actor->batch == 0) {
        actor->batch = ++world->batches;
        cue_sim_set_in(world, &actor->alarm, cue_sim_below(world, LONGEST_BATCH_US));
    }
    if (observer->heard != NULL)
        observer->heard(observer->context, actor->address, event, world->now_us);
    cue_machine_step(&actor->machine, event, world->now_us);
    empty_outbox(world, actor);
}

void cue_sim_actor_start(cue_world_t *world, cue_sim_actor_t *actor, cue_address_t address,
                         const cue_machine_class_t *class) {
    actor->address = address;
    cue_agenda_enrol(&world->agenda, &world->heap, &actor->alarm, rest);
    if (cue_machine_start(&actor->machine, class, world->client.settings) != 0)
        cue_heap_exhausted(&world->heap);
}

void cue_sim_actor_stop(cue_world_t *world, cue_sim_actor_t *actor) {
    cue_agenda_clear(&world->agenda, &actor->alarm);
    cue_machine_stop(&actor->machine);
}

/* ---- Arrivals ---- */

static void hand_over(cue_world_t *world, const cue_sim_wire_t *wire, const cue_event_t *event) {
    cue_sim_actor_t *actor = wire->receiver;
    if (actor != NULL && actor->process != NULL && actor->process->life != CUE_SIM_SERVING) {
        cue_sim_process_hear(world, actor->process, event);
    } else if (actor != NULL) {
        step(world, actor, event);
    } else if (wire->to == CUE_LAUNCHER) {
        cue_sim_launcher_hear(world, event);
    } else if (wire->to == CUE_HISTORY && event->type == CUE_EV_NOTICE) {
        pthread_mutex_unlock(&world->lock);
        world->client.notify(world->client.context, &event->notice);
        pthread_mutex_lock(&world->lock);
    }
}

static void add_to_digest(cue_world_t *world, cue_address_t from, cue_address_t to,
                          cue_bytes_t frame) {
    uint64_t ends = (uint64_t)from << 52 ^ (uint64_t)to << 40;
    world->digest =
        XXH3_64bits_withSeed(frame.data, frame.size, world->digest ^ ends ^ world->now_us);
}

void cue_sim_arrive(cue_world_t *world, const cue_sim_wire_t *wire, cue_address_t from,
                    cue_bytes_t frame) {
    bool stirs = false;
    add_to_digest(world, from, wire->to, frame);
    cue_cursor_t cursor = cue_cursor(frame, &world->heard);
    for (cue_event_t event = {.from = from}; next_event(&cursor, &event);) {
        stirs = stirs || event.type != CUE_EV_HEARTBEAT;
        trace_event(world, wire->to, &event);
        hand_over(world, wire, &event);
    }
    if (wire->to == CUE_CALLER) {
        world->delivered = true;
        pthread_mutex_unlock(&world->lock);
        world->client.deliver(world->client.context, frame);
        pthread_mutex_lock(&world->lock);
    }
    if (!stirs) return;
    world->frames++;
    world->stirred_us = world->now_us;
    cue_sim_maybe_strike(world);
}
