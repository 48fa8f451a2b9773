/* Starting a worker, as a child or in place of this process. */
#include "launch/child.h"

#include "base/frame.h"
#include "config/text.h"
#include "launch/line.h"
#include "live/surroundings.h"
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

/* All that a start needs memory for, so that it can be had before anything else is held. */
typedef struct {
    cue_heap_t heap;
    const char *command;
    const cue_event_t *role;
    CUE_VECTOR(char *) arguments, environment;
    cue_buffer_t frame;
    cue_error_t *error;
    int code;
} start_t;

static int refused(cue_error_t *error, int number) {
    return cue_error_set(error, CUE_ESYSTEM, "cannot start a worker process: %s", strerror(number));
}

int cue_own_arguments(cue_heap_t *heap, cue_text_list_t *arguments, cue_error_t *error) {
    cue_bytes_t line = CUE_EMPTY;
    int number =
        cue_live_surroundings().read_file(NULL, "/proc/self/cmdline", SIZE_MAX, heap, &line);
    if (number == ENOMEM) cue_heap_exhausted(heap);
    CUE_VECTOR(const char *) words = {0};
    /* A program that has set its title may have left the last word without an end. */
    const char *text =
        cue_span_copy(heap, (cue_span_t){line.data, (const char *)line.data + line.size});
    for (size_t at = 0; at < line.size; at += strlen(text + at) + 1)
        CUE_PUSH(heap, &words, text + at);
    *arguments = (cue_text_list_t)CUE_AS_LIST(&words);
    return number == 0 ? 0 : refused(error, number);
}

static void lay_out(void *context) {
    start_t *start = context;
    cue_heap_t *heap = &start->heap;
    if (start->command != NULL) {
        CUE_PUSH(heap, &start->arguments, "sh");
        CUE_PUSH(heap, &start->arguments, "-c");
        CUE_PUSH(heap, &start->arguments, cue_format(heap, "exec %s", start->command));
    } else {
        cue_text_list_t own;
        start->code = cue_own_arguments(heap, &own, start->error);
        CUE_EACH(word, &own) CUE_PUSH(heap, &start->arguments, (char *)*word);
    }
    CUE_PUSH(heap, &start->arguments, NULL);

    for (char **entry = environ; *entry != NULL; entry++)
        CUE_PUSH(heap, &start->environment, *entry);
    CUE_PUSH(heap, &start->environment, CUE_WORKER_VARIABLE "=1");
    CUE_PUSH(heap, &start->environment, NULL);

    if (!cue_try_pack_event(heap, &start->frame, start->role->type, &start->role->tick))
        cue_heap_exhausted(heap);
}

static int prepare(start_t *start, cue_error_t *error) {
    start->error = error;
    return cue_guard(&start->heap, lay_out, start) ? start->code : cue_error_no_memory(error);
}

static int launch(cue_child_t *child, const start_t *start, int gauge, cue_error_t *error) {
    int far_end = -1, number = cue_child_open(child, &far_end);
    if (number == 0) {
        const int files[] = {-1, STDOUT_FILENO, child->early_errors, far_end, STDERR_FILENO, gauge};
        number = cue_child_spawn(child, start->command != NULL ? "/bin/sh" : CUE_THIS_PROGRAM,
                                 start->arguments.items, start->environment.items, files, false);
        close(far_end);
    }
    if (number != 0) {
        cue_child_let_go(child);
        return refused(error, number);
    }
    /* If it has died already, whoever watches its exit finds that out. */
    cue_line_write(child->line, cue_buffer_bytes(&start->frame));
    return 0;
}

int cue_child_start(cue_child_t *child, const char *command, const cue_event_t *role, int gauge,
                    cue_error_t *error) {
    start_t start = {.command = command != NULL && *command != '\0' ? command : NULL, .role = role};
    int code = prepare(&start, error);
    if (code == 0) code = launch(child, &start, gauge, error);
    cue_heap_clear(&start.heap);
    return code;
}

static int replace(char *const *argv, const start_t *start, cue_error_t *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0)
        return refused(error, errno);
    bool fits = cue_line_write(ends[1], cue_buffer_bytes(&start->frame));
    close(ends[1]);
    if (!fits) return refused(error, E2BIG);
    if (ends[0] != CUE_LINE_FD) {
        dup2(ends[0], CUE_LINE_FD);
        close(ends[0]);
    }
    execvpe(argv != NULL ? argv[0] : CUE_THIS_PROGRAM, argv != NULL ? argv : start->arguments.items,
            start->environment.items);
    return cue_error_set(error, CUE_EUSAGE, "cannot run %s: %s",
                         argv != NULL ? argv[0] : CUE_THIS_PROGRAM, strerror(errno));
}

int cue_become_worker(char *const *argv, const cue_event_t *role, cue_error_t *error) {
    start_t start = {.role = role};
    int code = prepare(&start, error);
    if (code == 0) code = replace(argv, &start, error);
    cue_heap_clear(&start.heap);
    return code;
}
