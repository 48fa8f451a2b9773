/* ssh: a connection for each executor, which ends when either end does. The remote command is only
 * `sh`, so it does not matter what the login shell is. */
#include "launch/script.h"

/* Stderr is kept to explain a bad start, so later words take the other channel. Nothing more is
 * sent after the script, so the read returns when the connection is gone. */
static const cue_script_parts_t PARTS = {
    .before = "exec 4>&1",
    .during =
        "(trap '' TERM HUP; read -r _ <&3; kill -KILL $cue_executor; rm -rf -- \"$cue_scratch\"\n"
        "kill -KILL 0) >/dev/null 2>&1 4>&1 &",
    .after = "trap '' TERM; kill 0"};

static const cue_login_t *login_of(const cue_application_t *app, const cue_launch_t *launch) {
    const cue_master_t *master = &app->settings->master;
    return &master->logins.items[launch->seat % master->logins.count];
}

static int spawn(const cue_application_t *app, const cue_launch_t *launch, cue_child_t *child,
                 cue_error_t *error) {
    cue_heap_t *heap = app->heap;
    const cue_login_t *login = login_of(app, launch);
    cue_errand_t ssh = {
        .input = cue_launch_script(app, launch, &PARTS), .tethered = true, .relayed = true};
    CUE_SAY(heap, &ssh, "ssh");
    /* The first value of an option wins. */
    cue_errand_say_each(heap, &ssh, app->settings->ssh_flags);
    CUE_SAY(heap, &ssh, "-T", "-oBatchMode=yes", "-oConnectTimeout=20", "-oServerAliveInterval=30");
    /* A connection that others share would take them along when it is killed. */
    CUE_SAY(heap, &ssh, "-oControlMaster=no", "-oRemoteCommand=none");
    if (login->user != NULL) CUE_SAY(heap, &ssh, "-l", login->user);
    if (login->port != 0) CUE_SAY(heap, &ssh, "-p", cue_format(heap, "%d", login->port));
    CUE_SAY(heap, &ssh, "--", login->host, "sh");
    return cue_errand_start(heap, ssh, -1, child, error);
}

static void conclude(const cue_application_t *app, const cue_launch_t *launch,
                     cue_error_t *reason) {
    cue_error_set(reason, CUE_EFAILED, "over ssh to %s, %s", login_of(app, launch)->host,
                  reason->message);
}

const cue_system_t cue_ssh_system = {.spawn = spawn, .conclude = conclude};
