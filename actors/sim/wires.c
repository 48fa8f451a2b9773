/* Connections, and how long a frame takes on one. */
#include "sim/world.h"

enum { USUAL_LATENCY_US = 60, LONGEST_LATENCY_US = 300 * 1000 };

typedef struct {
    cue_link_t link;
    cue_address_t from;
    uint64_t batch, arrives_us;
    cue_buffer_t frame;
} parcel_t;

static parcel_t *first_of(const cue_sim_wire_t *wire) {
    return CUE_OWNER(wire->parcels.first, parcel_t, link);
}

static parcel_t *last_of(const cue_sim_wire_t *wire) {
    return CUE_OWNER(wire->parcels.last, parcel_t, link);
}

static void discard(parcel_t *parcel) {
    CUE_VECTOR_FREE(&parcel->frame);
    cue_free(parcel);
}

static void await_first(cue_world_t *world, cue_sim_wire_t *wire) {
    const parcel_t *first = first_of(wire);
    if (first != NULL)
        cue_agenda_set(&world->agenda, &wire->alarm, CUE_MAX(first->arrives_us, world->now_us));
    else
        cue_agenda_clear(&world->agenda, &wire->alarm);
}

/* As with tcp, a partition holds frames back and loses none. */
static uint64_t blocked_until_us(const cue_sim_wire_t *wire) {
    return CUE_MAX(wire->receiver != NULL ? wire->receiver->held_until_us : 0,
                   wire->crosses != NULL ? wire->crosses->cut_until_us : 0);
}

static void deliver_first(void *context, cue_alarm_t *alarm) {
    cue_world_t *world = context;
    cue_sim_wire_t *wire = CUE_OWNER(alarm, cue_sim_wire_t, alarm);
    if (cue_sim_put_off(world, alarm, blocked_until_us(wire))) return;
    parcel_t *parcel = first_of(wire);
    cue_chain_remove(&wire->parcels, &parcel->link);
    await_first(world, wire);
    cue_sim_arrive(world, wire, parcel->from, cue_buffer_bytes(&parcel->frame));
    discard(parcel);
}

void cue_sim_wire_lay(cue_world_t *world, cue_sim_wire_t *wire, cue_address_t to,
                      cue_sim_actor_t *receiver) {
    *wire = (cue_sim_wire_t){.to = to, .receiver = receiver};
    cue_agenda_enrol(&world->agenda, &world->heap, &wire->alarm, deliver_first);
}

static uint64_t draw_latency_us(cue_world_t *world) {
    if (cue_sim_one_in(world, world->climate.late_frames))
        return cue_sim_any_size(world, USUAL_LATENCY_US, LONGEST_LATENCY_US);
    return 1 + cue_sim_below(world, USUAL_LATENCY_US);
}

bool cue_sim_wire_try_send(cue_world_t *world, cue_sim_wire_t *wire, const cue_sim_actor_t *sender,
                           cue_address_t from, cue_bytes_t frame) {
    if (wire->closed) return true;
    parcel_t *parcel = last_of(wire);
    if (sender != NULL && parcel != NULL && parcel->batch == sender->batch)
        return cue_try_append(&world->heap, &parcel->frame, frame);

    parcel = cue_try_alloc(&world->heap, sizeof *parcel);
    if (parcel == NULL || !cue_try_append(&world->heap, &parcel->frame, frame)) {
        cue_free(parcel);
        return false;
    }
    uint64_t leaves_us = CUE_MAX(sender != NULL ? sender->alarm.at_us : 0, world->now_us);
    parcel->from = from;
    parcel->batch = sender != NULL ? sender->batch : 0;
    /* As with the live runtime's one mailbox, notices keep their order whoever sends them. */
    uint64_t latency_us = draw_latency_us(world);
    parcel->arrives_us = leaves_us + (wire->to == CUE_HISTORY ? 0 : latency_us);
    cue_chain_append(&wire->parcels, &parcel->link);
    if (wire->parcels.count == 1) await_first(world, wire);
    return true;
}

void cue_sim_wire_send_event(cue_world_t *world, cue_sim_wire_t *wire, cue_address_t from,
                             const cue_event_t *event) {
    cue_buffer_t frame = {0};
    if (!cue_try_pack_event(&world->heap, &frame, event->type, &event->tick) ||
        !cue_sim_wire_try_send(world, wire, NULL, from, cue_buffer_bytes(&frame)))
        cue_heap_exhausted(&world->heap);
    CUE_VECTOR_FREE(&frame);
}

void cue_sim_wire_delay_last(cue_world_t *world, cue_sim_wire_t *wire) {
    if (wire->parcels.count == 0) return;
    last_of(wire)->arrives_us =
        world->now_us + LONGEST_LATENCY_US / 2 + cue_sim_below(world, LONGEST_LATENCY_US / 2);
    await_first(world, wire);
}

void cue_sim_delay(cue_world_t *world, cue_address_t from, cue_address_t to, uint64_t delay_us) {
    cue_sim_wire_t *wire = &world->wires[from][to];
    last_of(wire)->arrives_us = CUE_MAX(last_of(wire)->arrives_us, world->now_us + delay_us);
    await_first(world, wire);
}

static void keep_first(cue_world_t *world, cue_sim_wire_t *wire, size_t count) {
    while (wire->parcels.count > count) {
        parcel_t *parcel = last_of(wire);
        cue_chain_remove(&wire->parcels, &parcel->link);
        discard(parcel);
    }
    await_first(world, wire);
}

void cue_sim_wire_lose_tail(cue_world_t *world, cue_sim_wire_t *wire) {
    if (!wire->closed) keep_first(world, wire, cue_sim_below(world, wire->parcels.count + 1));
}

void cue_sim_wire_remove(cue_world_t *world, cue_sim_wire_t *wire) {
    keep_first(world, wire, 0);
    wire->closed = true;
}
