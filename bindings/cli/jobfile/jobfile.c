/* The top of a job file. */
#include "jobfile/parsing.h"
#include <ctype.h>

enum { LONGEST_NAME_BYTES = 100 };

/* A stage's name is that of a folder too. */
static bool check_name(cue_parsing_t *self, const cue_yaml_t *name) {
    bool fits =
        name->text[0] != '\0' && name->text[0] != '.' && strlen(name->text) <= LONGEST_NAME_BYTES;
    for (const char *at = name->text; *at != '\0'; at++)
        fits = fits && *at != '/' && *at != '|' && !iscntrl((unsigned char)*at);
    return fits || CUE_REFUSE(self, name,
                              "a stage's name has 1 to %d bytes, with no / or |, and no . first",
                              LONGEST_NAME_BYTES);
}

static bool read_name(cue_parsing_t *self, const cue_yaml_t *name) {
    self->key = "name";
    if (name != NULL) return cue_read_text(self, name, "a text", &self->job->name);
    const char *file = basename(self->source.path), *dot = strrchr(file, '.');
    self->job->name =
        cue_format(self->heap, "%.*s",
                   (int)(dot != NULL && dot > file ? (size_t)(dot - file) : strlen(file)), file);
    return true;
}

static bool read_job(cue_parsing_t *self, const cue_yaml_t *root) {
    static const char *const KEYS[] = {"name", "stages", NULL};
    if (root->kind == CUE_YAML_MAP && !cue_check_keys(self, root, "key of a job", KEYS))
        return false;
    const cue_yaml_t *stages = root->kind == CUE_YAML_MAP ? cue_yaml_get(root, "stages") : NULL;
    if (stages == NULL)
        return CUE_REFUSE(self, root, "a job file needs `stages:`, with its stages below that");
    if (!read_name(self, cue_yaml_get(root, "name"))) return false;
    self->key = "stages";
    if (stages->kind != CUE_YAML_MAP || stages->children.count == 0)
        return cue_refuse_form(self, stages,
                               "a map of one or more stages, as in {NAME: {run: COMMAND}}");
    CUE_EACH_ENTRY(entry, stages) {
        if (!check_name(self, entry[0])) return false;
        CUE_PUSH(self->heap, &self->job->stages,
                 (cue_stage_t){.name = entry[0]->text, .written = entry[1]});
    }
    CUE_EACH(stage, &self->job->stages)
        if (!cue_read_stage(self, stage)) return false;
    return cue_plan_legs(self);
}

typedef struct {
    cue_parsing_t parsing;
    const cue_yaml_t *root;
    bool is_read;
} attempt_t;

static void attempt(void *context) {
    attempt_t *self = context;
    self->is_read = read_job(&self->parsing, self->root);
}

int cue_jobfile_parse(cue_jobfile_t *job, const char *path, cue_bytes_t contents,
                      cue_error_t *error) {
    *job = (cue_jobfile_t){.arena.heap = &job->heap};
    attempt_t self = {{{path, &job->arena, error}, job, &job->heap}};
    self.root = cue_yaml_read(&self.parsing.source, contents);
    if (self.root != NULL && !cue_guard(&job->heap, attempt, &self)) cue_error_no_memory(error);
    return self.is_read ? 0 : error->code;
}
