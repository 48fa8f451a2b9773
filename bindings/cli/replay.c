#include "commands.h"

#include "conf.h"
#include "config/master.h"
#include "config/values.h"
#include "history/log_reader.h"
#include "live/surroundings.h"
#include "replay/recording.h"
#include "replay/replay.h"
#include <limits.h>
#include <sys/stat.h>

enum { MOST_SWEEPS = 32, MOST_SLOTS = 100000, MOST_DAYS = 1000, USUAL_GAP_US = 250 * 1000 };

typedef struct {
    const char *log, *out;
    bool as_tsv;
    int64_t gap_us;
    uint32_t slots[MOST_SWEEPS];
    size_t sweeps;
    const cue_conf_t *conf;

    cue_history_t history;
    cue_script_t script;
    cue_error_t error;
} replay_t;

/* ---- Clusters ---- */

static int cast_of_master(replay_t *self, const char *url, cue_cast_t *cast) {
    cue_master_t master;
    if (cue_master_parse(url, cue_live_surroundings().cpus, &self->history.heap, &master, &(int){0},
                         &self->error) != 0)
        return self->error.code;
    int64_t cores = (int64_t)master.executors * master.cores;
    if (cores == 0 || cores > MOST_SLOTS || self->sweeps > 0)
        return cue_error_set(&self->error, CUE_EUSAGE,
                             "in a replay a master only gives the executors and cores, as sim[W,C] "
                             "does, up to %d in all; and it cannot go with --slots",
                             MOST_SLOTS);
    *cast = cue_cast_of(&self->history.heap, (uint32_t)cores, (uint32_t)master.cores);
    return 0;
}

/* With --slots, executors are as large as the largest that was recorded. */
static int choose_cast(replay_t *self, size_t sweep, cue_prediction_t *prediction) {
    const char *url = cue_conf_get(self->conf, "spark.master");
    uint32_t cpus = (uint32_t)prediction->settings.task_cpus, slots_each = 1;
    cue_cast_t *cast = &prediction->cast;
    *cast = cue_cast_as_recorded(&self->history);
    CUE_EACH(guest, cast) slots_each = CUE_MAX(slots_each, guest->cores / cpus);
    if (url != NULL && cast_of_master(self, url, cast) != 0) return self->error.code;
    if (self->sweeps > 0 && cpus <= CUE_MASTER_MAX_CORES)
        *cast = cue_cast_of(&self->history.heap, self->slots[sweep] * cpus, slots_each * cpus);
    prediction->slots = cue_cast_most_slots(&self->history.heap, cast, cpus);
    if (prediction->slots > 0) return 0;
    return cue_error_set(&self->error, CUE_EINPUT,
                         "no executor in '%s' has the cores for a task; give --slots", self->log);
}

static int check_log(replay_t *self) {
    const cue_history_t *history = &self->history;
    if (history->jobs.count == 0)
        return cue_error_set(&self->error, CUE_EINPUT, "'%s' has no job to replay", self->log);
    uint64_t first_us = CUE_MIN(history->application.origin_us, cue_history_span(history).start_us);
    CUE_EACH_LINKED(cue_past_stage_t, stage, &history->stages, link)
        CUE_EACH(task, &stage->tasks) first_us = CUE_MIN(first_us, task->period.start_us);
    if ((history->now_us - first_us) / 1000000 / 86400 < MOST_DAYS) return 0;
    return cue_error_set(
        &self->error, CUE_EINPUT,
        "the times in '%s' are more than %d days apart; are they all milliseconds since 1970?",
        self->log, MOST_DAYS);
}

