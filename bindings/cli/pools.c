#include "commands.h"

#include "config/pools.h"
#include "live/surroundings.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Pools of one name stay in the file's order, where the last counts. */
static int by_name(const void *a, const void *b) {
    const cue_pool_spec_t *first = *(const cue_pool_spec_t *const *)a;
    const cue_pool_spec_t *second = *(const cue_pool_spec_t *const *)b;
    int order = strcmp(first->name, second->name);
    return order != 0 ? order : CUE_ORDER(first, second);
}

/* A tab or line break in a name is spelled as in the file, so that a pool stays one row. */
static void print_pool(const cue_pool_spec_t *pool) {
    for (const char *letter = pool->name; *letter != '\0'; letter++)
        printf((unsigned char)*letter < ' ' ? "&#%d;" : "%c", *letter);
    printf("\t%s\t%d\t%d\n", pool->mode == CUE_FAIR ? "FAIR" : "FIFO", pool->weight,
           pool->min_share);
}

static int print_pools(const char *path, cue_heap_t *heap, cue_error_t *error) {
    cue_surroundings_t world = cue_live_surroundings();
    world.warn = cue_cli_warn;
    cue_pool_spec_list_t pools;
    if (cue_pools_load(path, &world, heap, &pools, error) != 0) return error->code;

    const cue_pool_spec_t **sorted = cue_try_alloc(heap, pools.count * sizeof *sorted);
    if (sorted == NULL) return cue_error_no_memory(error);
    for (size_t i = 0; i < pools.count; i++) sorted[i] = &pools.items[i];
    qsort(sorted, pools.count, sizeof *sorted, by_name);
    for (size_t i = 0; i < pools.count; i++) print_pool(sorted[i]);
    return 0;
}

int cue_cli_pools(int argc, char **argv) {
    if (cue_cli_refuse_options(argc, argv) != CUE_EXIT_OK) return CUE_EXIT_USAGE;
    if (argc - optind != 1) return cue_cli_misused("one pools file is needed");
    cue_heap_t heap = {0};
    cue_error_t error;
    int code = print_pools(argv[optind], &heap, &error);
    cue_heap_clear(&heap);
    return code == 0 ? CUE_EXIT_OK : cue_cli_failed(error.code, error.message);
}
