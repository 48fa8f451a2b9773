#include "fields.h"

#include "base/error.h"
#include "shown.h"

json_t *cue_json_text(const char *text) {
    char shown[2 * CUE_MESSAGE_BYTES];
    cue_show(shown, sizeof shown, cue_bytes(text, strlen(text)), true);
    return json_string(shown);
}

const char *cue_json_field(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text != NULL ? text : "";
}
