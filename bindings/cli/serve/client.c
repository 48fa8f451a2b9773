#include "serve/client.h"

#include "commands.h"
#include "interrupts.h"
#include "run/follow.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Patience is counted in waits, so that the time that this process was stopped for is not. */
enum { WAIT_MS = 250, MOST_WAITS = 240, MOST_WAITS_IF_INTERRUPTED = 12 };

int cue_guest_open(cue_guest_t *self, const char *endpoint, const cue_conf_t *conf,
                   cue_error_t *error) {
    zmq_msg_init(&self->answer);
    if (cue_venue_find(&self->venue, endpoint, conf, false, error) != 0) return error->code;
    if ((self->context = zmq_ctx_new()) == NULL)
        return cue_error_set(error, CUE_ESYSTEM, "cannot connect: %s", strerror(errno));
    const cue_keys_t *keys = &self->venue.keys;
    const cue_dialling_t dialling = {self->venue.endpoint.text, keys, keys->public_key,
                                     CUE_SERVER_FRAME_BYTES};
    return cue_dial_open(&self->dial, self->context, &dialling, error);
}

void cue_guest_close(cue_guest_t *self) {
    zmq_msg_close(&self->answer);
    cue_dial_close(&self->dial, 0);
    while (self->context != NULL && zmq_ctx_term(self->context) != 0 && errno == EINTR) continue;
}

static int await_answer(cue_guest_t *self, cue_error_t *error) {
    zmq_pollitem_t items[] = {{self->dial.socket, .events = ZMQ_POLLIN},
                              {self->dial.monitor, .events = ZMQ_POLLIN}};
    for (int waits = 0; waits < (cue_interrupt() != 0 ? MOST_WAITS_IF_INTERRUPTED : MOST_WAITS);) {
        /* Asked first: what came before the connection closed can still be received. */
        const bool is_over = cue_dial_is_over(cue_dial_check(&self->dial));
        int size = zmq_msg_recv(&self->answer, self->dial.socket, ZMQ_DONTWAIT);
        if (size > 0) return 0;
        if (size < 0 && is_over) break;
        if (size < 0) waits += zmq_poll(items, 2, WAIT_MS) == 0;
    }
    const cue_dial_state_t state = self->dial.state;
    if (state == CUE_DIAL_NOBODY)
        return cue_error_set(error, CUE_ESYSTEM,
                             "there is no server at %s; `stagecue serve` starts one",
                             self->venue.endpoint.text);
    return cue_error_set(error, state == CUE_DIAL_REFUSED ? CUE_EUSAGE : CUE_ESYSTEM,
                         "no answer from the server at %s: %s", self->venue.endpoint.text,
                         cue_dial_explain(state));
}

json_t *cue_guest_ask(cue_guest_t *self, json_t *request, cue_bytes_t *rest, cue_error_t *error) {
    if (request == NULL) return cue_error_no_memory(error), NULL;
    /* If it cannot be sent, the dial will say why. */
    cue_missive_send(self->dial.socket, request, *rest);
    if (await_answer(self, error) != 0) return NULL;
    json_t *answer = cue_missive_open(&self->answer, rest, error);
    if (json_object_get(answer, "error") == NULL) return answer;
    const bool is_ours = cue_json_number(answer, "exit_status") == CUE_EXIT_USAGE;
    cue_error_set(error, is_ours ? CUE_EUSAGE : CUE_EFAILED, "%s", cue_json_field(answer, "error"));
    json_decref(answer);
    return NULL;
}

const char *cue_client_take_endpoint(char **argv) {
    const char *next = argv[optind], *colon = next != NULL ? strrchr(next, ':') : NULL;
    if (optarg != NULL || colon == NULL || next[0] == '-') return optarg;
    const bool has_port = colon[1] != '\0' && colon[1 + strspn(colon + 1, "0123456789")] == '\0';
    return has_port || strstr(next, "://") != NULL ? argv[optind++] : NULL;
}

static bool begins(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

const char *cue_client_misplaced_flag(int argc, char **argv) {
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (strcmp(argv[i], "--master") == 0 || begins(argv[i], "--master=")) return "--master";
        const char *setting = begins(argv[i], "--conf=")       ? argv[i] + strlen("--conf=")
                              : strcmp(argv[i], "--conf") == 0 ? argv[i + 1]
                                                               : NULL;
        if (setting != NULL && !begins(setting, "stagecue.keyFile=")) return setting;
    }
    return NULL;
}

int cue_client_refuse_flag(const char *flag) {
    return cue_cli_misused("a server has its own master and settings, and a client takes only "
                           "stagecue.keyFile; give %s to `stagecue serve`",
                           flag);
}

/* ---- Running a job there ---- */

typedef struct {
    cue_guest_t guest;
    json_int_t job;
    const char *cancel_for; /* or NULL */
} remote_t;

static int fetch(void *context, cue_bulletin_t *bulletin, cue_error_t *error) {
    remote_t *self = context;
    cue_bytes_t rest = CUE_EMPTY;
    json_t *answer = cue_guest_ask(&self->guest,
                                   json_pack("{s:s, s:I, s:s*}", "request", "follow", "job",
                                             self->job, "cancel", self->cancel_for),
                                   &rest, error);
    if (answer == NULL) return error->code;
    *bulletin = (cue_bulletin_t){json_incref(json_object_get(answer, "status")),
                                 json_incref(json_object_get(answer, "news")), rest,
                                 json_is_true(json_object_get(answer, "last")),
                                 json_incref(json_object_get(answer, "why"))};
    json_decref(answer);
    return 0;
}

static void cancel(void *context, const char *reason) {
    ((remote_t *)context)->cancel_for = reason;
}

static int submit(remote_t *self, const cue_request_t *request, bool detaches, cue_error_t *error) {
    char *packed = NULL;
    size_t size = 0;
    json_t *object = cue_request_pack(request, detaches, &packed, &size);
    json_t *answer = cue_guest_ask(&self->guest, object, &(cue_bytes_t){packed, size}, error);
    free(packed);
    if (answer == NULL) return error->code;
    self->job = json_integer_value(json_object_get(answer, "job"));
    json_decref(answer);
    return 0;
}

int cue_client_run(const char *endpoint, const cue_conf_t *conf, const cue_request_t *request,
                   bool detaches, bool is_quiet) {
    remote_t self = {0};
    cue_error_t error;
    int status = CUE_EXIT_OK;
    if (!detaches) cue_interrupts_catch();
    if (cue_guest_open(&self.guest, endpoint, conf, &error) != 0 ||
        submit(&self, request, detaches, &error) != 0) {
        status = cue_cli_failed(error.code, error.message);
    } else if (detaches) {
        printf("%lld\n", (long long)self.job);
    } else {
        if (!is_quiet)
            fprintf(stderr, "stagecue: job %lld on %s\n", (long long)self.job,
                    self.guest.venue.endpoint.text);
        status = cue_follow(&(cue_followed_t){&self, fetch, cancel}, is_quiet);
    }
    cue_guest_close(&self.guest);
    return cue_interrupt() != 0 ? 128 + cue_interrupt() : status;
}
