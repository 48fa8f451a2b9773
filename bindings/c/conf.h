/* A configuration from the inside, for the engine and the `stagecue` program. Not installed. */
#pragma once

#include "config/settings.h"
#include "data/functions.h"

typedef struct {
    cue_listener_fn *function; /* or NULL */
    void *context;
    cue_detail_t detail;
} cue_listener_t;

/* These three last until the configuration changes. Each key comes once, with its winning value. */
cue_property_list_t cue_conf_properties(const cue_conf_t *conf);
const cue_functions_t *cue_conf_functions(const cue_conf_t *conf);
const cue_listener_t *cue_conf_listener(const cue_conf_t *conf);

/* Checks the properties against this process's surroundings, and tells the listener of warnings.
 * The settings take all their memory from the heap. */
int cue_conf_resolve(const cue_conf_t *conf, cue_heap_t *heap, cue_settings_t *settings,
                     cue_error_t *error);

/* Gives a notice to the listener, in its public form, if the listener wants that kind. */
void cue_listener_tell(const cue_listener_t *listener, const cue_ev_notice_t *notice);
