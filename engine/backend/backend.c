/* The backend: who is connected, whether they are alive, and the way between them and tasks.
 * The runtime numbers connections from 1, and an executor has the number of its connection.
 *
 * A connection:  (HELLO) GREETED -> (REGISTER) JOINED -> forgotten
 *                                              JOINED -> CLOSED -> forgotten
 * CLOSED waits a moment for the launcher to say how the process ended.
 *
 * 1. tasks hears of an executor's joining first and its loss last, once each.
 * 2. An executor speaks only for itself, and only in an executor's events.
 * 3. Every connection that is forgotten is sent GOODBYE, which also tells the runtime.
 * 4. tasks hears of no executor until enough have registered, or the wait for them is over. */
#include "backend/backend.h"

#include "backend/protocol.h"
#include "backend/seats.h"
#include "base/map.h"
#include "history/notify.h"

enum { EXIT_REASON_WAIT_US = 200 * 1000, MOST_CORES = 1 << 16, LONELY_S = 15 };
#define GIVEN_UP "the driver has given this executor up"

typedef enum { GREETED, JOINED, CLOSED } link_state_t;

typedef struct {
    uint32_t executor;
    link_state_t state;
    cue_seat_t *seat;     /* if we launched it */
    uint64_t deadline_us; /* for its next sign of life or, once closed, for the launcher's word */
    cue_buffer_t joining; /* the news of it, while that is held back */
} link_t;

typedef struct {
    cue_heap_t *heap;
    const cue_settings_t *settings;
    cue_outbox_t *outbox; /* of this step */
    uint64_t now_us;      /* likewise */

    bool open;
    uint64_t lonely_at_us; /* when to warn that no executor has been started by hand */
    cue_arena_t memory;
    cue_terms_t terms;
    CUE_VECTOR(const char *) functions; /* that every executor must have */
    cue_map_t links;
    cue_seats_t seats;
    size_t held_back;
    uint64_t gathering_until_us; /* 0 once that is over */
} backend_t;

static void *create(cue_heap_t *heap, const cue_settings_t *settings) {
    backend_t *self = CUE_NEW(heap, backend_t);
    *self = (backend_t){.heap = heap,
                        .settings = settings,
                        .memory.heap = heap,
                        .lonely_at_us = CUE_NEVER,
                        .seats = {heap, settings}};
    return self;
}

static double executors_awaited(const backend_t *self) {
    const cue_settings_t *settings = self->settings;
    return settings->min_registered_ratio * (settings->master.kind == CUE_MASTER_TCP
                                                 ? settings->executor_instances
                                                 : settings->master.executors);
}

static void announce(backend_t *self, link_t *link) {
    if (link->joining.count == 0) return;
    cue_append(self->heap, cue_outbox_frame(self->outbox, CUE_TASKS),
               cue_buffer_bytes(&link->joining));
    CUE_VECTOR_FREE(&link->joining);
    self->held_back--;
}

/* Nobody waits for a seat that has been given up. */
static void end_gathering_if_due(backend_t *self) {
    if (self->gathering_until_us == 0) return;
    if (self->now_us < self->gathering_until_us &&
        (double)(self->held_back + self->seats.abandoned) < executors_awaited(self)) {
        cue_wake_at(self->outbox, self->gathering_until_us);
        return;
    }
    self->gathering_until_us = 0;
    CUE_EACH_VALUE(link_t, link, &self->links) announce(self, link);
}

static void open_up(backend_t *self, const cue_ev_backend_open_t *open) {
    if (self->open) return;
    self->open = true;
    CUE_KEEP(&self->memory, terms, &open->terms, &self->terms);
    CUE_EACH(name, &open->functions)
        CUE_PUSH(self->heap, &self->functions, cue_copy_text(self->heap, *name));
    cue_seats_open(&self->seats, self->now_us, self->outbox);
    if (self->settings->master.kind == CUE_MASTER_TCP)
        self->lonely_at_us = self->now_us + LONELY_S * UINT64_C(1000000);
    cue_wake_at(self->outbox, self->lonely_at_us);
    self->gathering_until_us = self->now_us + self->settings->max_registered_wait_us;
    end_gathering_if_due(self);
}

static bool is_local(const backend_t *self) {
    return self->settings->master.kind == CUE_MASTER_LOCAL;
}

static uint64_t silence_deadline(const backend_t *self) {
    return is_local(self) ? CUE_NEVER : self->now_us + self->settings->network_timeout_us;
}

static link_t *add_link(backend_t *self, uint32_t executor, cue_seat_t *seat) {
    link_t *link = CUE_NEW(self->heap, link_t);
    *link = (link_t){.executor = executor, .seat = seat, .deadline_us = silence_deadline(self)};
    if (seat != NULL) seat->executor = executor;
    cue_map_put(self->heap, &self->links, executor, link);
    cue_wake_at(self->outbox, link->deadline_us);
    return link;
}

static void say_goodbye(backend_t *self, uint32_t executor, const char *reason, bool final) {
    CUE_SEND(self->outbox, CUE_EXECUTOR_BASE + executor, goodbye, reason, final);
}

