/* Saved output. Each attempt writes STAGING/task-ID. The driver moves the winners' files into
 * STAGING/whole, which no attempt knows of, and renames that to the folder. */
#include "data/driver.h"
#include "data/paths.h"
#include "data/records.h"
#include "data/sinks.h"
#include <inttypes.h>

enum { WRITE_BYTES = 256 << 10 };

#define STAGING_PREFIX ".stagecue-"
/* Before a staging folder's name, it names the note of that folder, which holds its parent. */
#define NOTE_PREFIX "note"

static int private_path(cue_path_t *path, const char *staging, uint64_t task, cue_error_t *error) {
    return cue_path_format(path, error, "%s/task-%" PRIu64, staging, task);
}

/* ---- In the task ---- */

typedef struct {
    cue_task_sink_t sink;
    cue_body_t *body;
    cue_file_t **file;
    cue_buffer_t lines;
    uint64_t count;
} saver_t;

static int write_lines(saver_t *self) {
    cue_file_t *file = *self->file;
    int code = file->ops->append(file, cue_buffer_bytes(&self->lines), self->body->error);
    self->lines.count = 0;
    return code != 0 ? cue_body_name_host(self->body) : 0;
}

static int put(cue_outlet_t *outlet, cue_bytes_t key, cue_bytes_t value) {
    saver_t *self = (saver_t *)outlet;
    cue_buffer_t *lines = &self->lines;
    if (!CUE_TRY_RESERVE(self->body->heap, lines, key.size + value.size + 2))
        return cue_body_no_memory(self->body);
    uint8_t *to = cue_put_bytes(lines->items + lines->count, key);
    const bool is_text = !self->body->plan->saves_bytes;
    if (is_text && value.size > 0) *to++ = '\t';
    to = cue_put_bytes(to, value);
    if (is_text) *to++ = '\n';
    lines->count = (size_t)(to - lines->items);
    int code = lines->count >= WRITE_BYTES ? write_lines(self) : 0;
    return code == 0 && ++self->count == self->body->plan->limit ? CUE_ENOUGH : code;
}

static int finish(cue_task_sink_t *sink, cue_report_t *report) {
    (void)report;
    saver_t *self = (saver_t *)sink;
    cue_file_t *file = *self->file;
    int code = write_lines(self);
    if (code != 0) return code;
    cue_body_t *body = self->body;
    cue_path_t path;
    code = private_path(&path, body->plan->folder, body->order->task, body->error);
    if (code == 0) code = file->ops->finish(file, body->error);
    if (code == 0) code = body->io->ops->sync(body->io, path.text, body->error);
    return code != 0 ? cue_body_name_host(body) : 0;
}

cue_task_sink_t *cue_open_file_sink(cue_body_t *body) {
    saver_t *self = cue_body_place(body, sizeof *self);
    cue_file_t **file = cue_body_hold(body);
    cue_path_t path;
    if (self == NULL || file == NULL ||
        private_path(&path, body->plan->folder, body->order->task, body->error) != 0)
        return NULL;
    *self = (saver_t){{{put}, finish}, body, file};
    if (body->io->ops->create(body->io, path.text, file, body->error) == 0) return &self->sink;
    cue_body_name_host(body);
    return NULL;
}

/* ---- On the driver ---- */

static int write_file(cue_io_t *io, const char *path, cue_bytes_t contents, cue_error_t *error) {
    cue_file_t *file = NULL;
    int code = io->ops->create(io, path, &file, error);
    if (code == 0 && contents.size > 0) code = file->ops->append(file, contents, error);
    if (code == 0) code = file->ops->finish(file, error);
    cue_close_file(&file);
    return code;
}

static int need_folder(cue_io_t *io, const char *path, cue_error_t *error) {
    cue_path_info_t info;
    int code = io->ops->describe(io, path, &info, error);
    if (code != 0 || info.kind == CUE_PATH_FOLDER) return code;
    code = io->ops->make_folder(io, path, error);
    /* Another job may have made it meanwhile. */
    cue_error_t ignored;
    if (code != 0 && io->ops->describe(io, path, &info, &ignored) == 0 &&
        info.kind == CUE_PATH_FOLDER)
        return 0;
    return code;
}

