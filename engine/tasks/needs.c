/* Cores and named resources: what a task asks for, and whether any executor has it. Only amounts
 * are counted here; the executor grants the addresses. */
#include "tasks/tasks.h"

static bool is_demanding(const cue_needs_t *needs) {
    return needs->cpus > 1 || needs->resources.count > 0;
}

void cue_needs_enter(cue_tasks_t *self, cue_taskset_t *set, const cue_needs_t *needs) {
    const cue_settings_t *settings = self->settings;
    cue_needs_t *own = &set->needs;
    *own = *needs;
    set->memory.heap = self->heap;
    if (needs->resources.count > 0) CUE_KEEP(&set->memory, needs, needs, own);
    if (own->cpus == 0) own->cpus = (uint32_t)settings->task_cpus;
    if (own->max_attempts == 0) own->max_attempts = (uint32_t)settings->max_failures;
    if (own->retry_delay_us == 0) own->retry_delay_us = settings->retry_delay_us;
    if (own->time_limit_us == 0) own->time_limit_us = settings->time_limit_us;
    self->fewest_cpus = CUE_MIN(self->fewest_cpus, own->cpus);
    if (is_demanding(own)) cue_chain_append(&self->demanding, &set->demanding_link);
}

void cue_needs_leave(cue_tasks_t *self, cue_taskset_t *set) {
    if (is_demanding(&set->needs)) cue_chain_remove(&self->demanding, &set->demanding_link);
}

static cue_stock_t *stock_of(const cue_executor_view_t *executor, const char *name) {
    CUE_EACH(stock, &executor->resources)
        if (strcmp(stock->name, name) == 0) return stock;
    return NULL;
}

static cue_stock_t stock_or_none(const cue_executor_view_t *executor, const char *name) {
    const cue_stock_t *stock = stock_of(executor, name);
    return stock != NULL ? *stock : (cue_stock_t){0};
}

bool cue_needs_fit_now(const cue_needs_t *needs, const cue_executor_view_t *executor) {
    if (executor->free_cores < needs->cpus) return false;
    CUE_EACH(resource, &needs->resources)
        if (stock_or_none(executor, resource->name).free < resource->amount) return false;
    return true;
}

bool cue_needs_fit_ever(const cue_needs_t *needs, const cue_executor_view_t *executor) {
    if (executor->cores < needs->cpus) return false;
    CUE_EACH(resource, &needs->resources)
        if (stock_or_none(executor, resource->name).amount < resource->amount) return false;
    return true;
}

void cue_needs_take(const cue_needs_t *needs, cue_executor_view_t *executor) {
    executor->free_cores -= needs->cpus;
    CUE_EACH(resource, &needs->resources) {
        cue_stock_t *stock = stock_of(executor, resource->name);
        if (stock != NULL) stock->free -= resource->amount;
    }
}

void cue_needs_give_back(const cue_needs_t *needs, cue_executor_view_t *executor) {
    executor->free_cores += needs->cpus;
    CUE_EACH(resource, &needs->resources) {
        cue_stock_t *stock = stock_of(executor, resource->name);
        if (stock != NULL) stock->free += resource->amount;
    }
}

/* The largest amount of a resource, or with no name of cores, that any executor has. */
static uint32_t most_of(const cue_tasks_t *self, const char *name) {
    uint32_t most = 0;
    CUE_EACH_LINKED(cue_executor_view_t, executor, &self->known, link) {
        uint32_t amount = name != NULL ? stock_or_none(executor, name).amount : executor->cores;
        if (!executor->draining) most = CUE_MAX(most, amount);
    }
    return most;
}

char *cue_needs_explain(cue_tasks_t *self, const cue_taskset_t *set) {
    CUE_EACH_LINKED(cue_executor_view_t, executor, &self->known, link)
        if (!executor->draining && cue_needs_fit_ever(&set->needs, executor)) return NULL;
    uint32_t cores = most_of(self, NULL);
    if (cores == 0) return NULL;
    if (cores < set->needs.cpus)
        return cue_format(self->heap,
                          "each task of stage %" PRIu64 " needs %" PRIu32
                          " cores, but no executor has more than %" PRIu32,
                          set->stage, set->needs.cpus, cores);
    CUE_EACH(resource, &set->needs.resources) {
        uint32_t most = most_of(self, resource->name);
        if (most >= resource->amount) continue;
        char limit[32] = "any";
        if (most > 0) snprintf(limit, sizeof limit, "more than %" PRIu32, most);
        return cue_format(self->heap,
                          "each task of stage %" PRIu64 " needs %" PRIu32
                          " of the resource %s, but no executor has %s "
                          "(stagecue.executor.resources)",
                          set->stage, resource->amount, resource->name, limit);
    }
    return cue_format(self->heap,
                      "no one executor has all the cores and resources that each task of stage "
                      "%" PRIu64 " needs",
                      set->stage);
}

/* Anyone may join a tcp master. Under the others, only the executors that are still starting. */
static bool can_grow(const cue_tasks_t *self) {
    const cue_master_t *master = &self->settings->master;
    size_t staying = 0;
    CUE_EACH_LINKED(cue_executor_view_t, executor, &self->known, link)
        staying += !executor->draining;
    return master->kind == CUE_MASTER_TCP || staying < (size_t)master->executors;
}

static void review(cue_tasks_t *self, cue_taskset_t *set) {
    char *lack = set->ready > 0 && !set->zombie ? cue_needs_explain(self, set) : NULL;
    if (lack == NULL) {
        set->unfit_deadline_us = CUE_NEVER;
        return;
    }
    uint64_t wait_us = self->settings->resource_wait_us;
    if (set->unfit_deadline_us == CUE_NEVER) {
        /* One short of never, which here means that the set is not waiting. */
        set->unfit_deadline_us = CUE_MIN(cue_tasks_after(self, wait_us), CUE_NEVER - 1);
        if (self->settings->master.kind == CUE_MASTER_TCP)
            cue_tasks_warn(self, cue_format(self->heap,
                                            "%s; it waits %g s for one to join "
                                            "(stagecue.scheduler.resourceWait)",
                                            lack, (double)wait_us / 1e6));
    }
    if (can_grow(self) && set->unfit_deadline_us > self->now_us)
        cue_wake_at(self->outbox, set->unfit_deadline_us);
    else
        cue_taskset_abort(self, set, CUE_ABORTED_FOR_NEEDS, CUE_EFAILED, lack, CUE_EMPTY);
    cue_free(lack);
}

void cue_needs_review(cue_tasks_t *self) {
    CUE_EACH_LINKED(cue_taskset_t, set, &self->demanding, demanding_link) review(self, set);
}
