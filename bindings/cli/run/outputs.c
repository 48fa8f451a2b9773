/* Where a stage's output folder may be. */
#include "run/state.h"

#include "disk.h"
#include <errno.h>
#include <stdlib.h>

int cue_locate(cue_path_t *path, const char *folder, const char *given, cue_error_t *error) {
    cue_path_t rest;
    if (cue_path_resolve(&rest, folder, given, error) != 0) return error->code;
    *path = (cue_path_t){""};
    char *position;
    for (char *name = strtok_r(rest.text, "/", &position); name != NULL;
         name = strtok_r(NULL, "/", &position)) {
        cue_path_t longer;
        if (cue_path_format(&longer, error, "%s/%s", path->text, name) != 0) return error->code;
        if (strcmp(name, "..") == 0 && path->text[0] != '\0')
            *strrchr(path->text, '/') = '\0';
        else if (strcmp(name, ".") != 0 && realpath(longer.text, path->text) == NULL)
            *path = longer;
        if (strcmp(path->text, "/") == 0) path->text[0] = '\0';
    }
    return 0;
}

static bool holds(const cue_path_t *outer, const cue_path_t *inner) {
    const size_t size = strlen(outer->text);
    return strncmp(outer->text, inner->text, size) == 0 &&
           (inner->text[size] == '\0' || inner->text[size] == '/');
}

int cue_output_refuse(const cue_run_t *run, const cue_stage_t *stage, const char *why,
                      cue_error_t *error) {
    return cue_error_set(error, CUE_EUSAGE, "%s:%d: the output of stage '%s', %s, %s",
                         run->request.path, cue_yaml_get(stage->written, "output")->line,
                         stage->name, stage->output, why);
}

static int check_apart(const cue_run_t *run, const cue_stage_t *stage, const cue_path_t *outputs,
                       cue_error_t *error) {
    const cue_path_t *output = &outputs[stage - run->file.stages.items];
    cue_path_t folder, state;
    if (cue_locate(&folder, "/", run->request.folder, error) != 0 ||
        cue_locate(&state, "/", run->request.state_folder, error) != 0)
        return error->code;
    if (holds(output, &folder) || holds(output, &state) || holds(&state, output))
        return cue_output_refuse(run, stage,
                                 "overlaps the job's own files; name a folder of its own", error);
    for (const cue_stage_t *other = run->file.stages.items; other < stage; other++, outputs++)
        if (other->output != NULL && (holds(outputs, output) || holds(output, outputs)))
            return cue_output_refuse(
                run, stage, "overlaps that of another stage; name a folder of its own", error);
    return 0;
}

int cue_outputs_check_apart(const cue_run_t *run, cue_error_t *error) {
    cue_path_t *outputs = malloc(run->file.stages.count * sizeof *outputs);
    int code = outputs != NULL ? 0 : cue_error_no_memory(error);
    for (size_t i = 0; code == 0 && i < run->file.stages.count; i++) {
        const cue_stage_t *stage = &run->file.stages.items[i];
        if (stage->output == NULL) continue;
        code = cue_locate(&outputs[i], run->request.folder, stage->output, error);
        if (code == 0) code = check_apart(run, stage, outputs, error);
    }
    free(outputs);
    return code;
}

int cue_output_check(const cue_run_t *run, const cue_stage_t *stage, cue_error_t *error) {
    cue_path_t path;
    struct stat info;
    if (stage->output == NULL) return 0;
    if (cue_locate(&path, run->request.folder, stage->output, error) != 0) return error->code;
    if (lstat(path.text, &info) != 0)
        return errno == ENOTDIR ? cue_output_refuse(run, stage, "lies under a file", error) : 0;
    if (!S_ISDIR(info.st_mode))
        return cue_output_refuse(run, stage, "exists and is no folder", error);
    if (run->request.overwrites) return 0;
    return cue_output_refuse(
        run, stage,
        run->request.resumes
            ? "already exists, and is not what the stage would write now; add "
              "--overwrite to replace it"
            : "already exists; add --overwrite to replace it, or --resume to keep it",
        error);
}

/* The stage whose output is still to come, and would replace the folder; or NULL. */
static const cue_stage_t *replacer_of(cue_walk_t *walk, const char *folder) {
    const cue_run_t *run = walk->run;
    cue_path_t inner, output;
    cue_error_t ignored;
    if (cue_locate(&inner, run->request.folder, folder, &ignored) != 0) return NULL;
    CUE_EACH(stage, &run->file.stages) {
        if (stage->output == NULL) continue;
        cue_runs_lock(run->runs);
        const bool is_to_come = run->legs[stage->leg].state != CUE_LEG_SUCCEEDED;
        cue_runs_unlock(run->runs);
        if (is_to_come && cue_locate(&output, run->request.folder, stage->output, &ignored) == 0 &&
            holds(&output, &inner))
            return stage;
    }
    return NULL;
}

int cue_walk_check_spared(cue_walk_t *walk) {
    if (!walk->run->request.overwrites) return 0;
    const char *checked = "";
    CUE_EACH(file, &walk->texts) {
        const char *folder =
            cue_format(&walk->heap, "%.*s.", (int)(cue_path_name(*file) - *file), *file);
        const cue_stage_t *stage = strcmp(folder, checked) != 0 ? replacer_of(walk, folder) : NULL;
        if (stage != NULL)
            return cue_output_refuse(
                walk->run, stage,
                cue_format(&walk->heap,
                           "holds files that stage '%s' reads, and --overwrite would "
                           "delete them; name a folder of its own",
                           walk->first->name),
                &walk->error);
        checked = folder;
    }
    return 0;
}
