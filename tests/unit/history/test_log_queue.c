/* The event log on a disk that stalls or is full. A pipe is the one, a limit on file size the
 * other. */
#include "history/log_queue.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const cue_application_t APPLICATION = {"test", "test-1", "user"};
static char folder[] = "/tmp/stagecue-log-XXXXXX", path[64], partial_path[80];
static cue_error_t complaint;

static void set_up(void) {
    cr_assert_not_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/log", folder);
    snprintf(partial_path, sizeof partial_path, "%s.inprogress", path);
    signal(SIGXFSZ, SIG_IGN);
}

static void tear_down(void) {
    unlink(path);
    unlink(partial_path);
    rmdir(folder);
}

TestSuite(log_queue, .init = set_up, .fini = tear_down, .timeout = 120);

static int add(cue_log_queue_t *queue, cue_notice_kind_t kind) {
    return cue_log_queue_add(queue, &(cue_ev_notice_t){kind}, &complaint);
}

typedef struct {
    FILE *file;
    unsigned long tasks, stages, jobs, ends, said_missing;
} census_t;

static void *take_census(void *context) {
    census_t *census = context;
    for (char line[2000]; fgets(line, sizeof line, census->file) != NULL;) {
        const char *message = strstr(line, "\"Message\":\"");
        census->tasks += strstr(line, "SparkListenerTaskStart") != NULL;
        census->stages += strstr(line, "Stage Name") != NULL;
        census->jobs += strstr(line, "SparkListenerJobEnd") != NULL;
        census->ends += strstr(line, "SparkListenerApplicationEnd") != NULL;
        if (message != NULL)
            census->said_missing += strtoul(message + strlen("\"Message\":\""), NULL, 10);
    }
    fclose(census->file);
    return NULL;
}

Test(log_queue, a_warning_between_a_job_and_its_stage_does_not_lose_the_stage) {
    cue_log_queue_t *queue = cue_log_queue_open(path, &APPLICATION, 1 << 20, &complaint);
    cue_ev_notice_t job = {CUE_JOB_STARTED, .parents = {&(uint64_t){0}, 1}};
    cue_log_queue_add(queue, &job, &complaint);
    add(queue, CUE_WARNING);
    add(queue, CUE_STAGE_PLANNED);
    cr_assert_eq(cue_log_queue_close(&queue, 0, &complaint), 0, "%s", complaint.message);
    census_t census = {fopen(path, "r")};
    take_census(&census);
    cr_assert_eq(census.stages, 1);
}

static void limit_files(rlim_t bytes) {
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = CUE_MIN(bytes, limit.rlim_max);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

Test(log_queue, a_stalled_disk_holds_nobody_up_and_each_dropped_event_is_counted) {
    enum { TASKS = 20000 };
    cr_assert_eq(mkfifo(partial_path, 0600), 0);
    int unread = open(partial_path, O_RDONLY | O_NONBLOCK), complaints = 0;
    cue_log_queue_t *queue = cue_log_queue_open(path, &APPLICATION, 16 << 10, &complaint);
    for (int i = 0; i < TASKS; i++) complaints += add(queue, CUE_TASK_STARTED) != 0;
    cr_assert_eq(complaints, 1);
    cr_assert_not_null(strstr(complaint.message, "stagecue.eventLog.queueSize"));
    cr_assert_eq(add(queue, CUE_JOB_ENDED), 0);

    fcntl(unread, F_SETFL, 0);
    census_t census = {fdopen(unread, "r")};
    pthread_t disk;
    pthread_create(&disk, NULL, take_census, &census);
    cr_assert_eq(cue_log_queue_close(&queue, 0, &complaint), CUE_ESYSTEM);
    pthread_join(disk, NULL);
    cr_assert_eq(census.jobs, 1, "a job's events outrank those of tasks");
    cr_assert_gt(census.said_missing, 0);
    cr_assert_eq(census.tasks + census.said_missing, TASKS);
    char words[40];
    snprintf(words, sizeof words, "lacks %lu events", census.said_missing);
    cr_assert_not_null(strstr(complaint.message, words), "%s", complaint.message);
}

Test(log_queue, a_disk_that_is_full_for_a_while_is_complained_of_and_loses_nothing) {
    cue_log_queue_t *queue = cue_log_queue_open(path, &APPLICATION, 1 << 20, &complaint);
    limit_files(1000);
    unsigned long tasks = 1;
    for (; add(queue, CUE_TASK_STARTED) == 0; tasks++) poll(NULL, 0, 5);
    limit_files(RLIM_INFINITY);
    cr_assert_not_null(strstr(complaint.message, "File too large; events wait in memory"));
    cr_assert_eq(cue_log_queue_close(&queue, 0, &complaint), 0, "%s", complaint.message);
    census_t census = {fopen(path, "r")};
    take_census(&census);
    cr_assert(census.tasks == tasks && census.ends == 1 && census.said_missing == 0);
}

Test(log_queue, a_disk_that_stays_full_leaves_a_log_that_is_marked_as_unfinished) {
    cue_log_queue_t *queue = cue_log_queue_open(path, &APPLICATION, 1 << 20, &complaint);
    limit_files(1000);
    for (int i = 0; i < 100; i++) add(queue, CUE_TASK_STARTED);
    int code = cue_log_queue_close(&queue, 0, &complaint);
    limit_files(RLIM_INFINITY);
    cr_assert_eq(code, CUE_ESYSTEM);
    cr_assert_not_null(strstr(complaint.message, "the log is incomplete"));
    cr_assert(access(path, F_OK) != 0 && access(partial_path, F_OK) == 0);
}
