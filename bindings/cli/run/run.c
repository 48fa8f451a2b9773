/* A run's life: its state folder, and when each of its legs starts. */
#include "run/state.h"

#include "disk.h"
#include "live/clock.h"
#include "live/threads.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

enum { MOST_RUNNING_LEGS = 256, MOST_SENTENCES = 200 };

/* ---- Making ---- */

static void lay_out(void *context) {
    cue_run_t *self = context;
    cue_heap_t *heap = &self->heap;
    cue_request_t *request = &self->request;
    request->path = cue_copy_text(heap, request->path);
    request->folder = cue_copy_text(heap, request->folder);
    request->state_folder = cue_copy_text(heap, request->state_folder);
    request->pool = cue_copy_text(heap, request->pool);
    self->headcounts = CUE_NEW_ARRAY(heap, cue_headcount_t, self->file.stages.count);
    self->legs = CUE_NEW_ARRAY(heap, cue_leg_t, self->file.legs.count);
    for (size_t i = 0; i < self->file.legs.count; i++) {
        self->legs[i] = (cue_leg_t){self, &self->file.legs.items[i]};
        for (const cue_stage_t *stage = self->legs[i].plan->first; stage; stage = stage->next) {
            cue_headcount_t *count = cue_headcount_of(self, stage);
            const char *before = count->name;
            count->name = before == NULL ? cue_copy_text(heap, stage->name)
                                         : cue_format(heap, "%s | %s", before, stage->name);
            cue_free(before);
        }
    }
}

cue_run_t *cue_run_new(const cue_request_t *request, cue_error_t *error) {
    cue_run_t *self = malloc(sizeof *self);
    if (self == NULL) return cue_error_no_memory(error), NULL;
    *self = (cue_run_t){.request = *request,
                        .state_lock = -1,
                        .set_out = PTHREAD_COND_INITIALIZER,
                        .news = json_array(),
                        .failures = json_array()};
    self->request.contents = CUE_EMPTY;
    int code = cue_jobfile_parse(&self->file, request->path, request->contents, error);
    if (code == 0 && !cue_guard(&self->heap, lay_out, self)) code = cue_error_no_memory(error);
    if (code != 0) cue_run_destroy(&self);
    return self;
}

void cue_run_describe(const cue_run_t *self, FILE *out) { cue_jobfile_describe(&self->file, out); }

bool cue_run_speculates(const cue_run_t *self) {
    CUE_EACH(stage, &self->file.stages)
        if (stage->speculates) return true;
    return false;
}

/* ---- Its state folder ---- */

/* Returns 1 if it has the lock, 0 if another run has, or a code. */
static int try_lock(cue_run_t *self, const char *folder, cue_error_t *error) {
    cue_path_t path;
    if (cue_make_folders(folder, error) != 0 || cue_path_resolve(&path, folder, "lock", error) != 0)
        return error->code;
    self->state_lock = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (self->state_lock < 0) return cue_disk_refused(error, "open", path.text);
    if (flock(self->state_lock, LOCK_EX | LOCK_NB) == 0) return 1;
    int code = errno == EWOULDBLOCK ? 0 : cue_disk_refused(error, "lock", path.text);
    close(self->state_lock);
    self->state_lock = -1;
    return code;
}

typedef struct {
    cue_run_t *run;
    cue_path_t folder;
} home_t;

static void move_in(void *context) {
    home_t *home = context;
    cue_run_t *self = home->run;
    self->request.state_folder = cue_copy_text(&self->heap, home->folder.text);
    for (size_t i = 0; i < self->file.legs.count; i++)
        self->legs[i].folder = cue_format(&self->heap, "%s/stages/%s", home->folder.text,
                                          self->legs[i].plan->last->name);
}

