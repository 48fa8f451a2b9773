/* CURVE keys, and the key file, which holds the one pair that a driver and its executors share. */
#pragma once

#include "base/error.h"

enum { CUE_KEY_BYTES = 32, CUE_KEY_CHARACTERS = 40 };

/* As Z85 text. */
typedef struct {
    char public_key[CUE_KEY_CHARACTERS + 1];
    char secret_key[CUE_KEY_CHARACTERS + 1];
} cue_keys_t;

bool cue_is_key(const char *text);

int cue_keys_new(cue_keys_t *keys, cue_error_t *error);
int cue_keys_from_secret(cue_keys_t *keys, const char *secret_key, cue_error_t *error);

/* Makes a file that only its owner can read. Never replaces one. */
int cue_keys_save(const cue_keys_t *keys, const char *path, cue_error_t *error);
/* Refuses a file that is damaged, or open to other users. No message shows its contents. */
int cue_keys_load(cue_keys_t *keys, const char *path, cue_error_t *error);
