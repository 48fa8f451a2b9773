/* A run as its user sees it. */
#include "run/state.h"

#include "commands.h"
#include "live/clock.h"
#include "shown.h"

enum { PATIENCE_S = 2 };

static double seconds_between(uint64_t start_us, uint64_t end_us) {
    if (start_us == 0) return 0;
    uint64_t whole_ms =
        ((end_us != 0 ? CUE_MAX(end_us, start_us) : cue_clock_us()) - start_us) / 1000;
    return (double)whole_ms / 1000;
}

static const char *state_of_stage(const cue_leg_t *leg, const cue_headcount_t *tasks) {
    static const char *const NAMES[] = {"waiting", "running",   "succeeded",
                                        "failed",  "cancelled", "skipped"};
    const bool feeds_a_shuffle = tasks != cue_headcount_of(leg->run, leg->plan->last);
    if (feeds_a_shuffle && tasks->total > 0 && tasks->done == tasks->total)
        return NAMES[CUE_LEG_SUCCEEDED];
    if (tasks->started_us != 0 || tasks->failed > 0 || leg->state == CUE_LEG_SUCCEEDED)
        return NAMES[leg->state];
    if (leg->state <= CUE_LEG_RUNNING) return NAMES[CUE_LEG_WAITING];
    /* It never started: it has failed only if nothing ran before it. */
    return NAMES[tasks == cue_headcount_of(leg->run, leg->plan->first) ? leg->state
                                                                       : CUE_LEG_SKIPPED];
}

static json_t *stage_status(const cue_run_t *self, const cue_stage_t *stage) {
    const cue_headcount_t *tasks = cue_headcount_of(self, stage);
    const double seconds = seconds_between(tasks->started_us, tasks->ended_us);
    const int computed = tasks->done - tasks->reused;
    const bool can_tell = tasks->ended_us == 0 && computed > 0;
    return json_pack(
        "{s:o, s:s, s:i, s:i, s:i, s:i, s:i, s:f, s:o}", "name", cue_json_text(stage->name),
        "state", state_of_stage(&self->legs[stage->leg], tasks), "tasks", tasks->total, "done",
        tasks->done, "reused", tasks->reused, "running", tasks->running, "failed", tasks->failed,
        "seconds", seconds, "seconds_left",
        can_tell ? json_real(seconds / computed * (tasks->total - tasks->done)) : json_null());
}

static const char *state_of_run(const cue_run_t *self) {
    if (self->ended_us != 0)
        return self->code == CUE_OK           ? "succeeded"
               : self->code == CUE_ECANCELLED ? "cancelled"
                                              : "failed";
    CUE_EACH(stage, &self->file.stages)
        if (cue_headcount_of(self, stage)->started_us != 0) return "running";
    return "waiting";
}

json_t *cue_run_status(cue_run_t *self) {
    json_t *stages = json_array();
    cue_runs_lock(self->runs);
    CUE_EACH(stage, &self->file.stages) json_array_append_new(stages, stage_status(self, stage));
    json_t *status = json_pack(
        "{s:I, s:o, s:o, s:s, s:o, s:f, s:o, s:b, s:o, s:o}", "job", (json_int_t)self->number,
        "name", json_string(cue_shown(self->file.name).text), "pool",
        json_string(cue_shown(self->request.pool[0] != '\0' ? self->request.pool : "default").text),
        "state", state_of_run(self), "exit_status",
        self->ended_us != 0 ? json_integer(cue_cli_exit_status(self->code)) : json_null(),
        "seconds", seconds_between(self->started_us, self->ended_us), "state_folder",
        cue_json_text(self->request.state_folder), "resumable", self->is_resumable, "stages",
        stages, "failures", json_deep_copy(self->failures));
    cue_runs_unlock(self->runs);
    return status;
}

/* A run whose first task is long in coming says why, once. */
static void tell_if_stuck(cue_run_t *self, cue_bulletin_t *bulletin) {
    if (self->has_told_why || cue_json_number(bulletin->status, "seconds") < PATIENCE_S ||
        strcmp(cue_json_field(bulletin->status, "state"), "waiting") != 0)
        return;
    self->has_told_why = true;
    bulletin->why = cue_run_why(self, false);
}

int cue_run_report(cue_run_t *self, char room[CUE_BULLETIN_BYTES], cue_bulletin_t *bulletin,
                   cue_error_t *error) {
    const bool had_ended = cue_run_has_ended(self);
    const int size = cue_run_read(self, room, CUE_BULLETIN_BYTES, error);
    if (size < 0) return size;
    *bulletin = (cue_bulletin_t){.status = cue_run_status(self),
                                 .printed = cue_bytes(room, (size_t)size),
                                 .is_last = had_ended && size < CUE_BULLETIN_BYTES};
    cue_runs_lock(self->runs);
    bulletin->news = self->news;
    self->news = json_array();
    cue_runs_unlock(self->runs);
    tell_if_stuck(self, bulletin);
    return 0;
}
