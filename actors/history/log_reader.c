#include "history/log_reader.h"

#include "history/library.h"
#include "history/spark.h"
#include "history/zstd_calls.h"
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

enum { PIECE_BYTES = 128 << 10 };

typedef struct {
    cue_spark_reader_t events;
    cue_error_t *error;
    cue_heap_t heap;

    const char *path; /* of this file */
    uint64_t lines;   /* likewise, that have been read whole */
    cue_buffer_t line;
    bool skips_line;  /* it is too long, and of no use */
    bool is_in_frame; /* of zstd, which has not been read to its end */
    char piece[PIECE_BYTES], unpacked[PIECE_BYTES];
} reader_t;

static int unreadable(const reader_t *self, const char *path) {
    return cue_error_set(self->error, CUE_EINPUT, "cannot read the event log '%s': %s", path,
                         strerror(errno));
}

/* ---- Lines ---- */

static cue_span_t line_so_far(const reader_t *self) {
    cue_bytes_t bytes = cue_buffer_bytes(&self->line);
    cue_span_t line = {bytes.data, (const char *)bytes.data + bytes.size};
    cue_span_take(&line, "\xef\xbb\xbf");
    return cue_span_trim(line);
}

static int end_line(reader_t *self) {
    cue_span_t line = line_so_far(self);
    int code = self->skips_line || line.at == line.end
                   ? 0
                   : cue_spark_read(&self->events, line, self->error);
    self->lines++;
    self->skips_line = false;
    cue_buffer_reset(&self->line);
    if (self->events.applications > 1)
        return cue_error_set(self->error, CUE_EINPUT,
                             "%s:%" PRIu64
                             ": a second application starts here, but a log holds one",
                             self->path, self->lines);
    if (code != CUE_EINPUT) return code;
    return cue_error_set(self->error, code, "%s:%" PRIu64 ": this is no line of an event log: %s",
                         self->path, self->lines, self->error->message);
}

static int extend_line(reader_t *self, cue_bytes_t more) {
    if (self->skips_line) return 0;
    if (!cue_try_append(&self->heap, &self->line, more)) return cue_error_no_memory(self->error);
    if (self->line.count <= CUE_LONGEST_EVENT_BYTES) return 0;
    self->skips_line = cue_spark_is_unknown(&self->events, line_so_far(self));
    if (self->skips_line) return 0;
    return cue_error_set(self->error, CUE_EINPUT,
                         "%s:%" PRIu64 ": the line is longer than the limit of %d MiB", self->path,
                         self->lines + 1, CUE_LONGEST_EVENT_BYTES >> 20);
}

static int take_text(reader_t *self, const char *text, size_t size) {
    int code = 0;
    for (const char *end = text + size; code == 0 && text < end;) {
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        code =
            extend_line(self, cue_bytes(text, (size_t)((newline != NULL ? newline : end) - text)));
        if (code == 0 && newline != NULL) code = end_line(self);
        text = newline != NULL ? newline + 1 : end;
    }
    return code;
}

/* ---- Files ---- */

static int take_packed(reader_t *self, ZSTD_DStream *stream, size_t size) {
    ZSTD_inBuffer in = {self->piece, size, 0};
    ZSTD_outBuffer out;
    int code;
    do {
        out = (ZSTD_outBuffer){self->unpacked, sizeof self->unpacked, 0};
        size_t taken = in.pos;
        size_t status = cue_zstd.ZSTD_decompressStream(stream, &out, &in);
        if (cue_zstd.ZSTD_isError(status))
            return cue_error_set(self->error, CUE_EINPUT, "%s: damaged after line %" PRIu64 ": %s",
                                 self->path, self->lines, cue_zstd.ZSTD_getErrorName(status));
        if (in.pos > taken || out.pos > 0) self->is_in_frame = status > 0;
        code = take_text(self, self->unpacked, out.pos);
    } while (code == 0 && (in.pos < in.size || out.pos == out.size));
    return code;
}

static bool begins(const reader_t *self, size_t size, const char *magic) {
    return cue_span_take(&(cue_span_t){self->piece, self->piece + size}, magic);
}

static int refuse_other_forms(const reader_t *self, size_t size) {
    static const struct {
        const char *magic, *name;
    } FORMS[] = {{"LZ4Block", "packed with lz4"},   {"\x04\x22\x4d\x18", "packed with lz4"},
                 {"ZV", "packed with lzf"},         {"\x82SNAPPY", "packed with snappy"},
                 {"\x1f\x8b", "packed with gzip"},  {"PK\x03\x04", "a zip archive"},
                 {"\xff\xfe", "written in UTF-16"}, {"\xfe\xff", "written in UTF-16"}};
    for (size_t i = 0; i < CUE_LENGTH(FORMS); i++)
        if (begins(self, size, FORMS[i].magic))
            return cue_error_set(
                self->error, CUE_EINPUT,
                "%s is %s, but an event log must be plain UTF-8 or packed with zstd "
                "(spark.eventLog.compression.codec)",
                self->path, FORMS[i].name);
    return 0;
}

