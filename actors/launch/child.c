#include "launch/child.h"

#include "base/vector.h"
#include "live/clock.h"
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int cue_child_open(cue_child_t *child, int *far_end) {
    *child = (cue_child_t){.exit = -1, .line = -1, .output = -1};
    child->early_errors = memfd_create("stderr", MFD_CLOEXEC);
    int ends[2];
    if (child->early_errors < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    child->line = ends[0];
    *far_end = ends[1];
    return 0;
}

static int watch_exit(cue_child_t *child) {
    child->exit = (int)syscall(SYS_pidfd_open, child->pid, 0);
    if (child->exit >= 0) return 0;
    int number = errno;
    cue_child_kill(child);
    waitpid(child->pid, NULL, 0);
    return number;
}

int cue_child_spawn(cue_child_t *child, const char *program, char *const *arguments,
                    char *const *environment, const int files[CUE_CHILD_FILES], bool own_session) {
    int copies[CUE_CHILD_FILES];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < CUE_CHILD_FILES; i++) {
        /* Out of the way first, as one may have the number that another is to get. */
        copies[i] = fcntl(files[i], F_DUPFD_CLOEXEC, CUE_CHILD_FILES);
        if (copies[i] >= 0)
            posix_spawn_file_actions_adddup2(&actions, copies[i], i);
        else
            posix_spawn_file_actions_addopen(&actions, i, "/dev/null", O_RDWR, 0);
    }
    posix_spawn_file_actions_addclosefrom_np(&actions, CUE_CHILD_FILES);

    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             (own_session ? POSIX_SPAWN_SETSID : POSIX_SPAWN_SETPGROUP) |
                                 POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int number = posix_spawnp(&child->pid, program, &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    for (size_t i = 0; i < CUE_LENGTH(copies); i++)
        if (copies[i] >= 0) close(copies[i]);
    return number != 0 ? number : watch_exit(child);
}

void cue_child_let_go(cue_child_t *child) {
    const int held[] = {child->exit, child->line, child->early_errors, child->output};
    for (size_t i = 0; i < CUE_LENGTH(held); i++)
        if (held[i] >= 0) close(held[i]);
    *child = (cue_child_t){0};
}

void cue_child_kill(const cue_child_t *child) {
    if (child->pid > 0) kill(-child->pid, SIGKILL);
}

bool cue_child_await(const cue_child_t *child, uint64_t deadline_us) {
    for (;;) {
        uint64_t now_us = cue_clock_us();
        uint64_t left_ms = deadline_us > now_us ? (deadline_us - now_us + 999) / 1000 : 0;
        int ready =
            poll(&(struct pollfd){child->exit, POLLIN}, 1, (int)CUE_MIN(left_ms, INT32_MAX));
        if (ready >= 0) return ready > 0;
    }
}

bool cue_add_last_words(int file, cue_error_t *ending) {
    char words[CUE_MESSAGE_BYTES / 2];
    off_t size = lseek(file, 0, SEEK_END);
    ssize_t length = pread(file, words, sizeof words, CUE_MAX(size - (off_t)sizeof words, 0));
    while (length > 0 && isspace((unsigned char)words[length - 1])) length--;
    if (length > 0)
        cue_error_set(ending, CUE_EFAILED, "%s, saying: %.*s", ending->message, (int)length, words);
    return length > 0;
}

bool cue_child_reap_as(cue_child_t *child, const char *subject, cue_error_t *ending) {
    cue_child_kill(child);
    int status = 0;
    pid_t reaped;
    while ((reaped = waitpid(child->pid, &status, 0)) < 0 && errno == EINTR) continue;
    const char *signal_name = WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status)) : NULL;
    if (reaped < 0) /* The host program reaps all children itself. */
        cue_error_set(ending, CUE_EFAILED, "%s ended", subject);
    else if (WIFEXITED(status))
        cue_error_set(ending, CUE_EFAILED, "%s exited with status %d", subject,
                      WEXITSTATUS(status));
    else
        cue_error_set(ending, CUE_EFAILED, "%s was killed by SIG%s (signal %d)", subject,
                      signal_name != NULL ? signal_name : "RT", WTERMSIG(status));
    bool complained = cue_add_last_words(child->early_errors, ending);
    cue_child_let_go(child);
    return reaped < 0 ? !complained : status == 0;
}

void cue_child_reap(cue_child_t *child, cue_error_t *ending) {
    cue_child_reap_as(child, "its process", ending);
}

void cue_child_part(cue_child_t *child, uint64_t deadline_us) {
    if (cue_child_await(child, deadline_us)) waitpid(child->pid, NULL, 0);
    cue_child_let_go(child);
}
