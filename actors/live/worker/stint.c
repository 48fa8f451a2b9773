#include "live/worker/stint.h"

#include "backend/protocol.h"
#include "config/sharing.h"
#include "live/clock.h"
#include "live/files.h"
#include "live/surroundings.h"
#include "live/worker/worker.h"
#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* The driver's own timeout comes only with its answer. */
enum { ANSWER_WAIT_US = 30 * 1000 * 1000 };

static int ask_for_terms(cue_stint_t *self, cue_error_t *error) {
    CUE_VECTOR(const char *) names = {0};
    if (!CUE_TRY_RESERVE(&self->heap, &names, self->functions->by_name.count))
        return cue_error_no_memory(error);
    CUE_EACH_VALUE(cue_function_t, function, &self->functions->by_name)
        names.items[names.count++] = function->name;
    cue_protocol_t protocol = cue_protocol();
    cue_buffer_t hello = {0};
    if (!CUE_TRY_PACK(&self->heap, &hello, hello, protocol.text, CUE_AS_LIST(&names),
                      self->role->launch))
        return cue_error_no_memory(error);

    cue_greeting_t greeting = {self->role->driver_endpoint, &self->keys, cue_buffer_bytes(&hello),
                               ANSWER_WAIT_US};
    cue_event_t answer;
    if (cue_uplink_open(&self->uplink, self->exchange.zmq, &greeting, &self->memory, &answer,
                        error) != 0)
        return error->code;
    if (answer.type != CUE_EV_TERMS)
        return cue_error_set(error, CUE_EUSAGE, "what listens there is no driver");
    self->terms = answer.terms.terms;
    return 0;
}

bool cue_stint_connect(cue_stint_t *self) {
    cue_error_t *error = &self->reason;
    self->memory.heap = &self->heap;
    self->signals = -1;
    if (cue_keys_from_secret(&self->keys, self->role->secret_key, error) == 0 &&
        cue_exchange_open(&self->exchange, CUE_STATION_MAILBOXES | CUE_MAILBOX(CUE_RUNTIME), true,
                          error) == 0 &&
        ask_for_terms(self, error) == 0)
        return true;
    self->end = error->code == CUE_ETIMEOUT ? CUE_STINT_CUT_OFF : CUE_STINT_FAILED;
    return false;
}

static int open_depot(cue_stint_t *self, cue_error_t *error) {
    const cue_settings_t *settings = &self->settings;
    cue_tcp_t dialled, blocks;
    char own_address[CUE_HOST_BYTES];
    if (cue_endpoint_split(self->role->driver_endpoint, &dialled, error) != 0 ||
        cue_host_toward(dialled.host, own_address, error) != 0 ||
        cue_endpoint_split(self->terms.driver.endpoint, &blocks, error) != 0 ||
        cue_endpoint_make(strcmp(blocks.host, "*") == 0 ? dialled.host : blocks.host, blocks.port,
                          &self->driver_blocks, error) != 0)
        return error->code;
    self->terms.driver.endpoint = self->driver_blocks.text;

    gethostname(self->host, sizeof self->host - 1);
    cue_store_options_t store = {.parent = settings->local_dir,
                                 .host = settings->executor_host != NULL ? settings->executor_host
                                                                         : self->host};
    if (cue_depot_open(&self->depot, store, settings, self->exchange.zmq, self->terms.block_key,
                       error) != 0 ||
        (self->gate = cue_gate_new(self->exchange.zmq, NULL, NULL, error)) == NULL)
        return error->code;
    self->depot.io->driver = self->terms.driver;
    const char *bound = settings->executor_bind_address, *advertised = settings->executor_address;
    return cue_depot_serve(&self->depot, self->gate, bound != NULL ? bound : own_address,
                           advertised != NULL ? advertised : own_address, settings->block_port,
                           error);
}

static void end_as(cue_stint_t *self, cue_stint_end_t end, const char *reason) {
    if (self->inbox.loop.stopping) return;
    self->end = end;
    cue_error_set(&self->reason, CUE_EFAILED, "%s", reason);
    cue_loop_quit(&self->inbox.loop);
}

