#include "live/bridge.h"

#include "backend/protocol.h"
#include "live/clock.h"
#include "live/office.h"
#include <unistd.h>

enum { PATIENCE_US = 5 * 1000 * 1000, RETRY_US = 50 * 1000 };

bool cue_letter_message(const cue_letter_t *letter, cue_heap_t *heap, cue_buffer_t *message) {
    cue_buffer_reset(message);
    if (!CUE_TRY_RESERVE(heap, message, CUE_ENVELOPE_BYTES + letter->frame.size)) return false;
    cue_letter_seal(letter, message->items);
    message->count = CUE_ENVELOPE_BYTES + letter->frame.size;
    return true;
}

static void lose(void *context, const char *reason) {
    cue_bridge_t *self = context;
    if (!self->lost)
        cue_exchange_fail(self->exchange, CUE_ESYSTEM, "the %s actor at %s is gone: %s",
                          cue_class_at(self->address)->name, self->endpoint, reason);
    self->lost = true;
}

static void send_letter(void *context, const cue_letter_t *letter) {
    cue_bridge_t *self = context;
    if (self->lost) return;
    if (cue_letter_message(letter, &self->heap, &self->message))
        cue_uplink_send(&self->uplink, cue_buffer_bytes(&self->message));
    else
        lose(self, "there was no memory for a letter to it");
}

static void hear(void *context, cue_bytes_t message) {
    cue_bridge_t *self = context;
    self->heard_us = cue_clock_us();
    cue_letter_t letter;
    if (message.size == 0 || self->lost) return;
    if (cue_letter_open(message, &letter) &&
        (letter.from == self->address || letter.from == CUE_RUNTIME))
        cue_exchange_send(self->exchange, &letter);
    else
        lose(self, "it sent something that is no letter");
}

static uint64_t beat(void *context) {
    cue_bridge_t *self = context;
    uint64_t now_us = cue_clock_us();
    if (self->lost) return CUE_NEVER;
    if (now_us < self->beat_at_us) return self->beat_at_us;
    if (now_us - self->heard_us > self->settings->network_timeout_us)
        lose(self, "it was silent for longer than spark.network.timeout");
    cue_uplink_send(&self->uplink, CUE_EMPTY);
    return self->beat_at_us = now_us + self->settings->heartbeat_interval_us;
}

static int greet(cue_bridge_t *self, const cue_keys_t *keys, const cue_event_t *role,
                 cue_error_t *error) {
    cue_protocol_t protocol = cue_protocol();
    if (!CUE_TRY_PACK(&self->heap, &self->message, hello, protocol.text) ||
        !cue_try_pack_event(&self->heap, &self->message, role->type, &role->be_actor))
        return cue_error_no_memory(error);
    cue_greeting_t greeting = {self->endpoint, keys, cue_buffer_bytes(&self->message), PATIENCE_US};
    cue_arena_t arena = {.heap = &self->heap};
    cue_event_t answer;
    uint64_t deadline_us = cue_clock_us() + PATIENCE_US;
    int code;
    while ((code = cue_uplink_open(&self->uplink, self->exchange->zmq, &greeting, &arena, &answer,
                                   error)) == CUE_ETIMEOUT &&
           cue_clock_us() < deadline_us)
        usleep(RETRY_US);
    if (code != 0) return code;
    if (answer.type != CUE_EV_ACTOR_READY)
        return cue_error_set(error, CUE_EUSAGE, "what listens there hosts no actor");
    snprintf(self->listening.text, sizeof self->listening.text, "%s", answer.actor_ready.endpoint);
    return 0;
}

int cue_bridge_start(cue_bridge_t *self, cue_exchange_t *exchange, const cue_settings_t *settings,
                     const cue_keys_t *keys, const cue_event_t *role, cue_error_t *error) {
    cue_address_t address = role->be_actor.address;
    const char *name = cue_class_at(address)->name;
    *self = (cue_bridge_t){address, cue_office_endpoint(settings, address), settings, exchange};
    int code = greet(self, keys, role, error);
    if (code != 0)
        return cue_error_set(error, code == CUE_ETIMEOUT ? CUE_ESYSTEM : code,
                             "cannot use the %s actor at %s, which `stagecue actor %s` should "
                             "host: %s",
                             name, self->endpoint, name, error->message);
    self->heard_us = cue_clock_us();
    if (cue_loop_open(&self->loop, beat, self, error) != 0) return error->code;
    cue_exchange_deliver(exchange, address, &self->loop, send_letter, self);
    cue_uplink_attach(&self->uplink, &self->loop, hear, lose, self);
    return cue_loop_start(&self->loop, "bridge", error);
}

void cue_bridge_stop(cue_bridge_t *self) {
    bool connected = self->loop.open;
    cue_loop_close(&self->loop);
    /* A letter to the runtime itself says that the driver has finished. */
    if (connected) send_letter(self, &(cue_letter_t){CUE_RUNTIME, CUE_RUNTIME, CUE_EMPTY});
    cue_uplink_close(&self->uplink);
    cue_heap_clear(&self->heap);
}
