#include "history/history.h"

#include "base/properties.h"

/* In place of an index, for a running attempt that the cap left out. */
static const uintptr_t UNKEPT = UINTPTR_MAX;

static const char *keep_text(cue_history_t *self, const char *text) {
    if (text == NULL) text = "";
    bool is_long = strnlen(text, CUE_REMARK_BYTES + 1) > CUE_REMARK_BYTES;
    if (!is_long) return cue_copy_text(&self->heap, text);
    /* A traceback has its cause at one end or the other. */
    return cue_format(&self->heap, "%.*s\n[...]\n%s", CUE_REMARK_BYTES / 2, text,
                      text + strlen(text) - CUE_REMARK_BYTES / 2);
}

static void end_period(cue_period_t *period, uint64_t time_us) {
    period->end_us = CUE_MAX(period->start_us, time_us);
}

static const char *keep_pool(cue_history_t *self, const char *name) {
    return keep_text(self, name != NULL && name[0] != '\0' ? name : "default");
}

/* ---- Remarks ---- */

static cue_remark_t *remark(cue_history_t *self, cue_chain_t *chain,
                            const cue_ev_notice_t *notice) {
    if (chain->count == CUE_MOST_REMARKS) {
        cue_remark_t *oldest = CUE_OWNER(chain->first, cue_remark_t, link);
        cue_chain_remove(chain, &oldest->link);
        cue_free(oldest->notice.message);
        cue_free(oldest->notice.host);
        cue_free(oldest);
    }
    cue_remark_t *kept = CUE_NEW(&self->heap, cue_remark_t);
    kept->notice = *notice;
    kept->notice.name = kept->notice.pool = "";
    kept->notice.parents.count = kept->notice.properties.count = 0;
    kept->notice.message = keep_text(self, notice->message);
    kept->notice.host = keep_text(self, notice->host);
    cue_chain_append(chain, &kept->link);
    return kept;
}

static void readmit(cue_history_t *self, const cue_ev_notice_t *notice) {
    CUE_EACH_LINKED(cue_remark_t, exclusion, &self->exclusions, link) {
        if (exclusion->until_us == CUE_NEVER && exclusion->notice.executor == notice->executor &&
            (notice->executor > 0 || strcmp(exclusion->notice.host, notice->host) == 0))
            exclusion->until_us = notice->time_us;
    }
}

/* ---- Tasks ---- */

static void forget_tasks(cue_history_t *self, cue_past_stage_t *stage) {
    if (stage->tasks.count == 0) return;
    cue_chain_remove(&self->holding, &stage->holding_link);
    self->tasks_kept -= stage->tasks.count;
    self->tasks_forgotten += stage->tasks.count;
    CUE_VECTOR_FREE(&stage->tasks);
}

static bool is_at_rest(const cue_past_stage_t *stage) {
    return stage->running.count == 0 &&
           (stage->runs.count == 0 || cue_has_ended(CUE_LAST(&stage->runs).period));
}

static bool make_room(cue_history_t *self) {
    CUE_EACH_LINKED(cue_past_stage_t, stage, &self->holding, holding_link) {
        if (self->tasks_kept < self->most_tasks) break;
        if (is_at_rest(stage)) forget_tasks(self, stage);
    }
    return self->tasks_kept < self->most_tasks;
}

/* Returns 1 + its place, or UNKEPT. */
static uintptr_t add_task(cue_history_t *self, cue_past_stage_t *stage,
                          const cue_ev_notice_t *notice, uint64_t start_us) {
    if (!make_room(self)) {
        self->tasks_forgotten++;
        return UNKEPT;
    }
    CUE_PUSH(&self->heap, &stage->tasks,
             (cue_past_task_t){.period = {start_us, CUE_NEVER},
                               .id = notice->task,
                               .partition = notice->partition,
                               .executor = notice->executor,
                               .attempt = (uint16_t)CUE_MIN(notice->attempt, UINT16_MAX),
                               .stage_attempt = (uint16_t)notice->stage_attempt,
                               .locality = (uint8_t)notice->locality,
                               .speculative = notice->speculative});
    if (stage->tasks.count == 1) cue_chain_append(&self->holding, &stage->holding_link);
    self->tasks_kept++;
    return stage->tasks.count;
}

