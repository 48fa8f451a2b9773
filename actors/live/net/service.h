/* A thread that answers the messages of one socket. It starts with every signal blocked. */
#pragma once

#include "base/error.h"
#include <pthread.h>

/* Called when the socket has a message, which it must take. */
typedef void cue_answer_fn(void *context);

/* The caller fills in the first three fields, and leaves the socket alone while this runs. */
typedef struct {
    void *socket;
    cue_answer_fn *answer;
    void *context;

    bool running;
    int stop; /* an eventfd */
    pthread_t thread;
} cue_service_t;

/* A name has at most 15 characters. */
int cue_service_start(cue_service_t *self, const char *name, cue_error_t *error);
/* Waits for the thread, if it was started, and closes the socket, if there is one. */
void cue_service_stop(cue_service_t *self);
