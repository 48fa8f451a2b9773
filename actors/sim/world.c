/* The simulator as a runtime. */
#include "faults/injector.h"
#include "sim/store.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Heartbeats never end, so a world counts as still when it has had nothing else for a week. */
static const uint64_t STILL_AFTER_US = UINT64_C(7) * 24 * 3600 * 1000 * 1000;

static int send_frame(cue_runtime_t *runtime, cue_bytes_t frame) {
    cue_world_t *world = (cue_world_t *)runtime;
    pthread_mutex_lock(&world->lock);
    bool sent = world->exhausted || cue_sim_wire_try_send(world, &world->wires[CUE_CALLER][CUE_DAG],
                                                          NULL, CUE_CALLER, frame);
    pthread_mutex_unlock(&world->lock);
    return sent ? 0 : CUE_ENOMEM;
}

typedef struct {
    cue_world_t *world;
    uint64_t until_us;
    bool is_still;
} journey_t;

static void travel(void *context) {
    journey_t *journey = context;
    cue_world_t *world = journey->world;
    uint64_t began_us = world->now_us;
    for (world->delivered = false; !world->delivered && world->frames < world->pause_at_frame;) {
        cue_alarm_t *alarm = cue_agenda_first(&world->agenda);
        journey->is_still =
            journey->until_us == CUE_NEVER &&
            (alarm == NULL || alarm->at_us > CUE_MAX(world->stirred_us, began_us) + STILL_AFTER_US);
        if (journey->is_still) return;
        if (alarm == NULL || alarm->at_us > journey->until_us) {
            world->now_us = journey->until_us;
            return;
        }
        assert(alarm->at_us >= world->now_us);
        world->now_us = alarm->at_us;
        cue_agenda_clear(&world->agenda, alarm);
        alarm->ring(world, alarm);
    }
}

static void announce_exhaustion(const cue_world_t *world) {
    uint8_t frame[64];
    cue_ev_engine_failed_t failed = {cue_code_to_wire(CUE_ENOMEM), "out of memory"};
    size_t size = cue_pack_event(CUE_EV_ENGINE_FAILED, &failed, frame, sizeof frame);
    world->client.deliver(world->client.context, cue_bytes(frame, size));
}

static bool advance(cue_runtime_t *runtime, uint64_t timeout_us) {
    cue_world_t *world = (cue_world_t *)runtime;
    if (world->exhausted) return false;
    pthread_mutex_lock(&world->lock);
    journey_t journey = {.world = world};
    if (__builtin_add_overflow(world->now_us, timeout_us, &journey.until_us))
        journey.until_us = CUE_NEVER;
    world->exhausted = !cue_guard(&world->heap, travel, &journey);
    pthread_mutex_unlock(&world->lock);
    if (world->exhausted) announce_exhaustion(world);
    return !journey.is_still;
}

static void deliver_last_notices(void *context) {
    cue_world_t *world = context;
    world->climate.strikes = 0;
    for (cue_address_t from = CUE_DAG; from <= CUE_BACKEND; from++) {
        cue_sim_wire_t *wire = &world->wires[from][CUE_HISTORY];
        while (wire->parcels.count > 0) wire->alarm.ring(world, &wire->alarm);
    }
}

static void stop(cue_runtime_t *runtime) {
    cue_world_t *world = (cue_world_t *)runtime;
    pthread_mutex_lock(&world->lock);
    if (!world->exhausted) cue_guard(&world->heap, deliver_last_notices, world);
    pthread_mutex_unlock(&world->lock);
    CUE_EACH(process, &world->launched) cue_sim_process_free(world, *process);
    for (cue_address_t address = CUE_DAG; address <= CUE_BACKEND; address++)
        cue_sim_actor_stop(world, &world->actors[address]);
    cue_sim_shelf_clear(&world->store.blocks);
    cue_sim_shelf_clear(&world->files);
    cue_heap_clear(&world->heap);
    pthread_mutex_destroy(&world->lock);
    free(world);
}

