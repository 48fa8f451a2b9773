/* An output folder is gathered beside its place, synced, and appears whole by a rename. */
#include "run/state.h"

#include "disk.h"
#include <fcntl.h>
#include <inttypes.h>
#include <sys/sendfile.h>
#include <unistd.h>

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
           cue_locate(&path, walk->run->request.folder, walk->last->output, &ignored) == 0 &&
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

typedef int part_fn(cue_walk_t *walk, const char *path, const cue_receipt_t *receipt);

static int each_part(cue_walk_t *walk, const char *folder, part_fn *visit) {
    cue_error_t *error = &walk->error;
    cue_path_t path;
    cue_receipt_t receipt;
    for (int i = 0; i < walk->leg->count; i++)
        if (cue_walk_check_wanted(walk) != 0 ||
            cue_journal_read(&walk->journal, walk->leg->entries[i], &receipt, error) != 0 ||
            cue_path_format(&path, error, "%s/part-%05d", folder, i) != 0 ||
            visit(walk, path.text, &receipt) != 0)
            return error->code;
    return 0;
}

static int sync_part(cue_walk_t *walk, const char *path, const cue_receipt_t *receipt) {
    (void)receipt;
    return cue_sync_path(path, &walk->error);
}

/* The parts are synced once all are written, so that the disk takes them together. */
static int gather(cue_walk_t *walk, const char *staging) {
    cue_error_t *error = &walk->error;
    if (cue_make_folders(staging, error) != 0 || each_part(walk, staging, write_part) != 0 ||
        each_part(walk, staging, sync_part) != 0)
        return error->code;
    const char *marker = cue_format(&walk->heap, "%s/_SUCCESS", staging);
    if (write_part(walk, marker, NULL) != 0 || cue_sync_path(marker, error) != 0)
        return error->code;
    return cue_sync_path(staging, error);
}

/* rename would replace an empty folder in silence, and NFS has no flag against that. */
static int put_in_place(cue_walk_t *walk, const char *staging, const char *folder) {
    const char *old = cue_format(&walk->heap, "%s.old", staging);
    if (!walk->run->request.overwrites && access(folder, F_OK) == 0)
        return cue_output_refuse(
            walk->run, walk->last,
            "appeared while the stage ran. It is for the command's stdout; have the "
            "command write its own files elsewhere",
            &walk->error);
    if (cue_output_check(walk->run, walk->last, &walk->error) != 0) return walk->error.code;
    const bool has_old = walk->run->request.overwrites && rename(folder, old) == 0;
    if (rename(staging, folder) != 0) {
        cue_disk_refused(&walk->error, "publish", folder);
        if (has_old) rename(old, folder);
        return walk->error.code;
    }
    /* The output is whole even if this fails, as it does in a folder that we may not list. */
    cue_error_t ignored;
    cue_sync_path(cue_format(&walk->heap, "%s/..", folder), &ignored);
    if (has_old) cue_remove_tree(old);
    return 0;
}

int cue_walk_publish(cue_walk_t *walk) {
    cue_path_t folder;
    cue_error_t *error = &walk->error;
    if (cue_locate(&folder, walk->run->request.folder, walk->last->output, error) != 0)
        return error->code;
    const char *staging = cue_format(&walk->heap, "%.*s.stagecue-%016" PRIx64,
                                     (int)(cue_path_name(folder.text) - folder.text), folder.text,
                                     cue_mix_text(walk->run->nonce, walk->last->name));
    /* The stamp comes first, or a crash could leave a folder that the journal does not know. */
    if (gather(walk, staging) == 0 &&
        cue_journal_stamp(&walk->journal, stamp_of(walk, staging), error) == 0 &&
        cue_sync_path(walk->journal.path.text, error) == 0 &&
        put_in_place(walk, staging, folder.text) == 0)
        return 0;
    cue_remove_tree(staging);
    return error->code;
}
