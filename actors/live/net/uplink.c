#include "live/net/uplink.h"

#include "live/clock.h"
#include <errno.h>
#include <zmq.h>

static int read_answer(zmq_msg_t *message, cue_arena_t *arena, cue_event_t *answer,
                       cue_error_t *error) {
    size_t size = zmq_msg_size(message);
    void *kept = cue_arena_try_alloc(arena, size);
    if (kept == NULL) return cue_error_no_memory(error);
    cue_cursor_t cursor =
        cue_cursor(cue_bytes(memcpy(kept, zmq_msg_data(message), size), size), arena);
    if (!cue_unpack_event(&cursor, answer))
        return cue_error_set(error, CUE_EINPUT, "its answer is malformed: %s", cursor.fault);
    if (answer->type != CUE_EV_GOODBYE) return 0;
    return cue_error_set(error, answer->goodbye.final ? CUE_EUSAGE : CUE_ETIMEOUT, "%s",
                         answer->goodbye.reason);
}

static int await_answer(cue_uplink_t *self, uint64_t deadline_us, zmq_msg_t *message,
                        cue_error_t *error) {
    for (;;) {
        cue_dial_state_t state = cue_dial_check(&self->dial);
        /* An empty message only asks whether we are there. */
        while (zmq_msg_recv(message, self->dial.socket, ZMQ_DONTWAIT) >= 0)
            if (zmq_msg_size(message) > 0) return 0;
        if (cue_dial_is_over(state))
            return cue_error_set(error, state == CUE_DIAL_REFUSED ? CUE_EUSAGE : CUE_ETIMEOUT, "%s",
                                 cue_dial_explain(state));
        uint64_t now_us = cue_clock_us();
        if (now_us >= deadline_us) return cue_error_set(error, CUE_ETIMEOUT, "it does not answer");
        zmq_pollitem_t items[] = {{self->dial.socket, 0, ZMQ_POLLIN},
                                  {self->dial.monitor, 0, ZMQ_POLLIN}};
        zmq_poll(items, 2, (long)((deadline_us - now_us) / 1000 + 1));
    }
}

int cue_uplink_open(cue_uplink_t *self, void *zmq, const cue_greeting_t *greeting,
                    cue_arena_t *arena, cue_event_t *answer, cue_error_t *error) {
    *self = (cue_uplink_t){0};
    cue_dialling_t dialling = {greeting->endpoint, greeting->keys, greeting->keys->public_key,
                               CUE_FRAME_BYTES};
    int code = cue_dial_open(&self->dial, zmq, &dialling, error);
    if (code != 0) return code;
    cue_uplink_send(self, greeting->frame);
    zmq_msg_t message;
    zmq_msg_init(&message);
    code = await_answer(self, cue_clock_us() + greeting->timeout_us, &message, error);
    if (code == 0) code = read_answer(&message, arena, answer, error);
    zmq_msg_close(&message);
    if (code != 0) cue_dial_close(&self->dial, 0);
    return code;
}

static bool take_frame(void *context) {
    cue_uplink_t *self = context;
    zmq_msg_t message;
    zmq_msg_init(&message);
    if (zmq_msg_recv(&message, self->dial.socket, ZMQ_DONTWAIT) < 0) return errno == EINTR;
    self->heard(self->context, cue_bytes(zmq_msg_data(&message), zmq_msg_size(&message)));
    zmq_msg_close(&message);
    return true;
}

static bool take_news(void *context) {
    cue_uplink_t *self = context;
    if (!cue_dial_is_over(cue_dial_check(&self->dial))) return false;
    while (take_frame(self)) continue;
    self->lost(self->context, "the connection closed");
    return false;
}

void cue_uplink_attach(cue_uplink_t *self, cue_loop_t *loop,
                       void (*heard)(void *context, cue_bytes_t frame),
                       void (*lost)(void *context, const char *reason), void *context) {
    self->heard = heard;
    self->lost = lost;
    self->context = context;
    self->watch = cue_loop_watch(
        loop, (cue_watch_t){.socket = self->dial.socket, .take = take_frame, .context = self});
    cue_loop_watch(loop,
                   (cue_watch_t){.socket = self->dial.monitor, .take = take_news, .context = self});
}

void cue_uplink_send(cue_uplink_t *self, cue_bytes_t frame) {
    int sent;
    while ((sent = zmq_send(self->dial.socket, frame.data, frame.size, ZMQ_DONTWAIT)) < 0 &&
           errno == EINTR)
        continue;
    if (self->watch == NULL) return;
    self->watch->stirred = true;
    if (sent < 0 && errno == ENOMEM) { /* To go on would leave a gap in the conversation. */
        self->dial.state = CUE_DIAL_CLOSED;
        self->watch[1].ready = true;
    }
}

void cue_uplink_close(cue_uplink_t *self) { cue_dial_close(&self->dial, CUE_LINGER_MS); }