/* A queued task runs by its executor's clock, and the scheduler hears of many at once. */
static uint64_t run_us_of(const cue_ev_notice_t *end) {
    if (end->duration_us > 0 || end->outcome == CUE_SUCCEEDED) return end->duration_us;
    return end->time_us - CUE_MIN(end->since_us, end->time_us);
}

static void count(cue_task_counts_t *counts, const cue_ev_notice_t *notice, bool was_running) {
    if (notice->kind == CUE_TASK_STARTED) {
        counts->running++;
        return;
    }
    counts->running -= was_running && counts->running > 0;
    if (notice->outcome == CUE_RETURNED) return;
    counts->busy_us += run_us_of(notice);
    counts->speculative += notice->speculative;
    if (notice->outcome == CUE_SUCCEEDED)
        counts->succeeded++;
    else
        ++*(cue_was_stopped(notice->outcome) ? &counts->killed : &counts->failed);
}

static void count_everywhere(cue_history_t *self, cue_past_stage_t *stage,
                             const cue_ev_notice_t *notice, bool was_running) {
    cue_past_executor_t *executor = cue_map_get(&self->executors_by_number, notice->executor);
    count(&self->counts, notice, was_running);
    count(&stage->counts, notice, was_running);
    if (executor == NULL) return;
    count(&executor->counts, notice, was_running);
    if (notice->outcome == CUE_LOST || notice->outcome == CUE_LOST_BLAMED)
        executor->lost_tasks = true;
}

static void start_task(cue_history_t *self, cue_past_stage_t *stage,
                       const cue_ev_notice_t *notice) {
    if (cue_map_get(&stage->running, notice->task) != NULL) return;
    uintptr_t place = add_task(self, stage, notice, notice->time_us);
    cue_map_put(&self->heap, &stage->running, notice->task, (void *)place);
    count_everywhere(self, stage, notice, false);
}

static void end_task(cue_history_t *self, cue_past_stage_t *stage, const cue_ev_notice_t *notice) {
    uintptr_t place = (uintptr_t)cue_map_remove(&stage->running, notice->task);
    count_everywhere(self, stage, notice, place != 0);
    stage->is_map |= notice->is_map;
    self->last_task_us = CUE_MAX(self->last_task_us, notice->time_us);
    if (place == 0) place = add_task(self, stage, notice, notice->since_us);
    if (place != UNKEPT) {
        cue_past_task_t *task = &stage->tasks.items[place - 1];
        end_period(&task->period, notice->time_us);
        task->run_us = run_us_of(notice);
        task->outcome = (uint8_t)notice->outcome;
    }
    if (notice->outcome != CUE_SUCCEEDED && !cue_was_stopped(notice->outcome))
        remark(self, &self->failures, notice)->notice.job = stage->job;
}

/* ---- Stages ---- */

static cue_past_stage_t *add_stage(cue_history_t *self, const cue_past_job_t *job,
                                   const cue_ev_notice_t *notice) {
    cue_past_stage_t *stage = CUE_NEW(&self->heap, cue_past_stage_t);
    *stage = (cue_past_stage_t){.id = notice->stage,
                                .dataset = notice->dataset,
                                .job = job->id,
                                .name = keep_text(self, notice->name),
                                .pool = cue_copy_text(&self->heap, job->pool),
                                .size = notice->count};
    CUE_EACH(parent, &notice->parents) CUE_PUSH(&self->heap, &stage->parents, *parent);
    cue_map_put(&self->heap, &self->stages_by_id, stage->id, stage);
    cue_chain_append(&self->stages, &stage->link);
    return stage;
}

static void plan_stage(cue_history_t *self, cue_past_job_t *job, cue_past_stage_t *stage,
                       const cue_ev_notice_t *notice) {
    if (stage != NULL && stage->newest_job == job->id) return;
    if (stage == NULL) stage = add_stage(self, job, notice);
    stage->newest_job = job->id;
    stage->jobs++;
    CUE_PUSH(&self->heap, &job->stages, stage);
    size_t at = job->stages.count - 1;
    for (; at > 0 && job->stages.items[at - 1]->id > stage->id; at--)
        job->stages.items[at] = job->stages.items[at - 1];
    job->stages.items[at] = stage;
}

