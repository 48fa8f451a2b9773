/* The settings parser. The input is a properties file and then, after a zero byte, the contents of
 * any file that a setting names: pools or topology. A refusal must come with a sentence. */
#include "fuzz.h"

#include "config/properties.h"
#include "config/settings.h"

static int read_file(void *context, const char *path, size_t limit, cue_heap_t *heap,
                     cue_bytes_t *contents) {
    (void)path, (void)limit;
    const cue_bytes_t *named = context;
    *contents =
        cue_bytes(memcpy(cue_try_alloc(heap, named->size), named->data, named->size), named->size);
    return 0;
}

static const char *variable(void *context, const char *name) {
    (void)context;
    return strlen(name) % 2 == 0 ? "4" : NULL;
}

static void warn(void *context, const char *sentence) {
    (void)context;
    assert(strlen(sentence) > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    cue_bytes_t rest = cue_bytes(data, size);
    cue_bytes_t text = take_bytes(&rest, strnlen((const char *)data, size));
    take_byte(&rest);

    cue_heap_t heap = {0};
    cue_error_t error = {0};
    cue_property_list_t given;
    cue_settings_t settings;
    cue_surroundings_t surroundings = {&rest, 2, variable, read_file, warn};
    int code = cue_properties_parse(text, "fuzz.conf", &heap, &given, &error);
    if (code == 0) code = cue_settings_resolve(&settings, &heap, given, &surroundings, &error);
    if (code == 0)
        assert(settings.task_cpus >= 1 && settings.max_failures >= 1);
    else
        assert(code != CUE_ENOMEM && code == error.code && error.message[0] != '\0');
    cue_heap_clear(&heap);
    return 0;
}
