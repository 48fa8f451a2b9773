#include "live/actor.h"

#include "faults/injector.h"
#include "live/clock.h"

const cue_machine_class_t *cue_class_at(cue_address_t address) {
    switch (address) {
    case CUE_DAG: return &cue_dag_class;
    case CUE_TASKS: return &cue_tasks_class;
    case CUE_HEALTH: return &cue_health_class;
    case CUE_SPECULATION: return &cue_speculation_class;
    case CUE_BACKEND: return &cue_backend_class;
    default: return address >= CUE_EXECUTOR_BASE ? &cue_executor_class : NULL;
    }
}

static uint64_t now_us(const cue_actor_t *actor) {
    return cue_clock_us() - actor->exchange->opened_us;
}

const char *cue_actor_feed(cue_actor_t *actor, cue_address_t from, cue_bytes_t frame) {
    const char *fault;
    int code = cue_machine_feed(&actor->machine, from, frame, now_us(actor), &fault);
    return code == CUE_EINPUT ? fault : NULL;
}

void cue_actor_step(cue_actor_t *actor, cue_address_t from, cue_event_t *event) {
    event->from = from;
    cue_machine_step(&actor->machine, event, now_us(actor));
}

static void read_letter(void *context, const cue_letter_t *letter) {
    cue_actor_t *actor = context;
    const char *fault = cue_actor_feed(actor, letter->from, letter->frame);
    if (fault != NULL)
        cue_exchange_fail(actor->exchange, CUE_EFAILED, "the %s actor got a malformed frame: %s",
                          actor->machine.class->name, fault);
}

static void carry(void *context, cue_address_t to, cue_bytes_t frame) {
    cue_actor_t *actor = context;
    if (actor->device.carry != NULL && actor->device.carry(actor->device.context, to, frame))
        return;
    cue_exchange_send(actor->exchange, &(cue_letter_t){actor->address, to, frame});
}

static uint64_t rest(void *context) {
    cue_actor_t *actor = context;
    cue_machine_t *machine = &actor->machine;
    uint64_t wake_at_us =
        actor->device.rest != NULL ? actor->device.rest(actor->device.context) : CUE_NEVER;
    if (cue_machine_rest(machine, now_us(actor)) != 0 && !actor->failed) {
        actor->failed = true;
        cue_exchange_fail(actor->exchange, CUE_ENOMEM, "the %s actor ran out of memory",
                          machine->class->name);
    }
    cue_outbox_drain(&machine->outbox, carry, actor);
    uint64_t due_us;
    if (__builtin_add_overflow(machine->outbox.wake_at_us, actor->exchange->opened_us, &due_us))
        return wake_at_us;
    return CUE_MIN(wake_at_us, due_us);
}

int cue_actor_open(cue_actor_t *actor, cue_address_t address, cue_exchange_t *exchange,
                   const cue_settings_t *settings, cue_error_t *error) {
    *actor = (cue_actor_t){.address = address, .exchange = exchange};
    const cue_machine_class_t *class =
        address == CUE_BACKEND ? cue_backend_class_for(settings) : cue_class_at(address);
    if (cue_machine_start(&actor->machine, class, settings) != 0) return cue_error_no_memory(error);
    int code = cue_loop_open(&actor->loop, rest, actor, error);
    if (code == 0) cue_exchange_deliver(exchange, address, &actor->loop, read_letter, actor);
    return code;
}

int cue_actor_start(cue_actor_t *actor, cue_error_t *error) {
    return cue_loop_start(&actor->loop, actor->machine.class->name, error);
}

void cue_actor_close(cue_actor_t *actor) {
    cue_loop_close(&actor->loop);
    cue_machine_stop(&actor->machine);
}
