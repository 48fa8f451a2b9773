/* Notices as users see them. */
#include "conf.h"

#include "history/notify.h"
#include <inttypes.h>

/* The numbers that apply to each kind. The wire has no -1 to mark the others with. */
enum { JOB = 1, STAGE = 2, RUN = 4, TASK = 8, EXECUTOR = 16, COUNT = 32, DURATION = 64 };
static const unsigned APPLIES[CUE_FAULT_INJECTED + 1] = {
    [CUE_JOB_STARTED] = JOB | COUNT,
    [CUE_JOB_ENDED] = JOB | COUNT | DURATION,
    [CUE_STAGE_PLANNED] = JOB | STAGE | COUNT,
    [CUE_STAGE_STARTED] = JOB | STAGE | RUN | COUNT,
    [CUE_STAGE_ENDED] = JOB | STAGE | RUN | COUNT | DURATION,
    [CUE_TASK_STARTED] = JOB | STAGE | RUN | TASK | EXECUTOR,
    [CUE_TASK_ENDED] = JOB | STAGE | RUN | TASK | EXECUTOR | DURATION,
    [CUE_EXECUTOR_JOINED] = EXECUTOR | COUNT,
    [CUE_EXECUTOR_LOST] = EXECUTOR,
    [CUE_EXCLUDED] = EXECUTOR,
    [CUE_READMITTED] = EXECUTOR,
    [CUE_FAULT_INJECTED] = EXECUTOR,
};

static const char *or_empty(const char *text) { return text != NULL ? text : ""; }

void cue_listener_tell(const cue_listener_t *listener, const cue_ev_notice_t *notice) {
    if (listener->function == NULL || listener->detail < cue_detail_of(notice->kind)) return;
    const unsigned has = APPLIES[notice->kind];
    const cue_notice_t told = {
        .kind = notice->kind,
        .code = cue_code_from_wire(notice->code),
        .message = or_empty(notice->message),
        .name = or_empty(notice->name),
        .pool = or_empty(notice->pool),
        .host = or_empty(notice->host),
        .time_us = (int64_t)notice->time_us,
        .duration_us = has & DURATION ? (int64_t)notice->duration_us : -1,
        .job = has & JOB ? (int64_t)notice->job : -1,
        .stage = has & STAGE ? (int64_t)notice->stage : -1,
        .task = has & TASK ? (int64_t)notice->task : -1,
        .stage_attempt = has & RUN ? (int)notice->stage_attempt : -1,
        .attempt = has & TASK ? (int)notice->attempt : -1,
        .partition = has & TASK ? (int)notice->partition : -1,
        .executor = (has & EXECUTOR) && notice->executor > 0 ? (int)notice->executor : -1,
        .count = has & COUNT ? (int)notice->count : -1,
        .locality = notice->locality,
        .speculative = notice->speculative};
    listener->function(listener->context, &told);
}

/* ---- Printing ---- */

static void print_subject(FILE *out, const cue_notice_t *notice) {
    if (notice->task >= 0)
        fprintf(out, "task %" PRId64 " (stage %" PRId64 ", partition %d, attempt %d%s)",
                notice->task, notice->stage, notice->partition, notice->attempt,
                notice->speculative ? ", speculative" : "");
    else if (notice->stage_attempt > 0)
        fprintf(out, "stage %" PRId64 ".%d", notice->stage, notice->stage_attempt);
    else if (notice->stage >= 0)
        fprintf(out, "stage %" PRId64, notice->stage);
    else if (notice->job >= 0)
        fprintf(out, "job %" PRId64, notice->job);
    else if (notice->executor >= 0)
        fprintf(out, "executor %d on %s", notice->executor, notice->host);
    else
        fprintf(out, "host %s", notice->host);
    if (notice->task < 0 && notice->name[0] != '\0') fprintf(out, " (%s)", notice->name);
}

static void print_count(FILE *out, const char *verb, int count, const char *unit) {
    fprintf(out, " %s with %d %s%s", verb, count, unit, count == 1 ? "" : "s");
}

static void print_end(FILE *out, const cue_notice_t *notice) {
    const char *how = notice->code == CUE_ECANCELLED ? "was cancelled after" : "failed after";
    fprintf(out, " %s %.1f ms", notice->code == CUE_OK ? "finished in" : how,
            (double)notice->duration_us / 1000);
}

static void print_predicate(FILE *out, const cue_notice_t *notice) {
    switch (notice->kind) {
    case CUE_JOB_STARTED: print_count(out, "started", notice->count, "partition"); break;
    case CUE_STAGE_PLANNED: print_count(out, "planned", notice->count, "task"); break;
    case CUE_STAGE_STARTED: print_count(out, "started", notice->count, "task"); break;
    case CUE_EXECUTOR_JOINED: print_count(out, "joined", notice->count, "core"); break;
    case CUE_TASK_STARTED: fprintf(out, " started on executor %d", notice->executor); break;
    case CUE_EXECUTOR_LOST: fputs(" was lost", out); break;
    case CUE_EXCLUDED: fputs(" is excluded", out); break;
    case CUE_READMITTED: fputs(" is readmitted", out); break;
    default: print_end(out, notice);
    }
}

void cue_print_notice(void *file, const cue_notice_t *notice) {
    FILE *out = file != NULL ? file : stderr;
    flockfile(out);
    if (notice->kind == CUE_WARNING || notice->kind == CUE_FAULT_INJECTED) {
        fputs(notice->kind == CUE_WARNING ? "warning" : "injected fault", out);
    } else {
        print_subject(out, notice);
        print_predicate(out, notice);
    }
    fprintf(out, "%s%s\n", notice->message[0] != '\0' ? ": " : "", notice->message);
    funlockfile(out);
}
