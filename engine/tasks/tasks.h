/* The parts of the task scheduler, by file. */
#pragma once

#include "history/notify.h"
#include "tasks/state.h"
#include <inttypes.h>

#define CUE_TELL(self, what, ...)                                                                  \
    CUE_NOTIFY((self)->outbox, (self)->settings, what, .time_us = (self)->now_us, __VA_ARGS__)
#define CUE_DECIDE(self, decision, ...)                                                            \
    ((self)->by_hand                                                                               \
         ? CUE_SEND((self)->outbox, CUE_CALLER, decided, .what = (decision), __VA_ARGS__)          \
         : (void)0)

static inline uint64_t cue_tasks_after(const cue_tasks_t *self, uint64_t delay_us) {
    return delay_us < CUE_NEVER - self->now_us ? self->now_us + delay_us : CUE_NEVER;
}

static inline const char *cue_plural(uint64_t count) { return count == 1 ? "" : "s"; }

/* ---- tasks.c: the machine ---- */

/* Tells the user, and frees the sentence. */
void cue_tasks_warn(cue_tasks_t *self, const char *sentence);

/* ---- roster.c: executors, hosts and racks ---- */

void cue_roster_start(cue_tasks_t *self);
cue_site_t *cue_roster_host(cue_tasks_t *self, const char *name);
/* NULL if that number has joined before. */
cue_executor_view_t *cue_roster_join(cue_tasks_t *self, const cue_ev_executor_joined_t *joined);
void cue_roster_know(cue_tasks_t *self, cue_executor_view_t *executor);
void cue_roster_forget(cue_tasks_t *self, cue_executor_view_t *executor);
void cue_roster_list_idle(cue_tasks_t *self, cue_executor_view_t *executor);

static inline bool cue_roster_is_banned(const cue_tasks_t *self,
                                        const cue_executor_view_t *executor) {
    return self->bans.count > 0 && (executor->excluded || executor->host->excluded);
}
static inline bool cue_roster_is_usable(const cue_tasks_t *self,
                                        const cue_executor_view_t *executor) {
    return !executor->lost && !executor->draining && !cue_roster_is_banned(self, executor);
}

/* ---- order.c: pools, and which set comes first ---- */

void cue_order_start(cue_tasks_t *self);
/* A name of NULL means the default pool. */
void cue_order_enter(cue_tasks_t *self, cue_taskset_t *set, const char *pool);
void cue_order_refresh(cue_tasks_t *self);
/* Leaves the set out of that order until the next refresh. */
void cue_order_pass(cue_tasks_t *self, cue_set_order_t order, cue_taskset_t *set);
/* Whether a slot that the set gave up would come back to it, and not go to the rival. */
bool cue_order_keeps_slot(const cue_taskset_t *set, const cue_taskset_t *rival);

static inline cue_taskset_t *cue_order_first(const cue_tasks_t *self, cue_set_order_t order) {
    const cue_pool_state_t *pool = cue_ranking_first(&self->orders[order]);
    return pool != NULL ? cue_ranking_first(&pool->orders[order]) : NULL;
}

static inline void cue_order_touch(cue_tasks_t *self, cue_taskset_t *set) {
    if (set->touched) return;
    set->touched = true;
    CUE_PUSH(self->heap, &self->touched, set);
}

/* ---- usage.c: the slot time that pools and sets have had ---- */

void cue_usage_enter(const cue_tasks_t *self, cue_taskset_t *set);
void cue_usage_take_slot(const cue_tasks_t *self, const cue_flight_t *flight);
void cue_usage_leave_slot(const cue_tasks_t *self, const cue_flight_t *flight, uint64_t run_us);
/* Slot time for each unit of weight, with what is in flight, kept near its competitors' mark. */
double cue_usage_standing_ns(const cue_tasks_t *self, cue_share_t *share, double mark_ns);
/* Moves the marks, just before a task of the set is queued. */
void cue_usage_mark(cue_tasks_t *self, const cue_taskset_t *set);

/* ---- taskset.c: the life of a set ---- */

void cue_taskset_submit(cue_tasks_t *self, const cue_ev_set_submit_t *submit);
/* Follows any change to a task's `done`, `copies` or `resting`. */
void cue_taskset_recount(cue_tasks_t *self, cue_taskset_t *set, cue_task_state_t *task);
void cue_taskset_complete(cue_tasks_t *self, cue_taskset_t *set, uint32_t index);
void cue_taskset_stop(cue_tasks_t *self, cue_taskset_t *set);
/* Retires a zombie of which nothing runs. */
void cue_taskset_settle(cue_tasks_t *self, cue_taskset_t *set);
void cue_taskset_abort(cue_tasks_t *self, cue_taskset_t *set, cue_decision_t why, cue_code_t code,
                       const char *message, cue_bytes_t attachment);
