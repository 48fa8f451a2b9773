/* stagecue: Spark's scheduling system as a C library. docs/c-api.md is the guided tour.
 *
 * Errors     A call fails by returning NULL or a negative cue_code_t; cue_error() then gives the
 *            cause. A call that is handed NULL for a configuration, engine, dataset or job fails
 *            too and keeps the earlier cause, so a chain of calls needs one check, at its end.
 * Ownership  Strings and bytes passed in are copied. Those handed out are borrowed, for as long
 *            as each function says.
 * Threads    Engines, datasets and started jobs may be used from any number of threads at once,
 *            except where a function says otherwise. A configuration, a job that has not started
 *            and a task belong to one thread at a time.
 * Versions   Later ones add functions, codes and kinds of notice, and fields at the end of
 *            cue_notice_t, which only the library may make. No number or other struct changes. */
#ifndef STAGECUE_H
#define STAGECUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CUE_VERSION "0.1.0"
#define CUE_API __attribute__((visibility("default")))

typedef struct cue_conf cue_conf_t;
typedef struct cue_engine cue_engine_t;
typedef struct cue_dataset cue_dataset_t;
typedef struct cue_job cue_job_t;
typedef struct cue_task cue_task_t;

/* The version of the library that was loaded. */
CUE_API const char *cue_version(void);

/* ---- Errors -------------------------------------------------------------------------------- */

typedef enum cue_code {
    CUE_OK = 0,
    CUE_EUSAGE = -1,     /* a bad argument, setting or function name */
    CUE_EINPUT = -2,     /* input that is missing, unreadable or damaged */
    CUE_ESYSTEM = -3,    /* the system refused: a full disk, no descriptors, a port in use */
    CUE_ENOMEM = -4,     /* out of memory */
    CUE_EFAILED = -5,    /* a task failed for good, or could run nowhere */
    CUE_ECANCELLED = -6, /* the job was cancelled, or its engine stopped */
    CUE_ETIMEOUT = -7,   /* a wait ran out; the job goes on */
    CUE_ENOUGH = -8      /* from cue_emit: the job needs no more records of this partition */
} cue_code_t;

/* The last failure on this thread. The sentence lasts until the next one. */
CUE_API const char *cue_error(void);
CUE_API cue_code_t cue_error_code(void);

/* ---- Records ------------------------------------------------------------------------------- */

/* Bytes are not terminated and not aligned. */
typedef struct cue_byte_span {
    const void *data;
    size_t size;
} cue_bytes_t;

/* Key and value together hold at most 1 GiB. */
typedef struct cue_record {
    cue_bytes_t key, value;
} cue_record_t;

static inline cue_bytes_t cue_bytes(const void *data, size_t size) {
    cue_bytes_t bytes = {data, size};
    return bytes;
}
#define CUE_EMPTY cue_bytes("", 0)

/* Numbers travel as eight bytes that mean the same on every host and sort as the numbers do. */
typedef struct cue_number {
    unsigned char bytes[8];
} cue_number_t;

/* Stores the number in *room and returns its bytes. */
CUE_API cue_bytes_t cue_int(cue_number_t *room, int64_t number);
CUE_API cue_bytes_t cue_double(cue_number_t *room, double number);
/* The number that those bytes hold; 0 if there are not eight. */
CUE_API int64_t cue_to_int(cue_bytes_t bytes);
CUE_API double cue_to_double(cue_bytes_t bytes);

/* ---- Functions ------------------------------------------------------------------------------
 * Code travels by name. Functions run on several threads at once, and again when a task is
 * retried. Each returns 0, or fails its task by returning anything else: usually what cue_fail or
 * cue_emit gave. Bytes that a function is handed last until it returns. */

/* Called for each record; emits any number of records. */
typedef int cue_map_fn(cue_task_t *task, cue_record_t record);

/* Called once for a partition; reads with cue_next and emits any number of records. */
typedef int cue_partition_fn(cue_task_t *task);

