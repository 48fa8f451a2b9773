/* A job file as --dry-run shows it. */
#include "jobfile/jobfile.h"

#include "shown.h"
#include <inttypes.h>

enum { MOST_TEXTS_SHOWN = 8 };

static void print_texts(FILE *out, const char *label, const cue_texts_t *texts) {
    if (texts->count == 0) return;
    fprintf(out, "    %-11s", label);
    for (size_t i = 0; i < CUE_MIN(texts->count, MOST_TEXTS_SHOWN); i++)
        fprintf(out, "%s%s", i > 0 ? ", " : "", cue_shown(texts->items[i]).text);
    if (texts->count > MOST_TEXTS_SHOWN) fprintf(out, ", ... (%zu in all)", texts->count);
    fputc('\n', out);
}

static void print_stages(FILE *out, const char *label, const cue_stages_t *stages,
                         const char *remark) {
    if (stages->count == 0) return;
    fprintf(out, "    %-11s", label);
    CUE_EACH(stage, stages) fprintf(out, "%s%s", stage > stages->items ? ", " : "", (*stage)->name);
    fprintf(out, "%s\n", remark);
}

static void print_feed(FILE *out, const cue_stage_t *stage, const cue_leg_plan_t *leg) {
    print_stages(out, "after", &stage->after, "");
    print_stages(out, "from", &stage->from,
                 stage == leg->first ? " (committed)"
                 : stage->shuffles   ? ""
                                     : " (pipelined)");
    print_texts(out,
                stage->feed == CUE_FEED_LIST   ? "foreach"
                : stage->feed == CUE_FEED_GLOB ? "glob"
                                               : "input",
                &stage->texts);
    if (stage->feed == CUE_FEED_RANGE) fprintf(out, "    range      %d\n", stage->range);
    if (stage->shuffles) fputs("    shuffle    by the text before the first tab\n", out);
    if (stage->partitions > 0) fprintf(out, "    partitions %d\n", stage->partitions);
}

static void print_options(FILE *out, const cue_stage_t *stage) {
    if (stage->timeout_ms > 0) fprintf(out, "    timeout    %" PRId64 " ms\n", stage->timeout_ms);
    if (stage->retries >= 0) fprintf(out, "    retries    %d\n", stage->retries);
    if (stage->cpus > 0) fprintf(out, "    cpus       %d\n", stage->cpus);
    CUE_EACH(resource, &stage->resources)
        fprintf(out, "    resource   %d %s\n", resource->amount, resource->name);
    print_texts(out, "prefer", &stage->hosts);
    print_texts(out, "env", &stage->environment);
    if (stage->speculates) fputs("    speculate  true\n", out);
    if (!stage->is_deterministic) fputs("    deterministic false\n", out);
}

static void print_command(FILE *out, const char *command) {
    for (const char *line = command; *line != '\0';) {
        size_t size = strcspn(line, "\n");
        fprintf(out, "    %-11s%.*s\n", line == command ? "run" : "", (int)size, line);
        line += size + (line[size] == '\n');
    }
}

void cue_jobfile_describe(const cue_jobfile_t *job, FILE *out) {
    CUE_EACH(leg, &job->legs) {
        fprintf(out, "%s, part %td of %zu\n", cue_shown(job->name).text, leg - job->legs.items + 1,
                job->legs.count);
        for (const cue_stage_t *stage = leg->first; stage != NULL; stage = stage->next) {
            fprintf(out, "  %s\n", stage->name);
            print_feed(out, stage, leg);
            print_options(out, stage);
            print_command(out, stage->command);
        }
        fprintf(out, "    stdout     %s%s\n",
                leg->last->output != NULL ? "is saved in "
                : leg->prints             ? "is printed"
                                          : "is committed",
                leg->last->output != NULL ? cue_shown(leg->last->output).text : "");
    }
}
