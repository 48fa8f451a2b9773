/* The files of assets/, which the build makes into C. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *name; /* NULL after the last */
    const unsigned char *bytes;
    size_t size;
} cue_web_asset_t;

extern const cue_web_asset_t cue_web_assets[];
