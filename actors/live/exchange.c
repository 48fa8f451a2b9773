#include "live/exchange.h"

#include "live/clock.h"
#include "live/net/sockets.h"
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zmq.h>

/* ThreadSanitizer cannot see into libzmq, so it is told that a letter orders its two ends. */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define NOTE_SENT(mailbox) __tsan_release(mailbox)
#define NOTE_RECEIVED(mailbox) __tsan_acquire(mailbox)
#else
#define NOTE_SENT(mailbox) (void)0
#define NOTE_RECEIVED(mailbox) (void)0
#endif

/* libzmq and czmq abort when descriptors run out. An engine takes about 60. */
enum { DESCRIPTORS_WANTED = 96, MOST_SOCKETS = 4096 };

static int check_descriptors(cue_error_t *error) {
    int taken[DESCRIPTORS_WANTED], count = 0;
    for (; count < DESCRIPTORS_WANTED; count++) {
        taken[count] =
            count == 0 ? open("/", O_PATH | O_CLOEXEC) : fcntl(taken[0], F_DUPFD_CLOEXEC, 0);
        if (taken[count] < 0) break;
    }
    int cause = errno;
    for (int i = 0; i < count; i++) close(taken[i]);
    if (count == DESCRIPTORS_WANTED) return 0;
    if (cause != EMFILE)
        return cue_error_set(error, CUE_ESYSTEM, "cannot open a descriptor: %s", strerror(cause));
    return cue_error_set(error, CUE_ESYSTEM,
                         "an engine needs %d free file descriptors, and there are %d (ulimit -n)",
                         DESCRIPTORS_WANTED, count);
}

static int open_mailbox(cue_exchange_t *exchange, cue_address_t address, cue_error_t *error) {
    char endpoint[32];
    snprintf(endpoint, sizeof endpoint, "inproc://mailbox-%u", address);
    cue_mailbox_t *mailbox = &exchange->mailboxes[address];
    pthread_mutex_init(&mailbox->lock, NULL);
    /* The protocol bounds what is in flight. With a limit, two actors could block each other. */
    mailbox->pull = cue_socket_new(exchange->zmq, ZMQ_PULL, error);
    mailbox->push = cue_socket_new(exchange->zmq, ZMQ_PUSH, error);
    if (mailbox->pull == NULL || mailbox->push == NULL) return error->code;
    if (zmq_bind(mailbox->pull, endpoint) != 0 || zmq_connect(mailbox->push, endpoint) != 0)
        return cue_socket_failed(error, "make a mailbox");
    return 0;
}

int cue_exchange_open(cue_exchange_t *exchange, unsigned addresses, bool networked,
                      cue_error_t *error) {
    *exchange = (cue_exchange_t){.opened_us = cue_clock_us()};
    int code = check_descriptors(error);
    if (code != 0) return code;
    exchange->zmq = zmq_ctx_new();
    if (exchange->zmq == NULL) return cue_socket_failed(error, "make a context");
    zmq_ctx_set(exchange->zmq, ZMQ_IO_THREADS, networked);
    if (networked) zmq_ctx_set(exchange->zmq, ZMQ_MAX_SOCKETS, MOST_SOCKETS);
    for (cue_address_t address = 0; address <= CUE_EXECUTOR_BASE && code == 0; address++)
        if (addresses & CUE_MAILBOX(address)) code = open_mailbox(exchange, address, error);
    return code;
}

void cue_exchange_close(cue_exchange_t *exchange) {
    if (exchange->zmq == NULL) return;
    for (size_t i = 0; i < CUE_LENGTH(exchange->mailboxes); i++) {
        cue_socket_close(&exchange->mailboxes[i].push);
        cue_socket_close(&exchange->mailboxes[i].pull);
    }
    while (zmq_ctx_term(exchange->zmq) != 0 && errno == EINTR) continue;
    exchange->zmq = NULL;
}

void cue_letter_seal(const cue_letter_t *letter, uint8_t *message) {
    uint32_t envelope[] = {htole32(letter->from), htole32(letter->to)};
    memcpy(message, envelope, CUE_ENVELOPE_BYTES);
    if (letter->frame.size > 0)
        memcpy(message + CUE_ENVELOPE_BYTES, letter->frame.data, letter->frame.size);
}

