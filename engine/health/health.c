/* The health tracker: strikes against executors, and exclusion for the whole application.
 *
 * An executor or a host:  admitted -> excluded -> admitted, when tasks says that it has lifted it.
 *
 * 1. Nothing is excluded again before it was readmitted.
 * 2. A host's count is of its executors that are excluded now, lost ones included. */
#include "base/map.h"
#include "config/settings.h"

typedef struct {
    const char *name;
    int excluded_executors;
    bool excluded;
} host_t;

typedef struct {
    uint32_t number;
    host_t *host;
    CUE_VECTOR(uint64_t) strikes_until_us;
    bool excluded;
} suspect_t;

typedef struct {
    cue_heap_t *heap;
    const cue_settings_t *settings;
    cue_outbox_t *outbox; /* of this step */
    uint64_t now_us;      /* likewise */
    cue_map_t suspects, hosts;
} health_t;

static void *create(cue_heap_t *heap, const cue_settings_t *settings) {
    health_t *self = CUE_NEW(heap, health_t);
    *self = (health_t){.heap = heap, .settings = settings};
    return self;
}

static host_t *host_named(health_t *self, const char *name) {
    host_t *host = cue_map_get_named(&self->hosts, name);
    if (host != NULL) return host;
    host = CUE_NEW(self->heap, host_t);
    host->name = cue_copy_text(self->heap, name);
    cue_map_put_named(self->heap, &self->hosts, host->name, host);
    return host;
}

static suspect_t *suspect_for(health_t *self, uint32_t executor, const char *host) {
    suspect_t *suspect = cue_map_get(&self->suspects, executor);
    if (suspect != NULL) return suspect;
    suspect = CUE_NEW(self->heap, suspect_t);
    *suspect = (suspect_t){.number = executor, .host = host_named(self, host)};
    cue_map_put(self->heap, &self->suspects, executor, suspect);
    return suspect;
}

static void exclude_host(health_t *self, host_t *host, const char *reason) {
    if (host->excluded) return;
    host->excluded = true;
    CUE_SEND(self->outbox, CUE_TASKS, exclude, 0, host->name, self->settings->exclusion_timeout_us,
             reason);
}

static void exclude_executor(health_t *self, suspect_t *suspect, const char *reason) {
    if (suspect->excluded) return;
    suspect->excluded = true;
    suspect->host->excluded_executors++;
    CUE_SEND(self->outbox, CUE_TASKS, exclude, suspect->number, suspect->host->name,
             self->settings->exclusion_timeout_us, reason);
}

static void add_strikes(health_t *self, suspect_t *suspect, cue_u64_list_t ages_us) {
    size_t kept = 0;
    CUE_EACH(until_us, &suspect->strikes_until_us)
        if (*until_us >= self->now_us) suspect->strikes_until_us.items[kept++] = *until_us;
    suspect->strikes_until_us.count = kept;
    uint64_t timeout_us = CUE_MIN(self->settings->exclusion_timeout_us, CUE_NEVER - self->now_us);
    CUE_EACH(age_us, &ages_us)
        if (*age_us <= timeout_us)
            CUE_PUSH(self->heap, &suspect->strikes_until_us, self->now_us + (timeout_us - *age_us));
}

static void strike(health_t *self, const cue_strikes_t *strikes) {
    const cue_settings_t *settings = self->settings;
    suspect_t *suspect = suspect_for(self, strikes->executor, strikes->host);
    add_strikes(self, suspect, strikes->ages_us);
    if (suspect->excluded ||
        suspect->strikes_until_us.count < (size_t)settings->app_failed_tasks_per_executor)
        return;
    CUE_VECTOR_FREE(&suspect->strikes_until_us);
    exclude_executor(self, suspect, "too many tasks failed there in stages that succeeded");
    if (suspect->host->excluded_executors >= settings->app_failed_executors_per_host)
        exclude_host(self, suspect->host, "too many of its executors are excluded");
}

static void blame_source(health_t *self, const cue_ev_source_failed_t *source) {
    const char *reason = "its shuffle output could not be fetched";
    if (self->settings->shuffle_service)
        exclude_host(self, host_named(self, source->host), reason);
    else
        exclude_executor(self, suspect_for(self, source->executor, source->host), reason);
}

static void readmit(health_t *self, const cue_ev_readmitted_t *readmitted) {
    if (readmitted->executor == 0) {
        host_named(self, readmitted->host)->excluded = false;
        return;
    }
    suspect_t *suspect = suspect_for(self, readmitted->executor, readmitted->host);
    suspect->host->excluded_executors -= suspect->excluded;
    suspect->excluded = false;
}

static void erase_strikes(health_t *self, uint32_t executor) {
    suspect_t *suspect = cue_map_get(&self->suspects, executor);
    if (suspect != NULL) CUE_VECTOR_FREE(&suspect->strikes_until_us);
}

static void step(void *state, const cue_event_t *event, uint64_t now_us, cue_outbox_t *outbox) {
    health_t *self = state;
    self->now_us = now_us;
    self->outbox = outbox;
    switch (event->type) {
    case CUE_EV_STRIKES:
        CUE_EACH(strikes, &event->strikes.executors) strike(self, strikes);
        break;
    case CUE_EV_SOURCE_FAILED: blame_source(self, &event->source_failed); break;
    case CUE_EV_READMITTED: readmit(self, &event->readmitted); break;
    case CUE_EV_EXECUTOR_LOST: erase_strikes(self, event->executor_lost.executor); break;
    default: break;
    }
}

static const char *leftover(const void *state) {
    (void)state; /* Strikes are meant to outlive their jobs. */
    return NULL;
}

const cue_machine_class_t cue_health_class = {"health", create, step, leftover};
