#include "runtime.h"

#include "live/driver.h"
#include "sim/sim.h"

cue_runtime_t *cue_runtime_start(const cue_client_t *client, cue_error_t *error) {
    if (cue_runtime_is_worker()) {
        cue_error_set(error, CUE_EUSAGE,
                      "this process was started as a worker, but starts an engine of its own; its "
                      "main must first ask cue_is_worker, and then call cue_worker_main");
        return NULL;
    }
    if (client->settings->master.kind == CUE_MASTER_SIM) return cue_sim_start(client, error);
    return cue_live_start(client, error);
}
