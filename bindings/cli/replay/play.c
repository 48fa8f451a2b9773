/* Plays a script: we are the caller of a simulated engine, and tell its slots what each task does.
 * Step N is the dataset 2N + 1, and the shuffle 2N + 2 through which its children read it. */
#include "replay.h"

#include "commands.h"
#include "history/log_file.h"
#include "history/spark.h"
#include "sim/agenda.h"

enum { MOST_WARNINGS = 5 };

typedef struct {
    cue_alarm_t alarm;
    cue_arrival_t *arrival;
    size_t ends;       /* of the jobs that it awaits */
    uint64_t after_us; /* the latest of them */
} entrance_t;

typedef struct {
    cue_script_t *script;
    const cue_history_t *history;
    cue_prediction_t *prediction;
    cue_heap_t *heap;
    cue_error_t *error;
    int code;

    cue_runtime_t *runtime;
    cue_world_t *world;
    cue_agenda_t agenda;
    entrance_t *entrances;
    CUE_VECTOR(cue_arrival_t *) submitted; /* by the number that dag knows */
    size_t defined, ended, warnings;       /* steps; jobs */
    uint32_t *uses;                        /* of each step, by children and jobs yet to come */
    cue_map_t by_set, by_stage;            /* steps */
    cue_map_t copies;                      /* speculative attempts, by task */
    cue_buffer_t frame;
    cue_arena_t decoded;

    cue_application_t application;
    cue_log_file_t *log; /* or NULL */
} player_t;

static uint64_t dataset_of(const cue_step_t *step) { return 2 * step->index + 1; }

static cue_step_t *step_of(const player_t *self, uint64_t dataset) {
    return self->script->steps.items[(dataset - 1) / 2];
}

static void record(player_t *self, const cue_ev_notice_t *notice) {
    if (self->log != NULL && self->code == 0 && cue_log_file_add(self->log, notice))
        self->code = cue_log_file_flush(self->log, self->error);
}

/* ---- Submitting ---- */

static void let_go(player_t *self, const cue_step_t *step) {
    if (--self->uses[step->index] > 0) return;
    CUE_PACK(self->heap, &self->frame, dataset_release, dataset_of(step) + 1);
    CUE_PACK(self->heap, &self->frame, dataset_release, dataset_of(step));
}

static void define(player_t *self, const cue_step_t *step) {
    CUE_VECTOR(cue_dependency_t) parents = {0};
    CUE_EACH(parent, &step->parents)
        CUE_PUSH(self->heap, &parents,
                 (cue_dependency_t){dataset_of(*parent) + 1, CUE_READS_OFFSET});
    const char *name = step->stage->name;
    cue_dependency_t own = {dataset_of(step), CUE_READS_SHUFFLE};
    CUE_PACK(self->heap, &self->frame, dataset_define,
             .recipe = {dataset_of(step), name, CUE_OP_PARTITION,
                        (uint32_t)CUE_MAX(step->parts.count, 1), CUE_AS_LIST(&parents),
                        .call.function = name});
    CUE_PACK(self->heap, &self->frame, dataset_define,
             .recipe = {dataset_of(step) + 1, name, CUE_OP_SHUFFLE, 1, {&own, 1}});
    CUE_EACH(parent, &step->parents) let_go(self, *parent);
    CUE_VECTOR_FREE(&parents);
}

static void end_job(player_t *self, const cue_arrival_t *arrival, uint64_t time_us) {
    self->prediction->jobs[arrival->index].period.end_us = time_us;
    self->ended++;
    CUE_EACH(waiter, &arrival->waiters) {
        entrance_t *entrance = &self->entrances[(*waiter)->index];
        entrance->after_us = CUE_MAX(entrance->after_us, time_us);
        if (++entrance->ends == (*waiter)->awaited.count)
            cue_agenda_set(&self->agenda, &entrance->alarm,
                           entrance->after_us + (*waiter)->pause_us);
    }
}

/* A job that ran no stage takes the time that it took. */
static void pass_over(player_t *self, const cue_arrival_t *arrival, uint64_t now_us) {
    const cue_past_job_t *job = arrival->job;
    uint64_t end_us = now_us + cue_length_us(cue_so_far(self->history, job->period));
    record(self, &(cue_ev_notice_t){CUE_JOB_STARTED, now_us, .job = job->id, .name = job->name,
                                    .pool = job->pool});
    record(self, &(cue_ev_notice_t){CUE_JOB_ENDED, end_us, .job = job->id,
                                    .code = cue_code_to_wire(job->code), .message = job->message});
    end_job(self, arrival, end_us);
}

