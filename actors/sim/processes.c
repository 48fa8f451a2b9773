/* The launcher, and an executor's process from its launch to its exit:
 *
 *   LAUNCHED -> (HELLO) DIALLED -> (TERMS) SERVING -> ENDED, or from any of them straight to ENDED
 */
#include "backend/protocol.h"
#include "sim/store.h"

#include <inttypes.h>

enum { START_US = 2000 };

cue_sim_process_t *cue_sim_process_of(const cue_world_t *world, uint32_t executor) {
    return executor - 1 < world->dialled.count ? world->dialled.items[executor - 1] : NULL;
}

static uint32_t host_of(const cue_world_t *world, const cue_sim_process_t *process) {
    return process->seat / world->direction.executors_per_host;
}

static void dial(void *context, cue_alarm_t *alarm) {
    cue_world_t *world = context;
    cue_sim_process_t *process = CUE_OWNER(alarm, cue_sim_process_t, birth);
    CUE_PUSH(&world->heap, &world->dialled, process);
    process->life = CUE_SIM_DIALLED;
    process->executor = (uint32_t)world->dialled.count;
    process->actor.process = process;
    cue_address_t address = CUE_EXECUTOR_BASE + process->executor;
    cue_sim_wire_lay(world, &process->up, CUE_BACKEND, &world->actors[CUE_BACKEND]);
    cue_sim_wire_lay(world, &process->down, address, &process->actor);
    cue_sim_wire_lay(world, &process->inner, address, &process->actor);
    process->up.crosses = process->down.crosses = process;
    cue_protocol_t protocol = cue_protocol();
    cue_sim_wire_send_event(
        world, &process->up, address,
        CUE_EVENT(hello, protocol.text, CUE_AS_LIST(&world->functions), process->launch));
}

static void serve(cue_world_t *world, cue_sim_process_t *process) {
    const cue_settings_t *settings = world->client.settings;
    cue_peer_t self = {.executor = process->executor,
                       .host =
                           cue_format(&world->heap, "host%" PRIu32, host_of(world, process) + 1),
                       .endpoint = "",
                       .scratch = cue_format(&world->heap, "scratch%" PRIu32, process->executor)};
    if (process->guest != NULL) self.host = process->guest->host;
    cue_sim_store_open(world, &process->store, process, self);
    cue_sim_slots_open(world, process);
    cue_sim_actor_start(world, &process->actor, process->inner.to, &cue_executor_class);
    process->life = CUE_SIM_SERVING;

    char rack[16] = "";
    if (world->direction.hosts_per_rack > 0)
        snprintf(rack, sizeof rack, "rack%" PRIu32,
                 host_of(world, process) / world->direction.hosts_per_rack + 1);
    self.executor = 0;
    cue_sim_wire_send_event(world, &process->inner, CUE_RUNTIME,
                            CUE_EVENT(enrol, self, rack, process->cores, settings->resources));
}

void cue_sim_process_hear(cue_world_t *world, cue_sim_process_t *process,
                          const cue_event_t *event) {
    if (event->type == CUE_EV_TERMS)
        serve(world, process);
    else
        cue_sim_process_end_in(world, process, 0, "it could not register");
}

/* The other end hears of it after the frames that got through. */
static void hang_up(cue_world_t *world, const cue_sim_process_t *process, cue_sim_wire_t *wire) {
    cue_sim_wire_lose_tail(world, wire);
    cue_sim_wire_send_event(world, wire, CUE_RUNTIME,
                            CUE_EVENT(link_lost, process->executor, "its connection closed"));
    wire->closed = true;
}

void cue_sim_process_disconnect(cue_world_t *world, cue_sim_process_t *process) {
    hang_up(world, process, &process->up);
    hang_up(world, process, &process->down);
}

void cue_sim_process_free(cue_world_t *world, cue_sim_process_t *process) {
    cue_sim_slots_close(world, process);
    cue_sim_actor_stop(world, &process->actor);
    cue_sim_shelf_clear(&process->store.blocks);
    process->life = CUE_SIM_ENDED;
}

