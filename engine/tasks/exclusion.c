/* Keeping tasks away from where they have failed. A set keeps its own record; the bans for the
 * whole application are decided by health, and applied and lifted here. */
#include "tasks/tasks.h"

/* The counted failures of one task in one place. */
typedef struct {
    int count;
    uint64_t last_us;
} tally_t;

/* Those of one set on one executor or host. */
typedef struct {
    const cue_executor_view_t *executor;
    cue_map_t tallies; /* by task index */
    int excluded_executors;
    bool excluded;
} faults_t;

static faults_t *add_fault(cue_tasks_t *self, cue_map_t *places, uint64_t place,
                           const cue_flight_t *flight) {
    faults_t *faults = cue_map_get(places, place);
    if (faults == NULL)
        cue_map_put(self->heap, places, place, faults = CUE_NEW(self->heap, faults_t));
    faults->executor = flight->executor;
    tally_t *tally = cue_map_get(&faults->tallies, flight->index);
    if (tally == NULL)
        cue_map_put(self->heap, &faults->tallies, flight->index,
                    tally = CUE_NEW(self->heap, tally_t));
    tally->count++;
    tally->last_us = self->now_us;
    return faults;
}

static void exclude_executor(cue_tasks_t *self, const cue_taskset_t *set, faults_t *faults) {
    const cue_executor_view_t *executor = faults->executor;
    faults->excluded = true;
    CUE_DECIDE(self, CUE_EXECUTOR_EXCLUDED_FOR_SET, .set = set->id, .subject = executor->number);
    if (!self->settings->set_exclusion) return;
    cue_tasks_warn(self, cue_format(self->heap,
                                    "executor %" PRIu32 " (%s) is excluded for stage %" PRIu64
                                    ", since %zu of its tasks failed there",
                                    executor->number, executor->host->name, set->stage,
                                    faults->tallies.count));
}

static void exclude_host(cue_tasks_t *self, const cue_taskset_t *set, faults_t *faults) {
    const char *host = faults->executor->host->name;
    faults->excluded = true;
    CUE_DECIDE(self, CUE_HOST_EXCLUDED_FOR_SET, .set = set->id, .host = host);
    if (!self->settings->set_exclusion) return;
    cue_tasks_warn(self, cue_format(self->heap,
                                    "host %s is excluded for stage %" PRIu64
                                    ", as %d of its executors already were",
                                    host, set->stage, faults->excluded_executors));
}

void cue_exclusion_record(cue_tasks_t *self, const cue_flight_t *flight, const char *error) {
    const cue_settings_t *settings = self->settings;
    if (!settings->set_exclusion && !settings->app_exclusion) return;
    cue_taskset_t *set = flight->set;
    self->sets_with_faults += set->executor_faults.count == 0;
    cue_free(cue_map_get(&set->last_errors, flight->index));
    cue_map_put(self->heap, &set->last_errors, flight->index, cue_copy_text(self->heap, error));

    faults_t *executor = add_fault(self, &set->executor_faults, flight->executor->number, flight);
    faults_t *host = add_fault(self, &set->host_faults, flight->executor->host->id, flight);
    if (executor->excluded ||
        executor->tallies.count < (size_t)settings->set_failed_tasks_per_executor)
        return;
    exclude_executor(self, set, executor);
    if (++host->excluded_executors == settings->set_failed_executors_per_host)
        exclude_host(self, set, host);
}

static bool is_excluded(const cue_map_t *places, uint64_t place) {
    const faults_t *faults = cue_map_get(places, place);
    return faults != NULL && faults->excluded;
}

bool cue_exclusion_covers_set(const cue_tasks_t *self, const cue_taskset_t *set,
                              const cue_executor_view_t *executor) {
    return self->settings->set_exclusion && (is_excluded(&set->executor_faults, executor->number) ||
                                             is_excluded(&set->host_faults, executor->host->id));
}

static int failures_at(const cue_map_t *places, uint64_t place, uint32_t index) {
    const faults_t *faults = cue_map_get(places, place);
    const tally_t *tally = faults != NULL ? cue_map_get(&faults->tallies, index) : NULL;
    return tally != NULL ? tally->count : 0;
}

