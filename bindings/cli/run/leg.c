/* A leg's thread: it takes what the journal has, runs the rest, and publishes the whole. */
#include "run/state.h"

#include "command/command.h"
#include "config/values.h"
#include "disk.h"
#include "shown.h"

enum { MOST_FAILURES_SHOWN = 10 };

typedef CUE_VECTOR(int) partitions_t;

const char *cue_walk_log_folder(cue_walk_t *walk, const cue_stage_t *stage) {
    return cue_format(&walk->heap, "%s/logs/%s", walk->run->request.state_folder, stage->name);
}

int cue_walk_check_wanted(cue_walk_t *walk) {
    return walk->run->is_stopping ? cue_error_set(&walk->error, CUE_ECANCELLED, "stopped") : 0;
}

static int engine_failed(cue_walk_t *walk) {
    return cue_error_set(&walk->error, cue_error_code(), "stage '%s': %s", walk->last->name,
                         cue_error());
}

/* ---- Receipts ---- */

/* An item is known by its text, so that it may move in its list. */
static uint64_t key_of(const cue_walk_t *walk, int partition) {
    const cue_feed_t feed = walk->first->feed;
    if (feed != CUE_FEED_LIST && feed != CUE_FEED_GLOB) return (uint64_t)partition;
    return cue_mix_text(walk->stamps != NULL ? walk->stamps[partition] : 0,
                        walk->texts.items[partition]);
}

static void commit(cue_walk_t *walk, int partition, cue_entry_t entry,
                   const cue_receipt_t *receipt) {
    const uint64_t hash = cue_receipt_hash(receipt);
    walk->leg->digest += cue_mix(cue_mix(hash, key_of(walk, partition)), (uint64_t)partition);
    cue_runs_lock(walk->run->runs);
    walk->leg->entries[partition] = entry;
    cue_headcount_of(walk->run, walk->last)->done++;
    cue_runs_unlock(walk->run->runs);
}

/* Takes from the journal a receipt of the partition that still holds. */
static bool claim(cue_walk_t *walk, int partition, cue_entry_t *entry, cue_receipt_t *receipt) {
    if (walk->journal.unclaimed.count == 0) return false;
    const uint64_t key = key_of(walk, partition);
    cue_error_t ignored;
    while ((*entry = cue_journal_claim(&walk->journal, key)).offset != 0)
        if (cue_journal_read(&walk->journal, *entry, receipt, &ignored) == 0 &&
            cue_receipt_holds(receipt, walk->leg->folder))
            return true;
    return false;
}

static bool reuse(cue_walk_t *walk, int partition) {
    cue_entry_t entry;
    cue_receipt_t receipt;
    if (!claim(walk, partition, &entry, &receipt)) return false;
    return commit(walk, partition, entry, &receipt), true;
}

static partitions_t find_missing(cue_walk_t *walk) {
    cue_leg_t *leg = walk->leg;
    const int count = walk->dataset != NULL ? cue_dataset_partitions(walk->dataset) : 0;
    cue_entry_t *entries = cue_try_alloc(&leg->heap, (size_t)count * sizeof *entries);
    if (entries == NULL) cue_heap_exhausted(&walk->heap);
    cue_runs_lock(walk->run->runs);
    leg->entries = entries;
    leg->count = count;
    cue_runs_unlock(walk->run->runs);

    leg->digest = walk->signature;
    partitions_t missing = {0};
    for (int partition = 0; partition < count; partition++)
        if (walk->run->is_stopping || !reuse(walk, partition))
            CUE_PUSH(&walk->heap, &missing, partition);
    cue_runs_lock(walk->run->runs);
    for (const cue_stage_t *stage = walk->first; stage != NULL; stage = stage->next) {
        cue_headcount_t *tasks = cue_headcount_of(walk->run, stage);
        tasks->reused = missing.count == 0 ? tasks->total : tasks->done;
    }
    cue_runs_unlock(walk->run->runs);
    return missing;
}

static int take_receipt(cue_walk_t *walk, int partition, cue_bytes_t bytes) {
    cue_receipt_t receipt;
    cue_entry_t entry;
    if (!cue_receipt_parse(&receipt, bytes) || walk->leg->entries[partition].offset != 0)
        return cue_error_set(&walk->error, CUE_EFAILED, "stage '%s' gave a malformed result",
                             walk->last->name);
    if (cue_journal_add(&walk->journal, key_of(walk, partition), &receipt, &entry, &walk->error) !=
        0)
        return walk->error.code;
    commit(walk, partition, entry, &receipt);
    return 0;
}

