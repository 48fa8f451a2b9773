/* The job file's reader. A refusal must name a line, and what it takes must be cut into legs that
 * hold each stage once. */
#include "fuzz.h"

#include "jobfile/jobfile.h"
#include <ctype.h>
#include <stdlib.h>

static void check_legs(const cue_jobfile_t *job) {
    size_t placed = 0;
    CUE_EACH(leg, &job->legs)
        for (const cue_stage_t *stage = leg->first; stage != NULL; stage = stage->next) {
            placed++;
            assert(placed <= job->stages.count && &job->legs.items[stage->leg] == leg);
            assert((stage->next == NULL) == (stage == leg->last) && stage->command[0] != '\0');
            /* Nothing may run an item again, or read what was never committed. */
            assert(stage == leg->last || (!cue_stage_has_items(stage) && stage->output == NULL &&
                                          stage->readers == 1 && stage->followers == 0));
        }
    assert(placed == job->stages.count);
}

static void describe(const cue_jobfile_t *job) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    cue_jobfile_describe(job, out);
    fclose(out);
    assert(size > 0);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    cue_jobfile_t job;
    cue_error_t error = {0};
    if (cue_jobfile_parse(&job, "job", cue_bytes(data, size), &error) == 0) {
        check_legs(&job);
        describe(&job);
    } else {
        assert(error.code == CUE_EINPUT && strncmp(error.message, "job:", 4) == 0 &&
               isdigit((unsigned char)error.message[4]));
    }
    cue_jobfile_clear(&job);
    return 0;
}
