/* Executors, hosts and racks. A host is known while a known executor is on it, and a rack while a
 * known host is in it. */
#include "tasks/tasks.h"

static cue_site_t *site_named(cue_tasks_t *self, cue_map_t *sites, const char *name) {
    cue_site_t *site = cue_map_get_named(sites, name);
    if (site != NULL) return site;
    site = CUE_NEW(self->heap, cue_site_t);
    *site = (cue_site_t){.id = sites->count, .name = cue_copy_text(self->heap, name)};
    cue_map_put_named(self->heap, sites, site->name, site);
    return site;
}

cue_site_t *cue_roster_host(cue_tasks_t *self, const char *name) {
    return site_named(self, &self->hosts, name != NULL ? name : "");
}

void cue_roster_start(cue_tasks_t *self) {
    self->views.heap = self->heap;
    CUE_EACH(line, &self->settings->racks)
        cue_roster_host(self, line->key)->rack = site_named(self, &self->racks, line->value);
}

cue_executor_view_t *cue_roster_join(cue_tasks_t *self, const cue_ev_executor_joined_t *joined) {
    if (cue_map_get(&self->executors, joined->peer.executor) != NULL) return NULL;
    cue_site_t *host = cue_roster_host(self, joined->peer.host);
    /* A host cannot change racks under the executors that it already has. */
    if (joined->rack != NULL && joined->rack[0] != '\0' && host->known == 0)
        host->rack = site_named(self, &self->racks, joined->rack);

    cue_executor_view_t *executor = cue_arena_alloc(&self->views, sizeof *executor);
    *executor = (cue_executor_view_t){.number = joined->peer.executor,
                                      .cores = joined->cores,
                                      .free_cores = joined->cores,
                                      .host = host};
    CUE_EACH(resource, &joined->resources)
        CUE_PUSH(self->heap, &executor->resources,
                 (cue_stock_t){cue_copy_text(self->heap, resource->name), resource->amount,
                               resource->amount});
    cue_map_put(self->heap, &self->executors, executor->number, executor);
    cue_roster_list_idle(self, executor);
    return executor;
}

void cue_roster_know(cue_tasks_t *self, cue_executor_view_t *executor) {
    cue_site_t *host = executor->host;
    executor->known = true;
    cue_chain_append(&self->known, &executor->link);
    self->known_cores += executor->cores;
    if (host->known++ == 0 && host->rack != NULL) host->rack->known++;
}

void cue_roster_forget(cue_tasks_t *self, cue_executor_view_t *executor) {
    cue_site_t *host = executor->host;
    executor->known = false;
    cue_chain_remove(&self->known, &executor->link);
    self->known_cores -= executor->cores;
    if (--host->known == 0 && host->rack != NULL) host->rack->known--;
}

void cue_roster_list_idle(cue_tasks_t *self, cue_executor_view_t *executor) {
    if (executor->listed_idle) return;
    executor->listed_idle = true;
    CUE_PUSH(self->heap, &self->idle, executor);
}