/* ---- Failures ---- */

/* The item of the task that the engine's message begins with, or NULL. A notice tells that too,
 * but may come after the job's end. */
static const char *item_blamed(const cue_walk_t *walk, const char *message) {
    cue_span_t rest = cue_span_of(message);
    uint64_t partition;
    const bool is_named = walk->first->feed != CUE_FEED_INPUT && cue_span_take(&rest, "task ") &&
                          cue_parse_unsigned(cue_span_take_until(&rest, " "), &partition) &&
                          partition < walk->texts.count;
    return is_named ? walk->texts.items[partition] : NULL;
}

/* A command's own message says all that the engine's words before it do. The engine's own lack
 * only the item. */
static void explain(cue_walk_t *walk, const char *message) {
    static const char PREAMBLE[] = "Job aborted due to stage failure: ";
    if (strncmp(message, PREAMBLE, strlen(PREAMBLE)) == 0) message += strlen(PREAMBLE);
    const char *own = strstr(message, "): " CUE_COMMAND_FAILURE);
    const char *item = item_blamed(walk, message);
    cue_error_t *error = &walk->error;
    if (own != NULL)
        cue_error_set(error, CUE_EFAILED, "%s", own + strlen("): "));
    else if (item != NULL)
        cue_error_set(error, CUE_EFAILED, "stage '%s', item '%s': %s", walk->last->name,
                      cue_shown(item).text, message);
    else
        cue_error_set(error, CUE_EFAILED, "stage '%s': %s", walk->last->name, message);
}

/* Returns how many partitions were given up under --keep-going. */
static int tell_given_up(cue_walk_t *walk, cue_job_t *job) {
    int count = 0;
    for (int partition = 0; partition < walk->leg->count; partition++) {
        const char *why = cue_job_partition_error(job, partition);
        if (why == NULL || ++count > MOST_FAILURES_SHOWN) continue;
        explain(walk, why);
        cue_runs_lock(walk->run->runs);
        cue_run_add_failure(walk->run, walk->error.message);
        cue_runs_unlock(walk->run->runs);
    }
    return count;
}

static void tell_failure(cue_walk_t *walk, cue_job_t *job) {
    if (cue_error_code() == CUE_ECANCELLED) return (void)engine_failed(walk);
    cue_error_t cause;
    cue_error_set(&cause, cue_error_code(), "%s", cue_error());
    const int given_up = walk->run->request.keeps_going ? tell_given_up(walk, job) : 0;
    cue_runs_lock(walk->run->runs);
    cue_headcount_t *tasks = cue_headcount_of(walk->run, walk->last);
    /* Their notices may still be on their way. */
    tasks->failed = CUE_MAX(tasks->failed, given_up);
    cue_runs_unlock(walk->run->runs);
    if (given_up == 0)
        explain(walk, cause.message);
    else
        cue_error_set(&walk->error, CUE_EFAILED, "stage '%s': %d of %d %s failed", walk->last->name,
                      given_up, walk->leg->count,
                      cue_stage_has_items(walk->first) ? "items" : "partitions");
}

/* ---- The job ---- */

static int configure(cue_walk_t *walk, cue_job_t *job, const partitions_t *missing) {
    const cue_request_t *request = &walk->run->request;
    cue_error_t title;
    cue_error_set(&title, CUE_OK, "%s: %s", cue_shown(walk->run->file.name).text, walk->last->name);
    if (cue_job_stream(job, CUE_AS_FINISHED) != 0 ||
        cue_job_set(job, "spark.job.description", title.message) != 0 ||
        (request->pool[0] != '\0' &&
         cue_job_set(job, "spark.scheduler.pool", request->pool) != 0) ||
        (request->keeps_going && cue_job_keep_going(job) != 0) ||
        (missing->count < (size_t)walk->leg->count &&
         cue_job_only(job, missing->items, missing->count) != 0))
        return engine_failed(walk);
    return 0;
}

/* Under the lock, so that no notice comes before the job can be found, and no cancel is missed. */
static int submit(cue_walk_t *walk, cue_job_t *job) {
    cue_runs_t *runs = walk->run->runs;
    if (cue_walk_check_wanted(walk) != 0) return walk->error.code;
    if (!cue_map_try_reserve(&runs->heap, &runs->legs)) return cue_error_no_memory(&walk->error);
    if (cue_job_start(job) != 0) return engine_failed(walk);
    cue_map_put(&runs->heap, &runs->legs, (uint64_t)cue_job_id(job), walk->leg);
    walk->leg->job = job;
    return 0;
}

