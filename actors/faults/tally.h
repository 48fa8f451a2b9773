/* Which faults an engine asked for and which it got, so that a test which tested nothing is never
 * taken for one that passed. */
#pragma once

#include "faults/plan.h"
#include "runtime.h"

/* Starts as all zeros, and must not move. Its owner clears the heap. */
typedef struct {
    cue_heap_t heap;
    cue_fault_plan_t plan;
    bool wanted, any_struck, struck[CUE_PLAN_MOST_FAULTS + 1]; /* by number */
} cue_fault_tally_t;

/* Refuses a bad plan. */
int cue_fault_tally_open(cue_fault_tally_t *tally, const cue_settings_t *settings,
                         cue_error_t *error);
void cue_fault_tally_note(cue_fault_tally_t *tally, const cue_ev_notice_t *notice);
/* Warns the client of what never struck. */
void cue_fault_tally_report(const cue_fault_tally_t *tally, const cue_client_t *client);
