#include "rig.h"

#include <inttypes.h>

rig_t rig;
static size_t notices_seen;

static void *keep(const void *memory, size_t size) {
    return memcpy(cue_arena_alloc(&rig.memory, size), memory, size);
}

static void hear(void *context, cue_address_t to, cue_bytes_t frame) {
    (void)context, (void)to;
    cue_cursor_t cursor =
        cue_cursor(cue_bytes(keep(frame.data, frame.size), frame.size), &rig.memory);
    for (cue_event_t event; cursor.at < cursor.end;) {
        if (!cue_unpack_event(&cursor, &event)) cr_assert_fail("%s", cursor.fault);
        CUE_PUSH(&rig.heap, &rig.heard, keep(&event, sizeof event));
    }
}

void rig_step(const cue_event_t *event) {
    cue_buffer_t frame = {0};
    const char *fault;
    if (!cue_try_pack_event(&rig.heap, &frame, event->type, &event->tick) ||
        cue_machine_feed(&rig.dag, CUE_TASKS, cue_buffer_bytes(&frame), rig.now_us, &fault) != 0)
        cr_assert_fail("%s was not taken", cue_event_name(event->type));
    CUE_VECTOR_FREE(&frame);
}

void rig_rest(void) {
    if (cue_machine_rest(&rig.dag, rig.now_us) != 0) cr_assert_fail("out of memory");
    cue_outbox_drain(&rig.dag.outbox, hear, NULL);
}

void pass_ms(uint64_t ms) {
    rig.now_us += ms * 1000;
    rig_rest();
}

void rig_start(void) {
    rig = (rig_t){.memory.heap = &rig.heap};
    notices_seen = 0;
    cue_error_t error;
    cr_assert_eq(
        cue_settings_resolve(&rig.settings, &rig.heap, (cue_property_list_t){0}, NULL, &error), 0);
    rig.settings.listening = true;
    rig.settings.detail = CUE_DETAIL_STAGES;
    cr_assert_eq(cue_machine_start(&rig.dag, &cue_dag_class, &rig.settings), 0);
    for (uint32_t executor = A; executor <= D; executor++)
        join(executor, (char[]){(char)('a' + executor - A), '\0'});
}

void rig_end(void) {
    TELL(cancel, CUE_CANCEL_ALL);
    for (uint64_t set = COUNT(set_submit); set > 0; set--) TELL(set_retired, set);
    const char *leftover = cue_dag_class.leftover(rig.dag.state);
    /* Criterion passes over a failed assertion here, but not a crash. */
    if (leftover != NULL || COUNT(job_ended) != rig.jobs) {
        fprintf(stderr, "left over: %s\n", leftover != NULL ? leftover : "a job's end");
        abort();
    }
    cue_machine_stop(&rig.dag);
    cue_heap_clear(&rig.heap);
}

/* ---- The caller ---- */

cue_ev_dataset_define_t *edit(uint64_t dataset) { return rig.datasets.items[dataset - 1]; }

static uint64_t add(cue_recipe_t recipe) {
    recipe.id = rig.datasets.count + 1;
    cue_ev_dataset_define_t definition = {0};
    CUE_KEEP(&rig.memory, recipe, &recipe, &definition.recipe);
    CUE_PUSH(&rig.heap, &rig.datasets, keep(&definition, sizeof definition));
    return recipe.id;
}

uint64_t source(uint32_t partitions) {
    return add((cue_recipe_t){.op = CUE_OP_RANGE, .partitions = partitions});
}

uint64_t mapped(uint64_t parent) {
    return add((cue_recipe_t){.op = CUE_OP_MAP,
                              .partitions = edit(parent)->recipe.partitions,
                              .parents = LIST(cue_dependency_t, {parent}),
                              .call.function = "f"});
}

uint64_t zipped(uint64_t first, uint64_t second) {
    return add((cue_recipe_t){.op = CUE_OP_PARTITION,
                              .partitions = edit(first)->recipe.partitions,
                              .parents = LIST(cue_dependency_t, {first}, {second}),
                              .call.function = "zip"});
}

uint64_t shuffled(uint64_t parent, uint32_t partitions) {
    return add((cue_recipe_t){.op = CUE_OP_SHUFFLE,
                              .partitions = partitions,
                              .parents = LIST(cue_dependency_t, {parent, CUE_READS_SHUFFLE}),
                              .shuffle.reducer_locality = true});
}