static void start_run(cue_history_t *self, cue_past_stage_t *stage, const cue_ev_notice_t *notice) {
    const cue_past_job_t *job = cue_map_get(&self->jobs_by_id, stage->job);
    if (job == NULL || cue_has_ended(job->period)) stage->job = stage->newest_job;
    cue_free(stage->pool);
    stage->pool = keep_pool(self, notice->pool);
    CUE_PUSH(&self->heap, &stage->runs,
             (cue_past_run_t){{notice->time_us, CUE_NEVER}, notice->stage_attempt, notice->count});
}

static void end_run(cue_history_t *self, cue_past_stage_t *stage, const cue_ev_notice_t *notice) {
    CUE_EACH(run, &stage->runs) {
        if (run->number != notice->stage_attempt || cue_has_ended(run->period)) continue;
        end_period(&run->period, notice->time_us);
        run->code = cue_code_from_wire(notice->code);
        if (run->code != CUE_OK && run->code != CUE_ECANCELLED)
            remark(self, &self->failures, notice)->notice.job = stage->job;
    }
    if (stage->running.count == 0) cue_map_free(&stage->running);
}

static void let_go(cue_history_t *self, cue_past_stage_t *stage) {
    if (--stage->jobs > 0) return;
    forget_tasks(self, stage);
    cue_map_remove(&self->stages_by_id, stage->id);
    cue_chain_remove(&self->stages, &stage->link);
    cue_map_free(&stage->running);
    CUE_VECTOR_FREE(&stage->parents);
    CUE_VECTOR_FREE(&stage->runs);
    cue_free(stage->name);
    cue_free(stage->pool);
    cue_free(stage);
}

/* ---- Jobs ---- */

static void start_job(cue_history_t *self, const cue_ev_notice_t *notice) {
    const char *group = cue_property_value(notice->properties, "spark.jobGroup.id");
    cue_past_job_t *job = CUE_NEW(&self->heap, cue_past_job_t);
    *job = (cue_past_job_t){.id = notice->job,
                            .period = {notice->time_us, CUE_NEVER},
                            .name = keep_text(self, notice->name),
                            .group = keep_text(self, group),
                            .pool = keep_pool(self, notice->pool)};
    cue_map_put(&self->heap, &self->jobs_by_id, job->id, job);
    cue_chain_append(&self->jobs, &job->link);
}

static void forget_job(cue_history_t *self, cue_past_job_t *job) {
    CUE_EACH(stage, &job->stages) let_go(self, *stage);
    CUE_VECTOR_FREE(&job->stages);
    cue_map_remove(&self->jobs_by_id, job->id);
    cue_chain_remove(&self->jobs, &job->link);
    cue_chain_remove(&self->ended_jobs, &job->ended_link);
    cue_free(job->name);
    cue_free(job->pool);
    cue_free(job->group);
    cue_free(job->message);
    cue_free(job);
    self->jobs_forgotten++;
}

static void end_job(cue_history_t *self, cue_past_job_t *job, const cue_ev_notice_t *notice) {
    end_period(&job->period, notice->time_us);
    job->code = cue_code_from_wire(notice->code);
    if (job->code != CUE_OK) job->message = keep_text(self, notice->message);
    if (job->code != CUE_OK && job->code != CUE_ECANCELLED) remark(self, &self->failures, notice);
    cue_chain_append(&self->ended_jobs, &job->ended_link);
    if (self->ended_jobs.count > self->most_ended_jobs)
        forget_job(self, CUE_OWNER(self->ended_jobs.first, cue_past_job_t, ended_link));
}

/* ---- Executors ---- */

static void add_executor(cue_history_t *self, const cue_ev_notice_t *notice) {
    if (cue_map_get(&self->executors_by_number, notice->executor) != NULL) return;
    bool is_named = notice->name != NULL && notice->name[0] != '\0';
    cue_past_executor_t *executor = CUE_NEW(&self->heap, cue_past_executor_t);
    *executor =
        (cue_past_executor_t){.number = notice->executor,
                              .cores = notice->count,
                              .name = is_named ? keep_text(self, notice->name)
                                               : cue_format(&self->heap, "%u", notice->executor),
                              .host = keep_text(self, notice->host),
                              .period = {notice->time_us, CUE_NEVER}};
    cue_map_put(&self->heap, &self->executors_by_number, executor->number, executor);
    cue_chain_append(&self->executors, &executor->link);
}

