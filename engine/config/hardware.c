#include "config/hardware.h"

#include "base/map.h"
#include "base/vector.h"
#include "config/text.h"

/* Takes a name or an address and adds it to those seen. Gives NULL if it is empty or not new. */
static char *take_new_word(cue_span_t *rest, cue_heap_t *heap, cue_map_t *seen) {
    cue_span_take_while(rest, " \t");
    char *word = cue_span_copy(heap, cue_span_take_until(rest, " \t\r\n=,;"));
    cue_span_take_while(rest, " \t");
    if (word[0] == '\0' || cue_map_get_named(seen, word) != NULL) return NULL;
    cue_map_put_named(heap, seen, word, word);
    return word;
}

static bool take_addresses(cue_span_t *rest, cue_heap_t *heap, cue_text_list_t *list) {
    CUE_VECTOR(cue_text_t) addresses = {0};
    cue_map_t seen = {0};
    do {
        const char *address = take_new_word(rest, heap, &seen);
        if (address == NULL) return false;
        CUE_PUSH(heap, &addresses, address);
    } while (cue_span_take(rest, ","));
    cue_map_free(&seen);
    *list = (cue_text_list_t)CUE_AS_LIST(&addresses);
    return true;
}

int cue_resources_parse(const char *text, cue_heap_t *heap, cue_addresses_list_t *resources,
                        cue_error_t *error) {
    CUE_VECTOR(cue_addresses_t) found = {0};
    cue_map_t names = {0};
    for (cue_span_t rest = cue_span_trim(cue_span_of(text)); rest.at < rest.end;) {
        cue_addresses_t resource = {.name = take_new_word(&rest, heap, &names)};
        if (resource.name == NULL || strcmp(resource.name, "cpus") == 0 ||
            !cue_span_take(&rest, "=") || !take_addresses(&rest, heap, &resource.addresses) ||
            !(cue_span_take(&rest, ";") || rest.at == rest.end))
            return cue_error_set(error, CUE_EUSAGE,
                                 "stagecue.executor.resources is '%.200s', but must be names and "
                                 "their addresses, as in gpu=0,1;fpga=a, with none given twice and "
                                 "none named cpus",
                                 text);
        CUE_PUSH(heap, &found, resource);
    }
    cue_map_free(&names);
    *resources = (cue_addresses_list_t)CUE_AS_LIST(&found);
    return 0;
}

static cue_span_t take_field(cue_span_t *line) {
    cue_span_take_while(line, " \t");
    return cue_span_take_until(line, " \t#");
}

int cue_topology_parse(cue_bytes_t contents, const char *path, cue_heap_t *heap,
                       cue_property_list_t *racks, cue_error_t *error) {
    cue_span_t rest;
    if (cue_span_of_file(contents, path, &rest, error) != 0) return error->code;
    CUE_VECTOR(cue_property_t) found = {0};
    cue_map_t rack_of = {0};
    for (size_t number = 1; rest.at < rest.end; number++) {
        cue_span_t line = cue_span_take_line(&rest);
        cue_span_t first = take_field(&line), second = take_field(&line), third = take_field(&line);
        if (first.at == first.end) continue;
        if (second.at == second.end || third.at < third.end)
            return cue_error_set(error, CUE_EINPUT,
                                 "%s:%zu: a line must be a host and its rack, as in node7 /rack2",
                                 path, number);

        char *host = cue_span_copy(heap, first), *rack = cue_span_copy(heap, second);
        const char *earlier = cue_map_get_named(&rack_of, host);
        if (earlier == NULL) {
            cue_map_put_named(heap, &rack_of, host, rack);
            CUE_PUSH(heap, &found, (cue_property_t){host, rack});
        } else if (strcmp(earlier, rack) != 0) {
            return cue_error_set(error, CUE_EINPUT, "%s:%zu: host %.200s is already in rack %.200s",
                                 path, number, host, earlier);
        }
    }
    cue_map_free(&rack_of);
    *racks = (cue_property_list_t)CUE_AS_LIST(&found);
    return 0;
}
