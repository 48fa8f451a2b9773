#include "backend/protocol.h"

#include "codec.h"
#include <string.h>
#include <xxhash.h>

cue_protocol_t cue_protocol(void) {
    cue_protocol_t protocol;
    const char *table = cue_table_text();
    snprintf(protocol.text, sizeof protocol.text, "stagecue/%s/%08x", CUE_VERSION,
             (unsigned)XXH32(table, strlen(table), 0));
    return protocol;
}

int cue_protocol_check(const char *theirs, const char *whose, const char *ours,
                       cue_error_t *error) {
    cue_protocol_t protocol = cue_protocol();
    if (strcmp(theirs, protocol.text) == 0) return 0;
    return cue_error_set(error, CUE_EUSAGE, "%s speaks the protocol %.80s, but %s speaks %s", whose,
                         theirs, ours, protocol.text);
}
