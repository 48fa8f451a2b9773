/* The warden is a process that outlives this one, however that ends, and then kills the commands
 * that were running. It finds them in memory that the two share, so a command costs it nothing. */
#pragma once

#include "base/error.h"
#include <sys/types.h>

typedef _Atomic pid_t cue_ward_t;

/* Call it once, before the process has threads. */
int cue_warden_start(cue_error_t *error);

/* A place to write a command's process id in, or NULL if all are taken. */
cue_ward_t *cue_warden_admit(void);
void cue_warden_discharge(cue_ward_t *ward);
