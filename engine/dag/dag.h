/* The modules of the stage scheduler, as they call each other. */
#pragma once

#include "base/properties.h"
#include "dag/state.h"
#include <inttypes.h>

#define CUE_ARENA_ARRAY(arena, type, count) ((type *)cue_arena_alloc(arena, sizeof(type) * (count)))

/* ---- datasets.c: the graph of datasets, and how long each lives ---- */

void cue_dag_define(cue_dag_t *self, const cue_ev_dataset_define_t *definition);
void cue_dag_release(cue_dag_t *self, uint64_t id);
/* Undoes `holds++`. The last frees the dataset and its blocks. */
void cue_dag_let_go(cue_dag_t *self, cue_dag_dataset_t *dataset);

/* Its own, or else that of its function or operator. */
const char *cue_dag_dataset_name(const cue_dag_dataset_t *dataset);

/* Fills self->walked with the dataset and all that it reaches without crossing a shuffle. */
typedef enum { CUE_WALK_ALL, CUE_WALK_UNCACHED } cue_dag_walk_t;
void cue_dag_walk(cue_dag_t *self, cue_dag_dataset_t *last, cue_dag_walk_t how);

static inline bool cue_dag_is_shuffle(const cue_dag_dataset_t *dataset) {
    return dataset->recipe.op == CUE_OP_SHUFFLE;
}

static inline size_t cue_dag_narrow_parents(const cue_dag_dataset_t *dataset) {
    return cue_dag_is_shuffle(dataset) ? 0 : dataset->recipe.parents.count;
}

/* ---- outputs.c: where map output is ---- */

static inline uint32_t cue_dag_maps(const cue_dag_dataset_t *shuffle) {
    return shuffle->parents[0]->recipe.partitions;
}

static inline bool cue_dag_has_all_outputs(const cue_dag_dataset_t *shuffle) {
    return shuffle->outputs.count == cue_dag_maps(shuffle);
}

static inline bool cue_dag_is_available(const cue_dag_stage_t *stage) {
    return stage->shuffle != NULL && cue_dag_has_all_outputs(stage->shuffle);
}

bool cue_dag_wants_reducer_bytes(const cue_dag_t *self, const cue_dag_dataset_t *shuffle);
/* Makes the arrays, if they are not there. */
void cue_dag_open_outputs(cue_dag_t *self, cue_dag_dataset_t *shuffle);
void cue_dag_map_succeeded(cue_dag_t *self, cue_dag_set_t *set, const cue_ev_task_finished_t *end);
/* Only if the table places it on that executor. */
void cue_dag_forget_output(cue_dag_dataset_t *shuffle, uint64_t map, uint32_t executor);
void cue_dag_forget_outputs_on(cue_dag_dataset_t *shuffle, uint32_t executor);
void cue_dag_forget_outputs(cue_dag_dataset_t *shuffle);

/* ---- caches.c: where cached partitions are ---- */

static inline bool cue_dag_uses_cache(const cue_dag_dataset_t *dataset) {
    return dataset->recipe.cache != CUE_CACHE_NONE && !dataset->cache.suspended;
}

void cue_dag_note_caching(cue_dag_t *self, const cue_dag_set_t *set, uint32_t executor,
                          const cue_traffic_t *traffic);
void cue_dag_block_dropped(cue_dag_t *self, const cue_ev_block_dropped_t *dropped);
void cue_dag_forget_cache_on(cue_dag_t *self, cue_dag_dataset_t *dataset, uint32_t executor);
/* Forgets every copy, and has the executors remove them. */
void cue_dag_drop_cache(cue_dag_t *self, cue_dag_dataset_t *dataset);

/* ---- executors.c: who holds blocks, and what goes when one is lost ---- */

void cue_dag_executor_joined(cue_dag_t *self, const cue_ev_executor_joined_t *joined);
void cue_dag_executor_lost(cue_dag_t *self, uint32_t number);
/* A task of that epoch could not fetch from it. */
void cue_dag_executor_failed_fetch(cue_dag_t *self, uint32_t number, uint64_t epoch);
/* NULL if it was lost. */
cue_dag_executor_t *cue_dag_live_executor(const cue_dag_t *self, uint32_t number);

