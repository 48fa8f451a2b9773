/* Cancelling jobs, and asking why they wait. */
#include "job.h"

/* ---- Cancelling ---- */

static int cancel(cue_engine_t *engine, cue_ev_cancel_t order) {
    if (engine == NULL) return cue_missing("engine");
    cue_engine_lock(engine);
    bool sent = cue_engine_send(engine, CUE_EV_CANCEL, &order);
    cue_engine_unlock(engine);
    return sent ? 0 : cue_no_memory();
}

int cue_job_cancel(cue_job_t *job, const char *reason) {
    if (cue_job_check_started(job) != 0) return cue_error_code();
    return cancel(job->engine, (cue_ev_cancel_t){CUE_CANCEL_JOB, job->order.job, .reason = reason});
}

int cue_cancel_stage(cue_engine_t *engine, int64_t stage, const char *reason) {
    if (engine != NULL && stage < 0) return cue_refuse("there is no stage %lld", (long long)stage);
    return cancel(engine, (cue_ev_cancel_t){CUE_CANCEL_STAGE, (uint64_t)stage, .reason = reason});
}

int cue_cancel_group(cue_engine_t *engine, const char *group, bool and_future_jobs,
                     const char *reason) {
    if (engine != NULL && (group == NULL || group[0] == '\0'))
        return cue_refuse("the group to cancel needs a name");
    cue_cancel_scope_t scope = and_future_jobs ? CUE_CANCEL_GROUP_AND_FUTURE : CUE_CANCEL_GROUP;
    return cancel(engine, (cue_ev_cancel_t){scope, .name = group, .reason = reason});
}

int cue_cancel_tag(cue_engine_t *engine, const char *tag, const char *reason) {
    if (engine != NULL && (tag == NULL || tag[0] == '\0' || strchr(tag, ',') != NULL))
        return cue_refuse("a tag must not be empty, nor have a comma");
    return cancel(engine, (cue_ev_cancel_t){CUE_CANCEL_TAG, .name = tag, .reason = reason});
}

int cue_cancel_all(cue_engine_t *engine, const char *reason) {
    return cancel(engine, (cue_ev_cancel_t){CUE_CANCEL_ALL, .reason = reason});
}

/* ---- Why ---- */

typedef struct {
    cue_link_t link;
    const cue_job_t *job;
    uint64_t request;
    char *sentence;
    size_t capacity;
    bool is_answered;
} question_t;

void cue_question_answer(cue_engine_t *engine, const cue_ev_why_answer_t *answer) {
    CUE_EACH_LINKED(question_t, question, &engine->questions, link) {
        if (question->request != answer->request) continue;
        snprintf(question->sentence, question->capacity, "%s", answer->sentence);
        question->is_answered = engine->has_news = true;
    }
}

static bool is_settled(const void *subject) {
    const question_t *question = subject;
    return question->is_answered || question->job->state != CUE_JOB_RUNNING;
}

static int ask(cue_engine_t *engine, question_t *question) {
    question->request = engine->next_question++;
    if (!CUE_TELL(engine, why_ask, question->request, question->job->order.job))
        return cue_no_memory();
    cue_chain_append(&engine->questions, &question->link);
    cue_engine_await(engine, is_settled, question, CUE_FOREVER);
    cue_chain_remove(&engine->questions, &question->link);
    return 0;
}

static bool is_answered(const void *question) {
    return ((const question_t *)question)->is_answered;
}

/* A simulated engine is not asked, since waiting for its answer would move its time. */
void cue_engine_why(cue_engine_t *engine, uint64_t job, char *sentence, size_t capacity) {
    enum { PATIENCE_MS = 1000 };
    cue_engine_lock(engine);
    question_t question = {
        .request = engine->next_question++, .sentence = sentence, .capacity = capacity};
    if (engine->runtime != NULL && engine->runtime->advance == NULL &&
        cue_map_get(&engine->running, job) != NULL &&
        CUE_TELL(engine, why_ask, question.request, job)) {
        cue_chain_append(&engine->questions, &question.link);
        cue_engine_await(engine, is_answered, &question, PATIENCE_MS);
        cue_chain_remove(&engine->questions, &question.link);
    }
    cue_engine_unlock(engine);
}

static const char *describe(cue_job_state_t state) {
    if (state == CUE_JOB_NEW) return "the job has not been started";
    return state == CUE_JOB_DECIDED ? "the job has no more tasks to run, and is about to end"
                                    : "the job has ended";
}

int cue_job_why(cue_job_t *job, char *sentence, size_t capacity) {
    if (job == NULL) return cue_missing("job");
    if (sentence == NULL || capacity == 0) return cue_refuse("there is no room for the sentence");
    question_t question = {.job = job, .sentence = sentence, .capacity = capacity};
    cue_engine_lock(job->engine);
    int code = job->state == CUE_JOB_RUNNING ? ask(job->engine, &question) : 0;
    if (!question.is_answered)
        snprintf(sentence, capacity, "%s", code == 0 ? describe(job->state) : "");
    cue_engine_unlock(job->engine);
    return code;
}