uint64_t repartitioned(uint64_t parent, uint32_t partitions) {
    uint64_t dataset = shuffled(parent, partitions);
    edit(dataset)->recipe.shuffle.partitioning = CUE_BY_POSITION;
    return dataset;
}

uint64_t cached(uint64_t dataset) {
    edit(dataset)->recipe.cache = CUE_CACHE_MEMORY;
    return dataset;
}

uint64_t declared(uint64_t dataset, cue_determinism_t level) {
    edit(dataset)->determinism = level;
    return dataset;
}

void redefine(uint64_t dataset) {
    rig_step(&(cue_event_t){CUE_EV_DATASET_DEFINE, .dataset_define = *edit(dataset)});
    rig_rest();
}

void define_new(void) {
    while (rig.defined < rig.datasets.count) redefine(++rig.defined);
}

uint64_t submit_order(cue_ev_job_submit_t order) {
    define_new();
    order.job = rig.jobs++;
    rig_step(&(cue_event_t){CUE_EV_JOB_SUBMIT, .job_submit = order});
    rig_rest();
    return order.job;
}

/* ---- The task scheduler ---- */

void join(uint32_t executor, const char *host) {
    TELL(executor_joined, .peer = {executor, host}, .cores = 2);
}

void lose(uint32_t executor) { TELL(executor_lost, executor); }

set_t try_next_set(void) {
    while (rig.sets_seen < rig.heard.count) {
        const cue_event_t *event = rig.heard.items[rig.sets_seen++];
        if (event->type == CUE_EV_SET_SUBMIT) return &event->set_submit;
    }
    return NULL;
}

set_t next_set(void) {
    set_t set = try_next_set();
    if (set == NULL) cr_assert_fail("no further set was submitted");
    return set;
}

uint32_t partition_of(set_t set, uint32_t task) {
    return set->partitions.count > 0 ? set->partitions.items[task] : task;
}

cue_plan_t plan_of(set_t set) {
    cue_plan_t plan;
    cue_cursor_t cursor = cue_cursor(set->plan, &rig.memory);
    if (!cue_unpack_plan(&cursor, &plan)) cr_assert_fail("%s", cursor.fault);
    return plan;
}

cue_attempt_t attempt_at(set_t set, uint32_t partition, uint32_t executor) {
    return (cue_attempt_t){set->set, set->stage, set->stage_attempt, partition, 0, executor};
}

uint64_t end_task(set_t set, uint32_t partition, uint32_t executor, cue_report_t report) {
    if (report.task == 0) report.task = ++rig.tasks;
    TELL(task_finished, attempt_at(set, partition, executor), report);
    return report.task;
}

uint64_t succeed(set_t set, uint32_t partition, uint32_t executor) {
    return end_task(set, partition, executor, (cue_report_t){.outcome = CUE_SUCCEEDED});
}

void succeed_caching(set_t set, uint32_t partition, uint32_t executor, uint64_t dataset) {
    END_WITH(set, partition, executor, CUE_SUCCEEDED,
             .written = LIST(cue_block_t, {{CUE_BLOCK_CACHE, dataset, partition}}));
}

void fail_fetch(set_t set, uint32_t partition, uint64_t shuffle, uint32_t map, uint32_t holder) {
    cue_failure_t failure = {0, "no such block", {CUE_BLOCK_SHUFFLE, shuffle, map}, holder};
    end_task(set, partition, D,
             (cue_report_t){.outcome = CUE_FETCH_FAILED, .failure = {&failure, 1}});
}

void retire(set_t set) { TELL(set_retired, set->set, set->stage); }

void complete(set_t set, uint32_t executor) {
    for (uint32_t task = 0; task < set->count; task++) {
        uint32_t partition = partition_of(set, task);
        succeed(set, partition, executor != NOWHERE ? executor : A + partition % D);
    }
    retire(set);
}

void spread(set_t set) { complete(set, NOWHERE); }

void abort_set(set_t set, const char *message) {
    TELL(set_aborted, set->set, set->stage, cue_code_to_wire(CUE_EFAILED), message);
}

/* ---- What dag has said ---- */

