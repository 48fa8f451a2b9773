#include "rig.h"

#include <stdio.h>

/* Criterion reports even the assertions that pass, which is too slow for each task. */
#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) cr_assert_fail("%s, with seed %llu", #condition, seed());                \
    } while (0)
#define NOTE(buffer, text) snprintf(buffer, sizeof(buffer), "%s", text)

rig_t rig;

static unsigned long long seed(void) { return rig.settings.seed; }

void rig_start(const char *const *pairs) {
    CUE_VECTOR(cue_property_t) given = {0};
    CUE_PUSH(&rig.heap, &given, (cue_property_t){"spark.master", "sim[1,16]"});
    for (; *pairs != NULL; pairs += 2)
        CUE_PUSH(&rig.heap, &given, (cue_property_t){pairs[0], pairs[1]});
    cue_error_t error;
    cr_assert_eq(cue_settings_resolve(&rig.settings, &rig.heap,
                                      (cue_property_list_t)CUE_AS_LIST(&given), NULL, &error),
                 0, "%s", error.message);
    rig.settings.listening = true;
    rig.settings.detail = CUE_DETAIL_STAGES;
    CHECK(cue_machine_start(&rig.tasks, &cue_tasks_class, &rig.settings) == 0);
    CHECK(cue_machine_start(&rig.health, &cue_health_class, &rig.settings) == 0);
    CHECK(cue_machine_start(&rig.speculation, &cue_speculation_class, &rig.settings) == 0);
}

void rig_declare_weighted_pools(void) {
    static const cue_pool_spec_t POOLS[] = {
        {"1", CUE_FIFO, 1}, {"2", CUE_FIFO, 2}, {"4", CUE_FIFO, 4}, {"default", CUE_FAIR, 1}};
    rig.settings.pools.items = POOLS;
    rig.settings.pools.count = CUE_LENGTH(POOLS);
    cue_machine_stop(&rig.tasks);
    CHECK(cue_machine_start(&rig.tasks, &cue_tasks_class, &rig.settings) == 0);
}

void rig_stop(void) {
    cue_machine_stop(&rig.tasks);
    cue_machine_stop(&rig.health);
    cue_machine_stop(&rig.speculation);
    for (uint32_t i = 1; i <= rig.executor_count; i++) cue_machine_stop(&rig.executors[i].machine);
    cue_heap_clear(&rig.heap);
    memset(&rig, 0, sizeof rig);
}

/* ---- wires ---- */

static void post(cue_address_t from, cue_address_t to, cue_bytes_t frame) {
    CUE_PUSH(&rig.heap, &rig.parcels,
             (parcel_t){rig.now_us + WIRE_US, from, to,
                        cue_bytes(cue_copy(&rig.heap, frame.data, frame.size), frame.size)});
}

static void post_event(cue_address_t to, const cue_event_t *event) {
    cue_buffer_t frame = {0};
    CHECK(cue_try_pack_event(&rig.heap, &frame, event->type, &event->tick));
    post(CUE_BACKEND, to, cue_buffer_bytes(&frame));
    CUE_VECTOR_FREE(&frame);
}

static void each_event(cue_bytes_t frame, void (*hear)(void *, const cue_event_t *),
                       void *context) {
    cue_arena_t arena = {.heap = &rig.heap};
    cue_event_t event;
    for (cue_cursor_t cursor = cue_cursor(frame, &arena); cursor.at < cursor.end;) {
        CHECK(cue_unpack_event(&cursor, &event));
        hear(context, &event);
    }
    cue_arena_free(&arena);
}

/* ---- what tasks says ---- */

static void hear_finish(const cue_ev_task_finished_t *finished) {
    set_t *set = &rig.sets[finished->attempt.set];
    CHECK(!set->retired && finished->report.outcome != CUE_RETURNED);
    set->outcomes[finished->report.outcome]++;
    set->successes[finished->attempt.partition] += finished->report.outcome == CUE_SUCCEEDED;
    if (finished->given_up[0] == '\0') return;
    set->given_up++;
    NOTE(set->message, finished->given_up);
}

