/* The referee must object when machines misbehave, which the real ones do not. */
#include "sim/referee.h"

#include "base/frame.h"
#include <criterion/criterion.h>

static cue_heap_t heap;
static cue_settings_t settings;
static cue_referee_t *referee;
static cue_observer_t observer;
static uint64_t now_us;

static void send(cue_address_t from, cue_address_t to, cue_event_t *event) {
    event->from = from;
    observer.said(observer.context, to, event);
    observer.heard(observer.context, to, event, now_us);
}

static void submit(uint64_t set, uint64_t stage, cue_map_outputs_list_t inputs) {
    cue_arena_t arena = {.heap = &heap};
    cue_plan_t plan = {stage, .recipes = {&(cue_recipe_t){.partitions = 4}, 1}, .inputs = inputs};
    send(CUE_DAG, CUE_TASKS,
         CUE_EVENT(set_submit, set, stage, .count = 4,
                   .plan = cue_pack_in(&arena, cue_pack_plan, &plan)));
    send(CUE_TASKS, CUE_BACKEND, CUE_EVENT(set_open, 1, set, {.cpus = 1, .max_attempts = 4}));
}

static void launch(uint64_t set, uint64_t task) {
    send(CUE_TASKS, CUE_BACKEND, CUE_EVENT(launch, .executor = 1, .set = set, .task = task));
}

/* An executor of two cores runs task 1, of set 1. */
static void begin(void) {
    referee = cue_referee_new(&heap, &settings);
    observer = cue_referee_observer(referee);
    send(CUE_BACKEND, CUE_TASKS, CUE_EVENT(executor_joined, .peer = {1, "host1"}, .cores = 2));
    submit(1, 0, (cue_map_outputs_list_t){0});
    launch(1, 1);
}

static void clear(void) { cue_heap_clear(&heap); }
TestSuite(referee, .init = begin, .fini = clear);

#define OBJECTS_TO(deed, words)                                                                    \
    do {                                                                                           \
        cr_assert_null(cue_referee_objection(referee), "%s", cue_referee_objection(referee));      \
        deed;                                                                                      \
        cr_assert_not_null(cue_referee_objection(referee));                                        \
        cr_assert_not_null(strstr(cue_referee_objection(referee), words));                         \
    } while (0)

Test(referee, a_slot_is_not_booked_twice) {
    launch(1, 2);
    OBJECTS_TO(launch(1, 3), "that was taken");
}

Test(referee, a_stage_has_one_live_set) {
    submit(2, 0, (cue_map_outputs_list_t){0});
    OBJECTS_TO(launch(1, 2), "not its stage's live set");
}

Test(referee, a_stage_waits_for_its_parents) {
    cue_map_outputs_t input = {1, {(uint32_t[]){0}, 1}, {(uint64_t[]){0}, 1}};
    OBJECTS_TO(submit(2, 1, (cue_map_outputs_list_t){&input, 1}), "began before map 0");
}

Test(referee, a_partition_has_one_committer) {
    launch(1, 2);
    send(CUE_DAG, CUE_TASKS, CUE_EVENT(commit_answer, 1, 1, true));
    OBJECTS_TO(send(CUE_DAG, CUE_TASKS, CUE_EVENT(commit_answer, 1, 2, true)), "may both commit");
}

Test(referee, a_set_is_not_aborted_without_cause) {
    OBJECTS_TO(send(CUE_TASKS, CUE_DAG, CUE_EVENT(set_aborted, 1, .message = "")),
               "too few failures");
}

Test(referee, an_executor_is_not_lost_without_a_fault) {
    OBJECTS_TO(send(CUE_BACKEND, CUE_TASKS, CUE_EVENT(executor_lost, 1, .reason = "")), "no fault");
}

Test(referee, an_excluded_host_gets_no_task) {
    cue_report_t lost = {.task = 1, .outcome = CUE_LOST_BLAMED};
    send(CUE_BACKEND, CUE_TASKS, CUE_EVENT(task_ended, 1, lost));
    send(CUE_TASKS, CUE_DAG, CUE_EVENT(task_finished, {.set = 1, .executor = 1}, lost, ""));
    send(CUE_HEALTH, CUE_TASKS, CUE_EVENT(exclude, 0, "host1", 1000));
    OBJECTS_TO(launch(1, 2), "which is excluded");
}

Test(referee, an_executor_does_not_idle_while_a_task_waits) {
    send(CUE_BACKEND, CUE_TASKS, CUE_EVENT(task_ended, 1, {.task = 1}));
    now_us = 2000000;
    send(CUE_RUNTIME, CUE_TASKS, CUE_EVENT(rest, 0));
    now_us = 4000000;
    OBJECTS_TO(send(CUE_RUNTIME, CUE_TASKS, CUE_EVENT(rest, 0)), "has been idle");
}
