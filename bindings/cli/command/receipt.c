#include "command/receipt.h"

#include "data/paths.h"
#include "disk.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { HEAD_BYTES = offsetof(cue_receipt_t, rest) };

cue_bytes_t cue_receipt_bytes(const cue_receipt_t *receipt) {
    size_t used = cue_receipt_has_file(receipt) ? strlen(receipt->rest) + 1
                                                : (size_t)cue_receipt_size(receipt);
    return cue_bytes(receipt, HEAD_BYTES + used);
}

bool cue_receipt_parse(cue_receipt_t *receipt, cue_bytes_t bytes) {
    if (bytes.size < HEAD_BYTES || bytes.size > sizeof *receipt) return false;
    memcpy(receipt, bytes.data, bytes.size);
    size_t used = bytes.size - HEAD_BYTES;
    if (!cue_receipt_has_file(receipt)) return used == cue_receipt_size(receipt);
    return used > 1 && used <= CUE_RECEIPT_NAME_BYTES && strnlen(receipt->rest, used) == used - 1 &&
           strchr(receipt->rest, '/') == NULL;
}

static bool has_hash(int file, uint64_t hash) {
    XXH3_state_t *hasher = XXH3_createState();
    if (hasher == NULL) return false;
    XXH3_64bits_reset(hasher);
    char chunk[64 << 10];
    ssize_t size;
    while ((size = read(file, chunk, sizeof chunk)) > 0)
        XXH3_64bits_update(hasher, chunk, (size_t)size);
    const bool matches = size == 0 && XXH3_64bits_digest(hasher) == hash;
    XXH3_freeState(hasher);
    return matches;
}

bool cue_receipt_holds(const cue_receipt_t *receipt, const char *folder) {
    if (!cue_receipt_has_file(receipt)) return true;
    cue_path_t path;
    cue_error_t ignored;
    if (cue_path_resolve(&path, folder, receipt->rest, &ignored) != 0) return false;
    const int file = open(path.text, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    const bool holds = has_hash(file, cue_receipt_hash(receipt));
    close(file);
    return holds;
}

/* ---- Writing ---- */

static int add_to_file(cue_capture_t *self, cue_bytes_t bytes, cue_error_t *error) {
    XXH3_64bits_update(self->hasher, bytes.data, bytes.size);
    return cue_write_all(self->file, bytes) ? 0 : cue_disk_refused(error, "write in", self->folder);
}

static int move_to_file(cue_capture_t *self, cue_error_t *error) {
    cue_path_t path;
    if (cue_path_resolve(&path, self->folder, self->name, error) != 0) return error->code;
    if ((self->hasher = XXH3_createState()) == NULL) return cue_error_no_memory(error);
    XXH3_64bits_reset(self->hasher);
    self->file = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    self->has_file = self->file >= 0;
    if (!self->has_file) return cue_disk_refused(error, "create", path.text);
    return add_to_file(self, cue_bytes(self->receipt.rest, self->size), error);
}

int cue_capture_add(cue_capture_t *self, cue_bytes_t bytes, cue_error_t *error) {
    if (self->size + bytes.size <= CUE_RECEIPT_INLINE_BYTES)
        memcpy(self->receipt.rest + self->size, bytes.data, bytes.size);
    else if ((!self->has_file && move_to_file(self, error) != 0) ||
             add_to_file(self, bytes, error) != 0)
        return error->code;
    self->size += bytes.size;
    return 0;
}

int cue_capture_finish(cue_capture_t *self, cue_error_t *error) {
    cue_receipt_t *receipt = &self->receipt;
    cue_int(&receipt->size, (int64_t)self->size);
    cue_int(&receipt->hash, (int64_t)(self->has_file ? XXH3_64bits_digest(self->hasher)
                                                     : XXH3_64bits(receipt->rest, self->size)));
    if (!self->has_file) return 0;
    /* A network file system reports a full disk only at a close. */
    int copy = fcntl(self->file, F_DUPFD_CLOEXEC, 0);
    if (copy < 0 || close(copy) != 0) return cue_disk_refused(error, "write in", self->folder);
    memcpy(receipt->rest, self->name, sizeof self->name);
    return 0;
}

void cue_capture_close(cue_capture_t *self, bool keeps) {
    XXH3_freeState(self->hasher);
    if (!self->has_file) return;
    close(self->file);
    cue_path_t path;
    cue_error_t ignored;
    if (!keeps && cue_path_resolve(&path, self->folder, self->name, &ignored) == 0)
        unlink(path.text);
}

/* ---- Reading ---- */

int cue_replay_open(cue_replay_t *self, const cue_receipt_t *receipt, const char *folder,
                    cue_error_t *error) {
    cue_replay_close(self);
    memcpy(&self->receipt, receipt, cue_receipt_bytes(receipt).size);
    self->left = cue_receipt_size(receipt);
    if (!cue_receipt_has_file(receipt)) return 0;
    cue_path_t path;
    if (cue_path_resolve(&path, folder, receipt->rest, error) != 0) return error->code;
    self->file = open(path.text, O_RDONLY | O_CLOEXEC);
    self->has_file = self->file >= 0;
    return self->has_file ? 0 : cue_disk_refused(error, "read", path.text);
}

int cue_replay_read(cue_replay_t *self, char *out, int capacity, cue_error_t *error) {
    if (self->left == 0) {
        bool lacks_end = self->is_mid_line;
        cue_replay_close(self);
        if (lacks_end) out[0] = '\n';
        return lacks_end;
    }
    ssize_t size = self->left < (uint64_t)capacity ? (ssize_t)self->left : capacity;
    if (self->has_file)
        size = read(self->file, out, (size_t)size);
    else
        memcpy(out, self->receipt.rest + cue_receipt_size(&self->receipt) - self->left,
               (size_t)size);
    if (size <= 0)
        return cue_error_set(error, CUE_ESYSTEM, "cannot read the committed stdout in %s: %s",
                             self->receipt.rest, size < 0 ? strerror(errno) : "it has shrunk");
    self->left -= (uint64_t)size;
    self->is_mid_line = out[size - 1] != '\n';
    return (int)size;
}

void cue_replay_close(cue_replay_t *self) {
    if (self->has_file) close(self->file);
    self->has_file = self->is_mid_line = false;
    self->left = 0;
}
