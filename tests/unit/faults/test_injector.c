#include "faults/injector.h"

#include <criterion/criterion.h>

typedef struct {
    int losses;
    uint32_t named; /* by the last of them */
} heard_t;

static void hear(void *context, cue_address_t to, cue_bytes_t frame) {
    heard_t *heard = context;
    cue_heap_t heap = {0};
    cue_arena_t arena = {.heap = &heap};
    cue_cursor_t cursor = cue_cursor(frame, &arena);
    for (cue_event_t event; cursor.at < cursor.end && cue_unpack_event(&cursor, &event);) {
        if (to != CUE_TASKS || event.type != CUE_EV_SPARE_ATTEMPT) continue;
        heard->losses++;
        heard->named = event.spare_attempt.executor;
    }
    cue_heap_clear(&heap);
}

static void tell(cue_machine_t *machine, cue_address_t from, cue_event_t *event) {
    event->from = from;
    cr_assert_eq(cue_machine_step(machine, event, 0), 0);
}

/* Launches a task of each of 40 stages on the executor of a local master. */
static heard_t losses_under(cue_settings_t settings, bool indeterminate) {
    cue_machine_t machine;
    cr_assert_eq(cue_machine_start(&machine, cue_backend_class_for(&settings), &settings), 0);
    tell(&machine, CUE_EXECUTOR_BASE + 1, CUE_EVENT(enrol, .cores = 1));
    for (uint64_t stage = 0; stage < 40; stage++) {
        cue_arena_t arena = {.heap = &machine.heap};
        cue_plan_t plan = {stage, .recipes = {&(cue_recipe_t){.partitions = 1}, 1}, .tasks = 1,
                           .indeterminate = indeterminate};
        cue_bytes_t packed = cue_pack_in(&arena, cue_pack_plan, &plan);
        tell(&machine, CUE_TASKS, CUE_EVENT(set_open, 1, stage + 1, .plan = packed));
        tell(&machine, CUE_TASKS, CUE_EVENT(launch, 1, stage + 1, stage + 1));
    }
    heard_t heard = {0};
    cue_outbox_drain(&machine.outbox, hear, &heard);
    cue_machine_stop(&machine);
    return heard;
}

Test(injector, dag_is_told_whose_blocks_a_seed_loses) {
    heard_t heard = losses_under((cue_settings_t){.faults_seeded = true}, false);
    cr_assert(heard.losses > 0 && heard.named == 1);
}

Test(injector, a_seed_loses_no_indeterminate_output) {
    cr_assert_eq(losses_under((cue_settings_t){.faults_seeded = true}, true).losses, 0);
}

Test(injector, a_planned_wipe_is_left_for_a_fetch_to_find) {
    cue_settings_t settings = {.faults_plan = "wipe executor 1 when stage 3 starts"};
    heard_t heard = losses_under(settings, true);
    cr_assert(heard.losses == 1 && heard.named == 0);
}
