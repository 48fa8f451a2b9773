/* conformance FILE.scn: plays a scenario to the task scheduler and prints its decisions. README.md
 * has the syntax. */
#include "stand.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { LINE_BYTES = 4096, MOST_TASKS = 10 * 1000 * 1000 };
/* Keeps the sum of times, in microseconds, far from overflow. */
static const uint64_t LONGEST_MS = UINT64_MAX / 4000;

typedef struct {
    uint32_t index, partition;
    cue_place_list_t places;
} described_t;

typedef struct {
    const char *path;
    FILE *file;
    size_t line_number;
    char *rest; /* of the line */
    cue_heap_t heap;
    stand_t stand;
    bool started, acks;
    CUE_VECTOR(cue_property_t) given, racks;
    CUE_VECTOR(cue_pool_spec_t) pools;
    CUE_VECTOR(described_t) described; /* for the next set */
    CUE_VECTOR(uint32_t) joined;
} player_t;

static player_t player = {.stand.heap = &player.heap};
static stand_t *const stand = &player.stand;

__attribute__((format(printf, 1, 2))) static _Noreturn void refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "conformance: %s:%zu: ", player.path, player.line_number);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(2);
}

static bool has_word(void) {
    while (isspace((unsigned char)*player.rest)) player.rest++;
    return *player.rest != '\0';
}

static char *word(void) {
    if (!has_word()) refuse("the line ends too early");
    char *start = player.rest;
    while (*player.rest != '\0' && !isspace((unsigned char)*player.rest)) player.rest++;
    if (*player.rest != '\0') *player.rest++ = '\0';
    return start;
}

static const char *kept_word(void) { return cue_copy_text(&player.heap, word()); }

static uint64_t number(uint64_t most) {
    char *text = word(), *end;
    unsigned long long value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end != '\0' || value > most)
        refuse("'%s' is not a number from 0 to %llu", text, (unsigned long long)most);
    return value;
}

static uint32_t small_number(void) { return (uint32_t)number(INT32_MAX); }

/* The place of the next word among these, which end with NULL. */
static int choice(const char *const *words) {
    const char *text = word();
    for (int i = 0; words[i] != NULL; i++)
        if (strcmp(text, words[i]) == 0) return i;
    refuse("'%s' is not expected here; '%s' would be", text, words[0]);
}
#define CHOICE(...) choice((const char *const[]){__VA_ARGS__, NULL})

/* Executors are numbered as they are first named, since a place may name one that never joins. */
static uint32_t executor_named(const char *name) {
    uint32_t at = 0;
    while (at < stand->executors.count && strcmp(stand->executors.items[at], name) != 0) at++;
    if (at == stand->executors.count)
        CUE_PUSH(&player.heap, &stand->executors, cue_copy_text(&player.heap, name));
    return at + 1;
}

/* The launch that the next word names; one of no task on no executor if there was none. */
static cue_ev_launch_t launch(void) {
    uint64_t at = number(INT64_MAX);
    return at < stand->launches.count ? stand->launches.items[at] : (cue_ev_launch_t){0};
}

/* ---- the header ---- */

static void read_conf(void) {
    const char *key = kept_word();
    CUE_PUSH(&player.heap, &player.given, (cue_property_t){key, kept_word()});
}

static void read_pool(void) {
    cue_pool_spec_t pool = {.name = kept_word()};
    pool.mode = (cue_pool_mode_t)CHOICE("FIFO", "FAIR");
    pool.weight = (int32_t)small_number();
    pool.min_share = (int32_t)small_number();
    CUE_PUSH(&player.heap, &player.pools, pool);
}

static void read_host(void) {
    const char *host = kept_word();
    CUE_PUSH(&player.heap, &player.racks, (cue_property_t){host, kept_word()});
}

static void read_acks(void) { player.acks = CHOICE("manual") == 0; }

static void declare_pools(void) {
    bool has_default = false;
    CUE_EACH(pool, &player.pools) has_default = has_default || strcmp(pool->name, "default") == 0;
    if (!has_default)
        CUE_PUSH(&player.heap, &player.pools, (cue_pool_spec_t){"default", CUE_FIFO, 1, 0});
    stand->settings.pools.items = player.pools.items;
    stand->settings.pools.count = player.pools.count;
}

