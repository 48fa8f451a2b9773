#include "commands.h"

#include "config/location.h"
#include "disk.h"
#include "interrupts.h"
#include "jobfile/jobfile.h"
#include "live/surroundings.h"
#include "run/follow.h"
#include "run/run.h"
#include "serve/client.h"
#include <poll.h>
#include <stdlib.h>

typedef struct {
    cue_conf_t *conf;
    cue_request_t request;
    bool is_dry, is_quiet, detaches, has_server;
    const char *server, *state; /* or NULL */
    cue_heap_t heap;
    cue_path_t folder, state_folder;
} options_t;

/* ---- Arguments ---- */

static void take_option(options_t *self, int option, char **argv) {
    switch (option) {
    case 'n': self->is_dry = true; break;
    case 'r': self->request.resumes = true; break;
    case 'k': self->request.keeps_going = true; break;
    case 'o': self->request.overwrites = true; break;
    case 'q': self->is_quiet = true; break;
    case 't': self->state = optarg; break;
    case 'p': self->request.pool = optarg; break;
    case 'd': self->detaches = self->has_server = true; break;
    default: self->has_server = true; self->server = cue_client_take_endpoint(argv);
    }
}

static int parse(options_t *self, int argc, char **argv) {
    static const struct option OPTIONS[] = {
        {"dry-run", no_argument, NULL, 'n'},      {"resume", no_argument, NULL, 'r'},
        {"keep-going", no_argument, NULL, 'k'},   {"overwrite", no_argument, NULL, 'o'},
        {"quiet", no_argument, NULL, 'q'},        {"state", required_argument, NULL, 't'},
        {"pool", required_argument, NULL, 'p'},   {"detach", no_argument, NULL, 'd'},
        {"server", optional_argument, NULL, 's'}, {0}};
    const char *for_server = cue_client_misplaced_flag(argc, argv);
    if (cue_conf_parse_args(self->conf, &argc, argv) != 0)
        return cue_cli_failed(cue_error_code(), cue_error());
    for (int option; (option = cue_cli_next_option(argc, argv, ":q", OPTIONS)) != -1;) {
        if (option == '?' || option == ':') return cue_cli_bad_option(option, argv, OPTIONS);
        take_option(self, option, argv);
    }
    if (optind != argc - 1)
        return cue_cli_misused("one job file is needed%s",
                               self->has_server && self->server == NULL && optind < argc
                                   ? "; an endpoint is tcp://HOST:PORT or ipc://PATH"
                                   : "");
    if (for_server != NULL && self->has_server) return cue_client_refuse_flag(for_server);
    self->request.path = argv[optind];
    return CUE_EXIT_OK;
}

static int read_job_file(options_t *self, cue_error_t *error) {
    const char *path = self->request.path;
    int number = cue_live_surroundings().read_file(NULL, path, CUE_YAML_MOST_BYTES, &self->heap,
                                                   &self->request.contents);
    return number == 0 ? 0 : cue_file_unread("job file", path, CUE_YAML_MOST_BYTES, number, error);
}

/* A job that comes down a pipe has no folder, and takes the working one. */
static int find_folders(options_t *self, cue_error_t *error) {
    const char *path = self->request.path, *name = cue_path_name(path);
    struct stat info;
    const bool is_placed =
        stat(path, &info) == 0 && S_ISREG(info.st_mode) && strcmp(path, "/dev/stdin") != 0;
    cue_path_t parent, here;
    if (cue_path_format(&parent, error, "%.*s.", is_placed ? (int)(name - path) : 0, path) != 0)
        return error->code;
    if (realpath(parent.text, self->folder.text) == NULL)
        return cue_disk_refused(error, "find the folder of", path);
    self->request.folder = self->folder.text;
    self->request.state_folder = self->state_folder.text;
    if (self->state == NULL)
        return cue_path_format(&self->state_folder, error, "%s/.stagecue/%s", self->folder.text,
                               name);
    if (cue_check_path(self->state, "--state", error) != 0) return error->code;
    if (realpath(".", here.text) == NULL) return cue_disk_refused(error, "find", self->state);
    return cue_path_resolve(&parent, here.text, self->state, error) != 0
               ? error->code
               : cue_path_resolve(&self->state_folder, parent.text, name, error);
}

/* ---- In this process ---- */

typedef struct {
    cue_runs_t *runs;
    cue_run_t *run;
    bool has_more;
    char printed[CUE_BULLETIN_BYTES];
} local_t;

static int fetch(void *context, cue_bulletin_t *bulletin, cue_error_t *error) {
    local_t *self = context;
    struct pollfd bell = {cue_runs_bell(self->runs), POLLIN};
    if (!self->has_more) poll(&bell, 1, CUE_BULLETIN_MS);
    int code = cue_run_report(self->run, self->printed, bulletin, error);
    self->has_more = bulletin->printed.size == CUE_BULLETIN_BYTES;
    return code;
}

static void cancel(void *context, const char *reason) {
    cue_run_cancel(((local_t *)context)->run, reason);
}

/* Destroys the run. */
static int run_here(const options_t *options, cue_run_t **run_p) {
    static local_t self;
    cue_error_t error;
    if (cue_run_speculates(*run_p)) cue_cli_set_default(options->conf, "spark.speculation", "true");
    if (options->request.pool[0] != '\0')
        cue_cli_set_default(options->conf, "spark.scheduler.mode", "FAIR");
    cue_interrupts_catch();
    self.run = *run_p;
    self.runs = cue_runs_open(options->conf, false, &error);
    int status;
    if (cue_interrupt() != 0)
        status = 128 + cue_interrupt();
    else if (self.runs == NULL || cue_run_start(self.run, self.runs, &error) != 0)
        status = cue_cli_failed(error.code, error.message);
    else
        status = cue_follow(&(cue_followed_t){&self, fetch, cancel}, options->is_quiet);
    cue_run_destroy(run_p);
    cue_runs_close(&self.runs);
    return cue_interrupt() != 0 ? 128 + cue_interrupt() : status;
}

static int execute(options_t *self) {
    cue_error_t error;
    cue_run_t *run = NULL;
    if (read_job_file(self, &error) != 0 || find_folders(self, &error) != 0 ||
        (run = cue_run_new(&self->request, &error)) == NULL)
        return cue_cli_failed(error.code, error.message);
    int status = CUE_EXIT_OK;
    if (self->is_dry)
        cue_run_describe(run, stdout);
    else if (self->has_server)
        status = cue_client_run(self->server, self->conf, &self->request, self->detaches,
                                self->is_quiet);
    else
        status = run_here(self, &run);
    cue_run_destroy(&run);
    return status;
}

int cue_cli_run(int argc, char **argv) {
    options_t self = {.conf = cue_conf_new(), .request.pool = ""};
    int status = parse(&self, argc, argv);
    if (status == CUE_EXIT_OK) status = execute(&self);
    cue_heap_clear(&self.heap);
    cue_conf_destroy(&self.conf);
    return status;
}
