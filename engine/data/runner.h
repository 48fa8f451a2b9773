/* Runs task bodies for one slot, one at a time, keeping its buffers from each to the next. */
#pragma once

#include "config/settings.h"
#include "data/functions.h"
#include "data/io.h"
#include <stdatomic.h>

typedef struct cue_runner cue_runner_t;

/* What a running body shares with whoever watches it, in this process or another. */
typedef struct {
    atomic_bool stop; /* set by the watcher; a body that stops for it ends as CUE_KILLED */
    _Atomic uint64_t records_read;
} cue_gauge_t;

/* All four outlive it. NULL if there is no memory. */
cue_runner_t *cue_runner_new(cue_io_t *io, const cue_functions_t *functions,
                             const cue_settings_t *settings, cue_gauge_t *gauge);
void cue_runner_destroy(cue_runner_t **runner_p);

/* Keeps a copy of a set's encoded cue_plan_t. If that fails, the set's tasks report why. */
void cue_runner_load(cue_runner_t *runner, uint64_t set, cue_bytes_t plan);
void cue_runner_forget(cue_runner_t *runner, uint64_t set);

/* Runs one body to its end. The report lasts until the next call, and leaves run_us 0. */
const cue_report_t *cue_runner_run(cue_runner_t *runner, const cue_ev_slot_run_t *order);
