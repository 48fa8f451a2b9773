/* Slots. A task holds one for a time drawn from the seed, and its body runs whole at some moment
 * of that time, so that it may see the world as it was at its start, at its end or in between.
 *
 *   IDLE -> BEFORE_BODY -> AFTER_BODY -> IDLE */
#include "data/runner.h"
#include "sim/store.h"

#include <assert.h>

enum { SLOWNESS = 40, LONGEST_TASK_US = 20 * 1000 * 1000, STOPS_WITHIN_US = 5000 };

typedef enum { IDLE, BEFORE_BODY, AFTER_BODY } slot_state_t;

struct cue_sim_slot {
    cue_sim_process_t *process;
    cue_runner_t *runner; /* made for its first task */
    cue_gauge_t gauge;
    cue_alarm_t alarm;
    slot_state_t state;
    cue_arena_t memory; /* for this task */
    cue_ev_slot_run_t order;
    const cue_report_t *report; /* after the body */
    const char *scripted_failure;
    uint64_t started_us, ends_us;
};

static uint64_t draw_duration_us(cue_world_t *world, const cue_sim_process_t *process) {
    uint64_t typical_us = world->climate.task_us;
    uint64_t duration_us = 1 + typical_us / 2 + cue_sim_below(world, typical_us);
    if (cue_sim_one_in(world, world->climate.stragglers))
        duration_us = cue_sim_any_size(world, 2 * duration_us, LONGEST_TASK_US);
    if (process->slow_until_us <= world->now_us) return duration_us;
    return CUE_MIN(SLOWNESS * duration_us, LONGEST_TASK_US);
}

static void report(cue_world_t *world, cue_sim_slot_t *slot, const cue_report_t *report) {
    slot->state = IDLE;
    cue_agenda_clear(&world->agenda, &slot->alarm);
    cue_sim_wire_send_event(world, &slot->process->inner, CUE_SLOTS,
                            CUE_EVENT(slot_ended, slot->order.slot, *report));
    cue_arena_reset(&slot->memory);
}

/* The blocks that it has finished stay, and nobody is told of them. */
static void end_process(cue_world_t *world, cue_sim_slot_t *slot, const cue_report_t *instead) {
    if (slot->state == AFTER_BODY) {
        CUE_EACH(traffic, &slot->report->traffic) {
            CUE_EACH(block, &traffic->written)
                cue_sim_store_disown(&slot->process->store, block->id);
        }
    }
    report(world, slot, instead);
}

static void crash(cue_world_t *world, cue_sim_slot_t *slot) {
    const cue_observer_t *observer = &world->direction.observer;
    const cue_failure_t failure = {cue_code_to_wire(CUE_EFAILED), "its process crashed"};
    const cue_report_t crashed = {slot->order.task, CUE_RAISED, .failure = {&failure, 1}};
    slot->process->slot_crashes_due--;
    if (observer->ran != NULL) observer->ran(observer->context, &crashed, true);
    end_process(world, slot, &crashed);
}

static void run_body(cue_world_t *world, cue_sim_slot_t *slot) {
    const cue_observer_t *observer = &world->direction.observer;
    cue_sim_store_t *store = &slot->process->store;
    store->harmed = false;
    store->waited_us = 0;
    world->in_body = slot->process;
    pthread_mutex_unlock(&world->lock);
    const cue_report_t *outcome = cue_runner_run(slot->runner, &slot->order);
    pthread_mutex_lock(&world->lock);
    world->in_body = NULL;

    cue_report_t *copy = cue_arena_alloc(&slot->memory, sizeof *copy);
    CUE_KEEP(&slot->memory, report, outcome, copy);
    if (observer->ran != NULL) observer->ran(observer->context, copy, store->harmed);
    slot->report = copy;
    slot->state = AFTER_BODY;
    slot->ends_us = CUE_MAX(slot->ends_us, world->now_us) + store->waited_us;
    cue_agenda_set(&world->agenda, &slot->alarm, slot->ends_us);
}

/* The attempt holds its slot for the scripted time, unless it is stopped. */
static void act(cue_world_t *world, cue_sim_slot_t *slot) {
    const cue_direction_t *direction = &world->direction;
    cue_sim_act_t part = direction->script(direction->observer.context, &slot->order);
    slot->scripted_failure = part.failure;
    slot->ends_us = world->now_us + part.duration_us;
    cue_agenda_set(&world->agenda, &slot->alarm, slot->ends_us);
}

static void end_act(cue_world_t *world, cue_sim_slot_t *slot) {
    bool fails = slot->scripted_failure != NULL && !slot->gauge.stop;
    cue_failure_t failure = {cue_code_to_wire(CUE_EFAILED), slot->scripted_failure};
    cue_report_t end = {.task = slot->order.task,
                        .outcome = fails ? CUE_RAISED : CUE_SUCCEEDED,
                        .run_us = world->now_us - slot->started_us,
                        .failure = {&failure, fails}};
    if (slot->gauge.stop) end.outcome = CUE_KILLED;
    report(world, slot, &end);
}

