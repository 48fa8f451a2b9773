/* What a run prints: its last stages in the file's order, and their partitions in theirs. A
 * partition is printed as soon as those before it have been, or will never come. */
#include "run/state.h"

/* The next partition that has something to print; no entry if that is not known yet. */
static cue_entry_t next_entry(cue_run_t *run) {
    cue_printer_t *self = &run->printer;
    for (; self->leg < run->file.legs.count; self->leg++, self->partition = 0) {
        const cue_leg_t *leg = &run->legs[self->leg];
        if (!leg->plan->prints) continue;
        const bool passes_gaps = leg->state > CUE_LEG_RUNNING && run->request.keeps_going &&
                                 leg->state != CUE_LEG_CANCELLED;
        while (self->partition < leg->count) {
            const cue_entry_t entry = leg->entries[self->partition];
            if (entry.offset == 0 && !passes_gaps) return entry;
            self->partition++;
            if (entry.offset != 0 && !entry.is_empty) return entry;
        }
        if (leg->state != CUE_LEG_SUCCEEDED && !passes_gaps) break;
    }
    return (cue_entry_t){0};
}

/* Returns 1, 0 if there is nothing to print yet, or a code. */
static int open_next(cue_run_t *run, cue_error_t *error) {
    cue_printer_t *self = &run->printer;
    const size_t leg_before = self->leg;
    cue_runs_lock(run->runs);
    const cue_entry_t entry = next_entry(run);
    cue_runs_unlock(run->runs);
    if (self->leg != leg_before) cue_journal_close(&self->journal);
    if (entry.offset == 0) return 0;
    const char *folder = run->legs[self->leg].folder;
    cue_receipt_t receipt;
    if ((!self->journal.is_open && cue_journal_open(&self->journal, folder, error) != 0) ||
        cue_journal_read(&self->journal, entry, &receipt, error) != 0 ||
        cue_replay_open(&self->replay, &receipt, folder, error) != 0)
        return error->code;
    return 1;
}

int cue_run_read(cue_run_t *self, char *out, int capacity, cue_error_t *error) {
    int filled = 0, code = 1;
    while (filled < capacity && code > 0) {
        code = cue_replay_read(&self->printer.replay, out + filled, capacity - filled, error);
        if (code > 0) filled += code;
        if (code == 0) code = open_next(self, error);
    }
    return code < 0 ? code : filled;
}