static void follow(cue_walk_t *walk, cue_job_t *job) {
    cue_runs_t *runs = walk->run->runs;
    cue_runs_lock(runs);
    int code = submit(walk, job);
    cue_runs_unlock(runs);
    if (code != 0) return;
    cue_record_t record;
    while ((code = cue_job_next(job, &record)) == 1)
        if (take_receipt(walk, cue_job_partition(job), record.value) != 0) break;
    if (code < 0) tell_failure(walk, job);
    cue_runs_lock(runs);
    cue_map_remove(&runs->legs, (uint64_t)cue_job_id(job));
    walk->leg->job = NULL;
    cue_runs_unlock(runs);
}

static int compute(cue_walk_t *walk, const partitions_t *missing) {
    cue_job_t *job = cue_job_new(walk->dataset);
    if (configure(walk, job, missing) == 0) follow(walk, job);
    cue_job_destroy(&job);
    return walk->error.code;
}

/* ---- The whole ---- */

static int begin_afresh(cue_walk_t *walk, int parallelism) {
    if (cue_output_check(walk->run, walk->last, &walk->error) != 0) return walk->error.code;
    for (const cue_stage_t *stage = walk->first; stage != NULL; stage = stage->next)
        cue_remove_tree(cue_walk_log_folder(walk, stage));
    return cue_journal_begin(&walk->journal, walk->leg->folder, walk->signature, parallelism,
                             &walk->error);
}

static int open_journal(cue_walk_t *walk) {
    cue_journal_t *journal = &walk->journal;
    if (walk->run->request.resumes &&
        cue_journal_load(journal, walk->leg->folder, &walk->error) != 0)
        return walk->error.code;
    if (journal->has_begun && journal->signature == walk->signature) return 0;
    return begin_afresh(walk, cue_engine_parallelism(walk->run->runs->engine));
}

/* Whether a second run may deal other lines to the leg's partitions. */
static bool may_deal_anew(const cue_walk_t *walk) {
    bool varies = false;
    for (const cue_stage_t *stage = walk->first; stage != NULL; stage = stage->next) {
        if (varies && stage->shuffles) return true;
        varies = varies || !stage->is_deterministic;
    }
    return false;
}

/* Partitions of two such runs, side by side, would lose some lines and double others. */
static int keep_all_or_none(cue_walk_t *walk) {
    cue_entry_t entry;
    cue_receipt_t receipt;
    for (int partition = 0; partition < cue_dataset_partitions(walk->dataset); partition++) {
        if (cue_walk_check_wanted(walk) != 0) return walk->error.code;
        if (!claim(walk, partition, &entry, &receipt))
            return begin_afresh(walk, walk->journal.parallelism);
    }
    return open_journal(walk); /* with nothing claimed */
}

static bool has_no_items(const cue_walk_t *walk) {
    return cue_stage_has_items(walk->first) && walk->texts.count == 0 && walk->first->range == 0;
}

static void survey(void *walk) { cue_walk_survey(walk); }

static void walk_leg(void *context) {
    cue_walk_t *walk = context;
    if (cue_walk_check_wanted(walk) != 0 || open_journal(walk) != 0) return;
    if (!has_no_items(walk) && cue_walk_build(walk) != 0) return;
    if (may_deal_anew(walk) && keep_all_or_none(walk) != 0) return;
    const partitions_t missing = find_missing(walk);
    if (cue_walk_check_wanted(walk) != 0) return;
    if (missing.count == 0 && cue_walk_is_published(walk)) return;
    if (cue_output_check(walk->run, walk->last, &walk->error) != 0) return;
    if (missing.count > 0 && compute(walk, &missing) != 0) return;
    if (walk->last->output != NULL) cue_walk_publish(walk);
}

void *cue_leg_main(void *leg) {
    const cue_leg_plan_t *plan = ((cue_leg_t *)leg)->plan;
    cue_walk_t walk = {leg, ((cue_leg_t *)leg)->run, plan->first, plan->last};
    if (!cue_guard(&walk.heap, survey, &walk)) cue_error_no_memory(&walk.error);
    cue_run_leg_is_ready(leg, &walk.error);
    if (walk.error.code == CUE_OK && !cue_guard(&walk.heap, walk_leg, &walk))
        cue_error_no_memory(&walk.error);
    cue_dataset_release(&walk.dataset);
    cue_journal_close(&walk.journal);
    cue_journal_close(&walk.upstream);
    cue_heap_clear(&walk.heap);
    cue_run_leg_ended(leg, &walk.error);
    return NULL;
}