static void go_on(void *context, cue_alarm_t *alarm) {
    cue_world_t *world = context;
    cue_sim_slot_t *slot = CUE_OWNER(alarm, cue_sim_slot_t, alarm);
    if (cue_sim_put_off(world, alarm, slot->process->actor.held_until_us)) return;
    if (world->direction.script != NULL)
        end_act(world, slot);
    else if (slot->state == BEFORE_BODY)
        run_body(world, slot);
    else if (slot->process->slot_crashes_due > 0)
        crash(world, slot);
    else
        report(world, slot, slot->report);
}

static void load(cue_world_t *world, cue_sim_slot_t *slot, const cue_ev_slot_load_t *order) {
    if (slot->runner == NULL)
        slot->runner = cue_runner_new(&slot->process->store.io, world->client.functions,
                                      world->client.settings, &slot->gauge);
    if (slot->runner == NULL) cue_heap_exhausted(&world->heap);
    if (world->direction.script == NULL) cue_runner_load(slot->runner, order->set, order->plan);
}

static void begin(cue_world_t *world, cue_sim_slot_t *slot, const cue_ev_slot_run_t *order) {
    assert(slot->state == IDLE && slot->runner != NULL);
    slot->order = *order;
    cue_property_t *grants =
        cue_arena_alloc(&slot->memory, order->resources.count * sizeof *grants);
    for (size_t i = 0; i < order->resources.count; i++)
        CUE_KEEP(&slot->memory, property, &order->resources.items[i], &grants[i]);
    slot->order.resources.items = grants;

    uint64_t duration_us = draw_duration_us(world, slot->process);
    slot->state = BEFORE_BODY;
    slot->gauge.stop = false;
    slot->started_us = world->now_us;
    slot->ends_us = world->now_us + duration_us;
    if (world->direction.script != NULL)
        act(world, slot);
    else
        cue_sim_set_in(world, &slot->alarm, duration_us * cue_sim_below(world, 3) / 2);
}

static void ask_to_stop(cue_world_t *world, cue_sim_slot_t *slot) {
    if (slot->process->stubborn_tasks_due > 0) {
        slot->process->stubborn_tasks_due--;
        slot->ends_us += 2 * world->client.settings->kill_grace_us;
    } else {
        uint64_t stops_us = world->now_us + cue_sim_below(world, STOPS_WITHIN_US);
        slot->gauge.stop = true;
        slot->ends_us = CUE_MIN(slot->ends_us, stops_us);
    }
    cue_agenda_set(&world->agenda, &slot->alarm, CUE_MAX(slot->ends_us, world->now_us));
}

static void force_to_stop(cue_world_t *world, cue_sim_slot_t *slot) {
    end_process(world, slot, &(cue_report_t){.task = slot->order.task, .outcome = CUE_KILLED});
}

static void tell_progress(cue_world_t *world, const cue_sim_slot_t *slot) {
    uint64_t records = slot->state == AFTER_BODY ? slot->report->records_read : 0;
    uint64_t spent_us = CUE_MIN(world->now_us, slot->ends_us) - slot->started_us;
    uint64_t percent = 100 * spent_us / (slot->ends_us - slot->started_us + 1);
    cue_sim_wire_send_event(world, &slot->process->inner, CUE_SLOTS,
                            CUE_EVENT(slot_progress, slot->order.slot, records * percent / 100));
}

void cue_sim_slots_hear(cue_world_t *world, cue_sim_process_t *process, const cue_event_t *event) {
    /* Each of these events begins with its slot. */
    cue_sim_slot_t *slot = &process->slots[event->slot_poll.slot];
    switch (event->type) {
    case CUE_EV_SLOT_LOAD: load(world, slot, &event->slot_load); break;
    case CUE_EV_SLOT_FORGET: cue_runner_forget(slot->runner, event->slot_forget.set); break;
    case CUE_EV_SLOT_RUN: begin(world, slot, &event->slot_run); break;
    case CUE_EV_SLOT_STOP:
        if (slot->state != IDLE)
            (event->slot_stop.force ? force_to_stop : ask_to_stop)(world, slot);
        break;
    case CUE_EV_SLOT_POLL:
        if (slot->state != IDLE) tell_progress(world, slot);
        break;
    default: break;
    }
}

void cue_sim_slots_open(cue_world_t *world, cue_sim_process_t *process) {
    uint32_t cores = process->cores;
    process->slots = CUE_NEW_ARRAY(&world->heap, cue_sim_slot_t, cores);
    for (cue_sim_slot_t *slot = process->slots; slot < process->slots + cores; slot++) {
        slot->process = process;
        slot->memory.heap = &world->heap;
        cue_agenda_enrol(&world->agenda, &world->heap, &slot->alarm, go_on);
    }
}

void cue_sim_slots_close(cue_world_t *world, cue_sim_process_t *process) {
    if (process->slots == NULL) return;
    uint32_t cores = process->cores;
    for (cue_sim_slot_t *slot = process->slots; slot < process->slots + cores; slot++) {
        cue_agenda_clear(&world->agenda, &slot->alarm);
        cue_runner_destroy(&slot->runner);
        cue_arena_free(&slot->memory);
    }
    cue_free(process->slots);
    process->slots = NULL;
}