static void end_header(void) {
    CUE_PUSH(&player.heap, &player.given, (cue_property_t){"spark.master", "sim[1,1024]"});
    CUE_PUSH(&player.heap, &player.given, (cue_property_t){"stagecue.lookahead", "0"});
    cue_error_t error;
    if (cue_settings_resolve(&stand->settings, &player.heap,
                             (cue_property_list_t)CUE_AS_LIST(&player.given), NULL, &error) != 0)
        refuse("%s", error.message);
    stand->settings.racks = (cue_property_list_t)CUE_AS_LIST(&player.racks);
    if (player.pools.count > 0) declare_pools();
    stand_start(stand, player.acks);
    player.started = true;
}

/* ---- steps ---- */

static void join(void) {
    cue_peer_t peer = {.executor = executor_named(word())};
    peer.host = word();
    CUE_PUSH(&player.heap, &player.joined, peer.executor);
    stand_send(stand, CUE_EVENT(executor_joined, .peer = peer, .cores = small_number()));
}

static void describe_task(void) {
    described_t task = {.index = small_number()};
    task.partition = small_number();
    CUE_VECTOR(cue_place_t) places = {0};
    while (has_word()) {
        char *host = cue_copy_text(&player.heap, word()), *slash = strchr(host, '/');
        if (slash != NULL) *slash = '\0';
        CUE_PUSH(&player.heap, &places,
                 (cue_place_t){host, slash != NULL ? executor_named(slash + 1) : 0});
    }
    task.places = (cue_place_list_t)CUE_AS_LIST(&places);
    CUE_PUSH(&player.heap, &player.described, task);
}

static void add_tasks(cue_ev_set_submit_t *submit) {
    uint32_t count = submit->count;
    set_t set = {submit->stage, submit->stage_attempt,
                 .partition_of = CUE_NEW_ARRAY(&player.heap, uint32_t, count)};
    cue_preference_t *preferences = CUE_NEW_ARRAY(&player.heap, cue_preference_t, count);
    for (uint32_t i = 0; i < count; i++) set.partition_of[i] = i;
    CUE_EACH(task, &player.described) {
        if (task->index >= count) refuse("a task was described that this set does not have");
        set.partition_of[task->index] = task->partition;
        preferences[task->index] = (cue_preference_t){task->index, task->places};
    }
    player.described.count = 0;
    submit->partitions = (cue_u32_list_t){set.partition_of, count};
    submit->preferences.items = preferences;
    for (uint32_t i = 0; i < count; i++) {
        cue_map_put(&player.heap, &set.partitions, set.partition_of[i], &set.partition_of[i]);
        if (preferences[i].places.count > 0)
            preferences[submit->preferences.count++] = preferences[i];
    }
    if (set.partitions.count < count) refuse("two tasks of this set have the same partition");
    CUE_PUSH(&player.heap, &stand->sets, set);
}

static void submit(void) {
    cue_event_t *event = CUE_EVENT(set_submit, .set = stand->sets.count + 1);
    cue_ev_set_submit_t *set = &event->set_submit;
    set->stage = number(INT64_MAX);
    set->stage_attempt = small_number();
    set->job = number(INT64_MAX);
    set->pool = word();
    set->names_pool = strcmp(set->pool, "-") != 0;
    set->is_map = CHOICE("map", "result") == 0;
    set->count = (uint32_t)number(MOST_TASKS);
    add_tasks(set);
    stand_send(stand, event);
}

static void offer_all(void) {
    CUE_VECTOR(uint32_t) named = {0};
    while (has_word()) CUE_PUSH(&player.heap, &named, executor_named(word()));
    cue_u32_list_t listed = CUE_AS_LIST(&named), all = CUE_AS_LIST(&player.joined);
    stand_send(stand, CUE_EVENT(offer, true, named.count > 0 ? listed : all));
    CUE_VECTOR_FREE(&named);
}

static void offer(void) {
    uint32_t executor = executor_named(word());
    stand_send(stand, CUE_EVENT(offer, false, {&executor, 1}));
}

static void acknowledge(void) {
    cue_ev_launch_t task = launch();
    stand_send(stand, CUE_EVENT(task_started, task.executor, task.task));
}

static void heartbeat(void) {
    cue_ev_launch_t task = launch();
    cue_progress_t progress = {task.task, number(INT64_MAX)};
    progress.run_us = number(LONGEST_MS) * 1000;
    stand_send(stand, CUE_EVENT(heartbeat, task.executor, {&progress, 1}));
}

