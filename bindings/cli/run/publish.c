/* Output folders. One is gathered beside its place, and appears whole by a rename. */
#include "run/state.h"

#include "disk.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* ---- What may be written ---- */

/* The path with no links, dots or doubled slashes in the part of it that exists. */
static int locate(cue_path_t *path, const char *folder, const char *given, cue_error_t *error) {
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

static int refuse(const cue_run_t *run, const cue_stage_t *stage, const char *why,
                  cue_error_t *error) {
    return cue_error_set(error, CUE_EUSAGE, "%s:%d: the output of stage '%s', %s, %s",
                         run->request.path, cue_yaml_get(stage->written, "output")->line,
                         stage->name, stage->output, why);
}

static int check_apart(const cue_run_t *run, const cue_stage_t *stage, const cue_path_t *outputs,
                       cue_error_t *error) {
    const cue_path_t *output = &outputs[stage - run->file.stages.items];
    cue_path_t folder, state;
    if (locate(&folder, "/", run->request.folder, error) != 0 ||
        locate(&state, "/", run->request.state_folder, error) != 0)
        return error->code;
    if (holds(output, &folder) || holds(output, &state) || holds(&state, output))
        return refuse(run, stage, "overlaps the job's own files; name a folder of its own", error);
    for (const cue_stage_t *other = run->file.stages.items; other < stage; other++, outputs++)
        if (other->output != NULL && (holds(outputs, output) || holds(output, outputs)))
            return refuse(run, stage, "overlaps that of another stage; name a folder of its own",
                          error);
    return 0;
}

int cue_outputs_check_apart(const cue_run_t *run, cue_error_t *error) {
    cue_path_t *outputs = malloc(run->file.stages.count * sizeof *outputs);
    int code = outputs != NULL ? 0 : cue_error_no_memory(error);
    for (size_t i = 0; code == 0 && i < run->file.stages.count; i++) {
        const cue_stage_t *stage = &run->file.stages.items[i];
        if (stage->output == NULL) continue;
        code = locate(&outputs[i], run->request.folder, stage->output, error);
        if (code == 0) code = check_apart(run, stage, outputs, error);
    }
    free(outputs);
    return code;
}

int cue_output_check(const cue_run_t *run, const cue_stage_t *stage, cue_error_t *error) {
    cue_path_t path;
    struct stat info;
    if (stage->output == NULL) return 0;
    if (locate(&path, run->request.folder, stage->output, error) != 0) return error->code;
    if (lstat(path.text, &info) != 0)
        return errno == ENOTDIR ? refuse(run, stage, "lies under a file", error) : 0;
    if (!S_ISDIR(info.st_mode)) return refuse(run, stage, "exists and is no folder", error);
    if (run->request.overwrites) return 0;
    return refuse(run, stage,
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
    if (locate(&inner, run->request.folder, folder, &ignored) != 0) return NULL;
    CUE_EACH(stage, &run->file.stages) {
        if (stage->output == NULL) continue;
        cue_runs_lock(run->runs);
        const bool is_to_come = run->legs[stage->leg].state != CUE_LEG_SUCCEEDED;
        cue_runs_unlock(run->runs);
        if (is_to_come && locate(&output, run->request.folder, stage->output, &ignored) == 0 &&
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
            return refuse(walk->run, stage,
                          cue_format(&walk->heap,
                                     "holds files that stage '%s' reads, and --overwrite would "
                                     "delete them; name a folder of its own",
                                     walk->first->name),
                          &walk->error);
        checked = folder;
    }
    return 0;
}

/* ---- Publishing ---- */

/* 0 for a folder that has no marker. */
static uint64_t stamp_of(cue_walk_t *walk, const char *folder) {
    struct stat info;
    if (stat(cue_format(&walk->heap, "%s/_SUCCESS", folder), &info) != 0) return 0;
    return cue_mix(walk->leg->digest, (uint64_t)cue_modified_ns(&info)) | 1;
}

bool cue_walk_is_published(cue_walk_t *walk) {
    cue_path_t path;
    cue_error_t ignored;
    return walk->last->output != NULL && walk->journal.stamp != 0 &&
           locate(&path, walk->run->request.folder, walk->last->output, &ignored) == 0 &&
           stamp_of(walk, path.text) == walk->journal.stamp;
}

static bool copy_file(const char *from, int to) {
    int file = open(from, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    ssize_t size;
    while ((size = sendfile(to, file, NULL, 1 << 30)) > 0) continue;
    close(file);
    return size == 0;
}

/* With no receipt, the file is empty. */
static int write_part(cue_walk_t *walk, const char *path, const cue_receipt_t *receipt) {
    cue_path_t from;
    const bool has_file = receipt != NULL && cue_receipt_has_file(receipt);
    if (has_file && cue_path_resolve(&from, walk->leg->folder, receipt->rest, &walk->error) != 0)
        return walk->error.code;
    if (has_file && link(from.text, path) == 0) return 0;
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0) return cue_disk_refused(&walk->error, "create", path);
    bool written =
        has_file ? copy_file(from.text, file)
                 : receipt == NULL ||
                       cue_write_all(file, cue_bytes(receipt->rest, cue_receipt_size(receipt)));
    return close(file) == 0 && written ? 0 : cue_disk_refused(&walk->error, "write", path);
}

static int gather(cue_walk_t *walk, const char *staging) {
    cue_error_t *error = &walk->error;
    cue_path_t path;
    if (cue_make_folders(staging, error) != 0) return error->code;
    for (int i = 0; i < walk->leg->count; i++) {
        cue_receipt_t receipt;
        if (walk->run->is_stopping) return cue_error_set(error, CUE_ECANCELLED, "stopped");
        if (cue_journal_read(&walk->journal, walk->leg->entries[i], &receipt, error) != 0 ||
            cue_path_format(&path, error, "%s/part-%05d", staging, i) != 0 ||
            write_part(walk, path.text, &receipt) != 0)
            return error->code;
    }
    if (cue_path_resolve(&path, staging, "_SUCCESS", error) != 0) return error->code;
    return write_part(walk, path.text, NULL);
}

/* rename would replace an empty folder in silence, and NFS has no flag against that. */
static int put_in_place(cue_walk_t *walk, const char *staging, const char *folder) {
    const char *old = cue_format(&walk->heap, "%s.old", staging);
    if (!walk->run->request.overwrites && access(folder, F_OK) == 0)
        return refuse(walk->run, walk->last,
                      "appeared while the stage ran. It is for the command's stdout; have the "
                      "command write its own files elsewhere",
                      &walk->error);
    if (cue_output_check(walk->run, walk->last, &walk->error) != 0) return walk->error.code;
    const bool has_old = walk->run->request.overwrites && rename(folder, old) == 0;
    if (rename(staging, folder) != 0) {
        cue_disk_refused(&walk->error, "publish", folder);
        if (has_old) rename(old, folder);
    } else if (has_old) {
        cue_remove_tree(old);
    }
    return walk->error.code;
}

int cue_walk_publish(cue_walk_t *walk) {
    cue_path_t folder;
    cue_error_t *error = &walk->error;
    if (locate(&folder, walk->run->request.folder, walk->last->output, error) != 0)
        return error->code;
    const char *staging = cue_format(&walk->heap, "%.*s.stagecue-%016" PRIx64,
                                     (int)(cue_path_name(folder.text) - folder.text), folder.text,
                                     cue_mix_text(walk->run->nonce, walk->last->name));
    /* The stamp comes first, or a crash could leave a folder that the journal does not know. */
    if (gather(walk, staging) == 0 &&
        cue_journal_stamp(&walk->journal, stamp_of(walk, staging), error) == 0 &&
        put_in_place(walk, staging, folder.text) == 0)
        return 0;
    cue_remove_tree(staging);
    return error->code;
}
