/* Slurm: a batch job for each executor, since a job of several nodes is lost with any one of them.
 * They all have the application's name, and their launch's number as a comment. */
#include "launch/script.h"
#include "live/files.h"
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { US_PER_S = 1000 * 1000, LONGEST_WARNING_S = 65535 };

/* USR1 is the warning of the time limit, and TERM a cancellation. */
static const cue_script_parts_t PARTS = {
    .before = "cue_gpus=${CUDA_VISIBLE_DEVICES:-$cue_gpus}",
    .settings = "stagecue.executor.host=$SLURMD_NODENAME\n",
    .during = "trap 'kill -TERM $cue_executor' USR1; trap 'kill -INT $cue_executor' TERM"};

/* Filters that a user keeps in the environment, such as SQUEUE_PARTITION, would hide our jobs. */
#define UNFILTER "unset $(env | grep -oE '^S(QUEUE|CANCEL)_[A-Z_]+')\n"

static cue_errand_t unfiltered(const cue_application_t *app, const char *client) {
    cue_errand_t errand = cue_errand_of_script(app->heap, UNFILTER "exec \"$@\"");
    CUE_SAY(app->heap, &errand, client, cue_option(app->heap, "name", app->name));
    return errand;
}

static const char *log_folder(const cue_application_t *app) {
    const char *given = app->settings->slurm_log_folder;
    return given != NULL ? cue_application_path(app, given) : app->folder;
}

/* Without it a job fails, and has nowhere to say why. */
static int make_log_folder(const cue_application_t *app, cue_child_t *service, cue_error_t *error) {
    (void)service;
    cue_error_t refusal;
    if (cue_files_make_folder(NULL, log_folder(app), &refusal) == 0 ||
        access(log_folder(app), F_OK) == 0)
        return 0;
    return cue_error_set(error, refusal.code, "stagecue.slurm.logFolder: %s", refusal.message);
}

/* Each job's log is this, its launch's number and .log. */
static const char *log_stem(const cue_application_t *app) {
    return cue_format(app->heap, "%s/%s-", log_folder(app), app->name);
}

static cue_errand_t job_of_size(const cue_application_t *app, int cores, uint64_t memory_mib) {
    cue_errand_t sbatch = {0};
    CUE_SAY(app->heap, &sbatch, "sbatch", "--nodes=1", "--ntasks=1", "--no-requeue",
            cue_format(app->heap, "--cpus-per-task=%d", cores),
            cue_format(app->heap, "--mem=%" PRIu64 "M", memory_mib),
            cue_option(app->heap, "partition", app->settings->master.place));
    return sbatch;
}

static cue_errand_t submit(const cue_application_t *app, const cue_launch_t *launch) {
    cue_heap_t *heap = app->heap;
    const cue_settings_t *settings = app->settings;
    cue_errand_t sbatch = job_of_size(app, settings->master.cores, settings->master.memory_mib);
    sbatch.input = cue_launch_script(app, launch, &PARTS);
    CUE_SAY(heap, &sbatch,
            cue_format(heap, "--signal=B:USR1@%" PRIu64,
                       CUE_MIN(settings->slurm_drain_us / US_PER_S, LONGEST_WARNING_S)));
    if (settings->executor_gpus > 0)
        CUE_SAY(heap, &sbatch, cue_format(heap, "--gres=gpu:%d", settings->executor_gpus));
    if (settings->slurm_time_us > 0)
        CUE_SAY(heap, &sbatch,
                cue_format(heap, "--time=0:%" PRIu64, settings->slurm_time_us / US_PER_S));
    cue_errand_say_each(heap, &sbatch, settings->slurm_flags);
    /* Last, since we depend on them. The log's name is a pattern, so its folder is given apart. */
    CUE_SAY(heap, &sbatch, "--parsable", cue_option(heap, "job-name", app->name),
            cue_format(heap, "--comment=%u", launch->number),
            cue_option(heap, "chdir", log_folder(app)),
            cue_format(heap, "--output=%s-%u.log", app->name, launch->number));
    return sbatch;
}

/* By name too: what a failed submission printed may begin with the number of another job. */
static cue_errand_t withdraw(const cue_application_t *app, const cue_launch_t *launch) {
    int digits = (int)strspn(launch->receipt, "0123456789");
    if (digits == 0) return (cue_errand_t){0};
    cue_errand_t scancel = unfiltered(app, "scancel");
    CUE_SAY(app->heap, &scancel, cue_format(app->heap, "%.*s", digits, launch->receipt));
    return scancel;
}

static cue_errand_t survey(const cue_application_t *app) {
    cue_errand_t squeue = unfiltered(app, "squeue");
    CUE_SAY(app->heap, &squeue, "--me", "--all", "--noheader", "--states=all",
            "--format=%k %T %r (job %i)");
    return squeue;
}

static cue_errand_t sweep(const cue_application_t *app) {
    cue_errand_t errand = cue_errand_of_script(
        app->heap,
        UNFILTER "scancel --name=\"$1\" --user=\"$(id -u)\" && rm -f -- ${2:+\"$2\"*.log}");
    CUE_SAY(app->heap, &errand, app->name,
            app->settings->slurm_log_folder == NULL ? log_stem(app) : NULL);
    return errand;
}

static void conclude(const cue_application_t *app, const cue_launch_t *launch,
                     cue_error_t *reason) {
    int log = open(cue_format(app->heap, "%s%u.log", log_stem(app), launch->number),
                   O_RDONLY | O_CLOEXEC);
    if (log < 0) return;
    cue_add_last_words(log, reason);
    close(log);
}

static cue_errand_t host_driver(const cue_application_t *app, const char *script) {
    cue_heap_t *heap = app->heap;
    const cue_settings_t *settings = app->settings;
    cue_errand_t sbatch =
        job_of_size(app, settings->driver_cores, settings->driver_memory_bytes >> 20);
    sbatch.input = script;
    cue_errand_say_each(heap, &sbatch, settings->slurm_flags);
    CUE_SAY(heap, &sbatch, "--wait", cue_option(heap, "job-name", settings->app_name));
    return sbatch;
}

const cue_system_t cue_slurm_system = {
    .submit = submit,
    .withdraw = withdraw,
    .survey = survey,
    .endings = "COMPLETED FAILED CANCELLED TIMEOUT DEADLINE OUT_OF_MEMORY PREEMPTED NODE_FAIL "
               "BOOT_FAIL PartitionConfig PartitionTimeLimit BadConstraints",
    .sweep = sweep,
    .noun = "Slurm job",
    .open = make_log_folder,
    .conclude = conclude,
    .host_driver = host_driver};
