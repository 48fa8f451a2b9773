/* What settings say of the machines: the resources of an executor, and the racks of hosts.
 * Both parsers run under a cue_guard of the heap. */
#pragma once

#include "config/settings.h"

enum { CUE_TOPOLOGY_MAX_BYTES = 16 << 20 };

/* NAME=ADDRESS,ADDRESS;NAME=ADDRESS */
int cue_resources_parse(const char *text, cue_heap_t *heap, cue_addresses_list_t *resources,
                        cue_error_t *error);

/* Lines of HOST RACK, with comments from # on. Gives each host once. `path` is for messages. */
int cue_topology_parse(cue_bytes_t contents, const char *path, cue_heap_t *heap,
                       cue_property_list_t *racks, cue_error_t *error);
