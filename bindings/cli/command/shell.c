#include "command/shell.h"

#include "command/family.h"
#include "command/warden.h"
#include "live/clock.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 64 << 10,
    GLANCE_MS = 100,        /* between looks at whether the task should stop */
    WARNED_GLANCE_MS = 10,  /* and at whether warned processes have gone */
    LINGER_US = 1000 * 1000 /* for what a command left in the background to close its output */
};

/* What is polled: our ends of its three streams, and its exit. */
enum { IN, OUT, ERR, EXIT, WATCHED };

typedef struct {
    const cue_shell_t *shell;
    struct pollfd watched[WATCHED];
    int far_ends[EXIT];
    pid_t pid;
    cue_ward_t *ward;
    cue_bytes_t unfed;
    int code;
} running_t;

/* ---- Starting ---- */

static struct {
    pthread_once_t once;
    int signals[NSIG], count; /* that this process handles or ignores */
} altered = {PTHREAD_ONCE_INIT};

/* Asking once spares each command the sixty calls that posix_spawn would make. */
static void find_altered_signals(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* If it came to us ignored, no exit status could be had. */
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL)
            altered.signals[altered.count++] = number;
    }
}

/* Outside the foreground group, a command that asked for a password would be stopped for ever.
 * Without a terminal it fails, as it would on any other host. */
static void leave_terminal(void) {
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (terminal >= 0) ioctl(terminal, TIOCNOTTY);
}

/* Runs in our memory, between vfork and exec. */
static _Noreturn void become_shell(const running_t *self, volatile int *failure) {
    const cue_shell_t *shell = self->shell;
    char *const arguments[] = {"sh", "-c", "--", (char *)shell->command, NULL};
    sigset_t none;
    sigemptyset(&none);
    setpgid(0, 0);
    *self->ward = getpid();
    leave_terminal();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (int stream = IN; stream < EXIT; stream++) dup2(self->far_ends[stream], stream);
    for (int i = 0; i < altered.count; i++) signal(altered.signals[i], SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (chdir(shell->folder) == 0) execve("/bin/sh", arguments, shell->environment);
    *failure = errno;
    _exit(127);
}

static bool open_streams(running_t *self) {
    const bool is_fed = self->shell->feed != NULL;
    if (!is_fed && (self->far_ends[IN] = open("/dev/null", O_RDONLY | O_CLOEXEC)) < 0) return false;
    for (int stream = is_fed ? IN : OUT; stream < EXIT; stream++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0) return false;
        self->watched[stream] =
            (struct pollfd){ends[stream == IN], stream == IN ? POLLOUT : POLLIN};
        self->far_ends[stream] = ends[stream != IN];
    }
    return !is_fed || fcntl(self->watched[IN].fd, F_SETFL, O_NONBLOCK) == 0;
}

static void unwatch(running_t *self, int which) {
    if (self->watched[which].fd >= 0) close(self->watched[which].fd);
    self->watched[which].fd = -1;
}

static void close_far_ends(running_t *self, int last) {
    for (int stream = IN; stream <= last; stream++) {
        if (self->far_ends[stream] >= 0) close(self->far_ends[stream]);
        self->far_ends[stream] = -1;
    }
}

/* Returns 0 or an errno value. */
static int spawn(running_t *self) {
    volatile int failure = 0;
    if ((self->ward = cue_warden_admit()) == NULL) return EAGAIN;
    if (!open_streams(self)) return errno;
    pid_t pid = vfork();
    if (pid == 0) become_shell(self, &failure);
    if (pid < 0) return errno;
    self->pid = pid;
    if (failure != 0) return failure;
    self->watched[EXIT] = (struct pollfd){(int)syscall(SYS_pidfd_open, pid, 0), POLLIN};
    return self->watched[EXIT].fd < 0 ? errno : 0;
}

/* ---- Running ---- */

static void feed(running_t *self) {
    const cue_shell_t *shell = self->shell;
    if (self->unfed.size == 0) self->code = shell->feed(shell->context, &self->unfed);
    if (self->code != 0) return; /* It must not take half its input for the whole. */
    ssize_t size = write(self->watched[IN].fd, self->unfed.data, self->unfed.size);
    if (size > 0)
        self->unfed = cue_bytes((const char *)self->unfed.data + size, self->unfed.size - size);
    else if (size == 0 || (errno != EAGAIN && errno != EINTR))
        unwatch(self, IN);
}

