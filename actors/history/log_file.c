#include "history/log_file.h"

#include "history/library.h"
#include "history/zstd_calls.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { FLUSH_BYTES = 256 << 10, ZSTD_LEVEL = 1 };

static int refused(const cue_log_file_t *self, cue_error_t *error) {
    return cue_error_set(error, CUE_ESYSTEM, "cannot write the event log '%s': %s",
                         self->partial_path, strerror(errno));
}

int cue_log_file_open(cue_log_file_t *self, const char *path, const cue_application_t *application,
                      cue_error_t *error) {
    const char *extension = strrchr(path, '.');
    *self = (cue_log_file_t){.writer = {application, &self->heap},
                             .packs = extension != NULL && strcmp(extension, ".zstd") == 0};
    if (strlen(path) >= sizeof self->path)
        return cue_error_set(error, CUE_EUSAGE, "the path of the event log is too long");
    snprintf(self->path, sizeof self->path, "%s", path);
    snprintf(self->partial_path, sizeof self->partial_path, "%s.inprogress", path);
    if (cue_json_load(error) != 0 || (self->packs && cue_zstd_load(error) != 0)) return error->code;
    self->file =
        open(self->partial_path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0660);
    if (self->file < 0) return refused(self, error);
    self->lost += !cue_spark_write_start(&self->writer);
    return 0;
}

bool cue_log_file_add(cue_log_file_t *self, const cue_ev_notice_t *notice) {
    self->lost += !cue_spark_write(&self->writer, notice);
    return self->writer.lines.count >= FLUSH_BYTES;
}

/* A frame for each flush, as Spark writes them, so that a reader gets all that has been flushed. */
static bool pack(cue_log_file_t *self, cue_bytes_t lines) {
    cue_buffer_t *out = &self->unwritten;
    size_t size = cue_zstd.ZSTD_compressBound(lines.size);
    if (!CUE_TRY_RESERVE(&self->heap, out, size)) return false;
    size =
        cue_zstd.ZSTD_compress(out->items + out->count, size, lines.data, lines.size, ZSTD_LEVEL);
    if (cue_zstd.ZSTD_isError(size)) return false;
    out->count += size;
    return true;
}

int cue_log_file_flush(cue_log_file_t *self, cue_error_t *error) {
    cue_buffer_t *out = &self->unwritten;
    cue_bytes_t lines = cue_buffer_bytes(&self->writer.lines);
    if (lines.size > 0 &&
        !(self->packs ? pack(self, lines) : cue_try_append(&self->heap, out, lines)))
        return cue_error_no_memory(error);
    cue_buffer_reset(&self->writer.lines);
    while (out->count > 0) {
        ssize_t written = write(self->file, out->items, out->count);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return refused(self, error);
        out->count -= (size_t)written;
        memmove(out->items, out->items + written, out->count);
    }
    return 0;
}

int cue_log_file_close(cue_log_file_t *self, uint64_t time_us, cue_error_t *error) {
    self->lost += !cue_spark_write_end(&self->writer, time_us);
    int code = cue_log_file_flush(self, error);
    if (close(self->file) != 0 && code == 0) code = refused(self, error);
    if (code == 0 && self->lost > 0)
        code = cue_error_set(error, CUE_ENOMEM,
                             "the event log '%s' lacks %" PRIu64 " events, "
                             "since memory ran out",
                             self->partial_path, self->lost);
    if (code == 0 && rename(self->partial_path, self->path) != 0) code = refused(self, error);
    cue_spark_writer_free(&self->writer);
    cue_heap_clear(&self->heap);
    return code;
}
