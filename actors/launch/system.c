#include "launch/system.h"

#include "live/clock.h"
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

const cue_system_t *cue_system_of(const cue_master_t *master) {
    switch (master->kind) {
    case CUE_MASTER_SSH: return &cue_ssh_system;
    case CUE_MASTER_SLURM: return &cue_slurm_system;
    case CUE_MASTER_KUBERNETES: return &cue_kubernetes_system;
    case CUE_MASTER_YARN: return &cue_yarn_system;
    default: return &cue_local_system;
    }
}

void cue_application_complete(cue_application_t *app, cue_heap_t *heap) {
    uint64_t number = cue_clock_us() << 16;
    (void)!getentropy(&number, sizeof number);
    snprintf(app->name, sizeof app->name, "stagecue-%012" PRIx64, number >> 16);
    if (getcwd(app->folder, sizeof app->folder) == NULL) strcpy(app->folder, ".");
    /* Now, because the link gains " (deleted)" when the file is replaced. */
    memset(app->program, 0, sizeof app->program);
    (void)!readlink(CUE_THIS_PROGRAM, app->program, sizeof app->program - 1);
    app->heap = heap;
}

const char *cue_application_path(const cue_application_t *app, const char *path) {
    return path[0] == '/' ? path : cue_format(app->heap, "%s/%s", app->folder, path);
}

cue_property_list_t cue_memory_budgets(const cue_application_t *app) {
    static const struct {
        const char *key;
        int kib_per_mib;
    } SHARES[] = {{"stagecue.storage.memory", 512}, {"stagecue.shuffle.memory", 256}};
    long long memory_mib = app->settings->master.memory_mib;
    CUE_VECTOR(cue_property_t) budgets = {0};
    for (size_t i = 0; i < CUE_LENGTH(SHARES); i++) {
        if (cue_settings_given(app->settings, SHARES[i].key) != NULL) continue;
        const char *size = cue_format(app->heap, "%lldk", memory_mib * SHARES[i].kib_per_mib);
        CUE_PUSH(app->heap, &budgets, (cue_property_t){SHARES[i].key, size});
    }
    return (cue_property_list_t)CUE_AS_LIST(&budgets);
}
