/* The engine under the runs, and what its notices mean for them. */
#include "run/state.h"

#include "command/command.h"
#include "engine.h"
#include "live/clock.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { MOST_FAILURES_TOLD = 20 };

static void note_failure(cue_leg_t *leg, const cue_stage_t *stage, cue_headcount_t *count,
                         const cue_notice_t *notice) {
    const bool is_own =
        strncmp(notice->message, CUE_COMMAND_FAILURE, strlen(CUE_COMMAND_FAILURE)) == 0;
    /* A failure that ends the run is told in full, at once. */
    const bool is_retried = notice->attempt < stage->retries;
    if (++count->failed > MOST_FAILURES_TOLD || !(is_retried || leg->run->request.keeps_going))
        return;
    cue_error_t line;
    cue_error_set(&line, CUE_OK, "%.*s%s", (int)strcspn(notice->message, "\n"), notice->message,
                  is_retried ? "; trying again" : "");
    if (!is_own)
        cue_error_set(&line, CUE_OK, "stage '%s', partition %d, failed on %s: %s", count->name,
                      notice->partition, notice->host, line.message);
    cue_run_tell(leg->run, line.message);
}

static void count_task(cue_leg_t *leg, const cue_notice_t *notice) {
    for (const cue_stage_t *stage = leg->plan->first; stage != NULL; stage = stage->next) {
        if (cue_stage_is_piped_on(stage)) continue;
        cue_headcount_t *count = cue_headcount_of(leg->run, stage);
        if (strcmp(count->name, notice->name) != 0) continue;
        count->stage = notice->stage + 1;
        if (notice->kind == CUE_STAGE_PLANNED) return;
        if (notice->kind == CUE_TASK_STARTED) {
            if (count->started_us == 0) count->started_us = cue_clock_us();
            count->running++;
            return;
        }
        count->running -= count->running > 0;
        if (notice->code != CUE_OK && notice->code != CUE_ECANCELLED)
            note_failure(leg, stage, count, notice);
        /* The last stage's tasks are counted as they are committed. */
        if (notice->code == CUE_OK && stage->next != NULL && count->done < count->total &&
            ++count->done == count->total)
            count->ended_us = cue_clock_us();
    }
}

static void warn(cue_runs_t *self, const cue_notice_t *notice) {
    char line[CUE_MESSAGE_BYTES] = "";
    FILE *out = fmemopen(line, sizeof line - 1, "w");
    if (out == NULL) return;
    cue_print_notice(out, notice);
    fclose(out);
    *strchrnul(line, '\n') = '\0';
    cue_runs_lock(self);
    bool is_heard = false;
    CUE_EACH_LINKED(cue_run_t, run, &self->runs, link) {
        if (run->ended_us != 0) continue; /* Its last bulletin may have gone. */
        cue_run_tell(run, line);
        is_heard = true;
    }
    cue_runs_unlock(self);
    if (self->is_loud || !is_heard) fprintf(stderr, "stagecue: %s\n", line);
}

static void listen_to(void *context, const cue_notice_t *notice) {
    cue_runs_t *self = context;
    switch (notice->kind) {
    case CUE_WARNING:
    case CUE_EXECUTOR_LOST:
    case CUE_EXCLUDED:
    case CUE_FAULT_INJECTED: return warn(self, notice);
    case CUE_EXECUTOR_JOINED: return self->is_loud ? warn(self, notice) : (void)0;
    case CUE_STAGE_PLANNED:
    case CUE_TASK_STARTED:
    case CUE_TASK_ENDED: break;
    default: return;
    }
    cue_runs_lock(self);
    cue_leg_t *leg = cue_map_get(&self->legs, (uint64_t)notice->job);
    if (leg != NULL) count_task(leg, notice);
    cue_runs_unlock(self);
}

static int read_settings(cue_runs_t *self, const cue_conf_t *conf, cue_error_t *error) {
    const cue_settings_t *settings = &self->engine->settings;
    if (settings->master.kind == CUE_MASTER_SIM)
        return cue_error_set(error, CUE_EUSAGE, "commands cannot run on the simulated master %s",
                             settings->master_url);
    self->asks_for_retries = settings->master.kind == CUE_MASTER_LOCAL
                                 ? settings->max_failures > 1
                                 : cue_conf_get(conf, "spark.task.maxFailures") != NULL;
    /* The other half is for the task to end in, before its executor gives up on it. */
    self->grace_ms = (int64_t)(settings->kill_grace_us / 2000);
    return 0;
}

static int start(cue_runs_t *self, cue_conf_t *conf, cue_error_t *error) {
    if (cue_commands_register(conf, error) != 0) return error->code;
    if ((self->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return cue_error_set(error, CUE_ESYSTEM, "cannot start: %s", strerror(errno));
    cue_conf_listen(conf, CUE_DETAIL_TASKS, listen_to, self);
    self->engine = cue_engine_start(conf);
    if (self->engine == NULL) return cue_error_set(error, cue_error_code(), "%s", cue_error());
    return read_settings(self, conf, error);
}

cue_runs_t *cue_runs_open(cue_conf_t *conf, bool is_loud, cue_error_t *error) {
    cue_runs_t *self = malloc(sizeof *self);
    if (self == NULL) return cue_error_no_memory(error), NULL;
    *self = (cue_runs_t){.is_loud = is_loud, .bell = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (start(self, conf, error) != 0) cue_runs_close(&self);
    return self;
}

void cue_runs_close(cue_runs_t **self_p) {
    cue_runs_t *self = *self_p;
    if (self == NULL) return;
    cue_engine_stop(&self->engine);
    if (self->bell >= 0) close(self->bell);
    cue_heap_clear(&self->heap);
    free(self);
    *self_p = NULL;
}

int cue_runs_bell(const cue_runs_t *self) { return self->bell; }
