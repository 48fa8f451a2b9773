/* The commands of the stagecue program. Each is a row of commands.def and a file here. */
#pragma once

#include <stagecue.h>

enum { CUE_EXIT_OK = 0, CUE_EXIT_FAILED = 1, CUE_EXIT_USAGE = 2, CUE_EXIT_INTERRUPTED = 130 };

/* Each is called as main would be, with its own name in argv[0], and returns the exit status. */
#define COMMAND(name, arguments, summary) int cue_cli_##name(int argc, char **argv);
#include "commands.def"

/* Prints the complaint and the running command's usage, and returns CUE_EXIT_USAGE. */
int cue_cli_misused(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Prints the sentence, and returns the exit status that the code stands for. */
int cue_cli_failed(cue_code_t code, const char *sentence);
