#include "decisions.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

/* With how many of the first fields are numbers. After those, comparing as bytes is right. */
static const struct {
    const char *word;
    int numbers;
} KINDS[] = {{"unexclude-executor ", 0},
             {"unexclude-node ", 0},
             {"launch ", 1},
             {"discarded ", 1},
             {"resubmitted ", 3},
             {"task-lost ", 1},
             {"kill ", 1},
             {"speculatable ", 3},
             {"set-exclude-executor ", 2},
             {"set-exclude-node ", 2},
             {"unschedulable ", 2},
             {"abort ", 2},
             {"retired ", 2},
             {"exclude-executor ", 0},
             {"exclude-node ", 0}};

void decide(decisions_t *decisions, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *line = cue_vformat(decisions->heap, format, arguments);
    va_end(arguments);
    CUE_PUSH(decisions->heap, &decisions->lines, line);
}

static size_t kind_of(const char *line) {
    size_t kind = 0;
    while (kind < CUE_LENGTH(KINDS) && strstr(line, KINDS[kind].word) != line) kind++;
    assert(kind < CUE_LENGTH(KINDS));
    return kind;
}

static int in_order(const void *a, const void *b) {
    char *first = *(char *const *)a, *second = *(char *const *)b;
    size_t kind = kind_of(first);
    if (kind != kind_of(second)) return kind < kind_of(second) ? -1 : 1;
    first += strlen(KINDS[kind].word);
    second += strlen(KINDS[kind].word);
    for (int i = 0; i < KINDS[kind].numbers; i++) {
        unsigned long long x = strtoull(first, &first, 10), y = strtoull(second, &second, 10);
        if (x != y) return x < y ? -1 : 1;
    }
    return strcmp(first, second);
}

void decisions_print(decisions_t *decisions) {
    if (decisions->lines.count == 0) return;
    qsort(decisions->lines.items, decisions->lines.count, sizeof(char *), in_order);
    CUE_EACH(line, &decisions->lines) {
        printf("> %s\n", *line);
        cue_free(*line);
    }
    decisions->lines.count = 0;
}