/* Runs of one job file at the same time get FOLDER, FOLDER.2 and so on. */
static int take_state_folder(cue_run_t *self, cue_error_t *error) {
    const char *wanted = self->request.state_folder;
    home_t home = {self};
    int code = cue_path_format(&home.folder, error, "%s", wanted);
    for (int next = 2; code == 0 && (code = try_lock(self, home.folder.text, error)) == 0; next++)
        code =
            self->request.resumes
                ? cue_error_set(error, CUE_EUSAGE, "cannot resume: a run is still using %s", wanted)
                : cue_path_format(&home.folder, error, "%s.%d", wanted, next);
    if (code == CUE_ESYSTEM)
        cue_error_set(error, code, "%s; --state FOLDER keeps journals and logs elsewhere",
                      error->message);
    if (code < 0) return code;
    self->is_resumable = strcmp(home.folder.text, wanted) == 0;
    return cue_guard(&self->heap, move_in, &home) ? 0 : cue_error_no_memory(error);
}

/* Under --resume, only a leg that has been begun can tell whether its output is its own. */
static int check_outputs(const cue_run_t *self, cue_error_t *error) {
    for (size_t i = 0; i < self->file.legs.count; i++) {
        const cue_leg_t *leg = &self->legs[i];
        if (self->request.resumes && access(leg->folder, F_OK) == 0) continue;
        if (cue_output_check(self, leg->plan->last, error) != 0) return error->code;
    }
    return 0;
}

/* ---- Its legs ---- */

static void append_sentence(json_t *sentences, const char *sentence) {
    if (json_array_size(sentences) < MOST_SENTENCES)
        json_array_append_new(sentences, cue_json_text(sentence));
}

void cue_run_tell(cue_run_t *run, const char *sentence) { append_sentence(run->news, sentence); }

void cue_run_add_failure(cue_run_t *run, const char *sentence) {
    append_sentence(run->failures, sentence);
}

const cue_stage_t *cue_leg_awaited(const cue_leg_t *leg) {
    const cue_stages_t *lists[] = {&leg->plan->first->from, &leg->plan->first->after};
    for (size_t i = 0; i < CUE_LENGTH(lists); i++)
        CUE_EACH(stage, lists[i])
            if (leg->run->legs[(*stage)->leg].state != CUE_LEG_SUCCEEDED) return *stage;
    return NULL;
}

static void stop_legs(cue_run_t *self) {
    self->is_stopping = true;
    for (size_t i = 0; i < self->file.legs.count; i++)
        if (self->legs[i].job != NULL) cue_job_cancel(self->legs[i].job, "its run is stopping");
}

static void blame(cue_run_t *self, cue_code_t code, const char *sentence) {
    if (self->code == CUE_OK || code == CUE_ECANCELLED) self->code = code;
    if (sentence[0] != '\0') cue_run_add_failure(self, sentence);
    if (code == CUE_ECANCELLED || !self->request.keeps_going) stop_legs(self);
}

static void start_leg(cue_leg_t *leg) {
    cue_error_t error;
    leg->has_thread = cue_thread_start(&leg->thread, cue_leg_main, leg, &error) == 0;
    leg->state = leg->has_thread ? CUE_LEG_RUNNING : CUE_LEG_FAILED;
    leg->run->running_legs += leg->has_thread;
    if (!leg->has_thread) blame(leg->run, error.code, error.message);
}

static void advance(cue_run_t *self) {
    cue_leg_t *end = self->legs + self->file.legs.count;
    for (cue_leg_t *leg = self->legs; leg < end; leg++)
        if (leg->state == CUE_LEG_WAITING && !self->is_stopping &&
            self->running_legs < MOST_RUNNING_LEGS && cue_leg_awaited(leg) == NULL)
            start_leg(leg);
    if (self->running_legs > 0) return;
    for (cue_leg_t *leg = self->legs; leg < end; leg++)
        if (leg->state == CUE_LEG_WAITING) leg->state = CUE_LEG_SKIPPED;
    self->ended_us = cue_clock_us();
    eventfd_write(self->runs->bell, 1);
}

static void forget_earlier_runs(const cue_run_t *self) {
    static const char *const FOLDERS[] = {"stages", "logs"};
    cue_path_t path;
    cue_error_t ignored;
    for (size_t i = 0; i < CUE_LENGTH(FOLDERS); i++)
        if (cue_path_resolve(&path, self->request.state_folder, FOLDERS[i], &ignored) == 0)
            cue_remove_tree(path.text);
}

