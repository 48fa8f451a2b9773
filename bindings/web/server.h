/* Serves the page and its JSON API, on a thread of its own. It changes nothing. */
#pragma once

#include "history/history.h"
#include <pthread.h>

/* All of it outlives the server. */
typedef struct {
    cue_history_t *history;
    pthread_mutex_t *lock; /* of the history */

    /* These are NULL for a log, and are called without the lock. */
    void *context;
    uint64_t (*now_us)(void *context);
    /* Leaves the sentence alone if there is no answer. */
    void (*why)(void *context, uint64_t job, char *sentence, size_t capacity);
} cue_web_source_t;

typedef struct cue_web_server cue_web_server_t;

/* Listens as spark.ui.port and the settings beside it say. They outlive it. */
cue_web_server_t *cue_web_start(const cue_web_source_t *source, const cue_settings_t *settings,
                                cue_error_t *error);
const char *cue_web_url(const cue_web_server_t *server);
/* Waits for the request in hand. */
void cue_web_stop(cue_web_server_t **server_p);
