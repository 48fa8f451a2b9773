#include "commands.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *name, *arguments, *summary;
    int (*run)(int argc, char **argv);
} command_t;

#define COMMAND(name, arguments, summary) {#name, arguments, summary, cue_cli_##name},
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
    fputs("\n`stagecue COMMAND --help` shows a command's arguments, and `stagecue --version` the "
          "version.\n",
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

int cue_cli_failed(cue_code_t code, const char *sentence) {
    fprintf(stderr, "stagecue: %s\n", sentence);
    return code == CUE_EUSAGE || code == CUE_EINPUT ? CUE_EXIT_USAGE : CUE_EXIT_FAILED;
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

static int dispatch(int argc, char **argv) {
    if (argc < 2) return cue_cli_misused("a command is needed");
    running = find_command(argv[1]);
    if (asks_for_help(argc, argv)) {
        print_usage(stdout);
        return CUE_EXIT_OK;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("stagecue %s\n", cue_version());
        return CUE_EXIT_OK;
    }
    if (running == NULL) return cue_cli_misused("'%s' is no command", argv[1]);
    return running->run(argc - 1, argv + 1);
}

int main(int argc, char **argv) {
    int status = dispatch(argc, argv);
    if (status != CUE_EXIT_OK || (fflush(stdout) == 0 && !ferror(stdout))) return status;
    fprintf(stderr, "stagecue: cannot write the output: %s\n", strerror(errno));
    return CUE_EXIT_FAILED;
}
