/* The commands that ask a server about its jobs: status, why and cancel. */
#include "commands.h"

#include "config/values.h"
#include "run/display.h"
#include "serve/client.h"
#include "shown.h"
#include <stdlib.h>
#include <unistd.h>

enum { CANCEL_GLANCE_US = 20 * 1000 };

typedef struct {
    cue_guest_t guest;
    cue_error_t error;
    const char *endpoint;
    json_int_t job; /* 0 if none was named */
    bool wants_json;
} query_t;

/* Each returns the answer, which its caller frees; or NULL with the error set. */
typedef json_t *query_fn(query_t *query);

static json_t *ask(query_t *self, const char *request) {
    cue_bytes_t rest = CUE_EMPTY;
    return cue_guest_ask(&self->guest,
                         json_pack("{s:s, s:I}", "request", request, "job", self->job), &rest,
                         &self->error);
}

/* ---- status ---- */

static int by_number(const void *a, const void *b) {
    const double first = cue_json_number(*(json_t *const *)a, "job");
    const double second = cue_json_number(*(json_t *const *)b, "job");
    return CUE_ORDER(first, second);
}

static json_t *sorted(const json_t *jobs) {
    json_t **each = calloc(json_array_size(jobs) + 1, sizeof *each), *all = json_array();
    if (each == NULL) return json_decref(all), NULL;
    CUE_EACH_JSON(job, jobs) each[job_at] = job;
    qsort(each, json_array_size(jobs), sizeof *each, by_number);
    for (json_t **job = each; *job != NULL; job++) json_array_append(all, *job);
    free(each);
    return all;
}

static double sum_of(const json_t *job, const char *key) {
    double sum = 0;
    CUE_EACH_JSON(stage, json_object_get(job, "stages")) sum += cue_json_number(stage, key);
    return sum;
}

static void print_table(const json_t *jobs) {
    int width = (int)strlen("POOL");
    CUE_EACH_JSON(job, jobs) width = CUE_MAX(width, (int)strlen(cue_json_field(job, "pool")));
    printf("%-6s %-9s  %-*s %13s %7s %6s %7s  %s\n", "JOB", "STATE", width, "POOL", "DONE",
           "RUNNING", "FAILED", "TIME", "NAME");
    CUE_EACH_JSON(job, jobs) {
        char done[64];
        snprintf(done, sizeof done, "%.0f/%.0f", sum_of(job, "done"), sum_of(job, "tasks"));
        printf("%-6.0f %-9s  %-*s %13s %7.0f %6.0f %7s  %s\n", cue_json_number(job, "job"),
               cue_json_field(job, "state"), width, cue_json_field(job, "pool"), done,
               sum_of(job, "running"), sum_of(job, "failed"),
               cue_shown_time(cue_json_number(job, "seconds")).text, cue_json_field(job, "name"));
    }
}

static void print_heading(const json_t *job) {
    printf("job %.0f (%s), in pool %s: %s\n", cue_json_number(job, "job"),
           cue_json_field(job, "name"), cue_json_field(job, "pool"), cue_json_field(job, "state"));
}

static json_t *show_status(query_t *self) {
    json_t *answer = ask(self, self->job > 0 ? "status" : "list");
    if (answer == NULL) return NULL;
    json_t *shown = self->job > 0 ? json_incref(json_object_get(answer, "status"))
                                  : sorted(json_object_get(answer, "jobs"));
    if (self->wants_json) {
        json_dumpf(shown, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
        putchar('\n');
    } else if (self->job > 0) {
        print_heading(shown);
        cue_print_stages(stdout, shown);
        cue_print_failures(stdout, shown);
        printf("Logs are in %s/logs\n", cue_json_field(shown, "state_folder"));
    } else {
        print_table(shown);
    }
    json_decref(shown);
    return answer;
}

/* ---- why and cancel ---- */

static json_t *show_why(query_t *self) {
    json_t *answer = ask(self, "why");
    if (answer == NULL) return NULL;
    print_heading(json_object_get(answer, "status"));
    CUE_EACH_JSON(sentence, json_object_get(answer, "why")) puts(json_string_value(sentence));
    cue_print_failures(stdout, json_object_get(answer, "status"));
    return answer;
}

static json_t *cancel(query_t *self) {
    json_t *answer = ask(self, "cancel");
    const bool had_ended = cue_status_is_final(json_object_get(answer, "status"));
    while (answer != NULL && !cue_status_is_final(json_object_get(answer, "status"))) {
        json_decref(answer);
        usleep(CANCEL_GLANCE_US);
        answer = ask(self, "status");
    }
    if (answer != NULL)
        fprintf(stderr, "stagecue: job %lld %s: %s\n", (long long)self->job,
                had_ended ? "had already ended" : "has ended",
                cue_json_field(json_object_get(answer, "status"), "state"));
    return answer;
}

/* ---- All three ---- */

static int parse(query_t *self, int argc, char **argv, cue_conf_t *conf, bool is_status) {
    static const struct option ALL[] = {
        {"json", no_argument, NULL, 'j'}, {"server", optional_argument, NULL, 's'}, {0}};
    const struct option *options = is_status ? ALL : ALL + 1;
    const char *for_server = cue_client_misplaced_flag(argc, argv);
    if (for_server != NULL) return cue_client_refuse_flag(for_server);
    if (cue_conf_parse_args(conf, &argc, argv) != 0)
        return cue_cli_failed(cue_error_code(), cue_error());
    for (int option; (option = cue_cli_next_option(argc, argv, ":", options)) != -1;) {
        if (option == '?' || option == ':') return cue_cli_bad_option(option, argv, options);
        if (option == 'j') self->wants_json = true;
        if (option == 's') self->endpoint = cue_client_take_endpoint(argv);
    }
    if (optind == argc && is_status) return CUE_EXIT_OK;
    int64_t number;
    if (optind != argc - 1 || !cue_parse_integer(cue_span_of(argv[optind]), &number) || number < 1)
        return cue_cli_misused("the number of one job is needed, as `stagecue status` lists it");
    self->job = number;
    return CUE_EXIT_OK;
}

static int query(int argc, char **argv, query_fn *function) {
    query_t self = {0};
    cue_conf_t *conf = cue_conf_new();
    int status = parse(&self, argc, argv, conf, function == show_status);
    if (status == CUE_EXIT_OK) {
        json_t *answer = cue_guest_open(&self.guest, self.endpoint, conf, &self.error) == 0
                             ? function(&self)
                             : NULL;
        if (answer == NULL) status = cue_cli_failed(self.error.code, self.error.message);
        json_decref(answer);
        cue_guest_close(&self.guest);
    }
    cue_conf_destroy(&conf);
    return status;
}

int cue_cli_status(int argc, char **argv) { return query(argc, argv, show_status); }
int cue_cli_why(int argc, char **argv) { return query(argc, argv, show_why); }
int cue_cli_cancel(int argc, char **argv) { return query(argc, argv, cancel); }
