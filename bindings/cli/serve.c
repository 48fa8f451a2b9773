#include "commands.h"

#include "interrupts.h"
#include "live/clock.h"
#include "live/net/gate.h"
#include "live/net/sockets.h"
#include "serve/docket.h"
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MOST_REQUESTS_A_TURN = 64,
    FAREWELL_US = 2 * 1000 * 1000, /* for clients to hear that their jobs were cancelled */
    LINGER_MS = 500
};

typedef struct {
    cue_docket_t docket;
    cue_venue_t venue;
    cue_endpoint_t bound;
    void *context;
    cue_gate_t *gate;
} server_t;

static int open_doors(server_t *self, cue_error_t *error) {
    if ((self->context = zmq_ctx_new()) == NULL)
        return cue_socket_failed(error, "start the server");
    if ((self->gate = cue_gate_new(self->context, NULL, NULL, error)) == NULL ||
        (self->docket.socket = cue_socket_new(self->context, ZMQ_ROUTER, error)) == NULL)
        return error->code;
    if (!cue_socket_set(self->docket.socket, ZMQ_ROUTER_MANDATORY, 1) ||
        !cue_socket_set(self->docket.socket, ZMQ_TCP_KEEPALIVE, 1) ||
        !cue_socket_set(self->docket.socket, ZMQ_LINGER, LINGER_MS))
        return cue_socket_failed(error, "start the server");
    const cue_keys_t *keys = &self->venue.keys;
    const cue_listening_t listening = {self->venue.endpoint.text, keys, keys->public_key,
                                       CUE_SERVER_FRAME_BYTES};
    return cue_gate_listen(self->gate, self->docket.socket, &listening, &self->bound, error);
}

static void close_doors(server_t *self) {
    if (cue_endpoint_is_ipc(self->bound.text)) unlink(self->bound.text + strlen("ipc://"));
    cue_socket_close(&self->docket.socket);
    cue_gate_destroy(&self->gate);
    while (self->context != NULL && zmq_ctx_term(self->context) != 0 && errno == EINTR) continue;
}

static void take_turn(cue_docket_t *docket, long wait_ms) {
    zmq_pollitem_t items[] = {{docket->socket, .events = ZMQ_POLLIN},
                              {.fd = cue_runs_bell(docket->runs), .events = ZMQ_POLLIN},
                              {.fd = cue_interrupts_bell(), .events = ZMQ_POLLIN}};
    zmq_poll(items, docket->is_closing ? 2 : 3, wait_ms);
    if (items[1].revents != 0) eventfd_read(items[1].fd, &(eventfd_t){0});
    for (int i = 0; i < MOST_REQUESTS_A_TURN && cue_docket_answer(docket); i++) continue;
}

static int serve(server_t *self) {
    cue_docket_t *docket = &self->docket;
    fprintf(stderr, "stagecue: serving at %s\n", self->bound.text);
    while (cue_interrupt() == 0) take_turn(docket, cue_docket_tend(docket));
    cue_docket_close(docket);
    const uint64_t deadline_us = cue_clock_us() + FAREWELL_US;
    while (cue_docket_tend(docket), docket->jobs.count > 0 && cue_clock_us() < deadline_us)
        take_turn(docket, 20);
    return cue_interrupt() == SIGINT ? CUE_EXIT_INTERRUPTED : CUE_EXIT_OK;
}

static int execute(const char *endpoint, cue_conf_t *conf) {
    static server_t self;
    cue_error_t error;
    /* Each client and each running job holds a few. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    cue_cli_set_default(conf, "spark.scheduler.mode", "FAIR");
    cue_cli_set_default(conf, "spark.speculation", "true");
    cue_cli_set_default(conf, "spark.ui.enabled", "true");
    cue_interrupts_catch();
    int status;
    if (cue_venue_find(&self.venue, endpoint, conf, true, &error) != 0 ||
        (self.docket.runs = cue_runs_open(conf, true, &error)) == NULL ||
        open_doors(&self, &error) != 0)
        status = cue_cli_failed(error.code, error.message);
    else
        status = serve(&self);
    cue_docket_clear(&self.docket);
    close_doors(&self);
    cue_runs_close(&self.docket.runs);
    return status;
}

static int parse(int argc, char **argv, cue_conf_t *conf, const char **endpoint) {
    static const struct option OPTIONS[] = {{"listen", required_argument, NULL, 'l'}, {0}};
    if (cue_conf_parse_args(conf, &argc, argv) != 0)
        return cue_cli_failed(cue_error_code(), cue_error());
    for (int option; (option = cue_cli_next_option(argc, argv, ":", OPTIONS)) != -1;
         *endpoint = optarg)
        if (option != 'l') return cue_cli_bad_option(option, argv, OPTIONS);
    return optind == argc ? CUE_EXIT_OK
                          : cue_cli_misused("'%s' is not expected; an endpoint follows --listen",
                                            argv[optind]);
}

int cue_cli_serve(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    const char *endpoint = NULL;
    int status = parse(argc, argv, conf, &endpoint);
    if (status == CUE_EXIT_OK) status = execute(endpoint, conf);
    cue_conf_destroy(&conf);
    return status;
}
