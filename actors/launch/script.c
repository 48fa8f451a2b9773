#include "launch/script.h"

/* In braces, so that a shell that is given it as its input reads it all before it runs any. Its
 * variables have a prefix, since setting one that the user exports would change it for tasks. */
static const char SCRIPT[] =
    "#!/bin/sh\n"
    "{\n"
    "exec 3<&0 </dev/null 4>&2\n"
    "cue_parent=%s cue_key=%s cue_driver=%s cue_gpus=%s\n"
    "%s\n"
    "cd %s 2>/dev/null\n"
    "mkdir -p -- \"$cue_parent\" || exit\n"
    "cue_scratch=$(mktemp -d \"$cue_parent/%s-XXXXXX\") || exit\n"
    "" CUE_WORKER_VARIABLE "=" CUE_BY_TICKET " %s 5<<TICKET &\n"
    "%u\n"
    "$cue_driver\n"
    "$cue_key\n"
    "spark.local.dir=$cue_scratch\n"
    "%s"
    "TICKET\n"
    "cue_executor=$!\n"
    "%s\n"
    "while wait $cue_executor; cue_status=$?; kill -0 $cue_executor 2>/dev/null\n"
    "do :; done\n"
    "rm -rf -- \"$cue_scratch\"\n"
    "%s\n"
    "exit $cue_status\n"
    "}\n";
_Static_assert(CUE_REAL_STDERR_FD == 4 && CUE_TICKET_FD == 5, "the script has these numbers");

/* A script must fit a socket's buffer, and an argument of sh the kernel's limit. */
enum { LONGEST_COMMAND_KIB = 127 };

static void add(cue_heap_t *heap, cue_buffer_t *buffer, const char *text) {
    cue_append(heap, buffer, cue_bytes(text, strlen(text)));
}

static const char *finish(cue_heap_t *heap, cue_buffer_t *buffer) {
    CUE_PUSH(heap, buffer, '\0');
    return (const char *)buffer->items;
}

static const char *or_else(const char *text, const char *otherwise) {
    return text != NULL ? text : otherwise;
}

const char *cue_script_quote(cue_heap_t *heap, const char *text) {
    cue_buffer_t word = {0};
    add(heap, &word, "'");
    for (; *text != '\0'; text++) add(heap, &word, *text == '\'' ? "'\\''" : (char[]){*text, '\0'});
    add(heap, &word, "'");
    return finish(heap, &word);
}

const char *cue_script_join(cue_heap_t *heap, const char *const *words, size_t count) {
    cue_buffer_t command = {0};
    for (size_t i = 0; i < count; i++) {
        add(heap, &command, i > 0 ? " " : "");
        add(heap, &command, cue_script_quote(heap, words[i]));
    }
    return finish(heap, &command);
}

static const char *own_command(const cue_application_t *app) {
    cue_text_list_t arguments;
    cue_error_t error;
    if (cue_own_arguments(app->heap, &arguments, &error) != 0) cue_heap_exhausted(app->heap);
    size_t first = CUE_MIN(arguments.count, 1);
    return cue_format(app->heap, "%s %s", cue_script_quote(app->heap, app->program),
                      cue_script_join(app->heap, arguments.items + first, arguments.count - first));
}

static const char *executor_command(const cue_application_t *app) {
    const char *given = app->settings->worker_program;
    if (given == NULL || *given == '\0') return own_command(app);
    return cue_format(app->heap, "sh -c %s",
                      cue_script_quote(app->heap, cue_format(app->heap, "exec %s", given)));
}

int cue_script_check(const cue_application_t *app, cue_error_t *error) {
    size_t size = strlen(executor_command(app));
    if (size <= LONGEST_COMMAND_KIB << 10) return 0;
    return cue_error_set(error, CUE_EUSAGE,
                         "the command that starts an executor has %zu bytes, and the limit is %d "
                         "KiB. It has this program's arguments, unless stagecue.worker.program "
                         "gives a shorter one, such as %s",
                         size, LONGEST_COMMAND_KIB, app->program);
}

static const char *scratch_parent(const cue_application_t *app, const cue_script_parts_t *parts) {
    const char *list = or_else(app->settings->local_dir, "");
    int length = (int)strcspn(list, ",");
    return length > 0 ? cue_script_quote(app->heap, cue_format(app->heap, "%.*s", length, list))
                      : or_else(parts->scratch, "${TMPDIR:-/tmp}");
}

static const char *own_settings(const cue_application_t *app, const cue_script_parts_t *parts) {
    cue_buffer_t lines = {0};
    cue_property_list_t budgets = cue_memory_budgets(app);
    CUE_EACH(budget, &budgets)
        add(app->heap, &lines, cue_format(app->heap, "%s=%s\n", budget->key, budget->value));
    if (app->settings->executor_gpus > 0 && app->settings->executor_resources == NULL)
        add(app->heap, &lines, "stagecue.executor.resources=gpu=$cue_gpus\n");
    add(app->heap, &lines, or_else(parts->settings, ""));
    return finish(app->heap, &lines);
}

/* In a container, GPUs count from 0. */
static const char *first_gpus(const cue_application_t *app) {
    cue_buffer_t list = {0};
    for (int i = 0; i < app->settings->executor_gpus; i++)
        add(app->heap, &list, cue_format(app->heap, "%s%d", i > 0 ? "," : "", i));
    return finish(app->heap, &list);
}

const char *cue_launch_script(const cue_application_t *app, const cue_launch_t *launch,
                              const cue_script_parts_t *parts) {
    cue_heap_t *heap = app->heap;
    return cue_format(
        heap, SCRIPT, scratch_parent(app, parts), cue_script_quote(heap, app->secret_key),
        cue_script_quote(heap, app->driver_endpoint), first_gpus(app), or_else(parts->before, ""),
        cue_script_quote(heap, app->folder), app->name, executor_command(app), launch->number,
        own_settings(app, parts), or_else(parts->during, ""), or_else(parts->after, ""));
}