/* ---- stages.c: cutting a job into stages, which jobs share ---- */

void cue_dag_make_stages(cue_dag_t *self, cue_dag_job_t *job);
/* Stops and forgets those that no other job uses. The code and message are the job's. */
void cue_dag_leave_stages(cue_dag_t *self, cue_dag_job_t *job, cue_code_t code,
                          const char *message);
void cue_dag_sort_stages(cue_dag_stages_t *stages);
const char *cue_dag_stage_name(const cue_dag_stage_t *stage);

/* The job whose pool, priority and properties a new attempt takes. */
static inline cue_dag_job_t *cue_dag_oldest_job(const cue_dag_stage_t *stage) {
    return CUE_OWNER(stage->uses.first, cue_dag_use_t, link)->job;
}

/* ---- attempts.c: when a stage runs, and when an attempt is over ---- */

/* Has the stage submitted before the step ends; the last to be asked for goes first. */
void cue_dag_submit(cue_dag_t *self, cue_dag_stage_t *stage);
void cue_dag_run_submissions(cue_dag_t *self);
void cue_dag_wake_children(cue_dag_t *self, const cue_dag_stage_t *stage);
/* A task of this set has dealt with that output, so the running attempt need not. */
void cue_dag_output_reported(cue_dag_t *self, const cue_dag_set_t *set, uint32_t output,
                             uint32_t partition);
void cue_dag_task_resubmitted(cue_dag_t *self, const cue_ev_task_resubmitted_t *again);
/* Ends the running attempt if it has nothing more to report, and starts what follows. */
void cue_dag_settle(cue_dag_t *self, cue_dag_stage_t *stage);
/* Leaves a running stage idle, and any other as it is. */
void cue_dag_end_attempt(cue_dag_t *self, cue_dag_stage_t *stage, cue_code_t code,
                         const char *message);

/* ---- sets.c: the task sets that tasks has yet to retire ---- */

/* Hands over the running attempt's tasks, or aborts the stage. */
void cue_dag_send_set(cue_dag_t *self, cue_dag_stage_t *stage, cue_u32_list_t partitions);
void cue_dag_kill_sets(cue_dag_t *self, const cue_dag_stage_t *stage);
/* For a stage that is about to be forgotten. */
void cue_dag_orphan_sets(cue_dag_t *self, cue_dag_stage_t *stage, bool succeeded);
void cue_dag_kill_stragglers(cue_dag_t *self);
void cue_dag_set_retired(cue_dag_t *self, uint64_t id);
void cue_dag_set_aborted(cue_dag_t *self, const cue_ev_set_aborted_t *aborted);
void cue_dag_set_stuck(cue_dag_t *self, const cue_ev_set_stuck_t *stuck);
void cue_dag_set_unstuck(cue_dag_t *self, uint64_t id);
void cue_dag_check_stuck_sets(cue_dag_t *self);

/* ---- plan.c, needs.c and places.c: what a set says. Each takes the stage's datasets from
 * self->walked, by ascending id, and answers in scratch memory ---- */

cue_bytes_t cue_dag_plan(cue_dag_t *self, const cue_dag_stage_t *stage);
cue_needs_t cue_dag_needs(cue_dag_t *self);
uint64_t cue_dag_signature(const cue_dag_t *self, const cue_dag_stage_t *stage);
cue_preference_list_t cue_dag_preferences(cue_dag_t *self, cue_u32_list_t partitions);

/* ---- jobs.c ---- */

void cue_dag_start_job(cue_dag_t *self, const cue_ev_job_submit_t *order);
/* Frees the job, and perhaps its stages and datasets. */
void cue_dag_end_job(cue_dag_t *self, cue_dag_job_t *job, cue_code_t code, const char *message);

static inline const char *cue_dag_pool(const cue_dag_job_t *job) {
    return cue_property_value(job->order.properties, "spark.scheduler.pool");
}

/* ---- results.c: handing each partition to the caller once ---- */

