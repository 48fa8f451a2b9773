/* The injector stands in the backend's place, and so sees every launch and report on any runtime.
 * It passes them to a real backend, having changed, delayed or added to them as the plan says.
 *
 * 1. A fault waits for a share of a stage's tasks to succeed, never for a time.
 * 2. Each one that strikes is told to history.
 * 3. None uses up an attempt of a task or of a stage. */
#include "faults/injector.h"

#include "backend/backend.h"
#include "base/map.h"
#include "faults/plan.h"
#include "history/notify.h"
#include <inttypes.h>

typedef struct {
    bool done;
    uint32_t failures; /* injected */
} partition_t;

typedef struct {
    uint64_t id;
    uint32_t tasks, done, partition_count;
    cue_fault_plan_t faults; /* that may still strike */
    partition_t *partitions; /* NULL if it never had any */
} stage_t;

typedef struct {
    stage_t *stage;
    uint32_t partition;
} task_t;

typedef struct {
    uint32_t executor;
    uint64_t until_us;
    cue_buffer_t held;
} stall_t;

typedef struct {
    cue_heap_t *heap;
    const cue_settings_t *settings;
    cue_outbox_t *outbox; /* of this step */
    uint64_t now_us;      /* likewise */
    void *backend;

    cue_fault_plan_t plan;
    cue_map_t stages, stages_by_set;
    cue_map_t tasks; /* that are running, in stages with faults to come */
    CUE_VECTOR(stall_t) stalls;
    bool met_indeterminate; /* output that cannot be lost and made again */
    uint64_t next_task;     /* above all that have been launched */
    uint64_t doomed_below;  /* these went with the executor that cannot really be killed */
    cue_arena_t decoded;
} injector_t;

static void *create(cue_heap_t *heap, const cue_settings_t *settings) {
    injector_t *self = CUE_NEW(heap, injector_t);
    *self = (injector_t){.heap = heap,
                         .settings = settings,
                         .backend = cue_backend_class.create(heap, settings),
                         .decoded.heap = heap};
    cue_error_t unused; /* The engine does not start with a bad plan. */
    cue_fault_plan_parse(settings, heap, &self->plan, &unused);
    return self;
}

static void pass(injector_t *self, const cue_event_t *event) {
    cue_backend_class.step(self->backend, event, self->now_us, self->outbox);
}

/* Frees the message. */
static void announce(injector_t *self, const cue_fault_t *fault, uint32_t executor, char *message) {
    CUE_NOTIFY(self->outbox, self->settings, CUE_FAULT_INJECTED, .time_us = self->now_us,
               .message = message, .stage = fault->stage, .executor = executor,
               .count = fault->number);
    cue_free(message);
}

/* ---- Faults of executors ---- */

/* A loss that dag finds only later takes the executor's newer output too, which may be
 * indeterminate and fail a correct job. So a seed's losses are told at once. */
static void wipe(injector_t *self, const cue_fault_t *fault, uint32_t executor) {
    CUE_SEND(self->outbox, CUE_TASKS, spare_attempt, fault->number == 0 ? executor : 0);
    CUE_SEND(self->outbox, CUE_EXECUTOR_BASE + executor, blocks_wipe, 0);
}

static void kill_executor(injector_t *self, const cue_fault_t *fault, uint32_t executor) {
    wipe(self, fault, executor);
    if (self->settings->master.kind == CUE_MASTER_LOCAL) {
        self->doomed_below = self->next_task;
        return;
    }
    /* The backend blames nobody for an executor that takes its leave, and then ends its process. */
    cue_event_t *goodbye = CUE_EVENT(goodbye, .reason = "an injected fault killed it");
    goodbye->from = CUE_EXECUTOR_BASE + executor;
    pass(self, goodbye);
}

static stall_t *find_stall(const injector_t *self, uint32_t executor) {
    CUE_EACH(stall, &self->stalls) {
        if (stall->executor == executor) return stall;
    }
    return NULL;
}

static void stall_executor(injector_t *self, uint32_t executor, uint64_t duration_us) {
    if (find_stall(self, executor) == NULL)
        CUE_PUSH(self->heap, &self->stalls, (stall_t){.executor = executor});
    stall_t *stall = find_stall(self, executor);
    stall->until_us = CUE_MAX(stall->until_us, self->now_us + duration_us);
    cue_wake_at(self->outbox, stall->until_us);
}

static bool is_due(const stage_t *stage, const cue_fault_t *fault) {
    return (uint64_t)stage->done * 100 >= (uint64_t)stage->tasks * fault->percent;
}