static void drain(running_t *self, int stream, bool is_stopping) {
    const cue_shell_t *shell = self->shell;
    char chunk[CHUNK_BYTES];
    bool has_bytes = (self->watched[stream].revents & POLLIN) != 0;
    ssize_t size = has_bytes ? read(self->watched[stream].fd, chunk, sizeof chunk) : 0;
    if (size == 0) unwatch(self, stream);
    if (size <= 0 || (is_stopping && stream == OUT)) return;
    int code = (stream == OUT ? shell->take_stdout
                              : shell->take_stderr)(shell->context, cue_bytes(chunk, (size_t)size));
    if (self->code == 0) self->code = code;
}

/* Returns whether anything happened. */
static bool move(running_t *self, int wait_ms, bool is_stopping) {
    struct pollfd *watched = self->watched;
    watched[IN].events = is_stopping ? 0 : POLLOUT;
    if (poll(watched, WATCHED, wait_ms) <= 0) return false;
    if (watched[EXIT].revents != 0 || (watched[IN].revents & POLLERR) != 0) unwatch(self, IN);
    if (watched[EXIT].revents != 0) unwatch(self, EXIT);
    if (watched[IN].fd >= 0 && watched[IN].revents != 0) feed(self);
    for (int stream = OUT; stream <= ERR; stream++)
        if (watched[stream].revents != 0) drain(self, stream, is_stopping);
    return true;
}

static int wait_ms_until(uint64_t deadline_us, uint64_t now_us) {
    return (int)CUE_MIN((deadline_us - now_us) / 1000 + 1, GLANCE_MS);
}

/* Returns whether the shell exited by itself. */
static bool await_exit(running_t *self, cue_shell_end_t *end) {
    const cue_shell_t *shell = self->shell;
    const uint64_t deadline_us =
        shell->timeout_ms > 0 ? cue_clock_us() + (uint64_t)shell->timeout_ms * 1000 : UINT64_MAX;
    while (self->watched[EXIT].fd >= 0 && self->code == 0) {
        uint64_t now_us = cue_clock_us();
        if (now_us >= deadline_us) return end->timed_out = true, false;
        if (cue_task_cancelled(shell->task))
            self->code = CUE_ECANCELLED;
        else
            move(self, wait_ms_until(deadline_us, now_us), false);
    }
    return self->code == 0;
}

static bool is_drained(const running_t *self) {
    return self->watched[OUT].fd < 0 && self->watched[ERR].fd < 0;
}

/* All that the shell wrote is read, however long taking it lasts: a pipe holds at most 1 MiB. */
static void linger(running_t *self) {
    const uint64_t deadline_us = cue_clock_us() + LINGER_US;
    for (int late_reads = (1 << 20) / CHUNK_BYTES; !is_drained(self) && self->code == 0;) {
        uint64_t now_us = cue_clock_us();
        if (cue_task_cancelled(self->shell->task))
            self->code = CUE_ECANCELLED;
        else if (now_us < deadline_us)
            move(self, wait_ms_until(deadline_us, now_us), false);
        else if (late_reads-- == 0 || !move(self, 0, false))
            return;
    }
}

static void stop(running_t *self) {
    cue_family_t family = {.leader = self->pid};
    cue_family_warn(&family);
    const uint64_t deadline_us = cue_clock_us() + (uint64_t)self->shell->grace_ms * 1000;
    while (cue_family_lives(&family) && cue_clock_us() < deadline_us)
        move(self, WARNED_GLANCE_MS, true);
    cue_family_kill(&family);
    move(self, 0, true); /* its last words */
}

int cue_shell_run(const cue_shell_t *shell, cue_shell_end_t *end) {
    pthread_once(&altered.once, find_altered_signals);
    running_t self = {shell, {{-1}, {-1}, {-1}, {-1}}, {-1, -1, -1}, .unfed = CUE_EMPTY};
    *end = (cue_shell_end_t){0};
    int number = spawn(&self);
    /* While we hold its outputs open, their closing does not wake us just before its exit does. */
    close_far_ends(&self, IN);
    const bool has_exited = number == 0 && await_exit(&self, end);
    close_far_ends(&self, ERR);
    if (has_exited) linger(&self);
    if (number != 0)
        self.code = cue_fail(shell->task, "cannot start a command in %s: %s", shell->folder,
                             strerror(number));
    else if (!has_exited || !is_drained(&self))
        stop(&self);
    /* Until the shell is reaped, no other group can have its number. */
    if (self.pid > 0) kill(-self.pid, SIGKILL);
    if (self.ward != NULL) cue_warden_discharge(self.ward);
    while (self.pid > 0 && waitpid(self.pid, &end->status, 0) < 0 && errno == EINTR) continue;
    for (int which = IN; which < WATCHED; which++) unwatch(&self, which);
    return self.code;
}