void cue_taskset_cancel_stage(cue_tasks_t *self, uint64_t stage);
void cue_taskset_partition_done(cue_tasks_t *self, const cue_ev_partition_done_t *done);
void cue_taskset_free_retired(cue_tasks_t *self);
/* "task 3 of stage 1 (NAME)", for the caller to free. */
char *cue_taskset_name_task(cue_tasks_t *self, const cue_taskset_t *set, uint32_t index);

static inline uint32_t cue_taskset_partition(const cue_taskset_t *set, uint32_t index) {
    return set->partitions != NULL ? set->partitions[index] : index;
}
static inline bool cue_taskset_has_entries(const cue_taskset_t *set) {
    return set->main.all.indexes.count > 0 || set->speculative.all.indexes.count > 0;
}

/* ---- stacks.c: the tasks that wait, by place ---- */

typedef struct {
    uint32_t index;
    cue_locality_t label;
    bool speculative;
} cue_find_t;

void cue_stacks_fill(cue_tasks_t *self, cue_taskset_t *set, cue_preference_list_t preferences);
void cue_stacks_push(cue_tasks_t *self, cue_taskset_t *set, cue_stacks_t *group, uint32_t index);
/* Searches the group that `find->speculative` names, and takes the entry that it finds. */
bool cue_stacks_search(const cue_tasks_t *self, cue_taskset_t *set,
                       const cue_executor_view_t *executor, cue_locality_t limit, cue_find_t *find);
/* The topmost ready task. There must be one. */
uint32_t cue_stacks_peek(cue_taskset_t *set);
void cue_stacks_drop_keys(cue_stacks_t *group, cue_locality_t level);
void cue_stacks_free(cue_stacks_t *group);

/* ---- levels.c: delay scheduling ---- */

void cue_levels_start(const cue_tasks_t *self, cue_taskset_t *set);
void cue_levels_recompute(const cue_tasks_t *self, cue_taskset_t *set);
cue_locality_t cue_levels_allowed(const cue_tasks_t *self, cue_taskset_t *set);
void cue_levels_restart_wait(const cue_tasks_t *self, cue_taskset_t *set, cue_locality_t level);
/* Applies the default rule for restarting the wait to the set's turn. */
void cue_levels_end_turn(const cue_tasks_t *self, cue_taskset_t *set, bool full);
uint64_t cue_levels_wait_us(const cue_settings_t *settings, cue_locality_t level);

static inline cue_locality_t cue_levels_nearest(unsigned levels) {
    return (cue_locality_t)__builtin_ctz(levels);
}

/* ---- rounds.c: offering free slots ---- */

void cue_round_by_hand(cue_tasks_t *self, const cue_ev_offer_t *offer);
void cue_round_over_one(cue_tasks_t *self, cue_executor_view_t *executor);
void cue_round_over_all(cue_tasks_t *self);
/* Launches one task no farther than the cap, if it may, and notes the result in the set's turn. */
bool cue_round_try(cue_tasks_t *self, cue_taskset_t *set, cue_executor_view_t *executor,
                   cue_locality_t cap, bool booked);

/* ---- lookahead.c: queuing short tasks ahead of a slot ---- */

void cue_lookahead_start(cue_tasks_t *self);
void cue_lookahead_enter(cue_tasks_t *self, cue_taskset_t *set, uint64_t signature);
void cue_lookahead_leave(cue_tasks_t *self, cue_taskset_t *set);
void cue_lookahead_measure(cue_tasks_t *self, cue_pace_t *pace, uint64_t run_us);
/* Sets the flight's `brief` and `load_ns`. */
void cue_lookahead_estimate(const cue_tasks_t *self, cue_flight_t *flight);
uint32_t cue_lookahead_patience_us(const cue_tasks_t *self);
void cue_lookahead_top_up(cue_tasks_t *self);

static inline bool cue_lookahead_may_queue(const cue_taskset_t *set) {
    return set->pace != NULL && set->pace->credit > 0 && set->ready_suspects == 0;
}

/* ---- flights.c: attempts, and the slots that they hold ---- */

void cue_flight_launch(cue_tasks_t *self, cue_taskset_t *set, cue_executor_view_t *executor,
                       cue_find_t find, bool booked);
