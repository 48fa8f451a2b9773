/* The tasks of the cluster tests. They have two phases, "map" and "reduce", and are steered by the
 * job's properties:
 *
 *   folder         each task adds PHASE PARTITION TASK PID to its file `log` as it starts
 *   records, width what a map task makes: so many records, with values of so many bytes
 *   broadcast      the id of a value whose digest goes into every record
 *   crash          a map task kills its process after its last record
 *   PHASE.N        an order for that partition, and PHASE for all others; see obey(). With -once at
 *                  its end, only the first attempt to see it obeys */
#include "digest.h"
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KEYS = 1009, GLANCE_US = 5000 };

static const char *in_folder(cue_task_t *task, const char *name, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/%s", cue_task_property(task, "folder"), name);
    return path;
}

static void log_line(cue_task_t *task, const char *phase) {
    char path[PATH_MAX];
    int log = open(in_folder(task, "log", path), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    dprintf(log, "%s %d %" PRId64 " %d\n", phase, cue_task_partition(task), cue_task_id(task),
            getpid());
    close(log);
}

static bool is_first_to_claim(cue_task_t *task, const char *name) {
    char path[PATH_MAX];
    int file = open(in_folder(task, name, path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return file >= 0 && close(file) == 0;
}

static bool is(const char *order, const char *word) {
    return strncmp(order, word, strlen(word)) == 0;
}

/* "hold" waits until the test lets its phase go, or the task is stopped; "stick" heeds only the
 * first; "orphan" starts a child and holds. */
static int obey(cue_task_t *task, const char *phase, const char *order) {
    char path[PATH_MAX];
    if (is(order, "die")) raise(SIGKILL);
    if (is(order, "exit")) _exit(3);
    if (is(order, "orphan") && fork() == 0) {
        log_line(task, "orphan");
        execlp("sleep", "sleep", "120", NULL);
    }
    bool heedful = is(order, "hold") || is(order, "orphan");
    if (!heedful && !is(order, "stick")) return 0;
    while (access(in_folder(task, phase, path), F_OK) != 0) {
        if (heedful && cue_task_cancelled(task)) {
            log_line(task, "stopped");
            return CUE_ECANCELLED;
        }
        usleep(GLANCE_US);
    }
    return 0;
}

static int begin(cue_task_t *task, const char *phase) {
    char name[32];
    snprintf(name, sizeof name, "%s.%d", phase, cue_task_partition(task));
    const char *order = cue_task_property(task, name);
    if (order == NULL) order = cue_task_property(task, phase);
    if (order != NULL && strstr(order, "-once") != NULL && !is_first_to_claim(task, name))
        order = NULL;
    log_line(task, phase);
    if (getenv("CLUSTER_BAD_HOST") != NULL) return cue_fail(task, "this host is bad");
    return order != NULL ? obey(task, phase, order) : 0;
}

static long number(cue_task_t *task, const char *key, long otherwise) {
    const char *text = cue_task_property(task, key);
    return text != NULL ? strtol(text, NULL, 10) : otherwise;
}

/* Record N has the key N % KEYS and the value N + salt, padded with zeros. */
static int map(cue_task_t *task) {
    int code = begin(task, "map");
    long count = number(task, "records", 2000), width = number(task, "width", 20);
    long broadcast = number(task, "broadcast", -1);
    cue_bytes_t shared = CUE_EMPTY;
    if (code == 0 && broadcast >= 0) code = cue_task_broadcast(task, broadcast, &shared);
    if (code != 0) return code;
    uint64_t salt = broadcast >= 0 ? digest_of(0, shared) : 0;
    char key[8], *value = cue_scratch(task, (size_t)width + 1);
    if (value == NULL) return CUE_ENOMEM;
    for (long i = 0; i < count && code == 0; i++) {
        uint64_t n = (uint64_t)(cue_task_partition(task) * count + i);
        snprintf(key, sizeof key, "%" PRIu64, n % KEYS);
        snprintf(value, (size_t)width + 1, "%0*" PRIu64, (int)width, n + salt);
        code = cue_emit(task, cue_bytes(key, strlen(key)), cue_bytes(value, (size_t)width));
    }
    return code == 0 && cue_task_property(task, "crash") != NULL ? raise(SIGKILL) : code;
}

static int reduce(cue_task_t *task) {
    int code = begin(task, "reduce");
    cue_record_t record;
    while (code == 0 && (code = cue_next(task, 0, &record)) == 1)
        code = cue_emit(task, record.key, record.value);
    return code;
}

int cue_plugin_register(cue_conf_t *conf) {
    int code = cue_register_partition(conf, "test.map", map);
    return code != 0 ? code : cue_register_partition(conf, "test.reduce", reduce);
}