static int predict(replay_t *self) {
    if (check_log(self) != 0) return self->error.code;
    cue_script_write(&self->script, &self->history, (uint64_t)self->gap_us);
    size_t count = CUE_MAX(self->sweeps, 1);
    cue_prediction_t *predictions = CUE_NEW_ARRAY(&self->history.heap, cue_prediction_t, count);
    cue_prediction_t settled = {0};
    if (cue_replay_settle(self->log, &self->script, self->conf, &settled, &self->error) != 0)
        return self->error.code;
    for (size_t i = 0; i < count; i++) {
        predictions[i] = settled;
        if (choose_cast(self, i, &predictions[i]) != 0 ||
            cue_script_play(&self->script, &predictions[i], self->out, &self->error) != 0)
            return self->error.code;
    }
    cue_replay_report_t report = {&self->script, predictions, count, (uint64_t)self->gap_us};
    (self->as_tsv ? cue_replay_print_tsv : cue_replay_print_table)(&report);
    if (!self->as_tsv) putchar('\n');
    cue_replay_print_assumptions(&report, self->as_tsv ? stderr : stdout);
    return 0;
}

static void guarded(void *context) {
    replay_t *self = context;
    self->error.code = (cue_code_t)predict(self);
}

/* ---- Arguments ---- */

static bool take_slots(replay_t *self, const char *list) {
    cue_span_t rest = cue_span_of(list);
    do {
        uint64_t slots;
        if (self->sweeps == MOST_SWEEPS ||
            !cue_parse_unsigned(cue_span_take_until(&rest, ","), &slots) || slots == 0 ||
            slots > MOST_SLOTS)
            return false;
        self->slots[self->sweeps++] = (uint32_t)slots;
    } while (cue_span_take(&rest, ","));
    return true;
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static int check_out(const replay_t *self) {
    struct stat status;
    if (self->out == NULL) return CUE_EXIT_OK;
    if (self->sweeps > 1) return cue_cli_misused("--out goes with one number of slots");
    if (is_same_file(self->out, self->log))
        return cue_cli_misused("--out would replace the log itself");
    if (lstat(self->out, &status) == 0 && !S_ISREG(status.st_mode))
        return cue_cli_misused("--out must name a plain file, which '%s' is not", self->out);
    char partial[PATH_MAX];
    snprintf(partial, sizeof partial, "%s.inprogress", self->out);
    if (lstat(partial, &status) == 0)
        return cue_cli_misused("--out would replace the unfinished log '%s'", partial);
    return CUE_EXIT_OK;
}

static int parse(replay_t *self, int argc, char **argv) {
    static const struct option OPTIONS[] = {{"slots", required_argument, NULL, 's'},
                                            {"out", required_argument, NULL, 'o'},
                                            {"gap", required_argument, NULL, 'g'},
                                            {"tsv", no_argument, NULL, 't'},
                                            {0}};
    for (int option; (option = cue_cli_next_option(argc, argv, ":", OPTIONS)) != -1;) {
        if (option == '?' || option == ':') return cue_cli_bad_option(option, argv, OPTIONS);
        if (option == 's' && !take_slots(self, optarg))
            return cue_cli_misused(
                "--slots takes up to %d numbers from 1 to %d, with commas between", MOST_SWEEPS,
                MOST_SLOTS);
        if (option == 'g' &&
            (!cue_parse_time(cue_span_of(optarg), NULL, &self->gap_us) || self->gap_us < 0))
            return cue_cli_misused("--gap takes a time with its unit, such as 250ms or 5s");
        if (option == 'o') self->out = optarg;
        if (option == 't') self->as_tsv = true;
    }
    if (argc - optind != 1) return cue_cli_misused("one event log is needed");
    self->log = argv[optind];
    return check_out(self);
}

int cue_cli_replay(int argc, char **argv) {
    cue_conf_t *conf = cue_recording_conf(&argc, argv);
    if (conf == NULL) return cue_cli_failed(cue_error_code(), cue_error());
    replay_t self = {.conf = conf,
                     .gap_us = USUAL_GAP_US,
                     .history = {.most_ended_jobs = SIZE_MAX, .most_tasks = SIZE_MAX}};
    int status = parse(&self, argc, argv);
    if (status == CUE_EXIT_OK && cue_log_read(self.log, &self.history, &self.error) == 0 &&
        !cue_guard(&self.history.heap, guarded, &self))
        cue_error_no_memory(&self.error);
    if (self.error.code != CUE_OK) status = cue_cli_failed(self.error.code, self.error.message);
    cue_heap_clear(&self.history.heap);
    cue_conf_destroy(&conf);
    return status;
}
