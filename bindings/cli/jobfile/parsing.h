/* What the parts of the job file's reader share. They run under the heap's guard, and each returns
 * false once it has set the error. */
#pragma once

#include "jobfile/jobfile.h"

typedef struct {
    cue_yaml_source_t source;
    cue_jobfile_t *job;
    cue_heap_t *heap;
    const char *key; /* whose value is being read */
} cue_parsing_t;

#define CUE_REFUSE(parsing, node, ...)                                                             \
    cue_yaml_refuse(&(parsing)->source, (node)->line, __VA_ARGS__)

/* ---- values.c ---- */

/* Says that the value must be of another form, such as "a number, as in 4". */
bool cue_refuse_form(cue_parsing_t *self, const cue_yaml_t *node, const char *form);
/* Says that the text is no `what`, and which of the names, ending in NULL, may be meant. */
bool cue_refuse_name(cue_parsing_t *self, const cue_yaml_t *node, const char *what,
                     const char *const *names);
/* Refuses a map with any other keys than these, which end in NULL. */
bool cue_check_keys(cue_parsing_t *self, const cue_yaml_t *map, const char *what,
                    const char *const *names);

bool cue_read_text(cue_parsing_t *self, const cue_yaml_t *node, const char *form,
                   const char **text);
/* One text or a list of them, none empty. */
bool cue_read_texts(cue_parsing_t *self, const cue_yaml_t *node, const char *form,
                    cue_texts_t *texts);
bool cue_read_count(cue_parsing_t *self, const cue_yaml_t *node, int least, int most, int *count);
bool cue_read_flag(cue_parsing_t *self, const cue_yaml_t *node, bool *flag);
/* Whether it has only ASCII letters, digits and these. */
bool cue_is_made_of(const char *text, const char *marks);

/* ---- stage.c ---- */

/* Every stage of the job must have its name by now. */
bool cue_read_stage(cue_parsing_t *self, cue_stage_t *stage);

/* ---- legs.c ---- */

/* Refuses a cycle, and cuts the stages into legs. */
bool cue_plan_legs(cue_parsing_t *self);