static void handle(void *context, const cue_event_t *event) {
    cue_stint_t *self = context;
    if (event->type == CUE_EV_LEAVE)
        end_as(self,
               event->leave.why == CUE_LEAVE_DONE || self->draining ? CUE_STINT_DONE
                                                                    : CUE_STINT_CUT_OFF,
               event->leave.reason);
    if (event->type == CUE_EV_ENGINE_FAILED)
        end_as(self, CUE_STINT_FAILED, event->engine_failed.message);
}

static bool take_signal(void *context) {
    cue_stint_t *self = context;
    struct signalfd_siginfo signal;
    if (read(self->signals, &signal, sizeof signal) != sizeof signal) return false;
    if (signal.ssi_signo == SIGTERM && !self->draining) {
        cue_exchange_post(&self->exchange, CUE_STATION_ADDRESS, CUE_EVENT(drain, 0));
        cue_worker_say("finishing the running tasks; another SIGTERM ends them at once");
    } else {
        end_as(self, CUE_STINT_INTERRUPTED, "it was interrupted");
    }
    self->draining = true;
    return true;
}

/* A launcher never writes again, so its line stirs only by closing. */
static bool take_hang_up(void *context) {
    end_as(context, CUE_STINT_ORPHANED, "its launcher has died");
    return false;
}

static sigset_t stopping_signals(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    return set;
}

static int watch_for_the_end(cue_stint_t *self, cue_error_t *error) {
    sigset_t set = stopping_signals();
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    self->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    if (self->signals < 0)
        return cue_error_set(error, CUE_ESYSTEM, "cannot watch signals: %s", strerror(errno));
    if (cue_inbox_open(&self->inbox, &self->exchange, CUE_RUNTIME, handle, self, error) != 0)
        return error->code;
    cue_loop_t *loop = &self->inbox.loop;
    cue_loop_watch(loop, (cue_watch_t){.fd = self->signals, .take = take_signal, .context = self});
    cue_loop_watch(loop, (cue_watch_t){.fd = self->line, .take = take_hang_up, .context = self});
    return 0;
}

static uint32_t cores(const cue_settings_t *settings) {
    if (settings->master.cores > 0) return (uint32_t)settings->master.cores;
    if (settings->executor_cores > 0) return (uint32_t)settings->executor_cores;
    return (uint32_t)cue_live_surroundings().cpus;
}

bool cue_stint_join(cue_stint_t *self) {
    cue_error_t *error = &self->reason;
    self->end = CUE_STINT_FAILED;
    if (cue_settings_adopt(&self->settings, &self->heap, &self->terms.settings,
                           self->role->settings, error) != 0)
        return false;
    self->terms.settings.given = self->settings.given; /* for its process slots */
    if (watch_for_the_end(self, error) != 0 || open_depot(self, error) != 0) return false;
    if (self->role->launch != 0) cue_worker_take_stderr();
    return cue_station_start(&self->station, &self->exchange,
                             &(cue_slots_options_t){&self->settings, self->functions,
                                                    self->depot.io, &self->terms,
                                                    cores(&self->settings)},
                             &self->uplink, error) == 0;
}

void cue_stint_serve(cue_stint_t *self) { cue_loop_run(&self->inbox.loop); }

bool cue_stint_close(cue_stint_t *self) {
    /* A task that made the executor leave has had its time. */
    enum { BRIEF_WAIT_US = 200 * 1000 };
    cue_depot_interrupt(&self->depot);
    uint64_t wait_us = self->end == CUE_STINT_DONE || self->end == CUE_STINT_INTERRUPTED
                           ? self->settings.kill_grace_us
                           : BRIEF_WAIT_US;
    bool stopped = cue_station_stop(&self->station, cue_clock_us() + wait_us);
    if (stopped) {
        cue_inbox_close(&self->inbox);
        cue_uplink_close(&self->uplink);
        cue_depot_close(&self->depot);
        if (self->gate != NULL) cue_gate_destroy(&self->gate);
        cue_exchange_close(&self->exchange);
        cue_heap_clear(&self->heap);
    } else {
        cue_files_remove_tree(NULL, self->depot.io->self.scratch);
    }
    if (self->signals >= 0) close(self->signals);
    sigset_t set = stopping_signals();
    if (self->end == CUE_STINT_CUT_OFF) pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    return stopped;
}
