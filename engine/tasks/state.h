/* What the task scheduler holds. docs/scheduling.md gives its rules, and tasks.h its parts.
 *
 * An executor:  joined -> known (once offered) -> draining -> lost, skipping what does not apply.
 * A task set:   live -> zombie (launches nothing) -> retired (nothing runs), then freed.
 * A task:       ready -> in flight -> done; back to ready on a failure, or when its output is lost.
 * A flight:     queued -> in a slot -> ended. One that was booked begins in a slot.
 *
 * 1. A ready task of a live set is on every main stack that its places name. So counting ready
 *    tasks tells whether a locality level has work.
 * 2. An executor with queued flights has no free core, and those flights are its newest.
 * 3. dag hears of each flight's end once, unless it was returned, and of each set's retirement
 *    once, after that.
 * 4. A set whose rank may have changed is in `touched`; the orders change only when refreshed. */
#pragma once

#include "base/chain.h"
#include "base/map.h"
#include "base/random.h"
#include "config/settings.h"
#include "tasks/ranking.h"
#include "tasks/ring.h"

enum { CUE_LEVELS = CUE_ANY + 1 };

/* The orders in which sets stand. */
typedef enum {
    CUE_FOR_SLOTS,  /* Spark's: all sets that have entries, by running attempts */
    CUE_FOR_QUEUES, /* those whose tasks may be queued, by the slot time that they have had */
    CUE_OF_RIVALS,  /* those that wait for a free slot and cannot queue, ranked as for slots */
    CUE_ORDERS
} cue_set_order_t;

/* A host or a rack. */
typedef struct cue_site {
    uint64_t id;
    const char *name;
    struct cue_site *rack; /* of a host, if it has one */
    size_t known;          /* executors on the host, or hosts in the rack */
    bool excluded;
} cue_site_t;

/* What a set has done on one executor, where it is open. */
typedef struct {
    uint64_t task;
    uint32_t index;
} cue_trace_t;
typedef struct {
    struct cue_executor_view *executor;
    CUE_VECTOR(cue_trace_t) ended; /* only where the executor's loss would undo them */
} cue_visit_t;

typedef struct {
    const char *name;
    uint32_t amount, free;
} cue_stock_t;

/* It is kept after the loss, since failures may still name it. */
typedef struct cue_executor_view {
    uint32_t number, cores, free_cores;
    bool known, draining, lost, excluded;
    bool paused;               /* it returned its queue, and no task has ended there since */
    bool listed_idle, hungry;  /* whether it is in `idle`, and in `hungry` */
    uint32_t queued, brief;    /* flights: queued; in a slot and expected to be short */
    uint64_t queued_ns;        /* estimated */
    cue_chain_t flights;       /* in order of launch */
    struct cue_flight *oldest; /* of those queued */
    uint64_t last_set;         /* launched here, and its visit */
    cue_visit_t *last_visit;
    cue_site_t *host;
    CUE_VECTOR(cue_stock_t) resources;
    cue_link_t link; /* in `known` */
} cue_executor_view_t;

/* How long the tasks of one signature take. */
typedef struct {
    uint64_t signature, mean_ns;
    uint64_t credit; /* how many may be queued in all: one more with each short run */
    cue_chain_t sets;
    cue_link_t link; /* in `unused_paces` while it has no set */
} cue_pace_t;

/* What a pool or a set has in flight, and where that ranks it. */
typedef struct {
    const char *name;
    uint64_t prefix; /* of the name, as a number that sorts alike */
    int32_t weight, min_share;
    uint32_t running;
    uint32_t running_long;  /* those of them that are not expected to be short */
    uint64_t load_ns;       /* estimated, of all in flight */
    double used_ns;         /* slot time for each unit of weight, on the scale of `queue_mark_ns` */
    uint64_t used_until_us; /* how far the long ones are counted in that */
    cue_rank_t ranks[CUE_ORDERS];
} cue_share_t;

typedef struct {
    cue_share_t share;
    cue_pool_mode_t mode;
    cue_ranking_t orders[CUE_ORDERS];
    double queue_mark_ns; /* the most that a set had had when a task of it was queued */
    cue_chain_t sets;     /* in order of submission */
} cue_pool_state_t;

typedef struct {
    struct cue_flight *flights; /* the newest, and through it the others */
    uint32_t attempts, failures;
    uint32_t copies;    /* as Spark counts them: a success leaves its own counted */
    uint32_t last_stay; /* in the set's `stays`, from 1 */
    uint8_t levels;     /* a bit for each of PROCESS, NODE and RACK that its places reach */
    bool ready, done, given_up;
    bool marked;  /* for a speculative copy */
    bool resting; /* until its retry delay is over */
    bool suspect; /* it may have killed an executor unseen, so it is never queued again */
} cue_task_state_t;

typedef struct {
    CUE_VECTOR(uint32_t) indexes; /* the top is last */
    uint64_t key;                 /* an executor's number or a site's id */
    const cue_site_t *site;
} cue_stack_t;

typedef struct {
    cue_map_t keyed[CUE_LEVELS]; /* for PROCESS, NODE and RACK */
    cue_stack_t no_preference, all;
} cue_stacks_t;

typedef struct {
    cue_site_t *host;
    uint32_t executor;
} cue_spot_t;

