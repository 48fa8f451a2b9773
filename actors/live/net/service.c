#include "live/net/service.h"

#include "live/net/sockets.h"
#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <zmq.h>

static void *serve(void *context) {
    cue_service_t *self = context;
    zmq_pollitem_t items[] = {{.fd = self->stop, .events = ZMQ_POLLIN},
                              {.socket = self->socket, .events = ZMQ_POLLIN}};
    for (;;) {
        int ready = zmq_poll(items, 2, -1);
        if (ready < 0 && errno == EINTR) continue;
        if (ready < 0 || items[0].revents != 0) return NULL;
        self->answer(self->context);
    }
}

int cue_service_start(cue_service_t *self, const char *name, cue_error_t *error) {
    self->stop = eventfd(0, EFD_CLOEXEC);
    if (self->stop < 0) return cue_socket_failed(error, "start a thread");
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int number = pthread_create(&self->thread, NULL, serve, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (number != 0) {
        close(self->stop);
        errno = number;
        return cue_socket_failed(error, "start a thread");
    }
    pthread_setname_np(self->thread, name);
    self->running = true;
    return 0;
}

void cue_service_stop(cue_service_t *self) {
    if (self->running) {
        eventfd_write(self->stop, 1);
        pthread_join(self->thread, NULL);
        close(self->stop);
        self->running = false;
    }
    cue_socket_close(&self->socket);
}
