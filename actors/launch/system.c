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
    app->heap = heap;
}