static bool strike_executor(injector_t *self, const stage_t *stage, const cue_fault_t *fault,
                            uint32_t at_hand) {
    static const char *const DEEDS[] = {[CUE_FAULT_KILL] = "killed",
                                        [CUE_FAULT_WIPE] = "wiped the blocks of",
                                        [CUE_FAULT_STALL] = "stalled"};
    uint32_t executor = fault->target == CUE_FAULT_ANY ? at_hand : (uint32_t)fault->target;
    if (fault->kind == CUE_FAULT_FAIL || !is_due(stage, fault)) return false;
    if (!cue_backend_has_joined(self->backend, executor)) return false;
    if (fault->number == 0 && fault->kind != CUE_FAULT_STALL && self->met_indeterminate)
        return false;
    announce(self, fault, executor,
             cue_format(self->heap,
                        "%s executor %" PRIu32 ", with %" PRIu32 " of the %" PRIu32
                        " tasks of stage %" PRIu64 " done",
                        DEEDS[fault->kind], executor, stage->done, stage->tasks, stage->id));
    if (fault->kind == CUE_FAULT_KILL) kill_executor(self, fault, executor);
    if (fault->kind == CUE_FAULT_WIPE) wipe(self, fault, executor);
    if (fault->kind == CUE_FAULT_STALL) stall_executor(self, executor, fault->stall_us);
    return true;
}

static void strike_executors(injector_t *self, stage_t *stage, uint32_t at_hand) {
    size_t kept = 0;
    CUE_EACH(fault, &stage->faults) {
        if (!strike_executor(self, stage, fault, at_hand)) stage->faults.items[kept++] = *fault;
    }
    stage->faults.count = kept;
}

/* ---- Faults of tasks ---- */

/* Whether the task, which has succeeded, is to fail instead. */
static bool strike_task(injector_t *self, task_t task, uint32_t executor) {
    partition_t *partition = &task.stage->partitions[task.partition];
    CUE_EACH(fault, &task.stage->faults) {
        if (fault->kind != CUE_FAULT_FAIL || !is_due(task.stage, fault)) continue;
        if (fault->target >= 0 && (uint32_t)fault->target != task.partition) continue;
        if (fault->times <= (fault->target == CUE_FAULT_EVERY ? partition->failures : 0)) continue;
        if (fault->target == CUE_FAULT_EVERY)
            partition->failures++;
        else
            fault->times--;
        announce(self, fault, executor,
                 cue_format(self->heap,
                            "failed task %" PRIu32 " of stage %" PRIu64 " after it had run",
                            task.partition, task.stage->id));
        return true;
    }
    return false;
}

/* Its blocks and accumulators are still told, as those of any failed attempt are. */
static void pass_as_lost(injector_t *self, const cue_event_t *event) {
    const cue_failure_t failure = {cue_code_to_wire(CUE_EFAILED), "an injected fault failed it"};
    cue_event_t changed = *event;
    changed.encoded = CUE_EMPTY;
    cue_report_t *report = &changed.task_ended.report;
    report->outcome = CUE_LOST;
    report->result = CUE_EMPTY;
    report->result_size = 0;
    report->failure = (cue_failure_list_t){&failure, 1};
    pass(self, &changed);
}

static task_t take_task(injector_t *self, uint64_t id) {
    task_t *kept = cue_map_remove(&self->tasks, id);
    task_t task = kept != NULL ? *kept : (task_t){0};
    cue_free(kept);
    return task;
}

static void hear_end(injector_t *self, const cue_event_t *event) {
    const cue_report_t *report = &event->task_ended.report;
    uint32_t executor = event->task_ended.executor;
    task_t task = take_task(self, report->task);
    bool counts =
        report->outcome == CUE_SUCCEEDED && cue_backend_has_joined(self->backend, executor);
    if (counts && (report->task < self->doomed_below ||
                   (task.stage != NULL && strike_task(self, task, executor)))) {
        pass_as_lost(self, event);
        return;
    }
    pass(self, event);
    if (!counts || task.stage == NULL || task.stage->partitions[task.partition].done) return;
    task.stage->partitions[task.partition].done = true;
    task.stage->done++;
    strike_executors(self, task.stage, executor);
}

/* ---- Following progress ---- */

