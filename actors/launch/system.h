/* What the launcher needs of a system that runs executors. Each is a file of systems/.
 * Their functions never wait. They run under a guard on the application's heap, which is cleared
 * after each. */
#pragma once

#include "config/settings.h"
#include "launch/errand.h"
#include <limits.h>

typedef struct {
    const cue_settings_t *settings;
    const char *driver_endpoint;
    const char *secret_key;
    const char *scratch;    /* the driver's */
    char name[32];          /* stagecue- and random digits; it marks all that we make in a system */
    char folder[PATH_MAX];  /* the driver's working folder at its start */
    char program[PATH_MAX]; /* the driver's */
    cue_heap_t *heap;
} cue_application_t;

/* Fills in all after the first four fields. */
void cue_application_complete(cue_application_t *app, cue_heap_t *heap);
/* What a path in the settings meant at the start, wherever the driver has moved since. */
const char *cue_application_path(const cue_application_t *app, const char *path);
/* The memory budgets that follow from an executor's size, but for those that are set. */
cue_property_list_t cue_memory_budgets(const cue_application_t *app);

typedef struct {
    uint32_t number, seat;
    char receipt[64]; /* the last line that its submission printed */
} cue_launch_t;

typedef struct {
    /* Either an executor lasts as long as a process of ours, which this starts... */
    int (*spawn)(const cue_application_t *app, const cue_launch_t *launch, cue_child_t *child,
                 cue_error_t *error);
    int finishing_signal; /* for that process when the driver finishes, or 0 */

    /* ...or a manager runs it. An errand without words is not run. */
    cue_errand_t (*submit)(const cue_application_t *app, const cue_launch_t *launch);
    cue_errand_t (*withdraw)(const cue_application_t *app, const cue_launch_t *launch);
    /* Prints a line for each launch that the manager knows: NUMBER STATE REASON DETAIL... */
    cue_errand_t (*survey)(const cue_application_t *app);
    /* The states and reasons from which no executor will come, with spaces between them. */
    const char *endings;
    /* Removes all that the application has there. It is run even if the driver is killed. */
    cue_errand_t (*sweep)(const cue_application_t *app);
    const char *noun; /* for a launch, in messages */

    /* The rest may be NULL. This prepares, and may start a process that a sweep ends. */
    int (*open)(const cue_application_t *app, cue_child_t *service, cue_error_t *error);
    /* The launch is over: clears up after it, and may add to the reason. */
    void (*conclude)(const cue_application_t *app, const cue_launch_t *launch, cue_error_t *reason);
    /* Runs a driver's script inside the cluster, and waits for its end. */
    cue_errand_t (*host_driver)(const cue_application_t *app, const char *script);
} cue_system_t;

const cue_system_t *cue_system_of(const cue_master_t *master);

extern const cue_system_t cue_local_system, cue_ssh_system, cue_slurm_system, cue_kubernetes_system,
    cue_yarn_system;