void cue_run_leg_is_ready(cue_leg_t *leg, const cue_error_t *error) {
    cue_run_t *self = leg->run;
    cue_runs_lock(self->runs);
    if (error->code != CUE_OK) blame(self, error->code, "");
    if (!self->has_set_out && --self->unready_legs == 0) {
        cue_runs_unlock(self->runs);
        if (!self->request.resumes && !self->is_stopping) forget_earlier_runs(self);
        cue_runs_lock(self->runs);
        self->has_set_out = true;
        pthread_cond_broadcast(&self->set_out);
    }
    while (!self->has_set_out) pthread_cond_wait(&self->set_out, &self->runs->lock);
    cue_runs_unlock(self->runs);
}

void cue_run_leg_ended(cue_leg_t *leg, const cue_error_t *error) {
    cue_run_t *self = leg->run;
    cue_runs_lock(self->runs);
    const bool was_stopped = error->code == CUE_ECANCELLED && self->is_stopping;
    leg->state = error->code == CUE_OK ? CUE_LEG_SUCCEEDED
                 : was_stopped         ? CUE_LEG_CANCELLED
                                       : CUE_LEG_FAILED;
    for (const cue_stage_t *stage = leg->plan->first; stage != NULL; stage = stage->next) {
        cue_headcount_t *count = cue_headcount_of(self, stage);
        count->running = 0;
        if (count->ended_us == 0) count->ended_us = cue_clock_us();
        if (leg->state == CUE_LEG_SUCCEEDED) count->done = count->total;
    }
    if (leg->state == CUE_LEG_FAILED) blame(self, error->code, error->message);
    self->running_legs--;
    advance(self);
    cue_runs_unlock(self->runs);
}

/* ---- From outside ---- */

int cue_run_start(cue_run_t *self, cue_runs_t *runs, cue_error_t *error) {
    if (cue_outputs_check_apart(self, error) != 0 || take_state_folder(self, error) != 0 ||
        check_outputs(self, error) != 0)
        return error->code;
    if (getrandom(&self->nonce, sizeof self->nonce, 0) < 0)
        return cue_disk_refused(error, "draw", "a random number");
    self->runs = runs;
    self->started_us = cue_clock_us();
    cue_runs_lock(runs);
    self->number = ++runs->last_number;
    cue_chain_append(&runs->runs, &self->link);
    advance(self);
    self->unready_legs = self->running_legs;
    cue_runs_unlock(runs);
    return 0;
}

int64_t cue_run_number(const cue_run_t *self) { return self->number; }

void cue_run_cancel(cue_run_t *self, const char *reason) {
    cue_runs_lock(self->runs);
    if (self->ended_us == 0 && !self->is_stopping) blame(self, CUE_ECANCELLED, reason);
    cue_runs_unlock(self->runs);
}

bool cue_run_has_ended(cue_run_t *self) {
    cue_runs_lock(self->runs);
    bool has_ended = self->ended_us != 0;
    cue_runs_unlock(self->runs);
    return has_ended;
}

void cue_run_destroy(cue_run_t **self_p) {
    cue_run_t *self = *self_p;
    if (self == NULL) return;
    if (self->runs != NULL) {
        cue_run_cancel(self, "it was abandoned"); /* No leg starts after this. */
        for (size_t i = 0; i < self->file.legs.count; i++) {
            if (self->legs[i].has_thread) pthread_join(self->legs[i].thread, NULL);
        }
        for (size_t i = 0; i < self->file.legs.count; i++) cue_heap_clear(&self->legs[i].heap);
        cue_runs_lock(self->runs);
        cue_chain_remove(&self->runs->runs, &self->link);
        cue_runs_unlock(self->runs);
    }
    if (self->state_lock >= 0) close(self->state_lock);
    cue_journal_close(&self->printer.journal);
    cue_replay_close(&self->printer.replay);
    json_decref(self->news);
    json_decref(self->failures);
    cue_jobfile_clear(&self->file);
    cue_heap_clear(&self->heap);
    free(self);
    *self_p = NULL;
}
