/* A worker process, an executor or a slot, as its parent sees it. It leads a process group, which
 * ends with it. Its first frame says what it is to be, and it ends itself if its line closes. */
#pragma once

#include "base/error.h"
#include "base/heap.h"
#include "events.h"
#include <sys/types.h>

#define CUE_THIS_PROGRAM "/proc/self/exe"
#define CUE_WORKER_VARIABLE "STAGECUE_WORKER"
/* Its value for an executor on another host, which has no line, and finds a ticket open. */
#define CUE_BY_TICKET "ticket"

/* What a worker finds open. Until it has started well and takes the real stderr, what it prints
 * there is kept, to explain why it did not. */
enum { CUE_LINE_FD = 3, CUE_REAL_STDERR_FD, CUE_GAUGE_FD, CUE_TICKET_FD = CUE_GAUGE_FD };
enum { CUE_CHILD_FILES = CUE_GAUGE_FD + 1 };

typedef struct {
    pid_t pid; /* 0 if there is none */
    int exit;  /* polls as readable once it has exited */
    int line;
    int early_errors;
    int output; /* of an errand, or -1 */
} cue_child_t;

/* Runs the shell command, or with NULL or "" this program again. `gauge` may be -1. */
int cue_child_start(cue_child_t *child, const char *command, const cue_event_t *role, int gauge,
                    cue_error_t *error);
void cue_child_kill(const cue_child_t *child);
/* Returns whether it exited by then, as cue_clock_us goes. */
bool cue_child_await(const cue_child_t *child, uint64_t deadline_us);
/* Kills what is left of its group, and says how it ended: "its process was killed by SIGSEGV". */
void cue_child_reap(cue_child_t *child, cue_error_t *ending);
/* Likewise, with a subject in place of "its process". Returns whether it succeeded. */
bool cue_child_reap_as(cue_child_t *child, const char *subject, cue_error_t *ending);
/* Reaps it if it exits by then, and otherwise leaves it running. */
void cue_child_part(cue_child_t *child, uint64_t deadline_us);
/* Adds the end of a file's text to a sentence. Returns whether there was any. */
bool cue_add_last_words(int file, cue_error_t *ending);

/* The steps of a start, which return 0 or an errno value. After a failure, let go of the child.
 * `files` become its descriptors from 0 on, and -1 stands for /dev/null. */
int cue_child_open(cue_child_t *child, int *far_end);
int cue_child_spawn(cue_child_t *child, const char *program, char *const *arguments,
                    char *const *environment, const int files[CUE_CHILD_FILES], bool own_session);
void cue_child_let_go(cue_child_t *child);

/* What this program was started with, its name first. Needs a guard. */
int cue_own_arguments(cue_heap_t *heap, cue_text_list_t *arguments, cue_error_t *error);
/* Turns this process into a worker that has no parent to watch: the program of argv, or with NULL
 * this one again. Returns only on failure. */
int cue_become_worker(char *const *argv, const cue_event_t *role, cue_error_t *error);