static int take_pieces(reader_t *self, FILE *file) {
    size_t size = fread(self->piece, 1, sizeof self->piece, file);
    int code = refuse_other_forms(self, size);
    ZSTD_DStream *stream = NULL;
    if (begins(self, size, "\x28\xb5\x2f\xfd") && (code = cue_zstd_load(self->error)) == 0 &&
        (stream = cue_zstd.ZSTD_createDStream()) == NULL)
        code = cue_error_no_memory(self->error);
    for (; code == 0 && size > 0; size = fread(self->piece, 1, sizeof self->piece, file))
        code =
            stream != NULL ? take_packed(self, stream, size) : take_text(self, self->piece, size);
    if (stream != NULL) cue_zstd.ZSTD_freeDStream(stream);
    return code == 0 && ferror(file) ? unreadable(self, self->path) : code;
}

/* Only a log's very last line may have been cut. */
static int read_file(reader_t *self, const char *path, bool is_last) {
    FILE *file = fopen(path, "re");
    if (file == NULL) return unreadable(self, path);
    self->path = path;
    self->lines = 0;
    int code = take_pieces(self, file);
    fclose(file);
    if (code != 0) return code;
    if (self->is_in_frame && !is_last)
        return cue_error_set(self->error, CUE_EINPUT,
                             "%s is cut off after line %" PRIu64 ", though a later part follows",
                             path, self->lines);
    code = end_line(self);
    return code == CUE_EINPUT && is_last && self->events.events > 0 ? 0 : code;
}

/* ---- Rolling logs: events_N_APPID[.CODEC][.compact] ---- */

static unsigned long number_of(const struct dirent *entry) {
    cue_span_t rest = cue_span_of(entry->d_name);
    return cue_span_take(&rest, "events_") ? strtoul(rest.at, NULL, 10) : 0;
}

static int is_part(const struct dirent *entry) { return number_of(entry) > 0; }

static bool is_compact(const struct dirent *entry) {
    const char *extension = strrchr(entry->d_name, '.');
    return extension != NULL && strcmp(extension, ".compact") == 0;
}

/* A compact part stands for itself and all before it. */
static int read_parts(reader_t *self, const char *folder, struct dirent **parts, int count) {
    int first = count - 1, code = 0;
    while (first > 0 && !is_compact(parts[first])) first--;
    unsigned long expected = is_compact(parts[first]) ? number_of(parts[first]) : 1;
    for (int i = first; i < count && code == 0; i++, expected++) {
        char path[PATH_MAX + sizeof parts[i]->d_name];
        snprintf(path, sizeof path, "%s/%s", folder, parts[i]->d_name);
        code = number_of(parts[i]) == expected
                   ? read_file(self, path, i + 1 == count)
                   : cue_error_set(self->error, CUE_EINPUT,
                                   "%s: part %lu of the log should come "
                                   "next, but %s does",
                                   folder, expected, parts[i]->d_name);
    }
    return code;
}

static int read_log(reader_t *self, const char *path) {
    struct dirent **parts;
    int count = scandir(path, &parts, is_part, versionsort);
    if (count < 0) return errno == ENOTDIR ? read_file(self, path, true) : unreadable(self, path);
    int code = count > 0 ? read_parts(self, path, parts, count)
                         : cue_error_set(self->error, CUE_EINPUT,
                                         "the folder '%s' is no rolling event log, since it has no "
                                         "file events_1_*; name one of the logs in it",
                                         path);
    while (count > 0) free(parts[--count]);
    free(parts);
    return code;
}

/* A log that has lost its start begins with its first executor or job. */
static void find_origin(cue_history_t *history) {
    cue_application_t *application = &history->application;
    if (application->id != NULL) return;
    uint64_t origin_us =
        history->jobs.count > 0 ? cue_history_span(history).start_us : history->now_us;
    CUE_EACH_LINKED(cue_past_executor_t, executor, &history->executors, link)
        origin_us = CUE_MIN(origin_us, executor->period.start_us);
    application->epoch_us = application->origin_us = origin_us;
}

int cue_log_read(const char *path, cue_history_t *history, cue_error_t *error) {
    if (cue_json_load(error) != 0) return error->code;
    reader_t *self = calloc(1, sizeof *self);
    if (self == NULL) return cue_error_no_memory(error);
    self->events.history = history;
    self->error = error;
    history->application.task_cpus = 1;
    int code = read_log(self, path);
    if (code == 0 && self->events.events == 0)
        code =
            cue_error_set(error, CUE_EINPUT, "'%s' has no event of Spark's scheduler in it", path);
    if (code == 0) find_origin(history);
    cue_heap_clear(&self->heap);
    free(self);
    return code;
}
