#include "launch/launches.h"

#include "base/chain.h"
#include "config/values.h"
#include "live/clock.h"
#include <sys/epoll.h>

enum {
    REASON_WAIT_US = 2 * 1000 * 1000, /* for a manager to learn why an executor has gone */
    SHORTEST_SURVEY_PAUSE_US = 500 * 1000,
    LONGEST_SURVEY_PAUSE_US = 30 * 1000 * 1000,
    MOST_ERRANDS = 8
};
#define ERRAND_LIMIT_S "60"

static void note_reason(cue_launched_t *seat, const char *reason) {
    snprintf(seat->reason, sizeof seat->reason, "%.*s", (int)sizeof seat->reason - 1, reason);
}

static void report_exit(cue_launcher_t *self, cue_launched_t *seat) {
    cue_error_t reason = self->breakdown;
    if (reason.code == 0) cue_error_set(&reason, CUE_EFAILED, "%s", seat->reason);
    seat->state = EMPTY;
    if (self->system->conclude != NULL) self->system->conclude(&self->app, &seat->launch, &reason);
    cue_exchange_post(self->inbox.exchange, CUE_BACKEND,
                      CUE_EVENT(executor_exited, seat->launch.number, reason.message));
}

int cue_launches_watch(cue_launcher_t *self, cue_child_t *child, cue_error_t *error) {
    if (epoll_ctl(self->exits, EPOLL_CTL_ADD, child->exit,
                  &(struct epoll_event){EPOLLIN | EPOLLONESHOT, {.ptr = child}}) == 0)
        return 0;
    cue_child_reap(child, error);
    return cue_error_set(error, CUE_ESYSTEM, "its process could not be watched");
}

/* The limit is the errand's own, so that it holds after the driver's death too. */
static int run(cue_launcher_t *self, cue_errand_t errand, cue_child_t *child, cue_error_t *error) {
    cue_errand_t limited = {.input = errand.input};
    CUE_SAY(&self->passing, &limited, "timeout", "--verbose", "--kill-after=5", ERRAND_LIMIT_S);
    cue_errand_say(&self->passing, &limited, errand.words.items, errand.words.count);
    int code = cue_errand_start(&self->passing, limited, self->guardian.line, child, error);
    return code != 0 ? code : cue_launches_watch(self, child, error);
}

static void start(cue_launcher_t *self, cue_launched_t *seat) {
    const cue_system_t *system = self->system;
    cue_error_t error = self->breakdown;
    int code = error.code;
    if (code == 0 && system->spawn != NULL) {
        code = system->spawn(&self->app, &seat->launch, &seat->child, &error);
        if (code == 0) code = cue_launches_watch(self, &seat->child, &error);
    } else if (code == 0) {
        code = run(self, system->submit(&self->app, &seat->launch), &seat->child, &error);
    }
    seat->state = system->spawn != NULL ? SPAWNED : SUBMITTING;
    if (code == 0) return;
    note_reason(seat, error.message);
    report_exit(self, seat);
}

/* What this fails to remove is left to the sweep. */
static void withdraw(cue_launcher_t *self, cue_launched_t *seat) {
    cue_errand_t errand = self->system->withdraw(&self->app, &seat->launch);
    cue_error_t ignored;
    seat->state = WITHDRAWING;
    if (errand.words.count == 0 || run(self, errand, &seat->child, &ignored) != 0)
        report_exit(self, seat);
}

/* Often just after a change, and seldom when all has long been quiet. */
static uint64_t survey_due_us(const cue_launcher_t *self) {
    uint64_t quiet_us = CUE_MAX(self->surveyed_us, self->changed_us) - self->changed_us;
    return self->surveyed_us +
           CUE_MIN(CUE_MAX(quiet_us / 4, SHORTEST_SURVEY_PAUSE_US), LONGEST_SURVEY_PAUSE_US);
}

static void start_errands(cue_launcher_t *self, uint64_t now_us) {
    int errands = 0;
    CUE_EACH(seat, &self->seats) errands += seat->state == SUBMITTING || seat->state == WITHDRAWING;
    CUE_EACH(seat, &self->seats) {
        if (seat->state == SUBMITTED && (seat->stop_at_us <= now_us || self->breakdown.code != 0))
            seat->state = UNWANTED;
        if (errands >= MOST_ERRANDS || (seat->state != WANTED && seat->state != UNWANTED)) continue;
        (seat->state == WANTED ? start : withdraw)(self, seat);
        errands += seat->state == SUBMITTING || seat->state == WITHDRAWING;
    }
}

uint64_t cue_launches_advance(cue_launcher_t *self, uint64_t now_us) {
    start_errands(self, now_us);
    uint64_t wake_us = CUE_NEVER;
    bool any_submitted = false;
    CUE_EACH(seat, &self->seats) {
        if (seat->state != SUBMITTED) continue;
        any_submitted = true;
        wake_us = CUE_MIN(wake_us, seat->stop_at_us);
    }
    if (any_submitted && self->surveyor.pid == 0 && survey_due_us(self) <= now_us) {
        cue_error_t ignored;
        self->surveyed_us = now_us;
        run(self, self->system->survey(&self->app), &self->surveyor, &ignored);
    }
    return any_submitted && self->surveyor.pid == 0 ? CUE_MIN(wake_us, survey_due_us(self))
                                                    : wake_us;
}

