#include "serve/docket.h"

#include "base/heap.h"
#include "commands.h"
#include "live/clock.h"
#include "run/follow.h"
#include <stdlib.h>
#include <string.h>

enum { BULLETIN_US = CUE_BULLETIN_MS * 1000, LONGEST_PROBE_GAP_US = 5 * 1000 * 1000 };

/* As the ROUTER knows it. */
typedef struct {
    char id[256];
    size_t size;
} client_t;

typedef struct {
    cue_link_t link;
    json_int_t number;
    cue_run_t *run;

    client_t follower; /* of size 0 if there is none */
    bool is_asked;     /* for a bulletin, which it has not had yet */
    bool has_more;     /* to print at once */
    bool wants_no_more;
    uint64_t told_us, probe_us;
} job_t;

/* ---- Sending ---- */

static bool address(cue_docket_t *self, const client_t *client) {
    return zmq_send(self->socket, client->id, client->size, ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0;
}

/* Takes over the answer. False if the client is gone. */
static bool reply(cue_docket_t *self, const client_t *client, json_t *answer, cue_bytes_t rest) {
    if (address(self, client)) return cue_missive_send(self->socket, answer, rest);
    json_decref(answer);
    return false;
}

static json_t *refusal(const cue_error_t *error) {
    return json_pack("{s:o, s:i}", "error", cue_json_text(error->message), "exit_status",
                     cue_cli_exit_status(error->code));
}

/* ---- A job's life ---- */

static json_t *recall(const cue_past_job_t *past) { return json_loads(past->status, 0, NULL); }

static void retire(cue_docket_t *self, job_t *job) {
    cue_past_job_t *past = &self->past[self->retired++ % CUE_MOST_PAST_JOBS];
    json_t *status = cue_run_status(job->run);
    free(past->status);
    *past = (cue_past_job_t){job->number, json_dumps(status, JSON_COMPACT)};
    json_decref(status);
    cue_run_destroy(&job->run);
    cue_chain_remove(&self->jobs, &job->link);
    free(job);
}

static void abandon(job_t *job, const char *reason) {
    job->follower.size = 0;
    cue_run_cancel(job->run, reason);
}

static void note_told(job_t *job, bool is_there) {
    job->is_asked = false;
    job->told_us = cue_clock_us();
    job->probe_us = job->told_us + 2 * BULLETIN_US;
    if (!is_there) abandon(job, "its client has gone");
}

/* The job is retired first, so that its client finds the state folder free when it goes on. */
static void send_bulletin(cue_docket_t *self, job_t *job) {
    const client_t follower = job->follower;
    cue_bulletin_t bulletin;
    cue_error_t error;
    if (cue_run_report(job->run, self->printed, &bulletin, &error) != 0) {
        reply(self, &follower, refusal(&error), CUE_EMPTY);
        return abandon(job, error.message);
    }
    const bool is_last =
        bulletin.is_last || (job->wants_no_more && cue_status_is_final(bulletin.status));
    json_t *answer = json_pack("{s:o, s:o, s:o*, s:b}", "status", bulletin.status, "news",
                               bulletin.news, "why", bulletin.why, "last", is_last);
    job->has_more = bulletin.printed.size == CUE_BULLETIN_BYTES;
    if (is_last) retire(self, job);
    const bool is_there = reply(self, &follower, answer, bulletin.printed);
    if (!is_last) note_told(job, is_there);
}

/* A client that is silent may be stalled or dead. Probes that it does not read pile up, slowly. */
static void probe(cue_docket_t *self, job_t *job, uint64_t now_us) {
    job->probe_us = now_us + CUE_MIN(now_us - job->told_us, LONGEST_PROBE_GAP_US);
    if (!address(self, &job->follower) || zmq_send(self->socket, "", 0, ZMQ_DONTWAIT) < 0)
        abandon(job, "its client has gone");
}

long cue_docket_tend(cue_docket_t *self) {
    const uint64_t now_us = cue_clock_us();
    CUE_EACH_LINKED(job_t, job, &self->jobs, link) {
        if (job->follower.size == 0) continue;
        if (!job->is_asked && now_us >= job->probe_us)
            probe(self, job, now_us);
        else if (job->is_asked && (job->has_more || now_us >= job->told_us + BULLETIN_US ||
                                   cue_run_has_ended(job->run)))
            send_bulletin(self, job);
    }
    uint64_t next_us = UINT64_MAX;
    CUE_EACH_LINKED(job_t, job, &self->jobs, link) {
        if (job->follower.size > 0)
            next_us = CUE_MIN(next_us, job->is_asked ? job->told_us + BULLETIN_US : job->probe_us);
        else if (cue_run_has_ended(job->run))
            retire(self, job);
    }
    return next_us == UINT64_MAX ? -1 : (long)((CUE_MAX(next_us, now_us) - now_us) / 1000 + 1);
}

void cue_docket_close(cue_docket_t *self) {
    self->is_closing = true;
    CUE_EACH_LINKED(job_t, job, &self->jobs, link)
        cue_run_cancel(job->run, "the server is stopping");
}

void cue_docket_clear(cue_docket_t *self) {
    CUE_EACH_LINKED(job_t, job, &self->jobs, link) retire(self, job);
    for (size_t i = 0; i < CUE_MOST_PAST_JOBS; i++) free(self->past[i].status);
}

/* ---- Requests. Each gives its answer; or NULL, with the error set unless one comes later ---- */

typedef struct {
    client_t client;
    const json_t *object;
    cue_bytes_t rest;
    cue_error_t error;
} asking_t;

static json_t *refuse(asking_t *asking, cue_code_t code, const char *sentence) {
    return cue_error_set(&asking->error, code, "%s", sentence), NULL;
}

static json_t *take_run(cue_docket_t *self, asking_t *asking) {
    cue_request_t request;
    if (self->is_closing) return refuse(asking, CUE_EFAILED, "the server is stopping");
    if (!cue_request_unpack(&request, asking->object, asking->rest))
        return refuse(asking, CUE_EUSAGE, "the request to run a job is malformed");
    job_t *job = calloc(1, sizeof *job);
    if (job == NULL) return cue_error_no_memory(&asking->error), NULL;
    job->run = cue_run_new(&request, &asking->error);
    if (job->run == NULL || cue_run_start(job->run, self->runs, &asking->error) != 0) {
        cue_run_destroy(&job->run);
        free(job);
        return NULL;
    }
    job->number = self->last_number = cue_run_number(job->run);
    if (!json_is_true(json_object_get(asking->object, "detach"))) job->follower = asking->client;
    note_told(job, true);
    cue_chain_append(&self->jobs, &job->link);
    return json_pack("{s:I}", "job", job->number);
}

static json_int_t number_in(const json_t *object) {
    return json_integer_value(json_object_get(object, "job"));
}

static job_t *find_job(const cue_docket_t *self, const asking_t *asking) {
    CUE_EACH_LINKED(job_t, job, &self->jobs, link)
        if (job->number == number_in(asking->object)) return job;
    return NULL;
}

static json_t *take_follow(cue_docket_t *self, asking_t *asking) {
    job_t *job = find_job(self, asking);
    const client_t *client = &asking->client;
    if (job == NULL || job->follower.size != client->size ||
        memcmp(job->follower.id, client->id, client->size) != 0)
        return refuse(asking, CUE_EUSAGE, "only the client that started a job can follow it");
    job->is_asked = true;
    job->wants_no_more = json_object_get(asking->object, "cancel") != NULL;
    if (job->wants_no_more) cue_run_cancel(job->run, cue_json_field(asking->object, "cancel"));
    return NULL;
}

static json_t *take_status(cue_docket_t *self, asking_t *asking) {
    const json_int_t number = number_in(asking->object);
    const job_t *job = find_job(self, asking);
    if (job != NULL) return json_pack("{s:o}", "status", cue_run_status(job->run));
    for (size_t i = 0; i < CUE_MOST_PAST_JOBS; i++)
        if (self->past[i].status != NULL && self->past[i].number == number)
            return json_pack("{s:o}", "status", recall(&self->past[i]));
    if (number >= 1 && number <= self->last_number)
        cue_error_set(&asking->error, CUE_EUSAGE,
                      "job %lld has ended, and only the last %d are kept", (long long)number,
                      CUE_MOST_PAST_JOBS);
    else
        cue_error_set(&asking->error, CUE_EUSAGE,
                      "there is no job %lld; `stagecue status` lists them", (long long)number);
    return NULL;
}

static json_t *take_list(cue_docket_t *self, asking_t *asking) {
    (void)asking;
    json_t *jobs = json_array();
    for (size_t i = 0; i < CUE_MOST_PAST_JOBS; i++)
        if (self->past[i].status != NULL) json_array_append_new(jobs, recall(&self->past[i]));
    CUE_EACH_LINKED(job_t, job, &self->jobs, link)
        json_array_append_new(jobs, cue_run_status(job->run));
    return json_pack("{s:o}", "jobs", jobs);
}

static json_t *take_why(cue_docket_t *self, asking_t *asking) {
    const job_t *job = find_job(self, asking);
    json_t *why = job != NULL ? cue_run_why(job->run, true) : json_array();
    json_t *answer = take_status(self, asking);
    json_object_set_new(answer, "why", why);
    return answer;
}

static json_t *take_cancel(cue_docket_t *self, asking_t *asking) {
    const job_t *job = find_job(self, asking);
    json_t *before = take_status(self, asking);
    if (job != NULL) cue_run_cancel(job->run, "cancelled with `stagecue cancel`");
    return before;
}

static json_t *dispatch(cue_docket_t *self, asking_t *asking) {
    static const struct {
        const char *name;
        json_t *(*take)(cue_docket_t *self, asking_t *asking);
    } REQUESTS[] = {{"run", take_run},   {"follow", take_follow}, {"status", take_status},
                    {"list", take_list}, {"why", take_why},       {"cancel", take_cancel}};
    for (size_t i = 0; i < CUE_LENGTH(REQUESTS); i++)
        if (strcmp(REQUESTS[i].name, cue_json_field(asking->object, "request")) == 0)
            return REQUESTS[i].take(self, asking);
    return refuse(asking, CUE_EUSAGE, "the server knows no such request");
}

bool cue_docket_answer(cue_docket_t *self) {
    asking_t asking = {0};
    int size = zmq_recv(self->socket, asking.client.id, sizeof asking.client.id, ZMQ_DONTWAIT);
    if (size < 0) return false;
    asking.client.size = (size_t)size;
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    while (zmq_msg_recv(&frame, self->socket, ZMQ_DONTWAIT) >= 0 && zmq_msg_more(&frame)) continue;
    json_t *object = cue_missive_open(&frame, &asking.rest, &asking.error);
    asking.object = object;
    json_t *answer = object != NULL ? dispatch(self, &asking) : NULL;
    if (answer == NULL && asking.error.code != CUE_OK) answer = refusal(&asking.error);
    if (answer != NULL) reply(self, &asking.client, answer, CUE_EMPTY);
    json_decref(object);
    zmq_msg_close(&frame);
    return true;
}
