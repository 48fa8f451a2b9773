#include "live/hosting.h"

#include "backend/protocol.h"
#include "config/sharing.h"
#include "live/bridge.h"
#include "live/clock.h"
#include "live/office.h"
#include "live/shared_key.h"

typedef struct {
    cue_address_t address;
    void (*say)(const char *sentence);
    cue_error_t *error;

    cue_heap_t heap;
    cue_arena_t memory;
    cue_buffer_t message;
    cue_exchange_t exchange;
    cue_gate_t *gate;
    cue_loop_t loop;
    cue_switchboard_t drivers;

    uint32_t driver; /* its link, once there is one */
    uint64_t heard_us;
    cue_settings_t settings; /* the driver's */
    cue_office_t office;
} host_t;

static void end(host_t *self, const char *reason) {
    if (reason != NULL && !self->loop.stopping)
        cue_error_set(self->error, CUE_ESYSTEM, "the driver is gone: %s", reason);
    cue_loop_quit(&self->loop);
}

static int read_role(host_t *self, cue_bytes_t frame, cue_event_t *role, cue_error_t *error) {
    cue_cursor_t cursor = cue_cursor(frame, &self->memory);
    if (!cue_unpack_event(&cursor, role) || role->type != CUE_EV_HELLO)
        return cue_error_set(error, CUE_EUSAGE, "the connection did not begin with HELLO");
    if (cue_protocol_check(role->hello.protocol, "the driver", "the actor", error) != 0)
        return error->code;
    if (!cue_unpack_event(&cursor, role) || role->type != CUE_EV_BE_ACTOR ||
        role->be_actor.address != self->address)
        return cue_error_set(error, CUE_EUSAGE, "this endpoint has the %s actor, and no other",
                             cue_class_at(self->address)->name);
    return 0;
}

static int take_role(host_t *self, const cue_ev_be_actor_t *role, cue_error_t *error) {
    cue_keys_t keys = {0};
    if (role->secret_key[0] != '\0' && cue_keys_from_secret(&keys, role->secret_key, error) != 0)
        return error->code;
    if (cue_settings_adopt(&self->settings, &self->heap, &role->settings, (cue_property_list_t){0},
                           error) != 0)
        return error->code;
    self->exchange.opened_us = cue_clock_us(); /* Notices count time from the driver's start. */
    return cue_office_start(&self->office, self->address, &self->exchange, &self->settings,
                            self->gate, &keys, error);
}

static void greet(host_t *self, uint32_t link, cue_bytes_t frame) {
    cue_error_t refusal;
    cue_event_t role;
    if (self->driver != 0) {
        cue_switchboard_say_goodbye(&self->drivers, link, "it already serves another driver");
    } else if (read_role(self, frame, &role, &refusal) != 0) {
        cue_switchboard_say_goodbye(&self->drivers, link, refusal.message);
        cue_error_set(&refusal, CUE_EUSAGE, "a connection was refused: %s", refusal.message);
        self->say(refusal.message);
        cue_arena_reset(&self->memory);
    } else if (take_role(self, &role.be_actor, self->error) != 0) {
        cue_switchboard_say_goodbye(&self->drivers, link, self->error->message);
        end(self, NULL);
    } else if (CUE_TRY_PACK(&self->heap, &self->message, actor_ready,
                            self->office.executors.endpoint.text)) {
        cue_switchboard_send(&self->drivers, link, cue_buffer_bytes(&self->message));
        self->driver = link;
        self->heard_us = cue_clock_us();
    } else {
        end(self, "there was no memory to answer it");
    }
}

static const char *hear(void *context, uint32_t link, cue_bytes_t message) {
    host_t *self = context;
    if (self->loop.stopping) return NULL;
    if (link != self->driver) {
        greet(self, link, message);
        return NULL;
    }
    self->heard_us = cue_clock_us();
    cue_letter_t letter;
    if (message.size == 0)
        cue_switchboard_send(&self->drivers, link, CUE_EMPTY); /* the heartbeat's echo */
    else if (!cue_letter_open(message, &letter))
        return "it is no letter";
    else if (letter.to == self->address)
        cue_exchange_send(&self->exchange, &letter);
    else
        end(self, NULL);
    return NULL;
}

static void lose(void *context, uint32_t link, const char *reason) {
    host_t *self = context;
    if (link == self->driver) end(self, reason);
}

static void warn(void *context, const char *sentence) { ((host_t *)context)->say(sentence); }

static void send_letter(void *context, const cue_letter_t *letter) {
    host_t *self = context;
    if (cue_letter_message(letter, &self->heap, &self->message))
        cue_switchboard_send(&self->drivers, self->driver, cue_buffer_bytes(&self->message));
    else
        end(self, "there was no memory for a letter to it");
}

static uint64_t rest(void *context) {
    host_t *self = context;
    uint64_t probe_at_us = cue_switchboard_rest(&self->drivers);
    if (self->driver == 0) return probe_at_us;
    uint64_t deadline_us = self->heard_us + self->settings.network_timeout_us;
    if (cue_clock_us() >= deadline_us)
        end(self, "it was silent for longer than spark.network.timeout");
    return CUE_MIN(probe_at_us, deadline_us);
}

static int open_up(host_t *self, const cue_settings_t *settings, cue_error_t *error) {
    const char *name = cue_class_at(self->address)->name;
    const char *endpoint = cue_office_endpoint(settings, self->address);
    if (endpoint == NULL)
        return cue_error_set(error, CUE_EUSAGE,
                             "stagecue.endpoint.%s must be the tcp:// or ipc:// endpoint to listen "
                             "at, as it is for the driver",
                             name);
    cue_keys_t keys;
    if (cue_shared_key_load(settings, "a hosted actor", &keys, error) != 0 ||
        cue_exchange_open(&self->exchange, CUE_MAILBOX(self->address) | CUE_MAILBOX(CUE_RUNTIME),
                          true, error) != 0 ||
        (self->gate = cue_gate_new(self->exchange.zmq, NULL, NULL, error)) == NULL ||
        cue_loop_open(&self->loop, rest, self, error) != 0 ||
        cue_switchboard_open(&self->drivers, &self->loop, self->exchange.zmq, self->gate, endpoint,
                             &keys, error) != 0)
        return error->code;
    cue_exchange_deliver(&self->exchange, CUE_RUNTIME, &self->loop, send_letter, self);
    cue_error_t news;
    cue_error_set(&news, CUE_OK, "the %s actor listens at %s", name, self->drivers.endpoint.text);
    self->say(news.message);
    return 0;
}

int cue_host_actor(cue_address_t address, const cue_settings_t *settings,
                   void (*say)(const char *sentence), cue_error_t *error) {
    host_t self = {address, say, error, .memory.heap = &self.heap,
                   .drivers = {&self, hear, lose, warn}};
    error->code = CUE_OK;
    if (open_up(&self, settings, error) == 0) cue_loop_run(&self.loop);
    cue_office_stop(&self.office, error->code == CUE_OK);
    cue_switchboard_close(&self.drivers, NULL);
    cue_loop_close(&self.loop);
    if (self.gate != NULL) cue_gate_destroy(&self.gate);
    cue_exchange_close(&self.exchange);
    cue_heap_clear(&self.heap);
    return error->code;
}
