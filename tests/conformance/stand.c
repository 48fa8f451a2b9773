#include "stand.h"

#include <assert.h>
#include <inttypes.h>

static void check(stand_t *stand, int code) {
    if (code == CUE_ENOMEM) cue_heap_exhausted(stand->heap);
    assert(code == 0);
}

static const char *name_of(const stand_t *stand, uint64_t executor) {
    return stand->executors.items[executor - 1];
}

static const set_t *set_of(const stand_t *stand, uint64_t id) { return &stand->sets.items[id - 1]; }

static size_t index_of(const set_t *set, uint32_t partition) {
    return (size_t)((uint32_t *)cue_map_get(&set->partitions, partition) - set->partition_of);
}

/* A decision that begins with a set's stage and attempt. */
#define DECIDE_FOR(stand, set, word, format, ...)                                                  \
    decide(&(stand)->decisions, word " %" PRIu64 " %" PRIu32 format, (set)->stage, (set)->attempt, \
           __VA_ARGS__)

static void describe_launch(stand_t *stand, const cue_ev_notice_t *start) {
    static const char *const LOCALITIES[] = {"PROCESS_LOCAL", "NODE_LOCAL", "NO_PREF", "RACK_LOCAL",
                                             "ANY"};
    const cue_ev_launch_t *launch = &stand->launches.items[start->task - FIRST_TASK];
    const set_t *set = set_of(stand, launch->set);
    decide(&stand->decisions, "launch %" PRIu64 " %" PRIu64 " %" PRIu32 " %zu %" PRIu32 " %s %s %s",
           launch->task - FIRST_TASK, set->stage, set->attempt, index_of(set, launch->partition),
           launch->number, name_of(stand, launch->executor), LOCALITIES[start->locality],
           start->speculative ? "spec" : "main");
}

static void hear_notice(stand_t *stand, const cue_ev_notice_t *notice) {
    if (notice->kind == CUE_TASK_STARTED) CUE_PUSH(stand->heap, &stand->starts, *notice);
    if (notice->kind != CUE_EXCLUDED && notice->kind != CUE_READMITTED) return;
    decide(&stand->decisions, "%sexclude-%s %s", notice->kind == CUE_READMITTED ? "un" : "",
           notice->executor != 0 ? "executor" : "node",
           notice->executor != 0 ? name_of(stand, notice->executor) : notice->host);
}

static void hear_decision(stand_t *stand, const cue_ev_decided_t *decided) {
    static const char *const CAUSES[] = {[CUE_KILLED_AS_LOSER] = "other-attempt",
                                         [CUE_KILLED_WITH_STAGE] = "cancelled",
                                         [CUE_KILLED_ON_REQUEST] = "requested",
                                         [CUE_ABORTED_FOR_FAILURES] = "max-failures",
                                         [CUE_ABORTED_AS_UNRETRYABLE] = "unretryable",
                                         [CUE_ABORTED_AS_UNSCHEDULABLE] = "unschedulable",
                                         [CUE_ABORTED_FOR_NEEDS] = "needs"};
    const set_t *set = set_of(stand, decided->set);
    uint64_t subject = decided->subject, task = subject - FIRST_TASK;
    switch (decided->what) {
    case CUE_MARKED: DECIDE_FOR(stand, set, "speculatable", " %" PRIu64, subject); break;
    case CUE_DISCARDED: decide(&stand->decisions, "discarded %" PRIu64, task); break;
    case CUE_KILLED_AS_LOSER:
    case CUE_KILLED_WITH_STAGE:
    case CUE_KILLED_ON_REQUEST:
        decide(&stand->decisions, "kill %" PRIu64 " %s %s", task,
               name_of(stand, stand->launches.items[task].executor), CAUSES[decided->what]);
        break;
    case CUE_EXECUTOR_EXCLUDED_FOR_SET:
        DECIDE_FOR(stand, set, "set-exclude-executor", " %s", name_of(stand, subject));
        break;
    case CUE_HOST_EXCLUDED_FOR_SET:
        DECIDE_FOR(stand, set, "set-exclude-node", " %s", decided->host);
        break;
    case CUE_FOUND_UNSCHEDULABLE: DECIDE_FOR(stand, set, "unschedulable", "%s", ""); break;
    default: DECIDE_FOR(stand, set, "abort", " %s", CAUSES[decided->what]); break;
    }
}

