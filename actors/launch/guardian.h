/* A shell that outlives the driver, to sweep up after it. It waits for its line to close, so an
 * errand that holds the line open is sure to be over before the sweep begins. */
#pragma once

#include "launch/system.h"

/* Needs a guard. */
int cue_guardian_start(cue_child_t *guardian, const cue_application_t *app, cue_errand_t sweep,
                       cue_error_t *error);
/* Has it sweep now, and with `insists` again if that fails. Past the deadline it goes on alone. */
void cue_guardian_dismiss(cue_child_t *guardian, bool insists, uint64_t deadline_us);
