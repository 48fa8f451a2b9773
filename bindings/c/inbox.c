/* Events for the caller. A job that is not running any more ignores its late ones. */
#include "engine.h"

#include "job.h"

static void take_event(cue_engine_t *engine, const cue_event_t *event) {
    cue_job_t *job;
    switch (event->type) {
    case CUE_EV_JOB_RESULT:
        job = cue_map_get(&engine->running, event->job_result.job);
        if (job != NULL) cue_results_take(job, &event->job_result);
        break;
    case CUE_EV_PARTITION_FAILED:
        job = cue_map_get(&engine->running, event->partition_failed.job);
        if (job != NULL) cue_results_take_failure(job, &event->partition_failed);
        break;
    case CUE_EV_JOB_ENDED:
        job = cue_map_get(&engine->running, event->job_ended.job);
        if (job == NULL) break;
        /* Without the memory for it, the message alone must do. */
        (void)cue_try_append(&job->heap, &job->attachment, event->job_ended.attachment);
        cue_job_decide(job, cue_code_from_wire(event->job_ended.code), event->job_ended.message);
        break;
    case CUE_EV_ACCUMULATED: cue_accumulator_take(engine, &event->accumulated.update); break;
    case CUE_EV_WHY_ANSWER: cue_question_answer(engine, &event->why_answer); break;
    case CUE_EV_CAPACITY: engine->cores = event->capacity.cores; break;
    case CUE_EV_ENGINE_FAILED: {
        cue_code_t code = cue_code_from_wire(event->engine_failed.code);
        cue_engine_fail(engine, code != CUE_OK ? code : CUE_EFAILED, event->engine_failed.message);
        break;
    }
    default: break;
    }
}

static void fail_to_decode(cue_engine_t *engine, const char *fault) {
    char message[128];
    snprintf(message, sizeof message, "cannot read a message from the stage scheduler: %s", fault);
    cue_engine_fail(engine, fault == cue_fault_no_memory ? CUE_ENOMEM : CUE_ESYSTEM, message);
}

void cue_engine_deliver(void *context, cue_bytes_t frame) {
    cue_engine_t *engine = context;
    cue_engine_lock(engine);
    if (frame.size == 0) {
        cue_engine_fail(engine, CUE_ENOMEM, "out of memory: a message of the engine was lost");
    } else {
        cue_cursor_t cursor = cue_cursor(frame, &engine->decoded);
        cue_event_t event;
        while (cursor.at < cursor.end && cue_unpack_event(&cursor, &event))
            take_event(engine, &event);
        if (cursor.fault != NULL) fail_to_decode(engine, cursor.fault);
        cue_arena_reset(&engine->decoded);
    }
    cue_engine_unlock(engine);
}
