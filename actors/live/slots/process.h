/* A runner in a child process. It starts for the first task, and again after it has died. */
#pragma once

#include "data/runner.h"

typedef struct cue_slot_process cue_slot_process_t;

/* The role is a BE_SLOT. Both outlive it. */
cue_slot_process_t *cue_slot_process_new(const cue_settings_t *settings, const cue_event_t *role,
                                         cue_error_t *error);
void cue_slot_process_destroy(cue_slot_process_t **self_p);

/* In memory that the child shares. */
cue_gauge_t *cue_slot_process_gauge(cue_slot_process_t *self);
/* As cue_runner_obey, for an order that came from a frame. A death fails the task. */
const cue_report_t *cue_slot_process_obey(cue_slot_process_t *self, const cue_event_t *order);
/* From another thread, after it has set the gauge's `stop`: ends the process. */
void cue_slot_process_kill(cue_slot_process_t *self);
/* Likewise from any thread: interrupts a body that waits, if its program cares to hear. */
void cue_slot_process_alert(cue_slot_process_t *self);