bool cue_exclusion_bars_task(const cue_tasks_t *self, const cue_taskset_t *set,
                             const cue_executor_view_t *executor, uint32_t index) {
    const cue_settings_t *settings = self->settings;
    return settings->set_exclusion && (failures_at(&set->executor_faults, executor->number,
                                                   index) >= settings->task_attempts_per_executor ||
                                       failures_at(&set->host_faults, executor->host->id, index) >=
                                           settings->task_attempts_per_host);
}

bool cue_exclusion_rules_out(const cue_tasks_t *self, const cue_taskset_t *set,
                             const cue_executor_view_t *executor, uint32_t index) {
    return cue_roster_is_banned(self, executor) || cue_exclusion_covers_set(self, set, executor) ||
           cue_exclusion_bars_task(self, set, executor, index);
}

static void send_strikes(cue_tasks_t *self, const cue_taskset_t *set) {
    CUE_VECTOR(cue_strikes_t) all = {0};
    CUE_EACH_VALUE(faults_t, faults, &set->executor_faults) {
        CUE_VECTOR(uint64_t) ages_us = {0};
        CUE_EACH_VALUE(tally_t, tally, &faults->tallies)
            CUE_PUSH(self->heap, &ages_us, self->now_us - tally->last_us);
        CUE_PUSH(self->heap, &all,
                 (cue_strikes_t){faults->executor->number, faults->executor->host->name,
                                 CUE_AS_LIST(&ages_us)});
    }
    CUE_SEND(self->outbox, CUE_HEALTH, strikes, CUE_AS_LIST(&all));
    CUE_EACH(strikes, &all) cue_free(strikes->ages_us.items);
    CUE_VECTOR_FREE(&all);
}

static void free_with_values(cue_map_t *map) {
    CUE_EACH_VALUE(void, value, map) cue_free(value);
    cue_map_free(map);
}

static void free_faults(cue_map_t *places) {
    CUE_EACH_VALUE(faults_t, faults, places) free_with_values(&faults->tallies);
    free_with_values(places);
}

void cue_exclusion_retire(cue_tasks_t *self, cue_taskset_t *set) {
    if (set->executor_faults.count == 0) return;
    /* A task that never succeeded may be at fault itself, so its failures are no evidence. */
    if (self->settings->app_exclusion && set->done == set->count && !set->gave_up)
        send_strikes(self, set);
    self->sets_with_faults--;
    free_faults(&set->executor_faults);
    free_faults(&set->host_faults);
    free_with_values(&set->last_errors);
}

void cue_exclusion_blame_source(cue_tasks_t *self, uint32_t holder) {
    const cue_executor_view_t *source = cue_map_get(&self->executors, holder);
    if (source != NULL && self->settings->app_exclusion && self->settings->exclude_on_fetch_failure)
        CUE_SEND(self->outbox, CUE_HEALTH, source_failed, holder, source->host->name);
}

static bool *flag_of(const cue_ban_t *ban) {
    return ban->executor != NULL ? &ban->executor->excluded : &ban->host->excluded;
}

void cue_exclusion_ban(cue_tasks_t *self, const cue_ev_exclude_t *exclude) {
    cue_ban_t ban = {cue_map_get(&self->executors, exclude->executor),
                     cue_roster_host(self, exclude->host), cue_tasks_after(self, exclude->for_us)};
    *flag_of(&ban) = true;
    CUE_PUSH(self->heap, &self->bans, ban);
    CUE_TELL(self, CUE_EXCLUDED, .executor = exclude->executor, .host = exclude->host,
             .duration_us = exclude->for_us, .message = exclude->reason);
}

void cue_exclusion_lift_expired(cue_tasks_t *self) {
    size_t kept = 0;
    CUE_EACH(ban, &self->bans) {
        if (ban->until_us >= self->now_us) {
            self->bans.items[kept++] = *ban;
            continue;
        }
        *flag_of(ban) = false;
        uint32_t executor = ban->executor != NULL ? ban->executor->number : 0;
        CUE_SEND(self->outbox, CUE_HEALTH, readmitted, executor, ban->host->name);
        CUE_TELL(self, CUE_READMITTED, .executor = executor, .host = ban->host->name);
    }
    self->bans.count = kept;
}
