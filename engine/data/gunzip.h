/* The unpacked bytes of a gzip file, which may be several joined end to end. */
#pragma once

#include "data/task.h"

typedef struct cue_gunzip cue_gunzip_t;

/* Reads the file's first `size` bytes. The path is for messages. NULL fails the body. */
cue_gunzip_t *cue_gunzip_new(cue_body_t *body, cue_file_t *file, uint64_t size, const char *path);
/* Gives up to *size bytes, and sets it to how many: 0 only at the end. */
int cue_gunzip_read(cue_gunzip_t *gunzip, void *out, size_t *size);
void cue_gunzip_free(cue_gunzip_t *gunzip);
