/* Counts the words in files. With --stages it tells of each stage as that runs. */
#include <inttypes.h>
#include <stagecue.h>
#include <stdio.h>
#include <string.h>

static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

static int split_words(cue_task_t *task, cue_record_t line) {
    cue_number_t room;
    const cue_bytes_t one = cue_int(&room, 1);
    const char *at = line.key.data, *end = at + line.key.size;
    int code = 0;
    for (; code == 0 && at < end; at++) {
        const char *word = at;
        while (at < end && !is_space(*at)) at++;
        if (at > word) code = cue_emit(task, cue_bytes(word, (size_t)(at - word)), one);
    }
    return code;
}

int main(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    cue_register_map(conf, "split_words", split_words);
    if (cue_is_worker()) return cue_worker_main(conf);

    int code = cue_conf_parse_args(conf, &argc, argv);
    const int first = argc > 1 && strcmp(argv[1], "--stages") == 0 ? 2 : 1;
    if (code == 0 && (argc == first || strcmp(argv[first], "--help") == 0)) {
        fputs("usage: wordcount [--stages] [--master URL] [--conf KEY=VALUE] FILE...\n", stderr);
        cue_conf_destroy(&conf);
        return 2;
    }
    cue_conf_listen(conf, first == 2 ? CUE_DETAIL_STAGES : CUE_DETAIL_WARNINGS, cue_print_notice,
                    stderr);
    cue_engine_t *engine = code == 0 ? cue_engine_start(conf) : NULL;

    cue_dataset_t *lines = cue_text(engine, (const char *const *)argv + first, argc - first, 0);
    cue_dataset_t *words = cue_map(lines, "split_words", CUE_EMPTY);
    cue_job_t *job = cue_stream(cue_reduce_by_key(words, CUE_SUM_INT, 0));
    cue_record_t count;
    while ((code = cue_job_next(job, &count)) == 1) {
        fwrite(count.key.data, 1, count.key.size, stdout);
        printf("\t%" PRId64 "\n", cue_to_int(count.value));
    }
    if (code != 0) fprintf(stderr, "wordcount: %s\n", cue_error());

    cue_job_destroy(&job);
    cue_engine_stop(&engine);
    cue_conf_destroy(&conf);
    if (fflush(stdout) != 0 || ferror(stdout)) return perror("wordcount: standard output"), 1;
    return code == 0 ? 0 : code == CUE_EUSAGE || code == CUE_EINPUT ? 2 : 1;
}
