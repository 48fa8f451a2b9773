#include "net.h"

#include "live/files.h"
#include <stdio.h>

net_t net;

static void note_refusal(void *context, const char *address) {
    (void)context;
    snprintf(net.refused, sizeof net.refused, "%s", address);
    net.refusals++;
}

void net_start(void) {
    net.context = zmq_ctx_new();
    net.gate = cue_gate_new(net.context, note_refusal, NULL, &net.error);
    cr_assert_not_null(net.gate, "%s", net.error.message);
    assert_ok(cue_keys_new(&net.keys, &net.error));
    assert_ok(cue_keys_new(&net.other_keys, &net.error));
    strcpy(net.folder, "/tmp/stagecue-net-XXXXXX");
    cr_assert_not_null(mkdtemp(net.folder));
}

void net_stop(void) {
    cue_files_remove_tree(NULL, net.folder);
    cue_gate_destroy(&net.gate);
    /* This waits for every socket, so one that was left open fails the test by its time limit. */
    zmq_ctx_term(net.context);
}

const char *net_path(const char *name) {
    static char path[128];
    snprintf(path, sizeof path, "%s/%s", net.folder, name);
    return path;
}

void await_readable(void *socket) {
    cr_assert_eq(zmq_poll(&(zmq_pollitem_t){.socket = socket, .events = ZMQ_POLLIN}, 1, -1), 1);
}

cue_dial_state_t next_state(cue_dial_t *dial) {
    cue_dial_state_t before = dial->state;
    while (cue_dial_check(dial) == before) await_readable(dial->monitor);
    return dial->state;
}
