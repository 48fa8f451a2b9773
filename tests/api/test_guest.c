/* The library lives in other people's programs. */
#include "fixture.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

SUITE(guest);

Test(guest, two_engines_share_nothing) {
    start("local[1]");
    cue_engine_t *other = cue_engine_start(conf);
    cue_job_t *held = started(cue_generate(other, "gated", CUE_EMPTY, 3));
    UNTIL(at_gate == 1);
    assert_next_job_runs();
    cue_dataset_t *mixed[] = {cue_range(engine, 0, 1, 1), cue_range(other, 0, 1, 1)};
    REFUSED(cue_union(mixed, 2), CUE_EUSAGE, "different engines");
    OK(cue_cancel_all(engine, NULL));
    cue_engine_stop(&engine);
    gate_is_open = true;
    cr_assert_eq(sum_of_keys(held), 3);
    cue_engine_stop(&other);
}

/* Some of everything, with warnings to give and a job that fails. */
static void be_busy(void) {
    set("spark.unheard.of", "1");
    start("local[2]");
    OK(cue_save(cue_shuffle(cue_range(engine, 0, 100, 4), 2), "out"));
    cr_assert_lt(outcome_of(cue_map(cue_range(engine, 0, 2, 2), "fail_at", NUMBER(1))), 0);
}

Test(guest, it_prints_nothing) {
    const int out = dup(STDOUT_FILENO), err = dup(STDERR_FILENO);
    const int file = open("printed", O_WRONLY | O_CREAT, 0600);
    dup2(file, STDOUT_FILENO);
    dup2(file, STDERR_FILENO);
    be_busy();
    cue_engine_stop(&engine);
    fflush(NULL);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    cr_assert_str_eq(read_file("printed"), "");
}

static void note_signals(void (**handlers)(int), bool *blocked) {
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    for (int number = 1; number < SIGSYS; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        handlers[number] = action.sa_handler;
        blocked[number] = sigismember(&mask, number);
    }
}

Test(guest, it_leaves_signals_as_they_were) {
    void (*handlers[2][SIGSYS])(int) = {0};
    bool blocked[2][SIGSYS] = {0};
    note_signals(handlers[0], blocked[0]);
    be_busy();
    note_signals(handlers[1], blocked[1]);
    cr_assert_arr_eq(handlers[0], handlers[1], sizeof handlers[0]);
    cr_assert_arr_eq(blocked[0], blocked[1], sizeof blocked[0]);
}

static int is_interruptible(cue_task_t *task) {
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    return cue_emit(task, NUMBER(!sigismember(&mask, SIGINT)), CUE_EMPTY);
}

Test(guest, its_threads_do_not_take_the_programs_signals) {
    OK(cue_register_partition(conf, "is_interruptible", is_interruptible));
    start("local[2]");
    cr_assert_eq(sum_of_keys(cue_collect(cue_generate(engine, "is_interruptible", CUE_EMPTY, 4))),
                 0);
}

static void ignore_end(void *context, cue_job_t *job) { (void)context, (void)job; }

static void cycle(int times) {
    for (int i = 0; i < times; i++) {
        start("local[2]");
        cue_job_t *job = cue_job_new(cue_shuffle(cue_range(engine, 0, 4, 2), 2));
        if (i % 4 == 0) OK(cue_job_on_end(job, ignore_end, NULL));
        if (i % 3 != 0) OK(cue_job_start(job));
        if (i % 3 == 1) OK(cue_job_wait(job, CUE_FOREVER));
        cue_engine_stop(&engine);
        cue_job_destroy(&job);
    }
}

Test(guest, a_thousand_starts_and_stops_leak_nothing) {
    /* czmq's one context for the process, with its two threads, comes with the first engine. */
    cycle(12);
    const int threads = entries_in("/proc/self/task");
    const int descriptors = entries_in("/proc/self/fd");
    const size_t bytes = allocated_bytes();
    cycle(1000);
    /* Joined threads are listed for a moment more, and libzmq closes sockets in the background. */
    UNTIL(entries_in("/proc/self/task") <= threads);
    UNTIL(entries_in("/proc/self/fd") <= descriptors);
    UNTIL(allocated_bytes() < bytes + 16000);
}

static void repeat_job(int times) {
    for (int i = 0; i < times; i++) {
        cue_dataset_t *numbers = cue_range(engine, 0, 1000, 1000);
        cue_dataset_t *few = cue_coalesce(numbers, 2), *shuffle = cue_shuffle(few, 2);
        cr_assert_eq(sum_of_keys(cue_collect(numbers)), 499500);
        cr_assert_eq(sum_of_keys(cue_collect(shuffle)), 499500);
        cue_dataset_release(&numbers);
        cue_dataset_release(&few);
        cue_dataset_release(&shuffle);
    }
    UNTIL(scratch_files() == 0);
}

Test(guest, f14_a_long_lived_engine_stays_level) {
    set("stagecue.storage.memory", "0");
    start("local[2]");
    repeat_job(40);
    const int descriptors = entries_in("/proc/self/fd");
    /* Buffers grow now and then, to the largest batch so far. A leak grows in every stretch. */
    int64_t growth = INT64_MAX;
    for (int stretch = 1; stretch <= 4 || (growth >= 1000 && stretch <= 12); stretch++) {
        const size_t bytes = allocated_bytes();
        repeat_job(40);
        growth = (int64_t)(allocated_bytes() - bytes);
    }
    cr_assert_lt(growth, 1000, "40 runs keep %d bytes", (int)growth);
    UNTIL(entries_in("/proc/self/fd") <= descriptors);
}
