/* A seat:  EMPTY -> WANTED -> SPAWNED -> EMPTY
 *                   WANTED -> SUBMITTING -> SUBMITTED -> UNWANTED -> WITHDRAWING -> EMPTY
 * A submission that fails goes straight to UNWANTED, since it may have made something.
 *
 * 1. The backend hears EXECUTOR_EXITED once for each start, as the seat becomes EMPTY.
 * 2. Nothing here waits for a client: each is a process, whose exit is an event.
 * 3. A survey judges only the launches that were submitted before it began. */
#pragma once

#include "launch/launcher.h"

typedef enum {
    EMPTY,
    WANTED,
    SPAWNED,
    SUBMITTING,
    SUBMITTED,
    UNWANTED,
    WITHDRAWING
} cue_launch_state_t;

typedef struct cue_launched {
    cue_launch_state_t state;
    cue_launch_t launch;
    cue_child_t child;
    uint64_t submitted_us;
    uint64_t stop_at_us; /* CUE_NEVER until the backend asks */
    bool sighted;        /* in this survey */
    char reason[CUE_MESSAGE_BYTES / 2];
} cue_launched_t;

/* Takes the backend's EXECUTOR_START and EXECUTOR_STOP. `context` is the launcher. */
void cue_launches_handle(void *context, const cue_event_t *event);
/* Has the child's exit reported through the launcher's epoll descriptor, or reaps it. */
int cue_launches_watch(cue_launcher_t *self, cue_child_t *child, cue_error_t *error);

/* These two need a guard on the application's heap. A watched child has exited: */
void cue_launches_finish(cue_launcher_t *self, cue_child_t *child);
/* Starts all that is due, and returns when there will be more. */
uint64_t cue_launches_advance(cue_launcher_t *self, uint64_t now_us);
