/* Master URLs, which say where executors run. */
#pragma once

#include "config/settings.h"

enum { CUE_MASTER_MAX_EXECUTORS = 100000, CUE_MASTER_MAX_CORES = 4096 };

/* `cpus` is what local[*] means. *max_failures is set only by a local master. */
int cue_master_parse(const char *url, int cpus, cue_heap_t *heap, cue_master_t *master,
                     int *max_failures, cue_error_t *error);
