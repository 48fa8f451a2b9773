/* Cancelling, and asking why. */
#include "backend/protocol.h"
#include "rig.h"

RIG_SUITE(control);

#define CANCELLED(job, part) ENDED(job, CUE_ECANCELLED, part)
#define IN_GROUP(name) PROPERTY("spark.jobGroup.id", name)

Test(control, cancelling_a_job_gives_its_reason_and_an_unknown_one_does_nothing) {
    uint64_t job = SUBMIT(source(1));
    TELL(cancel, CUE_CANCEL_JOB, 7);
    RUNNING(job);
    for (int i = 0; i < 2; i++) TELL(cancel, CUE_CANCEL_JOB, job, .reason = "too slow");
    CANCELLED(job, "Job 0 cancelled: too slow");
    cr_assert(COUNT(job_ended) == 1 && COUNT(stage_cancel) == 1);
}

Test(control, cancelling_a_stage_ends_every_job_that_uses_it) {
    uint64_t shuffle = shuffled(source(1), 1);
    uint64_t first = SUBMIT(shuffle), second = SUBMIT(shuffle), other = SUBMIT(source(1));
    TELL(cancel, CUE_CANCEL_STAGE, 0);
    CANCELLED(first, "because Stage 0 was cancelled");
    CANCELLED(second, "because Stage 0 was cancelled");
    RUNNING(other);
}

Test(control, cancelling_a_group_spares_other_groups_and_later_jobs) {
    uint64_t dataset = source(1), hit = SUBMIT(dataset, IN_GROUP("g"));
    uint64_t other = SUBMIT(dataset, IN_GROUP("gg")), loose = SUBMIT(dataset);
    TELL(cancel, CUE_CANCEL_GROUP, .name = "g");
    CANCELLED(hit, "part of cancelled job group g");
    uint64_t later = SUBMIT(dataset, IN_GROUP("g"));
    cr_assert(!end_of(other) && !end_of(loose) && !end_of(later));
}

Test(control, only_the_latest_groups_are_remembered_as_cancelled_for_future_jobs) {
    rig.settings.cancelled_groups_tracked = 2;
    const char *const names[] = {"one", "two", "one", "three"};
    for (size_t i = 0; i < CUE_LENGTH(names); i++)
        TELL(cancel, CUE_CANCEL_GROUP_AND_FUTURE, .name = names[i]);
    CANCELLED(SUBMIT(source(1), IN_GROUP("one")), "part of cancelled job group one");
    SAME(notices(), "");
    uint64_t forgotten = SUBMIT(source(1), IN_GROUP("two"));
    RUNNING(forgotten);
}

Test(control, a_tag_matches_whole_items_of_the_list) {
    uint64_t hit = SUBMIT(source(1), PROPERTY("spark.job.tags", "x,etl"));
    uint64_t spared = SUBMIT(source(1), PROPERTY("spark.job.tags", "etl2,,netl"));
    TELL(cancel, CUE_CANCEL_TAG, .name = "");
    TELL(cancel, CUE_CANCEL_TAG, .name = "etl");
    CANCELLED(hit, "part of cancelled job tags etl");
    RUNNING(spared);
}

Test(control, cancelling_all_also_ends_a_job_that_only_waits_on_another_s_stage) {
    uint64_t shuffle = shuffled(source(1), 1), first = SUBMIT(shuffle), second = SUBMIT(shuffle);
    TELL(cancel, CUE_CANCEL_ALL);
    CANCELLED(first, "as part of cancellation of all jobs");
    CANCELLED(second, "as part of cancellation of all jobs");
    cr_assert_eq(COUNT(stage_cancel), 1);
}

Test(control, shutting_down_ends_the_jobs_that_run_and_those_still_on_their_way) {
    uint64_t job = SUBMIT(source(1));
    TELL(cancel, CUE_CANCEL_SHUTDOWN);
    CANCELLED(job, "shut down");
    CANCELLED(SUBMIT(source(1)), "shut down");
}

Test(control, a_job_that_succeeds_kills_its_stragglers_only_if_it_has_any) {
    SUBMIT(source(1));
    set_t set = next_set();
    rig_step(CUE_EVENT(task_finished, attempt_at(set, 0, A)));
    retire(set);
    cr_assert(COUNT(job_ended) == 1 && COUNT(stage_cancel) == 0);
    SUBMIT(source(1));
    succeed(next_set(), 0, A);
    cr_assert(COUNT(stage_cancel) == 1 && LAST(stage_cancel)->stage == 1);
}

static const char *why(uint64_t job) {
    size_t passed_on = COUNT(why_ask);
    TELL(why_ask, 9, job);
    if (COUNT(why_ask) > passed_on)
        TELL(why_answer, 9, cue_format(&rig.heap, "set %d is slow", (int)LAST(why_ask)->set));
    cr_assert_eq(LAST(why_answer)->request, 9);
    return LAST(why_answer)->sentence;
}

Test(control, why_names_the_stage_that_holds_a_job_up_and_asks_tasks_for_the_rest) {
    uint64_t input = source(1), shuffle = shuffled(shuffled(input, 1), 1);
    edit(input)->recipe.name = "visits";
    uint64_t job = SUBMIT(shuffle);
    SAME(why(job), "it waits for parent stage 0 (visits): set 1 is slow");
    complete(next_set(), B);
    complete(next_set(), A);
    SAME(why(job), "set 3 is slow");
    fail_fetch(next_set(), 0, shuffle, 0, A);
    HAS(why(job), "shuffle output was lost");
    pass_ms(200);
    complete(next_set(), B);
    end_task(next_set(), 0, B, (cue_report_t){.result_size = 100});
    HAS(why(job), "the driver is fetching their results");
    TELL(result_taken, job, 0, true);
    SAME(why(job), "the job has ended");
}

static void hear_backend(void *heard, cue_address_t to, cue_bytes_t frame) {
    cue_cursor_t cursor = cue_cursor(frame, &rig.memory);
    for (cue_event_t event; cursor.at < cursor.end && cue_unpack_event(&cursor, &event);) {
        ((int *)heard)[event.type]++;
        if (to == CUE_TASKS) rig_step(&event); /* which would pass joins and losses on */
    }
}

Test(control, an_executor_removed_for_silence_is_told_to_stop_and_frees_no_cores_later) {
    enum { E = 5 };
    rig.settings.master.kind = CUE_MASTER_TCP;
    cue_machine_t backend;
    cue_machine_start(&backend, &cue_backend_class, &rig.settings);
    cue_protocol_t protocol = cue_protocol();
    cue_event_t *events[] = {CUE_EVENT(hello, protocol.text), CUE_EVENT(enrol, .cores = 3),
                             CUE_EVENT(task_ended, E)};
    for (size_t i = 0; i < CUE_LENGTH(events); i++) events[i]->from = CUE_EXECUTOR_BASE + E;
    for (size_t i = 0; i < 2; i++) cue_machine_step(&backend, events[i], 0);
    cue_machine_rest(&backend, rig.settings.network_timeout_us);
    cue_machine_step(&backend, events[2], rig.settings.network_timeout_us);
    int heard[CUE_EVENT_TYPES] = {0};
    cue_outbox_drain(&backend.outbox, hear_backend, heard);
    cue_machine_stop(&backend);
    rig_rest();
    cr_assert(heard[CUE_EV_GOODBYE] > 0 && heard[CUE_EV_TASK_ENDED] == 0);
    cr_assert(NTH(capacity, 4)->cores == 11 && LAST(capacity)->cores == 8);
}
