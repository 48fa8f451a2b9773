/* An executor's process. One that we launched has a single stint, and its launcher replaces it.
 * One started by hand waits for its driver, and comes back as a new executor when it is cut off. */
#include "launch/child.h"
#include "live/worker/stint.h"
#include "live/worker/worker.h"
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { FIRST_PAUSE_US = 20 * 1000, LONGEST_PAUSE_US = 500 * 1000, EXIT_INTERRUPTED = 130 };

static int exit_status(cue_stint_end_t end) {
    if (end == CUE_STINT_DONE) return EXIT_SUCCESS;
    return end == CUE_STINT_INTERRUPTED ? EXIT_INTERRUPTED : EXIT_FAILURE;
}

static _Noreturn void exit_past_a_task(cue_stint_end_t end) {
    fflush(stdout);
    _exit(exit_status(end));
}

static int work_for_launcher(const cue_ev_be_executor_t *role, const cue_functions_t *functions,
                             int line) {
    cue_stint_t stint = {role, functions, line};
    close(CUE_GAUGE_FD);
    bool joined = cue_stint_connect(&stint) && cue_stint_join(&stint);
    if (joined) cue_stint_serve(&stint);
    if (!joined && stint.end == CUE_STINT_CUT_OFF)
        cue_worker_say("cannot reach the driver at %s (spark.driver.host): %s",
                       role->driver_endpoint, stint.reason.message);
    else if (!joined || stint.end == CUE_STINT_FAILED)
        cue_worker_say("%s", stint.reason.message);
    bool stopped = cue_stint_close(&stint);
    if (poll(&(struct pollfd){line, POLLIN}, 1, 0) > 0) cue_worker_orphaned(role->scratch);
    if (!stopped) exit_past_a_task(stint.end);
    return exit_status(stint.end);
}

static _Noreturn void start_afresh(const cue_ev_be_executor_t *role) {
    cue_error_t error;
    fflush(stdout);
    cue_become_worker(NULL, &(cue_event_t){CUE_EV_BE_EXECUTOR, .be_executor = *role}, &error);
    cue_worker_say("%s", error.message);
    _exit(EXIT_FAILURE);
}

/* With no driver there is nothing to drain. A stint holds the signal back and reads it itself. */
static void leave_while_waiting(int signal) {
    (void)signal;
    _exit(EXIT_SUCCESS);
}

static int work_by_hand(const cue_ev_be_executor_t *role, const cue_functions_t *functions) {
    const char *driver = role->driver_endpoint;
    signal(SIGTERM, leave_while_waiting);
    for (useconds_t pause_us = 0;; usleep(pause_us)) {
        cue_stint_t stint = {role, functions, -1};
        if (cue_stint_connect(&stint) && cue_stint_join(&stint)) {
            cue_worker_say("joined the driver at %s", driver);
            cue_stint_serve(&stint);
            cue_worker_say("left the driver at %s: %s", driver, stint.reason.message);
            pause_us = 0;
        } else if (stint.end != CUE_STINT_CUT_OFF) {
            cue_worker_say("cannot join the driver at %s: %s", driver, stint.reason.message);
        } else if (pause_us <= FIRST_PAUSE_US) {
            cue_worker_say("waiting for the driver at %s: %s", driver, stint.reason.message);
            pause_us = FIRST_PAUSE_US;
        }
        pause_us = CUE_MIN(CUE_MAX(2 * pause_us, FIRST_PAUSE_US), LONGEST_PAUSE_US);
        bool stopped = cue_stint_close(&stint);
        if (!stopped && stint.end == CUE_STINT_CUT_OFF) start_afresh(role);
        if (!stopped) exit_past_a_task(stint.end);
        if (stint.end != CUE_STINT_CUT_OFF) return exit_status(stint.end);
    }
}

int cue_work_as_executor(const cue_ev_be_executor_t *role, const cue_functions_t *functions,
                         int line) {
    /* A listener that runs out of descriptors spins. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    signal(SIGINT, SIG_DFL);
    return role->launch != 0 ? work_for_launcher(role, functions, line)
                             : work_by_hand(role, functions);
}
