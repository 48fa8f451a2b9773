/* What these tests share: a context with its gate, two key pairs and a private folder. */
#pragma once

#include "live/net/dial.h"
#include "live/net/gate.h"
#include "live/net/sockets.h"
#include <criterion/criterion.h>
#include <stdatomic.h>
#include <zmq.h>

#define ANY_PORT "tcp://127.0.0.1:0"

typedef struct {
    void *context;
    cue_gate_t *gate;
    cue_keys_t keys, other_keys;
    char folder[64];
    atomic_int refusals;
    char refused[CUE_HOST_BYTES];
    cue_error_t error;
} net_t;
extern net_t net;

void net_start(void);
void net_stop(void);

/* A path in the folder, until the next call. */
const char *net_path(const char *name);
void await_readable(void *socket);
/* The first state that is not the one it is in. */
cue_dial_state_t next_state(cue_dial_t *dial);

#define assert_ok(call) cr_assert_eq(call, 0, "%s", net.error.message)
#define assert_fails(call, expected, words)                                                        \
    do {                                                                                           \
        cr_assert_eq(call, expected, "%s", net.error.message);                                     \
        cr_assert_not_null(strstr(net.error.message, words), "%s", net.error.message);             \
    } while (0)
