/* The referee watches every event of a directed world, keeps its own books, and says when a machine
 * breaks a rule. It looks inside no machine. docs/fault-injection.md lists the rules. */
#pragma once

#include "sim/sim.h"

/* The ways of recovering that a sweep should be seen to reach. */
#define CUE_PATHS(X)                                                                               \
    X(TASK_RETRIED, "task tried again")                                                            \
    X(TASK_QUEUED, "task queued ahead")                                                            \
    X(TASK_RETURNED, "queued task taken back")                                                     \
    X(TASK_KILLED, "task killed")                                                                  \
    X(TASK_FORCED, "task stopped by force")                                                        \
    X(TASK_TIMED_OUT, "task out of time")                                                          \
    X(TASK_LOST, "task lost with its executor")                                                    \
    X(TASK_RESUBMITTED, "finished map task run again")                                             \
    X(TASK_COPIED, "second copy of a running task")                                                \
    X(FETCH_FAILED, "fetch failure")                                                               \
    X(STAGE_RETRIED, "stage tried again")                                                          \
    X(LATE_SUCCESS, "success of an older stage attempt")                                           \
    X(CACHE_VANISHED, "cached partition computed again")                                           \
    X(CACHE_EVICTED, "cached partition evicted")                                                   \
    X(SPILLED, "task spilled")                                                                     \
    X(RESULT_LOST, "result block computed again")                                                  \
    X(COMMIT_DENIED, "commit denied")                                                              \
    X(COMMIT_REGRANTED, "commit right passed on")                                                  \
    X(EXECUTOR_LOST, "executor lost")                                                              \
    X(EXECUTOR_EXCLUDED, "executor or host excluded")                                              \
    X(SET_STUCK, "task excluded everywhere")                                                       \
    X(PLANNED_FAULT, "fault of stagecue.faults.seed")                                              \
    X(JOB_SUCCEEDED, "job succeeded")                                                              \
    X(JOB_CANCELLED, "job cancelled")                                                              \
    X(JOB_ABORTED, "job failed: a task set was aborted")                                           \
    X(JOB_GAVE_UP, "job failed: partitions were given up")                                         \
    X(JOB_OUT_OF_ATTEMPTS, "job failed: a stage ran out of attempts")                              \
    X(JOB_NOT_ROLLED_BACK, "job failed: it could not be rolled back")

typedef enum {
#define X(name, words) CUE_PATH_##name,
    CUE_PATHS(X)
#undef X
        CUE_PATH_KINDS
} cue_recovery_path_t;

const char *cue_recovery_path_name(cue_recovery_path_t path);

typedef struct {
    uint64_t tasks, hazards[CUE_HAZARD_KINDS], paths[CUE_PATH_KINDS];
} cue_coverage_t;

typedef struct cue_referee cue_referee_t;

/* The heap must stay guarded while it watches. The engine must have a listener of stages. */
cue_referee_t *cue_referee_new(cue_heap_t *heap, const cue_settings_t *settings);
cue_observer_t cue_referee_observer(cue_referee_t *referee);

/* Records a broken rule, unless one was broken before. */
void cue_referee_object(cue_referee_t *referee, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* The first rule that was broken, or NULL. */
const char *cue_referee_objection(const cue_referee_t *referee);

/* Whether dag has failed that job. Its cause was judged then. */
bool cue_referee_saw_fail(cue_referee_t *referee, uint64_t job);
const cue_coverage_t *cue_referee_coverage(const cue_referee_t *referee);
/* Of the executors that tasks knows: how many there are, and how many have a slot free. */
size_t cue_referee_executors(const cue_referee_t *referee);
size_t cue_referee_idle_executors(const cue_referee_t *referee);
