/* A command as a task: its environment, and what its ending means. */
#include "command/command.h"

#include "command/shell.h"
#include "command/streams.h"
#include "command/warden.h"
#include "shown.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

enum { MOST_TAIL_LINES = 10 };

typedef struct {
    cue_streams_t streams;
    cue_bytes_t given_item;
    const char *item; /* or NULL */
    CUE_VECTOR(const char *) environment;
} attempt_t;

/* ---- Its environment. Where a name comes twice, the shell takes the last ---- */

static const char *__attribute__((format(printf, 2, 3)))
set(attempt_t *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *entry = cue_vformat(&self->streams.heap, format, arguments);
    va_end(arguments);
    CUE_PUSH(&self->streams.heap, &self->environment, entry);
    return strchr(entry, '=') + 1;
}

static void set_resource(attempt_t *self, const char *name) {
    const char *granted = cue_task_resource(self->streams.task, name);
    if (granted == NULL) return;
    char *upper = cue_copy_text(&self->streams.heap, name);
    for (char *at = upper; *at != '\0'; at++) *at = isalnum(*at) ? (char)toupper(*at) : '_';
    set(self, "STAGECUE_RESOURCE_%s=%s", upper, granted);
    if (strcmp(name, "gpu") == 0) set(self, "CUDA_VISIBLE_DEVICES=%s", granted);
}

static void make_environment(void *context) {
    attempt_t *self = context;
    const cue_task_t *task = self->streams.task;
    const cue_command_t *command = &self->streams.command;
    cue_heap_t *heap = &self->streams.heap;
    for (char **entry = environ; *entry != NULL; entry++)
        CUE_PUSH(heap, &self->environment, *entry);
    CUE_EACH_TEXT(entry, command->environment) CUE_PUSH(heap, &self->environment, entry);
    CUE_EACH_TEXT(name, command->resources) set_resource(self, name);
    set(self, "STAGECUE_STAGE=%s", command->stage);
    set(self, "STAGECUE_PARTITION=%d", cue_task_partition(task));
    set(self, "STAGECUE_ATTEMPT=%d", cue_task_attempt(task));
    set(self, "STAGECUE_HOST=%s", cue_task_host(task));
    if (command->reads == CUE_AS_NUMBER)
        self->item = set(self, "ITEM=%d", cue_task_partition(task));
    if (command->reads == CUE_AS_ITEM)
        self->item =
            set(self, "ITEM=%.*s", (int)self->given_item.size, (const char *)self->given_item.data);
    CUE_PUSH(heap, &self->environment, NULL);
}

/* ---- Its failure ---- */

static void tell_ending(FILE *out, const cue_command_t *command, cue_shell_end_t end) {
    const int status = WEXITSTATUS(end.status), signal = WTERMSIG(end.status);
    if (end.timed_out)
        fprintf(out, "it ran past its time limit (timeout: %s)",
                cue_shown_time((double)command->timeout_ms / 1000).text);
    else if (WIFSIGNALED(end.status))
        fprintf(out, "it was killed by SIG%s (signal %d)",
                sigabbrev_np(signal) != NULL ? sigabbrev_np(signal) : "RT", signal);
    else if (status > 128 && sigabbrev_np(status - 128) != NULL)
        fprintf(out, "it exited with status %d, as a shell does after SIG%s", status,
                sigabbrev_np(status - 128));
    else
        fprintf(out, "it exited with status %d", status);
}

static void tell_stderr(FILE *out, const cue_streams_t *streams) {
    if (!streams->has_log) return (void)fputs("\n  It wrote nothing on stderr.", out);
    const char *end = streams->tail + streams->tail_size;
    while (end > streams->tail && isspace((unsigned char)end[-1])) end--;
    const char *start = end;
    for (int lines = 0; start > streams->tail; start--)
        if (start[-1] == '\n' && ++lines == MOST_TAIL_LINES) break;
    fprintf(out, "\n  Its stderr is in %s%s", streams->log_path->text,
            streams->is_tail_cut || start > streams->tail ? ", and ends:" : ":");
    for (const char *at = start; at < end; at++) {
        if (at == start || at[-1] == '\n') fputs(at == start ? "\n    " : "    ", out);
        if (*at != '\r' || at[1] != '\n') fputc(*at != '\0' ? *at : ' ', out);
    }
}