static void hear_of_set(const cue_event_t *event) {
    set_t *set = &rig.sets[event->set_retired.set]; /* Each of these events begins so. */
    CHECK(!set->retired);
    if (event->type == CUE_EV_SET_RETIRED) {
        set->retired = true;
        set->retired_at_us = rig.now_us;
    } else if (event->type == CUE_EV_SET_ABORTED) {
        CHECK(!set->aborted);
        set->aborted = true;
        NOTE(set->message, event->set_aborted.message);
    } else if (event->type == CUE_EV_SET_STUCK) {
        set->stuck++;
        NOTE(set->message, event->set_stuck.message);
    } else if (event->type == CUE_EV_SET_UNSTUCK) {
        set->unstuck++;
    } else {
        set->successes[event->task_resubmitted.partition] = 0;
    }
}

static void hear_tasks(void *context, const cue_event_t *event) {
    (void)context;
    rig.heard[event->type]++;
    switch (event->type) {
    case CUE_EV_TASK_FINISHED: hear_finish(&event->task_finished); break;
    case CUE_EV_TASK_RESUBMITTED:
    case CUE_EV_SET_STUCK:
    case CUE_EV_SET_UNSTUCK:
    case CUE_EV_SET_ABORTED:
    case CUE_EV_SET_RETIRED: hear_of_set(event); break;
    case CUE_EV_WHY_ANSWER: NOTE(rig.answer, event->why_answer.sentence); break;
    case CUE_EV_COMMIT_CLAIM:
        post_event(CUE_TASKS, CUE_EVENT(commit_answer, event->commit_claim.attempt.executor,
                                        event->commit_claim.task, true));
        break;
    case CUE_EV_NOTICE:
        rig.notices[event->notice.kind]++;
        if (event->notice.kind == CUE_WARNING) NOTE(rig.warning, event->notice.message);
        break;
    default: break;
    }
}

static void route_to_executor(void *context, const cue_event_t *event) {
    (void)context;
    rig.heard[event->type]++;
    if (event->type == CUE_EV_BLOCKS_RELEASE) return;
    if (event->type == CUE_EV_SET_OPEN) rig.sets[event->set_open.set].needs = event->set_open.needs;
    if (event->type == CUE_EV_LAUNCH) {
        set_t *set = &rig.sets[event->launch.set];
        *(event->launch.start_within_us == 0 ? &set->booked : &set->queued) += 1;
    }
    /* Each of these events begins with its executor. */
    post(CUE_BACKEND, CUE_EXECUTOR_BASE + event->launch.executor, event->encoded);
}

static void carry_from_tasks(void *context, cue_address_t to, cue_bytes_t frame) {
    rig.frames_to[to]++;
    if (to == CUE_HEALTH || to == CUE_SPECULATION)
        post(CUE_TASKS, to, frame);
    else
        each_event(frame, to == CUE_BACKEND ? route_to_executor : hear_tasks, context);
}

static void carry_to_tasks(void *context, cue_address_t to, cue_bytes_t frame) {
    post(context == &rig.health ? CUE_HEALTH : CUE_SPECULATION, to, frame);
}

/* ---- executors and their slots ---- */

static uint32_t number_of(const executor_t *executor) {
    return (uint32_t)(executor - rig.executors);
}

static void start_slot(executor_t *executor, const cue_ev_slot_run_t *run) {
    set_t *set = &rig.sets[run->set];
    deed_t deed = set->script != NULL ? set->script(run) : (deed_t){set->run_us};
    CHECK(!executor->slots[run->slot].busy);
    executor->slots[run->slot] =
        (slot_t){run->set, rig.now_us, rig.now_us + deed.run_us, deed, true};
    set->runs_on[number_of(executor)]++;
}

static void hear_executor(void *context, const cue_event_t *event) {
    executor_t *executor = context;
    switch (event->type) {
    case CUE_EV_SLOT_RUN: start_slot(executor, &event->slot_run); break;
    case CUE_EV_SLOT_STOP: executor->slots[event->slot_stop.slot].ends_us = rig.now_us; break;
    case CUE_EV_LEAVE: rig_lose(number_of(executor), false); break;
    case CUE_EV_TASK_ENDED: rig.returned += event->task_ended.report.outcome == CUE_RETURNED; break;
    default: break;
    }
}

static void carry_from_executor(void *context, cue_address_t to, cue_bytes_t frame) {
    if (to == CUE_BACKEND) post(CUE_BACKEND, CUE_TASKS, frame);
    each_event(frame, hear_executor, context);
}

