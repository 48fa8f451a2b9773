/* Runs trials, a seed each, and sums up what they reached. */
#include "commands.h"

#include "config/master.h"
#include "config/values.h"
#include "simulation/trial.h"
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    uint64_t seed, runs, executors, tasks;
    bool trace;
} options_t;

typedef struct {
    uint64_t runs, failures;
    cue_coverage_t coverage;
} summary_t;

/* Ready before each run, so that a failed assertion can print it too. */
static char replay[200];

static void tell_replay(int number) {
    ssize_t ignored = write(STDERR_FILENO, replay, strlen(replay));
    (void)ignored;
    raise(number);
}

static void prepare_replay(const options_t *options, uint64_t seed) {
    char size[80] = "";
    if (options->tasks > 0)
        snprintf(size, sizeof size, " --executors %" PRIu64 " --tasks %" PRIu64, options->executors,
                 options->tasks);
    snprintf(replay, sizeof replay,
             "  to replay it: stagecue simulate --seed %" PRIu64 "%s --trace\n", seed, size);
}

static int take_number(const char *option, uint64_t least, uint64_t most, uint64_t *number) {
    if (cue_parse_unsigned(cue_span_of(optarg), number) && *number >= least && *number <= most)
        return 0;
    return cue_cli_misused("--%s is '%s', but must be a whole number from %" PRIu64 " to %" PRIu64,
                           option, optarg, least, most);
}

static int parse(int argc, char **argv, options_t *options) {
    static const struct option OPTIONS[] = {
        {"seed", required_argument, NULL, 's'},      {"runs", required_argument, NULL, 'r'},
        {"executors", required_argument, NULL, 'e'}, {"tasks", required_argument, NULL, 'n'},
        {"trace", no_argument, NULL, 't'},           {0}};
    int status = 0;
    for (int letter;
         status == 0 && (letter = cue_cli_next_option(argc, argv, ":", OPTIONS)) != -1;) {
        switch (letter) {
        case 's': status = take_number("seed", 0, UINT64_MAX, &options->seed); break;
        case 'r': status = take_number("runs", 1, UINT32_MAX, &options->runs); break;
        case 'n': status = take_number("tasks", 1, 10 * 1000 * 1000, &options->tasks); break;
        case 'e':
            status = take_number("executors", 1, CUE_MASTER_MAX_EXECUTORS, &options->executors);
            break;
        case 't': options->trace = true; break;
        default: return cue_cli_bad_option(letter, argv, OPTIONS);
        }
    }
    if (status != 0) return status;
    if (optind < argc) return cue_cli_misused("'%s' is not expected", argv[optind]);
    if ((options->executors > 0) != (options->tasks > 0))
        return cue_cli_misused("--executors and --tasks go together");
    return 0;
}

static uint64_t add_counts(uint64_t *totals, const uint64_t *counts, size_t kinds) {
    uint64_t sum = 0;
    for (size_t i = 0; i < kinds; i++) {
        totals[i] += counts[i];
        sum += counts[i];
    }
    return sum;
}

static void report(uint64_t seed, const cue_verdict_t *verdict, summary_t *summary) {
    const cue_coverage_t *coverage = &verdict->coverage;
    bool is_clean = verdict->objection.code == CUE_OK;
    uint64_t faults = add_counts(summary->coverage.hazards, coverage->hazards, CUE_HAZARD_KINDS) +
                      coverage->paths[CUE_PATH_PLANNED_FAULT];
    add_counts(summary->coverage.paths, coverage->paths, CUE_PATH_KINDS);
    summary->coverage.tasks += coverage->tasks;
    summary->runs++;
    summary->failures += !is_clean;
    printf("seed %" PRIu64 ": %s, %" PRIu64 " tasks, %" PRIu64 " faults, %.1f s, digest %016" PRIx64
           "\n",
           seed, is_clean ? "clean" : "FAILED", coverage->tasks, faults,
           (double)verdict->duration_us / 1e6, verdict->digest);
    if (is_clean) return;
    fflush(stdout);
    fprintf(stderr, "seed %" PRIu64 " failed: %s\n%s", seed, verdict->objection.message, replay);
}

static void print_summary(const summary_t *summary) {
    fflush(stdout);
    fputs("\nFaults\n", stderr);
    for (cue_hazard_t hazard = 0; hazard < CUE_HAZARD_KINDS; hazard++)
        fprintf(stderr, "%12" PRIu64 "  %s\n", summary->coverage.hazards[hazard],
                cue_hazard_name(hazard));
    fputs("Paths reached\n", stderr);
    for (cue_recovery_path_t path = 0; path < CUE_PATH_KINDS; path++)
        fprintf(stderr, "%12" PRIu64 "  %s\n", summary->coverage.paths[path],
                cue_recovery_path_name(path));
    fprintf(stderr, "runs: %" PRIu64 ", failed: %" PRIu64 ", tasks: %" PRIu64 "\n", summary->runs,
            summary->failures, summary->coverage.tasks);
}

static int sweep(const options_t *options, const char *pools_file) {
    summary_t summary = {0};
    for (uint64_t run = 0; run < options->runs && !ferror(stdout); run++) {
        cue_trial_t trial = {options->seed + run, options->trace ? stdout : NULL, pools_file,
                             (int)options->executors, (int)options->tasks};
        cue_verdict_t verdict = {0};
        prepare_replay(options, trial.seed);
        cue_trial_run(&trial, &verdict);
        if (verdict.objection.code == CUE_ENOMEM)
            return cue_cli_failed(CUE_ENOMEM, verdict.objection.message);
        report(trial.seed, &verdict, &summary);
    }
    print_summary(&summary);
    return summary.failures == 0 ? CUE_EXIT_OK : CUE_EXIT_FAILED;
}

int cue_cli_simulate(int argc, char **argv) {
    options_t options = {.seed = 1, .runs = 1};
    int status = parse(argc, argv, &options);
    if (status != 0) return status;
    const struct sigaction on_crash = {.sa_handler = tell_replay, .sa_flags = SA_RESETHAND};
    sigaction(SIGABRT, &on_crash, NULL);
    sigaction(SIGSEGV, &on_crash, NULL);
    if (options.trace) setvbuf(stdout, NULL, _IOLBF, 0); /* A crash must not take its last lines. */

    /* Pools can be declared only in a file. */
    int pools = memfd_create("pools.xml", MFD_CLOEXEC);
    if (pools < 0 || dprintf(pools, "%s", cue_trial_pools) < 0)
        return cue_cli_failed(CUE_ESYSTEM, strerror(errno));
    char pools_file[32];
    snprintf(pools_file, sizeof pools_file, "/proc/self/fd/%d", pools);
    status = sweep(&options, pools_file);
    close(pools);
    return status;
}