static int fail(const attempt_t *self, cue_shell_end_t end) {
    const cue_streams_t *streams = &self->streams;
    cue_task_t *task = streams->task;
    char message[CUE_MESSAGE_BYTES] = "";
    FILE *out = fmemopen(message, sizeof message - 1, "w");
    if (out == NULL) return cue_fail(task, "out of memory");
    fprintf(out, CUE_COMMAND_FAILURE "%s', ", streams->command.stage);
    if (self->item != NULL)
        fprintf(out, "item '%s',", cue_shown(self->item).text);
    else
        fprintf(out, "partition %d,", cue_task_partition(task));
    fprintf(out, " failed on %s", cue_task_host(task));
    if (cue_task_attempt(task) > 0) fprintf(out, " in attempt %d", cue_task_attempt(task) + 1);
    fputs(": ", out);
    tell_ending(out, &streams->command, end);
    tell_stderr(out, streams);
    fclose(out);
    return (streams->command.is_retried ? cue_fail : cue_fail_for_good)(task, "%s", message);
}

/* ---- The functions ---- */

static int attempt(attempt_t *self) {
    cue_streams_t *streams = &self->streams;
    const cue_command_t *command = &streams->command;
    cue_task_t *task = streams->task;
    cue_record_t record = {CUE_EMPTY};
    int code = command->reads == CUE_AS_ITEM ? cue_next(task, 0, &record) : 0;
    if (code < 0) return code;
    self->given_item = record.key;
    if (!cue_guard(&streams->heap, make_environment, self)) return cue_fail(task, "out of memory");
    streams->capture.folder = command->stdout_folder;
    snprintf(streams->capture.name, sizeof streams->capture.name, "%d-%016" PRIx64 "-%" PRId64,
             cue_task_partition(task), command->nonce, cue_task_id(task));

    const cue_shell_t shell = {.task = task,
                               .command = command->command,
                               .folder = command->folder,
                               .environment = (char *const *)self->environment.items,
                               .timeout_ms = command->timeout_ms,
                               .grace_ms = command->grace_ms,
                               .context = streams,
                               .feed = command->reads >= CUE_AS_LINES ? cue_streams_feed : NULL,
                               .take_stdout = cue_streams_take_stdout,
                               .take_stderr = cue_streams_take_stderr};
    cue_shell_end_t end;
    if ((code = cue_shell_run(&shell, &end)) != 0) return code;
    return end.timed_out || end.status != 0 ? fail(self, end) : cue_streams_finish(streams);
}

static int run_command(cue_task_t *task) {
    cue_error_t error;
    cue_path_t log_path;
    attempt_t self = {{.task = task, .error = &error, .log_path = &log_path}};
    if (!cue_command_unpack(&self.streams.command, cue_task_argument(task)))
        return cue_fail_for_good(task, "the command comes from another version of stagecue");
    int code = attempt(&self);
    cue_streams_close(&self.streams, code == 0);
    return code;
}

static int by_first_field(cue_task_t *task, cue_bytes_t line, int partitions) {
    (void)task;
    const char *tab = memchr(line.data, '\t', line.size);
    size_t size = tab != NULL ? (size_t)(tab - (const char *)line.data) : line.size;
    return (int)((XXH3_64bits(line.data, size) >> 32) * (uint64_t)partitions >> 32);
}

int cue_commands_register(cue_conf_t *conf, cue_error_t *error) {
    if (cue_register_partition(conf, CUE_RUN_COMMAND, run_command) != 0 ||
        cue_register_map(conf, CUE_REPLAY_LINES, cue_replay_lines) != 0 ||
        cue_register_partitioner(conf, CUE_BY_FIRST_FIELD, by_first_field) != 0)
        return cue_error_set(error, cue_error_code(), "%s", cue_error());
    return cue_warden_start(error);
}
