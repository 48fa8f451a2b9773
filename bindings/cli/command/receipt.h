/* A receipt stands for the whole stdout of one successful attempt. A short stdout is in it; a
 * longer one is in a file of that attempt's own, which it names. The stdout counts once the driver
 * has put the receipt in the journal. */
#pragma once

#include "base/error.h"

enum { CUE_RECEIPT_INLINE_BYTES = 2048, CUE_RECEIPT_NAME_BYTES = 64 };

/* It travels and is stored as it is, cut off after the part of `rest` that is used. */
typedef struct {
    cue_number_t size, hash;
    char rest[CUE_RECEIPT_INLINE_BYTES];
} cue_receipt_t;

static inline uint64_t cue_receipt_size(const cue_receipt_t *receipt) {
    return (uint64_t)cue_to_int(cue_bytes(&receipt->size, sizeof receipt->size));
}
static inline uint64_t cue_receipt_hash(const cue_receipt_t *receipt) {
    return (uint64_t)cue_to_int(cue_bytes(&receipt->hash, sizeof receipt->hash));
}
static inline bool cue_receipt_has_file(const cue_receipt_t *receipt) {
    return cue_receipt_size(receipt) > CUE_RECEIPT_INLINE_BYTES;
}
cue_bytes_t cue_receipt_bytes(const cue_receipt_t *receipt);
/* False if the bytes are no receipt. */
bool cue_receipt_parse(cue_receipt_t *receipt, cue_bytes_t bytes);
/* Whether its file, if it has one in this folder, is as the attempt left it. All of it is read,
 * since a power cut can spare a file's size and time but not its bytes. */
bool cue_receipt_holds(const cue_receipt_t *receipt, const char *folder);

/* ---- Writing ---- */

/* Starts as zeros but for the first two. */
typedef struct {
    const char *folder;
    char name[CUE_RECEIPT_NAME_BYTES];
    uint64_t size;
    bool has_file;
    int file;
    void *hasher;
    cue_receipt_t receipt;
} cue_capture_t;

int cue_capture_add(cue_capture_t *self, cue_bytes_t bytes, cue_error_t *error);
/* Completes the receipt. */
int cue_capture_finish(cue_capture_t *self, cue_error_t *error);
/* Removes the file, unless it is to be kept. */
void cue_capture_close(cue_capture_t *self, bool keeps);

/* ---- Reading ---- */

/* Starts as zeros, at the end of nothing. */
typedef struct {
    cue_receipt_t receipt;
    uint64_t left;
    int file;
    bool has_file, is_mid_line;
} cue_replay_t;

/* Closes what was being read before. */
int cue_replay_open(cue_replay_t *self, const cue_receipt_t *receipt, const char *folder,
                    cue_error_t *error);
/* Returns the bytes read, 0 at the end, or a code. A last line that has no end is given one. */
int cue_replay_read(cue_replay_t *self, char *out, int capacity, cue_error_t *error);
void cue_replay_close(cue_replay_t *self);
