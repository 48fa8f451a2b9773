/* A machine turns events into events, and does nothing else. This is how the live actors, the
 * simulator and the tests all run one. */
#pragma once

#include "base/error.h"
#include "base/outbox.h"

typedef struct cue_settings cue_settings_t;

typedef struct {
    const char *name;
    /* All its memory comes from the heap, so there is no destructor. The settings outlive it. */
    void *(*create)(cue_heap_t *heap, const cue_settings_t *settings);
    /* The event lasts for this call, and time never goes back. It ignores what is not for it. */
    void (*step)(void *self, const cue_event_t *event, uint64_t now_us, cue_outbox_t *outbox);
    /* Names something that it holds for a job, or gives NULL: as it must when no job is left. */
    const char *(*leftover)(const void *self);
} cue_machine_class_t;

extern const cue_machine_class_t cue_dag_class, cue_tasks_class, cue_health_class,
    cue_speculation_class, cue_backend_class, cue_executor_class;

/* It must not move once started. */
typedef struct {
    const cue_machine_class_t *class;
    void *state;
    cue_heap_t heap;
    cue_arena_t decoded;
    cue_outbox_t outbox;
    bool exhausted; /* it ran out of memory, and takes no more events */
} cue_machine_t;

/* These four return 0 or CUE_ENOMEM. */
int cue_machine_start(cue_machine_t *machine, const cue_machine_class_t *class,
                      const cue_settings_t *settings);
int cue_machine_step(cue_machine_t *machine, const cue_event_t *event, uint64_t now_us);
/* Steps each event of a frame. At a malformed one it stops, sets *fault and gives CUE_EINPUT. */
int cue_machine_feed(cue_machine_t *machine, cue_address_t from, cue_bytes_t frame, uint64_t now_us,
                     const char **fault);
/* Ends a batch: TICK if it is due, then REST. Drain the outbox next. */
int cue_machine_rest(cue_machine_t *machine, uint64_t now_us);

void cue_machine_stop(cue_machine_t *machine);
