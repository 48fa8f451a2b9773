/* Master URLs, which say where executors run. */
#pragma once

#include "config/settings.h"
#include "config/text.h"

enum { CUE_MASTER_MAX_EXECUTORS = 100000, CUE_MASTER_MAX_CORES = 4096 };

/* Whether another system starts the executors, on other hosts. */
static inline bool cue_master_is_managed(const cue_master_t *master) {
    return master->kind >= CUE_MASTER_SSH;
}

/* Takes [USER@]HOST[:PORT]. No part of it can pass for an option or for shell code. */
bool cue_login_take(cue_span_t *rest, cue_heap_t *heap, cue_login_t *login);

/* `cpus` is what local[*] means. *max_failures is set only by a local master. */
int cue_master_parse(const char *url, int cpus, cue_heap_t *heap, cue_master_t *master,
                     int *max_failures, cue_error_t *error);