/* Called once for each key, with the values that each input has for it. */
typedef struct cue_values {
    const cue_bytes_t *items;
    size_t count;
} cue_values_t;
typedef int cue_group_fn(cue_task_t *task, cue_bytes_t key, const cue_values_t *inputs);

/* Folds a value into a total, which starts as the first value. Change the total's bytes in place,
 * or point it at others (see cue_scratch). The order and grouping of calls must not matter. */
typedef struct cue_total {
    void *data;
    size_t size;
} cue_total_t;
typedef int cue_combine_fn(cue_task_t *task, cue_total_t *total, cue_bytes_t value);

/* Returns the partition of a key, from 0 to partitions - 1, or a negative code. */
typedef int cue_partitioner_fn(cue_task_t *task, cue_bytes_t key, int partitions);

/* Orders two keys as memcmp does. It cannot fail. */
typedef int cue_compare_fn(cue_bytes_t a, cue_bytes_t b);

/* Functions that every engine has. */
#define CUE_SUM_INT "cue.sum_int"       /* combines cue_int values, wrapping on overflow */
#define CUE_SUM_DOUBLE "cue.sum_double" /* combines cue_double values */
#define CUE_CONCAT "cue.concat"         /* combines values by joining their bytes */
#define CUE_BYTEWISE "cue.bytewise"     /* compares keys as bytes; a prefix comes first */

/* ---- Inside a task ------------------------------------------------------------------------- */

/* Passes a record on. On anything but 0, stop and return that. */
CUE_API int cue_emit(cue_task_t *task, cue_bytes_t key, cue_bytes_t value);

/* In a cue_partition_fn: reads the next record of an input, counted from 0. Returns 1, 0 at its
 * end, or a negative code to return. The record lasts until the next read of that input. */
CUE_API int cue_next(cue_task_t *task, int input, cue_record_t *record);

