/* The floor under `bench tasks`: the same actors, hops and events, with nothing decided and nothing
 * computed. It is the live runtime, backend and executor, linked with stand-ins for dag, tasks and
 * the runner. usage: floor MASTER COUNT */
#include "runtime.h"
#include "timing.h"

#include "data/runner.h"
#include <inttypes.h>
#include <semaphore.h>

enum { DEPTH_PER_SLOT = 1024, RUNS = 3, SET = 1 };

/* ---- A runner whose bodies are empty ---- */

struct cue_runner {
    cue_report_t report;
    char apart[64];
};

cue_runner_t *cue_runner_new(cue_io_t *io, const cue_functions_t *functions,
                             const cue_settings_t *settings, cue_gauge_t *gauge) {
    (void)io, (void)functions, (void)settings, (void)gauge;
    return calloc(1, sizeof(cue_runner_t));
}

void cue_runner_destroy(cue_runner_t **runner_p) {
    free(*runner_p);
    *runner_p = NULL;
}

void cue_runner_load(cue_runner_t *runner, uint64_t set, cue_bytes_t plan) {
    (void)runner, (void)set, (void)plan;
}

void cue_runner_forget(cue_runner_t *runner, uint64_t set) { (void)runner, (void)set; }

const cue_report_t *cue_runner_run(cue_runner_t *runner, const cue_ev_slot_run_t *order) {
    runner->report.task = order->task;
    return &runner->report;
}

/* ---- Machines that only pass things on ---- */

typedef struct {
    uint64_t launched, wanted;
    uint32_t cores[64]; /* by executor, from 1 */
} relay_t;

static void *create(cue_heap_t *heap, const cue_settings_t *settings) {
    (void)settings;
    return CUE_NEW(heap, relay_t);
}

static void step_dag(void *state, const cue_event_t *event, uint64_t now_us, cue_outbox_t *outbox) {
    (void)state, (void)now_us;
    if (event->type == CUE_EV_JOB_SUBMIT)
        CUE_SEND(outbox, CUE_TASKS, set_submit, .count = (uint32_t)event->job_submit.limit);
    if (event->type == CUE_EV_TASK_FINISHED)
        CUE_SEND(outbox, CUE_CALLER, job_result, .task = event->task_finished.report.task);
}

static void launch_one(relay_t *self, uint32_t executor, cue_outbox_t *outbox) {
    if (self->launched == self->wanted) return;
    self->launched++;
    CUE_SEND(outbox, CUE_BACKEND, launch, executor, SET, self->launched, (uint32_t)self->launched,
             .start_within_us = UINT32_MAX);
}

static void fill_queue(relay_t *self, uint32_t executor, cue_outbox_t *outbox) {
    for (uint32_t i = 0; i < self->cores[executor] * DEPTH_PER_SLOT; i++)
        launch_one(self, executor, outbox);
}

static void step_tasks(void *state, const cue_event_t *event, uint64_t now_us,
                       cue_outbox_t *outbox) {
    (void)now_us;
    relay_t *self = state;
    if (event->type == CUE_EV_TASK_ENDED) {
        CUE_SEND(outbox, CUE_DAG, task_finished, .report = event->task_ended.report);
        launch_one(self, event->task_ended.executor, outbox);
    } else if (event->type == CUE_EV_SET_SUBMIT) {
        self->wanted += event->set_submit.count;
        for (uint32_t executor = 1; executor < CUE_LENGTH(self->cores); executor++)
            fill_queue(self, executor, outbox);
    } else if (event->type == CUE_EV_EXECUTOR_JOINED &&
               event->executor_joined.peer.executor < CUE_LENGTH(self->cores)) {
        uint32_t executor = event->executor_joined.peer.executor;
        self->cores[executor] = event->executor_joined.cores;
        CUE_SEND(outbox, CUE_BACKEND, set_open, executor, SET);
        fill_queue(self, executor, outbox);
    }
}

const cue_machine_class_t cue_dag_class = {"dag", create, step_dag};
const cue_machine_class_t cue_tasks_class = {"tasks", create, step_tasks};

/* ---- The caller ---- */

typedef struct {
    cue_heap_t heap;
    cue_arena_t decoded;
    uint64_t count, results, checksum;
    sem_t done;
} caller_t;

static _Noreturn void give_up(const char *reason) {
    fprintf(stderr, "floor: %s\n", reason);
    _Exit(1);
}

static void deliver(void *context, cue_bytes_t frame) {
    caller_t *self = context;
    cue_cursor_t cursor = cue_cursor(frame, &self->decoded);
    for (cue_event_t event; cursor.at < cursor.end && cue_unpack_event(&cursor, &event);) {
        if (event.type == CUE_EV_ENGINE_FAILED) give_up(event.engine_failed.message);
        self->checksum += (event.job_result.task - 1) % self->count;
        if (++self->results % self->count == 0) sem_post(&self->done);
    }
}

int main(int argc, char **argv) {
    static const cue_functions_t NONE;
    if (cue_runtime_is_worker()) return cue_runtime_work(&NONE);
    caller_t caller = {.decoded.heap = &caller.heap};
    if (argc != 3 || (caller.count = strtoull(argv[2], NULL, 10)) == 0)
        give_up("a master URL and a count of tasks are needed");
    sem_init(&caller.done, 0, 0);

    cue_heap_t heap = {0};
    cue_settings_t settings;
    cue_error_t error;
    cue_buffer_t job = {0};
    cue_property_list_t given = {&(cue_property_t){"spark.master", argv[1]}, 1};
    if (cue_settings_resolve(&settings, &heap, given, NULL, &error) != 0) give_up(error.message);
    if (!CUE_TRY_PACK(&heap, &job, job_submit, .limit = caller.count)) give_up("out of memory");
    cue_runtime_t *runtime =
        cue_runtime_start(&(cue_client_t){&settings, &NONE, &caller, deliver}, &error);
    if (runtime == NULL) give_up(error.message);

    double seconds = 0;
    for (int run = 0; run < RUNS; run++) { /* The last counts, as in `bench`. */
        const double start = now_seconds();
        caller.checksum = 0;
        runtime->send(runtime, cue_buffer_bytes(&job));
        sem_wait(&caller.done);
        seconds = now_seconds() - start;
    }
    printf("{\"engine\": \"floor %s\", \"workload\": \"tasks\", \"seconds\": %.9g, "
           "\"tasks_per_second\": %.1f, \"checksum\": %" PRIu64 "}\n",
           argv[1], seconds, (double)caller.count / seconds, caller.checksum);
    runtime->stop(runtime);
    cue_heap_clear(&heap);
    return 0;
}
