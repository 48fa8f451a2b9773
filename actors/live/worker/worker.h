/* The two things that a worker process can be. Each returns the exit status. */
#pragma once

#include "data/functions.h"
#include "events.h"
#include "launch/line.h"

/* `line` is the socket to the launcher, or -1 if there is none on this host. */
int cue_work_as_executor(const cue_ev_be_executor_t *role, const cue_functions_t *functions,
                         int line);
int cue_work_as_slot(const cue_ev_be_slot_t *role, const cue_functions_t *functions,
                     cue_line_reader_t *line);

/* Writes a line on stderr. */
void cue_worker_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The worker has started well: from now on its stderr is its parent's. */
void cue_worker_take_stderr(void);
/* Its parent has died. Removes what the parent could not, and ends its own process group. */
_Noreturn void cue_worker_orphaned(const char *scratch);
