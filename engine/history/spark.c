#include "history/spark.h"

const char *const cue_locality_names[] = {"PROCESS_LOCAL", "NODE_LOCAL", "NO_PREF", "RACK_LOCAL",
                                          "ANY"};

const char *cue_redacted(const cue_property_t *property) {
    static const char *const WORDS[] = {"secret", "password", "token", "accesskey", "access.key"};
    for (size_t i = 0; i < CUE_LENGTH(WORDS); i++)
        if (strcasestr(property->key, WORDS[i]) || strcasestr(property->value, WORDS[i]))
            return "*********(redacted)";
    return property->value;
}
