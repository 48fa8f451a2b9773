#include "live/shared_key.h"

int cue_shared_key_load(const cue_settings_t *settings, const char *who, cue_keys_t *keys,
                        cue_error_t *error) {
    if (settings->key_file != NULL) return cue_keys_load(keys, settings->key_file, error);
    bool is_tcp = settings->master.kind == CUE_MASTER_TCP;
    return cue_error_set(
        error, CUE_EUSAGE,
        "%s needs a key, since whoever can connect can run code. Make one, copy it "
        "to every host, and give each process the same setting:\n"
        "    stagecue keygen cluster.key\n"
        "    stagecue %s%s --conf stagecue.keyFile=cluster.key",
        who, is_tcp ? "executor --driver " : "actor NAME", is_tcp ? settings->master_url : "");
}