static void start_driver(void *context) {
    cue_world_t *world = context;
    const cue_machine_class_t *const classes[] = {
        [CUE_DAG] = &cue_dag_class,
        [CUE_TASKS] = &cue_tasks_class,
        [CUE_HEALTH] = &cue_health_class,
        [CUE_SPECULATION] = &cue_speculation_class,
        [CUE_BACKEND] = cue_backend_class_for(world->client.settings)};
    for (cue_address_t to = 0; to < CUE_SIM_DRIVER_ENDS; to++) {
        cue_sim_actor_t *actor = to >= CUE_DAG && to <= CUE_BACKEND ? &world->actors[to] : NULL;
        if (actor != NULL) cue_sim_actor_start(world, actor, to, classes[to]);
        for (cue_address_t from = 0; from < CUE_SIM_DRIVER_ENDS; from++)
            cue_sim_wire_lay(world, &world->wires[from][to], to, actor);
    }
    CUE_EACH_VALUE(cue_function_t, function, &world->client.functions->by_name)
        CUE_PUSH(&world->heap, &world->functions, function->name);
    cue_peer_t driver = {.host = "driver", .endpoint = "", .scratch = "scratch0"};
    cue_sim_store_open(world, &world->store, NULL, driver);
    cue_sim_wire_send_event(world, &world->wires[CUE_LAUNCHER][CUE_BACKEND], CUE_RUNTIME,
                            CUE_EVENT(backend_open, .terms.driver = driver,
                                      .functions = CUE_AS_LIST(&world->functions)));
}

cue_runtime_t *cue_sim_start(const cue_client_t *client, cue_error_t *error) {
    cue_world_t *world = malloc(sizeof *world);
    if (world == NULL) {
        cue_error_no_memory(error);
        return NULL;
    }
    const cue_settings_t *settings = client->settings;
    *world = (cue_world_t){.runtime = {&world->store.io, send_frame, advance, stop},
                           .client = *client,
                           .direction.executors_per_host = 1,
                           .climate.task_us = settings->sim_task_us,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .random = {settings->seed ^ settings->faults_seed << 32},
                           .pause_at_frame = UINT64_MAX,
                           .store.io.working_folder = world->working_folder,
                           .io_ops = cue_sim_io_ops(),
                           .heard.heap = &world->heap,
                           .said.heap = &world->heap};
    if (getcwd(world->working_folder, sizeof world->working_folder) == NULL)
        cue_error_set(error, CUE_ESYSTEM, "cannot find the working folder: %s", strerror(errno));
    else if (!cue_guard(&world->heap, start_driver, world))
        cue_error_no_memory(error);
    else
        return &world->runtime;
    stop(&world->runtime);
    return NULL;
}

/* ---- Direction ---- */

cue_world_t *cue_sim_direct(cue_runtime_t *runtime, const cue_direction_t *direction) {
    cue_world_t *world = (cue_world_t *)runtime;
    assert(runtime->advance == advance && world->frames == 0);
    world->direction = *direction;
    cue_sim_keep_files_in_memory(&world->io_ops);
    return world;
}

void cue_sim_set_climate(cue_world_t *world, cue_climate_t climate) { world->climate = climate; }

void cue_sim_run(cue_world_t *world, uint64_t *frames, uint64_t timeout_us) {
    world->pause_at_frame = world->frames + *frames;
    advance(&world->runtime, timeout_us);
    *frames = world->pause_at_frame - world->frames;
    world->pause_at_frame = UINT64_MAX;
}

uint64_t cue_sim_now_us(const cue_world_t *world) { return world->now_us; }

uint64_t cue_sim_digest(const cue_world_t *world) { return world->digest; }

static const char *held_by(cue_world_t *world, const cue_machine_t *machine,
                           const cue_sim_store_t *store) {
    const char *held = machine->class->leftover(machine->state);
    const cue_sim_blob_t *block = NULL;
    CUE_EACH_VALUE(cue_sim_blob_t, blob, &store->blocks) {
        if (!blob->disowned) block = blob;
    }
    if (held != NULL)
        snprintf(world->leftover, sizeof world->leftover, "%s still holds %s", machine->class->name,
                 held);
    else if (block != NULL)
        snprintf(world->leftover, sizeof world->leftover, "%s still holds the block %s",
                 store->io.self.scratch, block->name);
    return held != NULL || block != NULL ? world->leftover : NULL;
}

const char *cue_sim_leftover(cue_world_t *world) {
    const char *held = NULL;
    for (cue_address_t address = CUE_DAG; address <= CUE_BACKEND && held == NULL; address++)
        held = held_by(world, &world->actors[address].machine, &world->store);
    CUE_EACH(process, &world->launched) {
        if (held == NULL && (*process)->life == CUE_SIM_SERVING)
            held = held_by(world, &(*process)->actor.machine, &(*process)->store);
    }
    return held;
}
