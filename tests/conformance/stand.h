/* The task, health and speculation machines, wired to each other and driven by hand. What they say
 * to anyone else is put into the words of README.md. */
#pragma once

#include "base/map.h"
#include "config/settings.h"
#include "decisions.h"

/* A scenario counts launches from 0. */
enum { FIRST_TASK = 1 };

typedef struct {
    uint64_t stage;
    uint32_t attempt;
    cue_map_t partitions; /* each to its item in the list below */
    uint32_t *partition_of;
} set_t;

typedef struct {
    cue_heap_t *heap;
    cue_settings_t settings;
    cue_machine_t tasks, health, speculation;
    uint64_t now_us;
    CUE_VECTOR(const char *) executors; /* their names, by number, less 1 */
    CUE_VECTOR(set_t) sets;             /* by number, less 1 */
    CUE_VECTOR(cue_ev_launch_t) launches;
    CUE_VECTOR(cue_ev_notice_t) starts; /* of this step; one may come before its launch */
    decisions_t decisions;
} stand_t;

/* The settings must be filled in. */
void stand_start(stand_t *stand, bool acks);
/* Gives tasks the event, and runs all three until none has more to say. */
void stand_send(stand_t *stand, const cue_event_t *event);
void stand_advance(stand_t *stand, uint64_t by_us);
void stand_stop(stand_t *stand);
