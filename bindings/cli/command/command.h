/* The functions that run a job file's commands, and what a driver tells them. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* A partition function, whose argument is a packed command. */
#define CUE_RUN_COMMAND "stagecue.command"
/* A map from CUE_AS_RECEIPTS to CUE_AS_LINES. */
#define CUE_REPLAY_LINES "stagecue.replay_lines"
/* A partitioner, by the text before a line's first tab. */
#define CUE_BY_FIRST_FIELD "stagecue.first_field"

/* How the message of a command that failed begins. It names stage, item and host by itself. */
#define CUE_COMMAND_FAILURE "stage '"

/* Registers them, and starts the warden: so call it once, before the process has threads. */
int cue_commands_register(cue_conf_t *conf, cue_error_t *error);

/* What the records are that a command's function reads or emits. */
typedef enum {
    CUE_AS_NOTHING,
    CUE_AS_NUMBER,  /* none: the partition's number is the item */
    CUE_AS_ITEM,    /* one, whose key is the item */
    CUE_AS_LINES,   /* each key is a line without its end */
    CUE_AS_CHUNKS,  /* each value is the next bytes */
    CUE_AS_RECEIPTS /* each value is a receipt; when it is read, the key is its folder */
} cue_form_t;

typedef struct {
    cue_form_t reads, writes;
    int64_t timeout_ms, grace_ms;
    bool is_retried;
    uint64_t nonce; /* sets this run's files apart from those of an earlier run's stragglers */
    const char *stage, *command;
    const char *folder, *log_folder, *stdout_folder;
    /* Texts, each with its terminator: the names of its resources, and NAME=VALUE. */
    cue_bytes_t resources, environment;
} cue_command_t;

/* Runs under the heap's guard. */
cue_bytes_t cue_command_pack(const cue_command_t *command, cue_heap_t *heap);
/* The command borrows the bytes. False if they are none of this version. */
bool cue_command_unpack(cue_command_t *command, cue_bytes_t bytes);

/* Points `text` at each text of such a list. */
#define CUE_EACH_TEXT(text, list)                                                                  \
    for (const char *text = (list).data; text < (const char *)(list).data + (list).size;           \
         text += strlen(text) + 1)
