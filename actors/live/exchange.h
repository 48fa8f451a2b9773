/* How frames travel within a process: each address has an inproc mailbox, to which any thread may
 * send without blocking. Letters from one sender to one address keep their order. */
#pragma once

#include "base/outbox.h"
#include "live/loop.h"

typedef struct {
    cue_address_t from, to;
    cue_bytes_t frame;
} cue_letter_t;

typedef void cue_reader_fn(void *context, const cue_letter_t *letter);

typedef struct {
    void *pull, *push;
    pthread_mutex_t lock; /* of the sending end */
    cue_reader_fn *read;
    void *context;
} cue_mailbox_t;

/* All executors share one mailbox. It must not move once open. */
typedef struct {
    void *zmq; /* its own context, so that engines share nothing */
    uint64_t opened_us;
    cue_mailbox_t mailboxes[CUE_EXECUTOR_BASE + 1];
} cue_exchange_t;

#define CUE_MAILBOX(address) (1U << (address))

/* `addresses` says which have a mailbox. Letters for any other go to CUE_RUNTIME's, if it has one.
 */
int cue_exchange_open(cue_exchange_t *exchange, unsigned addresses, bool networked,
                      cue_error_t *error);
/* Every thread and every other socket of its context must be gone. It may be all zeros. */
void cue_exchange_close(cue_exchange_t *exchange);

/* Makes the loop the reader of that mailbox. A letter lasts for the call. */
void cue_exchange_deliver(cue_exchange_t *exchange, cue_address_t address, cue_loop_t *loop,
                          cue_reader_fn *read, void *context);

/* Returns 0 or CUE_ENOMEM. */
int cue_exchange_try_send(cue_exchange_t *exchange, const cue_letter_t *letter);
/* If the letter is lost, the engine fails. */
void cue_exchange_send(cue_exchange_t *exchange, const cue_letter_t *letter);
/* Likewise for one event from the runtime: cue_exchange_post(exchange, to, CUE_EVENT(drain)). */
void cue_exchange_post(cue_exchange_t *exchange, cue_address_t to, const cue_event_t *event);
/* Tells the caller that no job can end any more. */
void cue_exchange_fail(cue_exchange_t *exchange, cue_code_t code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Tells the listener, if there is one. */
void cue_exchange_warn(cue_exchange_t *exchange, const char *sentence);

/* A letter as one message: both addresses, little-endian, and then the frame. */
enum { CUE_ENVELOPE_BYTES = 8 };
void cue_letter_seal(const cue_letter_t *letter, uint8_t *message);
bool cue_letter_open(cue_bytes_t message, cue_letter_t *letter);
