#include "config/sharing.h"

int cue_settings_share(const cue_settings_t *settings, cue_heap_t *heap,
                       cue_shared_settings_t *shared, cue_error_t *error) {
    cue_pool_t *pools = cue_try_alloc(heap, settings->pools.count * sizeof *pools);
    if (pools == NULL) return cue_error_no_memory(error);
    for (size_t i = 0; i < settings->pools.count; i++) {
        const cue_pool_spec_t *pool = &settings->pools.items[i];
        pools[i] = (cue_pool_t){pool->name, pool->mode == CUE_FAIR, (uint32_t)pool->weight,
                                (uint32_t)pool->min_share};
    }
    *shared = (cue_shared_settings_t){.given = settings->given,
                                      .cpus = (uint32_t)settings->master.cores,
                                      .pools = {pools, settings->pools.count},
                                      .racks = settings->racks,
                                      .listening = settings->listening,
                                      .detail = settings->detail};
    return 0;
}

int cue_settings_adopt(cue_settings_t *settings, cue_heap_t *heap,
                       const cue_shared_settings_t *shared, cue_property_list_t own,
                       cue_error_t *error) {
    size_t count = 0;
    cue_property_t *given = cue_try_alloc(heap, (shared->given.count + own.count) * sizeof *given);
    cue_pool_spec_t *pools = cue_try_alloc(heap, shared->pools.count * sizeof *pools);
    if (given == NULL || pools == NULL) return cue_error_no_memory(error);
    CUE_EACH(property, &shared->given) given[count++] = *property;
    CUE_EACH(property, &own) given[count++] = *property;
    int code = cue_settings_resolve(settings, heap, (cue_property_list_t){given, count},
                                    &(cue_surroundings_t){.cpus = (int)shared->cpus}, error);
    if (code != 0) return code;

    for (size_t i = 0; i < shared->pools.count; i++) {
        const cue_pool_t *pool = &shared->pools.items[i];
        pools[i] = (cue_pool_spec_t){pool->name, pool->fair ? CUE_FAIR : CUE_FIFO,
                                     (int32_t)pool->weight, (int32_t)pool->min_share};
    }
    settings->pools.items = pools;
    settings->pools.count = shared->pools.count;
    settings->racks = shared->racks;
    settings->listening = shared->listening;
    settings->detail = shared->detail;
    return 0;
}
