/* Four downloads, of which one is flaky, one hangs at first and one can never work. Retries and a
 * time limit rescue two of them, and the job goes on past the third. */
#include <stagecue.h>
#include <stdio.h>
#include <time.h>

enum { SOUND, FLAKY, HANGING, MISSING, DOWNLOADS };

static int download(cue_task_t *task) {
    const int item = cue_task_partition(task), attempt = cue_task_attempt(task);
    if (item == FLAKY && attempt < 2) return cue_fail(task, "the server is busy");
    if (item == MISSING) return cue_fail_for_good(task, "there is no such file");
    while (item == HANGING && attempt == 0 && !cue_task_cancelled(task))
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    cue_number_t room;
    return cue_emit(task, cue_int(&room, attempt + 1), CUE_EMPTY);
}

/* Returns 0 if every download but the missing one came through. */
static int download_all(cue_engine_t *engine) {
    cue_dataset_t *downloads = cue_generate(engine, "download", CUE_EMPTY, DOWNLOADS);
    downloads = cue_dataset_retries(downloads, 3);
    downloads = cue_dataset_retry_delay(downloads, 20);
    downloads = cue_dataset_time_limit(downloads, 500);

    cue_job_t *job = cue_job_new(downloads);
    cue_job_keep_going(job);
    cue_record_t record;
    int code = cue_job_start(job), done = 0;
    if (code == 0)
        for (; (code = cue_job_next(job, &record)) == 1; done++)
            printf("download %d took %d attempt(s)\n", cue_job_partition(job),
                   (int)cue_to_int(record.key));
    for (int item = 0; item < DOWNLOADS; item++) {
        const char *why = cue_job_partition_error(job, item);
        if (why != NULL) printf("download %d failed: %s\n", item, why);
    }
    cue_job_destroy(&job);
    return done == DOWNLOADS - 1 ? 0 : code;
}

int main(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    cue_register_partition(conf, "download", download);
    if (cue_is_worker()) return cue_worker_main(conf);
    cue_conf_listen(conf, CUE_DETAIL_WARNINGS, cue_print_notice, stderr);

    cue_engine_t *engine =
        cue_conf_parse_args(conf, &argc, argv) == 0 ? cue_engine_start(conf) : NULL;
    int code = download_all(engine);
    if (code != 0) fprintf(stderr, "retries: %s\n", cue_error());
    cue_engine_stop(&engine);
    cue_conf_destroy(&conf);
    return code == 0 ? 0 : code == CUE_EUSAGE || code == CUE_EINPUT ? 2 : 1;
}
