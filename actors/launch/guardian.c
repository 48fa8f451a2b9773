#include "launch/guardian.h"

#include <sys/socket.h>

/* A driver that finishes names the pauses between tries, and removes its scratch folder itself.
 * Nobody waits for the later tries, which are for a manager that is out of reach for a while. */
#define PAUSES_S "5 20 60"
static const char SCRIPT[] =
    "trap '' HUP INT TERM; scratch=$1; shift\n"
    "read -r pauses || {\n"
    "  pauses='" PAUSES_S "'\n"
    "  for note in \"$scratch\"/note.stagecue-*; do\n" /* as cue_output_read_note reads them */
    "    parent=$(cat -- \"$note\") && rm -rf -- \"$parent${note##*/note}\"\n"
    "  done\n"
    "  rm -rf -- \"$scratch\"\n"
    "}\n"
    "[ $# = 0 ] || timeout -s KILL 60 \"$@\" || {\n"
    "  for pause in $pauses; do sleep $pause; timeout -s KILL 60 \"$@\" && exit; done &\n"
    "}";

int cue_guardian_start(cue_child_t *guardian, const cue_application_t *app, cue_errand_t sweep,
                       cue_error_t *error) {
    cue_errand_t errand = cue_errand_of_script(app->heap, SCRIPT);
    errand.tethered = true;
    CUE_SAY(app->heap, &errand, app->scratch);
    cue_errand_say(app->heap, &errand, sweep.words.items, sweep.words.count);
    return cue_errand_start(app->heap, errand, -1, guardian, error);
}

void cue_guardian_dismiss(cue_child_t *guardian, bool insists, uint64_t deadline_us) {
    if (guardian->pid == 0) return;
    const char *pauses = insists ? PAUSES_S "\n" : "\n";
    send(guardian->line, pauses, strlen(pauses), MSG_NOSIGNAL);
    cue_child_part(guardian, deadline_us);
}