static void step_executor(executor_t *executor, cue_address_t from, cue_event_t *event) {
    event->from = from;
    CHECK(cue_machine_step(&executor->machine, event, rig.now_us) == 0);
}

static void count_slot_time(slot_t *slot) {
    rig.sets[slot->set].slot_us += rig.now_us - slot->counted_until_us;
    slot->counted_until_us = rig.now_us;
}

static void end_slots(executor_t *executor) {
    for (uint32_t i = 0; i < MOST_CORES && executor->alive; i++) {
        slot_t *slot = &executor->slots[i];
        if (!slot->busy || slot->ends_us > rig.now_us) continue;
        slot->busy = false;
        count_slot_time(slot);
        if (slot->deed.kills_executor) rig_lose(number_of(executor), true);
        cue_failure_t failure = {.message = "the disk is on fire", .holder = 1};
        cue_report_t report = {.outcome = slot->deed.outcome,
                               .failure = {&failure, slot->deed.outcome != CUE_SUCCEEDED}};
        step_executor(executor, CUE_SLOTS, CUE_EVENT(slot_ended, i, report));
    }
}

uint32_t rig_join(uint32_t cores, uint32_t gpus) {
    static const char *const ADDRESSES[] = {"0", "1", "2", "3"};
    /* As under a local master, executors need no heartbeat, so the clock can come to a stop. */
    rig.executor_settings = rig.settings;
    rig.executor_settings.master.kind = CUE_MASTER_LOCAL;
    uint32_t number = ++rig.executor_count;
    CHECK(number <= MOST_EXECUTORS && cores <= MOST_CORES && gpus <= CUE_LENGTH(ADDRESSES));
    executor_t *executor = &rig.executors[number];
    executor->alive = true;
    CHECK(cue_machine_start(&executor->machine, &cue_executor_class, &rig.executor_settings) == 0);
    cue_addresses_t addresses = {"gpu", {ADDRESSES, gpus}};
    step_executor(executor, CUE_RUNTIME,
                  CUE_EVENT(enrol, .cores = cores, .resources = {&addresses, gpus > 0}));
    step_executor(executor, CUE_BACKEND, CUE_EVENT(welcome, number));
    cue_resource_t stock = {"gpu", gpus};
    rig_send(CUE_EVENT(executor_joined, .peer = {number, cue_format(&rig.heap, "h%u", number)},
                       .cores = cores, .resources = {&stock, gpus > 0}));
    return number;
}

void rig_lose(uint32_t executor, bool blames_app) {
    if (!rig.executors[executor].alive) return;
    rig.executors[executor].alive = false;
    post_event(CUE_TASKS, CUE_EVENT(executor_lost, executor, blames_app, "it was killed"));
}

void rig_drain(uint32_t executor) {
    step_executor(&rig.executors[executor], CUE_RUNTIME, CUE_EVENT(drain, 0));
    rig_run_for(0);
}

/* ---- the clock ---- */

static cue_machine_t *machine_at(cue_address_t address) {
    if (address > CUE_EXECUTOR_BASE) return &rig.executors[address - CUE_EXECUTOR_BASE].machine;
    if (address == CUE_TASKS) return &rig.tasks;
    return address == CUE_HEALTH ? &rig.health : &rig.speculation;
}

static void deliver(void) {
    for (; rig.delivered < rig.parcels.count; rig.delivered++) {
        parcel_t parcel = rig.parcels.items[rig.delivered];
        if (parcel.at_us > rig.now_us) return;
        const char *fault;
        CHECK(cue_machine_feed(machine_at(parcel.to), parcel.from, parcel.frame, rig.now_us,
                               &fault) == 0);
        cue_free(parcel.frame.data);
    }
    rig.parcels.count = rig.delivered = 0;
}

static void rest(cue_machine_t *machine, cue_carrier_fn *carry, void *context) {
    CHECK(cue_machine_rest(machine, rig.now_us) == 0);
    cue_outbox_drain(&machine->outbox, carry, context);
}

static void play_instant(void) {
    deliver();
    rest(&rig.tasks, carry_from_tasks, NULL);
    cue_outbox_drain(&rig.health.outbox, carry_to_tasks, &rig.health);
    cue_outbox_drain(&rig.speculation.outbox, carry_to_tasks, &rig.speculation);
    for (uint32_t i = 1; i <= rig.executor_count; i++) {
        executor_t *executor = &rig.executors[i];
        end_slots(executor);
        if (executor->alive) rest(&executor->machine, carry_from_executor, executor);
    }
}

