#pragma once

#include "backend/protocol.h"
#include "config/settings.h"
#include <assert.h>
#include <stagecue.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Each takes something off the front of the input. An empty one gives zeros. */
static inline cue_bytes_t take_bytes(cue_bytes_t *input, size_t most) {
    cue_bytes_t taken = cue_bytes(input->data, CUE_MIN(most, input->size));
    *input = cue_bytes((const uint8_t *)input->data + taken.size, input->size - taken.size);
    return taken;
}

static inline uint8_t take_byte(cue_bytes_t *input) {
    return input->size > 0 ? *(const uint8_t *)take_bytes(input, 1).data : 0;
}

static inline bool equal(cue_bytes_t a, cue_bytes_t b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* These two are slow, and so are done once. */
static inline const char *protocol(void) {
    static cue_protocol_t ours;
    if (ours.text[0] == '\0') ours = cue_protocol();
    return ours.text;
}

static inline const cue_settings_t *driver_settings(void) {
    static const cue_property_t GIVEN[] = {{"spark.master", "tcp://127.0.0.1:0"},
                                           {"spark.speculation", "true"},
                                           {"spark.speculation.quantile", "0.3"},
                                           {"spark.excludeOnFailure.enabled", "true"}};
    static cue_heap_t lasting;
    static cue_settings_t settings;
    if (lasting.blocks != NULL) return &settings;
    int code =
        cue_settings_resolve(&settings, &lasting, (cue_property_list_t){GIVEN, CUE_LENGTH(GIVEN)},
                             NULL, &(cue_error_t){0});
    assert(code == 0);
    settings.listening = true;
    settings.detail = CUE_DETAIL_TASKS;
    return &settings;
}
