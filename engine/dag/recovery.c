/* What follows a fetch failure, and what giving a stage up takes with it. */
#include "dag/dag.h"

/* Lets the other failures of the same loss come in, so that one attempt mends them all. */
enum { RESUBMIT_DELAY_US = 200 * 1000 };

static void pause_stage(cue_dag_t *self, cue_dag_stage_t *stage) {
    if (stage->paused) return;
    if (self->paused.count == 0) self->resubmit_at_us = self->now_us + RESUBMIT_DELAY_US;
    cue_wake_at(self->outbox, self->resubmit_at_us);
    stage->paused = true;
    cue_chain_append(&self->paused, &stage->paused_link);
}

void cue_dag_unpause(cue_dag_t *self, cue_dag_stage_t *stage) {
    if (stage->paused) cue_chain_remove(&self->paused, &stage->paused_link);
    stage->paused = false;
}

void cue_dag_resubmit_if_due(cue_dag_t *self) {
    if (self->paused.count == 0) return;
    if (self->resubmit_at_us > self->now_us) {
        cue_wake_at(self->outbox, self->resubmit_at_us);
        return;
    }
    self->found.count = 0;
    CUE_EACH_LINKED(cue_dag_stage_t, stage, &self->paused, paused_link) {
        cue_dag_unpause(self, stage);
        CUE_PUSH(self->heap, &self->found, stage);
    }
    cue_dag_sort_stages(&self->found);
    while (self->found.count > 0) cue_dag_submit(self, CUE_POP(&self->found));
}

bool cue_dag_fail_attempt(cue_dag_t *self, cue_dag_stage_t *stage, const char *cause) {
    cue_dag_end_attempt(self, stage, CUE_EFAILED, cause);
    stage->failed_attempts += !stage->latest_failed;
    stage->latest_failed = true;
    int most = self->settings->max_consecutive_attempts;
    if (stage->failed_attempts < (uint32_t)most + self->spare_attempts) return true;
    cue_dag_abort(self, stage, CUE_EFAILED,
                  "stage %" PRIu64 " (%s) has failed the maximum allowable number of times: %d. "
                  "The last time: %s",
                  stage->id, cue_dag_stage_name(stage), most, cause);
    return false;
}

/* NULL unless the stage does read that block's shuffle. */
static cue_dag_stage_t *writer_of(const cue_dag_stage_t *reader, cue_block_id_t block) {
    CUE_EACH(edge, &reader->parents)
        if (block.kind == CUE_BLOCK_SHUFFLE && edge->parent->shuffle->recipe.id == block.owner)
            return edge->parent;
    return NULL;
}

void cue_dag_fetch_failed(cue_dag_t *self, const cue_dag_set_t *set, const cue_report_t *report) {
    static const cue_failure_t UNEXPLAINED = {.message = "a task could not fetch its input"};
    cue_dag_stage_t *reader = set->stage;
    if (set->attempt + 1 != reader->next_attempt) return;
    const cue_failure_t *failure = report->failure.count > 0 ? report->failure.items : &UNEXPLAINED;
    cue_dag_stage_t *writer = writer_of(reader, failure->missing);
    if (writer != NULL) {
        cue_dag_forget_output(writer->shuffle, failure->missing.part, failure->holder);
        cue_dag_executor_failed_fetch(self, failure->holder, set->epoch);
    }
    if (!cue_dag_fail_attempt(self, reader, failure->message)) return;
    bool is_news = !reader->paused;
    pause_stage(self, reader);
    if (writer == NULL) return;
    pause_stage(self, writer);
    if (is_news && writer->shuffle->outputs.indeterminate && !cue_dag_is_available(writer))
        cue_dag_fail_what_cannot_roll_back(self, writer);
}

/* Lists the result stages that need this one. The map stages on the way stop waiting for it, and
 * run again only if a child asks. One that is available hides what is behind it. */
static void find_dependents(cue_dag_t *self, cue_dag_stage_t *stage, cue_dag_stages_t *results) {
    cue_dag_stages_t *found = &self->found;
    found->count = 0;
    CUE_PUSH(self->heap, found, stage);
    self->mark++;
    while (found->count > 0) {
        stage = CUE_POP(found);
        if (stage->state == CUE_STAGE_WAITING) stage->state = CUE_STAGE_IDLE;
        if (cue_dag_is_available(stage)) {
            cue_dag_wake_children(self, stage);
            continue;
        }
        if (stage->job != NULL) CUE_PUSH(self->heap, results, stage);
        CUE_EACH_LINKED(cue_dag_edge_t, edge, &stage->children, link) {
            if (edge->child->mark != self->mark) CUE_PUSH(self->heap, found, edge->child);
            edge->child->mark = self->mark;
        }
    }
    cue_dag_sort_stages(results);
}

void cue_dag_abort(cue_dag_t *self, cue_dag_stage_t *stage, cue_code_t code, const char *format,
                   ...) {
    va_list arguments;
    va_start(arguments, format);
    char *reason = cue_vformat(self->heap, format, arguments);
    va_end(arguments);
    char *message = cue_format(self->heap, "Job aborted due to stage failure: %s", reason);
    uint64_t id = stage->id;
    cue_dag_end_attempt(self, stage, code, reason);
    cue_dag_unpause(self, stage);
    stage->failed_attempts = 0;

    cue_dag_stages_t results = {0};
    find_dependents(self, stage, &results);
    CUE_EACH(result, &results) cue_dag_end_job(self, (*result)->job, code, message);
    stage = cue_map_get(&self->stages, id);
    if (stage != NULL) cue_dag_kill_sets(self, stage);
    CUE_VECTOR_FREE(&results);
    cue_free(message);
    cue_free(reason);
}
