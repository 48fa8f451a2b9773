/* The processes that a command has started: its process group, and their descendants. A command
 * adopts its orphans, so while it runs this takes in those that left the group too. */
#pragma once

#include "base/vector.h"
#include "command/warden.h"

typedef struct {
    pid_t pid, parent, group;
    unsigned long long born; /* tells it from a later process with its number */
} cue_process_t;

/* Starts as zeros but for the leader. */
typedef struct {
    pid_t leader;
    cue_heap_t heap;
    CUE_VECTOR(cue_process_t) members;
    CUE_VECTOR(cue_ward_t *) wards;
} cue_family_t;

/* Sends each SIGTERM. */
void cue_family_warn(cue_family_t *self);
bool cue_family_lives(cue_family_t *self);
/* Sends each SIGKILL, and frees the family. */
void cue_family_kill(cue_family_t *self);