/* A host where a task has run. */
typedef struct {
    const cue_site_t *host;
    uint32_t earlier;
} cue_stay_t;

typedef struct {
    uint64_t until_us;
    uint32_t index;
} cue_rest_t;

/* How far a set has come in one round. */
typedef struct {
    uint64_t round;
    unsigned caps; /* the levels still to pass over the offers with */
    size_t next_offer;
    bool fruitful; /* this pass has launched */
    bool launched, refused, over;
    cue_locality_t nearest; /* label launched */
} cue_turn_t;

typedef struct cue_taskset {
    uint64_t id, stage, job;
    uint32_t stage_attempt, count, done, ready, marked;
    uint32_t ready_suspects, ready_at[CUE_LEVELS];
    bool is_map, keep_going, commits, gave_up, zombie, aborted, retired, touched;
    cue_task_state_t *tasks;
    uint32_t *partitions; /* NULL if each task has its own index */
    cue_needs_t needs;
    cue_pool_state_t *pool;
    cue_pace_t *pace;
    cue_share_t share;
    cue_turn_t turn;
    cue_chain_t flights; /* in order of launch */
    cue_map_t visits;    /* by executor */

    /* Delay scheduling. */
    unsigned levels; /* a bit for each */
    cue_locality_t level;
    uint64_t level_since_us;
    bool clean;           /* no slot was refused since the wait last restarted */
    uint32_t *first_spot; /* of each task, and the end; NULL if no task has a place */
    CUE_VECTOR(cue_spot_t) spots;
    cue_stacks_t main, speculative;

    /* Failures. */
    cue_map_t executor_faults, host_faults, last_errors;
    CUE_VECTOR(cue_rest_t) rests;
    size_t rests_over;
    size_t maybe_ready; /* no entry of main `all` from here up is ready */
    bool stuck, out_of_patience;
    uint32_t stuck_index;
    uint64_t stuck_deadline_us, stuck_at_launch; /* it holds until any further launch */
    uint64_t unfit_deadline_us;

    /* Speculation: where tasks have run, and the successes since the last survey. */
    CUE_VECTOR(cue_stay_t) stays;
    CUE_VECTOR(uint64_t) durations_us;
    uint64_t records_read, run_us;

    cue_arena_t memory; /* for the needs */
    const char *name;
    cue_bytes_t plan;
    cue_map_t by_partition;    /* made when first asked */
    struct cue_taskset *older; /* of the same stage */
    cue_link_t link, pool_link, pace_link, demanding_link;
} cue_taskset_t;

/* An attempt, from its launch to its end. */
typedef struct cue_flight {
    uint64_t task;
    cue_taskset_t *set;
    cue_executor_view_t *executor;
    cue_visit_t *visit;
    struct cue_flight *sibling; /* the next older of its task, or the next spare */
    uint32_t index, number;
    cue_locality_t locality;
    bool speculative, loser, brief;
    bool booked, in_slot;
    bool started; /* for certain */
    uint64_t load_ns, since_us;
    uint64_t records_read, run_us; /* by its last heartbeat */
    cue_link_t set_link, executor_link;
} cue_flight_t;

typedef struct {
    cue_executor_view_t *executor; /* or NULL, for the host */
    cue_site_t *host;
    uint64_t until_us;
} cue_ban_t;

typedef CUE_VECTOR(cue_executor_view_t *) cue_executor_views_t;
typedef CUE_VECTOR(cue_taskset_t *) cue_tasksets_t;

typedef struct {
    cue_heap_t *heap;
    const cue_settings_t *settings;
    cue_outbox_t *outbox; /* of this step */
    uint64_t now_us;      /* likewise */
    bool by_hand, acks;
    cue_random_t random;

    cue_map_t executors, hosts, racks;
    cue_arena_t views; /* of executors: side by side, since every task's end reads one */
    cue_chain_t known;
    uint64_t known_cores;
    cue_executor_views_t idle;   /* all that have a free core, and some that had */
    cue_executor_views_t hungry; /* those whose queue may have room */
    CUE_VECTOR(cue_ban_t) bans;
    const char *no_executors; /* why none can be had, or NULL */

    CUE_VECTOR(cue_pool_state_t *) pools; /* in order of creation */
    cue_map_t pools_by_name;
    double queue_mark_ns; /* the most that a pool had had when a task of it was queued */
    cue_ranking_t orders[CUE_ORDERS];

    cue_chain_t sets;      /* in order of submission */
    cue_chain_t demanding; /* those that some executor might be too small for */
    cue_map_t stages;      /* the newest set of each */
    cue_tasksets_t touched, retired;
    CUE_VECTOR(cue_ev_set_close_t) closings; /* still to be sent */
    size_t sets_with_faults;
    uint32_t fewest_cpus; /* that any set has asked for */

    cue_ring_t flights;
    cue_flight_t *spare_flights;
    uint64_t launches;

    cue_map_t paces;
    cue_chain_t unused_paces;
    uint64_t lookahead_ns;

    /* The round that is under way. */
    uint64_t round;
    cue_executor_views_t offers;
    size_t open_offers;
    cue_tasksets_t turns;

    bool wants_full_round, wants_needs_review;
    CUE_VECTOR(cue_ev_why_ask_t) questions; /* to answer after that round */
    uint64_t revive_at_us, survey_at_us, warn_at_us, close_at_us;
} cue_tasks_t;