static bool is_being_judged(const cue_launcher_t *self, const cue_launched_t *seat) {
    return seat->state == SUBMITTED && seat->submitted_us <= self->surveyed_us;
}

static bool take_ending(const cue_launcher_t *self, cue_span_t *words) {
    int place;
    cue_span_take_while(words, " ");
    return cue_parse_choice(cue_span_take_until(words, " "), self->system->endings, &place);
}

static void take_sighting(cue_launcher_t *self, cue_span_t line) {
    uint64_t number;
    if (!cue_parse_unsigned(cue_span_take_until(&line, " "), &number)) return;
    CUE_EACH(seat, &self->seats) {
        if (seat->launch.number != number || !is_being_judged(self, seat)) continue;
        seat->sighted = true;
        note_reason(seat, cue_format(&self->passing, "its %s was%s", self->system->noun,
                                     cue_span_copy(&self->passing, line)));
        bool state_ends_it = take_ending(self, &line);
        if (state_ends_it || take_ending(self, &line)) seat->state = UNWANTED;
    }
}

/* A manager that cannot be asked ends no executor. */
static void finish_survey(cue_launcher_t *self) {
    cue_span_t rest = cue_span_of(cue_errand_output(&self->passing, &self->surveyor));
    cue_error_t ending;
    bool answered = cue_child_reap_as(&self->surveyor, "the query of its state", &ending);
    CUE_EACH(seat, &self->seats) seat->sighted = false;
    while (answered && rest.at < rest.end) take_sighting(self, cue_span_take_line(&rest));
    CUE_EACH(seat, &self->seats) {
        if (seat->sighted || !is_being_judged(self, seat)) continue;
        if (answered) seat->state = UNWANTED;
        note_reason(seat, answered
                              ? cue_format(&self->passing, "its %s was gone", self->system->noun)
                              : ending.message);
    }
}

static void finish_submission(cue_launcher_t *self, cue_launched_t *seat) {
    cue_span_t output = cue_span_trim(cue_span_of(cue_errand_output(&self->passing, &seat->child)));
    cue_span_t last = output;
    while (output.at < output.end) last = cue_span_take_line(&output);
    snprintf(seat->launch.receipt, sizeof seat->launch.receipt, "%.*s", (int)cue_span_size(last),
             last.at);
    cue_error_t ending;
    const char *subject =
        cue_format(&self->passing, "the submission of its %s", self->system->noun);
    seat->state = cue_child_reap_as(&seat->child, subject, &ending) ? SUBMITTED : UNWANTED;
    note_reason(seat, seat->state == SUBMITTED ? "nothing was heard of it" : ending.message);
    self->any_accepted |= seat->state == SUBMITTED;
    seat->submitted_us = self->changed_us = cue_clock_us();
}

void cue_launches_finish(cue_launcher_t *self, cue_child_t *child) {
    cue_error_t ending;
    if (child == &self->surveyor) {
        finish_survey(self);
    } else if (child == &self->service) {
        cue_child_reap_as(child, "the ApplicationMaster", &self->breakdown);
    } else if (CUE_OWNER(child, cue_launched_t, child)->state == SUBMITTING) {
        finish_submission(self, CUE_OWNER(child, cue_launched_t, child));
    } else {
        cue_launched_t *seat = CUE_OWNER(child, cue_launched_t, child);
        cue_child_reap(child, &ending);
        if (seat->state == SPAWNED && seat->reason[0] == '\0') note_reason(seat, ending.message);
        report_exit(self, seat);
    }
}

/* Reported as a SIGKILL, this would look like a want of memory. */
static void end_process(cue_launched_t *seat) {
    cue_error_t ending;
    cue_error_set(&ending, CUE_EFAILED, "its process was ended by the driver");
    cue_add_last_words(seat->child.early_errors, &ending);
    note_reason(seat, ending.message);
    cue_child_kill(&seat->child);
}

static void stop_launch(cue_launcher_t *self, cue_launched_t *seat) {
    self->changed_us = cue_clock_us();
    seat->stop_at_us = self->changed_us + REASON_WAIT_US;
    if (seat->state == SPAWNED && !cue_child_await(&seat->child, 0)) end_process(seat);
    if (seat->state != WANTED) return;
    seat->state = EMPTY;
    cue_exchange_post(self->inbox.exchange, CUE_BACKEND,
                      CUE_EVENT(executor_exited, seat->launch.number, "it was never submitted"));
}

void cue_launches_handle(void *context, const cue_event_t *event) {
    cue_launcher_t *self = context;
    const cue_ev_executor_start_t *asked = &event->executor_start;
    if (event->type == CUE_EV_EXECUTOR_START && asked->seat < self->seats.count &&
        self->seats.items[asked->seat].state == EMPTY)
        self->seats.items[asked->seat] =
            (cue_launched_t){WANTED, {asked->launch, asked->seat}, .stop_at_us = CUE_NEVER};
    if (event->type != CUE_EV_EXECUTOR_STOP) return;
    CUE_EACH(seat, &self->seats)
        if (seat->launch.number == event->executor_stop.launch) stop_launch(self, seat);
}
