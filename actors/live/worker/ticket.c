#include "live/worker/ticket.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_BYTES = 16 << 10, MOST_SETTINGS = 16 };

bool cue_ticket_read(int file, cue_heap_t *heap, cue_ev_be_executor_t *role) {
    char *rest = cue_try_alloc(heap, MOST_BYTES + 1);
    cue_property_t *settings = cue_try_alloc(heap, MOST_SETTINGS * sizeof *settings);
    if (rest == NULL || settings == NULL) return false;
    size_t size = 0, count = 0;
    for (ssize_t got; (got = read(file, rest + size, MOST_BYTES - size)) > 0;) size += (size_t)got;

    *role = (cue_ev_be_executor_t){.launch = (uint32_t)strtoul(strsep(&rest, "\n"), NULL, 10)};
    role->driver_endpoint = strsep(&rest, "\n");
    role->secret_key = strsep(&rest, "\n");
    for (char *line; count < MOST_SETTINGS && (line = strsep(&rest, "\n")) != NULL;) {
        const char *key = strsep(&line, "=");
        if (line != NULL) settings[count++] = (cue_property_t){key, line};
    }
    role->settings = (cue_property_list_t){settings, count};
    return role->launch != 0 && role->secret_key != NULL;
}
