/* Settings as machines read them: checked, typed, and with the files that they name read in. */
#pragma once

#include "base/machine.h"

typedef enum { CUE_FIFO, CUE_FAIR } cue_pool_mode_t;
typedef enum { CUE_THREAD_SLOTS, CUE_PROCESS_SLOTS } cue_slot_kind_t;

typedef enum {
    CUE_MASTER_LOCAL,
    CUE_MASTER_LOCAL_CLUSTER,
    CUE_MASTER_TCP,
    CUE_MASTER_SIM,
    CUE_MASTER_SSH,
    CUE_MASTER_SLURM,
    CUE_MASTER_KUBERNETES,
    CUE_MASTER_YARN
} cue_master_kind_t;

typedef struct {
    const char *user; /* or NULL */
    const char *host;
    int port; /* or 0 */
} cue_login_t;

typedef struct {
    cue_master_kind_t kind;
    int executors;    /* 1 for local; 0 for tcp */
    int cores;        /* of each; 0 where each has all of its machine's */
    int memory_mib;   /* of each that we launch */
    const char *host; /* for tcp; an IPv6 address has no brackets */
    int port;
    const char *place; /* the partition, or the context or API server; or NULL */
    struct {
        const cue_login_t *items;
        size_t count;
    } logins; /* for ssh */
} cue_master_t;

typedef struct {
    const char *name;
    cue_pool_mode_t mode;
    int32_t weight, min_share;
} cue_pool_spec_t;

typedef struct {
    const cue_pool_spec_t *items;
    size_t count;
} cue_pool_spec_list_t;

struct cue_settings {
#define SECTION(title)
#define FLAG(field, ...) bool field;
#define COUNT(field, ...) int field;
#define SEED(field, ...) uint64_t field;
#define DECIMAL(field, ...) double field;
#define TIME(field, ...) uint64_t field;
#define SIZE(field, ...) uint64_t field;
#define CHOICE(field, ...) int field;
#define STRING(field, ...) const char *field;
#include "config/settings.def"

    cue_master_t master;
    cue_property_list_t given;      /* the keys that were set, with ${...} replaced */
    cue_addresses_list_t resources; /* stagecue.executor.resources */
    cue_property_list_t racks;      /* the topology file: each host, and its rack */

    /* In FAIR mode, the pools in order of creation. `default` is among them, and no name twice. */
    cue_pool_spec_list_t pools;

    bool faults_seeded; /* faults_seed was set, if only to 0 */

    bool listening; /* whether history wants notices, and which */
    cue_detail_t detail;
};

/* The value that a key was set to, or NULL. */
const char *cue_settings_given(const cue_settings_t *settings, const char *key);

/* What resolving needs from the world, which this layer may not touch. Any function may be NULL;
 * without read_file, the files that settings name are left unread. */
typedef struct {
    void *context;
    int cpus; /* what local[*] means */
    const char *(*variable)(void *context, const char *name);
    /* Reads a whole file into the heap. Returns 0, or an errno value: EFBIG past `limit`. */
    int (*read_file)(void *context, const char *path, size_t limit, cue_heap_t *heap,
                     cue_bytes_t *contents);
    void (*warn)(void *context, const char *sentence);
} cue_surroundings_t;

/* An environment variable, or NULL. */
const char *cue_variable(const cue_surroundings_t *surroundings, const char *name);
void cue_warn(const cue_surroundings_t *surroundings, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Says why read_file gave this errno value for a file, `what` being its kind. Returns the code. */
int cue_file_unread(const char *what, const char *path, size_t limit, int number,
                    cue_error_t *error);

/* Fills in the settings from these pairs, of which the last for a key wins, and the defaults; the
 * last two fields are left 0. Under a local master, max_failures is the URL's. All memory comes
 * from the heap, which needs no guard. `surroundings` may be NULL. */
int cue_settings_resolve(cue_settings_t *settings, cue_heap_t *heap, cue_property_list_t given,
                         const cue_surroundings_t *surroundings, cue_error_t *error);
