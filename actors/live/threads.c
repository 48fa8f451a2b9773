#include "live/threads.h"

#include <czmq.h>

/* Threads inherit the mask, and a handled signal would cut czmq's handshakes short. */
static sigset_t block_signals(void) {
    static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof FAULTS / sizeof *FAULTS; i++) sigdelset(&blocked, FAULTS[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return before;
}

int cue_thread_start(pthread_t *thread, void *(*run)(void *context), void *context,
                     cue_error_t *error) {
    sigset_t before = block_signals();
    int number = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (number == 0) return 0;
    return cue_error_set(error, CUE_ESYSTEM, "cannot start a thread: %s", strerror(number));
}

/* czmq aborts when its one context for the whole process has 1,024 sockets; a zactor takes two. */
enum { MOST_ZACTORS = 400 };

static struct {
    pthread_mutex_t lock;
    bool ready;
    int zactors;
    pthread_key_t exiting;
    char random_state[64];
} czmq = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void announce_exit(void *gone) { sem_post(gone); }

/* czmq's first use would take over SIGINT and SIGTERM, and turning that off may reset them. */
static void prepare_czmq(void) {
    struct sigaction interrupt, terminate;
    sigaction(SIGINT, NULL, &interrupt);
    sigaction(SIGTERM, NULL, &terminate);
    zsys_handler_set(NULL);
    zsys_init();
    sigaction(SIGINT, &interrupt, NULL);
    sigaction(SIGTERM, &terminate, NULL);
    pthread_key_create(&czmq.exiting, announce_exit);
    czmq.ready = true;
}

static void act(zsock_t *pipe, void *context) {
    cue_zactor_t *self = context;
    pthread_setname_np(pthread_self(), self->name);
    /* zactor_destroy returns while the thread still holds its pipe, which stalls czmq's exit hook.
     * This destructor runs after czmq is done with the thread. */
    pthread_setspecific(czmq.exiting, &self->gone);
    zsock_signal(pipe, 0);
    self->run(self->context);
    free(zstr_recv(pipe)); /* $TERM */
}

static void *do_nothing(void *context) { return context; }

static void create(cue_zactor_t *self) {
    sigset_t before = block_signals();
    /* czmq seeds random() and draws from it; the host's sequence must go on undisturbed. */
    char *hosts_state = czmq.ready ? setstate(czmq.random_state)
                                   : initstate(1, czmq.random_state, sizeof czmq.random_state);
    if (!czmq.ready) prepare_czmq();
    sem_init(&self->gone, 0, 0);
    self->zactor = zactor_new(act, self);
    czmq.zactors++;
    setstate(hosts_state);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

int cue_zactor_start(cue_zactor_t *self, cue_error_t *error) {
    /* zactor_new hangs if no thread can be had, so find that out first. */
    pthread_t trial;
    int code = cue_thread_start(&trial, do_nothing, NULL, error);
    if (code != 0) return code;
    pthread_join(trial, NULL);

    pthread_mutex_lock(&czmq.lock);
    if (czmq.zactors < MOST_ZACTORS)
        create(self);
    else
        code = cue_error_set(error, CUE_ESYSTEM, "too many engines run in this process at once");
    pthread_mutex_unlock(&czmq.lock);
    return code;
}

void cue_zactor_join(cue_zactor_t *self) {
    if (self->zactor == NULL) return;
    sigset_t before = block_signals();
    zactor_destroy(&self->zactor);
    sem_wait(&self->gone);
    sem_destroy(&self->gone);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_mutex_lock(&czmq.lock);
    czmq.zactors--;
    pthread_mutex_unlock(&czmq.lock);
}
