#include "config/settings.h"

#include <errno.h>
#include <string.h>

const char *cue_variable(const cue_surroundings_t *surroundings, const char *name) {
    if (surroundings->variable == NULL) return NULL;
    return surroundings->variable(surroundings->context, name);
}

void cue_warn(const cue_surroundings_t *surroundings, const char *format, ...) {
    if (surroundings->warn == NULL) return;
    cue_error_t sentence;
    va_list arguments;
    va_start(arguments, format);
    cue_error_vset(&sentence, CUE_OK, format, arguments);
    va_end(arguments);
    surroundings->warn(surroundings->context, sentence.message);
}

int cue_file_unread(const char *what, const char *path, size_t limit, int number,
                    cue_error_t *error) {
    if (number == ENOMEM) return cue_error_no_memory(error);
    if (number == EFBIG)
        return cue_error_set(error, CUE_EINPUT, "the %s '%s' is larger than the limit of %zu MiB",
                             what, path, limit >> 20);
    return cue_error_set(error, CUE_EINPUT, "cannot read the %s '%s': %s", what, path,
                         strerror(number));
}