/* NULL unless that executor has it. */
cue_flight_t *cue_flight_find(const cue_tasks_t *self, uint32_t executor, uint64_t task);
cue_attempt_t cue_flight_attempt(const cue_flight_t *flight);
void cue_flight_kill(cue_tasks_t *self, const cue_flight_t *flight, cue_decision_t why);
/* Gives back all that it held. It can still be read, until the next launch. */
void cue_flight_land(cue_tasks_t *self, cue_flight_t *flight, const cue_report_t *report);

/* ---- outcomes.c: what follows when an attempt ends ---- */

void cue_outcome_report(cue_tasks_t *self, cue_flight_t *flight, const cue_report_t *report);
void cue_outcome_executor_lost(cue_tasks_t *self, cue_executor_view_t *executor,
                               const cue_ev_executor_lost_t *lost);
/* Ends the retry delays that are over, and asks to be woken for the next. */
void cue_outcome_tick(cue_tasks_t *self, cue_taskset_t *set);
/* Under keep_going: the task is not tried again. */
void cue_outcome_give_up(cue_tasks_t *self, cue_taskset_t *set, uint32_t index);

/* ---- exclusion.c: keeping tasks away from where they failed ---- */

void cue_exclusion_record(cue_tasks_t *self, const cue_flight_t *flight, const char *error);
bool cue_exclusion_covers_set(const cue_tasks_t *self, const cue_taskset_t *set,
                              const cue_executor_view_t *executor);
bool cue_exclusion_bars_task(const cue_tasks_t *self, const cue_taskset_t *set,
                             const cue_executor_view_t *executor, uint32_t index);
/* For any reason: the application's, the set's or the task's. */
bool cue_exclusion_rules_out(const cue_tasks_t *self, const cue_taskset_t *set,
                             const cue_executor_view_t *executor, uint32_t index);
/* Hands the set's record to health if it succeeded, and frees it. */
void cue_exclusion_retire(cue_tasks_t *self, cue_taskset_t *set);
void cue_exclusion_blame_source(cue_tasks_t *self, uint32_t holder);
void cue_exclusion_ban(cue_tasks_t *self, const cue_ev_exclude_t *exclude);
void cue_exclusion_lift_expired(cue_tasks_t *self);

/* ---- stuck.c: sets that exclusion leaves nowhere to run ---- */

static inline bool cue_stuck_is_possible(const cue_tasks_t *self) {
    return self->sets_with_faults > 0 || self->bans.count > 0;
}
/* Whether the topmost ready task is ruled out everywhere. */
bool cue_stuck_now(const cue_tasks_t *self, cue_taskset_t *set);
char *cue_stuck_explain(cue_tasks_t *self, const cue_taskset_t *set, uint32_t index);
void cue_stuck_check(cue_tasks_t *self, cue_taskset_t *set);
void cue_stuck_clear(cue_tasks_t *self, cue_taskset_t *set);
void cue_stuck_tick(cue_tasks_t *self, cue_taskset_t *set);

/* ---- needs.c: cores and named resources ---- */

void cue_needs_enter(cue_tasks_t *self, cue_taskset_t *set, const cue_needs_t *needs);
void cue_needs_leave(cue_tasks_t *self, cue_taskset_t *set);
bool cue_needs_fit_now(const cue_needs_t *needs, const cue_executor_view_t *executor);
bool cue_needs_fit_ever(const cue_needs_t *needs, const cue_executor_view_t *executor);
void cue_needs_take(const cue_needs_t *needs, cue_executor_view_t *executor);
void cue_needs_give_back(const cue_needs_t *needs, cue_executor_view_t *executor);
/* What no executor has, as a sentence to free; NULL if one has it all, or there is none. */
char *cue_needs_explain(cue_tasks_t *self, const cue_taskset_t *set);
/* Warns of the sets that fit nowhere, and aborts those that have no hope left. */
void cue_needs_review(cue_tasks_t *self);

/* ---- survey.c: dealings with the speculation checker ---- */

void cue_survey_note_success(cue_tasks_t *self, const cue_flight_t *flight,
                             const cue_report_t *report);
void cue_survey_note_progress(cue_tasks_t *self, const cue_ev_heartbeat_t *heartbeat);
void cue_survey_send(cue_tasks_t *self);
void cue_survey_mark(cue_tasks_t *self, uint64_t task);

/* ---- why.c ---- */

void cue_why_answer(cue_tasks_t *self, const cue_ev_why_ask_t *ask);
