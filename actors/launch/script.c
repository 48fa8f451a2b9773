#include "launch/script.h"

#include "live/surroundings.h"
#include <limits.h>
#include <unistd.h>

/* In braces, so that a shell that is given it as its input reads it all before it runs any. */
static const char SCRIPT[] =
    "#!/bin/sh\n"
    "{\n"
    "exec 3<&0 </dev/null 4>&2\n"
    "parent=%s key=%s driver=%s gpus=%s\n"
    "%s\n"
    "cd %s 2>/dev/null\n"
    "mkdir -p -- \"$parent\" || exit\n"
    "scratch=$(mktemp -d \"$parent/%s-XXXXXX\") || exit\n" CUE_WORKER_VARIABLE "=" CUE_BY_TICKET
    " sh -c %s 5<<TICKET &\n"
    "%u\n"
    "$driver\n"
    "$key\n"
    "spark.local.dir=$scratch\n"
    "%s"
    "TICKET\n"
    "executor=$!\n"
    "%s\n"
    "while wait $executor; status=$?; kill -0 $executor 2>/dev/null\n"
    "do :; done\n"
    "rm -rf -- \"$scratch\"\n"
    "%s\n"
    "exit $status\n"
    "}\n";
_Static_assert(CUE_REAL_STDERR_FD == 4 && CUE_TICKET_FD == 5, "the script has these numbers");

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

/* This program by its full path, with the same arguments. */
static const char *own_command(cue_heap_t *heap) {
    char *path = cue_alloc(heap, PATH_MAX);
    cue_bytes_t line = CUE_EMPTY;
    if (readlink("/proc/self/exe", path, PATH_MAX - 1) < 0 ||
        cue_live_surroundings().read_file(NULL, "/proc/self/cmdline", SIZE_MAX, heap, &line) != 0)
        cue_heap_exhausted(heap);
    CUE_VECTOR(const char *) words = {0};
    const char *start = line.data;
    for (const char *word = start; word < start + line.size; word += strlen(word) + 1)
        CUE_PUSH(heap, &words, word == start ? path : word);
    return cue_script_join(heap, words.items, words.count);
}

cue_property_list_t cue_memory_budgets(const cue_application_t *app) {
    static const struct {
        const char *key;
        int kib_per_mib;
    } SHARES[] = {{"stagecue.storage.memory", 512}, {"stagecue.shuffle.memory", 256}};
    long long memory_mib = app->settings->master.memory_mib;
    CUE_VECTOR(cue_property_t) budgets = {0};
    for (size_t i = 0; i < CUE_LENGTH(SHARES); i++) {
        if (cue_settings_given(app->settings, SHARES[i].key) != NULL) continue;
        const char *size = cue_format(app->heap, "%lldk", memory_mib * SHARES[i].kib_per_mib);
        CUE_PUSH(app->heap, &budgets, (cue_property_t){SHARES[i].key, size});
    }
    return (cue_property_list_t)CUE_AS_LIST(&budgets);
}

static const char *own_settings(const cue_application_t *app, const cue_script_parts_t *parts) {
    cue_buffer_t lines = {0};
    cue_property_list_t budgets = cue_memory_budgets(app);
    CUE_EACH(budget, &budgets)
        add(app->heap, &lines, cue_format(app->heap, "%s=%s\n", budget->key, budget->value));
    if (app->settings->executor_gpus > 0 && app->settings->executor_resources == NULL)
        add(app->heap, &lines, "stagecue.executor.resources=gpu=$gpus\n");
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
    const cue_settings_t *settings = app->settings;
    const char *program =
        settings->worker_program != NULL ? settings->worker_program : own_command(heap);
    return cue_format(
        heap, SCRIPT,
        settings->local_dir != NULL
            ? cue_script_quote(heap,
                               cue_format(heap, "%.*s", (int)strcspn(settings->local_dir, ","),
                                          settings->local_dir))
            : or_else(parts->scratch, "${TMPDIR:-/tmp}"),
        cue_script_quote(heap, app->secret_key), cue_script_quote(heap, app->driver_endpoint),
        first_gpus(app), or_else(parts->before, ""), cue_script_quote(heap, app->folder), app->name,
        cue_script_quote(heap, cue_format(heap, "exec %s", program)), launch->number,
        own_settings(app, parts), or_else(parts->during, ""), or_else(parts->after, ""));
}
