#include "commands.h"

#include "live/net/keys.h"
#include <stdio.h>

int cue_cli_keygen(int argc, char **argv) {
    if (argc != 2 || argv[1][0] == '-') return cue_cli_misused("keygen takes one file name");
    cue_keys_t keys;
    cue_error_t error;
    if (cue_keys_new(&keys, &error) != 0 || cue_keys_save(&keys, argv[1], &error) != 0)
        return cue_cli_failed(error.code, error.message);
    fprintf(stderr, "Wrote %s. Copy it to every host, and name it in stagecue.keyFile.\n", argv[1]);
    return CUE_EXIT_OK;
}
