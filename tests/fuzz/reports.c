/* The driver's five machines, with a shuffle job running on executors whose events are well formed
 * but say anything at all. The input is their choices, a byte for each field. The machines must
 * not crash, and when the executors are gone and the job is cancelled they must hold nothing. */
#include "fuzz.h"

enum { EXECUTORS = 3, MOST_STEPS = 200, MOST_ROUNDS = 1000, LONGEST_LIST = 3 };

static cue_heap_t heap;
static cue_bytes_t input;
static cue_machine_t machines[CUE_BACKEND + 1];
static uint64_t now_us;

/* ---- Records made of the input ---- */

/* Mostly small, so as to name tasks, blocks and executors that exist. */
static uint64_t any_number(void) {
    uint8_t byte = take_byte(&input);
    return byte < 240 ? byte % 12 : UINT64_MAX >> (byte % 16 * 4);
}

static void any_u32(uint32_t *number) { *number = (uint32_t)any_number(); }
static void any_u64(uint64_t *number) { *number = any_number(); }
static void any_text(const char **text) { *text = &"ab"[take_byte(&input) % 3]; }

#define U32(field) any_u32(&self->field);
#define U64(field) any_u64(&self->field);
#define BOOL(field) self->field = take_byte(&input) % 2;
#define BYTES(field) self->field = take_bytes(&input, take_byte(&input) % 4);
#define TEXT(field) any_text(&self->field);
#define ENUM(type, field, last) self->field = (type)(take_byte(&input) % (last + 1));
#define ONE(record, field) any_##record(&self->field);
#define LIST(item, field)                                                                          \
    {                                                                                              \
        size_t count = take_byte(&input) % (LONGEST_LIST + 1);                                     \
        cue_##item##_t *items = cue_try_alloc(&heap, count * sizeof *items);                       \
        for (size_t i = 0; i < count; i++) any_##item(&items[i]);                                  \
        self->field = (cue_##item##_list_t){items, count};                                         \
    }
#define RECORD(name, fields)                                                                       \
    static __attribute__((unused)) void any_##name(cue_##name##_t *self) { fields }
#define EVENT(TYPE, name, fields)                                                                  \
    static __attribute__((unused)) void any_event_##name(cue_ev_##name##_t *self) {                \
        (void)self;                                                                                \
        fields                                                                                     \
    }
#include "table/table.def"

/* ---- The machines ---- */

static void carry(void *from, cue_address_t to, cue_bytes_t frame) {
    if (to < CUE_DAG || to > CUE_BACKEND) return;
    const char *fault;
    int code = cue_machine_feed(&machines[to], *(cue_address_t *)from, frame, now_us, &fault);
    assert(code == 0);
}

static void settle(void) {
    bool busy = true;
    for (int round = 0; busy; round++) {
        assert(round < MOST_ROUNDS);
        busy = false;
        for (cue_address_t at = CUE_DAG; at <= CUE_BACKEND; at++) {
            int code = cue_machine_rest(&machines[at], now_us);
            assert(code == 0);
            busy = busy || machines[at].outbox.addressed.count > 0;
            cue_outbox_drain(&machines[at].outbox, carry, &at);
        }
    }
}

static void tell(cue_address_t to, cue_address_t from, cue_event_t *event) {
    event->from = from;
    int code = cue_machine_step(&machines[to], event, now_us);
    assert(code == 0);
}

static void start_machines(void) {
    const cue_machine_class_t *classes[] = {[CUE_DAG] = &cue_dag_class,
                                            &cue_tasks_class,
                                            &cue_health_class,
                                            &cue_speculation_class,
                                            &cue_backend_class};
    for (cue_address_t at = CUE_DAG; at <= CUE_BACKEND; at++)
        cue_machine_start(&machines[at], classes[at], driver_settings());
    tell(CUE_BACKEND, CUE_RUNTIME, CUE_EVENT(backend_open, .unused = 0));
    for (uint32_t executor = 1; executor <= EXECUTORS; executor++) {
        cue_address_t from = CUE_EXECUTOR_BASE + executor;
        tell(CUE_BACKEND, from, CUE_EVENT(hello, protocol()));
        tell(CUE_BACKEND, from,
             CUE_EVENT(enrol, {0, executor == 1 ? "a" : "b", "", ""}, "", .cores = 1));
    }
}

static void submit_job(void) {
    const cue_recipe_t recipes[] = {{1, "map", CUE_OP_RANGE, 3, .cache = CUE_CACHE_MEMORY},
                                    {2,
                                     "reduce",
                                     CUE_OP_SHUFFLE,
                                     2,
                                     {&(cue_dependency_t){1, CUE_READS_SHUFFLE}, 1},
                                     .shuffle.reducer_locality = true}};
    cue_determinism_t determinism = take_byte(&input) % (CUE_INDETERMINATE + 1);
    for (size_t i = 0; i < CUE_LENGTH(recipes); i++) {
        cue_buffer_t frame = {0};
        CUE_PACK(&heap, &frame, dataset_define, recipes[i], determinism);
        carry(&(cue_address_t){CUE_CALLER}, CUE_DAG, cue_buffer_bytes(&frame));
    }
    cue_sink_t sink = take_byte(&input) % 2 ? CUE_SINK_FILES : CUE_SINK_RESULT;
    tell(CUE_DAG, CUE_CALLER, CUE_EVENT(job_submit, 0, 2, .sink = sink, .folder = ""));
}

static void take_step(void) {
    uint8_t choice = take_byte(&input);
    uint32_t executor = 1 + choice % EXECUTORS;
    cue_event_t event = {0};
#define ANY(name)                                                                                  \
    event.type = (cue_event_type_t)CUE_TYPE_OF_##name;                                             \
    any_event_##name(&event.name);                                                                 \
    event.name.executor = executor;                                                                \
    break
    switch (choice / EXECUTORS % 12) {
    case 0: ANY(task_started);
    case 1: ANY(commit_ask);
    case 2: ANY(block_dropped);
    case 3: ANY(heartbeat);
    case 4: ANY(executor_draining);
    case 5: now_us += take_byte(&input) * 100000ULL; return;
    case 6: event = *CUE_EVENT(goodbye, ""); break;
    case 7:
    case 8: event = *CUE_EVENT(task_ended, executor, {any_number(), CUE_SUCCEEDED}); break;
    default: ANY(task_ended);
    }
    tell(CUE_BACKEND, CUE_EXECUTOR_BASE + executor, &event);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input = cue_bytes(data, size);
    now_us = 0;
    start_machines();
    submit_job();
    settle();
    for (int step = 0; step < MOST_STEPS && input.size > 0; step++) {
        take_step();
        settle();
    }
    tell(CUE_DAG, CUE_CALLER, CUE_EVENT(cancel, CUE_CANCEL_ALL, .name = "", .reason = ""));
    for (uint32_t executor = 1; executor <= EXECUTORS; executor++)
        tell(CUE_BACKEND, CUE_RUNTIME, CUE_EVENT(link_lost, executor, ""));
    settle();
    now_us += 5000; /* for which the last set's closing is held back */
    settle();
    for (cue_address_t at = CUE_DAG; at <= CUE_BACKEND; at++) {
        assert(machines[at].class->leftover(machines[at].state) == NULL);
        cue_machine_stop(&machines[at]);
    }
    cue_heap_clear(&heap);
    return 0;
}
