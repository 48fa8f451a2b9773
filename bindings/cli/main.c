#include "commands.h"

#include "command/command.h"
#include "shown.h"
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *arguments, *summary, *details;
} command_t;

#define COMMAND(name, ...) {#name, cue_cli_##name, __VA_ARGS__},
static const command_t COMMANDS[] = {
#include "commands.def"
    {0}};

static const command_t *running;

static void print_usage(FILE *file) {
    if (running != NULL) {
        fprintf(file, "usage: stagecue %s %s\n%s.\n", running->name, running->arguments,
                running->summary);
        return;
    }
    fputs("usage: stagecue COMMAND [ARGUMENT...]\n\n", file);
    for (const command_t *command = COMMANDS; command->name != NULL; command++)
        fprintf(file, "  %-10s %s\n", command->name, command->summary);
    fputs("\n`stagecue COMMAND --help` shows a command's arguments and examples, and\n"
          "`stagecue --version` the version. For example: stagecue run job.yaml\n",
          file);
}

int cue_cli_misused(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("stagecue: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    print_usage(stderr);
    return CUE_EXIT_USAGE;
}

int cue_cli_exit_status(cue_code_t code) {
    if (code == CUE_OK) return CUE_EXIT_OK;
    return code == CUE_EUSAGE || code == CUE_EINPUT ? CUE_EXIT_USAGE : CUE_EXIT_FAILED;
}

int cue_cli_failed(cue_code_t code, const char *sentence) {
    fprintf(stderr, "stagecue: %s\n", sentence);
    return code == CUE_OK ? CUE_EXIT_FAILED : cue_cli_exit_status(code);
}

void cue_cli_warn(void *context, const char *sentence) {
    (void)context;
    cue_error_t shown;
    cue_show(shown.message, sizeof shown.message, cue_bytes(sentence, strlen(sentence)), false);
    fprintf(stderr, "stagecue: warning: %s\n", shown.message);
}

static const command_t *find_command(const char *name) {
    for (const command_t *command = COMMANDS; command->name != NULL; command++)
        if (strcmp(command->name, name) == 0) return command;
    return NULL;
}

/* What follows "--" belongs to another program. */
static bool asks_for_help(int argc, char **argv) {
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) return true;
    return false;
}

static int refuse_command(const char *typed) {
    for (const command_t *command = COMMANDS; command->name != NULL; command++)
        if (cue_cli_is_near(typed, command->name))
            return cue_cli_misused("'%s' is no command; did you mean '%s'?", typed, command->name);
    return cue_cli_misused("'%s' is no command", typed);
}

static int work(void) {
    cue_conf_t *conf = cue_conf_new();
    cue_error_t error;
    int status = cue_commands_register(conf, &error) == 0
                     ? cue_worker_main(conf)
                     : cue_cli_failed(error.code, error.message);
    cue_conf_destroy(&conf);
    return status;
}

static int dispatch(int argc, char **argv) {
    /* A worker has its driver's arguments. Only an executor's matter to it: they name plugins. */
    if (cue_is_worker() && (argc < 2 || strcmp(argv[1], "executor") != 0)) return work();
    if (argc < 2) return cue_cli_misused("a command is needed");
    const bool is_help = strcmp(argv[1], "help") == 0;
    const bool has_topic = is_help && argc > 2 && argv[2][0] != '-';
    running = find_command(argv[has_topic ? 2 : 1]);
    if (has_topic && running == NULL) return refuse_command(argv[2]);
    if (is_help || asks_for_help(argc, argv)) {
        print_usage(stdout);
        if (running != NULL && running->details != NULL) printf("\n%s", running->details);
        return CUE_EXIT_OK;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("stagecue %s\n", cue_version());
        return CUE_EXIT_OK;
    }
    if (running == NULL) return refuse_command(argv[1]);
    return running->run(argc - 1, argv + 1);
}

int main(int argc, char **argv) {
    /* If a standard stream came closed, the next file opened would take its place. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
    int status = dispatch(argc, argv);
    if (status != CUE_EXIT_OK || (fflush(stdout) == 0 && !ferror(stdout))) return status;
    fprintf(stderr, "stagecue: cannot write the output: %s\n", strerror(errno));
    return CUE_EXIT_FAILED;
}
