/* An engine in a folder of its own, with functions that many tests use. */
#pragma once

#include <criterion/criterion.h>
#include <stagecue.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define TEXT(literal) cue_bytes(literal, strlen(literal))
#define NUMBER(value) cue_int(&(cue_number_t){0}, value)
#define OK(call) cr_assert_eq(call, 0, "%s", cue_error())
#define MADE(call) cr_assert_not_null(call, "%s", cue_error())
#define HAS(text, words) cr_assert_not_null(strstr(text, words), "no '%s' in '%s'", words, text)
/* The call must fail with this code, and a message that has these words. */
#define FAILS(call, code, words)                                                                   \
    do {                                                                                           \
        const int64_t got = (call);                                                                \
        cr_assert_eq(got, code, "gave %d: %s", (int)got, cue_error());                             \
        HAS(cue_error(), words);                                                                   \
    } while (0)
#define REFUSED(call, code, words) FAILS((call) == NULL ? cue_error_code() : 0, code, words)
/* The test's own time limit ends a wait for what never comes. */
#define UNTIL(condition)                                                                           \
    while (!(condition)) nap()

/* One time limit for all: Criterion leaks when limits differ. */
#define SUITE(name) TestSuite(name, .init = set_up, .fini = tear_down, .timeout = 240)
void set_up(void);
void tear_down(void);

extern cue_conf_t *conf;
extern cue_engine_t *engine;
void set(const char *key, const char *value);
void start(const char *master);
void nap(void);
int64_t now_ms(void);

/* ---- Functions that every test's configuration has ----
 * "same"      a map that changes nothing, and counts its calls in `calls`
 * "modulo"    a map to (key modulo the argument, key)
 * "padded"    a map to (key, as many bytes as the argument says)
 * "gated"     a generator that waits until `gate_is_open`, or is cancelled, and emits its partition
 * "fail_at"   a map that fails for the key in its argument */
extern atomic_int calls, at_gate;
extern atomic_bool gate_is_open;
int wait_at_gate(cue_task_t *task);

/* ---- Jobs ---- */

cue_job_t *started(cue_dataset_t *dataset);
cue_job_t *started_with(cue_dataset_t *dataset, const char *key, const char *value);
/* Each reads a job to its end and destroys it. Keys are joined by '|', and last until the next. */
int64_t sum_of_keys(cue_job_t *job);
const char *int_keys(cue_job_t *job);
const char *text_keys(cue_job_t *job);
/* Runs a job and returns how it ended. */
int outcome_of(cue_dataset_t *dataset);
void assert_next_job_runs(void);

/* ---- Files, in the test's folder, which is the working folder ---- */

void write_file(const char *path, cue_bytes_t contents);
/* These last until the next call. A listing is sorted, and joined by spaces. */
const char *read_file(const char *path);
const char *listing(const char *folder);
int entries_in(const char *folder);
/* Regular files under the engines' scratch folders. */
int scratch_files(void);
/* What the process has allocated and not freed. */
size_t allocated_bytes(void);