static int make_parents(cue_io_t *io, cue_path_t path, cue_error_t *error) {
    int code = 0;
    for (char *slash = path.text; code == 0 && (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        code = need_folder(io, path.text, error);
        *slash = '/';
    }
    return code;
}

static int make_staging(cue_io_t *io, const char *folder, cue_path_t *staging, cue_error_t *error) {
    /* No two drivers share a scratch folder, and no job reuses the name of one that has ended. */
    const char *scratch = io->self.scratch != NULL ? io->self.scratch : "";
    uint64_t number = XXH3_64bits_withSeed(scratch, strlen(scratch), io->ops->now_us(io));
    number = XXH3_64bits_withSeed(folder, strlen(folder), number);
    int parent_length = (int)(cue_path_name(folder) - folder), code;
    cue_path_info_t info;
    do {
        code = cue_path_format(staging, error, "%.*s" STAGING_PREFIX "%016" PRIx64, parent_length,
                               folder, number++);
        if (code == 0) code = io->ops->describe(io, staging->text, &info, error);
    } while (code == 0 && info.kind != CUE_PATH_MISSING);
    return code != 0 ? code : io->ops->make_folder(io, staging->text, error);
}

static bool name_note(const cue_io_t *io, const char *staging, cue_path_t *note) {
    cue_error_t ignored;
    return cue_io_folder(io) != NULL &&
           cue_path_format(note, &ignored, "%s/" NOTE_PREFIX "%s", cue_io_folder(io),
                           cue_path_name(staging)) == 0;
}

static int leave_note(cue_io_t *io, const char *staging, cue_error_t *error) {
    cue_path_t note;
    const cue_bytes_t parent = cue_bytes(staging, (size_t)(cue_path_name(staging) - staging));
    return name_note(io, staging, &note) ? write_file(io, note.text, parent, error) : 0;
}

static void remove_staging(cue_io_t *io, const char *staging) {
    cue_path_t note;
    io->ops->remove_tree(io, staging);
    if (name_note(io, staging, &note)) io->ops->remove_tree(io, note.text);
}

bool cue_output_read_note(cue_io_t *io, const char *path, cue_path_t *staging) {
    const char *name = cue_path_name(path);
    if (strncmp(name, NOTE_PREFIX STAGING_PREFIX, strlen(NOTE_PREFIX STAGING_PREFIX)) != 0)
        return false;
    cue_path_t parent = {0};
    cue_error_t ignored;
    cue_file_t *file = NULL;
    bool is_read = io->ops->open(io, path, &file, &ignored) == 0 &&
                   file->size < sizeof parent.text &&
                   file->ops->read(file, 0, parent.text, file->size, &ignored) == 0;
    cue_close_file(&file);
    return is_read &&
           cue_path_format(staging, &ignored, "%s%s", parent.text, name + strlen(NOTE_PREFIX)) == 0;
}

static char *keep(cue_heap_t *heap, const cue_path_t *path) {
    size_t size = strlen(path->text) + 1;
    char *copy = cue_try_alloc(heap, size);
    return copy != NULL ? memcpy(copy, path->text, size) : NULL;
}

int cue_output_begin(cue_output_t *output, cue_io_t *io, const char *folder, cue_heap_t *heap,
                     cue_error_t *error) {
    *output = (cue_output_t){0};
    cue_path_t path, staging;
    cue_path_info_t info;
    int code = cue_path_resolve(&path, io->working_folder, folder, error);
    if (code == 0) code = io->ops->describe(io, path.text, &info, error);
    if (code != 0) return code;
    if (info.kind != CUE_PATH_MISSING)
        return cue_error_set(error, CUE_EUSAGE, "cannot save to %s: it already exists", path.text);
    code = make_parents(io, path, error);
    if (code == 0) code = make_staging(io, path.text, &staging, error);
    if (code != 0)
        return cue_error_set(error, code, "cannot save to %s: %s", path.text, error->message);
    *output = (cue_output_t){keep(heap, &path), keep(heap, &staging)};
    code = output->folder != NULL && output->staging != NULL ? leave_note(io, staging.text, error)
                                                             : cue_error_no_memory(error);
    if (code == 0) return 0;
    remove_staging(io, staging.text);
    cue_free(output->folder);
    cue_free(output->staging);
    *output = (cue_output_t){0};
    return code;
}

int cue_output_publish(const cue_output_t *output, cue_io_t *io, const uint32_t *partitions,
                       const uint64_t *tasks, size_t count, cue_error_t *error) {
    cue_path_t whole, from, to;
    int code = cue_path_format(&whole, error, "%s/whole", output->staging);
    if (code == 0) code = io->ops->make_folder(io, whole.text, error);
    for (size_t i = 0; i < count && code == 0; i++) {
        code = private_path(&from, output->staging, tasks[i], error);
        if (code == 0)
            code = cue_path_format(&to, error, "%s/part-%05" PRIu32 "%s", whole.text, partitions[i],
                                   output->suffix != NULL ? output->suffix : "");
        if (code == 0) code = io->ops->rename(io, from.text, to.text, error);
    }
    if (code == 0) code = cue_path_format(&to, error, "%s/_SUCCESS", whole.text);
    if (code == 0) code = write_file(io, to.text, CUE_EMPTY, error);
    if (code == 0) code = io->ops->sync(io, to.text, error);
    if (code == 0) code = io->ops->sync(io, whole.text, error);
    if (code == 0) code = io->ops->rename(io, whole.text, output->folder, error);
    if (code != 0)
        return cue_error_set(error, code, "cannot save to %s: %s", output->folder, error->message);
    /* The output is whole even if this fails, as it does in a folder that we may not list. */
    cue_error_t ignored;
    if (cue_path_format(&to, &ignored, "%s/..", output->folder) == 0)
        io->ops->sync(io, to.text, &ignored);
    return 0;
}

void cue_output_end(cue_output_t *output, cue_io_t *io) {
    if (output->staging != NULL) remove_staging(io, output->staging);
    cue_free(output->folder);
    cue_free(output->staging);
    *output = (cue_output_t){0};
}
