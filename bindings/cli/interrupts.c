#include "interrupts.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <sys/eventfd.h>
#include <unistd.h>

static volatile sig_atomic_t caught;
static int bell = -1;

static void note(int number) {
    if (caught == number) _exit(128 + number);
    const int errno_before = errno;
    caught = number;
    eventfd_write(bell, 1);
    errno = errno_before;
}

void cue_interrupts_catch(void) {
    const struct sigaction noting = {.sa_handler = note};
    struct sigaction before;
    bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    sigaction(SIGINT, &noting, NULL);
    sigaction(SIGTERM, &noting, NULL);
    /* Under nohup, a hangup stays ignored. */
    if (sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &noting, NULL);
    signal(SIGPIPE, SIG_IGN);
}

int cue_interrupt(void) { return caught; }

int cue_interrupts_bell(void) { return bell; }