static void submit(void *context, cue_alarm_t *alarm) {
    player_t *self = context;
    cue_arrival_t *arrival = CUE_OWNER(alarm, entrance_t, alarm)->arrival;
    const cue_past_job_t *job = arrival->job;
    self->prediction->jobs[arrival->index].period.start_us = cue_sim_now_us(self->world);
    if (arrival->last == NULL) {
        pass_over(self, arrival, cue_sim_now_us(self->world));
        return;
    }
    for (; self->defined <= arrival->last->index; self->defined++)
        define(self, self->script->steps.items[self->defined]);
    const cue_property_t properties[] = {{"spark.scheduler.pool", job->pool},
                                         {"spark.job.description", job->name},
                                         {"spark.jobGroup.id", job->group}};
    CUE_PACK(self->heap, &self->frame, job_submit, self->submitted.count, dataset_of(arrival->last),
             .streamed = true, .properties = {properties, job->group[0] != '\0' ? 3 : 2});
    CUE_PUSH(self->heap, &self->submitted, arrival);
    let_go(self, arrival->last);
    if (self->runtime->send(self->runtime, cue_buffer_bytes(&self->frame)) != 0)
        cue_heap_exhausted(self->heap);
    cue_buffer_reset(&self->frame);
}

/* ---- What the simulator asks and tells ---- */

static void deliver(void *context, cue_bytes_t frame) {
    player_t *self = context;
    cue_cursor_t cursor = cue_cursor(frame, &self->decoded);
    for (cue_event_t event; cursor.at < cursor.end; cue_arena_reset(&self->decoded)) {
        if (!cue_unpack_event(&cursor, &event) || event.type == CUE_EV_ENGINE_FAILED)
            cue_heap_exhausted(self->heap);
        if (event.type != CUE_EV_JOB_ENDED) continue;
        const cue_arrival_t *arrival = self->submitted.items[event.job_ended.job];
        if (event.job_ended.code != 0)
            self->prediction->jobs[arrival->index].failure =
                cue_copy_text(self->heap, event.job_ended.message);
        end_job(self, arrival, cue_sim_now_us(self->world));
    }
}

static void overhear(void *context, cue_address_t to, const cue_event_t *event) {
    player_t *self = context;
    if (event->type == CUE_EV_SET_RETIRED) cue_map_remove(&self->by_set, event->set_retired.set);
    if (event->type != CUE_EV_SET_SUBMIT) return;
    cue_cursor_t cursor = cue_cursor(event->set_submit.plan, &self->decoded);
    cue_plan_t plan;
    if (!cue_unpack_plan(&cursor, &plan)) cue_heap_exhausted(self->heap);
    cue_step_t *step = step_of(self, CUE_LAST(&plan.recipes).id);
    cue_arena_reset(&self->decoded);
    cue_map_put(self->heap, &self->by_set, event->set_submit.set, step);
    cue_sim_delay(self->world, event->from, to, step->lead_us);
}

static cue_sim_act_t act(void *context, const cue_ev_slot_run_t *order) {
    player_t *self = context;
    const cue_step_t *step = cue_map_get(&self->by_set, order->set);
    bool is_copy = cue_map_remove(&self->copies, order->task) != NULL;
    if (step == NULL || step->parts.count == 0) return (cue_sim_act_t){0};
    return cue_part_act(self->history, step, &step->parts.items[order->partition], is_copy);
}

static void note_stage(player_t *self, const cue_ev_notice_t *notice) {
    cue_step_t *step = step_of(self, notice->dataset);
    cue_played_step_t *played = &self->prediction->steps[step->index];
    if (notice->kind == CUE_STAGE_STARTED) {
        cue_map_put(self->heap, &self->by_stage, notice->stage, step);
        *played = (cue_played_step_t){{notice->time_us, notice->time_us}, CUE_NEVER};
    }
    played->period.end_us = notice->time_us;
}

static void note_task(player_t *self, cue_ev_notice_t *notice) {
    cue_step_t *step = cue_map_get(&self->by_stage, notice->stage);
    cue_played_step_t *played = &self->prediction->steps[step->index];
    played->launched_us = CUE_MIN(played->launched_us, notice->time_us);
    played->longest_us = CUE_MAX(played->longest_us, notice->duration_us);
    self->prediction->busy_us += notice->duration_us;
    if (notice->kind == CUE_TASK_STARTED && notice->speculative) {
        cue_map_put(self->heap, &self->copies, notice->task, step);
        self->prediction->copies++;
    }
    if (step->parts.count == 0) return;
    const cue_part_t *part = &step->parts.items[notice->partition];
    notice->partition = part->attempts->partition;
    if (notice->kind == CUE_TASK_ENDED && notice->outcome == CUE_SUCCEEDED) {
        notice->outcome = cue_part_ending(part);
        notice->message = CUE_AS_RECORDED;
    }
}

