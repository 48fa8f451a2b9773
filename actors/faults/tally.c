#include "faults/tally.h"

typedef struct {
    cue_fault_tally_t *tally;
    const cue_settings_t *settings;
    cue_error_t *error;
    int code;
} opening_t;

static void parse(void *context) {
    opening_t *self = context;
    self->code =
        cue_fault_plan_parse(self->settings, &self->tally->heap, &self->tally->plan, self->error);
}

int cue_fault_tally_open(cue_fault_tally_t *tally, const cue_settings_t *settings,
                         cue_error_t *error) {
    tally->wanted = cue_faults_wanted(settings);
    opening_t opening = {tally, settings, error};
    return cue_guard(&tally->heap, parse, &opening) ? opening.code : cue_error_no_memory(error);
}

void cue_fault_tally_note(cue_fault_tally_t *tally, const cue_ev_notice_t *notice) {
    if (notice->kind != CUE_FAULT_INJECTED || notice->count > CUE_PLAN_MOST_FAULTS) return;
    tally->any_struck = tally->struck[notice->count] = true;
}

void cue_fault_tally_report(const cue_fault_tally_t *tally, const cue_client_t *client) {
    char message[300];
    cue_ev_notice_t warning = {.kind = CUE_WARNING, .message = message};
    CUE_EACH(fault, &tally->plan) {
        snprintf(message, sizeof message,
                 "the fault '%.200s' never struck: its stage, task or executor did not come",
                 fault->sentence);
        if (!tally->struck[fault->number]) client->notify(client->context, &warning);
    }
    warning.message = "no fault was injected, though stagecue.faults asked for some";
    if (tally->wanted && !tally->any_struck) client->notify(client->context, &warning);
}
