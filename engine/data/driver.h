/* The driver's end of the data path: what it prepares for tasks, and takes from them. Memory comes
 * from the heap given, through its cue_try_ forms. Each int is 0 or a code, with the error set. */
#pragma once

#include "base/vector.h"
#include "data/functions.h"
#include "data/io.h"
#include "data/paths.h"

/* ---- Sources: a table says what each partition reads ---- */

int cue_records_table(const cue_record_t *records, size_t count, uint32_t partitions,
                      cue_heap_t *heap, cue_buffer_t *table, cue_error_t *error);
/* Lists the files. *partitions is the number wanted, and becomes the number made. */
int cue_text_table(cue_io_t *io, const char *const *paths, size_t count, uint32_t *partitions,
                   cue_heap_t *heap, cue_buffer_t *table, cue_error_t *error);
int cue_list_input(cue_io_t *io, const char *const *paths, size_t count, cue_file_fn *visit,
                   void *context, cue_error_t *error);

/* Stores a table or a broadcast value, as a block of the driver's that tasks can read. */
int cue_share_block(cue_io_t *io, cue_block_id_t id, cue_bytes_t bytes, uint64_t keep_bytes,
                    cue_error_t *error);

/* ---- Bounds for a shuffle by range ---- */

/* A cue_partition_fn that emits a sample of its input's keys. Its argument is the number of ranges
 * and then the input's number of partitions, each as a cue_int. */
#define CUE_SAMPLE_KEYS "cue.sample_keys"
/* Turns all that it emitted into the argument of the shuffle's partitioner. Sorts the samples. */
int cue_range_bounds(cue_record_t *samples, size_t count, cue_compare_fn *compare, uint32_t ranges,
                     cue_heap_t *heap, cue_buffer_t *bounds, cue_error_t *error);

/* ---- Results ---- */

/* Copies a result block into the driver's own store, unless it is there already. CUE_EINPUT means
 * that the holder has lost it. */
int cue_take_result(cue_io_t *io, const cue_peer_t *holder, cue_block_id_t id, cue_error_t *error);

/* Reads the records of results, one after another. */
typedef struct cue_result_reader cue_result_reader_t;
cue_result_reader_t *cue_result_reader_new(void);
void cue_result_reader_destroy(cue_result_reader_t **reader_p);
/* Each closes the result before. The bytes are borrowed while they are being read. */
void cue_result_open_bytes(cue_result_reader_t *reader, cue_bytes_t result);
int cue_result_open_block(cue_result_reader_t *reader, cue_io_t *io, cue_block_id_t id,
                          cue_error_t *error);
/* Returns 1, 0 at the end or with nothing open, or a code. The record lasts until the next call. */
int cue_result_next(cue_result_reader_t *reader, cue_record_t *record, cue_error_t *error);

/* Folds an update into an accumulator that has a value already. A failure leaves it as it was. */
int cue_merge_update(const cue_functions_t *functions, const cue_update_t *update, cue_heap_t *heap,
                     cue_buffer_t *total, cue_error_t *error);

/* ---- Saved output ---- */

typedef struct {
    char *folder;       /* absolute */
    char *staging;      /* hidden beside it; the folder of the plan */
    const char *suffix; /* of each part file, or NULL; the caller's to set and to keep */
} cue_output_t;

/* Refuses a folder that exists. Makes its missing parents, and the staging folder. */
int cue_output_begin(cue_output_t *output, cue_io_t *io, const char *folder, cue_heap_t *heap,
                     cue_error_t *error);
/* Makes the folder appear, whole, with the file that tasks[i] wrote for partitions[i]. */
int cue_output_publish(const cue_output_t *output, cue_io_t *io, const uint32_t *partitions,
                       const uint64_t *tasks, size_t count, cue_error_t *error);
/* Removes what is left in staging, published or not, so that a late attempt can write nothing.
 * Frees the two paths. */
void cue_output_end(cue_output_t *output, cue_io_t *io);
/* While a staging folder exists, a note in the driver's scratch folder tells whoever clears up
 * after a driver that died. Gives that staging folder, if the file is such a note. */
bool cue_output_read_note(cue_io_t *io, const char *path, cue_path_t *staging);
