#include "cluster.h"

enum { EXECUTORS = 3 };

typedef struct {
    set_t order;
    cue_plan_t plan;
    bool zombie, retired;
    bool done[PARTITIONS];
    uint32_t winner[PARTITIONS];
    int running, copies[PARTITIONS];
} live_set_t;

typedef struct {
    live_set_t *set;
    uint32_t partition, seat;
    bool killed;
} running_t;

typedef struct {
    uint32_t number;
    const origin_t *cache[MOST_DATASETS][PARTITIONS];
} seat_t;

static struct {
    cue_random_t *random;
    const bool *indeterminate;
    size_t heard;        /* of rig.heard */
    cue_buffer_t to_dag; /* from `delivered` on, still on the way */
    size_t delivered;
    CUE_VECTOR(live_set_t *) sets;
    CUE_VECTOR(running_t) running;
    seat_t seats[EXECUTORS];
    uint32_t last_number;
    cue_map_t outputs; /* of each task */
} cluster;

#define POST(name, ...) CUE_PACK(&rig.heap, &cluster.to_dag, name, __VA_ARGS__)

static uint32_t draw(size_t bound) { return (uint32_t)cue_random_below(cluster.random, bound); }

void cluster_start(cue_random_t *random, const bool indeterminate[MOST_DATASETS]) {
    cluster =
        (__typeof__(cluster)){random, indeterminate, .seats = {{A}, {B}, {C}}, .last_number = D};
}

void origin_merge(origin_t *into, const origin_t *other) {
    into->mixed |= other->mixed;
    for (int i = 0; i < MOST_DATASETS; i++) {
        if (other->runs[i] == 0) continue;
        into->mixed |= into->runs[i] != 0 && into->runs[i] != other->runs[i];
        into->runs[i] = other->runs[i];
    }
}

const origin_t *cluster_output_of(uint64_t task) { return cue_map_get(&cluster.outputs, task); }

static seat_t *seat_of(uint32_t number) {
    for (int i = 0; i < EXECUTORS; i++)
        if (cluster.seats[i].number == number) return &cluster.seats[i];
    return NULL;
}

/* ---- Tasks ---- */

typedef struct {
    running_t attempt;
    origin_t origins[MOST_DATASETS];
    cue_block_t written[MOST_DATASETS];
    cue_block_id_t vanished[MOST_DATASETS];
    cue_traffic_t traffic;
    cue_failure_t failure;
} body_t;

static const origin_t *read_cache(body_t *body, uint64_t dataset) {
    uint32_t partition = body->attempt.partition;
    const origin_t *found = cluster.seats[body->attempt.seat].cache[dataset][partition];
    CUE_EACH(placed, &body->attempt.set->plan.cached) {
        if (found != NULL || placed->dataset != dataset) continue;
        const seat_t *holder = seat_of(placed->executors.items[partition]);
        found = holder != NULL ? holder->cache[dataset][partition] : NULL;
        if (found == NULL)
            body->vanished[body->traffic.vanished.count++] =
                (cue_block_id_t){CUE_BLOCK_CACHE, dataset, partition};
    }
    return found;
}

static bool fetch(body_t *body, const cue_map_outputs_t *input, bool faulty) {
    origin_t *origin = &body->origins[input->shuffle], own = {0};
    for (uint32_t map = 0; map < PARTITIONS; map++) {
        uint32_t holder = input->executors.items[map];
        body->failure =
            (cue_failure_t){0, "lost", {CUE_BLOCK_SHUFFLE, input->shuffle, map}, holder};
        if (seat_of(holder) == NULL || (faulty && draw(40) == 0)) return false;
        origin_merge(origin, cluster_output_of(input->tasks.items[map]));
        own.runs[input->shuffle] = own.runs[input->shuffle] * 100003 + input->tasks.items[map];
    }
    if (cluster.indeterminate[input->shuffle]) origin_merge(origin, &own);
    return true;
}

static const origin_t *keep_origin(const origin_t *origin) {
    return cue_copy(&rig.heap, origin, sizeof *origin);
}

