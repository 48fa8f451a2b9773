/* The program's side of a trial: it starts jobs, cancels some, drops caches, and reads results. */
#include "trial.h"

#include "engine.h"
#include <inttypes.h>

enum { MOST_JOBS = 8, GROUPS = 3, LINE_BYTES = 18, FRAMES_FOR_A_JOB = 1000 * 1000 };

typedef struct {
    cue_job_t *job; /* NULL once it has been destroyed */
    cue_node_t *node;
    uint64_t wanted; /* a bit for each partition */
    bool is_partial, is_ordered, may_be_cancelled, is_checked;
    int limit, group;
    const char *folder;
} order_t;

typedef struct {
    cue_trial_t *trial;
    order_t orders[MOST_JOBS];
    int count;
    bool closed_groups[GROUPS];
} jobs_t;

static const char *const NAMES[GROUPS] = {"pool0", "pool1", "pool2"};

/* ---- Starting ---- */

static void draw_partitions(cue_random_t *random, order_t *order) {
    int partitions[64];
    size_t count = 0;
    order->wanted = cue_random(random);
    for (int partition = order->node->partitions - 1; partition >= 0; partition--)
        if (order->wanted >> partition & 1) partitions[count++] = partition;
    cue_job_only(order->job, partitions, count);
}

static void start_job(jobs_t *self) {
    cue_trial_t *trial = self->trial;
    cue_random_t *random = &trial->random;
    int last = (int)trial->graph.count - 1, from = cue_draw(random, 0, last);
    cue_node_t *node = &trial->graph.nodes[cue_draw(random, from, last)];
    order_t *order = &self->orders[self->count++];
    *order = (order_t){cue_job_new(node->dataset), node, UINT64_MAX};
    order->group = cue_draw(random, 0, GROUPS - 1);
    order->may_be_cancelled = self->closed_groups[order->group];
    order->is_ordered = node->kind == CUE_NODE_SORT;
    cue_job_set(order->job, "spark.scheduler.pool", NAMES[order->group]);
    cue_job_set(order->job, "spark.jobGroup.id", NAMES[order->group]);
    cue_job_set(order->job, "spark.job.tags", NAMES[order->group]);

    order->is_partial = node->has_layout && cue_one_in(random, 3);
    if (order->is_partial && cue_one_in(random, 2))
        cue_job_limit(order->job, order->limit = cue_draw(random, 1, 3));
    else if (order->is_partial)
        draw_partitions(random, order);
    if (cue_one_in(random, 3)) {
        order->folder = cue_format(&trial->heap, "/sim/job%d", self->count);
        cue_job_save_to(order->job, order->folder);
    } else if (cue_one_in(random, 3)) {
        cue_job_stream(order->job, order->is_ordered ? CUE_IN_ORDER : CUE_AS_FINISHED);
    }
    if (cue_one_in(random, 8)) cue_job_keep_going(order->job);
    if (cue_job_start(order->job) != 0) CUE_OBJECT(trial, "a job did not start: %s", cue_error());
}

/* ---- Meddling ---- */

/* A group of -1 stands for all. */
static void expect_cancellation(jobs_t *self, int group) {
    for (order_t *order = self->orders; order < self->orders + self->count; order++)
        if (group < 0 || order->group == group) order->may_be_cancelled = true;
}

static void cancel_several(jobs_t *self, int group) {
    cue_engine_t *engine = self->trial->engine;
    int how = cue_draw(&self->trial->random, 0, 4);
    expect_cancellation(self, how < 3 ? group : -1);
    if (how == 1) self->closed_groups[group] = true;
    if (how <= 1) cue_cancel_group(engine, NAMES[group], how == 1, NULL);
    if (how == 2) cue_cancel_tag(engine, NAMES[group], NULL);
    if (how == 3) cue_cancel_stage(engine, cue_draw(&self->trial->random, 0, 8), NULL);
    if (how == 4) cue_cancel_all(engine, NULL);
}

static void meddle(jobs_t *self) {
    cue_random_t *random = &self->trial->random;
    cue_graph_t *graph = &self->trial->graph;
    order_t *order = &self->orders[cue_draw(random, 0, self->count - 1)];
    cue_node_t *node = &graph->nodes[cue_draw(random, 0, (int)graph->count - 1)];
    char why[200];
    if (order->job == NULL || !cue_trial_is_clean(self->trial)) return;
    switch (cue_draw(random, 0, 7)) {
    case 0: cue_job_destroy(&order->job); break;
    case 1: cancel_several(self, order->group); break;
    case 2:
        order->may_be_cancelled = true;
        cue_job_cancel(order->job, NULL);
        break;
    case 3:
    case 4: cue_job_why(order->job, why, sizeof why); break;
    case 5: cue_dataset_cache(node->dataset, CUE_CACHE_MEMORY_AND_DISK); break;
    default: cue_dataset_cache(node->dataset, CUE_CACHE_NONE); break;
    }
}

/* ---- Checking ---- */

static void add_row(cue_trial_t *trial, const order_t *order, cue_record_t record, int partition,
                    cue_rows_t *rows) {
    cue_row_t row = {cue_to_int(record.key), cue_to_int(record.value),
                     partition * order->node->has_layout};
    if (order->is_ordered && rows->count > 0 && row.key < CUE_LAST(rows).key)
        CUE_OBJECT(trial, "job %" PRId64 " is not sorted", cue_job_id(order->job));
    CUE_PUSH(&trial->heap, rows, row);
}

