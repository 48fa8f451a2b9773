/* The virtual clock: alarms, in order of time and then of setting. */
#pragma once

#include "base/vector.h"

typedef struct cue_alarm cue_alarm_t;
typedef void cue_ring_fn(void *context, cue_alarm_t *alarm);

struct cue_alarm {
    cue_ring_fn *ring;
    uint64_t at_us, order;
    size_t place; /* in the agenda, from 1; 0 if it is not set */
};

typedef struct {
    CUE_VECTOR(cue_alarm_t *) due; /* a binary heap */
    size_t enrolled;
    uint64_t settings;
} cue_agenda_t;

/* Makes room for an alarm, so that setting it never allocates. It must not move afterwards. */
void cue_agenda_enrol(cue_agenda_t *agenda, cue_heap_t *heap, cue_alarm_t *alarm,
                      cue_ring_fn *ring);
/* Replaces the time that it was set to, if any. */
void cue_agenda_set(cue_agenda_t *agenda, cue_alarm_t *alarm, uint64_t at_us);
void cue_agenda_clear(cue_agenda_t *agenda, cue_alarm_t *alarm);

static inline cue_alarm_t *cue_agenda_first(const cue_agenda_t *agenda) {
    return agenda->due.count > 0 ? agenda->due.items[0] : NULL;
}
