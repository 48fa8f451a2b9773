/* Which attempt at a stage waited for which. Steps are linked in the order that they started, and
 * only to earlier ones, so whatever a log says there is no cycle. */
#include "replay.h"

#include <stdlib.h>

typedef struct {
    cue_script_t *script;
    cue_heap_t *heap;
    cue_map_t by_run;     /* by the address of the run */
    cue_map_t by_stage;   /* the latest step so far */
    cue_map_t by_dataset; /* likewise, of those that end no job */
    cue_map_t by_job;     /* likewise */
} writer_t;

static int by_start(const void *a, const void *b) {
    const cue_step_t *first = *(cue_step_t *const *)a, *second = *(cue_step_t *const *)b;
    if (first->run.period.start_us != second->run.period.start_us)
        return first->run.period.start_us < second->run.period.start_us ? -1 : 1;
    if (first->stage->id != second->stage->id) return first->stage->id < second->stage->id ? -1 : 1;
    return CUE_ORDER(first->index, second->index);
}

static cue_step_t *add_step(writer_t *self, const cue_past_stage_t *stage, cue_past_run_t run) {
    cue_step_t *step = CUE_NEW(self->heap, cue_step_t);
    *step = (cue_step_t){.index = self->script->steps.count, .stage = stage, .run = run};
    CUE_PUSH(self->heap, &self->script->steps, step);
    return step;
}

static void add_steps(writer_t *self) {
    cue_script_t *script = self->script;
    CUE_EACH_LINKED(cue_past_stage_t, stage, &script->history->stages, link) {
        CUE_EACH(run, &stage->runs)
            cue_map_put(self->heap, &self->by_run, (uintptr_t)run, add_step(self, stage, *run));
    }
    if (script->steps.count > 0)
        qsort(script->steps.items, script->steps.count, sizeof *script->steps.items, by_start);
    for (size_t i = 0; i < script->steps.count; i++) script->steps.items[i]->index = i;
}

/* Its final stage's last attempt, unless the job went on to something else and did not succeed. */
static cue_step_t *find_last(const writer_t *self, const cue_past_job_t *job) {
    cue_step_t *latest = NULL, *final = NULL;
    CUE_EACH(stage, &job->stages) {
        CUE_EACH(run, &(*stage)->runs) {
            if (!cue_run_served(run, job)) continue;
            cue_step_t *step = cue_map_get(&self->by_run, (uintptr_t)run);
            if (latest == NULL || step->index > latest->index) latest = step;
            if (*stage == CUE_LAST(&job->stages)) final = step;
        }
    }
    return final == latest || (job->code == CUE_OK && cue_has_ended(job->period)) ? final : NULL;
}

static void add_parent(writer_t *self, cue_step_t *step, cue_step_t *parent) {
    if (parent == NULL || parent->endings > 0) return;
    CUE_EACH(known, &step->parents)
        if (*known == parent) return;
    CUE_PUSH(self->heap, &step->parents, parent);
}

/* A stage that was skipped has a number of its own, but the dataset of the one that did its work.
 */
static cue_step_t *find_source(const writer_t *self, const cue_step_t *step, uint64_t parent) {
    const cue_past_stage_t *stage = cue_map_get(&self->script->history->stages_by_id, parent);
    cue_step_t *source = cue_map_get(&self->by_stage, parent);
    if (source == NULL && stage != NULL && stage->dataset != 0)
        source = cue_map_get(&self->by_dataset, stage->dataset);
    while (source != NULL && source->previous != NULL &&
           source->run.period.end_us > step->run.period.start_us)
        source = source->previous;
    return source;
}

/* A stage runs again when the end of another shows that its output is missing. */
static cue_step_t *find_trigger(const cue_step_t *step) {
    enum { MOST_CANDIDATES = 64 };
    cue_step_t *trigger = NULL, *other = step->before;
    for (int i = 0; other != NULL && i < MOST_CANDIDATES; i++, other = other->before) {
        uint64_t end_us = other->run.period.end_us;
        if (end_us <= step->run.period.start_us &&
            (trigger == NULL || end_us > trigger->run.period.end_us))
            trigger = other;
    }
    return trigger;
}

static void link_step(writer_t *self, cue_step_t *step) {
    const cue_past_stage_t *stage = step->stage;
    CUE_EACH(parent, &stage->parents) add_parent(self, step, find_source(self, step, *parent));
    step->previous = cue_map_get(&self->by_stage, stage->id);
    add_parent(self, step, step->previous);
    step->before = cue_map_get(&self->by_job, stage->job);
    if (step->run.number > 0) add_parent(self, step, find_trigger(step));

    cue_map_put(self->heap, &self->by_stage, stage->id, step);
    if (step->endings == 0) cue_map_put(self->heap, &self->by_dataset, stage->dataset, step);
    cue_map_put(self->heap, &self->by_job, stage->job, step);
}

/* A job that stopped half way ends with a step that only waits for what it had started. */
static void add_join(writer_t *self, cue_arrival_t *arrival) {
    const cue_past_job_t *job = arrival->job;
    CUE_EACH(stage, &job->stages) {
        CUE_EACH(run, &(*stage)->runs) {
            if (!cue_run_served(run, job)) continue;
            if (arrival->last == NULL) {
                arrival->last = add_step(self, CUE_LAST(&job->stages), (cue_past_run_t){0});
                arrival->last->endings = 1;
            }
            add_parent(self, arrival->last, cue_map_get(&self->by_run, (uintptr_t)run));
        }
    }
}

void cue_script_write(cue_script_t *script, cue_history_t *history, uint64_t gap_us) {
    *script = (cue_script_t){history};
    writer_t self = {script, &history->heap};
    add_steps(&self);
    script->arrivals = CUE_NEW_ARRAY(self.heap, cue_arrival_t, history->jobs.count);
    CUE_EACH_LINKED(cue_past_job_t, job, &history->jobs, link) {
        cue_step_t *last = find_last(&self, job);
        if (last != NULL) last->endings++;
        script->arrivals[script->jobs] = (cue_arrival_t){script->jobs, job, last};
        script->jobs++;
    }
    CUE_EACH(step, &script->steps) {
        link_step(&self, *step);
        cue_step_take_tasks(script, *step);
    }
    for (size_t i = 0; i < script->jobs; i++)
        if (script->arrivals[i].last == NULL) add_join(&self, &script->arrivals[i]);
    cue_map_free(&self.by_run);
    cue_map_free(&self.by_stage);
    cue_map_free(&self.by_dataset);
    cue_map_free(&self.by_job);
    cue_script_find_leads(script);
    cue_script_link_arrivals(script, gap_us);
}
