/* Requests under /api/, apart from how they travel. */
#pragma once

#include "server.h"

typedef struct {
    const char *path; /* after /api/ */
    void *context;
    const char *(*parameter)(void *context, const char *name); /* or NULL if it is not given */
} cue_web_request_t;

/* Appends the JSON of the answer, and returns its HTTP status. */
unsigned cue_web_answer(const cue_web_source_t *source, const cue_web_request_t *request,
                        cue_heap_t *heap, cue_buffer_t *body);
