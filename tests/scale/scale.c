/* scale [TASKS]: how the task scheduler's time for a task grows with executors, sets and pending
 * tasks. Each case is played once to record the frames that the machine is sent. Those are then fed
 * to a fresh machine, so the time is the machine's alone, with its decoding and encoding. */
#include "base/random.h"
#include "config/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CORES = 4, ENDS_PER_FRAME = 32, RUN_US = 1, SWEEPS = 5, MOST_BYTES_PER_TASK = 200 };

typedef struct {
    const char *title;
    uint32_t executors, sets, pending;
    const char *mode, *lookahead;
    bool is_baseline; /* for the case after it */
    bool shuffled;    /* tasks end in any order, which times the memory more than the machine */
} case_t;

typedef struct {
    uint32_t executor;
    uint64_t task;
} launched_t;

typedef struct {
    cue_heap_t heap;
    uint64_t tasks; /* that each case runs */
    bool missed;
    cue_random_t random;

    const case_t *shape;
    cue_settings_t settings;
    cue_machine_t machine;
    cue_buffer_t script;
    CUE_VECTOR(size_t) frame_ends;
    CUE_VECTOR(launched_t) launched;
    uint64_t submitted, retired;
} bench_t;

static void check(bench_t *self, int code) {
    if (code != 0) cue_heap_exhausted(&self->heap);
}

static void start(bench_t *self) {
    check(self, cue_machine_start(&self->machine, &cue_tasks_class, &self->settings));
    for (uint32_t number = 1; number <= self->shape->executors; number++) {
        char host[16];
        snprintf(host, sizeof host, "h%u", number);
        cue_event_t *joined = CUE_EVENT(executor_joined, .peer = {number, host}, .cores = CORES);
        check(self, cue_machine_step(&self->machine, joined, 0));
    }
}

static void play_frame(bench_t *self, size_t frame, cue_carrier_fn *carry) {
    size_t from = frame > 0 ? self->frame_ends.items[frame - 1] : 0;
    cue_bytes_t bytes = cue_bytes(self->script.items + from, self->frame_ends.items[frame] - from);
    const char *fault;
    check(self, cue_machine_feed(&self->machine, CUE_BACKEND, bytes, frame, &fault));
    check(self, cue_machine_rest(&self->machine, frame));
    cue_outbox_drain(&self->machine.outbox, carry, self);
}

static void note_answers(void *context, cue_address_t to, cue_bytes_t frame) {
    (void)to;
    bench_t *self = context;
    cue_arena_t arena = {.heap = &self->heap};
    cue_event_t event;
    for (cue_cursor_t cursor = cue_cursor(frame, &arena); cursor.at < cursor.end;) {
        check(self, !cue_unpack_event(&cursor, &event));
        self->retired += event.type == CUE_EV_SET_RETIRED;
        if (event.type != CUE_EV_LAUNCH) continue;
        CUE_PUSH(&self->heap, &self->launched,
                 (launched_t){event.launch.executor, event.launch.task});
    }
    cue_arena_free(&arena);
}

static void ignore(void *context, cue_address_t to, cue_bytes_t frame) {
    (void)context, (void)to, (void)frame;
}

/* The oldest task that is running or, in a shuffled case, any. */
static launched_t next_to_end(bench_t *self, size_t ended) {
    launched_t *running = self->launched.items + ended;
    size_t count = self->launched.count - ended;
    size_t at = self->shape->shuffled ? cue_random_below(&self->random, count) : 0;
    launched_t next = running[at];
    running[at] = running[0];
    return next;
}

/* A set that retires is replaced. */
static void record(bench_t *self) {
    const case_t *shape = self->shape;
    self->script.count = self->frame_ends.count = self->launched.count = 0;
    self->submitted = self->retired = 0;
    start(self);
    for (size_t ended = 0; ended < self->tasks;) {
        while (self->submitted - self->retired < shape->sets) {
            uint64_t id = ++self->submitted;
            CUE_PACK(&self->heap, &self->script, set_submit, .set = id, .stage = id, .job = id,
                     .count = shape->pending / shape->sets);
        }
        size_t last = CUE_MIN(CUE_MIN(ended + ENDS_PER_FRAME, self->launched.count), self->tasks);
        for (; ended < last; ended++) {
            launched_t launch = next_to_end(self, ended);
            CUE_PACK(&self->heap, &self->script, task_ended, launch.executor,
                     {.task = launch.task, .run_us = RUN_US});
        }
        CUE_PUSH(&self->heap, &self->frame_ends, self->script.count);
        play_frame(self, self->frame_ends.count - 1, note_answers);
    }
    cue_machine_stop(&self->machine);
}

