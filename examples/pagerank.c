/* Ranks pages, given lines of `PAGE PAGE-IT-LINKS-TO`: pagerank FILE...
 *
 * The links are shuffled and cached once. Each round joins them with the ranks where they lie, so
 * only the ranks move. */
#include <stagecue.h>
#include <stdio.h>
#include <string.h>

enum { ROUNDS = 10 };
static const double DAMPING = 0.85;

static int parse_link(cue_task_t *task, cue_record_t line) {
    const char *from = line.key.data, *space = memchr(from, ' ', line.key.size);
    if (line.key.size == 0) return 0;
    if (space == NULL)
        return cue_fail_for_good(task, "'%.*s' is not two pages", (int)line.key.size, from);
    const size_t size = (size_t)(space - from);
    return cue_emit(task, cue_bytes(from, size), cue_bytes(space + 1, line.key.size - size - 1));
}

static double rank_of(double received) { return 1 - DAMPING + DAMPING * received; }

/* Its inputs are a page's links and, after the first round, what the page received. */
static int share_rank(cue_task_t *task, cue_bytes_t page, const cue_values_t *inputs) {
    const bool is_first_round = *(const bool *)cue_task_argument(task).data;
    const double rank = is_first_round ? 1 : rank_of(cue_to_double(inputs[1].items[0]));
    const cue_values_t links = inputs[0];
    cue_number_t room;
    /* A page that nobody links to must still be there in the next round. */
    int code = cue_emit(task, page, cue_double(&room, 0));
    for (size_t i = 0; code == 0 && i < links.count; i++)
        code = cue_emit(task, links.items[i], cue_double(&room, rank / (double)links.count));
    return code;
}

static int print_ranks(cue_engine_t *engine, const char *const *paths, size_t count) {
    cue_dataset_t *pairs = cue_map(cue_text(engine, paths, count, 0), "parse_link", CUE_EMPTY);
    cue_dataset_t *links = cue_shuffle_order(cue_shuffle(pairs, 0), CUE_BYTEWISE);
    links = cue_dataset_cache(links, CUE_CACHE_MEMORY_AND_DISK);

    cue_dataset_t *received = NULL;
    for (int round = 0; round < ROUNDS; round++) {
        const bool is_first = round == 0;
        cue_dataset_t *shares = cue_cogroup((cue_dataset_t *[]){links, received}, is_first ? 1 : 2,
                                            "share_rank", cue_bytes(&is_first, sizeof is_first), 0);
        received = cue_reduce_by_key(shares, CUE_SUM_DOUBLE, 0);
    }

    cue_job_t *job = cue_stream(received);
    cue_record_t page;
    int code;
    while ((code = cue_job_next(job, &page)) == 1)
        printf("%.*s\t%.6f\n", (int)page.key.size, (const char *)page.key.data,
               rank_of(cue_to_double(page.value)));
    cue_job_destroy(&job);
    return code;
}

int main(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    cue_register_map(conf, "parse_link", parse_link);
    cue_register_group(conf, "share_rank", share_rank);
    if (cue_is_worker()) return cue_worker_main(conf);
    cue_conf_listen(conf, CUE_DETAIL_WARNINGS, cue_print_notice, stderr);

    int code = cue_conf_parse_args(conf, &argc, argv);
    if (code == 0 && argc < 2) {
        fputs("usage: pagerank [--master URL] [--conf KEY=VALUE] FILE...\n", stderr);
        cue_conf_destroy(&conf);
        return 2;
    }
    cue_engine_t *engine = code == 0 ? cue_engine_start(conf) : NULL;
    code = print_ranks(engine, (const char *const *)argv + 1, argc - 1);
    if (code != 0) fprintf(stderr, "pagerank: %s\n", cue_error());
    cue_engine_stop(&engine);
    cue_conf_destroy(&conf);
    return code == 0 ? 0 : code == CUE_EUSAGE || code == CUE_EINPUT ? 2 : 1;
}
