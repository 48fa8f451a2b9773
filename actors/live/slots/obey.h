/* An executor's orders, as a runner takes them in a thread or in a process. */
#pragma once

#include "data/runner.h"

/* Gives the report if the order was to run a task, and otherwise NULL. */
static inline const cue_report_t *cue_runner_obey(cue_runner_t *runner, const cue_event_t *order) {
    switch (order->type) {
    case CUE_EV_SLOT_RUN: return cue_runner_run(runner, &order->slot_run);
    case CUE_EV_SLOT_LOAD:
        cue_runner_load(runner, order->slot_load.set, order->slot_load.plan);
        return NULL;
    case CUE_EV_SLOT_FORGET: cue_runner_forget(runner, order->slot_forget.set); return NULL;
    default: return NULL;
    }
}