/* Finds a partition's place among those that the job asks for. */
bool cue_dag_find_output(const cue_dag_job_t *job, uint32_t partition, uint32_t *output);
/* 0 if there is none. */
uint64_t cue_dag_result_limit(const cue_dag_t *self, const cue_dag_job_t *job);
void cue_dag_result_succeeded(cue_dag_t *self, cue_dag_set_t *set,
                              const cue_ev_task_finished_t *end);
void cue_dag_result_given_up(cue_dag_t *self, cue_dag_set_t *set,
                             const cue_ev_task_finished_t *end);
#define CUE_RESULT_LOST "a result was lost before the driver could fetch it"
void cue_dag_result_taken(cue_dag_t *self, const cue_ev_result_taken_t *answer);

/* ---- strays.c: result blocks that the caller does not know of ---- */

void cue_dag_note_result_blocks(cue_dag_t *self, const cue_dag_set_t *set,
                                cue_block_list_t written);
void cue_dag_caller_released(cue_dag_t *self, const cue_ev_blocks_release_t *order);
/* For a job that is about to end. */
void cue_dag_release_strays(cue_dag_t *self, const cue_dag_job_t *job);

/* ---- commits.c: which attempt's file is a partition's ---- */

void cue_dag_commit_claimed(cue_dag_t *self, const cue_ev_commit_claim_t *claim);
void cue_dag_committer_failed(cue_dag_t *self, cue_dag_job_t *job, uint32_t partition,
                              uint64_t task);
/* Takes back every right. */
void cue_dag_reset_commits(cue_dag_commits_t *commits);

/* ---- accumulators.c ---- */

void cue_dag_accumulate(cue_dag_t *self, cue_update_list_t updates);

/* ---- recovery.c: fetch failures, and giving a stage up ---- */

void cue_dag_fetch_failed(cue_dag_t *self, const cue_dag_set_t *set, const cue_report_t *report);
/* Ends the latest attempt as failed. False if that was one too many, and aborted the stage. */
bool cue_dag_fail_attempt(cue_dag_t *self, cue_dag_stage_t *stage, const char *cause);
void cue_dag_unpause(cue_dag_t *self, cue_dag_stage_t *stage);
void cue_dag_resubmit_if_due(cue_dag_t *self);
/* Fails the jobs that need the stage, which usually frees it. */
void cue_dag_abort(cue_dag_t *self, cue_dag_stage_t *stage, cue_code_t code, const char *format,
                   ...) __attribute__((format(printf, 4, 5)));

/* ---- rollback.c: output that a second run may not repeat. Both of the last two may end jobs ----
 */

void cue_dag_judge_determinism(cue_dag_dataset_t *dataset, cue_determinism_t own);
/* Fails the jobs that have delivered results computed from this stage's output. */
void cue_dag_fail_what_cannot_roll_back(cue_dag_t *self, const cue_dag_stage_t *stage);
/* Discards this stage's output, and all that was or is being computed from it. */
void cue_dag_roll_back(cue_dag_t *self, cue_dag_stage_t *stage);
void cue_dag_void_set_retired(cue_dag_t *self);

/* ---- cancel.c ---- */

void cue_dag_cancel(cue_dag_t *self, const cue_ev_cancel_t *cancel);
/* Ends a job that was cancelled before it came, and says whether it did. */
bool cue_dag_turn_away(cue_dag_t *self, const cue_ev_job_submit_t *order);

/* ---- why.c ---- */

void cue_dag_why_asked(cue_dag_t *self, const cue_ev_why_ask_t *question);
void cue_dag_why_answered(cue_dag_t *self, const cue_ev_why_answer_t *answer);

/* ---- notices.c ---- */

void cue_dag_notify_job_started(cue_dag_t *self, const cue_dag_job_t *job);
void cue_dag_notify_job_ended(cue_dag_t *self, const cue_dag_job_t *job, cue_code_t code,
                              const char *message);
/* Of its latest attempt. */
void cue_dag_notify_stage(cue_dag_t *self, const cue_dag_stage_t *stage, cue_notice_kind_t kind,
                          cue_code_t code, const char *message);
