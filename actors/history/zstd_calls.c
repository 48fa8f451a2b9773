#include "history/zstd_calls.h"

struct cue_zstd cue_zstd;

int cue_zstd_load(cue_error_t *error) {
    static const char *const NAMES[] = {CUE_ZSTD(CUE_LIBRARY_NAME) NULL};
    static cue_library_t zstd = {"libzstd.so.1", "a packed event log", NAMES, &cue_zstd};
    return cue_library_load(&zstd, error);
}
