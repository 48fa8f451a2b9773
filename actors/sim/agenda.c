#include "sim/agenda.h"

static bool is_before(const cue_alarm_t *a, const cue_alarm_t *b) {
    return a->at_us != b->at_us ? a->at_us < b->at_us : a->order < b->order;
}

static cue_alarm_t *at(const cue_agenda_t *agenda, size_t place) {
    return agenda->due.items[place - 1];
}

static void put(cue_agenda_t *agenda, size_t place, cue_alarm_t *alarm) {
    agenda->due.items[place - 1] = alarm;
    alarm->place = place;
}

/* Fills the hole at `place` with the alarm, moving the hole to where that belongs. */
static void settle(cue_agenda_t *agenda, size_t place, cue_alarm_t *alarm) {
    for (; place > 1 && is_before(alarm, at(agenda, place / 2)); place /= 2)
        put(agenda, place, at(agenda, place / 2));
    for (size_t child; (child = 2 * place) <= agenda->due.count; place = child) {
        if (child < agenda->due.count && is_before(at(agenda, child + 1), at(agenda, child)))
            child++;
        if (!is_before(at(agenda, child), alarm)) break;
        put(agenda, place, at(agenda, child));
    }
    put(agenda, place, alarm);
}

void cue_agenda_enrol(cue_agenda_t *agenda, cue_heap_t *heap, cue_alarm_t *alarm,
                      cue_ring_fn *ring) {
    agenda->enrolled++;
    CUE_RESERVE(heap, &agenda->due, agenda->enrolled - agenda->due.count);
    *alarm = (cue_alarm_t){.ring = ring};
}

void cue_agenda_set(cue_agenda_t *agenda, cue_alarm_t *alarm, uint64_t at_us) {
    alarm->at_us = at_us;
    alarm->order = agenda->settings++;
    settle(agenda, alarm->place != 0 ? alarm->place : ++agenda->due.count, alarm);
}

void cue_agenda_clear(cue_agenda_t *agenda, cue_alarm_t *alarm) {
    if (alarm->place == 0) return;
    cue_alarm_t *last = CUE_POP(&agenda->due);
    if (last != alarm) settle(agenda, alarm->place, last);
    alarm->place = 0;
}
