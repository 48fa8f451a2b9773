/* The ways in which a task body fails. */
#include "data/task.h"

#include "data/records.h"

static int __attribute__((format(printf, 4, 0)))
fail(cue_body_t *body, cue_outcome_t outcome, cue_code_t code, const char *format,
     va_list arguments) {
    if (body->error->code != 0) return body->error->code;
    body->failing_as = outcome;
    return cue_error_vset(body->error, code, format, arguments);
}

int cue_body_fail(cue_body_t *body, cue_outcome_t outcome, cue_code_t code, const char *format,
                  ...) {
    va_list arguments;
    va_start(arguments, format);
    int result = fail(body, outcome, code, format, arguments);
    va_end(arguments);
    return result;
}

int cue_fail(cue_task_t *task, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int code = fail(task->body, CUE_RAISED, CUE_EFAILED, format, arguments);
    va_end(arguments);
    return code;
}

int cue_fail_for_good(cue_task_t *task, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int code = fail(task->body, CUE_UNRETRYABLE, CUE_EFAILED, format, arguments);
    va_end(arguments);
    return code;
}

int cue_task_attach(cue_task_t *task, cue_bytes_t attachment) {
    enum { MOST_BYTES = 16 << 20 };
    cue_body_t *body = task->body;
    if (body->report_heap == NULL) return 0; /* The driver's merging has no report. */
    if (attachment.size > MOST_BYTES)
        return cue_body_fail(body, CUE_UNRETRYABLE, CUE_EUSAGE,
                             "function '%s' attached %zu bytes; the limit is 16 MiB",
                             task->call->function.name, attachment.size);
    body->attachment.count = 0;
    if (cue_try_append(body->report_heap, &body->attachment, attachment)) return 0;
    return cue_body_no_memory(body);
}

int cue_body_no_memory(cue_body_t *body) {
    return body->error->code != 0 ? body->error->code : cue_error_no_memory(body->error);
}

int cue_body_stopped(cue_body_t *body) {
    return cue_body_fail(body, CUE_KILLED, CUE_ECANCELLED, "the task was told to stop");
}

int cue_body_adopt(cue_body_t *body, int code) {
    return cue_body_fail(body, CUE_RAISED, code, "%s", body->aside->message);
}

int cue_body_name_host(cue_body_t *body) {
    cue_error_t *error = body->error;
    return cue_error_set(error, error->code, "%s (on host %s)", error->message,
                         body->io->self.host);
}

int cue_task_fail_unexplained(cue_task_t *task, int returned) {
    return cue_fail(task, "function '%s' returned %d", task->call->function.name, returned);
}

int cue_task_check_size(cue_task_t *task, size_t key_size, size_t value_size) {
    if (cue_record_fits(key_size, value_size)) return 0;
    return cue_body_fail(task->body, CUE_UNRETRYABLE, CUE_EUSAGE,
                         "function '%s' made a key of %zu bytes with a value of %zu; a record "
                         "holds at most 1 GiB",
                         task->call->function.name, key_size, value_size);
}
