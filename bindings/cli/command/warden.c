#include "command/warden.h"

#include "command/family.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MOST_WARDS = 16 * 1024, FREE = 0, RESERVED = -1 };

static cue_ward_t *wards;

/* Nothing is ever written to the line. It ends when the last process that could has gone, and a
 * command that is still being started is one of those. */
static _Noreturn void keep_watch(int line) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setpgid(0, 0);
    prctl(PR_SET_NAME, "cue-warden");
    dup2(line, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    char byte;
    while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR) continue;
    for (size_t i = 0; i < MOST_WARDS; i++)
        if (wards[i] > 0) cue_family_kill(&(cue_family_t){.leader = wards[i]});
    _exit(0);
}

int cue_warden_start(cue_error_t *error) {
    wards = mmap(NULL, MOST_WARDS * sizeof *wards, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int line[2];
    pid_t warden = wards != MAP_FAILED && pipe2(line, O_CLOEXEC) == 0 ? fork() : -1;
    if (warden < 0)
        return cue_error_set(error, CUE_ESYSTEM, "cannot start the process that ends commands: %s",
                             strerror(errno));
    if (warden == 0) keep_watch(line[0]);
    setpgid(warden, warden); /* What kills our group must spare it, from this moment on. */
    close(line[0]);
    return 0;
}

cue_ward_t *cue_warden_admit(void) {
    for (cue_ward_t *ward = wards; ward < wards + MOST_WARDS; ward++)
        if (*ward == FREE && atomic_compare_exchange_strong(ward, &(pid_t){FREE}, RESERVED))
            return ward;
    return NULL;
}

void cue_warden_discharge(cue_ward_t *ward) { *ward = FREE; }