static void forget(backend_t *self, link_t *link, const char *reason, bool blames_app) {
    if (link->joining.count > 0)
        self->held_back--;
    else if (link->state != GREETED)
        CUE_SEND(self->outbox, CUE_TASKS, executor_lost, link->executor, blames_app, reason);
    say_goodbye(self, link->executor, reason, false);
    if (link->seat != NULL) cue_seats_evict(&self->seats, link->seat, reason, self->outbox);
    CUE_VECTOR_FREE(&link->joining);
    cue_free(cue_map_remove(&self->links, link->executor));
}

static void refuse(backend_t *self, link_t *link, const char *reason) {
    char *message = cue_format(self->heap, "an executor was refused: %s", reason);
    CUE_NOTIFY(self->outbox, self->settings, CUE_WARNING, .time_us = self->now_us,
               .message = message);
    cue_free(message);
    say_goodbye(self, link->executor, reason, true);
    forget(self, link, reason, false);
}

static int check_hello(const backend_t *self, const cue_ev_hello_t *hello, cue_error_t *error) {
    if (cue_protocol_check(hello->protocol, "the executor", "the driver", error) != 0)
        return error->code;
    CUE_EACH(wanted, &self->functions) {
        bool found = false;
        CUE_EACH(name, &hello->functions) found = found || strcmp(*name, *wanted) == 0;
        if (!found)
            return cue_error_set(error, CUE_EUSAGE,
                                 "the executor lacks the driver's function \"%s\"", *wanted);
    }
    return 0;
}

static void greet(backend_t *self, uint32_t executor, const cue_ev_hello_t *hello) {
    cue_seat_t *seat = cue_seats_find(&self->seats, hello->launch);
    if (hello->launch != 0 && (seat == NULL || seat->executor != 0 || seat->ending != NULL)) {
        /* It is being ended, and would take tasks with it. */
        say_goodbye(self, executor, GIVEN_UP, true);
        return;
    }
    link_t *link = add_link(self, executor, seat);
    cue_error_t error;
    if (check_hello(self, hello, &error) != 0)
        refuse(self, link, error.message);
    else
        CUE_SEND(self->outbox, CUE_EXECUTOR_BASE + executor, terms, self->terms);
}

static void join(backend_t *self, link_t *link, const cue_ev_enrol_t *enrol) {
    if (enrol->cores == 0 || enrol->cores > MOST_CORES) {
        refuse(self, link, "an executor must have from 1 to 65536 cores");
        return;
    }
    link->state = JOINED;
    self->lonely_at_us = CUE_NEVER;
    if (link->seat != NULL) link->seat->state = CUE_TAKEN;
    cue_peer_t peer = enrol->peer;
    peer.executor = link->executor;
    CUE_VECTOR(cue_resource_t) resources = {0};
    CUE_EACH(resource, &enrol->resources)
        CUE_PUSH(self->heap, &resources,
                 (cue_resource_t){resource->name, (uint32_t)resource->addresses.count});
    CUE_SEND(self->outbox, CUE_EXECUTOR_BASE + link->executor, welcome, link->executor);
    CUE_PACK(self->heap, &link->joining, executor_joined, .peer = peer, .rack = enrol->rack,
             .cores = enrol->cores, .resources = CUE_AS_LIST(&resources));
    CUE_VECTOR_FREE(&resources);
    self->held_back++;
    if (self->gathering_until_us == 0) announce(self, link);
    end_gathering_if_due(self);
}

/* Whom an event for tasks says that it is from; 0 if it is no such event. */
static uint32_t author_of(const cue_event_t *event) {
    switch (event->type) {
    case CUE_EV_TASK_ENDED: return event->task_ended.executor;
    case CUE_EV_TASK_STARTED: return event->task_started.executor;
    case CUE_EV_COMMIT_ASK: return event->commit_ask.executor;
    case CUE_EV_BLOCK_DROPPED: return event->block_dropped.executor;
    case CUE_EV_EXECUTOR_DRAINING: return event->executor_draining.executor;
    case CUE_EV_HEARTBEAT: return event->heartbeat.executor;
    default: return 0;
    }
}

/* Draining counts, or time limits would use up the launches of a driver that is idle. */
static bool shows_a_sound_launch(const cue_event_t *event) {
    return event->type == CUE_EV_EXECUTOR_DRAINING ||
           (event->type == CUE_EV_TASK_ENDED && event->task_ended.report.outcome == CUE_SUCCEEDED);
}

static void hear_stranger(backend_t *self, uint32_t executor, const cue_event_t *event) {
    if (event->type == CUE_EV_HELLO)
        greet(self, executor, &event->hello);
    else if (event->type == CUE_EV_REGISTER && is_local(self))
        join(self, add_link(self, executor, NULL), &event->enrol);
    else
        say_goodbye(self, executor, GIVEN_UP, false);
}