static void succeed(void) {
    cue_ev_launch_t task = launch();
    cue_report_t report = {.task = task.task, .outcome = CUE_SUCCEEDED};
    if (has_word()) report.records_read = number(INT64_MAX);
    if (has_word()) report.run_us = number(LONGEST_MS) * 1000;
    stand_send(stand, CUE_EVENT(task_ended, task.executor, report));
}

static void fail(void) {
    static const cue_outcome_t OUTCOMES[] = {CUE_RAISED, CUE_UNRETRYABLE, CUE_KILLED, CUE_DENIED,
                                             CUE_FETCH_FAILED};
    cue_ev_launch_t task = launch();
    cue_outcome_t outcome =
        OUTCOMES[CHOICE("exception", "unretryable", "killed", "denied", "fetch")];
    cue_failure_t failure = {.holder = outcome == CUE_FETCH_FAILED ? executor_named(word()) : 0};
    stand_send(stand, CUE_EVENT(task_ended, task.executor,
                                {.task = task.task, .outcome = outcome, .failure = {&failure, 1}}));
}

static void lose(void) {
    uint32_t executor = executor_named(word());
    stand_send(stand, CUE_EVENT(executor_lost, executor, CHOICE("app", "other") == 0, ""));
}

static void advance(void) {
    stand_advance(stand, number(LONGEST_MS - stand->now_us / 1000) * 1000);
}
static void speculate(void) { stand_send(stand, CUE_EVENT(speculate, 0)); }
static void cancel(void) { stand_send(stand, CUE_EVENT(stage_cancel, number(INT64_MAX))); }
static void kill_task(void) { stand_send(stand, CUE_EVENT(task_kill, .task = launch().task)); }

static void partition_done(void) {
    uint64_t stage = number(INT64_MAX);
    stand_send(stand, CUE_EVENT(partition_done, stage, small_number()));
}

static const struct {
    const char *word;
    void (*play)(void);
    bool is_header;
} STEPS[] = {{"conf", read_conf, true},
             {"pool", read_pool, true},
             {"host", read_host, true},
             {"acks", read_acks, true},
             {"executor", join},
             {"task", describe_task},
             {"submit", submit},
             {"offer-all", offer_all},
             {"offer", offer},
             {"started", acknowledge},
             {"heartbeat", heartbeat},
             {"success", succeed},
             {"fail", fail},
             {"lost", lose},
             {"advance", advance},
             {"speculate", speculate},
             {"cancel", cancel},
             {"kill", kill_task},
             {"partition-done", partition_done}};

static void play_line(void) {
    if (!has_word() || *player.rest == '#' || *player.rest == '>') return;
    const char *first = word();
    size_t at = 0;
    while (at < CUE_LENGTH(STEPS) && strcmp(STEPS[at].word, first) != 0) at++;
    if (at == CUE_LENGTH(STEPS)) refuse("'%s' is no step", first);
    if (STEPS[at].is_header && player.started) refuse("'%s' must come before every step", first);
    if (!STEPS[at].is_header && !player.started) end_header();
    STEPS[at].play();
    if (has_word()) refuse("'%s' is one word too many", word());
}

static void play(void *context) {
    (void)context;
    char line[LINE_BYTES];
    while (fgets(line, sizeof line, player.file) != NULL) {
        bool has_mark = ++player.line_number == 1 && strncmp(line, "\xef\xbb\xbf", 3) == 0;
        if (strchr(line, '\n') == NULL && !feof(player.file))
            refuse("the line is not text of under %d bytes", LINE_BYTES);
        player.rest = has_mark ? line + 3 : line;
        play_line();
    }
    player.rest = NULL;
    if (ferror(player.file)) refuse("%s", strerror(errno));
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: conformance FILE.scn\n", stderr);
        return 2;
    }
    player.path = argv[1];
    player.file = fopen(player.path, "r");
    if (player.file == NULL) {
        fprintf(stderr, "conformance: cannot read %s: %s\n", player.path, strerror(errno));
        return 2;
    }
    if (!cue_guard(&player.heap, play, NULL)) refuse("out of memory");
    fclose(player.file);
    stand_stop(stand);
    cue_heap_clear(&player.heap);
    return 0;
}