static void read_part(cue_trial_t *trial, const order_t *order, int partition, cue_rows_t *rows) {
    cue_io_t *io = trial->engine->io;
    const char *path = cue_format(&trial->heap, "%s/part-%05d", order->folder, partition);
    cue_file_t *file;
    cue_error_t error;
    int code = io->ops->open(io, path, &file, &error);
    if (code == 0) {
        char line[LINE_BYTES];
        for (uint64_t at = 0; at < file->size; at += LINE_BYTES) {
            if ((code = file->ops->read(file, at, line, LINE_BYTES, &error)) != 0) break;
            add_row(trial, order, (cue_record_t){{line, 8}, {line + 9, 8}}, partition, rows);
        }
        file->ops->close(file);
    }
    if (code != 0) CUE_OBJECT(trial, "saved output is amiss: %s", error.message);
}

static cue_rows_t read_rows(cue_trial_t *trial, const order_t *order, int outcome) {
    cue_rows_t rows = {0};
    if (order->folder != NULL) {
        for (int partition = 0; partition < order->node->partitions; partition++)
            if (order->wanted >> partition & 1) read_part(trial, order, partition, &rows);
        return rows;
    }
    cue_record_t record;
    int code;
    while ((code = cue_job_next(order->job, &record)) == 1)
        add_row(trial, order, record, cue_job_partition(order->job), &rows);
    if (code != outcome) CUE_OBJECT(trial, "a result could not be read: %s", cue_error());
    return rows;
}

/* Every row that came must be one of the node's, and a job that succeeded gives them all. */
static void check_rows(cue_trial_t *trial, const order_t *order, int outcome) {
    cue_rows_t got = read_rows(trial, order, outcome), *all = &order->node->rows;
    cue_rows_sort(&got);
    cue_rows_sort(all);
    size_t matched = 0, expected = 0;
    int given[64] = {0};
    CUE_EACH(row, all) {
        if (order->is_partial && (order->wanted >> row->partition & 1) == 0) continue;
        expected += order->limit == 0 || given[row->partition]++ < order->limit;
        matched += matched < got.count && cue_rows_compare(row, &got.items[matched]) == 0;
    }
    if (matched != got.count || (outcome == 0 && got.count != expected))
        CUE_OBJECT(trial,
                   "job %" PRId64 " gave %zu rows, and a sequential evaluation gives %zu; they "
                   "agree on the first %zu",
                   cue_job_id(order->job), got.count, expected, matched);
}

static void check_counters(cue_trial_t *trial) {
    for (size_t i = trial->graph.count; i-- > 0;) {
        const cue_node_t *node = &trial->graph.nodes[i];
        for (int input = 0; input < 2 && node->parents[input] != NULL; input++)
            if (node->is_computed) node->parents[input]->is_computed = true;
        if (node->kind != CUE_NODE_MAP || node->is_unsettled) continue;
        int64_t counted;
        if (cue_counter(trial->engine, node->counter, &counted) != 0)
            CUE_OBJECT(trial, "%s", cue_error());
        int64_t rows = (int64_t)node->parents[0]->rows.count;
        if (counted > rows || (counted < rows && node->is_computed))
            CUE_OBJECT(trial, "the accumulator of %s counted %" PRId64 " of %" PRId64 " rows",
                       node->counter, counted, rows);
    }
}

/* The referee has judged the failures that dag reported. */
static void check_job(cue_trial_t *trial, order_t *order) {
    int code = cue_job_wait(order->job, 0);
    if (code == CUE_ETIMEOUT || order->is_checked || !cue_trial_is_clean(trial)) return;
    order->is_checked = true;
    int64_t id = cue_job_id(order->job);
    bool has_cause = code == CUE_ECANCELLED ? order->may_be_cancelled
                                            : cue_referee_saw_fail(trial->referee, (uint64_t)id);
    if (code != 0 && !has_cause)
        CUE_OBJECT(trial, "job %" PRId64 " had no cause to end so: %s", id, cue_error());
    if (code == 0 || order->folder == NULL) {
        check_rows(trial, order, code);
    } else {
        cue_path_info_t info;
        trial->engine->io->ops->describe(trial->engine->io, order->folder, &info, NULL);
        if (info.kind != CUE_PATH_MISSING) CUE_OBJECT(trial, "a failed job left %s", order->folder);
    }
    if (code == 0 && !order->is_partial) order->node->is_computed = true;
    check_counters(trial);
}

/* ---- The plot ---- */

/* The newest first, since it may be the one that leans on the others' work. */
static void await_jobs(jobs_t *self, uint64_t frames) {
    for (int i = self->count; i-- > 0;) {
        order_t *order = &self->orders[i];
        if (order->job == NULL) continue;
        cue_trial_await(self->trial, order->job, &frames);
        check_job(self->trial, order);
    }
}

void cue_trial_run_jobs(cue_trial_t *trial) {
    cue_random_t *random = &trial->random;
    jobs_t self = {.trial = trial};
    int jobs = cue_draw(random, 1, MOST_JOBS), meddlings = CUE_PICK(random, 0, 0, 2, 6);
    for (start_job(&self); self.count < jobs || meddlings > 0;) {
        int most_frames = CUE_PICK(random, 0, 10, 100, 1000);
        await_jobs(&self, (uint64_t)cue_draw(random, 0, most_frames));
        if (cue_draw(random, 1, jobs - self.count + meddlings) > meddlings) {
            start_job(&self);
        } else {
            meddle(&self);
            meddlings--;
        }
    }
    for (size_t i = 0; i < trial->graph.count; i++)
        if (cue_one_in(random, 2)) cue_dataset_release(&trial->graph.nodes[i].dataset);

    await_jobs(&self, FRAMES_FOR_A_JOB);
    for (order_t *order = self.orders; order < self.orders + self.count; order++) {
        if (order->job != NULL && !order->is_checked)
            CUE_OBJECT(trial, "a job never comes to an end");
        cue_job_destroy(&order->job);
    }
    check_counters(trial);
}
