#include "run/journal.h"

#include "disk.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

static const char TITLE[] = "stagecue journal 1\n";

typedef enum { BEGINNING, RECEIPT, STAMP } kind_t;

typedef struct {
    cue_number_t checksum, size, kind, key;
    char payload[sizeof(cue_receipt_t)];
} record_t;

enum { HEAD_BYTES = offsetof(record_t, payload) };

typedef struct found {
    cue_entry_t entry;
    struct found *earlier;
} found_t;

static uint64_t value_of(const void *number) {
    return (uint64_t)cue_to_int(cue_bytes(number, sizeof(cue_number_t)));
}

static uint64_t checksum_of(const record_t *record, size_t size) {
    return XXH3_64bits((const char *)record + sizeof record->checksum,
                       HEAD_BYTES - sizeof record->checksum + size);
}

static int open_file(cue_journal_t *self, const char *folder, int flags, cue_error_t *error) {
    cue_journal_close(self);
    if (cue_path_resolve(&self->path, folder, "journal", error) != 0) return error->code;
    self->file = open(self->path.text, flags | O_CLOEXEC, 0666);
    self->is_open = self->file >= 0;
    return self->is_open ? 0 : cue_disk_refused(error, "open", self->path.text);
}

int cue_journal_open(cue_journal_t *self, const char *folder, cue_error_t *error) {
    return open_file(self, folder, O_RDONLY, error);
}

void cue_journal_close(cue_journal_t *self) {
    if (self->is_open) close(self->file);
    cue_heap_clear(&self->heap);
    *self = (cue_journal_t){0};
}

/* ---- Loading ---- */

static bool keep_receipt(cue_journal_t *self, uint64_t key, cue_bytes_t payload) {
    cue_receipt_t receipt;
    if (!cue_receipt_parse(&receipt, payload)) return true;
    found_t *found = cue_arena_try_alloc(&self->arena, sizeof *found);
    if (found == NULL || !cue_map_try_reserve(&self->heap, &self->unclaimed)) return false;
    *found = (found_t){
        {self->size + HEAD_BYTES, (uint32_t)payload.size, cue_receipt_size(&receipt) == 0},
        cue_map_get(&self->unclaimed, key)};
    cue_map_put(&self->heap, &self->unclaimed, key, found);
    return true;
}

static int read_records(cue_journal_t *self, FILE *file, cue_error_t *error) {
    for (record_t record; fread(&record, HEAD_BYTES, 1, file) == 1;) {
        const uint64_t size = value_of(&record.size), key = value_of(&record.key);
        if (size > sizeof record.payload || fread(record.payload, 1, size, file) != size ||
            checksum_of(&record, size) != value_of(&record.checksum))
            break;
        const uint64_t kind = value_of(&record.kind);
        if (kind == BEGINNING) {
            self->signature = key;
            self->parallelism = (int)cue_to_int(cue_bytes(record.payload, size));
            self->has_begun = self->parallelism > 0;
        }
        if (kind == STAMP) self->stamp = key;
        if (kind == RECEIPT && !keep_receipt(self, key, cue_bytes(record.payload, size)))
            return cue_error_no_memory(error);
        self->size += HEAD_BYTES + size;
    }
    return ferror(file) ? cue_disk_refused(error, "read", self->path.text) : 0;
}

static int read_whole(cue_journal_t *self, FILE *file, cue_error_t *error) {
    char title[sizeof TITLE - 1];
    self->size = fread(title, 1, sizeof title, file);
    /* A power cut leaves zeros in place of what had not reached the disk. */
    if (self->size > 0 && title[0] == '\0') return self->size = 0, 0;
    if (memcmp(title, TITLE, self->size) == 0) return read_records(self, file, error);
    return cue_error_set(error, CUE_EINPUT,
                         "%s is no journal of this version of stagecue; run without --resume to "
                         "start afresh",
                         self->path.text);
}

int cue_journal_load(cue_journal_t *self, const char *folder, cue_error_t *error) {
    if (access(folder, F_OK) != 0) return 0;
    if (open_file(self, folder, O_RDWR | O_APPEND | O_CREAT, error) != 0) return error->code;
    self->arena.heap = &self->heap;
    FILE *file = fopen(self->path.text, "re");
    if (file == NULL) return cue_disk_refused(error, "read", self->path.text);
    int code = read_whole(self, file, error);
    fclose(file);
    if (code != 0 || ftruncate(self->file, (off_t)self->size) == 0) return code;
    return cue_disk_refused(error, "mend", self->path.text);
}

cue_entry_t cue_journal_claim(cue_journal_t *self, uint64_t key) {
    found_t *latest = cue_map_get(&self->unclaimed, key);
    if (latest == NULL) return (cue_entry_t){0};
    const cue_entry_t entry = latest->entry;
    *latest = latest->earlier != NULL ? *latest->earlier : (found_t){0};
    return entry;
}

int cue_journal_read(const cue_journal_t *self, cue_entry_t entry, cue_receipt_t *receipt,
                     cue_error_t *error) {
    char bytes[sizeof *receipt];
    ssize_t size = pread(self->file, bytes, entry.size, (off_t)entry.offset);
    if (size == (ssize_t)entry.size && cue_receipt_parse(receipt, cue_bytes(bytes, entry.size)))
        return 0;
    if (size >= 0) errno = EIO;
    return cue_disk_refused(error, "read", self->path.text);
}

/* ---- Writing ---- */

static int append(cue_journal_t *self, cue_bytes_t bytes, cue_error_t *error) {
    self->size += bytes.size;
    return cue_write_all(self->file, bytes) ? 0 : cue_disk_refused(error, "write", self->path.text);
}

static int add_record(cue_journal_t *self, kind_t kind, uint64_t key, cue_bytes_t payload,
                      cue_error_t *error) {
    record_t record;
    cue_int(&record.size, (int64_t)payload.size);
    cue_int(&record.kind, kind);
    cue_int(&record.key, (int64_t)key);
    memcpy(record.payload, payload.data, payload.size);
    cue_int(&record.checksum, (int64_t)checksum_of(&record, payload.size));
    return append(self, cue_bytes(&record, HEAD_BYTES + payload.size), error);
}

int cue_journal_begin(cue_journal_t *self, const char *folder, uint64_t signature, int parallelism,
                      cue_error_t *error) {
    cue_journal_close(self);
    cue_remove_tree(folder);
    if (cue_make_folders(folder, error) != 0 ||
        open_file(self, folder, O_RDWR | O_APPEND | O_CREAT | O_TRUNC, error) != 0 ||
        append(self, cue_bytes(TITLE, sizeof TITLE - 1), error) != 0)
        return error->code;
    self->has_begun = true;
    self->signature = signature;
    self->parallelism = parallelism;
    return add_record(self, BEGINNING, signature, cue_int(&(cue_number_t){0}, parallelism), error);
}

int cue_journal_add(cue_journal_t *self, uint64_t key, const cue_receipt_t *receipt,
                    cue_entry_t *entry, cue_error_t *error) {
    const cue_bytes_t bytes = cue_receipt_bytes(receipt);
    *entry = (cue_entry_t){self->size + HEAD_BYTES, (uint32_t)bytes.size,
                           cue_receipt_size(receipt) == 0};
    return add_record(self, RECEIPT, key, bytes, error);
}

int cue_journal_stamp(cue_journal_t *self, uint64_t stamp, cue_error_t *error) {
    return add_record(self, STAMP, self->stamp = stamp, CUE_EMPTY, error);
}