/* Says why the task fails, and returns the code for the function to return. */
CUE_API int cue_fail(cue_task_t *task, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* The same for a failure that no retry can mend. */
CUE_API int cue_fail_for_good(cue_task_t *task, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Sends up to 16 MiB with the task's failure, should it fail: an exception, say. See
 * cue_job_attachment. A later call replaces an earlier one. */
CUE_API int cue_task_attach(cue_task_t *task, cue_bytes_t attachment);

/* The argument that the running function was named with. It lasts as long as the task, and is
 * aligned for any type. */
CUE_API cue_bytes_t cue_task_argument(const cue_task_t *task);
/* The partition of the dataset that the running function computes. */
CUE_API int cue_task_partition(const cue_task_t *task);
/* The partition that the whole task computes. Below a union or a coalesce it is another. */
CUE_API int cue_task_stage_partition(const cue_task_t *task);
/* Earlier attempts at this task in this attempt of its stage. */
CUE_API int cue_task_attempt(const cue_task_t *task);
/* Unique among all the attempts that one engine launches. */
CUE_API int64_t cue_task_id(const cue_task_t *task);
CUE_API int64_t cue_task_stage(const cue_task_t *task);
CUE_API int cue_task_stage_attempt(const cue_task_t *task);
/* The strings from here to cue_task_folder last as long as the task. */
/* The host of the executor that runs it, as in notices. */
CUE_API const char *cue_task_host(const cue_task_t *task);
/* A property of the job (cue_job_set), or NULL. */
CUE_API const char *cue_task_property(const cue_task_t *task, const char *key);
/* The addresses granted of a resource that the dataset requires, such as "0,3"; or NULL. */
CUE_API const char *cue_task_resource(const cue_task_t *task, const char *name);
/* The scratch folder of the task's executor, which goes when that does. Its other tasks share it.
 * Names with a dot in them are free to use. NULL under a sim master. */
CUE_API const char *cue_task_folder(const cue_task_t *task);

/* True once the attempt should stop: it was cancelled, beaten by a copy, or ran out of time.
 * cue_emit and cue_next notice by themselves. A function that runs long without them must poll,
 * since nothing can stop a thread of the driver's own process. A process slot is also sent SIGURG,
 * which does nothing unless the program handles it. */
CUE_API bool cue_task_cancelled(const cue_task_t *task);

/* Memory for building a key, value or total. It lasts until this function calls cue_scratch
 * again. NULL, with the task failed, when there is none to be had. */
CUE_API void *cue_scratch(cue_task_t *task, size_t size);

/* A value shared by cue_broadcast. It lasts as long as the task, and is aligned for any type. */
CUE_API int cue_task_broadcast(cue_task_t *task, int64_t id, cue_bytes_t *value);

/* Adds to a named accumulator, which needs no declaring. Each partition of each dataset counts
 * once, when it has first been computed to its end, whatever is retried or computed again. */
CUE_API int cue_accumulate(cue_task_t *task, const char *name, const char *combine,
                           cue_bytes_t value);
/* The same with CUE_SUM_INT. */
CUE_API int cue_counter_add(cue_task_t *task, const char *name, int64_t amount);

/* ---- Configuration: settings (docs/configuration.md), functions and a listener ------------- */

CUE_API cue_conf_t *cue_conf_new(void);
CUE_API void cue_conf_destroy(cue_conf_t **conf_p);

/* What the program sets outranks flags, which outrank files, whatever the order of the calls. */
CUE_API int cue_conf_set(cue_conf_t *conf, const char *key, const char *value);
/* Reads a properties file, such as spark-defaults.conf. */
CUE_API int cue_conf_load(cue_conf_t *conf, const char *path);
/* Takes --master URL, --conf KEY=VALUE and --properties-file FILE out of argv, and leaves the rest
 * in order, as it does all from "--" on. With no such file it reads spark-defaults.conf from where
 * Spark would, if it exists. */
CUE_API int cue_conf_parse_args(cue_conf_t *conf, int *argc, char **argv);
/* The value as it was set, or NULL. It lasts until the configuration changes. */
CUE_API const char *cue_conf_get(const cue_conf_t *conf, const char *key);
/* The keys that are set, counted from 0; NULL past the last. They last as long as it does. */
CUE_API const char *cue_conf_key(const cue_conf_t *conf, size_t index);

/* A name may be registered once, and those that begin "cue." are the library's. */
CUE_API int cue_register_map(cue_conf_t *conf, const char *name, cue_map_fn *function);
CUE_API int cue_register_partition(cue_conf_t *conf, const char *name, cue_partition_fn *function);
CUE_API int cue_register_group(cue_conf_t *conf, const char *name, cue_group_fn *function);
CUE_API int cue_register_combine(cue_conf_t *conf, const char *name, cue_combine_fn *function);
CUE_API int cue_register_partitioner(cue_conf_t *conf, const char *name,
                                     cue_partitioner_fn *function);
CUE_API int cue_register_compare(cue_conf_t *conf, const char *name, cue_compare_fn *function);

/* A listener must pass over kinds that it does not know. */
typedef enum cue_notice_kind {
    CUE_WARNING = 0, /* about a setting, the pools file, or something that the user should mend */
    CUE_JOB_STARTED = 1,
    CUE_JOB_ENDED = 2,
    CUE_STAGE_PLANNED = 3, /* for each stage of a job, after CUE_JOB_STARTED; some may never run */
    CUE_STAGE_STARTED = 4,
    CUE_STAGE_ENDED = 5,
    CUE_TASK_STARTED = 6,
    CUE_TASK_ENDED = 7,
    CUE_EXECUTOR_JOINED = 8,
    CUE_EXECUTOR_LOST = 9,
    CUE_EXCLUDED = 10, /* an executor, or with none its host, gets no tasks for a while */
    CUE_READMITTED = 11,
    CUE_FAULT_INJECTED = 12
} cue_notice_kind_t;

typedef enum cue_locality {
    CUE_PROCESS_LOCAL = 0,
    CUE_NODE_LOCAL = 1,
    CUE_NO_PREF = 2,
    CUE_RACK_LOCAL = 3,
    CUE_ANY = 4
} cue_locality_t;

/* Numbers that do not apply to a kind are -1, and strings "". */
typedef struct cue_notice {
    cue_notice_kind_t kind;
    cue_code_t code;     /* how a job, stage or task ended */
    const char *message; /* why */
    const char *name;    /* of a job or stage */
    const char *pool;
    const char *host;
    int64_t time_us;     /* since the engine started */
    int64_t duration_us; /* of what ended; for a task, the time in its slot */
    int64_t job, stage, task;
    int stage_attempt, attempt, partition, executor;
    int count;               /* a stage's tasks, a job's partitions, an executor's cores */
    cue_locality_t locality; /* these two mean something only for a task */
    bool speculative;
} cue_notice_t;

/* Called one notice at a time on a thread of the engine, and never holds up scheduling; warnings
 * about settings come from within cue_engine_start. The notice lasts until it returns. It must not
 * stop the engine, nor wait on a job. All calls are over when cue_engine_stop returns. */
typedef void cue_listener_fn(void *context, const cue_notice_t *notice);
typedef enum cue_detail {
    CUE_DETAIL_WARNINGS = 0, /* warnings, injected faults and executors lost or excluded */
    CUE_DETAIL_STAGES = 1,   /* all but the starts and ends of tasks */
    CUE_DETAIL_TASKS = 2     /* all */
} cue_detail_t;
/* Replaces the listener; NULL removes it. */
CUE_API int cue_conf_listen(cue_conf_t *conf, cue_detail_t detail, cue_listener_fn *listener,
                            void *context);
/* A listener for programs: writes a line for each notice to the FILE * given as its context. */
CUE_API void cue_print_notice(void *file, const cue_notice_t *notice);

/* ---- Engine -------------------------------------------------------------------------------- */

/* Copies the configuration. Engines share nothing; stop each before the process exits. */
CUE_API cue_engine_t *cue_engine_start(const cue_conf_t *conf);
/* Cancels the running jobs, waits for their functions to return, and frees the engine with its
 * datasets and scratch files. Other threads may be in calls on started jobs, but in no others. */
CUE_API void cue_engine_stop(cue_engine_t **engine_p);
/* The partitions of a dataset that names no number: spark.default.parallelism, or the slots. */
CUE_API int cue_engine_parallelism(cue_engine_t *engine);
/* The driver's scratch folder, on the terms of cue_task_folder. */
CUE_API const char *cue_engine_folder(const cue_engine_t *engine);
/* Where its page is served, or NULL without spark.ui.enabled. It lasts as long as the engine. */
CUE_API const char *cue_engine_page_url(const cue_engine_t *engine);

/* Executors and process slots are copies of the program. It asks this once its functions are
 * registered, and if so returns what cue_worker_main returns from main, and need free nothing. */
CUE_API bool cue_is_worker(void);
CUE_API int cue_worker_main(const cue_conf_t *conf);
/* Not in the library: a shared object for `stagecue executor --plugin` defines it, to register its
 * functions. It returns 0, or a code. */
CUE_API int cue_plugin_register(cue_conf_t *conf);

/* Shares a value with all tasks; each executor fetches it once. Returns its id, or a code. */
CUE_API int64_t cue_broadcast(cue_engine_t *engine, cue_bytes_t value);
CUE_API int cue_broadcast_release(cue_engine_t *engine, int64_t id);

/* Copies up to `capacity` bytes of an accumulator and returns its whole size: 0 if nothing was
 * added, or a code if its parts could not be combined. It has all that ended jobs added. */
CUE_API int64_t cue_accumulator(cue_engine_t *engine, const char *name, void *buffer,
                                size_t capacity);
/* The same, but if all of it fits the accumulator is emptied, to start again from nothing. */
CUE_API int64_t cue_accumulator_drain(cue_engine_t *engine, const char *name, void *buffer,
                                      size_t capacity);
/* Reads an accumulator that cue_counter_add adds to; 0 if nothing was added. */
CUE_API int cue_counter(cue_engine_t *engine, const char *name, int64_t *count);

/* ---- Datasets -------------------------------------------------------------------------------
 * A dataset is a recipe; nothing runs until a job asks for it. It lasts until it is released and
 * no dataset or job is built on it, or until the engine stops. 0 partitions means the default, and
 * the most is 16,777,216. */

/* The numbers from start up to but not including end, as cue_int keys with empty values. */
CUE_API cue_dataset_t *cue_range(cue_engine_t *engine, int64_t start, int64_t end, int partitions);
/* A copy of these records, in order, in partitions of even length. */
CUE_API cue_dataset_t *cue_parallelize(cue_engine_t *engine, const cue_record_t *records,
                                       size_t count, int partitions);
/* The lines of files, folders and globs, as keys without their line ends. Files named *.gz are
 * unpacked. The files are listed now, and cut into about as many partitions as asked, or more. */
CUE_API cue_dataset_t *cue_text(cue_engine_t *engine, const char *const *paths, size_t count,
                                int partitions);
/* Visits the files that cue_text would find, in its order, whatever they hold. A visit that returns
 * anything but 0 ends the listing, which returns the same. */
typedef int cue_file_fn(void *context, const char *path, int64_t size);
CUE_API int cue_list_files(cue_engine_t *engine, const char *const *paths, size_t count,
                           cue_file_fn *visit, void *context);
/* What a cue_partition_fn with no input emits. */
CUE_API cue_dataset_t *cue_generate(cue_engine_t *engine, const char *function,
                                    cue_bytes_t argument, int partitions);

CUE_API cue_dataset_t *cue_map(cue_dataset_t *parent, const char *function, cue_bytes_t argument);
CUE_API cue_dataset_t *cue_map_partitions(cue_dataset_t *parent, const char *function,
                                          cue_bytes_t argument);
/* A cue_partition_fn over the same partition of each parent; they must have equally many. */
CUE_API cue_dataset_t *cue_zip_partitions(cue_dataset_t *const *parents, size_t count,
                                          const char *function, cue_bytes_t argument);
/* The partitions of each parent, one parent after another. */
CUE_API cue_dataset_t *cue_union(cue_dataset_t *const *parents, size_t count);
/* Fewer partitions, by joining neighbours, with no shuffle. */
CUE_API cue_dataset_t *cue_coalesce(cue_dataset_t *parent, int partitions);

/* Brings equal keys together, by their hash. See the cue_shuffle_ calls below. */
CUE_API cue_dataset_t *cue_shuffle(cue_dataset_t *parent, int partitions);
/* One record for each key, combined before the shuffle and after it. A parent that is already
 * partitioned by hash into as many partitions is not shuffled again. */
CUE_API cue_dataset_t *cue_reduce_by_key(cue_dataset_t *parent, const char *combine,
                                         int partitions);
/* Keys in order, within partitions and across them. Runs a job now, to sample the keys. */
CUE_API cue_dataset_t *cue_sort_by_key(cue_dataset_t *parent, const char *compare, int partitions);
/* Deals the records out evenly, by position. */
CUE_API cue_dataset_t *cue_repartition(cue_dataset_t *parent, int partitions);
/* A cue_group_fn over each key of any parent. One key's values must fit in memory. A parent that is
 * already partitioned by hash into as many partitions is not shuffled again. */
CUE_API cue_dataset_t *cue_cogroup(cue_dataset_t *const *parents, size_t count,
                                   const char *function, cue_bytes_t argument, int partitions);

/* The calls from here to cue_dataset_name change a dataset and return it, or NULL on failure.
 * The first five are refused once anything has been built on it. */

/* For a shuffle: combine the values of equal keys; sort each partition; place keys otherwise. */
CUE_API cue_dataset_t *cue_shuffle_combine(cue_dataset_t *shuffle, const char *combine,
                                           cue_bytes_t argument);
CUE_API cue_dataset_t *cue_shuffle_order(cue_dataset_t *shuffle, const char *compare);
CUE_API cue_dataset_t *cue_shuffle_partitioner(cue_dataset_t *shuffle, const char *partitioner,
                                               cue_bytes_t argument);

/* Promises that the function emits only the keys that it is given, which spares later shuffles. */
CUE_API cue_dataset_t *cue_dataset_keeps_keys(cue_dataset_t *dataset);

/* What a second run of the function gives. Recovery never mixes runs that may differ. */
typedef enum cue_determinism {
    CUE_DETERMINATE = 0,    /* the same records in the same order (the default) */
    CUE_UNORDERED = 1,      /* the same records */
    CUE_INDETERMINATE = 2,  /* perhaps other records */
    CUE_ORDER_SENSITIVE = 3 /* the same records, if its input comes in the same order */
} cue_determinism_t;
CUE_API cue_dataset_t *cue_dataset_determinism(cue_dataset_t *dataset, cue_determinism_t level);

/* Keeps partitions once computed. When memory is short the least recently used go: to disk if the
 * level allows, else to be computed again. CUE_CACHE_NONE drops those kept so far. */
typedef enum cue_cache_level {
    CUE_CACHE_NONE = 0,
    CUE_CACHE_MEMORY = 1,
    CUE_CACHE_MEMORY_AND_DISK = 2,
    CUE_CACHE_DISK = 3
} cue_cache_level_t;
CUE_API cue_dataset_t *cue_dataset_cache(cue_dataset_t *dataset, cue_cache_level_t level);

/* Adds a place where a partition is best computed: "HOST" or "executor_HOST_ID". */
CUE_API cue_dataset_t *cue_dataset_prefer(cue_dataset_t *dataset, int partition, const char *place);

/* For the tasks that compute this dataset. Where the datasets of one stage differ, it takes the
 * most retries, the longest delay, the shortest limit and the largest amounts that any names. A
 * delay or limit of 0 leaves it to the settings. */
CUE_API cue_dataset_t *cue_dataset_retries(cue_dataset_t *dataset, int retries);
CUE_API cue_dataset_t *cue_dataset_retry_delay(cue_dataset_t *dataset, int64_t delay_ms);
CUE_API cue_dataset_t *cue_dataset_time_limit(cue_dataset_t *dataset, int64_t limit_ms);
/* "cpus", or a resource that executors declare, such as "gpu". */
CUE_API cue_dataset_t *cue_dataset_require(cue_dataset_t *dataset, const char *resource,
                                           int amount);
/* The function acts on the world: never run two copies at once, nor queue it ahead of a slot. */
CUE_API cue_dataset_t *cue_dataset_side_effects(cue_dataset_t *dataset);

/* Names it, and the stage that it ends, in notices and messages. */
CUE_API cue_dataset_t *cue_dataset_name(cue_dataset_t *dataset, const char *name);

CUE_API int cue_dataset_partitions(const cue_dataset_t *dataset);
/* Its cached partitions and shuffle output go when nothing is built on it any more. */
CUE_API void cue_dataset_release(cue_dataset_t **dataset_p);

/* ---- Jobs ----------------------------------------------------------------------------------
 * The caller owns each job and must destroy it, before or after the engine stops. */

/* Runs a job to its end and returns it, for cue_job_next; NULL if it failed. */
CUE_API cue_job_t *cue_collect(cue_dataset_t *dataset);
/* Starts a job that is read as it runs; see cue_job_stream. */
CUE_API cue_job_t *cue_stream(cue_dataset_t *dataset);
/* Runs a job that writes part files; see cue_job_save_to. */
CUE_API int cue_save(cue_dataset_t *dataset, const char *folder);

/* For anything else: make a job, change it with the calls up to cue_job_on_end, and start it. */
CUE_API cue_job_t *cue_job_new(cue_dataset_t *dataset);
/* A property, which tasks can read. The scheduler heeds spark.scheduler.pool, spark.jobGroup.id,
 * spark.job.tags (comma-separated) and spark.job.description. */
CUE_API int cue_job_set(cue_job_t *job, const char *key, const char *value);
/* Computes these partitions only, and gives them in this order. */
CUE_API int cue_job_only(cue_job_t *job, const int *partitions, size_t count);
/* Stops each partition after this many records, at least one. */
CUE_API int cue_job_limit(cue_job_t *job, int64_t records);
/* Finishes the other partitions when one of the last stage fails for good. The job still ends as
 * failed, but cue_job_next gives what succeeded and cue_job_partition_error tells of the rest. */
CUE_API int cue_job_keep_going(cue_job_t *job);
/* Lets the job be read while it runs, and lifts spark.driver.maxResultSize: large partitions wait
 * on disk until they are read, and are lost if the engine stops first. Under CUE_AS_FINISHED, what
 * had arrived when the job failed or was cancelled is still given, before the failure. */
typedef enum cue_order { CUE_IN_ORDER = 0, CUE_AS_FINISHED = 1 } cue_order_t;
CUE_API int cue_job_stream(cue_job_t *job, cue_order_t order);
/* Writes part-00000 and so on: a line a record, being the key, then a tab and the value if it is
 * not empty. The folder must not exist; it appears whole, with _SUCCESS in it, or not at all. */
CUE_API int cue_job_save_to(cue_job_t *job, const char *folder);
/* The same for any other format: each file is the keys and values of its records with nothing
 * between them, and its name ends in the suffix, such as ".gz" or "". */
CUE_API int cue_job_save_bytes_to(cue_job_t *job, const char *folder, const char *suffix);
/* Called once, on a thread of the engine, when a started job has ended, and before any wait on it
 * returns. It may read or destroy that job and start others, but must not wait for them. */
typedef void cue_job_end_fn(void *context, cue_job_t *job);
CUE_API int cue_job_on_end(cue_job_t *job, cue_job_end_fn *callback, void *context);

/* Returns at once. */
CUE_API int cue_job_start(cue_job_t *job);
/* As in notices and messages; -1 before the start. */
CUE_API int64_t cue_job_id(const cue_job_t *job);
/* Returns how the job ended, or CUE_ETIMEOUT. */
#define CUE_FOREVER (-1)
CUE_API int cue_job_wait(cue_job_t *job, int64_t timeout_ms);
/* Waits for the next record; unless the job is streamed, for its end. Returns 1, 0 after the last,
 * or the code that the job failed with. The record lasts until the next call, and one thread at a
 * time may read a job. */
CUE_API int cue_job_next(cue_job_t *job, cue_record_t *record);
/* The same, or CUE_ETIMEOUT if no more has come for that long; then it may be called again. */
CUE_API int cue_job_next_within(cue_job_t *job, cue_record_t *record, int64_t timeout_ms);
/* The partition of the record last read, or -1. */
CUE_API int cue_job_partition(const cue_job_t *job);
/* Why this partition failed under cue_job_keep_going, or NULL. It lasts as long as the job. */
CUE_API const char *cue_job_partition_error(cue_job_t *job, int partition);
/* What the attempt whose failure ended the job gave to cue_task_attach; else empty, as it is under
 * cue_job_keep_going. It lasts as long as the job. */
CUE_API cue_bytes_t cue_job_attachment(cue_job_t *job);
/* Writes what the job is waiting for as a sentence, cut to fit. */
CUE_API int cue_job_why(cue_job_t *job, char *sentence, size_t capacity);
/* Cancels the job if it still runs, and waits for its callback. No other thread may be using it. */
CUE_API void cue_job_destroy(cue_job_t **job_p);

/* Each returns at once; the jobs then end with CUE_ECANCELLED. The reason may be NULL. */
CUE_API int cue_job_cancel(cue_job_t *job, const char *reason);
CUE_API int cue_cancel_stage(cue_engine_t *engine, int64_t stage, const char *reason);
CUE_API int cue_cancel_group(cue_engine_t *engine, const char *group, bool and_future_jobs,
                             const char *reason);
CUE_API int cue_cancel_tag(cue_engine_t *engine, const char *tag, const char *reason);
CUE_API int cue_cancel_all(cue_engine_t *engine, const char *reason);

#ifdef __cplusplus
}
#endif
#endif
