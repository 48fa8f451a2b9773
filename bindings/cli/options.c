/* The options of a command. */
#include "commands.h"

#include "config/text.h"
#include <string.h>

bool cue_cli_is_near(const char *typed, const char *name) {
    return cue_spelling_distance(typed, name) <= CUE_MIN(strlen(name) / 3, 2);
}

int cue_cli_next_option(int argc, char **argv, const char *letters, const struct option *options) {
    int index = -1;
    const int option = getopt_long(argc, argv, letters, options, &index);
    if (index < 0) return option;
    const bool took_next = optarg == argv[optind - 1];
    const char *typed = argv[optind - 1 - took_next] + strlen("--");
    const bool is_whole = strcspn(typed, "=") == strlen(options[index].name);
    if (is_whole && !(took_next && strncmp(optarg, "--", 2) == 0)) return option;
    optind -= took_next;
    optopt = 0;
    return is_whole ? ':' : '?';
}

int cue_cli_bad_option(int option, char **argv, const struct option *options) {
    const char *typed = argv[optind - 1];
    if (option == ':') return cue_cli_misused("%s needs a value", typed);
    if (strncmp(typed, "--", 2) != 0) return cue_cli_misused("-%c is no option", optopt);
    if (optopt != 0 && strchr(typed, '=') != NULL)
        return cue_cli_misused("%.*s takes no value", (int)strcspn(typed, "="), typed);
    for (; options->name != NULL; options++)
        if (cue_cli_is_near(typed + 2, options->name) || strstr(options->name, typed + 2) != NULL)
            return cue_cli_misused("%s is no option; did you mean --%s?", typed, options->name);
    return cue_cli_misused("%s is no option", typed);
}

int cue_cli_refuse_options(int argc, char **argv) {
    static const struct option NONE[] = {{0}};
    const int option = cue_cli_next_option(argc, argv, ":", NONE);
    return option == -1 ? CUE_EXIT_OK : cue_cli_bad_option(option, argv, NONE);
}
