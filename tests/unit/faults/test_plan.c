#include "faults/plan.h"

#include <criterion/criterion.h>

static cue_heap_t heap;
static cue_error_t error;
static cue_fault_plan_t plan;

static void clear(void) { cue_heap_clear(&heap); }
TestSuite(plan, .fini = clear);

static int parse(const char *text) {
    plan.count = 0;
    return cue_fault_plan_parse(&(cue_settings_t){.faults_plan = text}, &heap, &plan, &error);
}

Test(plan, each_sentence_means_what_it_says) {
    static const cue_fault_t CASES[] = {
        {CUE_FAULT_KILL, 2, 1, 50, 1, .sentence = "kill executor 2 when stage 1 is half done"},
        {CUE_FAULT_KILL, CUE_FAULT_ANY, 0, 0, 1,
         .sentence = "Kill an executor when stage 0 starts."},
        {CUE_FAULT_WIPE, 1, 3, 100, 1, .sentence = "wipe\texecutor  1 when stage 3 is done"},
        {CUE_FAULT_STALL, 4, 2, 25, 1, 3000000,
         .sentence = "stall executor 4 for 3s when stage 2 is 25% done"},
        {CUE_FAULT_FAIL, 0, 7, 0, 1, .sentence = "fail task 0 of stage 7"},
        {CUE_FAULT_FAIL, 3, 1, 0, 9, .sentence = "fail task 3 of stage 1 9 times"},
        {CUE_FAULT_FAIL, CUE_FAULT_EVERY, 1, 0, 2, .sentence = "fail every task of stage 1 twice"},
        {CUE_FAULT_FAIL, CUE_FAULT_ANY, 1, 10, 1,
         .sentence = "fail a task when stage 1 is 10 % done"}};
    for (const cue_fault_t *meant = CASES; meant < CASES + CUE_LENGTH(CASES); meant++) {
        cr_assert_eq(parse(meant->sentence), 0, "%s", error.message);
        const cue_fault_t *got = plan.items;
        cr_assert(plan.count == 1 && got->kind == meant->kind && got->target == meant->target &&
                      got->stage == meant->stage && got->percent == meant->percent &&
                      got->times == meant->times && got->stall_us == meant->stall_us,
                  "%s", meant->sentence);
    }
}

Test(plan, comments_and_empty_sentences_are_passed_over) {
    cr_assert_eq(parse("# a; b\r\n\nfail task 1 of stage 0; fail task 2 of stage 0; # c\r"), 0);
    cr_assert_eq(plan.count, 2);
    cr_assert_str_eq(plan.items[1].sentence, "fail task 2 of stage 0");
}

Test(plan, a_mistake_is_refused_with_its_line_and_what_was_expected) {
    static const char *const CASES[][2] = {
        {"\nfreeze executor 1",
         ":2: expected 'fail', 'kill', 'wipe' or 'stall', but found 'freeze"},
        {"kill executor 0 when stage 1 starts", "expected an executor's number, from 1"},
        {"kill executor 2", "expected 'when stage', but the sentence ends"},
        {"kill executor 2 when stage -1 starts", "expected a stage's number, but found '-1"},
        {"kill executor 2 when stage 1 is 101% done", "up to '100% done', but found '101%"},
        {"stall executor 2 for 3 when stage 1 starts", "expected a time such as"},
        {"stall executor 2 for 1.5s when stage 1 starts", "expected a time such as"},
        {"fail task 99999999999 of stage 1", "expected a task's number"},
        {"fail task 1 of stage 1 0 times", "expected the end of the sentence, but found '0"}};
    for (size_t i = 0; i < CUE_LENGTH(CASES); i++) {
        cr_assert_eq(parse(CASES[i][0]), CUE_EUSAGE, "%s", CASES[i][0]);
        cr_assert_not_null(strstr(error.message, CASES[i][1]), "%s", error.message);
    }
}

Test(plan, a_seed_fails_a_task_of_every_stage_however_small) {
    for (uint64_t seed = 0; seed < 500; seed++) {
        cue_plan_t stage = {.stage = seed % 7, .tasks = 1 + (uint32_t)seed % 5};
        plan.count = 0;
        cue_fault_plan_draw(seed, &stage, &heap, &plan);
        cr_assert_eq(plan.items[0].kind, CUE_FAULT_FAIL);
        CUE_EACH(fault, &plan) {
            cr_assert_leq(fault->percent * stage.tasks, 100 * (stage.tasks - 1),
                          "it is due before the last result");
        }
    }
}
