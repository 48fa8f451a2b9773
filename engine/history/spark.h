/* Spark's event log: notices as its lines, and its lines as notices. docs/monitoring.md says what
 * we add to the format. All of it needs cue_json_load. */
#pragma once

#include "config/text.h"
#include "history/history.h"
#include "history/json.h"

/* Spark's names for what both directions speak of. */
extern const char *const cue_locality_names[CUE_ANY + 1];
#define CUE_TAKEN_BACK "it was taken back before it started"
#define CUE_LOG_WARNING "stagecue.Warning"
#define CUE_LOG_SCHEDULER "org.apache.spark.scheduler."

/* ---- spark_writer.c ---- */

/* Starts as zeros but for its first two fields. Whoever owns it takes the lines away. */
typedef struct {
    const cue_application_t *application;
    cue_heap_t *heap;
    cue_buffer_t lines;
    uint64_t now_us;

    /* A job's first line lists its stages, whose notices come after its own. */
    json_t *job_start, *stage_infos;
    size_t stages_due;
} cue_spark_writer_t;

/* Each gives false if memory ran out, and a line was lost. */
bool cue_spark_write_start(cue_spark_writer_t *writer);
bool cue_spark_write(cue_spark_writer_t *writer, const cue_ev_notice_t *notice);
/* At that time or, if it is later, at the last notice's. */
bool cue_spark_write_end(cue_spark_writer_t *writer, uint64_t time_us);
void cue_spark_writer_free(cue_spark_writer_t *writer);

/* ---- spark_reader.c ---- */

/* Starts as zeros but for its history, whose heap it uses. */
typedef struct {
    cue_history_t *history;
    cue_arena_t scratch; /* for one line */
    json_t *event;       /* likewise */
    const char *misfit;  /* likewise: a field that should be a number */
    cue_map_t executors; /* by Spark's name for them */
    uint32_t last_executor;
    uint64_t events, applications; /* that it has understood; that have started */
} cue_spark_reader_t;

/* Takes a line without its end. Returns 0, CUE_ENOMEM, or CUE_EINPUT if it is not an event. */
int cue_spark_read(cue_spark_reader_t *reader, cue_span_t line, cue_error_t *error);
/* Whether the start of a line is enough to tell that its event would be passed over. */
bool cue_spark_is_unknown(const cue_spark_reader_t *reader, cue_span_t start);

/* Its value, or stars if it looks like a secret to Spark's default spark.redaction.regex. */
const char *cue_redacted(const cue_property_t *property);