static void lose_executor(cue_history_t *self, const cue_ev_notice_t *notice) {
    cue_past_executor_t *executor = cue_map_get(&self->executors_by_number, notice->executor);
    if (executor == NULL || cue_has_ended(executor->period)) return;
    end_period(&executor->period, notice->time_us);
    executor->loss = keep_text(self, notice->message);
    cue_chain_append(&self->lost_executors, &executor->lost_link);
    if (self->lost_executors.count <= CUE_MAX(self->most_ended_jobs, CUE_MOST_REMARKS)) return;
    executor = CUE_OWNER(self->lost_executors.first, cue_past_executor_t, lost_link);
    cue_map_remove(&self->executors_by_number, executor->number);
    cue_chain_remove(&self->lost_executors, &executor->lost_link);
    cue_chain_remove(&self->executors, &executor->link);
    cue_free(executor->name);
    cue_free(executor->host);
    cue_free(executor->loss);
    cue_free(executor);
}

/* ---- All together ---- */

static void note_of_stage(cue_history_t *self, const cue_ev_notice_t *notice) {
    cue_past_stage_t *stage = cue_map_get(&self->stages_by_id, notice->stage);
    if (notice->kind == CUE_STAGE_PLANNED) {
        cue_past_job_t *job = cue_map_get(&self->jobs_by_id, notice->job);
        if (job != NULL) plan_stage(self, job, stage, notice);
    }
    if (stage == NULL) return;
    switch (notice->kind) {
    case CUE_STAGE_STARTED: start_run(self, stage, notice); break;
    case CUE_STAGE_ENDED: end_run(self, stage, notice); break;
    case CUE_TASK_STARTED: start_task(self, stage, notice); break;
    case CUE_TASK_ENDED: end_task(self, stage, notice); break;
    default: break;
    }
}

static void note_of_job(cue_history_t *self, const cue_ev_notice_t *notice) {
    cue_past_job_t *job = cue_map_get(&self->jobs_by_id, notice->job);
    if (notice->kind == CUE_JOB_STARTED && job == NULL) start_job(self, notice);
    if (notice->kind == CUE_JOB_ENDED && job != NULL && !cue_has_ended(job->period))
        end_job(self, job, notice);
}

void cue_history_note(cue_history_t *self, const cue_ev_notice_t *notice) {
    self->now_us = CUE_MAX(self->now_us, notice->time_us);
    switch (notice->kind) {
    case CUE_JOB_STARTED:
    case CUE_JOB_ENDED: note_of_job(self, notice); break;
    case CUE_EXECUTOR_JOINED: add_executor(self, notice); break;
    case CUE_EXECUTOR_LOST: lose_executor(self, notice); break;
    case CUE_EXCLUDED: remark(self, &self->exclusions, notice)->until_us = CUE_NEVER; break;
    case CUE_READMITTED: readmit(self, notice); break;
    case CUE_WARNING:
    case CUE_FAULT_INJECTED: remark(self, &self->warnings, notice); break;
    default: note_of_stage(self, notice);
    }
}

bool cue_run_served(const cue_past_run_t *run, const cue_past_job_t *job) {
    return run->period.start_us <= job->period.end_us && run->period.end_us >= job->period.start_us;
}

cue_period_t cue_history_span(const cue_history_t *self) {
    if (self->jobs.count == 0)
        return cue_so_far(self, (cue_period_t){self->application.origin_us, CUE_NEVER});
    cue_period_t span = {CUE_NEVER, self->last_task_us};
    CUE_EACH_LINKED(cue_past_job_t, job, &self->jobs, link) {
        span.start_us = CUE_MIN(span.start_us, job->period.start_us);
        span.end_us = CUE_MAX(span.end_us, cue_so_far(self, job->period).end_us);
    }
    return span;
}
