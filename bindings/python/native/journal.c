/* The starts and ends of tasks are added up here, so that Python sees few entries however many
 * tasks there are. Without the memory for an entry a notice is dropped, since it only informs. */
#include "native.h"

struct cue_py_entry {
    cue_py_entry_t *next;
    const char *kind;
    cue_code_t code;
    int64_t job, stage;
    int stage_attempt, count;
    int started, succeeded, failed, stopped;
    char text[];
};

static const char TASKS[] = "tasks";

void cue_py_journal_open(cue_py_journal_t *self) {
    *self = (cue_py_journal_t){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
}

void cue_py_journal_close(cue_py_journal_t *self) {
    pthread_mutex_lock(&self->lock);
    self->is_closed = true;
    pthread_cond_broadcast(&self->written);
    pthread_mutex_unlock(&self->lock);
}

static void free_entries(cue_py_entry_t *entry) {
    for (cue_py_entry_t *next; entry != NULL; entry = next) {
        next = entry->next;
        free(entry);
    }
}

void cue_py_journal_clear(cue_py_journal_t *self) { free_entries(self->first); }

static cue_py_entry_t *add(cue_py_journal_t *self, const char *kind, const cue_notice_t *notice,
                           const char *text) {
    size_t size = strlen(text) + 1;
    cue_py_entry_t *entry = malloc(sizeof *entry + size);
    if (entry == NULL) return NULL;
    *entry = (cue_py_entry_t){
        NULL, kind, notice->code, notice->job, notice->stage, notice->stage_attempt, notice->count};
    memcpy(entry->text, text, size);
    *(self->last != NULL ? &self->last->next : &self->first) = entry;
    return self->last = entry;
}

static void tally(cue_py_journal_t *self, const cue_notice_t *notice) {
    cue_py_entry_t *entry = self->last;
    if (entry == NULL || entry->kind != TASKS || entry->stage != notice->stage ||
        entry->stage_attempt != notice->stage_attempt)
        entry = add(self, TASKS, notice, "");
    if (entry == NULL) return;
    if (notice->kind == CUE_TASK_STARTED)
        entry->started++;
    else if (notice->code == CUE_OK)
        entry->succeeded++;
    else if (notice->code == CUE_ECANCELLED)
        entry->stopped++;
    else
        entry->failed++;
}

void cue_py_journal_notice(void *context, const cue_notice_t *notice) {
    cue_py_journal_t *self = context;
    pthread_mutex_lock(&self->lock);
    switch (notice->kind) {
    case CUE_TASK_STARTED:
    case CUE_TASK_ENDED: tally(self, notice); break;
    case CUE_JOB_ENDED: add(self, "job ended", notice, ""); break;
    case CUE_STAGE_PLANNED: add(self, "stage planned", notice, notice->name); break;
    case CUE_STAGE_STARTED: add(self, "stage started", notice, ""); break;
    case CUE_STAGE_ENDED: add(self, "stage ended", notice, ""); break;
    case CUE_WARNING: add(self, "warning", notice, notice->message); break;
    case CUE_EXECUTOR_LOST: add(self, "executor lost", notice, notice->message); break;
    default: break;
    }
    pthread_mutex_unlock(&self->lock);
}

void cue_py_journal_ending(void *context, cue_job_t *job) {
    cue_py_journal_t *self = context;
    pthread_mutex_lock(&self->lock);
    add(self, "job ended", &(cue_notice_t){.job = cue_job_id(job)}, "");
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->written);
}

static cue_py_entry_t *detach(cue_py_journal_t *self, bool waits) {
    PyThreadState *thread = waits ? PyEval_SaveThread() : NULL;
    pthread_mutex_lock(&self->lock);
    while (waits && self->first == NULL && !self->is_closed)
        pthread_cond_wait(&self->written, &self->lock);
    cue_py_entry_t *first = self->first;
    self->first = self->last = NULL;
    pthread_mutex_unlock(&self->lock);
    if (waits) PyEval_RestoreThread(thread);
    return first;
}

PyObject *cue_py_journal_take(cue_py_journal_t *self, bool waits) {
    cue_py_entry_t *first = detach(self, waits);
    PyObject *list = PyList_New(0);
    for (const cue_py_entry_t *at = first; at != NULL && list != NULL; at = at->next) {
        PyObject *entry =
            Py_BuildValue("siLLiiN(iiii)", at->kind, at->code, (long long)at->job,
                          (long long)at->stage, at->stage_attempt, at->count, cue_py_text(at->text),
                          at->started, at->succeeded, at->failed, at->stopped);
        if (entry == NULL || PyList_Append(list, entry) != 0) Py_CLEAR(list);
        Py_XDECREF(entry);
    }
    free_entries(first);
    return list;
}