static double cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double replay_ns(bench_t *self) {
    start(self);
    double began_ns = cpu_ns();
    for (size_t frame = 0; frame < self->frame_ends.count; frame++) play_frame(self, frame, ignore);
    double spent_ns = cpu_ns() - began_ns;
    cue_machine_stop(&self->machine);
    return spent_ns;
}

static void configure(bench_t *self, const case_t *shape) {
    const cue_property_t given[] = {{"spark.master", "sim[1,4]"},
                                    {"spark.scheduler.mode", shape->mode},
                                    {"stagecue.lookahead", shape->lookahead}};
    cue_error_t error;
    self->shape = shape;
    check(self,
          cue_settings_resolve(&self->settings, &self->heap,
                               (cue_property_list_t){given, CUE_LENGTH(given)}, NULL, &error));
}

static double ns_per_task(bench_t *self, const case_t *shape) {
    configure(self, shape);
    record(self);
    return replay_ns(self) / (double)self->tasks;
}

static double bytes_per_pending_task(bench_t *self, const case_t *shape) {
    configure(self, shape);
    start(self);
    size_t before = cue_heap_bytes(&self->machine.heap);
    check(self, cue_machine_step(&self->machine,
                                 CUE_EVENT(set_submit, .set = 1, .count = shape->pending), 0));
    size_t after = cue_heap_bytes(&self->machine.heap);
    cue_machine_stop(&self->machine);
    return (double)(after - before) / shape->pending;
}

static void run(void *context) {
    static const case_t CASES[] = {
        {"10 executors", 10, 1, 1000000, "FIFO", "0", true},
        {"10,000 executors", 10000, 1, 1000000, "FIFO", "0"},
        {"1 set, FIFO", 10, 1, 1000000, "FIFO", "0", true},
        {"1,000 sets, FIFO", 10, 1000, 1000000, "FIFO", "0"},
        {"1 set, FAIR", 10, 1, 1000000, "FAIR", "0", true},
        {"1,000 sets, FAIR", 10, 1000, 1000000, "FAIR", "0"},
        {"10,000 pending", 10, 1, 10000, "FIFO", "0", true},
        {"1,000,000 pending", 10, 1, 1000000, "FIFO", "0"},
        {"10, in any order", 10, 1, 1000000, "FIFO", "0", true, true},
        {"10,000, in any order", 10000, 1, 1000000, "FIFO", "0", false, true},
        {"lookahead, 1 executor", 1, 1, 1000000, "FIFO", "2ms", true}};
    bench_t *self = context;
    /* The best of several sweeps, since a neighbour can slow the processor for seconds on end. */
    double least_ns[CUE_LENGTH(CASES)], baseline_ns = 0;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (size_t i = 0; i < CUE_LENGTH(CASES); i++) {
            double spent_ns = ns_per_task(self, &CASES[i]);
            if (sweep == 0 || spent_ns < least_ns[i]) least_ns[i] = spent_ns;
        }
    }
    for (const case_t *shape = CASES; shape < CASES + CUE_LENGTH(CASES); shape++) {
        double spent_ns = least_ns[shape - CASES];
        if (shape->is_baseline) baseline_ns = spent_ns;
        printf("%-22s %5.0f ns a task", shape->title, spent_ns);
        if (!shape->is_baseline) printf("  x%.2f", spent_ns / baseline_ns);
        puts(shape->shuffled ? "  (not judged)" : "");
        self->missed |= !shape->shuffled && spent_ns > 2 * baseline_ns;
    }
    double bytes = bytes_per_pending_task(self, &CASES[0]);
    printf("%-22s %5.0f bytes a pending task\n", "memory", bytes);
    self->missed |= bytes > MOST_BYTES_PER_TASK;
}

int main(int argc, char **argv) {
    char *end = "";
    long tasks = argc > 1 ? strtol(argv[1], &end, 10) : 1000000;
    if (argc > 2 || *end != '\0' || tasks < 1) {
        fputs("usage: scale [TASKS]\n", stderr);
        return 2;
    }
    static bench_t bench;
    bench.tasks = (uint64_t)tasks;
    bool finished = cue_guard(&bench.heap, run, &bench);
    cue_heap_clear(&bench.heap);
    if (!finished) fputs("scale: out of memory\n", stderr);
    if (bench.missed)
        fputs("scale: a time more than doubled, or memory is over its limit\n", stderr);
    return !finished || bench.missed;
}