static void hear_end(stand_t *stand, const cue_report_t *report) {
    if (report->outcome != CUE_LOST && report->outcome != CUE_LOST_BLAMED) return;
    decide(&stand->decisions, "task-lost %" PRIu64 " %s", report->task - FIRST_TASK,
           report->outcome == CUE_LOST_BLAMED ? "app" : "other");
}

static void hear(stand_t *stand, const cue_event_t *event) {
    switch (event->type) {
    case CUE_EV_LAUNCH:
        assert(event->launch.task == FIRST_TASK + stand->launches.count);
        CUE_PUSH(stand->heap, &stand->launches, event->launch);
        break;
    case CUE_EV_NOTICE: hear_notice(stand, &event->notice); break;
    case CUE_EV_DECIDED: hear_decision(stand, &event->decided); break;
    case CUE_EV_TASK_FINISHED: hear_end(stand, &event->task_finished.report); break;
    case CUE_EV_TASK_RESUBMITTED: {
        const set_t *set = set_of(stand, event->task_resubmitted.set);
        DECIDE_FOR(stand, set, "resubmitted", " %zu",
                   index_of(set, event->task_resubmitted.partition));
        break;
    }
    case CUE_EV_SET_RETIRED:
        DECIDE_FOR(stand, set_of(stand, event->set_retired.set), "retired", "%s", "");
        break;
    default: break;
    }
}

static void feed(stand_t *stand, cue_machine_t *machine, cue_address_t from, cue_bytes_t frame) {
    const char *fault;
    check(stand, cue_machine_feed(machine, from, frame, stand->now_us, &fault));
}

static void carry_from_tasks(void *context, cue_address_t to, cue_bytes_t frame) {
    stand_t *stand = context;
    if (to == CUE_HEALTH || to == CUE_SPECULATION) {
        feed(stand, to == CUE_HEALTH ? &stand->health : &stand->speculation, CUE_TASKS, frame);
        return;
    }
    cue_arena_t arena = {.heap = stand->heap};
    cue_event_t event;
    for (cue_cursor_t cursor = cue_cursor(frame, &arena); cursor.at < cursor.end;) {
        check(stand, cue_unpack_event(&cursor, &event) ? 0 : CUE_ENOMEM);
        hear(stand, &event);
    }
    cue_arena_free(&arena);
}

static void carry_from_health(void *context, cue_address_t to, cue_bytes_t frame) {
    assert(to == CUE_TASKS);
    feed(context, &((stand_t *)context)->tasks, CUE_HEALTH, frame);
}

static void carry_from_speculation(void *context, cue_address_t to, cue_bytes_t frame) {
    assert(to == CUE_TASKS);
    feed(context, &((stand_t *)context)->tasks, CUE_SPECULATION, frame);
}

static void run_to_rest(stand_t *stand) {
    while (stand->tasks.outbox.addressed.count > 0) {
        cue_outbox_drain(&stand->tasks.outbox, carry_from_tasks, stand);
        cue_outbox_drain(&stand->health.outbox, carry_from_health, stand);
        cue_outbox_drain(&stand->speculation.outbox, carry_from_speculation, stand);
    }
    CUE_EACH(start, &stand->starts) describe_launch(stand, start);
    stand->starts.count = 0;
    decisions_print(&stand->decisions);
}

void stand_send(stand_t *stand, const cue_event_t *event) {
    check(stand, cue_machine_step(&stand->tasks, event, stand->now_us));
    run_to_rest(stand);
}

void stand_advance(stand_t *stand, uint64_t by_us) {
    stand->now_us += by_us;
    check(stand, cue_machine_rest(&stand->tasks, stand->now_us));
    run_to_rest(stand);
}

void stand_start(stand_t *stand, bool acks) {
    stand->settings.listening = true;
    stand->settings.detail = CUE_DETAIL_TASKS;
    stand->decisions.heap = stand->heap;
    check(stand, cue_machine_start(&stand->tasks, &cue_tasks_class, &stand->settings));
    check(stand, cue_machine_start(&stand->health, &cue_health_class, &stand->settings));
    check(stand, cue_machine_start(&stand->speculation, &cue_speculation_class, &stand->settings));
    stand_send(stand, CUE_EVENT(by_hand, acks));
}

void stand_stop(stand_t *stand) {
    cue_machine_stop(&stand->tasks);
    cue_machine_stop(&stand->health);
    cue_machine_stop(&stand->speculation);
}
