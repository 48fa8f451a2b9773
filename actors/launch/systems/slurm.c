/* Slurm: a batch job for each executor, since a job of several nodes is lost with any one of them.
 * They all have the application's name, and their launch's number as a comment. */
#include "launch/script.h"
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { US_PER_S = 1000 * 1000, LONGEST_WARNING_S = 65535 };

/* USR1 is the warning of the time limit, and TERM a cancellation. */
static const cue_script_parts_t PARTS = {
    .before = "gpus=${CUDA_VISIBLE_DEVICES:-$gpus}",
    .settings = "stagecue.executor.host=$SLURMD_NODENAME\n",
    .during = "trap 'kill -TERM $executor' USR1; trap 'kill -INT $executor' TERM"};

static const char *log_folder(const cue_application_t *app) {
    return app->settings->slurm_log_folder != NULL ? app->settings->slurm_log_folder : app->folder;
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

static cue_errand_t withdraw(const cue_application_t *app, const cue_launch_t *launch) {
    cue_errand_t scancel = {0};
    int digits = (int)strspn(launch->receipt, "0123456789");
    if (digits > 0)
        CUE_SAY(app->heap, &scancel, "scancel",
                cue_format(app->heap, "%.*s", digits, launch->receipt));
    return scancel;
}

static cue_errand_t survey(const cue_application_t *app) {
    cue_errand_t squeue = {0};
    CUE_SAY(app->heap, &squeue, "squeue", "--me", "--all", "--noheader", "--states=all",
            cue_option(app->heap, "name", app->name), "--format=%k %T %r (job %i)");
    return squeue;
}

static cue_errand_t sweep(const cue_application_t *app) {
    cue_errand_t errand = cue_errand_of_script(
        app->heap, "scancel --name=\"$1\" --user=\"$(id -u)\" && rm -f -- ${2:+\"$2\"*.log}");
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
    .conclude = conclude,
    .host_driver = host_driver};
