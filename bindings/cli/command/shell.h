/* Runs one command under sh -c, and moves its input and output until it has ended. */
#pragma once

#include <stagecue.h>

/* Its functions return 0, or a code, which ends the command. */
typedef struct {
    cue_task_t *task;
    const char *command, *folder;
    char *const *environment;
    int64_t timeout_ms; /* 0 for none */
    int64_t grace_ms;   /* from SIGTERM to SIGKILL */

    void *context;
    /* Gives the next bytes for stdin, and none at its end. NULL gives it no input. */
    int (*feed)(void *context, cue_bytes_t *bytes);
    int (*take_stdout)(void *context, cue_bytes_t bytes);
    int (*take_stderr)(void *context, cue_bytes_t bytes);
} cue_shell_t;

typedef struct {
    bool timed_out;
    int status; /* as waitpid gives it */
} cue_shell_end_t;

/* Returns 0 if the command ran, however it ended; else a code for the task to return. Either way
 * its processes are gone. */
int cue_shell_run(const cue_shell_t *shell, cue_shell_end_t *end);
