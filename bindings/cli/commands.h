/* The commands of the stagecue program. Each is a row of commands.def and a file here. */
#pragma once

#include <getopt.h>
#include <stagecue.h>

enum { CUE_EXIT_OK = 0, CUE_EXIT_FAILED = 1, CUE_EXIT_USAGE = 2, CUE_EXIT_INTERRUPTED = 130 };

/* Each is called as main would be, with its own name in argv[0], and returns the exit status. */
#define COMMAND(name, ...) int cue_cli_##name(int argc, char **argv);
#include "commands.def"

/* As getopt_long, but an option must be spelled in full, or no later one could begin as it does;
 * and it never takes the next option for its value, as it would after an empty $VARIABLE. */
int cue_cli_next_option(int argc, char **argv, const char *letters, const struct option *options);
/* cue_cli_misused, for the '?' or ':' that has just come in place of an option. */
int cue_cli_bad_option(int option, char **argv, const struct option *options);
/* For a command that has no options of its own. Its arguments then begin at optind. */
int cue_cli_refuse_options(int argc, char **argv);
/* Whether what was typed is probably the name, with a slip. */
bool cue_cli_is_near(const char *typed, const char *name);

/* Prints the complaint and the running command's usage, and returns CUE_EXIT_USAGE. */
int cue_cli_misused(const char *format, ...) __attribute__((format(printf, 1, 2)));
int cue_cli_exit_status(cue_code_t code);
/* Prints the sentence, and returns the exit status that the code stands for. */
int cue_cli_failed(cue_code_t code, const char *sentence);
/* A cue_surroundings_t's warn. */
void cue_cli_warn(void *context, const char *sentence);

static inline void cue_cli_set_default(cue_conf_t *conf, const char *key, const char *value) {
    if (cue_conf_get(conf, key) == NULL) cue_conf_set(conf, key, value);
}
