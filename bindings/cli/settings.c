/* Prints the table of settings as Markdown. docs/configuration.md ends with this. */
#include "commands.h"

#include "config/table.h"
#include <stdio.h>

static void print_section(const char *title) {
    printf("\n### %s\n\n| Key | Type | Default | Meaning |\n| --- | --- | --- | --- |\n", title);
}

static void print_row(const char *key, const char *type, const char *fallback, const char *help) {
    printf("| `%s` | %s | ", key, type);
    if (fallback != NULL)
        printf("`%s`", fallback);
    else
        fputs("unset", stdout);
    printf(" | %s |\n", help);
}

int cue_cli_settings(int argc, char **argv) {
    if (argc > 1) return cue_cli_misused("'%s' is not expected", argv[1]);
#define SECTION(title) print_section(title);
#define FLAG(field, key, value, help) print_row(key, "flag", value, help);
#define COUNT(field, key, value, least, help) print_row(key, "count from " #least, value, help);
#define SEED(field, key, value, help) print_row(key, "seed", value, help);
#define DECIMAL(field, key, value, least, most, help)                                              \
    print_row(key, "number from " #least " to " #most, value, help);
#define TIME(field, key, value, unit, least, help)                                                 \
    print_row(key, cue_setting_is_ours(key) ? "time" : "time (" unit ")", value, help);
#define SIZE(field, key, value, unit, least, help) print_row(key, "size (" unit ")", value, help);
#define CHOICE(field, key, value, choices, help) print_row(key, "one of: " choices, value, help);
#define STRING(field, key, value, help) print_row(key, "text", value, help);
#include "config/settings.def"
    return CUE_EXIT_OK;
}
