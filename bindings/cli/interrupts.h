/* SIGINT, SIGTERM and SIGHUP, for a command that has things to stop first. */
#pragma once

/* From now on the first is noted, and cuts short a wait of this thread. The same signal again ends
 * the process at once, and the warden its commands. SIGPIPE is ignored. */
void cue_interrupts_catch(void);
/* The signal that came, or 0. */
int cue_interrupt(void);
/* An eventfd that counts it. */
int cue_interrupts_bell(void);
