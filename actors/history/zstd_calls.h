/* zstd, for logs that are packed. */
#pragma once

#include "history/library.h"
#include <zstd.h>

#define CUE_ZSTD(X)                                                                                \
    X(ZSTD_isError)                                                                                \
    X(ZSTD_getErrorName)                                                                           \
    X(ZSTD_compress)                                                                               \
    X(ZSTD_compressBound) X(ZSTD_createDStream) X(ZSTD_decompressStream) X(ZSTD_freeDStream)

extern struct cue_zstd { CUE_ZSTD(CUE_LIBRARY_POINTER) } cue_zstd;

int cue_zstd_load(cue_error_t *error);
