#include "live/net/service.h"

#include "live/net/sockets.h"
#include "live/threads.h"
#include <errno.h>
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
    if (cue_thread_start(&self->thread, serve, self, error) != 0) {
        close(self->stop);
        return error->code;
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
