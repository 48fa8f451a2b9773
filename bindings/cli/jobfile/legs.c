/* Which stages share a job of the engine. */
#include "jobfile/parsing.h"

/* The first stage that this one names and that is not settled, or NULL. */
static const cue_stage_t *awaited(const cue_jobfile_t *job, const cue_stage_t *stage,
                                  const bool *settled) {
    CUE_EACH(other, &stage->from)
        if (!settled[*other - job->stages.items]) return *other;
    CUE_EACH(other, &stage->after)
        if (!settled[*other - job->stages.items]) return *other;
    return NULL;
}

static bool refuse_cycle(cue_parsing_t *self, const cue_stage_t *stuck, const bool *settled) {
    const cue_jobfile_t *job = self->job;
    /* So many steps lead from any stage that is stuck into a cycle. */
    for (size_t i = 0; i < job->stages.count; i++) stuck = awaited(job, stuck, settled);
    const char *cycle = stuck->name;
    const cue_stage_t *stage = stuck;
    do {
        stage = awaited(job, stage, settled);
        cycle = cue_format(self->heap, "%.2000s -> %s", cycle, stage->name);
    } while (stage != stuck);
    return CUE_REFUSE(self, stuck->written,
                      "stages wait for each other in a cycle: %s; remove a 'from' or an 'after'",
                      cycle);
}

static bool check_acyclic(cue_parsing_t *self) {
    const cue_jobfile_t *job = self->job;
    bool *settled = CUE_NEW_ARRAY(self->heap, bool, job->stages.count);
    for (bool moved = true; moved;) {
        moved = false;
        for (size_t i = 0; i < job->stages.count; i++)
            if (!settled[i] && awaited(job, &job->stages.items[i], settled) == NULL)
                moved = settled[i] = true;
    }
    for (size_t i = 0; i < job->stages.count; i++)
        if (!settled[i]) return refuse_cycle(self, &job->stages.items[i], settled);
    return true;
}

/* Whether one task can run both commands, and each gets what it asked for. */
static bool options_match(const cue_stage_t *a, const cue_stage_t *b) {
    if (a->retries != b->retries || a->cpus != b->cpus || a->speculates != b->speculates ||
        a->resources.count != b->resources.count || a->hosts.count != b->hosts.count)
        return false;
    for (size_t i = 0; i < a->resources.count; i++) {
        const cue_amount_t *ours = &a->resources.items[i], *theirs = &b->resources.items[i];
        if (strcmp(ours->name, theirs->name) != 0 || ours->amount != theirs->amount) return false;
    }
    for (size_t i = 0; i < a->hosts.count; i++)
        if (strcmp(a->hosts.items[i], b->hosts.items[i]) != 0) return false;
    return true;
}

static bool continues_leg(const cue_stage_t *reader) {
    if (reader->from.count != 1 || reader->after.count > 0) return false;
    const cue_stage_t *writer = reader->from.items[0];
    if (cue_stage_has_items(writer) || writer->readers > 1 || writer->followers > 0 ||
        writer->output != NULL)
        return false;
    return reader->shuffles || (reader->partitions == 0 && options_match(writer, reader));
}

bool cue_plan_legs(cue_parsing_t *self) {
    cue_jobfile_t *job = self->job;
    if (!check_acyclic(self)) return false;
    CUE_EACH(stage, &job->stages) {
        CUE_EACH(other, &stage->from) (*other)->readers++;
        CUE_EACH(other, &stage->after) (*other)->followers++;
    }
    CUE_EACH(stage, &job->stages)
        if (continues_leg(stage)) stage->from.items[0]->next = stage;
    CUE_EACH(last, &job->stages) {
        if (last->next != NULL) continue;
        cue_leg_plan_t leg = {last, last,
                              last->output == NULL && last->readers + last->followers == 0};
        while (continues_leg(leg.first)) leg.first = leg.first->from.items[0];
        for (cue_stage_t *stage = leg.first; stage != NULL; stage = stage->next)
            stage->leg = job->legs.count;
        CUE_PUSH(self->heap, &job->legs, leg);
    }
    return true;
}
