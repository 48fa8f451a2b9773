#include "command/streams.h"

#include "disk.h"
#include <fcntl.h>
#include <unistd.h>

enum { CHUNK_BYTES = 64 << 10 };

static int fail(cue_task_t *task, const cue_error_t *error) {
    return cue_fail(task, "%s", error->message);
}

static int no_memory(cue_task_t *task) { return cue_fail(task, "out of memory"); }

/* ---- stdin ---- */

static int open_receipt(cue_replay_t *replay, cue_record_t record, cue_error_t *error) {
    cue_receipt_t receipt;
    cue_path_t folder;
    if (!cue_receipt_parse(&receipt, record.value))
        return cue_error_set(error, CUE_EINPUT, "a committed stdout is of another version");
    if (cue_path_format(&folder, error, "%.*s", (int)record.key.size,
                        (const char *)record.key.data) != 0)
        return error->code;
    return cue_replay_open(replay, &receipt, folder.text, error);
}

/* These two add to what is unfed. They return 1, 0 at the end of the input, or a code. */
static int add_replayed(cue_streams_t *self) {
    cue_buffer_t *unfed = &self->unfed;
    if (!CUE_TRY_RESERVE(&self->heap, unfed, CHUNK_BYTES)) return no_memory(self->task);
    int size = cue_replay_read(&self->replay, (char *)unfed->items + unfed->count, CHUNK_BYTES,
                               self->error);
    if (size < 0) return fail(self->task, self->error);
    if (size > 0) return unfed->count += (size_t)size, 1;
    cue_record_t record;
    int code = cue_next(self->task, 0, &record);
    if (code != 1) return code;
    return open_receipt(&self->replay, record, self->error) == 0 ? 1
                                                                 : fail(self->task, self->error);
}

static int add_record(cue_streams_t *self) {
    cue_record_t record;
    int code = cue_next(self->task, 0, &record);
    if (code != 1) return code;
    cue_bytes_t rest = self->command.reads == CUE_AS_LINES ? cue_bytes("\n", 1) : record.value;
    bool fits = cue_try_append(&self->heap, &self->unfed, record.key) &&
                cue_try_append(&self->heap, &self->unfed, rest);
    return fits ? 1 : no_memory(self->task);
}

int cue_streams_feed(void *streams, cue_bytes_t *bytes) {
    cue_streams_t *self = streams;
    int code = 1;
    for (self->unfed.count = 0; code == 1 && self->unfed.count < CHUNK_BYTES;)
        code = self->command.reads == CUE_AS_RECEIPTS ? add_replayed(self) : add_record(self);
    *bytes = cue_buffer_bytes(&self->unfed);
    return CUE_MIN(code, 0);
}

/* ---- stdout ---- */

static int emit_lines(cue_task_t *task, cue_heap_t *heap, cue_buffer_t *begun, cue_bytes_t bytes) {
    const char *at = bytes.data, *end = at + bytes.size;
    for (const char *stop; (stop = memchr(at, '\n', (size_t)(end - at))) != NULL; at = stop + 1) {
        cue_bytes_t line = cue_bytes(at, (size_t)(stop - at));
        if (begun->count > 0) {
            if (!cue_try_append(heap, begun, line)) return no_memory(task);
            line = cue_buffer_bytes(begun);
            begun->count = 0;
        }
        int code = cue_emit(task, line, CUE_EMPTY);
        if (code != 0) return code;
    }
    if (begun->count > 1 << 30) return cue_fail_for_good(task, "a line is longer than 1 GiB");
    return cue_try_append(heap, begun, cue_bytes(at, (size_t)(end - at))) ? 0 : no_memory(task);
}

int cue_replay_lines(cue_task_t *task, cue_record_t record) {
    cue_replay_t replay = {0};
    cue_heap_t heap = {0};
    cue_buffer_t begun = {0};
    cue_error_t error;
    char chunk[CHUNK_BYTES];
    int code = 0, size = open_receipt(&replay, record, &error);
    while (code == 0 && size >= 0 &&
           (size = cue_replay_read(&replay, chunk, CHUNK_BYTES, &error)) > 0)
        code = emit_lines(task, &heap, &begun, cue_bytes(chunk, (size_t)size));
    cue_replay_close(&replay);
    cue_heap_clear(&heap);
    return size < 0 ? fail(task, &error) : code;
}

int cue_streams_take_stdout(void *streams, cue_bytes_t bytes) {
    cue_streams_t *self = streams;
    self->is_mid_line = ((const char *)bytes.data)[bytes.size - 1] != '\n';
    if (self->command.writes == CUE_AS_LINES)
        return emit_lines(self->task, &self->heap, &self->line, bytes);
    if (self->command.writes == CUE_AS_RECEIPTS)
        return cue_capture_add(&self->capture, bytes, self->error) == 0
                   ? 0
                   : fail(self->task, self->error);
    return cue_emit(self->task, CUE_EMPTY, bytes);
}

int cue_streams_finish(cue_streams_t *self) {
    if (self->command.writes != CUE_AS_RECEIPTS)
        return self->is_mid_line ? cue_streams_take_stdout(self, cue_bytes("\n", 1)) : 0;
    if (cue_capture_finish(&self->capture, self->error) != 0) return fail(self->task, self->error);
    return cue_emit(self->task, CUE_EMPTY, cue_receipt_bytes(&self->capture.receipt));
}

/* ---- stderr ---- */

static void keep_tail(cue_streams_t *self, cue_bytes_t bytes) {
    const size_t added = CUE_MIN(bytes.size, sizeof self->tail);
    const size_t kept = CUE_MIN(self->tail_size, sizeof self->tail - added);
    self->is_tail_cut = self->is_tail_cut || added < bytes.size || kept < self->tail_size;
    memmove(self->tail, self->tail + self->tail_size - kept, kept);
    memcpy(self->tail + kept, (const char *)bytes.data + bytes.size - added, added);
    self->tail_size = kept + added;
}

static int open_log(cue_streams_t *self) {
    const char *folder = self->command.log_folder;
    if (cue_make_folders(folder, self->error) != 0 ||
        cue_path_format(self->log_path, self->error, "%s/%d.%d.log", folder,
                        cue_task_partition(self->task), cue_task_attempt(self->task)) != 0)
        return self->error->code;
    self->log = open(self->log_path->text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    self->has_log = self->log >= 0;
    return self->has_log ? 0 : cue_disk_refused(self->error, "create", self->log_path->text);
}

int cue_streams_take_stderr(void *streams, cue_bytes_t bytes) {
    cue_streams_t *self = streams;
    keep_tail(self, bytes);
    int code = self->has_log ? 0 : open_log(self);
    if (code == 0 && !cue_write_all(self->log, bytes))
        code = cue_disk_refused(self->error, "write", self->log_path->text);
    return code == 0 ? 0 : fail(self->task, self->error);
}

void cue_streams_close(cue_streams_t *self, bool succeeded) {
    if (self->has_log) close(self->log);
    cue_capture_close(&self->capture, succeeded);
    cue_replay_close(&self->replay);
    cue_heap_clear(&self->heap);
}
