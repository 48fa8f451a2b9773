#include "live/worker/worker.h"

#include "base/frame.h"
#include "launch/child.h"
#include "live/scratch.h"
#include "live/worker/ticket.h"
#include "runtime.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

void cue_worker_say(const char *format, ...) {
    cue_error_t line;
    va_list arguments;
    va_start(arguments, format);
    cue_error_vset(&line, CUE_OK, format, arguments);
    va_end(arguments);
    fprintf(stderr, "stagecue: %s\n", line.message);
}

void cue_worker_take_stderr(void) {
    dup2(CUE_REAL_STDERR_FD, STDERR_FILENO);
    close(CUE_REAL_STDERR_FD);
}

void cue_worker_orphaned(const char *scratch) {
    cue_scratch_remove(scratch);
    kill(0, SIGKILL);
    _exit(EXIT_FAILURE);
}

bool cue_runtime_is_worker(void) { return getenv(CUE_WORKER_VARIABLE) != NULL; }

static int take_role(cue_line_reader_t *line, cue_arena_t *arena,
                     const cue_functions_t *functions) {
    cue_bytes_t frame = CUE_EMPTY;
    cue_line_read(line, &frame);
    cue_cursor_t cursor = cue_cursor(frame, arena);
    cue_event_t role;
    bool decoded = cue_unpack_event(&cursor, &role);
    if (decoded && role.type == CUE_EV_BE_SLOT)
        return cue_work_as_slot(&role.be_slot, functions, line);
    if (decoded && role.type == CUE_EV_BE_EXECUTOR)
        return cue_work_as_executor(&role.be_executor, functions,
                                    role.be_executor.launch != 0 ? CUE_LINE_FD : -1);
    cue_worker_say("this process is no worker of this version of stagecue; `stagecue executor "
                   "--driver HOST:PORT -- PROGRAM` runs a program as one");
    return EXIT_FAILURE;
}

static int take_ticket(cue_heap_t *heap, const cue_functions_t *functions) {
    cue_ev_be_executor_t role;
    if (cue_ticket_read(CUE_TICKET_FD, heap, &role))
        return cue_work_as_executor(&role, functions, -1);
    cue_worker_say("this executor got no ticket: what started it must pass descriptor %d on",
                   CUE_TICKET_FD);
    return EXIT_FAILURE;
}

int cue_runtime_work(const cue_functions_t *functions) {
    const char *how = getenv(CUE_WORKER_VARIABLE);
    bool by_ticket = how != NULL && strcmp(how, CUE_BY_TICKET) == 0;
    /* What its tasks start in turn are no workers. */
    unsetenv(CUE_WORKER_VARIABLE);
    fcntl(CUE_LINE_FD, F_SETFD, FD_CLOEXEC);
    prctl(PR_SET_NAME, program_invocation_short_name);

    cue_heap_t heap = {0};
    cue_arena_t arena = {.heap = &heap};
    int status = by_ticket
                     ? take_ticket(&heap, functions)
                     : take_role(&(cue_line_reader_t){CUE_LINE_FD, -1, &heap}, &arena, functions);
    cue_heap_clear(&heap);
    return status;
}
