/* A client of `stagecue serve`. */
#pragma once

#include "live/net/dial.h"
#include "serve/protocol.h"

/* Starts as zeros. */
typedef struct {
    cue_venue_t venue;
    void *context;
    cue_dial_t dial;
    zmq_msg_t answer;
} cue_guest_t;

/* The endpoint may be NULL. Close it whether or not this fails. */
int cue_guest_open(cue_guest_t *self, const char *endpoint, const cue_conf_t *conf,
                   cue_error_t *error);
/* Takes over the request. The caller frees the answer; NULL if there is none, or it is a refusal.
 * *rest goes with the request, and comes back as what came with the answer. */
json_t *cue_guest_ask(cue_guest_t *self, json_t *request, cue_bytes_t *rest, cue_error_t *error);
void cue_guest_close(cue_guest_t *self);

/* The endpoint of the --server that getopt_long has just returned, or NULL if it has none. */
const char *cue_client_take_endpoint(char **argv);
/* The first --master, or setting of a --conf, that would do nothing at a client; or NULL. Ask
 * before cue_conf_parse_args takes them away. */
const char *cue_client_misplaced_flag(int argc, char **argv);
int cue_client_refuse_flag(const char *flag);
/* `stagecue run --server`. Returns the exit status. */
int cue_client_run(const char *endpoint, const cue_conf_t *conf, const cue_request_t *request,
                   bool detaches, bool is_quiet);