static uint64_t next_instant_us(void) {
    uint64_t next_us = rig.tasks.outbox.wake_at_us;
    if (rig.delivered < rig.parcels.count)
        next_us = CUE_MIN(next_us, rig.parcels.items[rig.delivered].at_us);
    for (uint32_t i = 1; i <= rig.executor_count; i++) {
        const executor_t *executor = &rig.executors[i];
        if (!executor->alive) continue;
        next_us = CUE_MIN(next_us, executor->machine.outbox.wake_at_us);
        for (const slot_t *slot = executor->slots; slot < executor->slots + MOST_CORES; slot++)
            if (slot->busy) next_us = CUE_MIN(next_us, slot->ends_us);
    }
    return CUE_MAX(next_us, rig.now_us);
}

static void run(uint64_t until_us, const bool *done) {
    play_instant();
    for (uint64_t next_us; !*done && (next_us = next_instant_us()) <= until_us; play_instant())
        rig.now_us = next_us;
}

void rig_run_for(uint64_t time_us) {
    uint64_t until_us = rig.now_us + time_us;
    run(until_us, &(bool){false});
    rig.now_us = until_us;
    for (uint32_t i = 1; i <= rig.executor_count; i++)
        for (uint32_t slot = 0; slot < MOST_CORES && rig.executors[i].alive; slot++)
            if (rig.executors[i].slots[slot].busy) count_slot_time(&rig.executors[i].slots[slot]);
}

static uint64_t in_an_hour(void) { return rig.now_us + 3600 * SECONDS; }

void rig_run_until_retired(const set_t *set) {
    run(in_an_hour(), &set->retired);
    CHECK(set->retired);
}

void rig_finish(void) {
    run(in_an_hour(), &(bool){false});
    for (uint32_t i = 1; i <= rig.set_count; i++) CHECK(rig.sets[i].retired);
    CHECK(next_instant_us() == CUE_NEVER);
    CHECK(cue_tasks_class.leftover(rig.tasks.state) == NULL);
    CHECK(cue_speculation_class.leftover(rig.speculation.state) == NULL);
    for (uint32_t i = 1; i <= rig.executor_count; i++)
        CHECK(!rig.executors[i].alive ||
              cue_executor_class.leftover(rig.executors[i].machine.state) == NULL);
}

/* ---- playing dag ---- */

void rig_send(const cue_event_t *event) {
    CHECK(cue_machine_step(&rig.tasks, event, rig.now_us) == 0);
}

set_t *rig_submit(uint64_t run_us, script_fn *script, cue_ev_set_submit_t submit) {
    submit.set = ++rig.set_count;
    CHECK(submit.set <= MOST_SETS);
    if (submit.stage == 0) submit.stage = submit.set;
    if (submit.job == 0) submit.job = submit.set;
    set_t *set = &rig.sets[submit.set];
    *set = (set_t){submit.count, run_us, script, CUE_NEW_ARRAY(&rig.heap, uint32_t, submit.count)};
    rig_send(&(cue_event_t){.type = CUE_EV_SET_SUBMIT, .set_submit = submit});
    return set;
}

cue_preference_list_t rig_prefer(uint32_t count, uint32_t executor) {
    cue_place_t *place = CUE_NEW(&rig.heap, cue_place_t);
    *place = (cue_place_t){cue_format(&rig.heap, "h%u", executor), executor};
    cue_preference_t *preferences = CUE_NEW_ARRAY(&rig.heap, cue_preference_t, count);
    for (uint32_t i = 0; i < count; i++) preferences[i] = (cue_preference_t){i, {place, 1}};
    return (cue_preference_list_t){preferences, count};
}

const char *rig_why(const set_t *set) {
    rig_run_for(0);
    rig_send(CUE_EVENT(why_ask, .set = (uint64_t)(set - rig.sets)));
    rig_run_for(0);
    return rig.answer;
}

void rig_assert_each_succeeded_once(const set_t *set) {
    CHECK(!set->aborted);
    for (uint32_t i = 0; i < set->count; i++) CHECK(set->successes[i] == 1);
}