bool cue_letter_open(cue_bytes_t message, cue_letter_t *letter) {
    if (message.size < CUE_ENVELOPE_BYTES) return false;
    uint32_t envelope[2];
    memcpy(envelope, message.data, CUE_ENVELOPE_BYTES);
    *letter = (cue_letter_t){le32toh(envelope[0]), le32toh(envelope[1]),
                             cue_bytes((const uint8_t *)message.data + CUE_ENVELOPE_BYTES,
                                       message.size - CUE_ENVELOPE_BYTES)};
    return true;
}

static bool take_letter(void *context) {
    cue_mailbox_t *mailbox = context;
    zmq_msg_t message;
    zmq_msg_init(&message);
    if (zmq_msg_recv(&message, mailbox->pull, ZMQ_DONTWAIT) < 0) return errno == EINTR;
    NOTE_RECEIVED(mailbox);
    cue_letter_t letter;
    if (cue_letter_open(cue_bytes(zmq_msg_data(&message), zmq_msg_size(&message)), &letter))
        mailbox->read(mailbox->context, &letter);
    zmq_msg_close(&message);
    return true;
}

void cue_exchange_deliver(cue_exchange_t *exchange, cue_address_t address, cue_loop_t *loop,
                          cue_reader_fn *read, void *context) {
    cue_mailbox_t *mailbox = &exchange->mailboxes[CUE_MIN(address, CUE_EXECUTOR_BASE)];
    mailbox->read = read;
    mailbox->context = context;
    cue_loop_watch(loop,
                   (cue_watch_t){.socket = mailbox->pull, .take = take_letter, .context = mailbox});
}

int cue_exchange_try_send(cue_exchange_t *exchange, const cue_letter_t *letter) {
    cue_mailbox_t *mailbox = &exchange->mailboxes[CUE_MIN(letter->to, CUE_EXECUTOR_BASE)];
    if (mailbox->push == NULL) mailbox = &exchange->mailboxes[CUE_RUNTIME];
    if (mailbox->push == NULL) return 0;
    zmq_msg_t message;
    if (zmq_msg_init_size(&message, CUE_ENVELOPE_BYTES + letter->frame.size) != 0)
        return CUE_ENOMEM;
    cue_letter_seal(letter, zmq_msg_data(&message));
    NOTE_SENT(mailbox);
    pthread_mutex_lock(&mailbox->lock);
    while (zmq_msg_send(&message, mailbox->push, ZMQ_DONTWAIT) < 0 && errno == EINTR) continue;
    pthread_mutex_unlock(&mailbox->lock);
    zmq_msg_close(&message);
    return 0;
}

/* An empty letter is small enough to need no memory of its own. */
static void report_loss(cue_exchange_t *exchange) {
    cue_exchange_try_send(exchange, &(cue_letter_t){CUE_RUNTIME, CUE_CALLER, CUE_EMPTY});
}

void cue_exchange_send(cue_exchange_t *exchange, const cue_letter_t *letter) {
    if (cue_exchange_try_send(exchange, letter) != 0) report_loss(exchange);
}

void cue_exchange_post(cue_exchange_t *exchange, cue_address_t to, const cue_event_t *event) {
    cue_heap_t heap = {0};
    cue_buffer_t frame = {0};
    if (cue_try_pack_event(&heap, &frame, event->type, &event->tick))
        cue_exchange_send(exchange, &(cue_letter_t){CUE_RUNTIME, to, cue_buffer_bytes(&frame)});
    else
        report_loss(exchange);
    cue_heap_clear(&heap);
}

void cue_exchange_fail(cue_exchange_t *exchange, cue_code_t code, const char *format, ...) {
    cue_error_t error;
    va_list arguments;
    va_start(arguments, format);
    cue_error_vset(&error, code, format, arguments);
    va_end(arguments);
    cue_exchange_post(exchange, CUE_CALLER,
                      CUE_EVENT(engine_failed, cue_code_to_wire(code), error.message));
}

void cue_exchange_warn(cue_exchange_t *exchange, const char *sentence) {
    cue_exchange_post(exchange, CUE_HISTORY,
                      CUE_EVENT(notice, .kind = CUE_WARNING, .message = sentence,
                                .time_us = cue_clock_us() - exchange->opened_us));
}
