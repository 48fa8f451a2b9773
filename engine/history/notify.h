/* How machines tell history what happened, at no cost when nobody listens. */
#pragma once

#include "base/outbox.h"
#include "config/settings.h"

static inline cue_detail_t cue_detail_of(cue_notice_kind_t kind) {
    switch (kind) {
    case CUE_TASK_STARTED:
    case CUE_TASK_ENDED: return CUE_DETAIL_TASKS;
    case CUE_WARNING:
    case CUE_EXECUTOR_LOST:
    case CUE_EXCLUDED:
    case CUE_READMITTED:
    case CUE_FAULT_INJECTED: return CUE_DETAIL_WARNINGS;
    default: return CUE_DETAIL_STAGES;
    }
}

static inline bool cue_is_heard(const cue_settings_t *settings, cue_notice_kind_t kind) {
    return settings->listening && settings->detail >= cue_detail_of(kind);
}

/* CUE_NOTIFY(outbox, settings, CUE_JOB_STARTED, .time_us = now_us, .job = 3) */
#define CUE_NOTIFY(outbox, settings, what, ...)                                                    \
    (cue_is_heard(settings, what)                                                                  \
         ? CUE_SEND(outbox, CUE_HISTORY, notice, .kind = (what), __VA_ARGS__)                      \
         : (void)0)