size_t count_of(cue_event_type_t type) {
    size_t count = 0;
    CUE_EACH(event, &rig.heard) count += (*event)->type == type;
    return count;
}

const cue_event_t *nth_of(cue_event_type_t type, size_t n) {
    CUE_EACH(event, &rig.heard)
        if ((*event)->type == type && n-- == 0) return *event;
    cr_assert_fail("too few of %s", cue_event_name(type));
    return NULL;
}

const cue_ev_job_ended_t *end_of(uint64_t job) {
    CUE_EACH(event, &rig.heard)
        if ((*event)->type == CUE_EV_JOB_ENDED && (*event)->job_ended.job == job)
            return &(*event)->job_ended;
    return NULL;
}

size_t releases_of(cue_block_kind_t kind, uint64_t owner) {
    size_t count = 0;
    CUE_EACH(event, &rig.heard)
        count += (*event)->type == CUE_EV_BLOCKS_RELEASE && (*event)->blocks_release.kind == kind &&
                 (*event)->blocks_release.owner == owner;
    return count;
}

#define APPEND(text, format, ...) ((text) = cue_format(&rig.heap, "%s" format, text, __VA_ARGS__))

const char *partitions_of(set_t set) {
    const char *text = "";
    for (uint32_t task = 0; task < set->count; task++)
        APPEND(text, "%s%u", task > 0 ? " " : "", partition_of(set, task));
    return text;
}

const char *places_of(set_t set, uint32_t task) {
    const char *text = "";
    CUE_EACH(preference, &set->preferences) {
        if (preference->index != task) continue;
        CUE_EACH(place, &preference->places) {
            APPEND(text, "%s%s", text[0] != '\0' ? " " : "", place->host);
            if (place->executor != 0) APPEND(text, "/%u", place->executor);
        }
    }
    return text;
}

const char *holders_of(set_t set, uint64_t shuffle) {
    const char *text = "";
    cue_plan_t plan = plan_of(set);
    CUE_EACH(input, &plan.inputs)
        if (input->shuffle == shuffle)
            CUE_EACH(executor, &input->executors) APPEND(text, "%c", "-ABCDE"[*executor]);
    return text;
}

static const char *describe(const cue_ev_notice_t *notice) {
    static const char *const WORDS[] = {
        [CUE_WARNING] = "warning",    [CUE_JOB_STARTED] = "job",     [CUE_JOB_ENDED] = "done",
        [CUE_STAGE_PLANNED] = "plan", [CUE_STAGE_STARTED] = "start", [CUE_STAGE_ENDED] = "end"};
    const char *text = WORDS[notice->kind];
    APPEND(text, " %" PRIu64, notice->kind >= CUE_STAGE_PLANNED ? notice->stage : notice->job);
    if (notice->kind == CUE_STAGE_PLANNED)
        CUE_EACH(parent, &notice->parents) APPEND(text, "<%" PRIu64, *parent);
    if (notice->kind >= CUE_STAGE_STARTED) APPEND(text, ".%u", notice->stage_attempt);
    return notice->code != 0 ? APPEND(text, "%c", '!') : text;
}

const char *notices(void) {
    const char *text = "";
    for (; notices_seen < COUNT(notice); notices_seen++)
        APPEND(text, "%s%s", text[0] != '\0' ? ", " : "", describe(NTH(notice, notices_seen)));
    return text;
}

void expect_text(const char *actual, const char *expected, bool whole, int line) {
    cr_assert(whole ? strcmp(actual, expected) == 0 : strstr(actual, expected) != NULL,
              "line %d: '%s', where '%s' was expected", line, actual, expected);
}

void expect_end(uint64_t job, cue_code_t code, const char *part, int line) {
    const cue_ev_job_ended_t *end = end_of(job);
    cr_assert_not_null(end, "line %d: the job still runs", line);
    cr_assert_eq(cue_code_from_wire(end->code), code, "line %d: '%s'", line, end->message);
    expect_text(end->message, part, false, line);
}

set_t expect_set(uint64_t stage, const char *partitions, int line) {
    set_t set = try_next_set();
    cr_assert_not_null(set, "line %d: no further set was submitted", line);
    cr_assert_eq(set->stage, stage, "line %d: it is of stage %" PRIu64, line, set->stage);
    expect_text(partitions_of(set), partitions, true, line);
    return set;
}
