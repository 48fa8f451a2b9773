/* The child process of a slot: it runs the bodies that its executor orders, on its main thread. */
#include "config/sharing.h"
#include "launch/child.h"
#include "live/depot.h"
#include "live/exchange.h"
#include "live/slots/obey.h"
#include "live/worker/worker.h"
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    cue_heap_t heap;
    cue_arena_t decoded;
    cue_buffer_t answer;
    cue_settings_t settings;
    cue_exchange_t exchange; /* only for its context */
    cue_depot_t depot;
    cue_runner_t *runner;
} slot_t;

/* It outlives everything else, as the thread that uses it is never joined. */
static char executor_scratch[PATH_MAX];

/* The main thread may be deep in a body when the executor dies. */
static void *watch_parent(void *unused) {
    while (poll(&(struct pollfd){CUE_LINE_FD, POLLRDHUP}, 1, -1) < 0) continue;
    cue_worker_orphaned(executor_scratch);
    return unused;
}

static int set_up(slot_t *self, const cue_ev_be_slot_t *role, const cue_functions_t *functions,
                  cue_error_t *error) {
    const cue_terms_t *terms = &role->terms;
    cue_gauge_t *gauge =
        mmap(NULL, sizeof *gauge, PROT_READ | PROT_WRITE, MAP_SHARED, CUE_GAUGE_FD, 0);
    if (gauge == MAP_FAILED)
        return cue_error_set(error, CUE_ESYSTEM, "cannot map the gauge: %s", strerror(errno));
    close(CUE_GAUGE_FD);
    cue_block_fetch_heed(&gauge->stop);

    snprintf(executor_scratch, sizeof executor_scratch, "%s", role->executor.scratch);
    cue_store_options_t store = {.scratch = role->executor.scratch, .host = role->executor.host};
    pthread_t watcher;
    if (cue_thread_start(&watcher, watch_parent, NULL, error) != 0 ||
        cue_settings_adopt(&self->settings, &self->heap, &terms->settings, (cue_property_list_t){0},
                           error) != 0 ||
        (terms->block_key[0] != '\0' && cue_exchange_open(&self->exchange, 0, true, error) != 0) ||
        cue_depot_open(&self->depot, store, &self->settings, self->exchange.zmq, terms->block_key,
                       error) != 0)
        return error->code;
    pthread_detach(watcher);
    self->depot.io->self = role->executor;
    self->depot.io->driver = terms->driver;
    self->runner = cue_runner_new(self->depot.io, functions, &self->settings, gauge);
    return self->runner != NULL ? 0 : cue_error_no_memory(error);
}

static int obey(slot_t *self, cue_bytes_t frame, cue_error_t *error) {
    cue_cursor_t cursor = cue_cursor(frame, &self->decoded);
    for (cue_event_t order; cursor.at < cursor.end; cue_arena_reset(&self->decoded)) {
        if (!cue_unpack_event(&cursor, &order))
            return cue_error_set(error, CUE_EINPUT, "an order could not be read: %s", cursor.fault);
        const cue_report_t *report = cue_runner_obey(self->runner, &order);
        if (report == NULL) continue;
        fflush(stdout); /* This process may be killed at any time from now. */
        if (!CUE_TRY_PACK(&self->heap, &self->answer, slot_ended, order.slot_run.slot, *report))
            return cue_error_no_memory(error);
        cue_line_write(CUE_LINE_FD, cue_buffer_bytes(&self->answer));
        cue_buffer_reset(&self->answer);
    }
    return 0;
}

static int serve(slot_t *self, cue_line_reader_t *line, cue_error_t *error) {
    for (cue_bytes_t frame;;) {
        int got = cue_line_read(line, &frame);
        if (got == 0) cue_worker_orphaned(executor_scratch);
        if (got < 0) return cue_error_no_memory(error);
        if (frame.size == 0) return 0;
        if (obey(self, frame, error) != 0) return error->code;
    }
}

int cue_work_as_slot(const cue_ev_be_slot_t *role, const cue_functions_t *functions,
                     cue_line_reader_t *line) {
    slot_t self = {.decoded.heap = &self.heap};
    cue_error_t error;
    int code = set_up(&self, role, functions, &error);
    if (code == 0) {
        cue_worker_take_stderr();
        code = serve(&self, line, &error);
    }
    if (code != 0) cue_worker_say("%s", error.message);
    cue_runner_destroy(&self.runner);
    cue_depot_close(&self.depot);
    cue_exchange_close(&self.exchange);
    cue_heap_clear(&self.heap);
    return code == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