static stage_t *add_stage(injector_t *self, const cue_plan_t *plan) {
    stage_t *stage = CUE_NEW(self->heap, stage_t);
    *stage = (stage_t){.id = plan->stage,
                       .tasks = plan->tasks,
                       .partition_count = CUE_LAST(&plan->recipes).partitions};
    cue_map_put(self->heap, &self->stages, stage->id, stage);
    self->met_indeterminate = self->met_indeterminate || plan->indeterminate;
    CUE_EACH(fault, &self->plan) {
        if (fault->stage == stage->id) CUE_PUSH(self->heap, &stage->faults, *fault);
    }
    if (self->settings->faults_seeded)
        cue_fault_plan_draw(self->settings->faults_seed, plan, self->heap, &stage->faults);
    if (stage->faults.count > 0)
        stage->partitions = CUE_NEW_ARRAY(self->heap, partition_t, stage->partition_count);
    return stage;
}

static void hear_set(injector_t *self, const cue_ev_set_open_t *open) {
    if (cue_map_get(&self->stages_by_set, open->set) != NULL) return;
    cue_arena_t memory = {.heap = self->heap};
    cue_cursor_t cursor = cue_cursor(open->plan, &memory);
    cue_plan_t plan;
    if (cue_unpack_plan(&cursor, &plan) && plan.recipes.count > 0) {
        stage_t *stage = cue_map_get(&self->stages, plan.stage);
        cue_map_put(self->heap, &self->stages_by_set, open->set,
                    stage != NULL ? stage : add_stage(self, &plan));
    }
    if (cursor.fault == cue_fault_no_memory) cue_heap_exhausted(self->heap);
    cue_arena_free(&memory);
}

static void hear_launch(injector_t *self, const cue_ev_launch_t *launch) {
    self->next_task = CUE_MAX(self->next_task, launch->task + 1);
    stage_t *stage = cue_map_get(&self->stages_by_set, launch->set);
    if (stage == NULL || stage->faults.count == 0) return;
    if (launch->partition >= stage->partition_count) return;
    task_t task = {stage, launch->partition};
    cue_map_put(self->heap, &self->tasks, launch->task, cue_copy(self->heap, &task, sizeof task));
    strike_executors(self, stage, launch->executor);
}

/* Heartbeats get through a stall, so that it never turns into a loss. */
static bool hold_back(injector_t *self, const cue_event_t *event) {
    if (event->from <= CUE_EXECUTOR_BASE || event->type == CUE_EV_HEARTBEAT) return false;
    stall_t *stall = find_stall(self, event->from - CUE_EXECUTOR_BASE);
    if (stall != NULL && !cue_try_pack_event(self->heap, &stall->held, event->type, &event->tick))
        cue_heap_exhausted(self->heap);
    return stall != NULL;
}

static void hear(injector_t *self, const cue_event_t *event) {
    if (hold_back(self, event)) return;
    if (event->type == CUE_EV_TASK_ENDED) {
        hear_end(self, event);
        return;
    }
    pass(self, event);
    if (event->from > CUE_EXECUTOR_BASE) return;
    if (event->type == CUE_EV_SET_OPEN) hear_set(self, &event->set_open);
    if (event->type == CUE_EV_LAUNCH) hear_launch(self, &event->launch);
}

static void release(injector_t *self, stall_t stall) {
    cue_cursor_t cursor = cue_cursor(cue_buffer_bytes(&stall.held), &self->decoded);
    cue_event_t event = {.from = CUE_EXECUTOR_BASE + stall.executor};
    while (cursor.at < cursor.end && cue_backend_has_joined(self->backend, stall.executor)) {
        if (!cue_unpack_event(&cursor, &event)) cue_heap_exhausted(self->heap);
        hear(self, &event);
        cue_arena_reset(&self->decoded);
    }
    CUE_VECTOR_FREE(&stall.held);
}

static void end_stalls(injector_t *self) {
    for (size_t i = 0; i < self->stalls.count;) {
        stall_t stall = self->stalls.items[i];
        if (stall.until_us > self->now_us) {
            cue_wake_at(self->outbox, stall.until_us);
            i++;
        } else {
            CUE_SWAP_REMOVE(&self->stalls, i);
            release(self, stall);
        }
    }
}

static void step(void *state, const cue_event_t *event, uint64_t now_us, cue_outbox_t *outbox) {
    injector_t *self = state;
    self->now_us = now_us;
    self->outbox = outbox;
    hear(self, event);
    if (event->type == CUE_EV_TICK) end_stalls(self);
}

static const char *leftover(const void *state) {
    return cue_backend_class.leftover(((const injector_t *)state)->backend);
}

const cue_machine_class_t *cue_backend_class_for(const cue_settings_t *settings) {
    static const cue_machine_class_t INJECTOR = {"backend", create, step, leftover};
    return cue_faults_wanted(settings) ? &INJECTOR : &cue_backend_class;
}