static void die(void *context, cue_alarm_t *alarm) {
    cue_world_t *world = context;
    cue_sim_process_t *process = CUE_OWNER(alarm, cue_sim_process_t, death);
    cue_agenda_clear(&world->agenda, &process->birth);
    if (process->life != CUE_SIM_LAUNCHED) {
        hang_up(world, process, &process->up);
        cue_sim_wire_remove(world, &process->down);
        cue_sim_wire_remove(world, &process->inner);
    }
    cue_sim_process_free(world, process);
    cue_sim_wire_send_event(world, &world->wires[CUE_LAUNCHER][CUE_BACKEND], CUE_LAUNCHER,
                            CUE_EVENT(executor_exited, process->launch, process->cause_of_death));
}

void cue_sim_process_end_in(cue_world_t *world, cue_sim_process_t *process, uint64_t delay_us,
                            const char *cause) {
    bool ends_sooner =
        process->death.place != 0 && process->death.at_us <= world->now_us + delay_us;
    if (process->life == CUE_SIM_ENDED || ends_sooner) return;
    process->cause_of_death = cause;
    cue_sim_set_in(world, &process->death, delay_us);
}

static cue_sim_process_t *add_process(cue_world_t *world, uint32_t cores) {
    cue_sim_process_t *process = CUE_NEW(&world->heap, cue_sim_process_t);
    process->cores = cores;
    CUE_PUSH(&world->heap, &world->launched, process);
    cue_agenda_enrol(&world->agenda, &world->heap, &process->birth, dial);
    cue_agenda_enrol(&world->agenda, &world->heap, &process->death, die);
    return process;
}

static void launch(cue_world_t *world, const cue_ev_executor_start_t *start) {
    cue_sim_process_t *process = add_process(world, (uint32_t)world->client.settings->master.cores);
    process->launch = start->launch;
    process->seat = start->seat;
    /* In a calm world executor N is on host N. */
    bool is_calm = world->climate.late_frames == 0;
    cue_sim_set_in(world, &process->birth,
                   is_calm ? START_US : cue_sim_any_size(world, START_US / 8, 100 * START_US));
}

/* A process that the launcher cannot reach lives on for now, and its tasks with it. */
static void stop(cue_world_t *world, cue_sim_process_t *process) {
    uint64_t reached_us = CUE_MAX(process->cut_until_us, world->now_us);
    cue_sim_process_end_in(world, process,
                           reached_us - world->now_us + cue_sim_any_size(world, 10, 10000),
                           "it was killed");
}

void cue_sim_launcher_hear(cue_world_t *world, const cue_event_t *event) {
    if (event->type == CUE_EV_EXECUTOR_START)
        launch(world, &event->executor_start);
    else if (event->type == CUE_EV_EXECUTOR_STOP)
        stop(world, world->launched.items[event->executor_stop.launch - 1]);
}

/* ---- Guests ---- */

static void leave(void *context, cue_alarm_t *alarm) {
    cue_world_t *world = context;
    cue_sim_process_t *process = CUE_OWNER(alarm, cue_sim_process_t, leave);
    if (process->guest->drains && process->life == CUE_SIM_SERVING)
        cue_sim_wire_send_event(world, &process->inner, CUE_RUNTIME, CUE_EVENT(drain, 0));
    else
        cue_sim_process_end_in(world, process, 0, "it left");
}

typedef struct {
    cue_world_t *world;
    const cue_sim_guest_t *guest;
} invitation_t;

static void invite(void *context) {
    cue_world_t *world = ((invitation_t *)context)->world;
    const cue_sim_guest_t *guest = ((invitation_t *)context)->guest;
    cue_sim_process_t *process = add_process(world, guest->cores);
    process->guest = guest;
    cue_agenda_enrol(&world->agenda, &world->heap, &process->leave, leave);
    cue_agenda_set(&world->agenda, &process->birth, guest->joins_us);
    if (guest->leaves_us != CUE_NEVER)
        cue_agenda_set(&world->agenda, &process->leave, guest->leaves_us);
}

int cue_sim_invite(cue_world_t *world, const cue_sim_guest_t *guest) {
    return cue_guard(&world->heap, invite, &(invitation_t){world, guest}) ? 0 : CUE_ENOMEM;
}