static void mark_needed(body_t *body, bool needed[MOST_DATASETS]) {
    const cue_recipe_list_t *recipes = &body->attempt.set->plan.recipes;
    needed[CUE_LAST(recipes).id] = true;
    for (size_t i = recipes->count; i-- > 0;) {
        const cue_recipe_t *recipe = &recipes->items[i];
        if (!needed[recipe->id]) continue;
        const origin_t *kept =
            recipe->cache != CUE_CACHE_NONE ? read_cache(body, recipe->id) : NULL;
        if (kept != NULL) body->origins[recipe->id] = *kept;
        needed[recipe->id] = kept == NULL;
        if (kept == NULL && recipe->op != CUE_OP_SHUFFLE)
            CUE_EACH(parent, &recipe->parents) needed[parent->dataset] = true;
    }
}

/* False for a fetch failure. */
static bool compute(body_t *body, uint64_t task, bool faulty) {
    const cue_plan_t *plan = &body->attempt.set->plan;
    uint32_t partition = body->attempt.partition;
    bool needed[MOST_DATASETS] = {0};
    mark_needed(body, needed);
    CUE_EACH(recipe, &plan->recipes) {
        if (!needed[recipe->id]) continue;
        origin_t *origin = &body->origins[recipe->id];
        CUE_EACH(input, &plan->inputs)
            if (input->shuffle == recipe->id && !fetch(body, input, faulty)) return false;
        if (recipe->op != CUE_OP_SHUFFLE)
            CUE_EACH(parent, &recipe->parents)
                origin_merge(origin, &body->origins[parent->dataset]);
        if (recipe->cache == CUE_CACHE_NONE) continue;
        cluster.seats[body->attempt.seat].cache[recipe->id][partition] = keep_origin(origin);
        body->written[body->traffic.written.count++] =
            (cue_block_t){{CUE_BLOCK_CACHE, recipe->id, partition}};
    }
    const origin_t *output = keep_origin(&body->origins[CUE_LAST(&plan->recipes).id]);
    cue_map_put(&rig.heap, &cluster.outputs, task, (void *)output);
    return true;
}

/* ---- Sets ---- */

static void settle(live_set_t *set) {
    bool all_done = true;
    for (int i = 0; i < PARTITIONS; i++) all_done &= set->done[i];
    set->zombie |= all_done;
    if (!set->zombie || set->running > 0 || set->retired) return;
    set->retired = true;
    POST(set_retired, set->order->set, set->order->stage);
}

static void report(size_t index, cue_report_t end) {
    running_t attempt = cluster.running.items[index];
    CUE_SWAP_REMOVE(&cluster.running, index);
    live_set_t *set = attempt.set;
    uint32_t executor = cluster.seats[attempt.seat].number;
    set->running--;
    set->copies[attempt.partition]--;
    set->zombie |= end.outcome == CUE_FETCH_FAILED;
    if (end.outcome == CUE_SUCCEEDED) {
        set->done[attempt.partition] = true;
        set->winner[attempt.partition] = executor;
    }
    POST(task_finished, attempt_at(set->order, attempt.partition, executor), end);
    settle(set);
}

static void finish_one(bool faulty) {
    if (cluster.running.count == 0) return;
    size_t index = draw(cluster.running.count);
    body_t body = {cluster.running.items[index]};
    body.traffic = (cue_traffic_t){.written = {body.written}, .vanished = {body.vanished}};
    cue_report_t end = {++rig.tasks, .traffic = {&body.traffic, 1}};
    if (!compute(&body, end.task, faulty)) {
        end.outcome = CUE_FETCH_FAILED;
        end.failure = (cue_failure_list_t){&body.failure, 1};
    }
    if (body.attempt.killed && draw(2) == 0) end.outcome = CUE_KILLED;
    end.result_size = draw(3) == 0;
    report(index, end);
}

/* A second copy of a task is a speculative one. */
static void launch_one(void) {
    live_set_t *set = NULL;
    size_t live = 0;
    CUE_EACH(other, &cluster.sets)
        if (!(*other)->zombie && draw(++live) == 0) set = *other;
    uint32_t partition = draw(PARTITIONS);
    if (set == NULL || set->done[partition] || set->copies[partition] > (draw(4) == 0)) return;
    set->running++;
    set->copies[partition]++;
    CUE_PUSH(&rig.heap, &cluster.running, (running_t){set, partition, draw(EXECUTORS)});
}

static void admit(set_t order) {
    CUE_EACH(older, &cluster.sets) (*older)->zombie |= (*older)->order->stage == order->stage;
    live_set_t *set = CUE_NEW(&rig.heap, live_set_t);
    *set = (live_set_t){order, plan_of(order)};
    memset(set->done, true, sizeof set->done);
    for (uint32_t task = 0; task < order->count; task++)
        set->done[partition_of(order, task)] = false;
    CUE_PUSH(&rig.heap, &cluster.sets, set);
}

