/* Threads that are good guests: the host's signals never land on them. */
#pragma once

#include "base/error.h"
#include <pthread.h>
#include <semaphore.h>

int cue_thread_start(pthread_t *thread, void *(*run)(void *context), void *context,
                     cue_error_t *error);

/* A czmq zactor whose pipe serves only to start and join it. It must not move once started. */
typedef struct {
    const char *name;
    void (*run)(void *context);
    void *context;
    struct _zactor_t *zactor;
    sem_t gone;
} cue_zactor_t;

int cue_zactor_start(cue_zactor_t *self, cue_error_t *error);
/* Waits for `run` to return, if it was started. */
void cue_zactor_join(cue_zactor_t *self);