/* The predicted log has the recorded numbers of jobs and partitions, and the recorded endings. */
static void notify(void *context, const cue_ev_notice_t *heard) {
    player_t *self = context;
    cue_ev_notice_t notice = *heard;
    if (notice.kind == CUE_JOB_STARTED || notice.kind == CUE_JOB_ENDED) {
        const cue_past_job_t *job = self->submitted.items[notice.job]->job;
        notice.job = job->id;
        if (notice.code == 0)
            notice.code = cue_code_to_wire(job->code), notice.message = job->message;
    } else if (notice.kind == CUE_STAGE_STARTED || notice.kind == CUE_STAGE_ENDED) {
        note_stage(self, &notice);
    } else if (notice.kind == CUE_TASK_STARTED || notice.kind == CUE_TASK_ENDED) {
        note_task(self, &notice);
    } else if (notice.kind == CUE_WARNING && self->warnings++ < MOST_WARNINGS) {
        cue_cli_warn(NULL, notice.message);
    }
    record(self, &notice);
}

/* ---- The whole ---- */

static void prepare(player_t *self) {
    const cue_script_t *script = self->script;
    self->prediction->jobs = CUE_NEW_ARRAY(self->heap, cue_played_job_t, script->jobs);
    self->prediction->steps = CUE_NEW_ARRAY(self->heap, cue_played_step_t, script->steps.count);
    self->uses = CUE_NEW_ARRAY(self->heap, uint32_t, script->steps.count);
    CUE_EACH(step, &script->steps) {
        self->uses[(*step)->index] = (*step)->endings;
        CUE_EACH(parent, &(*step)->parents) self->uses[(*parent)->index]++;
        CUE_EACH(part, &(*step)->parts) part->played = 0;
    }
    self->entrances = CUE_NEW_ARRAY(self->heap, entrance_t, script->jobs);
    for (size_t i = 0; i < script->jobs; i++) {
        entrance_t *entrance = &self->entrances[i];
        entrance->arrival = &script->arrivals[i];
        cue_agenda_enrol(&self->agenda, self->heap, &entrance->alarm, submit);
        if (entrance->arrival->awaited.count == 0)
            cue_agenda_set(
                &self->agenda, &entrance->alarm,
                cue_since_start_us(self->history, entrance->arrival->job->period.start_us));
    }
    CUE_EACH(guest, &self->prediction->cast)
        if (cue_sim_invite(self->world, guest) != 0) cue_heap_exhausted(self->heap);
}

static void run(player_t *self) {
    while (self->ended < self->script->jobs && self->code == 0) {
        cue_alarm_t *next = cue_agenda_first(&self->agenda);
        uint64_t now_us = cue_sim_now_us(self->world);
        if (next != NULL && next->at_us <= now_us) {
            cue_agenda_clear(&self->agenda, next);
            next->ring(self, next);
        } else if (!self->runtime->advance(self->runtime,
                                           next != NULL ? next->at_us - now_us : CUE_NEVER)) {
            self->code = cue_error_set(self->error, CUE_EFAILED,
                                       "the replay is stuck: in a week of its time no task ended");
        }
    }
}

static int open_log(player_t *self, const char *path) {
    const cue_settings_t *settings = &self->prediction->settings;
    const cue_application_t *recorded = &self->history->application;
    self->application =
        (cue_application_t){.name = cue_format(self->heap, "%s (predicted)",
                                               recorded->name != NULL ? recorded->name : "replay"),
                            .id = cue_format(self->heap, "%s-predicted",
                                             recorded->id != NULL ? recorded->id : "replay"),
                            .user = recorded->user,
                            .epoch_us = recorded->epoch_us,
                            .is_fair = settings->scheduler_mode == CUE_FAIR,
                            .properties = self->prediction->chosen,
                            .pools = settings->pools};
    self->log = CUE_NEW(self->heap, cue_log_file_t);
    return cue_log_file_open(self->log, path, &self->application, self->error);
}

int cue_script_play(cue_script_t *script, cue_prediction_t *prediction, const char *out,
                    cue_error_t *error) {
    static const cue_functions_t NO_FUNCTIONS;
    cue_heap_t *heap = &script->history->heap;
    player_t self = {script, script->history, prediction, heap, error, .decoded.heap = heap};
    prediction->settings.listening = true;
    prediction->settings.detail = CUE_DETAIL_TASKS;
    if (out != NULL && open_log(&self, out) != 0) return error->code;
    self.runtime = cue_sim_start(
        &(cue_client_t){&prediction->settings, &NO_FUNCTIONS, &self, deliver, notify}, error);
    if (self.runtime == NULL) cue_heap_exhausted(heap);
    self.world =
        cue_sim_direct(self.runtime, &(cue_direction_t){.executors_per_host = 1,
                                                        .observer = {&self, .said = overhear},
                                                        .script = act});
    prepare(&self);
    run(&self);
    self.runtime->stop(self.runtime);
    cue_map_free(&self.by_stage);
    cue_free(self.entrances);

    cue_error_t closing;
    if (self.log != NULL && cue_log_file_close(self.log, 0, &closing) != 0 && self.code == 0)
        self.code = cue_error_set(error, closing.code, "%s", closing.message);
    return self.code;
}
