/* What a run waits for. The engine says it in its own numbers, which mean nothing to the user. */
#include "run/state.h"

#include "shown.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

static void name_job(FILE *out, const cue_runs_t *runs, int64_t id) {
    const cue_leg_t *leg = cue_map_get(&runs->legs, (uint64_t)id);
    if (leg == NULL) return (void)fputs("a job that is ending", out);
    fprintf(out, "job %" PRId64 " (%s)", leg->run->number, cue_shown(leg->run->file.name).text);
}

static void name_stage(FILE *out, const cue_runs_t *runs, int64_t id) {
    CUE_EACH_LINKED(cue_run_t, run, &runs->runs, link)
        for (size_t i = 0; i < run->file.stages.count; i++)
            if (run->headcounts[i].stage == id + 1)
                return (void)fprintf(out, "stage '%s'", run->headcounts[i].name);
    fputs("stage of input", out);
}

static bool take_number(const char **at, const char *word, int64_t *number) {
    const size_t size = strlen(word);
    if (strncasecmp(*at, word, size) != 0 || !isdigit((unsigned char)(*at)[size])) return false;
    char *end;
    *number = strtoll(*at + size, &end, 10);
    *at = end;
    return true;
}

static void translate(FILE *out, const cue_runs_t *runs, const char *sentence) {
    for (int64_t id; *sentence != '\0';) {
        if (take_number(&sentence, "job ", &id))
            name_job(out, runs, id);
        else if (take_number(&sentence, "stage ", &id))
            name_stage(out, runs, id);
        else
            fputc(*sentence++, out);
    }
}

static void explain(FILE *out, const cue_leg_t *leg) {
    char sentence[CUE_MESSAGE_BYTES / 2];
    if (leg->job != NULL && cue_job_why(leg->job, sentence, sizeof sentence) == 0)
        return translate(out, leg->run->runs, sentence);
    const cue_stage_t *awaited = cue_leg_awaited(leg);
    fprintf(out, "stage '%s' ", leg->plan->first->name);
    if (leg->state == CUE_LEG_RUNNING)
        fputs("is listing or publishing its files", out);
    else if (awaited != NULL)
        fprintf(out, "waits for stage '%s' to finish", awaited->name);
    else
        fputs("waits for other stages of its job to end", out);
}

json_t *cue_run_why(cue_run_t *self, bool and_later_legs) {
    json_t *sentences = json_array();
    cue_runs_lock(self->runs);
    for (size_t i = 0; i < self->file.legs.count; i++) {
        char line[CUE_MESSAGE_BYTES] = "";
        const cue_leg_state_t state = self->legs[i].state;
        if (state != CUE_LEG_RUNNING && !(state == CUE_LEG_WAITING && and_later_legs)) continue;
        FILE *out = fmemopen(line, sizeof line - 1, "w");
        if (out == NULL) break;
        explain(out, &self->legs[i]);
        fclose(out);
        json_array_append_new(sentences, cue_json_text(line));
    }
    cue_runs_unlock(self->runs);
    return sentences;
}
