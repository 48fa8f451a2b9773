/* What runs the machines of one engine, as its caller sees it. */
#pragma once

#include "config/settings.h"
#include "data/functions.h"
#include "data/io.h"

typedef struct cue_runtime cue_runtime_t;

/* All of it outlives the runtime. */
typedef struct {
    const cue_settings_t *settings;
    const cue_functions_t *functions;
    void *context;
    /* Takes each frame for CUE_CALLER, in order, on one thread. It may send, but not block. */
    void (*deliver)(void *context, cue_bytes_t frame);
    /* Takes each notice, in order, on another. It may be slow. */
    void (*notify)(void *context, const cue_ev_notice_t *notice);
} cue_client_t;

/* The live runtime and the simulator each begin with this. */
struct cue_runtime {
    cue_io_t *io; /* the driver's files and blocks */
    /* Sends a frame to dag, from any thread, without blocking. Returns 0 or CUE_ENOMEM. */
    int (*send)(cue_runtime_t *runtime, cue_bytes_t frame);
    /* NULL if the runtime has threads of its own. Otherwise it moves only in this call, which a
     * caller makes in place of waiting, one thread at a time: it runs until it has delivered
     * something, or for `timeout_us` of its own time. False if nothing is left that could happen.
     */
    bool (*advance)(cue_runtime_t *runtime, uint64_t timeout_us);
    /* Stops the running tasks and waits for them, delivers the notices sent so far, and frees it.
     */
    void (*stop)(cue_runtime_t *runtime);
};

/* Starts the runtime that the master URL asks for. */
cue_runtime_t *cue_runtime_start(const cue_client_t *client, cue_error_t *error);

/* Whether a runtime started this process, as an executor or a slot; and its work if so. The
 * settings come from that runtime. Returns the exit status, and says on stderr why it is not 0. */
bool cue_runtime_is_worker(void);
int cue_runtime_work(const cue_functions_t *functions);
