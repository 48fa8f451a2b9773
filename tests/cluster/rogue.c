/* usage: cluster_rogue ENDPOINT KEY-FILE
 * A peer that holds the key and breaks the protocol, in each way on a connection of its own. It
 * prints the driver's last words to each, and waits for ever if the driver keeps one. */
#include "backend/protocol.h"
#include "base/frame.h"
#include "live/net/dial.h"
#include <stdlib.h>
#include <zmq.h>

enum { FRAME_BYTES = 1 << 20 };

static cue_heap_t heap;
static cue_arena_t arena = {.heap = &heap};

static void send_event(cue_dial_t *dial, const cue_event_t *event, int flags) {
    char frame[1024];
    size_t size = cue_pack_event(event->type, &event->hello, frame, sizeof frame);
    zmq_send(dial->socket, frame, size, flags);
}

static void greet(cue_dial_t *dial) {
    const char *functions[] = {"test.map", "test.reduce"};
    send_event(dial, CUE_EVENT(hello, cue_protocol().text, {functions, 2}), 0);
}

static void join(cue_dial_t *dial) {
    greet(dial);
    send_event(dial, CUE_EVENT(enrol, .peer.host = "rogue", .cores = 1), 0);
}

static void garbage(cue_dial_t *dial) { zmq_send(dial->socket, "\xc1\xc1\xc1", 3, 0); }

static void other_version(cue_dial_t *dial) {
    send_event(dial, CUE_EVENT(hello, "stagecue/0.0.0/0"), 0);
}

static void huge_count(cue_dial_t *dial) {
    const uint8_t hello[] = {CUE_EV_HELLO, 0x93, 0xa0, 0xdd, 0xff, 0xff, 0xff, 0xff};
    zmq_send(dial->socket, hello, sizeof hello, 0);
}

static void deep_nesting(cue_dial_t *dial) {
    static uint8_t frame[FRAME_BYTES] = {CUE_EV_HELLO};
    memset(frame + 1, 0x93, sizeof frame - 1);
    zmq_send(dial->socket, frame, sizeof frame, 0);
}

static void garbage_once_joined(cue_dial_t *dial) {
    join(dial);
    garbage(dial);
}

static void another_executors_report(cue_dial_t *dial) {
    join(dial);
    send_event(dial, CUE_EVENT(task_ended, .executor = 1), 0);
}

static void the_runtimes_event(cue_dial_t *dial) {
    join(dial);
    send_event(dial, CUE_EVENT(link_lost, .executor = 1), 0);
}

static void several_frames(cue_dial_t *dial) {
    greet(dial);
    send_event(dial, CUE_EVENT(drain, 0), ZMQ_SNDMORE);
    garbage(dial);
}

static const char *last_words(cue_dial_t *dial) {
    static uint8_t frame[FRAME_BYTES];
    for (;;) {
        int size = zmq_recv(dial->socket, frame, sizeof frame, 0);
        if (size < 0 || size > FRAME_BYTES) abort();
        cue_cursor_t cursor = cue_cursor(cue_bytes(frame, (size_t)size), &arena);
        for (cue_event_t event; cursor.at < cursor.end && cue_unpack_event(&cursor, &event);)
            if (event.type == CUE_EV_GOODBYE) return event.goodbye.reason;
    }
}

int main(int argc, char **argv) {
#define WAY(name)                                                                                  \
    { #name, name }
    static const struct {
        const char *name;
        void (*act)(cue_dial_t *dial);
    } WAYS[] = {WAY(garbage),
                WAY(other_version),
                WAY(huge_count),
                WAY(deep_nesting),
                WAY(garbage_once_joined),
                WAY(another_executors_report),
                WAY(the_runtimes_event),
                WAY(several_frames)};
    cue_keys_t keys;
    cue_error_t error;
    if (argc != 3 || cue_keys_load(&keys, argv[2], &error) != 0) return 2;
    void *context = zmq_ctx_new();
    for (size_t i = 0; i < CUE_LENGTH(WAYS); i++) {
        cue_dial_t dial;
        cue_dialling_t dialling = {argv[1], &keys, keys.public_key, FRAME_BYTES};
        if (cue_dial_open(&dial, context, &dialling, &error) != 0) return 2;
        WAYS[i].act(&dial);
        printf("%s: %s\n", WAYS[i].name, last_words(&dial));
        fflush(stdout);
        cue_dial_close(&dial, 0);
    }
    zmq_ctx_term(context);
    cue_heap_clear(&heap);
    return 0;
}
