/* A scratch folder. Its owner keeps it locked, and the system lets go when the owner dies. So a
 * later process can tell which folders have been left behind, and removes them. */
#pragma once

#include "base/error.h"
#include "data/paths.h"

typedef struct {
    char path[PATH_MAX - sizeof(cue_block_name_t) - 1];
    int lock;
} cue_scratch_folder_t;

/* Makes one with mode 0700, under `parents` as spark.local.dir gives them. That may be NULL. */
int cue_scratch_open(cue_scratch_folder_t *self, const char *parents, const char *working_folder,
                     cue_error_t *error);
void cue_scratch_close(cue_scratch_folder_t *self);

/* Removes one whose owner cannot, with any output that the owner had not finished saving. */
void cue_scratch_remove(const char *path);