static void cancel(uint64_t stage) {
    CUE_EACH(attempt, &cluster.running) attempt->killed |= attempt->set->order->stage == stage;
    CUE_EACH(set, &cluster.sets) {
        if ((*set)->order->stage != stage) continue;
        (*set)->zombie = true;
        settle(*set);
    }
}

static void skip(const cue_ev_partition_done_t *done) {
    CUE_EACH(set, &cluster.sets) {
        if ((*set)->order->stage != done->stage || (*set)->zombie) continue;
        (*set)->done[done->partition] = true;
        settle(*set);
    }
}

static void hear_one(void) {
    if (cluster.heard == rig.heard.count) return;
    const cue_event_t *event = rig.heard.items[cluster.heard++];
    if (event->type == CUE_EV_SET_SUBMIT) admit(&event->set_submit);
    if (event->type == CUE_EV_STAGE_CANCEL) cancel(event->stage_cancel.stage);
    if (event->type == CUE_EV_PARTITION_DONE) skip(&event->partition_done);
    if (event->type != CUE_EV_BLOCKS_RELEASE || event->blocks_release.kind != CUE_BLOCK_CACHE)
        return;
    for (seat_t *seat = cluster.seats; seat < cluster.seats + EXECUTORS; seat++)
        memset(seat->cache[event->blocks_release.owner], 0, sizeof seat->cache[0]);
}

static void deliver_one(void) {
    if (cluster.delivered == cluster.to_dag.count) return;
    cue_cursor_t cursor = cue_cursor(cue_buffer_bytes(&cluster.to_dag), &rig.memory);
    cursor.at += cluster.delivered;
    cue_event_t event;
    cue_unpack_event(&cursor, &event);
    cluster.delivered += event.encoded.size;
    rig_step(&event);
    rig_rest();
}

/* ---- Faults ---- */

static void replace_executor(uint32_t seat) {
    uint32_t number = cluster.seats[seat].number;
    CUE_EACH(set, &cluster.sets) {
        for (uint32_t map = 0; map < PARTITIONS && (*set)->order->is_map && !(*set)->zombie;
             map++) {
            if ((*set)->winner[map] != number) continue;
            (*set)->done[map] = false;
            POST(task_resubmitted, (*set)->order->set, (*set)->order->stage, map);
        }
    }
    for (size_t i = cluster.running.count; i-- > 0;)
        if (cluster.running.items[i].seat == seat) report(i, (cue_report_t){++rig.tasks, CUE_LOST});
    cluster.seats[seat] = (seat_t){++cluster.last_number};
    POST(executor_lost, number);
    POST(executor_joined, {cluster.last_number, "host"});
}

static void abort_one(void) {
    live_set_t *set = cluster.sets.count > 0 ? cluster.sets.items[draw(cluster.sets.count)] : NULL;
    if (set == NULL || set->retired) return;
    POST(set_aborted, set->order->set, set->order->stage, 0, "injected");
    set->zombie = true;
    settle(set);
}

static void inject(void) {
    uint32_t kind = draw(4), seat = draw(EXECUTORS);
    if (kind < 2) replace_executor(seat);
    if (kind == 2) abort_one();
    if (kind == 3) memset(cluster.seats[seat].cache, 0, sizeof cluster.seats[seat].cache);
}

void cluster_act(bool faulty) {
    if (faulty && draw(120) == 0) inject();
    uint32_t kind = draw(10);
    if (kind < 3)
        hear_one();
    else if (kind < 6)
        launch_one();
    else if (kind < 9)
        deliver_one();
    else
        finish_one(faulty);
}

bool cluster_is_idle(void) {
    CUE_EACH(set, &cluster.sets)
        if (!(*set)->retired) return false;
    return cluster.heard == rig.heard.count && cluster.delivered == cluster.to_dag.count;
}

size_t cluster_cached_blocks(void) {
    size_t count = 0;
    for (const seat_t *seat = cluster.seats; seat < cluster.seats + EXECUTORS; seat++)
        for (int dataset = 0; dataset < MOST_DATASETS; dataset++)
            for (int i = 0; i < PARTITIONS; i++) count += seat->cache[dataset][i] != NULL;
    return count;
}
