/* An engine's event log and page. It has no recorder unless a setting asks for one of them. */
#pragma once

#include "config/settings.h"

typedef struct cue_recorder cue_recorder_t;

/* Just before the runtime starts, without the engine's lock. */
cue_recorder_t *cue_recorder_open(cue_engine_t *engine, cue_error_t *error);
/* On the thread that takes notices. */
void cue_recorder_note(cue_recorder_t *recorder, const cue_ev_notice_t *notice);
/* NULL if there is no recorder, or it has no page. */
const char *cue_recorder_page_url(const cue_recorder_t *recorder);
/* After the runtime has stopped, without the engine's lock. There may be none. */
void cue_recorder_close(cue_recorder_t **recorder_p);
