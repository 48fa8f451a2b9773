/* Where a task may run, and so where it ought to. */
#include "sim/books.h"

#include <inttypes.h>

enum { IDLENESS_CHECK_US = 500 * 1000, TIMER_SLACK_US = 1000 };

cue_books_host_t *cue_books_host(cue_referee_t *self, const char *name) {
    cue_books_host_t *host = cue_map_get_named(&self->hosts, name);
    if (host != NULL) return host;
    host = CUE_NEW(self->heap, cue_books_host_t);
    host->id = self->hosts.count;
    cue_map_put_named(self->heap, &self->hosts, cue_copy_text(self->heap, name), host);
    return host;
}

uint64_t cue_books_excluded_until_us(const cue_books_executor_t *executor) {
    return CUE_MAX(executor->excluded_until_us, executor->host->excluded_until_us);
}

static bool is_surely_open_to(const cue_referee_t *self, const cue_books_executor_t *executor,
                              const cue_books_set_t *set) {
    return executor->serves && !executor->draining &&
           cue_books_excluded_until_us(executor) < self->now_us &&
           !(self->settings->set_exclusion &&
             cue_map_get(&set->failed_hosts, executor->host->id) != NULL);
}

bool cue_books_is_excluded_everywhere(const cue_referee_t *self, const cue_books_set_t *set) {
    CUE_EACH_VALUE(cue_books_executor_t, executor, &self->executors) {
        if (is_surely_open_to(self, executor, set)) return false;
    }
    return self->settings->set_exclusion || self->settings->app_exclusion;
}

/* Once the set's locality waits are over, the next periodic round must give the executor a task.
 * Each of the three waits may begin only at a round. */
static void check_idle_executor(cue_referee_t *self, const cue_books_executor_t *executor,
                                const cue_books_set_t *set) {
    const cue_settings_t *settings = self->settings;
    uint64_t since_us = CUE_MAX(CUE_MAX(executor->idle_since_us, set->touched_us),
                                cue_books_excluded_until_us(executor));
    uint64_t patience_us = settings->revive_interval_us + TIMER_SLACK_US;
    if (set->has_places)
        patience_us += 3 * patience_us + settings->process_wait_us + settings->node_wait_us +
                       settings->rack_wait_us;
    CUE_RULE(self, self->rested_us <= since_us + patience_us,
             "executor %" PRIu32 " has been idle while set %" PRIu64 " has a task for it",
             executor->number, set->id);
}

void cue_referee_check_idleness(cue_referee_t *self) {
    if (self->now_us < self->idleness_checked_us + IDLENESS_CHECK_US) return;
    self->idleness_checked_us = self->now_us;
    CUE_EACH_VALUE(cue_books_set_t, set, &self->sets) {
        if (set->untouched == 0 || !cue_books_is_live(self, set)) continue;
        CUE_EACH_VALUE(cue_books_executor_t, executor, &self->executors) {
            if (executor->tasks == 0 && is_surely_open_to(self, executor, set))
                check_idle_executor(self, executor, set);
        }
    }
}