static void hear_executor(backend_t *self, uint32_t executor, const cue_event_t *event) {
    link_t *link = cue_map_get(&self->links, executor);
    if (link == NULL) {
        hear_stranger(self, executor, event);
        return;
    }
    if (link->state == CLOSED) return;
    link->deadline_us = silence_deadline(self);

    if (event->type == CUE_EV_HEARTBEAT && event->heartbeat.running.count == 0) {
        cue_forward(self->outbox, event->from, event); /* The echo is the driver's heartbeat. */
    } else if (link->state == JOINED && author_of(event) == executor) {
        if (link->joining.count == 0) cue_forward(self->outbox, CUE_TASKS, event);
        if (link->seat != NULL && shows_a_sound_launch(event)) link->seat->launches_in_vain = 0;
    } else if (link->state == GREETED && event->type == CUE_EV_REGISTER) {
        join(self, link, &event->enrol);
    } else if (event->type == CUE_EV_GOODBYE) {
        forget(self, link, event->goodbye.reason, false);
    } else {
        forget(self, link, "it sent an event that the protocol does not allow", false);
    }
}

static void lose_link(backend_t *self, const cue_ev_link_lost_t *lost) {
    link_t *link = cue_map_get(&self->links, lost->executor);
    if (link == NULL || link->state == CLOSED) return;
    if (link->seat == NULL) {
        forget(self, link, lost->reason, true);
        return;
    }
    if (link->state == JOINED) link->state = CLOSED;
    link->deadline_us = self->now_us + EXIT_REASON_WAIT_US;
    cue_wake_at(self->outbox, link->deadline_us);
}

static void note_exit(backend_t *self, const cue_ev_executor_exited_t *exited) {
    cue_seat_t *seat = cue_seats_find(&self->seats, exited->launch);
    if (seat == NULL) return;
    link_t *link = cue_map_get(&self->links, seat->executor);
    if (link != NULL) {
        link->seat = NULL;
        forget(self, link, exited->reason, true);
    }
    cue_seats_vacate(&self->seats, seat, exited->reason, self->now_us, self->outbox);
    end_gathering_if_due(self);
}

static void warn_of_no_executor(backend_t *self) {
    char *message = cue_format(self->heap,
                               "no executor has joined in %d s, and jobs wait until one does; "
                               "start one with `stagecue executor --driver %s`",
                               LONELY_S, self->settings->master_url);
    CUE_NOTIFY(self->outbox, self->settings, CUE_WARNING, .time_us = self->now_us,
               .message = message);
    cue_free(message);
    self->lonely_at_us = CUE_NEVER;
}

static void tick(backend_t *self) {
    if (self->lonely_at_us <= self->now_us) warn_of_no_executor(self);
    cue_wake_at(self->outbox, self->lonely_at_us);
    CUE_VECTOR(link_t *) overdue = {0};
    CUE_EACH_VALUE(link_t, link, &self->links) {
        if (link->deadline_us <= self->now_us)
            CUE_PUSH(self->heap, &overdue, link);
        else
            cue_wake_at(self->outbox, link->deadline_us);
    }
    CUE_EACH(link, &overdue) {
        forget(self, *link,
               (*link)->state == JOINED ? "it was silent for longer than spark.network.timeout"
                                        : "its connection closed",
               true);
    }
    CUE_VECTOR_FREE(&overdue);
    cue_seats_tick(&self->seats, self->now_us, self->outbox);
    end_gathering_if_due(self);
}

bool cue_backend_has_joined(const void *backend, uint32_t executor) {
    const link_t *link = cue_map_get(&((const backend_t *)backend)->links, executor);
    return link != NULL && link->state == JOINED;
}

static void pass_on(backend_t *self, uint32_t executor, const cue_event_t *event) {
    if (cue_backend_has_joined(self, executor))
        cue_forward(self->outbox, CUE_EXECUTOR_BASE + executor, event);
}

static void step(void *state, const cue_event_t *event, uint64_t now_us, cue_outbox_t *outbox) {
    backend_t *self = state;
    self->now_us = now_us;
    self->outbox = outbox;
    if (event->from > CUE_EXECUTOR_BASE) {
        hear_executor(self, event->from - CUE_EXECUTOR_BASE, event);
        return;
    }
    switch (event->type) {
    case CUE_EV_LAUNCH: pass_on(self, event->launch.executor, event); break;
    case CUE_EV_SET_OPEN: pass_on(self, event->set_open.executor, event); break;
    case CUE_EV_SET_CLOSE: pass_on(self, event->set_close.executor, event); break;
    case CUE_EV_TASK_KILL: pass_on(self, event->task_kill.executor, event); break;
    case CUE_EV_COMMIT_ANSWER: pass_on(self, event->commit_answer.executor, event); break;
    case CUE_EV_BLOCKS_RELEASE:
        CUE_EACH_VALUE(link_t, link, &self->links) pass_on(self, link->executor, event);
        break;
    case CUE_EV_BACKEND_OPEN: open_up(self, &event->backend_open); break;
    case CUE_EV_LINK_LOST: lose_link(self, &event->link_lost); break;
    case CUE_EV_EXECUTOR_EXITED: note_exit(self, &event->executor_exited); break;
    case CUE_EV_TICK: tick(self); break;
    default: break;
    }
}

static const char *leftover(const void *state) {
    (void)state; /* It knows nothing of jobs. */
    return NULL;
}

const cue_machine_class_t cue_backend_class = {"backend", create, step, leftover};
